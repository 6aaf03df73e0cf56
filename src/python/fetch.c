#include "python/fetch.h"

#include "python/column.h"
#include "python/errors.h"

KS_DEFINE_AUTO(ks_batch)

PyObject *ks_py_can_fetch(struct ks_py_trace *trace, PyObject *unused KS_UNUSED)
{
	return PyBool_FromLong(ks_lookup_is_possible(trace->trace));
}

static struct ks_error *check_field(const struct ks_batch *batch, const char *name)
{
	const struct ks_event_type *checked = NULL;

	for (size_t i = 0; i < batch->count; i++) {
		const struct ks_event_type *type = batch->records[i].type;

		if (type != checked && !ks_event_type_field(type, name))
			return ks_error_usage("%s has no field '%s'", type->full_name, name);
		checked = type;
	}
	return NULL;
}

/* Every event that it reads has the field. */
static bool read_batch(struct ks_py_trace *trace, const int64_t *keys, size_t count,
		       const char *name, struct ks_batch *batch)
{
	struct ks_error *error;

	if (!batch)
		return ks_py_no_memory();
	if (!trace->lookup && !ks_py_check(ks_lookup_create(trace->trace, &trace->lookup)))
		return false;
	ks_batch_clear(batch);
	Py_BEGIN_ALLOW_THREADS
	error = ks_lookup_read(trace->lookup, keys, count, batch);
	Py_END_ALLOW_THREADS
	return ks_py_check(error ? error : check_field(batch, name)) && PyErr_CheckSignals() == 0;
}

PyObject *ks_py_fetch_value(struct ks_py_trace *trace, PyObject *arguments)
{
	KS_AUTO(ks_batch) *batch = ks_batch_create();
	const char *name;
	long long key;

	if (!PyArg_ParseTuple(arguments, "Ls:fetch_value", &key, &name) ||
	    !read_batch(trace, &(int64_t){ key }, 1, name, batch))
		return NULL;
	return ks_values_field(&trace->values, ks_event_type_field(batch->records[0].type, name),
			       &batch->records[0]);
}

static PyObject *fetch_tables(struct ks_py_trace *trace, const int64_t *keys, size_t count,
			      const char *name)
{
	struct ks_columns_request request = { .catalog = &trace->trace->catalog,
					      .by_type = true,
					      .fields = &name,
					      .field_count = 1 };
	KS_AUTO(ks_batch) *batch = ks_batch_create();
	KS_AUTO(ks_loader) *loader = NULL;

	if (!ks_py_check(ks_loader_create(&request, &loader)))
		return NULL;
	for (size_t done = 0; done < count; done += batch->count)
		if (!read_batch(trace, keys + done, count - done, name, batch) ||
		    !ks_py_check(ks_loader_add(loader, batch->records, batch->count, NULL)))
			return NULL;
	return ks_py_take_tables(loader);
}

PyObject *ks_py_fetch_tables(struct ks_py_trace *trace, PyObject *arguments)
{
	const char *name;
	PyObject *tables;
	Py_buffer keys;

	if (!PyArg_ParseTuple(arguments, "y*s:fetch_tables", &keys, &name))
		return NULL;
	tables = fetch_tables(trace, keys.buf, (size_t)keys.len / sizeof(int64_t), name);
	PyBuffer_Release(&keys);
	return tables;
}
