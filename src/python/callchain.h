/* Callchains as perf gives them: a list of dicts, innermost frame first. */
#pragma once

#include "python/trace.h"

PyObject *ks_py_frames(struct ks_py_trace *trace, const struct ks_callchain *callchain);

/* `callchain` may be NULL. */
static inline PyObject *ks_py_callchain(struct ks_py_trace *trace,
					const struct ks_callchain *callchain)
{
	return callchain ? ks_py_frames(trace, callchain) : PyList_New(0);
}

void ks_frame_cache_destroy(struct ks_frame_cache *cache);
