#include "python/pass_stream.h"

#include "kstrace/base/thread.h"
#include "kstrace/sink/stacks.h"
#include "python/errors.h"

static struct ks_observer *observer;

void ks_py_observe_passes(struct ks_observer *given)
{
	observer = given;
}

struct ks_observer *ks_py_pass_observer(void)
{
	return observer;
}

void ks_py_pass_stop(struct ks_py_pass *self)
{
	struct ks_stream *stream = KS_STEAL(self->stream);

	self->batch = NULL;
	if (stream && self->process == getpid())
		ks_stream_destroy(stream);
}

static struct ks_error *start_stream(struct ks_py_pass *self)
{
	struct ks_stream_options options = {
		.wants = self->request.wants,
		.other_kinds = self->other_kinds,
		.ignores_comms = self->loader && !ks_columns_need_comms(&self->request.columns),
		.warns_of_readings = true,
		.needs_source_lines =
			self->stacks && self->stacks->options.keys & KS_STACKS_BY_LINE,
		.is_sink_quick = self->aggregates,
		.base_filter = self->request.base_filter,
		.filter = self->request.filter
	};
	KS_LOCKED_IN_PROCESS(&self->lock);

	return ks_stream_create(self->trace->trace, &options, &self->stream);
}

bool ks_py_pass_enter(struct ks_py_pass *self)
{
	if (self->is_busy)
		return ks_py_check(ks_error_usage("another thread is reading from this iterator"));
	if (self->is_closed)
		return ks_py_check(ks_error_usage("the trace is closed"));
	return self->is_busy = true;
}

PyObject *ks_py_pass_leave(struct ks_py_pass *self, PyObject *result)
{
	self->is_busy = false;
	if (self->loss_sum.gaps > self->trace->losses_seen.gaps)
		self->trace->losses_seen = self->loss_sum;
	if (self->is_closed || self->has_ended)
		ks_py_pass_stop(self);
	return result;
}

bool ks_py_pass_run_without_gil(struct ks_py_pass *self,
				struct ks_error *(*work)(struct ks_py_pass *, size_t), size_t rows)
{
	struct ks_error *error = NULL;

	if (self->is_closed)
		return ks_py_check(ks_error_usage("the trace is closed"));
	if (self->process != getpid())
		return ks_py_check(
			ks_error_usage("a forked process cannot continue its parent's iterator"));
	Py_BEGIN_ALLOW_THREADS
	if (!self->stream)
		error = start_stream(self);
	if (!error) {
		KS_LOCKED_IN_PROCESS(&self->lock);
		error = self->stream ? work(self, rows) : NULL;
	}
	Py_END_ALLOW_THREADS
	self->is_closed |= error != NULL;
	return ks_py_check(error) && PyErr_CheckSignals() == 0;
}

static struct ks_error *note_gap(struct ks_py_pass *self, const struct ks_record *record)
{
	ks_losses_add(&self->loss_sum, record->gap);
	KS_TRY_ALLOC(KS_PUSH(&self->losses, (struct ks_py_loss){ *record->gap, record->ts,
								 record->cpu, record->instance }));
	return NULL;
}

struct ks_error *ks_py_pass_next_batch(struct ks_py_pass *self, size_t rows KS_UNUSED)
{
	self->next = 0;
	KS_TRY(ks_stream_next(self->stream, &self->batch));
	self->has_ended = !self->batch;
	for (size_t i = 0; self->batch && self->batch->has_gaps && i < self->batch->count; i++)
		if (self->batch->records[i].kind == KS_RECORD_GAP)
			KS_TRY(note_gap(self, &self->batch->records[i]));
	if (observer)
		KS_TRY(observer->observe(observer, self->batch));
	self->batch = ks_py_request_narrow(&self->request, self->batch);
	return NULL;
}
