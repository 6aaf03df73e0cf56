#pragma once

#include "kstrace/stream/trace.h"

/* Sets the trace's `timelines`, and warns if its inputs' timestamps cannot be compared. */
struct ks_error *ks_find_timelines(struct ks_trace *trace);
