#include "python/errors.h"

static PyObject *error_type;

bool ks_py_add_exceptions(PyObject *module)
{
	if (!error_type)
		error_type = PyErr_NewExceptionWithDoc(
			"kstrace.Error", "A trace could not be read or written.", NULL, NULL);
	return error_type && PyObject_SetAttrString(module, "Error", error_type) == 0;
}

bool ks_py_check(struct ks_error *error)
{
	KS_AUTO(ks_error) *taken = error;
	KS_AUTOREF *message = NULL;

	if (!taken)
		return true;
	if (taken->kind == KS_ERROR_MEMORY)
		return ks_py_no_memory();
	if (taken->kind == KS_ERROR_INTERRUPTED && !PyErr_Occurred())
		PyErr_SetNone(PyExc_KeyboardInterrupt);
	if (!PyErr_Occurred() && (message = ks_py_string(taken->message)))
		PyErr_SetObject(error_type, message);
	return false;
}
