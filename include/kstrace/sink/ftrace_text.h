/* The options of --format trace-cmd and --format ftrace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kstrace/base/error.h"

/* Zeroed, they give each tool's default text. */
struct ks_ftrace_text_options {
	/* As `trace-cmd report` has them. */
	bool has_latency_format;
	bool has_nanoseconds;
	bool is_raw;
	bool has_no_plugins;
	bool has_time_deltas;
	bool has_relative_times;

	uint32_t enabled; /* by -O */
	uint32_t disabled;

	bool is_live; /* so there is only one pass */
};

/* `list` is a value of -O: "fgraph:tailprint", "indent=0" or "record-tgid,noirq-info". */
struct ks_error *ks_ftrace_text_set_options(struct ks_ftrace_text_options *options,
					    const char *list);
