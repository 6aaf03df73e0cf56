/* The time from a trace's first event to its last, and the parts of it that percentages select. */
#pragma once

#include "kstrace/stream/observer.h"
#include "kstrace/stream/trace.h"

typedef KS_VECTOR(struct ks_time_span) ks_time_spans;

/*
 * It ignores the trace's filter, and is 0 to 0 if there are no events. It takes a pass over each
 * input that cannot tell it otherwise; `observer` may be NULL.
 */
struct ks_error *ks_trace_time_span(struct ks_trace *trace, struct ks_observer *observer,
				    struct ks_time_span *span);

/* Likewise for one input, whose times it adds to `span`. */
struct ks_error *ks_input_widen_time_span(struct ks_trace *trace, size_t index,
					  struct ks_observer *observer, struct ks_time_span *span);

/* A time that no event comes after. It takes no pass, and is UINT64_MAX if that needs one. */
struct ks_error *ks_trace_find_time_limit(const struct ks_trace *trace, uint64_t *limit);

/* Adds the spans of `whole` that perf's syntax names: "10%-20%", "10%/2", "10%", or a list. */
struct ks_error *ks_time_spans_add_percent(ks_time_spans *spans, const char *text,
					   struct ks_time_span whole);

/* Replaces each KS_BY_TIME that is relative, or in percent, with KS_BY_TIMESTAMPs in `arena`. */
struct ks_error *ks_trace_resolve_percent(struct ks_trace *trace, struct ks_trace_options *options,
					  struct ks_arena *arena);
