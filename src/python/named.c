#include "python/named.h"

struct named {
	PyObject_HEAD
	PyObject *text;
};

static PyObject *named_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords KS_UNUSED)
{
	PyObject *text;
	PyObject *self =
		PyArg_ParseTuple(arguments, "U:Named", &text) ? type->tp_alloc(type, 0) : NULL;

	if (self)
		((struct named *)self)->text = Py_NewRef(text);
	return self;
}

static PyObject *named_text(PyObject *self)
{
	return Py_NewRef(((struct named *)self)->text);
}

static void named_dealloc(PyObject *self)
{
	Py_DECREF(((struct named *)self)->text);
	Py_TYPE(self)->tp_free(self);
}

PyTypeObject ks_py_named_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.Named",
	.tp_basicsize = sizeof(struct named),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_new = named_new,
	.tp_dealloc = named_dealloc,
	.tp_repr = named_text,
	.tp_str = named_text,
};
