#include "python/host/collectors.h"

#include "python/aggregator.h"
#include "python/stacks.h"

static PyObject *those_of_type(PyObject *list, PyTypeObject *type)
{
	KS_AUTOREF *chosen = PyList_New(0);

	for (Py_ssize_t i = 0; chosen && i < PyList_GET_SIZE(list); i++)
		if (Py_IS_TYPE(PyList_GET_ITEM(list, i), type) &&
		    PyList_Append(chosen, PyList_GET_ITEM(list, i)) < 0)
			return NULL;
	return chosen ? PyList_AsTuple(chosen) : NULL;
}

bool ks_collectors_init(struct ks_collectors *self, struct ks_py_trace *trace)
{
	PyObject *joined = KS_STEAL(trace->collectors);

	return (self->stacks = those_of_type(joined, &ks_py_stacks_type)) &&
	       (self->aggregators = those_of_type(joined, &ks_py_aggregator_type));
}

void ks_collectors_deinit(struct ks_collectors *self)
{
	Py_XDECREF(self->stacks);
	Py_XDECREF(self->aggregators);
}

static struct ks_py_stacks *stacks_at(const struct ks_collectors *self, Py_ssize_t index)
{
	return index < PyTuple_GET_SIZE(self->stacks)
		       ? (void *)PyTuple_GET_ITEM(self->stacks, index)
		       : NULL;
}

/* A span may be in the pass only because the script has a handler for it. */
static bool takes(const struct ks_py_stacks *collector, const struct ks_event_type *type)
{
	if (collector->events)
		return ks_filter_selects_type(collector->events, type);
	return !type->is_span || ks_filter_selects_type(collector->trace->trace->filter, type);
}

void ks_collectors_want(const struct ks_collectors *self, const struct ks_catalog *catalog,
			uint8_t *wants)
{
	const struct ks_py_stacks *collector;

	for (Py_ssize_t i = 0; (collector = stacks_at(self, i)); i++)
		for (size_t t = 0; t < catalog->types.count; t++)
			if (takes(collector, catalog->types.items[t]))
				wants[t] = (wants[t] & ~KS_WANT_FIRST) | KS_WANT_EVERYTHING |
					   (catalog->types.items[t]->is_span ? KS_WANT_SPANS : 0);
	ks_py_aggregators_want(self->aggregators, wants);
}

unsigned ks_collectors_other_kinds(const struct ks_collectors *self)
{
	const struct ks_py_stacks *collector;

	for (Py_ssize_t i = 0; (collector = stacks_at(self, i)); i++)
		if (collector->off_cpu)
			return KS_RECORD_BIT(KS_RECORD_WAIT);
	return 0;
}

bool ks_collectors_need_source_lines(const struct ks_collectors *self)
{
	const struct ks_py_stacks *collector;

	for (Py_ssize_t i = 0; (collector = stacks_at(self, i)); i++)
		if (collector->stacks->options.keys & KS_STACKS_BY_LINE)
			return true;
	return false;
}

/* A full disk is not the script's fault, so it gets no traceback. */
bool ks_collectors_add_batch(const struct ks_collectors *self, const struct ks_batch *batch)
{
	KS_AUTO(ks_error) *error = ks_py_aggregators_add(self->aggregators, batch);

	if (!error || error->kind != KS_ERROR_SYSTEM)
		return ks_py_check(KS_STEAL(error));
	PyErr_Format(PyExc_SystemExit, "kstrace: %s", error->message);
	return false;
}

bool ks_collectors_add_record(const struct ks_collectors *self, const struct ks_record *record)
{
	const struct ks_py_stacks *collector;

	for (Py_ssize_t i = 0; (collector = stacks_at(self, i)); i++)
		if ((record->kind != KS_RECORD_EVENT || takes(collector, record->type)) &&
		    !ks_py_check(collector->off_cpu ? ks_off_cpu_add(collector->off_cpu, record)
						    : ks_stacks_add(collector->stacks, record)))
			return false;
	return true;
}
