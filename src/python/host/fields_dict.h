/* The dict of an event's fields that `trace_unhandled` gets. */
#pragma once

#include "python/host/reused_dict.h"
#include "python/trace.h"

/* What is kept for one event type. Zero it. */
struct ks_fields_dicts {
	struct ks_reused_dict by_cpu[KS_REUSED_CPU_SLOTS];
};

void ks_fields_dicts_deinit(struct ks_fields_dicts *dicts);

PyObject *ks_py_fields_dict(struct ks_fields_dicts *dicts, struct ks_py_trace *trace,
			    const struct ks_record *record);
