/* Events for what a trace.dat has no other place for: a counter's samples, and callchains. */
#pragma once

#include "kstrace/model/catalog.h"
#include "kstrace/model/payload_builder.h"

/* Zero it, initialize `catalog`, and set `input`. */
struct ks_synthetic_events {
	struct ks_catalog catalog;
	const struct ks_input *input;
	const struct ks_event_type *stack_types[KS_STACK_USER + 1];
	struct ks_payload_builder builder;
	KS_VECTOR(uint64_t) addresses;
	struct ks_arena arena; /* for the payloads; the caller resets it */
};

void ks_synthetic_events_deinit(struct ks_synthetic_events *self);

/* cpu-clock becomes perf:cpu_clock. */
struct ks_error *ks_synthesize_counter_type(struct ks_synthetic_events *self,
					    const struct ks_event_type *counter,
					    const struct ks_event_type **type);

/* These set the type and payload of `record`, which begins as a copy of the event. */
struct ks_error *ks_synthesize_sample(struct ks_synthetic_events *self,
				      const struct ks_event_type *type, struct ks_record *record);
/* The type becomes NULL if the callchain has no frames of that kind. */
struct ks_error *ks_synthesize_stack(struct ks_synthetic_events *self, enum ks_stack_kind kind,
				     struct ks_record *record);
