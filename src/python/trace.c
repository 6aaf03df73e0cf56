#include "python/trace.h"

PyTypeObject *ks_py_trace_class;

void ks_py_look_ahead(struct ks_trace *trace)
{
	for (size_t i = 0; i < trace->sources.count; i++)
		if (trace->sources.items[i]->look_ahead)
			trace->sources.items[i]->look_ahead(trace->sources.items[i]);
}

PyObject *ks_py_trace_text(struct ks_py_trace *self, const struct ks_record *record)
{
	KS_AUTOBUFFER text = { 0 };

	if (!ks_py_check(ks_printer_append_text(self->printer, record, &text)) ||
	    !ks_py_trace_check_symbols(self))
		return NULL;
	return ks_py_text(ks_buffer_string(&text), text.size);
}

const struct ks_event_type *ks_py_trace_type_at(struct ks_py_trace *self, PyObject *index)
{
	size_t number = PyLong_AsSize_t(index);

	if (number < self->trace->catalog.types.count)
		return self->trace->catalog.types.items[number];
	if (!PyErr_Occurred())
		PyErr_SetObject(PyExc_IndexError, index);
	return NULL;
}
