#include "kstrace/stream/callchains.h"

#include <inttypes.h>

#include "kstrace/base/buffer.h"
#include "kstrace/symbols/source_lines.h"

#define RECENT_BITS 11

struct ks_recent_source {
	struct ks_frame frame;
	unsigned parts; /* 0 in a free slot */
};

void ks_callchain_stage_deinit(struct ks_callchain_stage *stage)
{
	free(stage->recent_sources);
	free(stage->frames.items);
}

static unsigned wanted_parts(struct ks_frame_options options, bool is_unwound)
{
	bool has_inlined = options.inlining == KS_INLINE_ALL ||
			   (options.inlining == KS_INLINE_UNWOUND && is_unwound);

	return (has_inlined ? KS_SOURCE_INLINED : 0) |
	       (options.has_source_lines ? KS_SOURCE_LINES : 0);
}

/* The kernel records where each of its side and the user's stopped, and then return addresses. */
static bool is_return_address(const struct ks_callchain *chain, size_t index)
{
	return index && index < chain->depth - chain->unwound && index != chain->kernel_depth;
}

static struct ks_error *find_source(struct ks_callchain_stage *stage, struct ks_frame call,
				    unsigned parts, const struct ks_source_line **source)
{
	struct ks_recent_source *recent;

	*source = NULL;
	if (!parts)
		return NULL;
	if (!stage->recent_sources)
		KS_TRY_ALLOC(stage->recent_sources = calloc(1 << RECENT_BITS, sizeof(*recent)));
	recent = &stage->recent_sources[call.ip * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_BITS)];
	if (recent->frame.ip != call.ip || recent->frame.map != call.map ||
	    recent->parts != parts) {
		KS_TRY(ks_frame_find_source(call, parts, &call.source));
		*recent = (struct ks_recent_source){ call, parts };
	}
	*source = recent->frame.source;
	return NULL;
}

static struct ks_error *add_frames(struct ks_callchain_stage *stage,
				   const struct ks_callchain *chain, size_t index,
				   bool *has_changed)
{
	struct ks_frame frame = chain->frames[index];
	struct ks_frame call = { .ip = frame.ip, .map = frame.map };

	if (!stage->options.has_lines_of_return_addresses)
		call.ip -= is_return_address(chain, index);
	KS_TRY(find_source(stage, call,
			   wanted_parts(stage->options, index >= chain->depth - chain->unwound),
			   &frame.source));
	*has_changed |= frame.source != NULL;
	for (; ks_frame_is_inlined(frame); frame.source = frame.source->caller)
		KS_TRY_ALLOC(KS_PUSH(&stage->frames, frame));
	if (frame.source && !frame.source->path)
		frame.source = NULL;
	KS_TRY_ALLOC(KS_PUSH(&stage->frames, frame));
	return NULL;
}

static struct ks_error *add_sources(struct ks_callchain_stage *stage, struct ks_arena *arena,
				    const struct ks_callchain **callchain)
{
	const struct ks_callchain *old = *callchain;
	struct ks_callchain *chain;
	bool has_changed = false;
	size_t recorded = 0;
	size_t in_kernel = 0;

	stage->frames.count = 0;
	for (size_t i = 0; i < old->depth; i++) {
		KS_TRY(add_frames(stage, old, i, &has_changed));
		if (i < old->kernel_depth)
			in_kernel = stage->frames.count;
		if (i < old->depth - old->unwound)
			recorded = stage->frames.count;
	}
	if (!has_changed)
		return NULL;
	KS_TRY_ALLOC(*callchain = chain = ks_callchain_create(arena, stage->frames.count));
	*chain = (struct ks_callchain){ .depth = stage->frames.count,
					.unwound = (uint32_t)(stage->frames.count - recorded),
					.kernel_depth = (uint32_t)in_kernel,
					.end = old->end };
	memcpy(chain->frames, stage->frames.items, chain->depth * sizeof(struct ks_frame));
	return NULL;
}

/* Loading tells the user which files are missing, also if the sink wants no symbols. */
static void name_missing_binaries(const struct ks_callchain *chain)
{
	for (size_t i = chain->depth - chain->unwound; i < chain->depth; i++)
		ks_frame_symbol(chain->frames[i]);
}

struct ks_error *ks_callchain_stage_run(struct ks_callchain_stage *stage, struct ks_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		const struct ks_callchain **chain = &batch->records[i].callchain;

		if (!*chain)
			continue;
		stage->ends[(*chain)->end]++;
		if ((*chain)->end == KS_STACK_BINARY_MISSING ||
		    (*chain)->end == KS_STACK_BUILD_ID_DIFFERS)
			name_missing_binaries(*chain);
		if (wanted_parts(stage->options, (*chain)->unwound))
			KS_TRY(add_sources(stage, &batch->arena, chain));
	}
	return NULL;
}

void ks_callchain_stage_report(const struct ks_callchain_stage *stage, struct ks_notes *notes)
{
	static const char *const causes[KS_STACK_ENDS] = {
		[KS_STACK_BINARY_MISSING] = "a binary is missing; put the recorded machine's files "
					    "and ~/.debug under --symfs",
		[KS_STACK_BUILD_ID_DIFFERS] =
			"a binary's build id differs; put the recorded build under --symfs",
		[KS_STACK_DUMP_TOO_SMALL] =
			"the stack dump is too small; record with --call-graph dwarf,65528",
		[KS_STACK_NO_UNWIND_INFO] = "code has no unwind tables or frame pointers; install "
					    "its debug package, or build it with -g",
		[KS_STACK_UNKNOWN_ARCHITECTURE] =
			"the architecture cannot be unwound; record with --call-graph fp",
		[KS_STACK_UNREADABLE] = "the stack could not be read or made no sense, as during "
					"an exec, an exit or a thrown exception",
	};
	KS_AUTOBUFFER lines = { 0 };
	uint64_t early = 0;

	for (size_t end = 0; end < KS_STACK_ENDS; end++) {
		if (!causes[end] || !stage->ends[end])
			continue;
		early += stage->ends[end];
		ks_buffer_printf(&lines, "\n  %" PRIu64 ": %s", stage->ends[end], causes[end]);
	}
	if (lines.failed)
		ks_notes_lack_memory(notes);
	else if (early)
		ks_notes_add(notes, KS_NOTE_WARNING,
			     "%" PRIu64 " of %" PRIu64 " DWARF callchains end early:%s", early,
			     early + stage->ends[KS_STACK_COMPLETE], ks_buffer_string(&lines));
}
