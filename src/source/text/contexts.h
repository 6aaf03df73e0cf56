/* Without the flags column, the interrupt events around a line tell in which context it ran. */
#pragma once

#include "source/ring/cpu_reader.h"

/* What an event does to its CPU's KS_FLAG_HARDIRQ and KS_FLAG_SOFTIRQ. */
struct ks_context_change {
	uint8_t enters;
	uint8_t leaves; /* the event itself is still inside */
	bool is_switch; /* so no interrupt is running, whatever exit is missing */
};

/* An entry counts only if the catalog has its exit too. */
struct ks_context_change ks_context_change_of(const struct ks_event_type *type,
					      const struct ks_catalog *catalog);

/* All instances share it: an interrupt that one has recorded interrupts the others' events too. */
struct ks_cpu_context {
	uint8_t flags;
	uint16_t instance; /* of the last entry, which is also to bring the exit */
};

/* Returns the event's flags, and updates those of its CPU. */
static inline uint8_t ks_context_follow(struct ks_cpu_context *cpu, struct ks_context_change change,
					uint16_t instance)
{
	uint8_t flags = change.is_switch ? 0 : cpu->flags | change.enters | change.leaves;

	cpu->flags = flags & ~change.leaves;
	if (change.enters & ~change.leaves)
		cpu->instance = instance;
	return flags;
}

/* The exit may be among the lost events. */
static inline void ks_context_follow_gap(struct ks_cpu_context *cpu, uint16_t instance)
{
	if (cpu->instance == instance)
		cpu->flags = 0;
}
