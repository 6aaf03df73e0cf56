/*
 * The state of each thread and CPU. A thread has one open span, which is delivered and begun anew
 * at every change of state. Where events are missing the state is unknown, and the thread's next
 * event tells it.
 */
#pragma once

#include "kstrace/model/name_cache.h"
#include "stream/spans/kernel_code.h"
#include "stream/spans/threads/task_states.h"

#define NO_WAKER (-1)
#define NO_PRIO (-2) /* -1 is that of a deadline task */

/* The values of a thread's span: its fields, and from STATE on what only the tracker needs. */
enum {
	STATE_NAME,
	WAKER_PID,
	WAKER_CONTEXT,
	BLOCKED_IN,
	WAKEUP_EVENT,
	WAKER_CPU,
	PRIO,
	WAKER_COMM,
	IS_GUESS,
	STATE,
	EARLY_WAKER,
	EARLY_WAKER_COMM,
	LEAVES_UNSEEN /* its last switch-out is missing, although no events were lost */
};

struct ks_tracked_cpu {
	int32_t tid; /* of what it runs; 0 if idle or unknown */
	bool is_known;
	uint64_t since; /* its last switch, or the end of its gap */
};

struct ks_tracker {
	struct ks_pairer pairer;
	KS_VECTOR(struct ks_tracked_cpu) cpus;
	const struct ks_event_type *switch_type; /* the one that `bits` describes */
	struct ks_state_bits bits;
	struct ks_table verdicts; /* for ks_first_caller() */
	struct ks_name_cache names;
	struct ks_table process_by_tid; /* from perf's records; it lacks main threads */
	struct ks_arena processes;
	bool has_wakeups;
	bool is_system_wide; /* an idle task has left a CPU, which no per-task recording shows */
	bool has_gaps;
	uint64_t known_since; /* with gaps: the pairer's, but for the gaps of single CPUs */
	enum {
		FOLLOWING,
		AT_GAP,
		AT_END
	} phase;
	uint64_t complete_spans;
	uint64_t misses; /* of switches, although no events were lost */
};

struct ks_waker {
	int64_t id; /* its CPU, pid and context, from ks_pack_waker(); 0 if unknown */
	const char *comm;
};

static inline int64_t ks_pack_waker(int32_t cpu, int32_t pid, enum ks_context_level level)
{
	int64_t place = (uint32_t)cpu < KS_MAX_CPUS ? cpu + 1 : 0;

	return place << 35 | (int64_t)(uint32_t)pid << 3 | (int64_t)level << 1 | 1;
}

static inline void ks_set_waker(struct ks_open_span *thread, struct ks_waker waker)
{
	thread->values[WAKER_PID].number = waker.id ? (int32_t)(waker.id >> 3) : NO_WAKER;
	thread->values[WAKER_CPU].number = (waker.id >> 35) - 1;
	thread->values[WAKER_CONTEXT].text = waker.id ? ks_context_name(waker.id >> 1 & 3) : NULL;
	thread->values[WAKER_COMM].text = waker.id ? waker.comm : NULL;
}

static inline struct ks_waker ks_early_waker_of(const struct ks_open_span *thread)
{
	return (struct ks_waker){ thread->values[EARLY_WAKER].number,
				  thread->values[EARLY_WAKER_COMM].text };
}

static inline enum ks_task_state ks_state_of(const struct ks_open_span *thread)
{
	return (enum ks_task_state)thread->values[STATE].number;
}

static inline struct ks_open_span *ks_tracker_find(const struct ks_tracker *self, int32_t tid)
{
	return ks_open_spans_find(&self->pairer.open, (uint32_t)tid);
}

/* An event has a thread's name in the field after its pid. */
static inline struct ks_error *ks_tracker_take_name(struct ks_tracker *self,
						    struct ks_open_span *thread,
						    struct ks_span_event event, size_t pid_field)
{
	KS_TRY_ALLOC(thread->owner.comm =
			     ks_name_cache_intern(&self->names, &self->pairer.catalog->names,
						  event.fields[pid_field + 1], event.record));
	return NULL;
}

/* A record without a CPU gets one that knows nothing. */
static inline struct ks_error *
ks_tracker_cpu(struct ks_tracker *self, const struct ks_record *record, struct ks_tracked_cpu **cpu)
{
	size_t index = (uint32_t)record->cpu < KS_MAX_CPUS ? (size_t)record->cpu + 1 : 0;

	while (self->cpus.count <= index)
		KS_TRY_ALLOC(KS_PUSH(&self->cpus, (struct ks_tracked_cpu){ 0 }));
	*cpu = &self->cpus.items[index];
	if (!index)
		**cpu = (struct ks_tracked_cpu){ 0 };
	return NULL;
}

/* Keeps the span's start. */
void ks_tracker_set_state(struct ks_tracker *self, struct ks_open_span *thread,
			  enum ks_task_state state);

/* Delivers the span as ending now, and leaves it open. */
struct ks_error *ks_tracker_emit(struct ks_tracker *self, struct ks_open_span *thread);

/* Begins the thread's next span at the record. */
struct ks_error *ks_tracker_begin(struct ks_tracker *self, struct ks_open_span *thread,
				  enum ks_task_state state, const struct ks_record *record);

/* Ends the span as incomplete, and makes the state unknown. */
struct ks_error *ks_tracker_lose_track(struct ks_tracker *self, struct ks_open_span *thread);

/* Delivers the thread's last span, and frees its tid. */
struct ks_error *ks_tracker_end_life(struct ks_tracker *self, struct ks_open_span *thread);

/* Unless its tid has had another thread, a new one may be as old as the trace. */
struct ks_error *ks_tracker_find_or_add(struct ks_tracker *self, int32_t tid,
					const struct ks_record *record,
					struct ks_open_span **thread);

/* For a thread that an event names in its fields. */
struct ks_error *ks_tracker_mention(struct ks_tracker *self, struct ks_span_event event,
				    size_t pid_field, struct ks_open_span **thread);

/* For the thread in which a record was made. */
struct ks_error *ks_tracker_meet(struct ks_tracker *self, int32_t tid,
				 const struct ks_record *record, struct ks_open_span **thread);

/* The record shows that the thread is running, although its switch-in may be missing. */
struct ks_error *ks_tracker_prove_running(struct ks_tracker *self, struct ks_open_span *thread,
					  const struct ks_tracked_cpu *cpu,
					  const struct ks_record *record);

/* What the CPU was thought to run has left it unseen, unless that is `tid`. */
struct ks_error *ks_tracker_check_cpu(struct ks_tracker *self, const struct ks_tracked_cpu *cpu,
				      int32_t tid, const struct ks_record *record);

/* The events that wake a thread or switch to it do not tell its process. */
struct ks_error *ks_tracker_note_process(struct ks_tracker *self, const struct ks_record *record);

/* A thread that runs on another CPU cannot have changed its state in the gap. */
struct ks_error *ks_tracker_cut(struct ks_pairer *pairer, const struct ks_record *gap);

void ks_tracker_deinit(struct ks_pairer *pairer);
