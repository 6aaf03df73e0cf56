#include "python/perf_session.h"

typedef unsigned long long wide;

static bool has_run_session;

bool ks_py_has_run_session(void)
{
	return has_run_session;
}

bool ks_py_session_init(struct ks_py_session *session, struct ks_py_trace *trace,
			PyObject *arguments)
{
	PyObject *on_thread;
	PyObject *on_call;

	has_run_session = true;
	session->trace = trace->trace;
	return PyArg_ParseTuple(arguments, "OOOOOOO:deliver", &session->make_evsel, &on_thread,
				&session->on_sample, &session->on_switch, &session->on_stat,
				&session->on_round, &on_call) &&
	       (session->samples = ks_py_samples_create(trace, session->make_evsel)) &&
	       (on_call == Py_None || (session->calls = ks_py_calls_create(trace, on_call))) &&
	       ks_py_threads_init(&session->threads, trace, on_thread);
}

void ks_py_session_deinit(struct ks_py_session *session)
{
	ks_py_threads_deinit(&session->threads);
	ks_py_calls_destroy(session->calls);
	Py_XDECREF(session->spare_sample);
	Py_XDECREF(session->switch_evsel);
	Py_XDECREF((PyObject *)session->samples);
}

unsigned ks_py_session_kinds(const struct ks_py_session *session)
{
	return KS_RECORD_BIT(KS_RECORD_THREAD) |
	       (session->on_switch != Py_None ? KS_RECORD_BIT(KS_RECORD_SWITCH) : 0) |
	       (session->on_stat != Py_None ? KS_RECORD_BIT(KS_RECORD_STAT_TOTAL) : 0) |
	       (session->on_round != Py_None ? KS_RECORD_BIT(KS_RECORD_STAT_INTERVAL) : 0);
}

/* Often that of the dummy event, which has no type and no samples. */
static PyObject *borrow_switch_evsel(struct ks_py_session *session, const struct ks_record *record)
{
	const struct ks_input *input =
		session->trace->catalog.instances.items[record->instance]->input;
	const struct ks_source *source = session->trace->sources.items[input->index];
	const struct ks_recorded_event *event;

	if (record->task_switch->event_index >= source->recorded_event_count)
		return Py_None;
	event = &source->recorded_events[record->task_switch->event_index];
	if (event != session->switch_reporter || !session->switch_evsel) {
		session->switch_reporter = event;
		Py_XDECREF(session->switch_evsel);
		session->switch_evsel = PyObject_CallFunction(
			session->make_evsel, "Niiy#y#",
			ks_py_string(event->type ? event->type->full_name : event->name), 0, 0,
			event->attr.data, (Py_ssize_t)event->attr.size, event->ids.data,
			(Py_ssize_t)event->ids.size);
	}
	return session->switch_evsel;
}

static PyObject *call_on_switch(struct ks_py_session *session, const struct ks_record *record)
{
	const struct ks_switch *detail = record->task_switch;
	PyObject *evsel = borrow_switch_evsel(session, record);

	if (!evsel)
		return NULL;
	return PyObject_CallFunction(session->on_switch, "KIiiiiiiiOKK", (wide)record->ts,
				     record->cpu, record->pid, record->tid, detail->is_out,
				     detail->is_preempted, detail->is_cpu_wide, detail->other_pid,
				     detail->other_tid, evsel, (wide)detail->id,
				     (wide)detail->stream_id);
}

static PyObject *call_on_stat(struct ks_py_session *session, const struct ks_record *record)
{
	const struct ks_counter_reading *reading = record->reading;

	return PyObject_CallFunction(session->on_stat, "NKIIKKK",
				     ks_py_string(record->type->full_name), (wide)reading->id,
				     record->cpu, reading->thread_index, (wide)reading->value,
				     (wide)reading->time_enabled, (wide)reading->time_running);
}

static bool deliver(struct ks_py_session *session, const struct ks_record *record)
{
	switch (record->kind) {
	case KS_RECORD_EVENT:
		return ks_py_threads_follow(&session->threads, record) &&
		       (!session->calls || ks_py_calls_follow(session->calls, record)) &&
		       (session->on_sample == Py_None ||
			ks_py_samples_call(session->samples, &session->spare_sample,
					   session->on_sample, record));
	case KS_RECORD_GAP:
		return !session->calls || ks_py_calls_follow(session->calls, record);
	case KS_RECORD_THREAD:
		return ks_py_threads_follow(&session->threads, record);
	case KS_RECORD_SWITCH:
		return ks_py_threads_follow(&session->threads, record) &&
		       ks_py_succeeded(call_on_switch(session, record));
	case KS_RECORD_STAT_TOTAL:
		return ks_py_succeeded(call_on_stat(session, record));
	case KS_RECORD_STAT_INTERVAL:
		return ks_py_succeeded(PyObject_CallFunction(
			session->on_round, "Ki", (wide)record->ts, record->interval->is_final));
	default:
		return true;
	}
}

bool ks_py_session_deliver(struct ks_py_session *session, const struct ks_batch *batch)
{
	if (!batch)
		return !session->calls || ks_py_calls_follow(session->calls, NULL);
	for (size_t i = 0; i < batch->count; i++) {
		ks_batch_prefetch(batch, i);
		if (!deliver(session, &batch->records[i]))
			return false;
	}
	return true;
}
