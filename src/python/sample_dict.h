/* perf's sample dict, which `process_event` gets and a tracepoint's handler may ask for. */
#pragma once

#include "python/trace.h"

PyObject *ks_py_sample_dict(struct ks_py_trace *trace, const struct ks_record *record);
void ks_sample_templates_destroy(struct ks_sample_templates *templates);
