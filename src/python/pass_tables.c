#include "python/pass_tables.h"

#include "kstrace/base/thread.h"
#include "python/column.h"
#include "python/errors.h"

/* How often loading takes the GIL back to check for Ctrl-C. */
#define BATCHES_PER_TURN 64
/* A load of fewer rows is not worth a thread. */
#define FEW_ROWS 65536

static bool is_loader_full(const struct ks_py_pass *self, size_t rows)
{
	return ks_loader_rows(self->loader) >= rows ||
	       (self->byte_limit && self->bytes >= self->byte_limit &&
		ks_loader_rows(self->loader));
}

static struct ks_error *load_some(struct ks_py_pass *self, size_t rows)
{
	for (int i = 0; i < BATCHES_PER_TURN && !is_loader_full(self, rows); i++) {
		size_t count;

		if (!ks_py_pass_records_left(self))
			KS_TRY(ks_py_pass_next_batch(self, 0));
		count = KS_MIN(ks_py_pass_records_left(self), rows - ks_loader_rows(self->loader));
		if (!count)
			break;
		KS_TRY(ks_loader_add(self->loader, &self->batch->records[self->next], count,
				     ks_stream_borrow_workers(self->stream)));
		for (size_t k = 0; self->byte_limit && k < count; k++)
			self->bytes += ks_record_extra_size(&self->batch->records[self->next + k]);
		self->next += count;
	}
	return NULL;
}

static struct ks_error *open_tables(struct ks_py_pass *self)
{
	const struct ks_py_request *request = &self->request;

	if (!request->columns.by_type)
		return ks_loader_open_table(self->loader, NULL);
	for (size_t i = 0; i < request->named_types.count; i++)
		KS_TRY(ks_loader_open_table(self->loader, request->named_types.items[i]));
	return NULL;
}

static PyObject *read_tables(struct ks_py_pass *self, size_t rows)
{
	if (!ks_py_check(open_tables(self)))
		return NULL;
	while (!self->has_ended && !is_loader_full(self, rows))
		if (!ks_py_pass_run_without_gil(self, load_some, rows))
			return NULL;
	self->bytes = 0;
	return ks_py_take_tables(self->loader);
}

PyObject *ks_py_pass_read(struct ks_py_pass *self, PyObject *limit)
{
	size_t rows = PyLong_AsSize_t(limit);

	if (PyErr_Occurred())
		return NULL;
	if (!self->loader)
		return ks_py_raise(ks_error_usage("this pass gives events, not tables"));
	return ks_py_pass_enter(self) ? ks_py_pass_leave(self, read_tables(self, rows)) : NULL;
}

/* Returns an error. */
static void *load_in_background(void *argument)
{
	struct ks_py_pass *self = argument;

	while (self->loads_in_background && !self->has_ended) {
		KS_LOCKED_IN_PROCESS(&self->lock);

		if (!self->stream)
			break;
		KS_TRY(load_some(self, SIZE_MAX));
	}
	return NULL;
}

static PyObject *load_during(struct ks_py_pass *self, PyObject *function)
{
	KS_AUTO(ks_error) *error = NULL;
	KS_AUTOREF *result = NULL;
	pthread_t thread;
	void *failure;

	if (!ks_py_check(open_tables(self)) ||
	    (!self->has_ended && !ks_py_pass_run_without_gil(self, load_some, FEW_ROWS)))
		return NULL;
	if (ks_loader_rows(self->loader) < FEW_ROWS)
		Py_RETURN_NONE;
	self->loads_in_background = true;
	error = ks_thread_start(&thread, load_in_background, self);
	if (error) /* which only costs time */
		Py_RETURN_NONE;
	result = PyObject_CallNoArgs(function);
	self->loads_in_background = false;
	Py_BEGIN_ALLOW_THREADS
	pthread_join(thread, &failure);
	Py_END_ALLOW_THREADS
	error = failure;
	self->is_closed |= error != NULL;
	return result && ks_py_check(KS_STEAL(error)) ? KS_STEAL(result) : NULL;
}

PyObject *ks_py_pass_load_during(struct ks_py_pass *self, PyObject *function)
{
	if (!self->loader || self->byte_limit)
		return ks_py_raise(ks_error_usage("this pass does not give whole tables"));
	return ks_py_pass_enter(self) ? ks_py_pass_leave(self, load_during(self, function)) : NULL;
}

PyObject *ks_py_pass_limit_bytes(struct ks_py_pass *self, PyObject *limit)
{
	size_t bytes = PyLong_AsSize_t(limit);

	if (PyErr_Occurred() || !ks_py_pass_enter(self))
		return NULL;
	self->byte_limit = bytes;
	return ks_py_pass_leave(self, Py_NewRef(Py_None));
}
