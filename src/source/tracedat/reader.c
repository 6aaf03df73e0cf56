/* One pass over a trace.dat: merges the lanes of all its CPUs and instances by time. */
#include "kstrace/base/heap.h"
#include "source/ring/lane.h"
#include "source/tracedat/feed.h"
#include "source/tracedat/tracedat.h"

/* A read returns after so many pages, even if none of their events was wanted. */
#define PAGES_PER_READ 2048

struct extent_lane {
	struct ks_lane lane;
	bool has_ended;
};

struct reader {
	struct ks_reader reader;
	const struct ks_tracedat *file;
	struct ks_feed *feed;
	struct ks_lane_context context;
	struct ks_page page;
	ks_heap heap;
	size_t lane_count;
	struct extent_lane lanes[];
};

static struct ks_error *refill(struct reader *reader, struct extent_lane *extent)
{
	struct ks_page *page = &reader->page;

	KS_TRY(ks_lane_release_page(&extent->lane));
	KS_TRY(reader->feed->next_page(reader->feed, (size_t)(extent - reader->lanes), page,
				       &extent->has_ended));
	if (extent->has_ended)
		return ks_lane_flush(&extent->lane);
	page->key = ks_record_key(reader->file->input->index, page->key);
	return ks_lane_add_page(&extent->lane, page);
}

static struct ks_error *read_batch(struct ks_reader *base, struct ks_batch *batch, bool *ended)
{
	struct reader *reader = KS_CONTAINER_OF(base, struct reader, reader);
	ks_heap *heap = &reader->heap;

	for (int pages = 0; heap->count && pages < PAGES_PER_READ && !ks_batch_is_full(batch);) {
		struct ks_heap_entry first = heap->items[0];
		struct extent_lane *extent = first.sequence;

		if (ks_lane_has_record(&extent->lane)) {
			KS_TRY(ks_lane_deliver(&extent->lane, batch));
		} else if (extent->has_ended) {
			ks_heap_remove_first(heap);
			continue;
		} else {
			KS_TRY(refill(reader, extent));
			pages++;
		}
		first.time = ks_lane_time(&extent->lane);
		ks_heap_replace_first(heap, first);
	}
	batch->progress = KS_MIN(reader->feed->progress, 1);
	*ended = !heap->count;
	return NULL;
}

static void destroy(struct ks_reader *base)
{
	struct reader *reader = KS_CONTAINER_OF(base, struct reader, reader);

	for (size_t i = 0; i < reader->lane_count; i++)
		ks_lane_deinit(&reader->lanes[i].lane);
	if (reader->feed)
		reader->feed->destroy(reader->feed);
	ks_tasks_destroy(reader->context.tasks);
	free(reader->page.records.items);
	free(reader->heap.items);
	free(reader);
}

static struct ks_error *prepare(struct reader *reader)
{
	const struct ks_tracedat *file = reader->file;
	const struct ks_layout *layout = &file->layout;

	KS_TRY(ks_tasks_create(file->catalog, !reader->context.plan->ignores_comms,
			       &reader->context.tasks));
	KS_TRY(ks_tasks_add_saved_names(reader->context.tasks, layout->data.saved_names));
	for (size_t i = 0; i < reader->lane_count; i++) {
		const struct ks_extent *extent = &layout->extents.items[i];
		struct ks_lane *lane = &reader->lanes[i].lane;

		lane->context = &reader->context;
		lane->instance = layout->rings.items[extent->ring].instance;
		lane->cpu = (int32_t)extent->cpu;
		KS_TRY_ALLOC(
			ks_heap_add(&reader->heap, (struct ks_heap_entry){ 0, ks_lane_rank(lane),
									   &reader->lanes[i] }));
	}
	if (file->uses_library)
		return ks_library_feed_create(layout, &reader->feed);
	return ks_page_feed_create(layout, &reader->feed);
}

struct ks_error *ks_tracedat_start(struct ks_source *source, const struct ks_plan *plan,
				   struct ks_reader **started)
{
	struct ks_tracedat *file = KS_CONTAINER_OF(source, struct ks_tracedat, source);
	size_t count = file->layout.extents.count;
	struct reader *reader = calloc(1, sizeof(*reader) + count * sizeof(reader->lanes[0]));
	struct ks_error *error;

	KS_TRY_ALLOC(reader);
	reader->reader = (struct ks_reader){ read_batch, destroy };
	reader->file = file;
	reader->lane_count = count;
	reader->context = (struct ks_lane_context){ .types = &file->types,
						    .plan = plan,
						    .notes = &file->catalog->notes };
	error = prepare(reader);
	if (error)
		destroy(&reader->reader);
	else
		*started = &reader->reader;
	return error;
}
