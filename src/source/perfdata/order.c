#include "source/perfdata/order.h"

#include <inttypes.h>

#include "source/perfdata/window.h"

#define BUFFER_BUDGET (16 << 20) /* for the buffers of all runs */
#define MAX_BUFFER (64 << 10)
#define MAX_RUNS 32768 /* in a heap; then they are merged into one in the spool */

struct ks_error *ks_perf_order_init(struct ks_perf_order *order,
				    const struct ks_perf_selection *selection,
				    const struct ks_perf_files *files)
{
	*order = (struct ks_perf_order){ .selection = selection, .files = files };
	ks_perf_spool_init(&order->spool);
	KS_TRY_ALLOC(order->large_record = malloc(MAX_RECORD_SIZE));
	return NULL;
}

static void run_destroy(struct ks_perf_run *run)
{
	if (run)
		free(run->buffer);
	free(run);
}

static void free_runs(ks_heap *heap)
{
	for (size_t i = 0; i < heap->count; i++)
		run_destroy(heap->items[i].sequence);
	free(heap->items);
}

void ks_perf_order_deinit(struct ks_perf_order *order)
{
	run_destroy(order->growing);
	free_runs(&order->waiting);
	free_runs(&order->merging);
	free(order->large_record);
	ks_perf_spool_deinit(&order->spool);
}

static struct ks_heap_entry heap_entry_of(struct ks_perf_run *run)
{
	return (struct ks_heap_entry){ run->entry.time, ks_perf_rank(&run->entry), run };
}

static struct ks_error *read_again(struct ks_perf_order *order, const struct ks_perf_run *run,
				   uint64_t offset, uint8_t *bytes, size_t size)
{
	struct ks_cursor cursor;

	order->bytes_read += size;
	if (run->is_spooled)
		return ks_perf_spool_read(&order->spool, offset, bytes, size);
	cursor = ks_perf_files_cursor(order->files, offset, run->end);
	ks_cursor_read(&cursor, bytes, size);
	return ks_cursor_check(&cursor, "the data, which changed while it was read,");
}

static struct ks_error *refill(struct ks_perf_order *order, struct ks_perf_run *run,
			       uint64_t offset, size_t size, const uint8_t **bytes)
{
	size_t share = BUFFER_BUDGET / (order->merging.count + order->waiting.count);
	size_t capacity = KS_MIN(KS_MIN(share, MAX_BUFFER), run->end - offset);

	run->buffered = 0;
	*bytes = order->large_record;
	if (size > capacity)
		return read_again(order, run, offset, order->large_record, size);
	if (capacity > run->capacity || capacity < run->capacity / 2) {
		free(run->buffer);
		run->capacity = 0;
		KS_TRY_ALLOC(run->buffer = malloc(capacity));
		run->capacity = (uint32_t)capacity;
	}
	KS_TRY(read_again(order, run, offset, run->buffer, capacity));
	run->buffer_offset = offset;
	run->buffered = (uint32_t)capacity;
	*bytes = run->buffer;
	return NULL;
}

/* Borrows `size` bytes of a run, until the next call. */
static inline struct ks_error *view(struct ks_perf_order *order, struct ks_perf_run *run,
				    uint64_t offset, size_t size, const uint8_t **bytes)
{
	if (KS_UNLIKELY(offset < run->buffer_offset ||
			offset + size > run->buffer_offset + run->buffered))
		return refill(order, run, offset, size, bytes);
	*bytes = run->buffer + (offset - run->buffer_offset);
	return NULL;
}

/* In the spool, each record follows its entry. */
static struct ks_error *advance_in_spool(struct ks_perf_order *order, struct ks_perf_run *run)
{
	const uint8_t *bytes;

	run->offset += run->entry.size;
	if (run->offset == run->end)
		return NULL;
	KS_TRY(view(order, run, run->offset, sizeof(run->entry), &bytes));
	memcpy(&run->entry, bytes, sizeof(run->entry));
	run->offset += sizeof(run->entry);
	return NULL;
}

static inline struct ks_error *advance_in_file(struct ks_perf_order *order, struct ks_perf_run *run)
{
	uint64_t offset = run->offset + run->entry.size;

	while (offset < run->end) {
		struct record_header header;
		const uint8_t *record;

		KS_TRY(view(order, run, offset, RECORD_HEADER_SIZE, &record));
		header = record_header_at(record, order->selection->swap);
		if (KS_UNLIKELY(header.size < RECORD_HEADER_SIZE))
			return ks_error_input(
				"the data changed at byte %" PRIu64 " while it was read", offset);
		KS_TRY(view(order, run, offset, header.size, &record));
		if (ks_perf_examine(order->selection, record, header, &run->entry) ==
			    KS_PERF_KEEP &&
		    !(header.type == RECORD_SAMPLE &&
		      ks_perf_window_skims(order->selection->window, &run->entry)))
			break;
		offset += header.size;
	}
	run->offset = run->entry.position = offset;
	return NULL;
}

/* Moves the heap's first run on to its next record. */
static inline struct ks_error *advance(struct ks_perf_order *order, ks_heap *heap)
{
	struct ks_perf_run *run = heap->items[0].sequence;
	uint64_t offset = run->offset;

	KS_TRY(run->is_spooled ? advance_in_spool(order, run) : advance_in_file(order, run));
	order->bytes_merged += run->offset - offset;
	if (run->offset < run->end) {
		ks_heap_replace_first(heap, heap_entry_of(run));
	} else {
		ks_heap_remove_first(heap);
		run_destroy(run);
	}
	return NULL;
}

static struct ks_error *begin_run(struct ks_perf_order *order, const struct ks_perf_entry *entry,
				  bool is_spooled)
{
	uint64_t offset =
		is_spooled ? ks_perf_spool_end(&order->spool) + sizeof(*entry) : entry->position;

	KS_TRY_ALLOC(order->growing = malloc(sizeof(*order->growing)));
	*order->growing = (struct ks_perf_run){
		.entry = *entry,
		.offset = offset,
		.end = offset + entry->size,
		.is_spooled = is_spooled,
	};
	order->last = *entry;
	return NULL;
}

static struct ks_error *move_growing_run(struct ks_perf_order *order, ks_heap *heap)
{
	KS_TRY_ALLOC(ks_heap_add(heap, heap_entry_of(order->growing)));
	order->bytes_added += order->growing->end - order->growing->offset;
	order->growing = NULL;
	return NULL;
}

static struct ks_error *spool_record(struct ks_perf_order *order, const struct ks_perf_entry *entry,
				     const uint8_t *record)
{
	if (!order->growing)
		KS_TRY(begin_run(order, entry, true));
	KS_TRY(ks_perf_spool_append(&order->spool, entry, sizeof(*entry)));
	KS_TRY(ks_perf_spool_append(&order->spool, record, entry->size));
	order->growing->end = ks_perf_spool_end(&order->spool);
	order->last = *entry;
	return NULL;
}

static struct ks_error *merge_into_spool(struct ks_perf_order *order, ks_heap *heap)
{
	while (heap->count) {
		struct ks_perf_run *run = heap->items[0].sequence;
		const uint8_t *record;

		KS_TRY(view(order, run, run->offset, run->entry.size, &record));
		KS_TRY(spool_record(order, &run->entry, record));
		KS_TRY(advance(order, heap));
	}
	return move_growing_run(order, &order->merging);
}

struct ks_error *ks_perf_order_end_run(struct ks_perf_order *order)
{
	if (order->growing)
		KS_TRY(move_growing_run(order, &order->waiting));
	if (order->waiting.count >= MAX_RUNS)
		KS_TRY(merge_into_spool(order, &order->waiting));
	if (order->merging.count >= MAX_RUNS)
		KS_TRY(merge_into_spool(order, &order->merging));
	return NULL;
}

struct ks_error *ks_perf_order_begin_run_in_file(struct ks_perf_order *order,
						 const struct ks_perf_entry *entry)
{
	KS_TRY(ks_perf_order_end_run(order));
	return begin_run(order, entry, false);
}

struct ks_error *ks_perf_order_add_copy(struct ks_perf_order *order,
					const struct ks_perf_entry *entry, const uint8_t *record)
{
	if (order->growing && !(order->growing->is_spooled && ks_perf_follows(entry, &order->last)))
		KS_TRY(ks_perf_order_end_run(order));
	return spool_record(order, entry, record);
}

static uint64_t first_needed(const struct ks_perf_run *run, uint64_t position)
{
	return run && run->is_spooled ? KS_MIN(run->offset, position) : position;
}

static void forget_merged_records(struct ks_perf_order *order)
{
	uint64_t position = first_needed(order->growing, ks_perf_spool_end(&order->spool));

	for (size_t i = 0; i < order->waiting.count; i++)
		position = first_needed(order->waiting.items[i].sequence, position);
	for (size_t i = 0; i < order->merging.count; i++)
		position = first_needed(order->merging.items[i].sequence, position);
	ks_perf_spool_forget(&order->spool, position);
}

struct ks_error *ks_perf_order_release(struct ks_perf_order *order, uint64_t limit)
{
	ks_heap *waiting = &order->waiting;

	if (order->growing && order->growing->entry.time <= limit)
		KS_TRY(ks_perf_order_end_run(order));
	if (limit != order->limit || (waiting->count && waiting->items[0].time <= limit))
		forget_merged_records(order);
	order->limit = limit;
	while (waiting->count && waiting->items[0].time <= limit) {
		KS_TRY_ALLOC(ks_heap_add(&order->merging, waiting->items[0]));
		ks_heap_remove_first(waiting);
	}
	return NULL;
}

struct ks_error *ks_perf_order_take(struct ks_perf_order *order, const struct ks_perf_entry **entry,
				    const uint8_t **record)
{
	ks_heap *heap = &order->merging;
	struct ks_perf_run *run;

	if (order->has_taken_first)
		KS_TRY(advance(order, heap));
	order->has_taken_first = heap->count && heap->items[0].time <= order->limit;
	if (!order->has_taken_first) {
		*record = NULL;
		return NULL;
	}
	run = heap->items[0].sequence;
	*entry = &run->entry;
	return view(order, run, run->offset, run->entry.size, record);
}
