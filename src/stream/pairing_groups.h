/* Decides which instances give their events to the same pairer. */
#pragma once

#include "kstrace/stream/recordings.h"
#include "stream/coverage.h"

/* What one kind of span is made from in a pass. */
struct ks_pairing_request {
	const char *span;
	const bool *uses_type; /* by type index */
	bool uses_switch_records;
	const struct ks_window *window; /* for its instances */
	/* Each instance's events of a type that another repeats are left out, and noted here. */
	struct ks_table *copies; /* by ks_copy_key(); NULL to keep them all */
};

static inline uint64_t ks_copy_key(uint16_t instance, const struct ks_event_type *type)
{
	return (uint64_t)instance << 32 | type->index;
}

/*
 * `leaders` has, for each instance, the one whose pairer it uses; at first, itself. The instances
 * of a recording get one leader, unless two have the same event at once, which is a warning.
 */
struct ks_error *ks_group_instances(struct ks_trace *trace, const struct ks_part *parts,
				    struct ks_pairing_request request, uint16_t *leaders);
