/*
 * A trace of the events that spans are made from, told in a few bytes each. Any bytes are a sound
 * trace, and few values occur, so that changes at random make events that belong together.
 */
#pragma once

#include "kstrace/stream/trace.h"

#define FUZZ_STORY_THREADS 4 /* their ids count from 0 */

/* `story` outlives the trace. */
struct ks_error *fuzz_open_story(struct ks_bytes story, const struct ks_trace_options *options,
				 struct ks_trace **trace);
