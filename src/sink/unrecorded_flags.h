/* An output that has flags for each event cannot tell its readers that they were not recorded. */
#pragma once

struct ks_trace;

/* Warns for each input that lacks some, if any of its tracepoints is selected. */
void ks_warn_of_writing_unrecorded_flags(struct ks_trace *trace);
