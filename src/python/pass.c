#include "python/pass.h"

#include "kstrace/base/thread.h"
#include "python/aggregator.h"
#include "python/errors.h"
#include "python/event.h"
#include "python/pass_tables.h"
#include "python/perf_session.h"
#include "python/stacks.h"

static PyTypeObject pass_type;
static struct ks_py_pass *newest_pass;

/* The program frees its trace after Python has ended, also if a daemon thread was reading it. */
static void stop_all_at_exit(void)
{
	for (struct ks_py_pass *pass = newest_pass; pass; pass = pass->older) {
		if (pass->process != getpid())
			continue;
		KS_LOCKED_IN_PROCESS(&pass->lock);
		ks_py_pass_stop(pass);
	}
}

static void pass_dealloc(PyObject *object)
{
	struct ks_py_pass *self = (struct ks_py_pass *)object;
	struct ks_py_pass **link = &newest_pass;

	while (*link != self)
		link = &(*link)->older;
	*link = self->older;
	ks_py_pass_stop(self);
	if (self->loader)
		ks_loader_destroy(self->loader);
	ks_py_request_deinit(&self->request);
	free(self->losses.items);
	Py_DECREF(self->trace);
	PyObject_Free(self);
}

static struct ks_py_pass *create(struct ks_py_trace *trace)
{
	struct ks_py_pass *self = (struct ks_py_pass *)PyType_GenericAlloc(&pass_type, 0);

	if (!self)
		return NULL;
	self->trace = (struct ks_py_trace *)Py_NewRef((PyObject *)trace);
	pthread_mutex_init(&self->lock, NULL);
	self->process = getpid();
	self->older = newest_pass;
	return newest_pass = self;
}

static PyObject *next_event(struct ks_py_pass *self)
{
	while (!self->has_ended) {
		while (ks_py_pass_records_left(self)) {
			const struct ks_record *record = &self->batch->records[self->next++];

			if (record->kind == KS_RECORD_EVENT)
				return ks_py_event_create(self->trace, record);
		}
		if (!ks_py_pass_run_without_gil(self, ks_py_pass_next_batch, 0))
			break;
	}
	return NULL;
}

static PyObject *pass_next(PyObject *object)
{
	struct ks_py_pass *self = (struct ks_py_pass *)object;

	return ks_py_pass_enter(self) ? ks_py_pass_leave(self, next_event(self)) : NULL;
}

static struct ks_error *add_some_stacks(struct ks_py_pass *self, size_t rows KS_UNUSED)
{
	KS_TRY(ks_py_pass_next_batch(self, 0));
	return self->batch ? ks_stacks_add_batch(self->stacks, self->batch)
			   : ks_stacks_note_stripped(self->stacks);
}

static PyObject *fill_stacks(struct ks_py_pass *self, struct ks_py_stacks *stacks)
{
	if (self->stream || self->loader || stacks->trace != self->trace)
		return ks_py_raise(ks_error_usage("this pass cannot fill these stacks"));
	for (size_t i = 0; i < self->trace->trace->catalog.types.count; i++)
		self->request.wants[i] |= KS_WANT_SAMPLE;
	self->stacks = stacks->stacks;
	while (!self->has_ended && ks_py_pass_run_without_gil(self, add_some_stacks, 0))
		;
	self->stacks = NULL;
	return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *pass_fill(struct ks_py_pass *self, PyObject *arguments)
{
	struct ks_py_stacks *stacks;

	if (!PyArg_ParseTuple(arguments, "O!:fill", &ks_py_stacks_type, &stacks))
		return NULL;
	return ks_py_pass_enter(self) ? ks_py_pass_leave(self, fill_stacks(self, stacks)) : NULL;
}

static PyObject *feed(struct ks_py_pass *self, PyObject *aggregators)
{
	if (!self->stream) {
		memset(self->request.wants, 0, self->trace->trace->catalog.types.count);
		self->aggregates = true;
		ks_py_aggregators_want(aggregators, self->request.wants);
	}
	while (!self->has_ended)
		if (!ks_py_pass_run_without_gil(self, ks_py_pass_next_batch, 0) ||
		    (self->batch && !ks_py_check(ks_py_aggregators_add(aggregators, self->batch))))
			return NULL;
	Py_RETURN_NONE;
}

static PyObject *pass_feed(struct ks_py_pass *self, PyObject *aggregators)
{
	if (!ks_py_aggregators_check(aggregators, self->trace) || !ks_py_pass_enter(self))
		return NULL;
	return ks_py_pass_leave(self, feed(self, aggregators));
}

static PyObject *deliver(struct ks_py_pass *self, PyObject *callbacks)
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
		if (!ks_py_pass_run_without_gil(self, ks_py_pass_next_batch, 0) ||
		    !ks_py_session_deliver(&session, self->batch))
			return NULL;
	Py_RETURN_NONE;
}

static PyObject *pass_deliver(struct ks_py_pass *self, PyObject *callbacks)
{
	return ks_py_pass_enter(self) ? ks_py_pass_leave(self, deliver(self, callbacks)) : NULL;
}

static struct ks_error *do_nothing(struct ks_py_pass *self KS_UNUSED, size_t rows KS_UNUSED)
{
	return NULL;
}

static PyObject *pass_start(struct ks_py_pass *self, PyObject *unused KS_UNUSED)
{
	if (!ks_py_pass_enter(self))
		return NULL;
	return ks_py_pass_leave(self,
				self->has_ended || ks_py_pass_run_without_gil(self, do_nothing, 0)
					? Py_NewRef(Py_None)
					: NULL);
}

static PyObject *list_losses(struct ks_py_pass *self)
{
	struct ks_instance *const *instances = self->trace->trace->catalog.instances.items;
	KS_AUTOREF *list = PyList_New(0);

	for (size_t i = 0; list && i < self->losses.count; i++) {
		const struct ks_py_loss *loss = &self->losses.items[i];
		PyObject *count = ks_py_lost_count(&loss->gap);

		if (!ks_py_append(list,
				  Py_BuildValue("iNKKN", loss->cpu, count, loss->ts,
						loss->gap.since,
						ks_py_string(instances[loss->instance]->name))))
			return NULL;
	}
	return KS_STEAL(list);
}

static PyObject *pass_losses(struct ks_py_pass *self, PyObject *unused KS_UNUSED)
{
	return ks_py_pass_enter(self) ? ks_py_pass_leave(self, list_losses(self)) : NULL;
}

static PyObject *pass_describe_losses(struct ks_py_pass *self, PyObject *unused KS_UNUSED)
{
	KS_AUTOBUFFER text = { 0 };

	if (self->is_busy || !self->loss_sum.gaps)
		Py_RETURN_NONE;
	ks_losses_describe(&self->loss_sum, &text);
	return ks_py_check(ks_buffer_check(&text)) ? ks_py_string(ks_buffer_string(&text)) : NULL;
}

static void close_pass(struct ks_py_pass *self)
{
	self->is_closed = true;
	if (!self->is_busy)
		ks_py_pass_stop(self);
}

static PyObject *pass_close(struct ks_py_pass *self, PyObject *unused KS_UNUSED)
{
	close_pass(self);
	Py_RETURN_NONE;
}

PyObject *ks_py_stop_passes(struct ks_py_trace *trace, PyObject *unused KS_UNUSED)
{
	for (struct ks_py_pass *pass = newest_pass; pass; pass = pass->older)
		if (pass->trace == trace)
			close_pass(pass);
	Py_RETURN_NONE;
}

PyObject *ks_py_start_events(struct ks_py_trace *trace, PyObject *arguments)
{
	struct ks_py_pass *self = create(trace);
	KS_AUTOREF *object = (PyObject *)self;

	if (!self || !ks_py_request_events(&self->request, trace, arguments))
		return NULL;
	return KS_STEAL(object);
}

PyObject *ks_py_start_tables(struct ks_py_trace *trace, PyObject *arguments)
{
	struct ks_py_pass *self = create(trace);
	KS_AUTOREF *object = (PyObject *)self;

	if (!self || !ks_py_request_tables(&self->request, trace, arguments) ||
	    !ks_py_check(ks_loader_create(&self->request.columns, &self->loader)))
		return NULL;
	return KS_STEAL(object);
}

static PyMethodDef methods[] = {
	{ "start", (PyCFunction)pass_start, METH_NOARGS, NULL },
	{ "read", (PyCFunction)ks_py_pass_read, METH_O, NULL },
	{ "load_during", (PyCFunction)ks_py_pass_load_during, METH_O, NULL },
	{ "fill", (PyCFunction)pass_fill, METH_VARARGS, NULL },
	{ "feed", (PyCFunction)pass_feed, METH_O, NULL },
	{ "deliver", (PyCFunction)pass_deliver, METH_VARARGS, NULL },
	{ "limit_bytes", (PyCFunction)ks_py_pass_limit_bytes, METH_O, NULL },
	{ "losses", (PyCFunction)pass_losses, METH_NOARGS, NULL },
	{ "describe_losses", (PyCFunction)pass_describe_losses, METH_NOARGS, NULL },
	{ "close", (PyCFunction)pass_close, METH_NOARGS, NULL },
	{ 0 },
};

static PyTypeObject pass_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.Pass",
	.tp_doc = "One pass over a trace.",
	.tp_basicsize = sizeof(struct ks_py_pass),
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
