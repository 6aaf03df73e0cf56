/*
 * One CPU's way from pages to records. A CPU reader checks each record, drops those that nothing
 * asks for, and turns stack records into the callchains of their events.
 */
#pragma once

#include "kstrace/model/flags.h"
#include "kstrace/model/tasks.h"
#include "kstrace/source/source.h"
#include "source/ring/page.h"
#include "source/ring/type_index.h"

/* What the CPU readers of one reader share. */
struct ks_cpu_reader_context {
	const struct ks_type_index *types;
	const struct ks_plan *plan;
	struct ks_tasks *tasks;
	struct ks_process_maps *process_maps; /* or NULL */
	struct ks_notes *notes;
};

/* Task, softirq, hardirq and NMI: each may interrupt those before it. */
#define KS_INTERRUPT_LEVELS 4

/* An event waits for its stacks through an interrupt of so many records at most. */
#define KS_MAX_INTERRUPTION 16384

static inline unsigned ks_interrupt_level(const uint8_t *payload)
{
	uint8_t flags = payload[KS_FLAGS_OFFSET];

	return flags & KS_FLAG_NMI	 ? 3
	       : flags & KS_FLAG_HARDIRQ ? 2
					 : (flags & KS_FLAG_SOFTIRQ) != 0;
}

/* The last event of an interrupt level, while its stacks may still come. */
struct ks_open_event {
	uint64_t serial;
	ptrdiff_t queue_index; /* negative if its callchain is not wanted */
	int32_t tid;
	enum ks_stack_kind last_stack;
};

/* Zero it and set the first three members. */
struct ks_cpu_reader {
	const struct ks_cpu_reader_context *context;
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
	/* For a loss after the last record, if the source knows. */
	uint64_t last_loss_until;
	bool is_last_loss_of_any_cpu;

	uint64_t skipped;
	struct ks_error *first_skip;
};

/* Reports the records that it had to skip. */
void ks_cpu_reader_deinit(struct ks_cpu_reader *cpu_reader);

/*
 * Call it once the settled records have been taken, and before the bytes of the last page go
 * away: it copies the few records that still point into them.
 */
struct ks_error *ks_cpu_reader_release_page(struct ks_cpu_reader *cpu_reader);

/* The page's bytes must stay until ks_cpu_reader_release_page(). */
struct ks_error *ks_cpu_reader_add_page(struct ks_cpu_reader *cpu_reader,
					const struct ks_page *page);

/* Events are missing before the next record. */
static inline void ks_cpu_reader_add_loss(struct ks_cpu_reader *cpu_reader, int64_t count)
{
	cpu_reader->pending_lost = ks_lost_sum(cpu_reader->pending_lost, count);
}

/* No more records will come, for now: settles the rest. */
struct ks_error *ks_cpu_reader_flush(struct ks_cpu_reader *cpu_reader);

static inline bool ks_cpu_reader_has_record(const struct ks_cpu_reader *cpu_reader)
{
	return cpu_reader->next < cpu_reader->settled;
}

/* The time of the next record; if that is not known yet, the least that it can be. */
static inline uint64_t ks_cpu_reader_time(const struct ks_cpu_reader *cpu_reader)
{
	return cpu_reader->next < cpu_reader->queue.count
		       ? cpu_reader->queue.items[cpu_reader->next].ts
		       : cpu_reader->last_ts;
}

/* The rank of a CPU's records in a tie. */
static inline uint64_t ks_cpu_rank(int32_t cpu, const struct ks_instance *instance)
{
	return (uint64_t)cpu << 32 | instance->index;
}

static inline uint64_t ks_cpu_reader_rank(const struct ks_cpu_reader *cpu_reader)
{
	return ks_cpu_rank(cpu_reader->cpu, cpu_reader->instance);
}

/* With many CPUs, a page has left the cache long before its last record's turn comes. */
KS_ALWAYS_INLINE void ks_cpu_reader_prefetch(const struct ks_cpu_reader *cpu_reader)
{
	const struct ks_record *next = &cpu_reader->queue.items[cpu_reader->next];

	if (cpu_reader->next + 2 >= cpu_reader->queue.count || !next->size)
		return;
	__builtin_prefetch(next->payload);
	__builtin_prefetch(next->payload + next->size - 1);
	__builtin_prefetch(next + 1);
	__builtin_prefetch(next + 2);
}

/* Takes the next record, in time order over all CPU readers, and adds it to `batch` if it is
 * wanted. */
KS_ALWAYS_INLINE struct ks_error *ks_cpu_reader_deliver(struct ks_cpu_reader *cpu_reader,
							struct ks_batch *batch)
{
	struct ks_record *record = &cpu_reader->queue.items[cpu_reader->next++];
	struct ks_tasks *tasks = cpu_reader->context->tasks;
	const struct ks_name *comm;
	struct ks_record *copy;
	uint8_t *payload;

	ks_cpu_reader_prefetch(cpu_reader);
	if (KS_UNLIKELY(record->kind != KS_RECORD_EVENT))
		return ks_batch_add_copy(batch, record);
	if (ks_tasks_learn_from(tasks, record->type->index))
		KS_TRY(ks_tasks_follow(tasks, record->type,
				       (struct ks_bytes){ record->payload, record->size },
				       record->tid, &comm));
	else
		comm = ks_tasks_name(tasks, record->tid);
	if (!cpu_reader->context->plan->wants[record->type->index])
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
