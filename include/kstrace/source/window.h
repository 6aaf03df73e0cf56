/*
 * The part of a trace that a pass asks for. The filter still decides about each record: a window
 * only lets a source seek, skip and stop, and a source may ignore it.
 *
 * What a source delivers inside the window must be what a full pass would deliver. Two kinds of
 * records count as inside whatever their own time is:
 *  - a gap that overlaps the span, so also one that ends after it but has its `since` in or before
 * it;
 *  - switch and throttle records, which the filter does not select by time, if the plan wants them.
 */
#pragma once

#include "kstrace/model/catalog.h"

/* Inclusive, in the units of a record's ts. */
struct ks_time_span {
	uint64_t first;
	uint64_t last;
};

/* A zeroed window is the whole trace. */
struct ks_window {
	bool has_span;
	/* From the first accepted time to the last; reversed if filters exclude each other. */
	struct ks_time_span span;
	const bool *cpus;      /* KS_MAX_CPUS flags; NULL for all */
	const bool *instances; /* by instance index; NULL for all */
};

static inline uint64_t ks_window_first(const struct ks_window *window)
{
	return window->has_span ? window->span.first : 0;
}

static inline uint64_t ks_window_last(const struct ks_window *window)
{
	return window->has_span ? window->span.last : UINT64_MAX;
}

/* True for KS_NO_CPU, which is left to the filter. */
static inline bool ks_window_has_cpu(const struct ks_window *window, int32_t cpu)
{
	return !window->cpus || (uint32_t)cpu >= KS_MAX_CPUS || window->cpus[cpu];
}

static inline bool ks_window_has_instance(const struct ks_window *window, uint16_t index)
{
	return !window->instances || window->instances[index];
}
