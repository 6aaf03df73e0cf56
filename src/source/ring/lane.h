/*
 * One CPU's way from pages to records. A lane checks each record, drops those that nothing asks
 * for, and turns stack records into the callchains of their events.
 */
#pragma once

#include "kstrace/model/tasks.h"
#include "kstrace/source/source.h"
#include "source/ring/page.h"
#include "source/ring/type_index.h"

/* What the lanes of one reader share. */
struct ks_lane_context {
	const struct ks_type_index *types;
	const struct ks_plan *plan;
	struct ks_tasks *tasks;
	struct ks_notes *notes;
};

/* Task, softirq, hardirq and NMI: each may interrupt those before it. */
#define KS_INTERRUPT_LEVELS 4

/* The last event of an interrupt level, while its stacks may still come. */
struct ks_open_event {
	uint64_t serial;
	ptrdiff_t place; /* in the queue; negative if its callchain is not wanted */
	int32_t tid;
	enum ks_stack_kind last_stack;
};

/* Zero it and set the first three members. */
struct ks_lane {
	const struct ks_lane_context *context;
	const struct ks_instance *instance;
	int32_t cpu;

	KS_VECTOR(struct ks_record) queue;
	size_t next;
	size_t settled; /* the records before this one wait for no stack */
	struct ks_arena arenas[2];
	unsigned current_arena;

	struct ks_open_event open[KS_INTERRUPT_LEVELS];
	unsigned open_levels; /* a bit for each */
	uint64_t serial;
	uint64_t last_ts;
	int64_t pending_lost;

	uint64_t skipped;
	struct ks_error *first_skip;
};

/* Reports the records that it had to skip. */
void ks_lane_deinit(struct ks_lane *lane);

/*
 * Call it once the settled records have been taken, and before the bytes of the last page go
 * away: it copies the few records that still point into them.
 */
struct ks_error *ks_lane_release_page(struct ks_lane *lane);

/* The page's bytes must stay until ks_lane_release_page(). */
struct ks_error *ks_lane_add_page(struct ks_lane *lane, const struct ks_page *page);

/* Events are missing before the next record. */
static inline void ks_lane_add_loss(struct ks_lane *lane, int64_t count)
{
	lane->pending_lost = ks_lost_sum(lane->pending_lost, count);
}

/* No more records will come, for now: settles the rest. */
struct ks_error *ks_lane_flush(struct ks_lane *lane);

static inline bool ks_lane_has_record(const struct ks_lane *lane)
{
	return lane->next < lane->settled;
}

/* The time of the next record; if that is not known yet, the least that it can be. */
static inline uint64_t ks_lane_time(const struct ks_lane *lane)
{
	return lane->next < lane->queue.count ? lane->queue.items[lane->next].ts : lane->last_ts;
}

/* The rank of the lane in a tie. */
static inline uint64_t ks_lane_rank(const struct ks_lane *lane)
{
	return (uint64_t)lane->cpu << 32 | lane->instance->index;
}

/* With many CPUs, a lane's page has left the cache long before its last record's turn comes. */
KS_ALWAYS_INLINE void ks_lane_prefetch(const struct ks_lane *lane)
{
	const struct ks_record *next = &lane->queue.items[lane->next];

	if (lane->next + 2 >= lane->queue.count || !next->size)
		return;
	__builtin_prefetch(next->payload);
	__builtin_prefetch(next->payload + next->size - 1);
	__builtin_prefetch(next + 1);
	__builtin_prefetch(next + 2);
}

/* Takes the next record, in time order over all lanes, and adds it to `batch` if it is wanted. */
KS_ALWAYS_INLINE struct ks_error *ks_lane_deliver(struct ks_lane *lane, struct ks_batch *batch)
{
	struct ks_record *record = &lane->queue.items[lane->next++];
	struct ks_tasks *tasks = lane->context->tasks;
	const struct ks_name *comm;
	struct ks_record *copy;
	uint8_t *payload;

	ks_lane_prefetch(lane);
	if (KS_UNLIKELY(record->kind != KS_RECORD_EVENT))
		return ks_batch_add_copy(batch, record);
	if (ks_tasks_learn_from(tasks, record->type->index))
		KS_TRY(ks_tasks_follow(tasks, record->type,
				       (struct ks_bytes){ record->payload, record->size },
				       record->tid, &comm));
	else
		comm = ks_tasks_name(tasks, record->tid);
	if (!lane->context->plan->wants[record->type->index])
		return NULL;
	if (KS_UNLIKELY(record->callchain)) {
		record->comm = comm;
		return ks_batch_add_copy(batch, record);
	}
	KS_TRY_ALLOC(payload = ks_arena_copy(&batch->arena, record->payload, record->size));
	copy = ks_batch_add(batch);
	*copy = *record;
	copy->payload = payload;
	copy->comm = comm;
	return NULL;
}
