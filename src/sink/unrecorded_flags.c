#include "sink/unrecorded_flags.h"

#include "kstrace/stream/filter.h"
#include "kstrace/stream/trace.h"

static const char *const consequences[] = {
	[KS_FLAGS_ALONE] = "has no preempt counts, so they are 0",
	[KS_FLAGS_OF_WAKINGS] =
		"has no preempt counts, and flags only in sched_waking, so the rest is 0",
	[KS_FLAGS_NONE] = "has no flags, so they are 0 or inferred",
};

void ks_warn_of_writing_unrecorded_flags(struct ks_trace *trace)
{
	struct ks_catalog *catalog = &trace->catalog;

	for (size_t i = 0; i < catalog->types.count; i++) {
		const struct ks_event_type *type = catalog->types.items[i];
		const char *consequence = consequences[type->input->flags];

		if (consequence && type->is_tracepoint && !type->is_span &&
		    ks_filter_selects_type(trace->filter, type))
			ks_notes_add(&catalog->notes, KS_NOTE_WARNING, "%s %s in the output",
				     type->input->path, consequence);
	}
}
