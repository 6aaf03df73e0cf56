/* When the inputs have the events that a kind of span is made from. */
#pragma once

#include "kstrace/stream/time_span.h"

/*
 * Adds a time for each of the catalog's instances: that of the recording whose spans it has a part
 * in. It ends before it begins if there is none. A pipe among the inputs is an error.
 */
struct ks_error *ks_find_span_times(struct ks_trace *trace, const struct ks_event_type *span,
				    struct ks_observer *observer, ks_time_spans *times);
