/* Every sink that is written in C, for the targets that have a whole trace to give them. */
#pragma once

#include "kstrace/stream/trace.h"

/* The bytes at the start of an input that choose the sink, its options and the filters. */
struct fuzz_choice {
	uint8_t sink;
	uint8_t options;
	uint8_t selection;
};

/* Sets the conditions, which are static, and what is asked of callchains. */
struct ks_trace_options fuzz_trace_options(struct fuzz_choice choice);

void fuzz_run_sink(struct ks_trace *trace, struct fuzz_choice choice);
