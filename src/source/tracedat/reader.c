/* One pass over a trace.dat: merges the CPU readers of all its CPUs and instances by time. */
#include "kstrace/base/heap.h"
#include "source/ring/cpu_reader.h"
#include "source/tracedat/earlier_names.h"
#include "source/tracedat/page_iterator.h"

/* A read returns after so many pages, even if none of their events was wanted. */
#define PAGES_PER_READ 2048

struct extent_reader {
	struct ks_cpu_reader cpu_reader;
	uint64_t last_position; /* of its last block that begins in the span; 0 once that is read */
	bool has_ended;
};

struct reader {
	struct ks_reader reader;
	const struct ks_tracedat *file;
	struct ks_page_iterator *iterator;
	struct ks_cpu_reader_context context;
	/* The CPUs outside the window name tasks too. */
	struct ks_cpu_reader_context names_only;
	struct ks_plan empty_plan;
	struct ks_arena arena;

	struct ks_time_span span;
	bool has_reached_span;
	size_t unfinished; /* the extents that have a `last_position` */
	double share;	   /* of the file's data that the pass reads */
	struct ks_page page;
	ks_heap heap;
	size_t cpu_reader_count;
	struct extent_reader cpu_readers[];
};

static struct ks_error *end_extent(const struct reader *reader, struct ks_cpu_reader *cpu_reader)
{
	const struct ks_cpu_statistics *statistics =
		ks_statistics_find(&reader->file->layout.statistics, cpu_reader->instance->name,
				   (uint32_t)cpu_reader->cpu);

	if (statistics) {
		cpu_reader->last_loss_until = statistics->dropped_until;
		cpu_reader->is_last_loss_of_any_cpu = statistics->is_drop_of_any_cpu;
	}
	return ks_cpu_reader_flush(cpu_reader);
}

static struct ks_error *refill(struct reader *reader, struct extent_reader *extent)
{
	struct ks_page *page = &reader->page;

	KS_TRY(ks_cpu_reader_release_page(&extent->cpu_reader));
	KS_TRY(reader->iterator->next_page(reader->iterator, (size_t)(extent - reader->cpu_readers),
					   page, &extent->has_ended));
	if (extent->last_position && (extent->has_ended || page->key >= extent->last_position)) {
		extent->last_position = 0;
		reader->unfinished--;
	}
	if (extent->has_ended)
		return end_extent(reader, &extent->cpu_reader);
	page->key = ks_record_key(reader->file->input->index, page->key);
	return ks_cpu_reader_add_page(&extent->cpu_reader, page);
}

/* The CPUs start at different times before the span, so these records must not name tasks. */
static struct ks_error *skip_to_span(struct reader *reader)
{
	ks_heap *heap = &reader->heap;

	while (heap->count && heap->items[0].time < reader->span.first) {
		struct ks_heap_entry first = heap->items[0];
		struct extent_reader *extent = first.sequence;

		if (ks_cpu_reader_has_record(&extent->cpu_reader)) {
			extent->cpu_reader.next++;
		} else if (extent->has_ended) {
			ks_heap_remove_first(heap);
			continue;
		} else {
			KS_TRY(refill(reader, extent));
		}
		first.time = ks_cpu_reader_time(&extent->cpu_reader);
		ks_heap_replace_first(heap, first);
	}
	reader->has_reached_span = true;
	return NULL;
}

/* For when every CPU's next record is after the span. Only a gap can still reach back into it. */
static struct ks_error *leave_span(struct reader *reader, struct ks_batch *batch)
{
	struct extent_reader *extent = reader->heap.items[0].sequence;
	struct ks_cpu_reader *cpu_reader = &extent->cpu_reader;

	/* A CPU's clock has jumped ahead, and will come back to the span. */
	if (reader->unfinished) {
		reader->span.last = UINT64_MAX;
		return NULL;
	}
	ks_heap_remove_first(&reader->heap);
	if (ks_cpu_reader_has_record(cpu_reader) &&
	    cpu_reader->queue.items[cpu_reader->next].kind == KS_RECORD_GAP)
		return ks_cpu_reader_deliver(cpu_reader, batch);
	return NULL;
}

/* Delivers the first CPU's next record, and those after it that need no look at the heap. */
static struct ks_error *deliver_run(const struct reader *reader, struct ks_cpu_reader *cpu_reader,
				    struct ks_batch *batch)
{
	const ks_heap *heap = &reader->heap;
	uint64_t end = reader->span.last;

	for (size_t child = 1; child <= 2 && child < heap->count; child++)
		end = KS_MIN(end, heap->items[child].time);
	do
		KS_TRY(ks_cpu_reader_deliver(cpu_reader, batch));
	while (ks_cpu_reader_has_record(cpu_reader) && ks_cpu_reader_time(cpu_reader) < end &&
	       !ks_batch_is_full(batch));
	return NULL;
}

static struct ks_error *read_batch(struct ks_reader *base, struct ks_batch *batch, bool *ended)
{
	struct reader *reader = KS_CONTAINER_OF(base, struct reader, reader);
	ks_heap *heap = &reader->heap;

	if (!reader->has_reached_span)
		KS_TRY(skip_to_span(reader));
	for (int pages = 0; heap->count && pages < PAGES_PER_READ && !ks_batch_is_full(batch);) {
		struct ks_heap_entry first = heap->items[0];
		struct extent_reader *extent = first.sequence;

		if (KS_UNLIKELY(first.time > reader->span.last)) {
			KS_TRY(leave_span(reader, batch));
			continue;
		}
		if (ks_cpu_reader_has_record(&extent->cpu_reader)) {
			KS_TRY(deliver_run(reader, &extent->cpu_reader, batch));
		} else if (extent->has_ended) {
			ks_heap_remove_first(heap);
			continue;
		} else {
			KS_TRY(refill(reader, extent));
			pages++;
		}
		first.time = ks_cpu_reader_time(&extent->cpu_reader);
		ks_heap_replace_first(heap, first);
	}
	ks_name_periods_apply(&reader->file->name_periods, batch->records, batch->count);
	batch->progress =
		reader->share > 0 ? KS_MIN(reader->iterator->progress / reader->share, 1) : 1;
	*ended = !heap->count;
	return NULL;
}

static void destroy(struct ks_reader *base)
{
	struct reader *reader = KS_CONTAINER_OF(base, struct reader, reader);

	for (size_t i = 0; i < reader->cpu_reader_count; i++)
		ks_cpu_reader_deinit(&reader->cpu_readers[i].cpu_reader);
	if (reader->iterator)
		reader->iterator->destroy(reader->iterator);
	ks_tasks_destroy(reader->context.tasks);
	ks_arena_deinit(&reader->arena);
	free(reader->page.records.items);
	free(reader->heap.items);
	free(reader);
}

static bool is_in_window(const struct reader *reader, size_t index)
{
	const struct ks_window *window = &reader->context.plan->window;
	const struct ks_layout *layout = &reader->file->layout;
	const struct ks_extent *extent = &layout->extents.items[index];

	return ks_window_has_cpu(window, (int32_t)extent->cpu) &&
	       ks_window_has_instance(window, layout->rings.items[extent->ring].instance->index);
}

static bool learns_names(const struct reader *reader)
{
	const struct ks_type_index *types = reader->context.types;

	for (size_t i = 0; i < types->slots.count; i++)
		if (types->slots.items[i].type &&
		    ks_tasks_learn_from(reader->context.tasks, types->slots.items[i].type_index))
			return true;
	return false;
}

/* Leaves the ranges without marks if the pass has to read every block. */
static struct ks_error *find_ranges(struct reader *reader, struct ks_block_range *ranges)
{
	const struct ks_window *window = &reader->context.plan->window;
	bool needs_all_cpus = learns_names(reader);
	bool is_found = false;

	for (size_t i = 0; i < reader->cpu_reader_count; i++)
		ranges[i].is_skipped = !needs_all_cpus && !is_in_window(reader, i);
	if (window->has_span && reader->iterator->seek)
		KS_TRY(ks_block_index_search(reader->file->index, window->span, ranges, &is_found));
	reader->span = is_found ? window->span : (struct ks_time_span){ 0, UINT64_MAX };
	for (size_t i = 0; !is_found && i < reader->cpu_reader_count; i++)
		ranges[i] = (struct ks_block_range){ .is_skipped = ranges[i].is_skipped };
	return NULL;
}

static struct ks_error *add_extent(struct reader *reader, size_t index,
				   const struct ks_block_range *range)
{
	const struct ks_layout *layout = &reader->file->layout;
	const struct ks_extent *extent = &layout->extents.items[index];
	struct extent_reader *own = &reader->cpu_readers[index];
	struct ks_cpu_reader *cpu_reader = &own->cpu_reader;

	cpu_reader->context = is_in_window(reader, index) ? &reader->context : &reader->names_only;
	cpu_reader->instance = layout->rings.items[extent->ring].instance;
	cpu_reader->cpu = (int32_t)extent->cpu;
	if (range->marks) {
		reader->iterator->seek(reader->iterator, index, &range->marks[range->first]);
		own->last_position = range->marks[range->last].position;
		reader->unfinished += own->last_position != 0;
	}
	KS_TRY_ALLOC(ks_heap_add(&reader->heap,
				 (struct ks_heap_entry){ 0, ks_cpu_reader_rank(cpu_reader), own }));
	return NULL;
}

static struct ks_error *add_extents(struct reader *reader, const struct ks_block_range *ranges)
{
	double total = 0;
	double part = 0;

	for (size_t i = 0; i < reader->cpu_reader_count; i++) {
		const struct ks_block_range *range = &ranges[i];
		double size = (double)reader->file->layout.extents.items[i].size;

		total += size;
		if (range->is_skipped || range->ends_before_span)
			continue;
		part += range->marks ? (double)range->marks[range->last].file_offset -
					       (double)range->marks[range->first].file_offset
				     : size;
		KS_TRY(add_extent(reader, i, range));
	}
	reader->share = total > 0 ? part / total : 0;
	return NULL;
}

static struct ks_error *prepare(struct reader *reader, struct ks_reader **outermost)
{
	const struct ks_tracedat *file = reader->file;
	const struct ks_layout *layout = &file->layout;
	KS_AUTOFREE struct ks_block_range *ranges =
		calloc(reader->cpu_reader_count + 1, sizeof(*ranges));

	KS_TRY_ALLOC(ranges);
	KS_TRY(ks_tasks_create(file->catalog, !reader->context.plan->ignores_comms,
			       &reader->context.tasks));
	KS_TRY_ALLOC(reader->empty_plan.wants =
			     ks_arena_zalloc(&reader->arena, file->catalog->types.count + 1));
	reader->names_only = reader->context;
	reader->names_only.plan = &reader->empty_plan;
	KS_TRY(file->uses_library ? ks_library_pages_create(layout, file->user_chose_library,
							    &reader->iterator)
				  : ks_file_pages_create(layout, reader->context.plan->workers,
							 &reader->iterator));
	KS_TRY(find_ranges(reader, ranges));
	KS_TRY(add_extents(reader, ranges));
	if (reader->span.first && learns_names(reader))
		return ks_add_earlier_names(file, ranges, reader->span.first, reader->context.tasks,
					    outermost);
	return ks_tasks_add_saved_names(reader->context.tasks, layout->data.saved_names);
}

struct ks_error *ks_tracedat_start(struct ks_source *source, const struct ks_plan *plan,
				   struct ks_reader **started)
{
	struct ks_tracedat *file = KS_CONTAINER_OF(source, struct ks_tracedat, source);
	size_t count = file->layout.extents.count;
	struct reader *reader = calloc(1, sizeof(*reader) + count * sizeof(reader->cpu_readers[0]));
	struct ks_error *error;

	KS_TRY_ALLOC(reader);
	reader->reader = (struct ks_reader){ read_batch, destroy };
	reader->file = file;
	reader->cpu_reader_count = count;
	reader->context = (struct ks_cpu_reader_context){ .types = &file->types,
							  .process_maps = file->process_maps,
							  .plan = plan,
							  .notes = &file->catalog->notes };
	*started = &reader->reader;
	error = prepare(reader, started);
	if (error)
		destroy(&reader->reader);
	return error;
}
