#include "python/string_array.h"

const char **ks_py_string_array(PyObject *tuple, const char *format)
{
	Py_ssize_t count = PyTuple_GET_SIZE(tuple);
	KS_AUTOFREE const char **strings = calloc((size_t)count + 1, sizeof(*strings));

	if (!strings)
		return (void *)PyErr_NoMemory();
	for (Py_ssize_t i = 0; i < count; i++)
		if (!PyArg_Parse(PyTuple_GET_ITEM(tuple, i), format, &strings[i]))
			return NULL;
	return KS_STEAL(strings);
}
