#include "sink/perfetto/switches.h"

#include "sink/perfetto/packets.h"

#define DEFAULT_PRIORITY 120 /* a switch record has none */

enum {
	PREV_COMM = 1,
	PREV_STATE = 4,
	NEXT_COMM = 5,
	STATE_RUNNABLE = 0,
	STATE_SLEEPING = 1,
};

static const struct ks_switch_task idle = { 0, DEFAULT_PRIORITY, "swapper" };

static bool is_switch(const struct ks_event_type *type)
{
	return strcmp(type->full_name, "sched:sched_switch") == 0;
}

bool ks_perfetto_needs_switch_records(const struct ks_catalog *catalog)
{
	for (size_t i = 0; i < catalog->types.count; i++)
		if (is_switch(catalog->types.items[i]))
			return false;
	return true;
}

static bool find_task(const struct ks_event_type *type, const char *name, const char *tid,
		      const char *priority, struct ks_task_fields *fields)
{
	fields->name = ks_event_type_field_of_kind(type, name, KS_FIELD_TEXT);
	fields->tid = ks_event_type_field_of_kind(type, tid, KS_FIELD_INTEGER);
	fields->priority = ks_event_type_field_of_kind(type, priority, KS_FIELD_INTEGER);
	return fields->name && fields->tid && fields->priority;
}

bool ks_switch_fields_find(const struct ks_event_type *type, struct ks_switch_fields *fields)
{
	return is_switch(type) &&
	       find_task(type, "prev_comm", "prev_pid", "prev_prio", &fields->previous) &&
	       find_task(type, "next_comm", "next_pid", "next_prio", &fields->next);
}

/* The pid and the priority follow the name. */
static void put_task(struct ks_buffer *out, unsigned name_field, const struct ks_switch_task *task)
{
	ks_protobuf_bytes(out, name_field, task->name, strnlen(task->name, sizeof(task->name)));
	ks_protobuf_integer(out, name_field + 1, (uint32_t)task->tid);
	ks_protobuf_integer(out, name_field + 2, (uint64_t)task->priority);
}

/* The idle task never sleeps. */
static void switch_to(struct ks_cpu_track *track, uint64_t time, bool sleeps,
		      struct ks_switch_task next, struct ks_buffer *out)
{
	size_t event = ks_protobuf_begin(out, PF_BUNDLE_EVENT);
	size_t message;

	if (!track->has_begun)
		track->running = idle;
	ks_protobuf_integer(out, PF_EVENT_TIMESTAMP, time);
	ks_protobuf_integer(out, PF_EVENT_PID, (uint32_t)track->running.tid);
	message = ks_protobuf_begin(out, PF_EVENT_SCHED_SWITCH);
	put_task(out, PREV_COMM, &track->running);
	ks_protobuf_integer(out, PREV_STATE,
			    sleeps && track->running.tid ? STATE_SLEEPING : STATE_RUNNABLE);
	put_task(out, NEXT_COMM, &next);
	ks_protobuf_end(out, message);
	ks_protobuf_end(out, event);
	track->running = next;
	track->has_begun = true;
}

static struct ks_switch_task task_in(const struct ks_task_fields *fields,
				     const struct ks_record *event)
{
	struct ks_bytes name = ks_field_bytes(fields->name, event->payload, event->size);
	struct ks_switch_task task = {
		.tid = (int32_t)ks_field_integer(fields->tid, event->payload),
		.priority = (int32_t)ks_field_integer(fields->priority, event->payload),
	};

	memcpy(task.name, name.data, KS_MIN(name.size, sizeof(task.name)));
	return task;
}

/* The added switches keep 1 ns from real ones, so that their order is certain. */
static void bridge(struct ks_cpu_track *track, struct ks_switch_task task, uint64_t now,
		   struct ks_buffer *out)
{
	uint64_t end = track->last_seen + 1;
	uint64_t start = (track->latest_tid == task.tid ? track->latest_since : now) - 1;

	if (end >= now)
		return;
	if (track->running.tid && task.tid && end < start)
		switch_to(track, end, true, idle, out);
	switch_to(track, task.tid ? KS_MAX(start, end) : end, true, task, out);
}

bool ks_cpu_track_follow(struct ks_cpu_track *track, const struct ks_switch_fields *fields,
			 const struct ks_record *event, struct ks_buffer *out)
{
	int32_t previous = (int32_t)ks_field_integer(fields->previous.tid, event->payload);
	bool is_broken = track->has_begun && previous != track->running.tid;

	if (KS_UNLIKELY(is_broken))
		bridge(track, task_in(&fields->previous, event), event->ts, out);
	track->running = task_in(&fields->next, event);
	track->latest_tid = track->running.tid;
	track->last_seen = track->latest_since = event->ts;
	track->has_begun = true;
	return is_broken;
}

void ks_cpu_track_pause(struct ks_cpu_track *track, uint64_t time, struct ks_buffer *out)
{
	if (track->running.tid)
		switch_to(track, time, true, idle, out);
}

static struct ks_switch_task task_named(int32_t tid, const struct ks_name *name)
{
	struct ks_switch_task task = { tid, DEFAULT_PRIORITY, "" };

	if (tid <= 0)
		return idle;
	if (name)
		memcpy(task.name, name->text, KS_MIN(name->size, sizeof(task.name)));
	return task;
}

/* A thread that is not recorded shows as an idle CPU. */
void ks_cpu_track_add_record(struct ks_cpu_track *track, const struct ks_record *record,
			     struct ks_buffer *out)
{
	const struct ks_switch *change = record->task_switch;
	/* A thread that has exited has no id any more. */
	struct ks_switch_task own =
		record->tid < 0 ? track->running : task_named(record->tid, change->who.comm.name);

	/* This holds for a switch-out too, if the switch-in is not in the trace. */
	if (own.tid != track->running.tid)
		switch_to(track, record->ts, true, own, out);
	track->running = own;
	if (change->is_out)
		switch_to(track, record->ts, !change->is_preempted,
			  task_named(change->other_tid, change->other.comm.name), out);
}
