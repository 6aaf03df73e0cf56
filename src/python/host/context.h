/* The `context` that handlers get, and the module perf_trace_context that reads it. */
#pragma once

#include "python/trace.h"

struct ks_context {
	PyObject_HEAD
	struct ks_py_trace *trace;
	const struct ks_record *record; /* the event being handled, else NULL */
	uint64_t lost_since;		/* that of the latest gap */
	struct {
		unsigned long long gaps, events, gaps_of_unknown_size;
	} lost;
	const char *status; /* "reading"; in trace_end "done", "damaged", "interrupted", "failed" */
};

PyObject *ks_context_module_create(void);

/* Makes the context, and sets `perf_script_context` in the module and in `globals`. */
struct ks_context *ks_context_create(struct ks_py_trace *trace, PyObject *globals);
