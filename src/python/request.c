#include "python/request.h"

#include "kstrace/stream/criteria.h"
#include "python/errors.h"
#include "python/string_array.h"

bool ks_py_find_criterion(const char *name, enum ks_criterion *criterion)
{
	for (size_t i = 0; i < KS_CRITERIA; i++) {
		*criterion = i;
		if (strcmp(name, ks_criterion_name(*criterion)) == 0)
			return true;
	}
	return ks_py_check(ks_error_usage("there is no criterion '%s'", name));
}

static struct ks_error *set_pids(struct ks_py_request *request, const struct ks_catalog *catalog,
				 const char *pids)
{
	KS_TRY_ALLOC(request->narrowed = ks_batch_create());
	return ks_filter_create(catalog, &(struct ks_condition){ KS_BY_TID, pids }, 1,
				&request->pid_filter);
}

static bool set_filter(struct ks_py_request *request, struct ks_py_trace *trace, PyObject *pairs)
{
	size_t count = (size_t)PyTuple_GET_SIZE(pairs);
	KS_AUTOFREE struct ks_condition *conditions = calloc(count + 1, sizeof(*conditions));
	const struct ks_catalog *catalog = &trace->trace->catalog;
	unsigned dropped = 0;
	size_t kept = 0;

	if (!conditions)
		return ks_py_no_memory();
	for (size_t i = 0; i < count; i++) {
		struct ks_condition *condition = &conditions[kept];
		const char *name;

		if (!PyArg_ParseTuple(PyTuple_GET_ITEM(pairs, i), "ss", &name, &condition->text))
			return false;
		if (strcmp(name, "common_pid") == 0 && !request->pid_filter) {
			if (!ks_py_check(set_pids(request, catalog, condition->text)))
				return false;
		} else if (strcmp(name, "without") == 0) {
			if (!ks_py_find_criterion(condition->text, &condition->criterion))
				return false;
			dropped |= 1U << condition->criterion;
		} else if (!ks_py_find_criterion(name, &conditions[kept++].criterion)) {
			return false;
		}
	}
	if (dropped && !ks_py_check(ks_filter_create_without(trace->trace->filter, dropped,
							     &request->base_filter)))
		return false;
	return ks_py_check(ks_filter_create(catalog, conditions, kept, &request->filter));
}

static bool set_wants(struct ks_py_request *request, struct ks_py_trace *trace, PyObject *named)
{
	const struct ks_catalog *catalog = &trace->trace->catalog;

	if (!(request->wants = ks_wants_create(catalog, KS_WANT_EVERYTHING)))
		return ks_py_no_memory();
	for (size_t i = 0; i < catalog->types.count; i++)
		request->wants[i] =
			request->columns.catalog
				? ks_columns_want(&request->columns, catalog->types.items[i])
				: KS_WANT_EVENTS | KS_WANT_CALLCHAIN;
	for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(named); i++) {
		const struct ks_event_type *type =
			ks_py_trace_type_at(trace, PyTuple_GET_ITEM(named, i));

		if (!type || !(KS_PUSH(&request->named_types, type) || ks_py_no_memory()))
			return false;
		request->wants[type->index] |= KS_WANT_ALL_STACKS;
	}
	return true;
}

static bool set_fields(struct ks_py_request *request, PyObject *names)
{
	request->field_names = Py_NewRef(names);
	request->columns.fields = ks_py_string_array(names, "s");
	request->columns.field_count = (size_t)PyTuple_GET_SIZE(names);
	return request->columns.fields;
}

bool ks_py_request_events(struct ks_py_request *request, struct ks_py_trace *trace,
			  PyObject *arguments)
{
	PyObject *conditions;
	PyObject *named;

	return PyArg_ParseTuple(arguments, "O!O!:events", &PyTuple_Type, &conditions, &PyTuple_Type,
				&named) &&
	       set_filter(request, trace, conditions) && set_wants(request, trace, named);
}

bool ks_py_request_tables(struct ks_py_request *request, struct ks_py_trace *trace,
			  PyObject *arguments)
{
	PyObject *conditions;
	PyObject *fields;
	PyObject *named;
	int by_type;

	if (!PyArg_ParseTuple(arguments, "O!O!O!p:tables", &PyTuple_Type, &conditions,
			      &PyTuple_Type, &named, &PyTuple_Type, &fields, &by_type))
		return false;
	request->columns = (struct ks_columns_request){ .catalog = &trace->trace->catalog,
							.by_type = by_type };
	return set_fields(request, fields) && set_filter(request, trace, conditions) &&
	       set_wants(request, trace, named);
}

void ks_py_request_deinit(struct ks_py_request *request)
{
	if (request->filter)
		ks_filter_destroy(request->filter);
	if (request->base_filter)
		ks_filter_destroy(request->base_filter);
	if (request->pid_filter)
		ks_filter_destroy(request->pid_filter);
	ks_batch_destroy(request->narrowed);
	free(request->wants);
	free((void *)request->columns.fields);
	Py_XDECREF(request->field_names);
	free(request->named_types.items);
}

const struct ks_batch *ks_py_request_narrow(struct ks_py_request *request,
					    const struct ks_batch *batch)
{
	struct ks_batch *narrowed = request->narrowed;

	if (!batch || !request->pid_filter)
		return batch;
	narrowed->count = 0;
	for (size_t i = 0; i < batch->count; i++) {
		struct ks_record record = batch->records[i];

		if (record.kind == KS_RECORD_EVENT)
			record.tid = ks_record_common_pid(&record);
		if (ks_filter_accepts(request->pid_filter, &record))
			*ks_batch_add(narrowed) = batch->records[i];
	}
	return narrowed;
}
