/*
 * Merges the CPUs of a running kernel by time. A quiet CPU gives no next event to compare with, so
 * the work goes in rounds: each delivers what is older than its horizon, a little before its start.
 * What is newer stays in the kernel, and we hold about one page for each CPU.
 */
#include <inttypes.h>

#include "kstrace/base/heap.h"
#include "kstrace/base/clock.h"
#include "source/live/cpu_pipe.h"
#include "source/live/procfs.h"

/* The time that a CPU has from stamping an event to committing it. */
#define COMMIT_TIME (50 * KS_NSEC_PER_MSEC)
#define ROUND_PERIOD (20 * KS_NSEC_PER_MSEC)
/* A read returns after so much, even with nothing. */
#define ROUNDS_PER_READ 4
#define PAGES_PER_READ 2048

struct reader {
	struct ks_reader reader;
	struct ks_live *live;
	struct ks_cpu_reader_context context;
	struct ks_page page;
	bool has_begun;
	int64_t clock_offset;

	/* Only `next_round` is on our clock; the other times are on the kernel's. */
	uint64_t next_round;
	bool is_in_round;
	bool is_last_round;
	uint64_t horizon;
	ks_heap heap; /* the CPUs that may have more for this round */

	uint64_t interval;
	uint64_t next_tick;
	uint64_t latest;
	uint64_t late_events;
	struct ks_table looked_up_tids;

	size_t pipe_count;
	struct ks_cpu_pipe pipes[];
};

static uint64_t kernel_time(const struct reader *reader, uint64_t ours)
{
	return ours + (uint64_t)reader->clock_offset;
}

static struct ks_error *begin_round(struct reader *reader)
{
	uint64_t stopped_at;
	uint64_t now;

	ks_clock_sleep_until(reader->next_round);
	now = ks_clock_now();
	stopped_at = reader->live->stopped_at;
	reader->next_round = now + ROUND_PERIOD;
	reader->is_in_round = true;
	reader->is_last_round = stopped_at && stopped_at + COMMIT_TIME <= now;
	reader->horizon =
		kernel_time(reader, reader->is_last_round ? stopped_at : now - COMMIT_TIME);
	for (size_t i = 0; i < reader->pipe_count; i++) {
		struct ks_cpu_pipe *cpu_pipe = &reader->pipes[i];
		struct ks_heap_entry entry = { ks_cpu_reader_time(&cpu_pipe->cpu_reader),
					       ks_cpu_reader_rank(&cpu_pipe->cpu_reader),
					       cpu_pipe };

		KS_TRY_ALLOC(ks_heap_add(&reader->heap, entry));
	}
	return NULL;
}

/* Adds one tick, if one is due by `time`. */
static bool add_tick(struct reader *reader, struct ks_batch *batch, uint64_t time)
{
	if (reader->next_tick > time || reader->next_tick > reader->horizon)
		return false;
	*ks_batch_add(batch) = (struct ks_record){ .kind = KS_RECORD_TICK,
						   .ts = reader->next_tick,
						   .cpu = KS_NO_CPU,
						   .instance = reader->live->buffers->index };
	reader->next_tick += reader->interval;
	return true;
}

/* For a task whose fork event was lost, or happened on a CPU that is not traced. Once for each. */
static struct ks_error *look_up_name(struct reader *reader, struct ks_record *event)
{
	if (reader->live->has_foreign_pids ||
	    ks_table_find(&reader->looked_up_tids, (uint32_t)event->tid))
		return NULL;
	KS_TRY_ALLOC(ks_table_set(&reader->looked_up_tids, (uint32_t)event->tid, reader));
	KS_TRY(ks_procfs_learn_name(reader->context.tasks, event->tid));
	return ks_tasks_follow(reader->context.tasks, event->type,
			       (struct ks_bytes){ event->payload, event->size }, event->tid,
			       &event->comm);
}

static struct ks_error *deliver(struct reader *reader, struct ks_cpu_reader *cpu_reader,
				struct ks_batch *batch)
{
	struct ks_record *record = &batch->records[batch->count];
	size_t count = batch->count;

	KS_TRY(ks_cpu_reader_deliver(cpu_reader, batch));
	if (batch->count == count || record->kind != KS_RECORD_EVENT)
		return NULL;
	if (record->ts < reader->latest)
		reader->late_events++;
	else
		reader->latest = record->ts;
	return record->comm == reader->context.tasks->unknown_name ? look_up_name(reader, record)
								   : NULL;
}

static struct ks_error *refill(struct reader *reader, struct ks_cpu_pipe *cpu_pipe, bool *is_done)
{
	bool is_empty;

	KS_TRY(ks_cpu_pipe_refill(cpu_pipe, &reader->page, &is_empty));
	if (!is_empty)
		return NULL;
	KS_TRY(reader->is_last_round ? ks_cpu_pipe_finish(cpu_pipe, reader->horizon)
				     : ks_cpu_pipe_settle(cpu_pipe, reader->horizon));
	*is_done = !ks_cpu_reader_has_record(&cpu_pipe->cpu_reader);
	return NULL;
}

/* Goes on until the round is over, the batch is full, or enough pages have been read. */
static struct ks_error *merge(struct reader *reader, struct ks_batch *batch)
{
	ks_heap *heap = &reader->heap;

	for (int pages = 0; heap->count && pages < PAGES_PER_READ && !ks_batch_is_full(batch);) {
		struct ks_heap_entry first = heap->items[0];
		struct ks_cpu_pipe *cpu_pipe = first.sequence;
		bool is_done = first.time > reader->horizon && !reader->is_last_round;

		if (!is_done && !ks_cpu_reader_has_record(&cpu_pipe->cpu_reader)) {
			KS_TRY(refill(reader, cpu_pipe, &is_done));
			pages++;
		} else if (!is_done && !add_tick(reader, batch, first.time)) {
			KS_TRY(deliver(reader, &cpu_pipe->cpu_reader, batch));
		}
		first.time = ks_cpu_reader_time(&cpu_pipe->cpu_reader);
		if (is_done)
			ks_heap_remove_first(heap);
		else
			ks_heap_replace_first(heap, first);
	}
	while (!heap->count && reader->is_in_round && !ks_batch_is_full(batch))
		reader->is_in_round = add_tick(reader, batch, reader->horizon);
	return NULL;
}

/* On the reading thread, which has to exist before it can be left out of the trace. */
static struct ks_error *begin(struct reader *reader)
{
	struct ks_live *live = reader->live;
	bool wants_ticks = reader->context.plan->other_kinds & KS_RECORD_BIT(KS_RECORD_TICK);

	reader->has_begun = true;
	if (live->options.interval && !wants_ticks)
		ks_notes_add(&live->catalog->notes, KS_NOTE_WARNING,
			     "--interval is used only for a script with trace_interval()");
	KS_TRY(ks_live_begin(live, reader->context.tasks));
	reader->interval = live->options.interval ? live->options.interval : KS_NSEC_PER_SEC;
	reader->next_tick =
		wants_ticks ? kernel_time(reader, live->began_at) + reader->interval : UINT64_MAX;
	return NULL;
}

static struct ks_error *read_batch(struct ks_reader *base, struct ks_batch *batch, bool *ended)
{
	struct reader *reader = KS_CONTAINER_OF(base, struct reader, reader);

	if (!reader->has_begun)
		KS_TRY(begin(reader));
	for (int rounds = 0; rounds < ROUNDS_PER_READ; rounds++) {
		if (!reader->is_in_round)
			KS_TRY(begin_round(reader));
		KS_TRY(merge(reader, batch));
		*ended = reader->is_last_round && !reader->is_in_round;
		if (*ended || batch->count || reader->is_in_round)
			break;
	}
	return NULL;
}

static void destroy(struct ks_reader *base)
{
	struct reader *reader = KS_CONTAINER_OF(base, struct reader, reader);

	ks_live_close(reader->live);
	if (reader->late_events)
		ks_notes_add(reader->context.notes, KS_NOTE_WARNING,
			     "%" PRIu64
			     " event(s) came after later ones, because a CPU stalled for "
			     "over %llu ms while it wrote them",
			     reader->late_events, COMMIT_TIME / KS_NSEC_PER_MSEC);
	for (size_t i = 0; i < reader->pipe_count; i++)
		ks_cpu_pipe_deinit(&reader->pipes[i]);
	ks_tasks_destroy(reader->context.tasks);
	ks_table_deinit(&reader->looked_up_tids);
	free(reader->page.records.items);
	free(reader->heap.items);
	free(reader);
}

static struct ks_error *prepare(struct reader *reader)
{
	struct ks_live *live = reader->live;

	for (size_t i = 0; i < reader->pipe_count; i++) {
		struct ks_cpu_pipe *cpu_pipe = &reader->pipes[i];

		cpu_pipe->live = live;
		cpu_pipe->cpu = live->cpus.items[i];
		cpu_pipe->cpu_reader.context = &reader->context;
		cpu_pipe->cpu_reader.instance = live->buffers;
		cpu_pipe->cpu_reader.cpu = cpu_pipe->cpu.number;
		if (!reader->clock_offset)
			reader->clock_offset = ks_cpu_pipe_clock_offset(cpu_pipe);
	}
	return ks_tasks_create(live->catalog, true, &reader->context.tasks);
}

struct ks_error *ks_live_start(struct ks_source *source, const struct ks_plan *plan,
			       struct ks_reader **started)
{
	struct ks_live *live = KS_CONTAINER_OF(source, struct ks_live, source);
	struct reader *reader;
	struct ks_error *error;

	if (atomic_exchange(&source->is_consumed, true) || !live->instance.exists)
		return ks_error_usage("a live trace can be read only once");
	KS_TRY_ALLOC(
		reader = calloc(1, sizeof(*reader) + live->cpus.count * sizeof(reader->pipes[0])));
	reader->reader = (struct ks_reader){ read_batch, destroy };
	reader->live = live;
	reader->pipe_count = live->cpus.count;
	reader->context = (struct ks_cpu_reader_context){ .types = &live->types,
							  .plan = plan,
							  .notes = &live->catalog->notes };
	error = prepare(reader);
	if (error)
		destroy(&reader->reader);
	else
		*started = &reader->reader;
	return error;
}
