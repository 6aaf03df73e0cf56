#include "python/time_span.h"

#include "kstrace/stream/span_times.h"
#include "python/signal_checker.h"

static PyObject *as_pair(struct ks_time_span span)
{
	return Py_BuildValue("KK", (unsigned long long)span.first, (unsigned long long)span.last);
}

/* Frees the spans. Unless they are valid, an exception is set, and it returns NULL. */
static PyObject *as_list(ks_time_spans *spans, bool are_valid)
{
	PyObject *list = are_valid ? PyList_New(0) : NULL;

	for (size_t i = 0; list && i < spans->count; i++)
		if (!ks_py_append(list, as_pair(spans->items[i])))
			Py_CLEAR(list);
	free(spans->items);
	return list;
}

PyObject *ks_py_time_span(struct ks_py_trace *self, PyObject *unused KS_UNUSED)
{
	struct ks_signal_checker checker = ks_signal_checker_start();
	struct ks_time_span span;
	struct ks_error *error = ks_trace_time_span(self->trace, &checker.observer, &span);

	return ks_signal_checker_end(&checker, error) ? as_pair(span) : NULL;
}

PyObject *ks_py_time_windows(struct ks_py_trace *self, PyObject *unused KS_UNUSED)
{
	KS_AUTOREF *list = PyList_New(0);
	struct ks_time_span span;

	for (size_t i = 0; list && ks_filter_time_span(self->trace->filter, i, &span); i++)
		if (!ks_py_append(list, as_pair(span)))
			return NULL;
	return KS_STEAL(list);
}

PyObject *ks_py_span_times(struct ks_py_trace *self, PyObject *index)
{
	const struct ks_event_type *type = ks_py_trace_type_at(self, index);
	ks_time_spans spans = { 0 };
	struct ks_signal_checker checker;
	struct ks_error *error;
	PyObject *list = NULL;

	if (!type)
		return NULL;
	checker = ks_signal_checker_start();
	error = ks_find_span_times(self->trace, type, &checker.observer, &spans);
	if (ks_signal_checker_end(&checker, error))
		list = PyList_New(0);
	for (size_t i = 0; list && i < spans.count; i++) {
		const char *name = self->trace->catalog.instances.items[i]->name;

		if (spans.items[i].first <= spans.items[i].last &&
		    !ks_py_append(list, Py_BuildValue("NKK", ks_py_string(name),
						      (unsigned long long)spans.items[i].first,
						      (unsigned long long)spans.items[i].last)))
			Py_CLEAR(list);
	}
	free(spans.items);
	return list;
}

PyObject *ks_py_percent_spans(PyObject *module KS_UNUSED, PyObject *arguments)
{
	ks_time_spans spans = { 0 };
	unsigned long long first;
	unsigned long long last;
	const char *text;

	return as_list(&spans,
		       PyArg_ParseTuple(arguments, "s(KK)", &text, &first, &last) &&
			       ks_py_check(ks_time_spans_add_percent(
				       &spans, text, (struct ks_time_span){ first, last })));
}

struct ks_time_span *ks_py_to_time_spans(PyObject *tuple, size_t *count)
{
	KS_AUTOFREE struct ks_time_span *spans = NULL;
	Py_ssize_t size = PyTuple_Size(tuple);

	if (size < 0)
		return NULL;
	*count = (size_t)size;
	if (!(spans = calloc(*count + 1, sizeof(*spans))))
		return (void *)PyErr_NoMemory();
	for (Py_ssize_t i = 0; i < size; i++)
		if (!PyArg_Parse(PyTuple_GET_ITEM(tuple, i), "(KK)", &spans[i].first,
				 &spans[i].last))
			return NULL;
	return KS_STEAL(spans);
}
