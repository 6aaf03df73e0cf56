#include "python/host/context.h"

#include "python/event.h"
#include "python/frame_code.h"

static PyTypeObject context_type;

static struct ks_context *as_context(PyObject *object)
{
	if (Py_TYPE(object) == &context_type)
		return (struct ks_context *)object;
	PyErr_Format(PyExc_TypeError, "expected a handler's context, not %R", object);
	return NULL;
}

static struct ks_context *during_event(PyObject *object)
{
	struct ks_context *self = as_context(object);

	if (!self || self->record)
		return self;
	PyErr_SetString(PyExc_RuntimeError, "the context has an event only while a handler runs; "
					    "keep context.event to use it later");
	return NULL;
}

static PyObject *get_text(PyObject *object, void *unused KS_UNUSED)
{
	struct ks_context *self = during_event(object);

	return self ? ks_py_trace_text(self->trace, self->record) : NULL;
}

static PyObject *get_instance(PyObject *object, void *unused KS_UNUSED)
{
	struct ks_context *self = during_event(object);

	return self ? ks_py_trace_instance(self->trace, self->record) : NULL;
}

static PyObject *get_kernel_depth(PyObject *object, void *unused KS_UNUSED)
{
	struct ks_context *self = during_event(object);

	if (!self)
		return NULL;
	return PyLong_FromUnsignedLong(
		self->record->callchain ? self->record->callchain->kernel_depth : 0);
}

static PyObject *get_event(PyObject *object, void *unused KS_UNUSED)
{
	struct ks_context *self = during_event(object);

	return self ? ks_py_event_create(self->trace, self->record) : NULL;
}

static PyObject *get_status(PyObject *object, void *unused KS_UNUSED)
{
	return PyUnicode_FromString(((struct ks_context *)object)->status);
}

static PyObject *get_lost_since(PyObject *object, void *unused KS_UNUSED)
{
	uint64_t since = ((struct ks_context *)object)->lost_since;

	return since ? PyLong_FromUnsignedLongLong(since) : Py_BuildValue("");
}

static PyObject *get_lost(PyObject *object, void *unused KS_UNUSED)
{
	const struct ks_context *self = (struct ks_context *)object;

	return Py_BuildValue("{sKsKsK}", "gaps", self->lost.gaps, "events", self->lost.events,
			     "gaps_of_unknown_size", self->lost.gaps_of_unknown_size);
}

static PyTypeObject context_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "perf_trace_context.Context",
	.tp_doc = "Describes the event that is being handled.",
	.tp_basicsize = sizeof(struct ks_context),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_getset =
		(PyGetSetDef[]){
			{ "text", get_text, NULL, "The event as trace-cmd prints it.", NULL },
			{ "instance", get_instance, NULL,
			  "The instance's name; '' for the top-level buffer.", NULL },
			{ "kernel_depth", get_kernel_depth, NULL,
			  "How many of the callchain's first frames are the kernel's.", NULL },
			{ "event", get_event, NULL, "The event as an Event, which may be kept.",
			  NULL },
			{ "status", get_status, NULL,
			  "In trace_end: 'done', 'damaged', 'interrupted' or 'failed'.", NULL },
			{ "lost_since", get_lost_since, NULL,
			  "In trace_lost: the time of the CPU's last record before the gap.",
			  NULL },
			{ "lost", get_lost, NULL,
			  "So far: a dict of gaps, events and gaps_of_unknown_size.", NULL },
			{ 0 },
		},
};

static PyObject *common_field(PyObject *object, const char *name)
{
	struct ks_context *self = during_event(object);
	const struct ks_field *field;

	if (!self)
		return NULL;
	field = ks_event_type_field_of_kind(self->record->type, name, KS_FIELD_INTEGER);
	return field ? ks_py_event_field(self->trace, self->record, field) : PyLong_FromLong(0);
}

static PyObject *common_pc(PyObject *module KS_UNUSED, PyObject *context)
{
	return common_field(context, "common_preempt_count");
}

static PyObject *common_flags(PyObject *module KS_UNUSED, PyObject *context)
{
	return common_field(context, "common_flags");
}

static PyObject *common_lock_depth(PyObject *module KS_UNUSED, PyObject *context)
{
	return common_field(context, "common_lock_depth");
}

/* Where the sample was taken; nowhere outside a handler. */
static bool find_sampled_frame(PyObject *object, struct ks_frame *frame)
{
	struct ks_context *self = as_context(object);
	struct ks_sample neutral;

	*frame = (struct ks_frame){ 0 };
	if (self && self->record && self->record->kind == KS_RECORD_EVENT)
		*frame = ks_record_sample(self->record, &neutral)->at;
	return self;
}

static PyObject *sample_insn(PyObject *module KS_UNUSED, PyObject *context)
{
	struct ks_frame frame;

	return find_sampled_frame(context, &frame) ? ks_py_instruction(frame) : NULL;
}

static PyObject *sample_srcline(PyObject *module KS_UNUSED, PyObject *context)
{
	struct ks_frame frame;

	return find_sampled_frame(context, &frame) ? ks_py_source_line(frame) : NULL;
}

static PyObject *sample_srccode(PyObject *module KS_UNUSED, PyObject *context)
{
	struct ks_frame frame;

	return find_sampled_frame(context, &frame) ? ks_py_source_code(frame) : NULL;
}

static PyObject *set_itrace_options(PyObject *module KS_UNUSED, PyObject *arguments)
{
	const char *options;
	PyObject *context;

	if (!PyArg_ParseTuple(arguments, "Os", &context, &options) || !as_context(context))
		return NULL;
	return PyLong_FromLong(0);
}

static PyObject *config_get(PyObject *module KS_UNUSED, PyObject *name KS_UNUSED)
{
	Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
	{ "common_pc", common_pc, METH_O, "The event's preempt count." },
	{ "common_flags", common_flags, METH_O, "The event's flags; see Core.trace_flag_str." },
	{ "common_lock_depth", common_lock_depth, METH_O, "The lock depth; 0 if not recorded." },
	{ "perf_sample_insn", sample_insn, METH_O, "The sampled instruction as bytes, or None." },
	{ "perf_sample_srcline", sample_srcline, METH_O,
	  "The sample's (file, line), or (None, 0)." },
	{ "perf_sample_srccode", sample_srccode, METH_O,
	  "The sample's (file, line, text of that line)." },
	{ "perf_set_itrace_options", set_itrace_options, METH_VARARGS,
	  "Has no effect: hardware traces are not decoded." },
	{ "perf_config_get", config_get, METH_O, "Always None: perf's settings are not read." },
	{ 0 },
};

PyObject *ks_context_module_create(void)
{
	static struct PyModuleDef definition = {
		.m_base = PyModuleDef_HEAD_INIT,
		.m_name = "perf_trace_context",
		.m_doc = "Functions of a handler's context, as in perf.",
		.m_size = -1,
		.m_methods = functions,
	};
	KS_AUTOREF *module = PyModule_Create(&definition);

	if (!module || PyType_Ready(&context_type) < 0 ||
	    PyObject_SetAttrString(module, "perf_script_context", Py_None) < 0)
		return NULL;
	return KS_STEAL(module);
}

struct ks_context *ks_context_create(struct ks_py_trace *trace, PyObject *globals)
{
	KS_AUTOREF *module = PyImport_ImportModule("perf_trace_context");
	KS_AUTOREF *object = module ? context_type.tp_alloc(&context_type, 0) : NULL;
	struct ks_context *self = (struct ks_context *)object;

	if (!self)
		return NULL;
	self->trace = trace;
	self->status = "reading";
	if (PyObject_SetAttrString(module, "perf_script_context", object) < 0 ||
	    PyDict_SetItemString(globals, "perf_script_context", object) < 0)
		return NULL;
	return (struct ks_context *)KS_STEAL(object);
}
