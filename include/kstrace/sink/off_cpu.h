/*
 * Weights the stacks of sleeps by their time off the CPU. A sleep ends at the switch-in. A per-task
 * recording has none, and then the wakeup serves.
 */
#pragma once

#include "kstrace/sink/stacks.h"

struct ks_sleep_counts {
	uint64_t begun; /* inside the windows, and with a stack */
	uint64_t ended_by_switch;
	uint64_t ended_by_wakeup;
	uint64_t latest_start;
	uint64_t end_not_recorded; /* unlike that of a sleep that outlasts the trace */
};

struct ks_off_cpu;

/* Only sleeps that lie wholly in the windows are added to `stacks`, which must outlive it. */
struct ks_error *ks_off_cpu_create(struct ks_stacks *stacks, const struct ks_time_span *windows,
				   size_t window_count, struct ks_off_cpu **off_cpu);
void ks_off_cpu_destroy(struct ks_off_cpu *off_cpu);

/* Takes span:thread with its callchains, and KS_RECORD_WAIT: filters select only the sleeps. */
struct ks_error *ks_off_cpu_add(struct ks_off_cpu *off_cpu, const struct ks_record *record);

/* If the trace lacks switch-ins, the sleeps that still wait for theirs end at their wakeups. */
struct ks_sleep_counts ks_off_cpu_finish(struct ks_off_cpu *off_cpu);
