/* Perfetto draws a CPU's track from an unbroken chain of sched_switch events. This fills it in. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/model/catalog.h"
#include "kstrace/model/record.h"

#define KS_SWITCH_NAME_SIZE 16

struct ks_switch_task {
	int32_t tid;
	int32_t priority;
	char name[KS_SWITCH_NAME_SIZE];
};

/* Zero it. */
struct ks_cpu_track {
	bool has_begun;
	struct ks_switch_task running; /* as the last switch has it */
	uint64_t last_seen;	       /* that task's last event */
	int32_t latest_tid;	       /* of the CPU's latest events */
	uint64_t latest_since;	       /* the first of those */
};

/* sched_switch's. */
struct ks_switch_fields {
	struct ks_task_fields {
		const struct ks_field *name, *tid, *priority;
	} previous, next;
};

/* False for any other type. */
bool ks_switch_fields_find(const struct ks_event_type *type, struct ks_switch_fields *fields);

/* Whether CPU tracks must come from switch records, because sched_switch was not recorded. */
bool ks_perfetto_needs_switch_records(const struct ks_catalog *catalog);

/* For every event of the CPU. */
static inline void ks_cpu_track_see(struct ks_cpu_track *track, int32_t tid, uint64_t time)
{
	if (tid == track->running.tid)
		track->last_seen = time;
	if (tid != track->latest_tid) {
		track->latest_tid = tid;
		track->latest_since = time;
	}
}

/*
 * For a sched_switch. If the switches before it are missing, this appends some that leave the CPU
 * idle for as long as no event shows who ran, and returns true.
 */
bool ks_cpu_track_follow(struct ks_cpu_track *track, const struct ks_switch_fields *fields,
			 const struct ks_record *event, struct ks_buffer *out);

/* Leaves the CPU idle from that time on. */
void ks_cpu_track_pause(struct ks_cpu_track *track, uint64_t time, struct ks_buffer *out);

/* Appends a switch record as the sched_switch that it stands for. */
void ks_cpu_track_add_record(struct ks_cpu_track *track, const struct ks_record *record,
			     struct ks_buffer *out);
