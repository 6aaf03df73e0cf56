#include "python/trace_type.h"

#include "kstrace/sink/columns.h"
#include "kstrace/sink/tracedat.h"
#include "kstrace/stream/criteria.h"
#include "python/callchain.h"
#include "python/description.h"
#include "python/errors.h"
#include "python/event.h"
#include "python/fetch.h"
#include "python/pass.h"
#include "python/request.h"
#include "python/signal_checker.h"
#include "python/string_array.h"
#include "python/time_span.h"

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
	self->event_names = calloc(trace->catalog.types.limit + 1, sizeof(*self->event_names));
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
	if (self->lookup)
		ks_lookup_destroy(self->lookup);
	ks_frame_cache_destroy(self->frames);
	ks_values_deinit(&self->values);
	if (self->printer)
		ks_printer_destroy(self->printer);
	if (self->owns_trace)
		ks_trace_destroy(self->trace);
	Py_TYPE(self)->tp_free(self);
}

static PyObject *open_trace(const struct ks_trace_options *options)
{
	struct ks_trace *trace = NULL;
	struct ks_error *error;

	Py_BEGIN_ALLOW_THREADS
	error = ks_trace_open(options, &trace);
	Py_END_ALLOW_THREADS
	return error ? ks_py_raise(error) : (PyObject *)ks_py_trace_create(trace, true);
}

PyObject *ks_py_trace_open(PyObject *module KS_UNUSED, PyObject *arguments)
{
	KS_AUTOFREE const char **paths = NULL;
	struct ks_trace_options options = { .max_stack = KS_DEFAULT_MAX_STACK };
	const char *kallsyms;
	const char *symfs;
	const char *formats = "";
	const char *vmlinux = "";
	PyObject *inlining = Py_None;
	int has_source_lines = 0;
	PyObject *tuple;

	if (!PyArg_ParseTuple(arguments, "O!yy|Opyy:open", &PyTuple_Type, &tuple, &kallsyms, &symfs,
			      &inlining, &has_source_lines, &formats, &vmlinux))
		return NULL;
	if (inlining != Py_None)
		options.frames.inlining = inlining == Py_True ? KS_INLINE_ALL : KS_INLINE_NONE;
	options.frames.has_source_lines = has_source_lines;
	options.source.kallsyms = *kallsyms ? kallsyms : NULL;
	options.source.symfs = *symfs ? symfs : NULL;
	options.source.formats = *formats ? formats : NULL;
	options.source.vmlinux = *vmlinux ? vmlinux : NULL;
	options.path_count = (size_t)PyTuple_GET_SIZE(tuple);
	if (options.path_count > KS_MAX_INPUTS)
		return ks_py_raise(ks_error_usage("at most %d files can be merged", KS_MAX_INPUTS));
	options.paths = paths = ks_py_string_array(tuple, "y");
	return paths ? open_trace(&options) : NULL;
}

static PyObject *open_alike(struct ks_py_trace *self, PyObject *argument)
{
	const char *path;
	struct ks_trace_options options = { .paths = &path,
					    .path_count = 1,
					    .source = self->trace->opened_with,
					    .max_stack = KS_DEFAULT_MAX_STACK };

	return PyArg_Parse(argument, "y", &path) ? open_trace(&options) : NULL;
}

static PyObject *look_ahead(struct ks_py_trace *self, PyObject *unused KS_UNUSED)
{
	ks_py_look_ahead(self->trace);
	Py_RETURN_NONE;
}

static PyObject *header(struct ks_py_trace *self, PyObject *unused KS_UNUSED)
{
	return ks_py_header(&self->trace->catalog);
}

static PyObject *types(struct ks_py_trace *self, PyObject *start)
{
	const struct ks_catalog *catalog = &self->trace->catalog;
	size_t first = PyLong_AsSize_t(start);
	KS_AUTOREF *list = PyErr_Occurred() ? NULL : PyList_New(0);

	for (size_t i = first; list && i < catalog->types.count; i++) {
		const struct ks_event_type *type = catalog->types.items[i];

		if (!ks_py_append(list,
				  Py_BuildValue("Ni", ks_py_string(type->full_name), type->number)))
			return NULL;
	}
	return KS_STEAL(list);
}

static PyObject *grows(struct ks_py_trace *self, PyObject *unused KS_UNUSED)
{
	return PyBool_FromLong(self->trace->catalog.grows);
}

static PyObject *is_span(struct ks_py_trace *self, PyObject *index)
{
	const struct ks_event_type *type = ks_py_trace_type_at(self, index);

	return type ? PyBool_FromLong(type->is_span) : NULL;
}

static PyObject *fields(struct ks_py_trace *self, PyObject *index)
{
	const struct ks_event_type *type = ks_py_trace_type_at(self, index);

	return type ? ks_py_fields(type) : NULL;
}

static PyObject *has_column(struct ks_py_trace *self, PyObject *arguments)
{
	const struct ks_event_type *type = NULL;
	const char *name;
	PyObject *index;

	if (!PyArg_ParseTuple(arguments, "Os:has_column", &index, &name) ||
	    (index != Py_None && !(type = ks_py_trace_type_at(self, index))))
		return NULL;
	return PyBool_FromLong(ks_columns_has_field(type, name));
}

static PyObject *match(struct ks_py_trace *self, PyObject *pattern)
{
	const struct ks_catalog *catalog = &self->trace->catalog;
	struct ks_condition condition = { .criterion = KS_BY_EVENT };
	KS_AUTO(ks_filter) *filter = NULL;
	KS_AUTOREF *list = PyList_New(0);

	if (!list || !PyArg_Parse(pattern, "s", &condition.text) ||
	    !ks_py_check(ks_filter_create(catalog, &condition, 1, &filter)) ||
	    (catalog->grows && !ks_py_check(ks_filter_check_names(filter))))
		return NULL;
	for (size_t i = 0; i < catalog->types.count; i++)
		if (ks_filter_selects_type(filter, catalog->types.items[i]) &&
		    !ks_py_append(list, PyLong_FromSize_t(i)))
			return NULL;
	return KS_STEAL(list);
}

static PyObject *filter_option(struct ks_py_trace *self, PyObject *argument)
{
	const struct ks_filter *filter = self->trace->filter;
	enum ks_criterion criterion;
	const char *name;

	if (!PyArg_Parse(argument, "s", &name) || !ks_py_find_criterion(name, &criterion))
		return NULL;
	/* A --time in percent has become a condition on timestamps. */
	if (criterion == KS_BY_TIME && ks_filter_has(filter, KS_BY_TIMESTAMP))
		criterion = KS_BY_TIMESTAMP;
	return ks_py_string(ks_filter_has(filter, criterion) ? ks_criterion_option(criterion)
							     : NULL);
}

static PyObject *unpairable_types(struct ks_py_trace *self, PyObject *unused KS_UNUSED)
{
	KS_AUTOREF *list = PyList_New(0);

	for (size_t i = 0; list && i < self->trace->catalog.types.count; i++)
		if (self->trace->is_unpairable[i] && !ks_py_append(list, PyLong_FromSize_t(i)))
			return NULL;
	return KS_STEAL(list);
}

static PyObject *max_stack(struct ks_py_trace *self, PyObject *unused KS_UNUSED)
{
	return PyLong_FromUnsignedLong(self->trace->max_stack);
}

static PyObject *notes_of_kind(struct ks_notes *notes, enum ks_note_kind kind)
{
	KS_AUTOREF *list = PyList_New(0);
	const char *note;

	for (size_t i = 0; list && (note = ks_notes_get(notes, kind, i)); i++)
		if (!ks_py_append(list, ks_py_string(note)))
			return NULL;
	return KS_STEAL(list);
}

static PyObject *warnings(struct ks_py_trace *self, PyObject *unused KS_UNUSED)
{
	return notes_of_kind(&self->trace->catalog.notes, KS_NOTE_WARNING);
}

static PyObject *damage(struct ks_py_trace *self, PyObject *unused KS_UNUSED)
{
	return notes_of_kind(&self->trace->catalog.notes, KS_NOTE_DAMAGE);
}

static PyObject *add_damage(struct ks_py_trace *self, PyObject *argument)
{
	const char *text;

	if (!PyArg_Parse(argument, "s", &text))
		return NULL;
	ks_notes_add(&self->trace->catalog.notes, KS_NOTE_DAMAGE, "%s", text);
	Py_RETURN_NONE;
}

static PyObject *symbol(struct ks_py_trace *self, PyObject *address)
{
	struct ks_frame frame = { .ip = PyLong_AsUnsignedLongLongMask(address),
				  .map = self->trace->catalog.inputs.items[0]->kernel_map };
	const struct ks_symbol *found = PyErr_Occurred() ? NULL : ks_frame_symbol(frame);

	if (PyErr_Occurred() || !ks_py_trace_check_symbols(self))
		return NULL;
	return ks_py_string(found ? found->name : NULL);
}

static PyObject *write_dat(struct ks_py_trace *self, PyObject *file)
{
	int fd = PyObject_AsFileDescriptor(file);
	struct ks_signal_checker checker;
	struct ks_error *error;

	if (fd < 0)
		return NULL;
	checker = ks_signal_checker_start();
	error = ks_write_tracedat(self->trace, fd, &checker.observer);
	return ks_signal_checker_end(&checker, error) ? Py_NewRef(Py_None) : NULL;
}

/* _kstrace.pyi describes them. */
static PyMethodDef methods[] = {
	{ "header", (PyCFunction)header, METH_NOARGS, NULL },
	{ "types", (PyCFunction)types, METH_O, NULL },
	{ "open_alike", (PyCFunction)open_alike, METH_O, NULL },
	{ "look_ahead", (PyCFunction)look_ahead, METH_NOARGS, NULL },
	{ "grows", (PyCFunction)grows, METH_NOARGS, NULL },
	{ "write_dat", (PyCFunction)write_dat, METH_O, NULL },
	{ "is_span", (PyCFunction)is_span, METH_O, NULL },
	{ "fields", (PyCFunction)fields, METH_O, NULL },
	{ "has_column", (PyCFunction)has_column, METH_VARARGS, NULL },
	{ "match", (PyCFunction)match, METH_O, NULL },
	{ "filter_option", (PyCFunction)filter_option, METH_O, NULL },
	{ "unpairable_types", (PyCFunction)unpairable_types, METH_NOARGS, NULL },
	{ "max_stack", (PyCFunction)max_stack, METH_NOARGS, NULL },
	{ "time_span", (PyCFunction)ks_py_time_span, METH_NOARGS, NULL },
	{ "span_times", (PyCFunction)ks_py_span_times, METH_O, NULL },
	{ "time_windows", (PyCFunction)ks_py_time_windows, METH_NOARGS, NULL },
	{ "warnings", (PyCFunction)warnings, METH_NOARGS, NULL },
	{ "damage", (PyCFunction)damage, METH_NOARGS, NULL },
	{ "add_damage", (PyCFunction)add_damage, METH_O, NULL },
	{ "symbol", (PyCFunction)symbol, METH_O, NULL },
	{ "events", (PyCFunction)ks_py_start_events, METH_VARARGS, NULL },
	{ "tables", (PyCFunction)ks_py_start_tables, METH_VARARGS, NULL },
	{ "stop_passes", (PyCFunction)ks_py_stop_passes, METH_NOARGS, NULL },
	{ "can_fetch", (PyCFunction)ks_py_can_fetch, METH_NOARGS, NULL },
	{ "fetch_value", (PyCFunction)ks_py_fetch_value, METH_VARARGS, NULL },
	{ "fetch_tables", (PyCFunction)ks_py_fetch_tables, METH_VARARGS, NULL },
	{ 0 },
};

PyTypeObject ks_py_trace_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.Trace",
	.tp_doc = "An open trace.",
	.tp_basicsize = sizeof(struct ks_py_trace),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = trace_dealloc,
	.tp_methods = methods,
};
