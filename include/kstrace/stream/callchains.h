/*
 * The stage that completes the callchains of the selected records: it adds inlined frames and
 * source lines, and counts the stack dumps that could not be unwound to their end.
 */
#pragma once

#include "kstrace/base/notes.h"
#include "kstrace/model/record.h"

enum ks_inlining {
	KS_INLINE_UNWOUND, /* in the frames that come from stack dumps */
	KS_INLINE_ALL,
	KS_INLINE_NONE,
};

struct ks_frame_options {
	enum ks_inlining inlining;
	bool has_source_lines;
	bool has_lines_of_return_addresses; /* as perf script has, not those of the calls */
};

/* Zero it and set `options`. */
struct ks_callchain_stage {
	struct ks_frame_options options;
	uint64_t ends[KS_STACK_ENDS];
	KS_VECTOR(struct ks_frame) frames;	 /* of the callchain at hand */
	struct ks_recent_source *recent_sources; /* spare it the binaries' locks */
};

void ks_callchain_stage_deinit(struct ks_callchain_stage *stage);
struct ks_error *ks_callchain_stage_run(struct ks_callchain_stage *stage, struct ks_batch *batch);

/* After the last batch: one note with the counts, if any callchain ended early. */
void ks_callchain_stage_report(const struct ks_callchain_stage *stage, struct ks_notes *notes);
