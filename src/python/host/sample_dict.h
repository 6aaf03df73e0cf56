/* perf's sample dict, which `process_event` gets and a tracepoint's handler may ask for. */
#pragma once

#include "python/trace.h"

struct ks_sample_templates;

/* `*templates` is NULL at first, and keeps the dicts from event to event. */
PyObject *ks_py_sample_dict(struct ks_sample_templates **templates, struct ks_py_trace *trace,
			    const struct ks_record *record);
void ks_sample_templates_destroy(struct ks_sample_templates *templates);
