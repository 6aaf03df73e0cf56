/* The loop of a kstrace.perf session: from records to callbacks. */
#pragma once

#include "python/perf_calls.h"
#include "python/perf_sample.h"
#include "python/perf_threads.h"

/* Zero it. The callbacks are borrowed, and may be None; _kstrace.pyi describes them. */
struct ks_py_session {
	PyObject *on_sample, *on_switch, *on_stat, *on_round;
	PyObject *make_evsel;
	const struct ks_trace *trace;
	const struct ks_recorded_event *switch_reporter; /* of the last switch */
	PyObject *switch_evsel;				 /* a reference, made from that */
	struct ks_py_samples *samples;
	PyObject *spare_sample;
	struct ks_py_calls *calls; /* NULL unless they are wanted */
	struct ks_py_threads threads;
};

/* From the arguments of Pass.deliver(). */
bool ks_py_session_init(struct ks_py_session *session, struct ks_py_trace *trace,
			PyObject *arguments);
void ks_py_session_deinit(struct ks_py_session *session);

/* The records that it needs besides events, as in struct ks_plan. */
unsigned ks_py_session_kinds(const struct ks_py_session *session);

/* Takes each batch, and NULL at the end. */
bool ks_py_session_deliver(struct ks_py_session *session, const struct ks_batch *batch);

/* Whether this process has run one. */
bool ks_py_has_run_session(void);
