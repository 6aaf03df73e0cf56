/* What -O turns on and off: the options of trace-cmd's plugins, and the kernel's trace_options. */
#pragma once

#include "kstrace/sink/ftrace_text.h"

enum ks_ftrace_trace_option {
	KS_SHOWS_FLAGS = 1 << 0,
	KS_SHOWS_TGID = 1 << 1,
	KS_SHOWS_PARENT = 1 << 2,
	KS_SHOWS_INDENT = 1 << 3,
	KS_SHOWS_OFFSET = 1 << 4,
	KS_SHOWS_GRAPH_TIME = 1 << 5,
	KS_SHOWS_GRAPH_TASK = 1 << 6,
	KS_SHOWS_GRAPH_TAIL = 1 << 7,
	KS_SHOWS_GRAPH_DEPTH = 1 << 8,
};

/* Changes `shown` from a layout's defaults to what was asked for. It knows only `offered`. */
struct ks_error *ks_ftrace_trace_options_apply(const struct ks_ftrace_text_options *options,
					       const char *layout, uint32_t offered,
					       uint32_t *shown);
