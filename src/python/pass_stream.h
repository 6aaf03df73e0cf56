/* A Pass's state, and how its methods take turns at its stream. */
#pragma once

#include "python/trace.h"

#include <stdatomic.h>

#include "kstrace/sink/losses.h"
#include "python/request.h"

struct ks_py_loss {
	struct ks_gap gap;
	uint64_t ts;
	int32_t cpu;
	uint16_t instance;
};

struct ks_py_pass {
	PyObject_HEAD
	struct ks_py_trace *trace;
	struct ks_py_request request;
	struct ks_loader *loader;
	struct ks_stacks *stacks; /* only while it is being filled */
	unsigned other_kinds;	  /* see struct ks_plan */

	/* A call that is busy with the pass has the rest to itself, and stops it if told to. */
	bool aggregates;
	bool is_busy;
	bool is_closed;
	pthread_mutex_t lock; /* held while the stream is used without the GIL */
	struct ks_stream *stream;
	const struct ks_batch *batch;
	size_t next; /* in the batch */
	/* Of the records in the loader. They are counted only if there is a limit. */
	size_t bytes;
	size_t byte_limit;
	bool has_ended;
	atomic_bool loads_in_background;
	struct ks_losses loss_sum;
	KS_VECTOR(struct ks_py_loss) losses;

	pid_t process; /* a forked child has the pass, but not its thread */
	struct ks_py_pass *older;
};

/* The observer gets the batches of every later pass, and NULL at the end of each. */
void ks_py_observe_passes(struct ks_observer *observer);
struct ks_observer *ks_py_pass_observer(void);

void ks_py_pass_stop(struct ks_py_pass *self);

/* They enclose a method. If the first fails, it has raised an exception. */
bool ks_py_pass_enter(struct ks_py_pass *self);
PyObject *ks_py_pass_leave(struct ks_py_pass *self, PyObject *result);

/* Starts the stream if need be and runs `work`, both without the GIL. */
bool ks_py_pass_run_without_gil(struct ks_py_pass *self,
				struct ks_error *(*work)(struct ks_py_pass *, size_t), size_t rows);

/* Work for that function. It ignores `rows`. */
struct ks_error *ks_py_pass_next_batch(struct ks_py_pass *self, size_t rows);

static inline size_t ks_py_pass_records_left(const struct ks_py_pass *self)
{
	return self->batch ? self->batch->count - self->next : 0;
}
