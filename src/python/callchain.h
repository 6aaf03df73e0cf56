/* Callchains as perf gives them: a list of dicts, innermost frame first. */
#pragma once

#include "python/reused_dict.h"
#include "python/trace.h"

PyObject *ks_py_frames(struct ks_py_trace *trace, const struct ks_callchain *callchain);

/* `callchain` may be NULL. */
static inline PyObject *ks_py_callchain(struct ks_py_trace *trace,
					const struct ks_callchain *callchain)
{
	return callchain ? ks_py_frames(trace, callchain) : PyList_New(0);
}

void ks_frame_cache_destroy(struct ks_frame_cache *cache);

/* Sets the next value of a reused dict to the callchain, which may be NULL. */
static inline bool ks_py_put_callchain(struct ks_reused_dict *dict, const char *key,
				       struct ks_py_trace *trace,
				       const struct ks_callchain *callchain)
{
	return callchain ? ks_reused_dict_put(dict, key, 0, ks_py_frames(trace, callchain))
			 : ks_reused_dict_put_list(dict, key, NULL);
}
