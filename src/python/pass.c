#include "python/pass.h"

#include <stdatomic.h>

#include "kstrace/base/thread.h"
#include "kstrace/sink/losses.h"
#include "python/aggregator.h"
#include "python/column.h"
#include "python/errors.h"
#include "python/event.h"
#include "python/perf_session.h"
#include "python/request.h"
#include "python/stacks.h"

/* How often loading takes the GIL back to check for Ctrl-C. */
#define BATCHES_PER_TURN 64
/* A load of fewer rows is not worth a thread. */
#define FEW_ROWS 65536

struct loss {
	struct ks_gap gap;
	uint64_t ts;
	int32_t cpu;
	uint16_t instance;
};

struct pass {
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
	KS_VECTOR(struct loss) losses;

	pid_t process; /* a forked child has the pass, but not its thread */
	struct pass *older;
};

static PyTypeObject pass_type;
static struct pass *newest_pass;
static struct ks_observer *observer;

void ks_py_observe_passes(struct ks_observer *given)
{
	observer = given;
}

struct ks_observer *ks_py_pass_observer(void)
{
	return observer;
}

static void stop(struct pass *self)
{
	struct ks_stream *stream = KS_STEAL(self->stream);

	self->batch = NULL;
	if (stream && self->process == getpid())
		ks_stream_destroy(stream);
}

/* The program frees its trace after Python has ended, also if a daemon thread was reading it. */
static void stop_all_at_exit(void)
{
	for (struct pass *pass = newest_pass; pass; pass = pass->older) {
		if (pass->process != getpid())
			continue;
		KS_LOCKED(&pass->lock);
		stop(pass);
	}
}

static void pass_dealloc(PyObject *object)
{
	struct pass *self = (struct pass *)object;
	struct pass **link = &newest_pass;

	while (*link != self)
		link = &(*link)->older;
	*link = self->older;
	stop(self);
	if (self->loader)
		ks_loader_destroy(self->loader);
	ks_py_request_deinit(&self->request);
	free(self->losses.items);
	Py_DECREF(self->trace);
	PyObject_Free(self);
}

static struct pass *create(struct ks_py_trace *trace)
{
	struct pass *self = (struct pass *)PyType_GenericAlloc(&pass_type, 0);

	if (!self)
		return NULL;
	self->trace = (struct ks_py_trace *)Py_NewRef((PyObject *)trace);
	pthread_mutex_init(&self->lock, NULL);
	self->process = getpid();
	self->older = newest_pass;
	return newest_pass = self;
}

static struct ks_error *start_stream(struct pass *self)
{
	struct ks_stream_options options = {
		.wants = self->request.wants,
		.other_kinds = self->other_kinds,
		.ignores_comms = self->loader && !ks_columns_need_comms(&self->request.columns),
		.warns_of_readings = true,
		.is_sink_quick = self->aggregates,
		.base_filter = self->request.base_filter,
		.filter = self->request.filter
	};
	KS_LOCKED(&self->lock);

	return ks_stream_create(self->trace->trace, &options, &self->stream);
}

static bool enter(struct pass *self)
{
	if (self->is_busy)
		return ks_py_check(ks_error_usage("another thread is reading from this iterator"));
	if (self->is_closed)
		return ks_py_check(ks_error_usage("the trace is closed"));
	return self->is_busy = true;
}

static PyObject *leave(struct pass *self, PyObject *result)
{
	self->is_busy = false;
	if (self->loss_sum.gaps > self->trace->losses_seen.gaps)
		self->trace->losses_seen = self->loss_sum;
	if (self->is_closed || self->has_ended)
		stop(self);
	return result;
}

/* Starts the stream if need be and runs `work`, both without the GIL. */
static bool run_without_gil(struct pass *self, struct ks_error *(*work)(struct pass *, size_t),
			    size_t rows)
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
		KS_LOCKED(&self->lock);
		error = self->stream ? work(self, rows) : NULL;
	}
	Py_END_ALLOW_THREADS
	self->is_closed |= error != NULL;
	return ks_py_check(error) && PyErr_CheckSignals() == 0;
}

static struct ks_error *note_gap(struct pass *self, const struct ks_record *record)
{
	ks_losses_add(&self->loss_sum, record->gap);
	KS_TRY_ALLOC(KS_PUSH(&self->losses, (struct loss){ *record->gap, record->ts, record->cpu,
							   record->instance }));
	return NULL;
}

static struct ks_error *next_batch(struct pass *self, size_t rows KS_UNUSED)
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

static size_t records_left(const struct pass *self)
{
	return self->batch ? self->batch->count - self->next : 0;
}

static PyObject *next_event(struct pass *self)
{
	while (!self->has_ended) {
		while (records_left(self)) {
			const struct ks_record *record = &self->batch->records[self->next++];

			if (record->kind == KS_RECORD_EVENT)
				return ks_py_event_create(self->trace, record);
		}
		if (!run_without_gil(self, next_batch, 0))
			break;
	}
	return NULL;
}

static PyObject *pass_next(PyObject *object)
{
	struct pass *self = (struct pass *)object;

	return enter(self) ? leave(self, next_event(self)) : NULL;
}

static bool is_loader_full(const struct pass *self, size_t rows)
{
	return ks_loader_rows(self->loader) >= rows ||
	       (self->byte_limit && self->bytes >= self->byte_limit &&
		ks_loader_rows(self->loader));
}

static struct ks_error *load_some(struct pass *self, size_t rows)
{
	for (int i = 0; i < BATCHES_PER_TURN && !is_loader_full(self, rows); i++) {
		size_t count;

		if (!records_left(self))
			KS_TRY(next_batch(self, 0));
		count = KS_MIN(records_left(self), rows - ks_loader_rows(self->loader));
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

static struct ks_error *open_tables(struct pass *self)
{
	const struct ks_py_request *request = &self->request;

	if (!request->columns.by_type)
		return ks_loader_open_table(self->loader, NULL);
	for (size_t i = 0; i < request->named_types.count; i++)
		KS_TRY(ks_loader_open_table(self->loader, request->named_types.items[i]));
	return NULL;
}

static PyObject *read_tables(struct pass *self, size_t rows)
{
	if (!ks_py_check(open_tables(self)))
		return NULL;
	while (!self->has_ended && !is_loader_full(self, rows))
		if (!run_without_gil(self, load_some, rows))
			return NULL;
	self->bytes = 0;
	return ks_py_take_tables(self->loader);
}

static PyObject *pass_read(struct pass *self, PyObject *limit)
{
	size_t rows = PyLong_AsSize_t(limit);

	if (PyErr_Occurred())
		return NULL;
	if (!self->loader)
		return ks_py_raise(ks_error_usage("this pass gives events, not tables"));
	return enter(self) ? leave(self, read_tables(self, rows)) : NULL;
}

/* Returns an error. */
static void *load_in_background(void *argument)
{
	struct pass *self = argument;

	while (self->loads_in_background && !self->has_ended) {
		KS_LOCKED(&self->lock);

		if (!self->stream)
			break;
		KS_TRY(load_some(self, SIZE_MAX));
	}
	return NULL;
}

static PyObject *load_during(struct pass *self, PyObject *function)
{
	KS_AUTO(ks_error) *error = NULL;
	KS_AUTOREF *result = NULL;
	pthread_t thread;
	void *failure;

	if (!ks_py_check(open_tables(self)) ||
	    (!self->has_ended && !run_without_gil(self, load_some, FEW_ROWS)))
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

static PyObject *pass_load_during(struct pass *self, PyObject *function)
{
	if (!self->loader || self->byte_limit)
		return ks_py_raise(ks_error_usage("this pass does not give whole tables"));
	return enter(self) ? leave(self, load_during(self, function)) : NULL;
}

static struct ks_error *add_some_stacks(struct pass *self, size_t rows KS_UNUSED)
{
	KS_TRY(next_batch(self, 0));
	return self->batch ? ks_stacks_add_batch(self->stacks, self->batch)
			   : ks_stacks_note_stripped(self->stacks);
}

static PyObject *fill_stacks(struct pass *self, struct ks_py_stacks *stacks)
{
	if (self->stream || self->loader || stacks->trace != self->trace)
		return ks_py_raise(ks_error_usage("this pass cannot fill these stacks"));
	for (size_t i = 0; i < self->trace->trace->catalog.types.count; i++)
		self->request.wants[i] |= KS_WANT_SAMPLE;
	self->stacks = stacks->stacks;
	while (!self->has_ended && run_without_gil(self, add_some_stacks, 0))
		;
	self->stacks = NULL;
	return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *pass_fill(struct pass *self, PyObject *arguments)
{
	struct ks_py_stacks *stacks;

	if (!PyArg_ParseTuple(arguments, "O!:fill", &ks_py_stacks_type, &stacks))
		return NULL;
	return enter(self) ? leave(self, fill_stacks(self, stacks)) : NULL;
}

static PyObject *feed(struct pass *self, PyObject *aggregators)
{
	if (!self->stream) {
		memset(self->request.wants, 0, self->trace->trace->catalog.types.count);
		self->aggregates = true;
		ks_py_aggregators_want(aggregators, self->request.wants);
	}
	while (!self->has_ended)
		if (!run_without_gil(self, next_batch, 0) ||
		    (self->batch && !ks_py_check(ks_py_aggregators_add(aggregators, self->batch))))
			return NULL;
	Py_RETURN_NONE;
}

static PyObject *pass_feed(struct pass *self, PyObject *aggregators)
{
	if (!ks_py_aggregators_check(aggregators, self->trace) || !enter(self))
		return NULL;
	return leave(self, feed(self, aggregators));
}

static PyObject *deliver(struct pass *self, PyObject *callbacks)
{
	KS_CLEANUP(ks_py_session_deinit) struct ks_py_session session = { 0 };

	if (self->stream || self->loader)
		return ks_py_raise(ks_error_usage("this pass has begun"));
	if (!ks_py_session_init(&session, self->trace, callbacks))
		return NULL;
	self->other_kinds = ks_py_session_kinds(&session);
	memset(self->request.wants,
	       session.on_sample == Py_None ? KS_WANT_EVENTS : KS_WANT_EVERYTHING,
	       self->trace->trace->catalog.types.limit);
	while (!self->has_ended)
		if (!run_without_gil(self, next_batch, 0) ||
		    !ks_py_session_deliver(&session, self->batch))
			return NULL;
	Py_RETURN_NONE;
}

static PyObject *pass_deliver(struct pass *self, PyObject *callbacks)
{
	return enter(self) ? leave(self, deliver(self, callbacks)) : NULL;
}

static PyObject *pass_limit_bytes(struct pass *self, PyObject *limit)
{
	size_t bytes = PyLong_AsSize_t(limit);

	if (PyErr_Occurred() || !enter(self))
		return NULL;
	self->byte_limit = bytes;
	return leave(self, Py_NewRef(Py_None));
}

static struct ks_error *do_nothing(struct pass *self KS_UNUSED, size_t rows KS_UNUSED)
{
	return NULL;
}

static PyObject *pass_start(struct pass *self, PyObject *unused KS_UNUSED)
{
	if (!enter(self))
		return NULL;
	return leave(self, self->has_ended || run_without_gil(self, do_nothing, 0)
				   ? Py_NewRef(Py_None)
				   : NULL);
}

static PyObject *list_losses(struct pass *self)
{
	struct ks_instance *const *instances = self->trace->trace->catalog.instances.items;
	KS_AUTOREF *list = PyList_New(0);

	for (size_t i = 0; list && i < self->losses.count; i++) {
		const struct loss *loss = &self->losses.items[i];
		PyObject *count = ks_py_lost_count(&loss->gap);

		if (!ks_py_append(list,
				  Py_BuildValue("iNKKN", loss->cpu, count, loss->ts,
						loss->gap.since,
						ks_py_string(instances[loss->instance]->name))))
			return NULL;
	}
	return KS_STEAL(list);
}

static PyObject *pass_losses(struct pass *self, PyObject *unused KS_UNUSED)
{
	return enter(self) ? leave(self, list_losses(self)) : NULL;
}

static PyObject *pass_describe_losses(struct pass *self, PyObject *unused KS_UNUSED)
{
	KS_AUTOBUFFER text = { 0 };

	if (self->is_busy || !self->loss_sum.gaps)
		Py_RETURN_NONE;
	ks_losses_describe(&self->loss_sum, &text);
	return ks_py_check(ks_buffer_check(&text)) ? ks_py_string(ks_buffer_string(&text)) : NULL;
}

static void close_pass(struct pass *self)
{
	self->is_closed = true;
	if (!self->is_busy)
		stop(self);
}

static PyObject *pass_close(struct pass *self, PyObject *unused KS_UNUSED)
{
	close_pass(self);
	Py_RETURN_NONE;
}

PyObject *ks_py_stop_passes(struct ks_py_trace *trace, PyObject *unused KS_UNUSED)
{
	for (struct pass *pass = newest_pass; pass; pass = pass->older)
		if (pass->trace == trace)
			close_pass(pass);
	Py_RETURN_NONE;
}

PyObject *ks_py_start_events(struct ks_py_trace *trace, PyObject *arguments)
{
	struct pass *self = create(trace);
	KS_AUTOREF *object = (PyObject *)self;

	if (!self || !ks_py_request_events(&self->request, trace, arguments))
		return NULL;
	return KS_STEAL(object);
}

PyObject *ks_py_start_tables(struct ks_py_trace *trace, PyObject *arguments)
{
	struct pass *self = create(trace);
	KS_AUTOREF *object = (PyObject *)self;

	if (!self || !ks_py_request_tables(&self->request, trace, arguments) ||
	    !ks_py_check(ks_loader_create(&self->request.columns, &self->loader)))
		return NULL;
	return KS_STEAL(object);
}

static PyMethodDef methods[] = {
	{ "start", (PyCFunction)pass_start, METH_NOARGS, NULL },
	{ "read", (PyCFunction)pass_read, METH_O, NULL },
	{ "load_during", (PyCFunction)pass_load_during, METH_O, NULL },
	{ "fill", (PyCFunction)pass_fill, METH_VARARGS, NULL },
	{ "feed", (PyCFunction)pass_feed, METH_O, NULL },
	{ "deliver", (PyCFunction)pass_deliver, METH_VARARGS, NULL },
	{ "limit_bytes", (PyCFunction)pass_limit_bytes, METH_O, NULL },
	{ "losses", (PyCFunction)pass_losses, METH_NOARGS, NULL },
	{ "describe_losses", (PyCFunction)pass_describe_losses, METH_NOARGS, NULL },
	{ "close", (PyCFunction)pass_close, METH_NOARGS, NULL },
	{ 0 },
};

static PyTypeObject pass_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.Pass",
	.tp_doc = "One pass over a trace.",
	.tp_basicsize = sizeof(struct pass),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = pass_dealloc,
	.tp_iter = PyObject_SelfIter,
	.tp_iternext = pass_next,
	.tp_methods = methods,
};

bool ks_py_add_pass_type(PyObject *module)
{
	Py_AtExit(stop_all_at_exit);
	return PyModule_AddType(module, &pass_type) == 0;
}
