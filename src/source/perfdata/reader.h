/* One pass over a recording: the state that its records change as they come in time order. */
#pragma once

#include "source/perfdata/scanner.h"
#include "source/perfdata/threads.h"
#include "source/perfdata/unwind_queue.h"

/* What `perf stat record` has reported so far. */
struct ks_perf_stat {
	bool is_summed; /* over CPUs and threads */
	KS_VECTOR(int32_t) tids;
	struct ks_table by_key;
	KS_VECTOR(struct ks_perf_counter *) counters;
	struct ks_arena arena;
};

struct ks_perf_reader {
	struct ks_reader base;
	struct ks_perf_recording *recording;
	const struct ks_plan *plan;
	bool swap;
	bool joins_deferred; /* see deferred.h */
	struct ks_perf_selection selection;
	struct ks_perf_scanner scanner;
	struct ks_perf_order order;

	/* The current record. One that yields many may have to go on in the next batch. */
	const struct ks_perf_entry *entry;
	const uint8_t *record;
	size_t parts_done;
	bool is_unfinished;
	struct ks_perf_entry timed_entry; /* for a record that came without the order's help */
	size_t kernel_maps_shown;

	uint64_t time;
	uint64_t *time_by_cpu; /* of its last event; CPU -1 is at index 0 */
	struct ks_mapping_pool mappings;
	struct ks_perf_threads threads;
	struct ks_address_space kernel_space;
	struct ks_table totals; /* each counter's last read value */
	struct ks_arena arena;
	struct ks_perf_stat stat;
	struct ks_perf_unwind_queue *unwind_queue; /* NULL until a sample has a stack dump */
	uint64_t *expanded_stack;		   /* NULL until a sample of hiperf needs it */
	bool has_warned_of_architecture;
	uint64_t lost_in_gaps;
	uint64_t lost_in_all; /* as perf sums it up when it stops */
};

/* A record of `kind` for the current entry, with no type, payload or detail. */
static inline struct ks_record ks_perf_record(const struct ks_perf_reader *reader,
					      enum ks_record_kind kind, int32_t pid, int32_t tid)
{
	const struct ks_perf_recording *recording = reader->recording;

	return (struct ks_record){
		.kind = kind,
		.ts = reader->entry->time,
		.key = ks_record_key(recording->input->index, reader->entry->position),
		.cpu = reader->entry->cpu,
		.pid = pid,
		.tid = tid,
		.instance = recording->instance->index,
	};
}

/*
 * Each acts on the current record. A KS_ERROR_INPUT says what is wrong with that record, in words
 * that follow "the record at byte 8".
 */
struct ks_error *ks_perf_take_sample(struct ks_perf_reader *reader, struct ks_batch *batch);
struct ks_error *ks_perf_take_side_record(struct ks_perf_reader *reader, struct ks_batch *batch);
struct ks_error *ks_perf_take_stat_record(struct ks_perf_reader *reader, struct ks_batch *batch);

/* Of taking a side record, only the part that adds its text. */
struct ks_error *ks_perf_show_side_record(struct ks_perf_reader *reader, struct ks_batch *batch);

/* Makes the selection keep the records whose topics the plan wants. */
void ks_perf_select_sidebands(struct ks_perf_reader *reader);

/*
 * Adds the text of the current record, if the plan wants it. `body` is what lies between its header
 * and its trailer, and `record` has the trailer's task.
 */
struct ks_error *ks_perf_add_sideband(struct ks_perf_reader *reader, struct ks_batch *batch,
				      struct ks_record record, struct ks_cursor body);

struct ks_error *ks_perf_add_round(struct ks_batch *batch, struct ks_record record);

/* `record` gives the time, CPU and task. */
struct ks_error *ks_perf_add_gap(struct ks_perf_reader *reader, struct ks_batch *batch,
				 struct ks_record record, int64_t count);

void ks_perf_stat_deinit(struct ks_perf_stat *stat);
