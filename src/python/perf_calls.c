#include "python/perf_calls.h"

#include "kstrace/model/call_paths.h"
#include "kstrace/stream/spans/calls.h"
#include "python/perf_frames.h"

typedef unsigned long long wide;

struct ks_py_calls {
	struct ks_call_listener listener;
	struct ks_calls *calls;
	struct ks_py_trace *trace;
	PyObject *on_call;
	const struct ks_record *event; /* the one that is being followed */
	uint64_t event_count;
	uint64_t call_count;
	struct ks_call_paths path_ids;
	PyObject *paths; /* by id: a tuple of callchain nodes, the outermost first */
};

/* Ends the pairing. Python's exception stays set, and is the one that the script sees. */
static struct ks_error *failed_in_python(void)
{
	return ks_error_create(KS_ERROR_CALLBACK, "the script failed");
}

static bool add_path(struct ks_py_calls *self, uint64_t parent_id, struct ks_frame function)
{
	KS_AUTOREF *step = Py_BuildValue("(N)", ks_py_perf_node(function));

	return step && ks_py_trace_check_symbols(self->trace) &&
	       ks_py_append(self->paths,
			    PySequence_Concat(PyList_GET_ITEM(self->paths, parent_id), step));
}

static struct ks_error *begin_call(struct ks_call_listener *listener, struct ks_function_call *call,
				   const struct ks_function_call *caller)
{
	struct ks_py_calls *self = KS_CONTAINER_OF(listener, struct ks_py_calls, listener);
	struct ks_call_step step = { .parent_id = caller ? caller->path_id : 0,
				     .symbol_id = (uintptr_t)call->function.map,
				     .ip = call->function.ip };
	const struct ks_record *event = self->event;
	bool is_new;

	call->id = ++self->call_count;
	call->sample_id = call->flags & KS_CALL_NO_ENTRY ? 0 : self->event_count;
	call->thread_id = (uint64_t)(uint32_t)event->pid << 32 | (uint32_t)event->tid;
	call->comm_id = event->comm->index;
	KS_TRY(ks_call_paths_intern(&self->path_ids, step, &call->path_id, &is_new));
	if (!ks_values_borrow_name(&self->trace->values, event->comm) ||
	    (is_new && !add_path(self, step.parent_id, call->function)))
		return failed_in_python();
	return NULL;
}

static struct ks_error *end_call(struct ks_call_listener *listener, struct ks_function_call *call,
				 struct ks_function_call *caller)
{
	struct ks_py_calls *self = KS_CONTAINER_OF(listener, struct ks_py_calls, listener);
	wide return_ref = call->flags & KS_CALL_NO_RETURN ? 0 : self->event_count;
	PyObject *result = PyObject_CallFunction(
		self->on_call, "KKOiiKKKKIO", (wide)call->id, (wide)(caller ? caller->id : 0),
		self->trace->values.names.items[call->comm_id], (int32_t)(call->thread_id >> 32),
		(int32_t)call->thread_id, (wide)call->entry_time, (wide)call->return_time,
		(wide)call->sample_id, return_ref, call->flags,
		PyList_GET_ITEM(self->paths, call->path_id));

	return ks_py_succeeded(result) ? NULL : failed_in_python();
}

struct ks_py_calls *ks_py_calls_create(struct ks_py_trace *trace, PyObject *on_call)
{
	struct ks_py_calls *self = calloc(1, sizeof(*self));

	if (!self)
		return ks_py_raise(ks_error_memory());
	self->listener = (struct ks_call_listener){ begin_call, end_call };
	self->trace = trace;
	self->on_call = on_call;
	if ((self->paths = Py_BuildValue("[()]")) &&
	    ks_py_check(ks_calls_create(&trace->trace->catalog, &self->listener, &self->calls)))
		return self;
	ks_py_calls_destroy(self);
	return NULL;
}

void ks_py_calls_destroy(struct ks_py_calls *self)
{
	if (!self)
		return;
	ks_calls_destroy(self->calls);
	ks_call_paths_deinit(&self->path_ids);
	Py_XDECREF(self->paths);
	free(self);
}

bool ks_py_calls_follow(struct ks_py_calls *self, const struct ks_record *record)
{
	if (!record)
		return ks_py_check(ks_calls_finish(self->calls));
	if (record->kind == KS_RECORD_GAP)
		return ks_py_check(ks_calls_note_gap(self->calls, record));
	self->event = record;
	self->event_count++;
	return ks_py_check(ks_calls_follow(self->calls, record));
}
