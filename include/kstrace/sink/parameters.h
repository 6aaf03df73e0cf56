/* The names of a handler's parameters, for binding handlers and for writing them. */
#pragma once

#include "kstrace/model/event_type.h"

#define KS_PERF_PARAMETERS 8
#define KS_SAMPLE_PARAMETER "perf_sample_dict"

/* event_name, context, common_cpu, ... */
extern const char *const ks_perf_parameters[KS_PERF_PARAMETERS];

struct ks_parameter_name {
	char text[256];
};

/*
 * The names of a type's fields as Python allows them, all different, for the caller to free; NULL
 * without memory. Other characters become "_", and a keyword or one of perf's parameters gets a
 * trailing "_".
 */
struct ks_parameter_name *ks_parameter_names(const struct ks_event_type *type);
