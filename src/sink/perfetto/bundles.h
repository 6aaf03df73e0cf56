/* Gathers ftrace events into bundles, each of one CPU of one instance. */
#pragma once

#include "kstrace/model/record.h"
#include "sink/perfetto/packets.h"
#include "sink/perfetto/switches.h"

struct ks_bundle {
	struct ks_buffer events;
	struct ks_buffer derived_events;
	const char *instance;
	int32_t cpu;
	struct ks_cpu_track track;
};

struct ks_bundles {
	struct ks_packets *packets;
	const struct ks_catalog *catalog;
	uint16_t *joined_instances; /* by instance index: the one whose bundles it uses */
	struct ks_table by_cpu;
	size_t full_size;
};

/* Comes first. Inputs of one timeline share a CPU's bundles, which must be in time order. */
struct ks_error *ks_bundles_join_inputs(struct ks_bundles *bundles, const uint8_t *timelines);
void ks_bundles_deinit(struct ks_bundles *bundles);
struct ks_error *ks_bundles_find(struct ks_bundles *bundles, const struct ks_record *record,
				 struct ks_bundle **bundle);
struct ks_error *ks_bundles_flush(struct ks_bundles *bundles, struct ks_bundle *bundle);

static inline struct ks_error *ks_bundles_flush_if_full(struct ks_bundles *bundles,
							struct ks_bundle *bundle)
{
	return bundle->events.size + bundle->derived_events.size < bundles->full_size
		       ? NULL
		       : ks_bundles_flush(bundles, bundle);
}

struct ks_error *ks_bundles_add_gap(struct ks_bundles *bundles, const struct ks_record *gap);
struct ks_error *ks_bundles_finish(struct ks_bundles *bundles);
