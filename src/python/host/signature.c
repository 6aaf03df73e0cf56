#include "python/host/signature.h"

enum {
	NAMES,
	DEFAULTS,
	KEYWORD_DEFAULTS
};

/* NULL, without an exception, if it is missing or of another type. */
static PyObject *attribute(PyObject *object, const char *name, PyTypeObject *type)
{
	KS_AUTOREF *value = PyObject_GetAttrString(object, name);

	PyErr_Clear();
	return value && PyObject_TypeCheck(value, type) ? KS_STEAL(value) : NULL;
}

static PyObject *borrow_default(const struct ks_signature *signature, PyObject *name,
				Py_ssize_t index, Py_ssize_t positional_count)
{
	PyObject *defaults =
		signature->owned[index < positional_count ? DEFAULTS : KEYWORD_DEFAULTS];

	if (!defaults)
		return NULL;
	if (index >= positional_count)
		return PyDict_GetItem(defaults, name);
	index -= positional_count - PyTuple_GET_SIZE(defaults);
	return index >= 0 ? PyTuple_GET_ITEM(defaults, index) : NULL;
}

bool ks_signature_read(struct ks_signature *signature, PyObject *callable)
{
	KS_AUTOREF *object = attribute(callable, "__code__", &PyCode_Type);
	const PyCodeObject *code = (PyCodeObject *)object;
	PyObject **owned = signature->owned;

	signature->takes_any_number = !code || (code->co_flags & CO_VARARGS);
	if (!code)
		return true;
	signature->takes_any_keyword = code->co_flags & CO_VARKEYWORDS;
	signature->is_lazy = code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR);
	owned[DEFAULTS] = attribute(callable, "__defaults__", &PyTuple_Type);
	owned[KEYWORD_DEFAULTS] = attribute(callable, "__kwdefaults__", &PyDict_Type);
	owned[NAMES] = PyObject_GetAttrString(object, "co_varnames");
	if (!owned[NAMES])
		return false;
	for (Py_ssize_t i = PyMethod_Check(callable) && code->co_argcount;
	     i < code->co_argcount + code->co_kwonlyargcount; i++) {
		PyObject *name = PyTuple_GET_ITEM(owned[NAMES], i);
		struct ks_parameter parameter = {
			PyUnicode_AsUTF8(name),
			name,
			borrow_default(signature, name, i, code->co_argcount),
		};

		if (!parameter.name)
			return false;
		if (!KS_PUSH(&signature->parameters, parameter))
			return ks_py_no_memory();
		signature->positional_count += i < code->co_argcount;
		signature->required_count += i < code->co_argcount && !parameter.default_value;
	}
	return true;
}

void ks_signature_deinit(struct ks_signature *signature)
{
	for (size_t i = 0; i < KS_COUNT(signature->owned); i++)
		Py_XDECREF(signature->owned[i]);
	free(signature->parameters.items);
}
