#include "python/sql_namer.h"

#include "kstrace/sink/field_names.h"
#include "python/string_array.h"

struct sql_namer {
	PyObject_HEAD
	struct ks_namer namer;
};

static PyObject *take(PyObject *object, PyObject *arguments)
{
	struct ks_namer *namer = &((struct sql_namer *)object)->namer;
	size_t count = (size_t)PyTuple_GET_SIZE(arguments);
	KS_AUTOFREE const char **wanted = ks_py_string_array(arguments, "s");
	const char *const *names;
	KS_AUTOREF *list = NULL;

	if (!wanted)
		return NULL;
	namer->naming = KS_NAMING_SQL;
	names = ks_namer_take_all(namer, wanted, count);
	list = names ? PyList_New(0) : PyErr_NoMemory();
	for (size_t i = 0; names && list && i < count; i++)
		if (!ks_py_append(list, ks_py_string(names[i])))
			return NULL;
	return KS_STEAL(list);
}

static void dealloc(PyObject *object)
{
	ks_namer_deinit(&((struct sql_namer *)object)->namer);
	PyObject_Free(object);
}

PyTypeObject ks_py_sql_namer_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.SqlNamer",
	.tp_basicsize = sizeof(struct sql_namer),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_new = PyType_GenericNew,
	.tp_dealloc = dealloc,
	.tp_methods = (PyMethodDef[]){ { "take", take, METH_VARARGS, NULL }, { 0 } },
};
