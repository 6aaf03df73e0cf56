#include "python/trace.h"

#include "python/callchain.h"
#include "python/errors.h"
#include "python/event.h"
#include "python/sample_dict.h"

struct ks_py_trace *ks_py_trace_create(struct ks_trace *trace, bool owns_trace)
{
	KS_AUTOREF *object = ks_py_trace_type.tp_alloc(&ks_py_trace_type, 0);
	struct ks_py_trace *self = (struct ks_py_trace *)object;

	if (!self) {
		if (owns_trace)
			ks_trace_destroy(trace);
		return NULL;
	}
	self->trace = trace;
	self->owns_trace = owns_trace;
	self->event_names = calloc(trace->catalog.types.count + 1, sizeof(*self->event_names));
	if (!ks_py_check(self->event_names ? ks_printer_create(&trace->catalog, &self->printer)
					   : ks_error_memory()))
		return NULL;
	return (struct ks_py_trace *)KS_STEAL(object);
}

static void trace_dealloc(PyObject *object)
{
	struct ks_py_trace *self = (struct ks_py_trace *)object;

	for (size_t i = 0; self->event_names && i < self->trace->catalog.types.count; i++)
		ks_event_names_destroy(self->event_names[i]);
	free(self->event_names);
	ks_sample_templates_destroy(self->samples);
	ks_frame_cache_destroy(self->frames);
	ks_values_deinit(&self->values);
	if (self->printer)
		ks_printer_destroy(self->printer);
	if (self->owns_trace)
		ks_trace_destroy(self->trace);
	Py_TYPE(self)->tp_free(self);
}

PyObject *ks_py_trace_text(struct ks_py_trace *self, const struct ks_record *record)
{
	KS_AUTOBUFFER text = { 0 };

	if (!ks_py_check(ks_printer_append_text(self->printer, record, &text)))
		return NULL;
	return ks_py_text(ks_buffer_string(&text), text.size);
}

PyTypeObject ks_py_trace_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.Trace",
	.tp_doc = "An open trace.",
	.tp_basicsize = sizeof(struct ks_py_trace),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = trace_dealloc,
};
