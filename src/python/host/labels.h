#pragma once

#include "python/trace.h"

/*
 * Tells the script what a type's flags and symbols are called, through perf's four define_*
 * functions: the script's own, else those of Core if that was imported.
 */
bool ks_define_labels(struct ks_py_trace *trace, PyObject *globals,
		      const struct ks_event_type *type);
