/* Runs a script: its top level, trace_begin, the events, trace_end. */
#include "python/host/dispatch.h"

#include "kstrace/base/text.h"
#include "python/description.h"
#include "python/host/interpreter.h"
#include "python/host/interrupt.h"
#include "python/host/misspelling.h"
#include "python/host/outcome.h"
#include "python/host/shared_terminal.h"
#include "python/host/unused_handlers.h"
#include "python/pass.h"
#include "python/perf_session.h"

struct run {
	const struct ks_python_request *request;
	struct ks_python_result *result;
	struct ks_py_trace *trace;
	struct ks_script script;
	struct ks_context *context;
	PyObject *collectors;
	struct ks_error *read_error;
	struct ks_buffer failed_record; /* describes the record whose handler raised */
	struct ks_buffer unused_handlers;
};

static void close_file(FILE **file)
{
	if (*file)
		fclose(*file);
}

static bool call_without_arguments(const struct run *run, const char *name)
{
	PyObject *function = ks_py_borrow_callable(run->script.globals, name);

	return !function || ks_py_succeeded(PyObject_CallNoArgs(function));
}

static bool begin(struct run *run)
{
	PyObject *trace_header;

	run->context = ks_context_create(run->trace, run->script.globals);
	if (!run->context || !call_without_arguments(run, "trace_begin"))
		return false;
	trace_header = ks_py_borrow_callable(run->script.globals, "trace_header");
	return !trace_header ||
	       ks_py_succeeded(PyObject_CallFunction(trace_header, "(N)",
						     ks_py_header(&run->trace->trace->catalog)));
}

static void describe_failed_record(struct run *run, const struct ks_record *record)
{
	const struct ks_catalog *catalog = &run->trace->trace->catalog;

	if (record->type)
		ks_text_puts(&run->failed_record, record->type->full_name, KS_TEXT_TERMINAL);
	else
		ks_buffer_puts(&run->failed_record,
			       record->kind == KS_RECORD_GAP ? "lost events" : "a record");
	ks_buffer_printf(
		&run->failed_record, " at %s",
		ks_input_time(catalog->instances.items[record->instance]->input, record->ts).text);
	if (record->cpu != KS_NO_CPU)
		ks_buffer_printf(&run->failed_record, " on CPU %d", record->cpu);
}

static struct ks_error *observe(const struct run *run, const struct ks_batch *batch)
{
	return run->request->observer->observe(run->request->observer, batch);
}

static bool handle_batches(struct run *run, struct ks_dispatcher *dispatcher,
			   struct ks_stream *stream)
{
	pid_t reader = getpid();

	run->result->has_stopped_early = true;
	while (!ks_interrupt_is_requested && !run->read_error) {
		const struct ks_record *failed;
		const struct ks_batch *batch;

		/* A forked child has no reader thread, and would wait forever. */
		if (getpid() != reader) {
			PySys_WriteStderr("kstrace: a child of os.fork() returned from a handler; "
					  "it must exit instead\n");
			_exit(1);
		}
		Py_BEGIN_ALLOW_THREADS
		run->read_error = ks_stream_next(stream, &batch);
		Py_END_ALLOW_THREADS
		run->result->has_stopped_early = batch || run->read_error;
		if (!batch || run->read_error)
			break;
		if (PyErr_CheckSignals() < 0)
			return false;
		if (!ks_dispatcher_handle(dispatcher, batch, &failed)) {
			if (failed)
				describe_failed_record(run, failed);
			return false;
		}
		if (run->request->flushes_output && batch->count && !ks_outcome_flush_stdout())
			return false;
		run->read_error = observe(run, batch);
	}
	return true;
}

static bool read_events(struct run *run)
{
	KS_AUTO(ks_dispatcher) *dispatcher = ks_dispatcher_create(run->context, &run->script);
	KS_AUTO(ks_stream) *stream = NULL;
	struct ks_stream_options options;
	bool is_done;

	if (!dispatcher ||
	    !ks_warn_of_misspelled_callbacks(&run->trace->trace->catalog, &run->script))
		return false;
	run->result->has_seen_losses = ks_dispatcher_takes_losses(dispatcher);
	/* The script has consumed a pipe through kstrace.current(), and needs no other pass. */
	if (ks_trace_is_consumed(run->trace->trace) && ks_dispatcher_is_idle(dispatcher))
		return true;
	options = ks_dispatcher_needs(dispatcher);
	run->read_error = ks_stream_create(run->trace->trace, &options, &stream);
	is_done = ks_interrupt_defer() && handle_batches(run, dispatcher, stream) &&
		  ks_dispatcher_finish(dispatcher);
	ks_interrupt_restore();
	if (!is_done || run->result->has_stopped_early)
		return is_done;
	return ks_describe_unused_handlers(dispatcher, &run->script, run->trace->trace,
					   &run->unused_handlers);
}

static void take_exception(struct run *run)
{
	ks_error_destroy(observe(run, NULL));
	ks_outcome_take_exception(run->result);
	if (run->result->outcome == KS_PYTHON_FAILED && run->failed_record.size)
		PySys_FormatStderr("kstrace: the script failed on %s\n",
				   ks_buffer_string(&run->failed_record));
	ks_buffer_deinit(&run->failed_record);
}

static const char *status_at_end(const struct run *run)
{
	if (run->result->outcome == KS_PYTHON_FAILED || run->read_error)
		return "failed";
	if (run->result->outcome == KS_PYTHON_INTERRUPTED)
		return "interrupted";
	return ks_trace_is_damaged(run->trace->trace) ? "damaged" : "done";
}

static void run_handlers(struct run *run)
{
	struct ks_python_result *result = run->result;

	if (!begin(run)) {
		take_exception(run);
		return;
	}
	if (!read_events(run))
		take_exception(run);
	if (result->outcome == KS_PYTHON_EXITED || result->outcome == KS_PYTHON_STDOUT_CLOSED ||
	    result->outcome == KS_PYTHON_DEBUGGER_QUIT)
		return;
	if (ks_interrupt_is_requested && result->outcome == KS_PYTHON_DONE)
		result->outcome = KS_PYTHON_INTERRUPTED;
	ks_error_destroy(observe(run, NULL));
	run->context->status = status_at_end(run);
	if (!call_without_arguments(run, "trace_end"))
		take_exception(run);
	/* A script that exits with an error has explained the lack of events itself. */
	if (result->outcome == KS_PYTHON_DONE && run->unused_handlers.size)
		ks_notes_add(&run->trace->trace->catalog.notes, KS_NOTE_WARNING, "%s",
			     ks_buffer_string(&run->unused_handlers));
}

static bool accept_collectors(struct run *run)
{
	return !run->trace || (run->trace->collectors = run->collectors = PyList_New(0));
}

struct ks_error *ks_python_run_script(const char *path, const struct ks_python_request *request,
				      struct ks_python_result *result)
{
	KS_CLEANUP(close_file) FILE *file = fopen(path, "re");
	struct run run = { .request = request, .result = result };

	*result = (struct ks_python_result){ 0 };
	if (!file)
		return ks_error_system("cannot open the script %s", path);
	if (request->trace) /* Python's start leaves the other processors idle */
		ks_py_look_ahead(request->trace);
	if (request->progress)
		ks_py_observe_passes(&request->progress->observer);
	KS_TRY(ks_interpreter_start(path, request, &run.trace));
	if (!ks_share_terminal(request->progress) || !accept_collectors(&run) ||
	    !ks_script_run(&run.script, path, file))
		take_exception(&run);
	else if (run.trace && !ks_py_has_run_session())
		run_handlers(&run);
	if (run.trace)
		run.trace->collectors = NULL;
	Py_XDECREF(run.collectors);
	Py_XDECREF(run.context);
	ks_script_deinit(&run.script);
	ks_buffer_deinit(&run.unused_handlers);
	if (run.trace)
		result->losses = run.trace->losses_seen;
	result->has_run_session = ks_py_has_run_session();
	ks_interpreter_stop(result);
	return run.read_error;
}

static bool call_function(const char *module_name, const char *name)
{
	KS_AUTOREF *module = PyImport_ImportModule(module_name);
	KS_AUTOREF *function = module ? PyObject_GetAttrString(module, name) : NULL;
	KS_AUTOREF *rest =
		function ? PyList_GetSlice(PySys_GetObject("argv"), 1, PY_SSIZE_T_MAX) : NULL;
	KS_AUTOREF *arguments = rest ? PyList_AsTuple(rest) : NULL;

	return arguments && ks_py_succeeded(PyObject_Call(function, arguments, NULL));
}

struct ks_error *ks_python_run_function(const char *module, const char *function,
					const struct ks_python_request *request,
					struct ks_python_result *result)
{
	struct run run = { .request = request, .result = result };

	*result = (struct ks_python_result){ 0 };
	ks_py_observe_passes(request->observer);
	KS_TRY(ks_interpreter_start("kstrace", request, &run.trace));
	if (!ks_share_terminal(request->progress) || !call_function(module, function))
		take_exception(&run);
	result->has_stopped_early = result->outcome != KS_PYTHON_DONE;
	ks_interpreter_stop(result);
	return NULL;
}
