/* When the inputs have the events that a kind of span is made from. */
#pragma once

#include "kstrace/stream/time_span.h"

/*
 * Adds the first and last time of each recording that has such events, in no order. Between them
 * there are no spans, whatever happened. A pipe among the inputs is an error.
 */
struct ks_error *ks_find_span_times(struct ks_trace *trace, const struct ks_event_type *span,
				    ks_time_spans *times);
