/* The page reader: decodes the file's pages itself, in bounded memory. */
#include "source/tracedat/lost_events.h"
#include "source/tracedat/page_iterator.h"
#include "source/tracedat/read_ahead.h"

struct extent_state {
	struct ks_block_reader reader;
	struct ks_block block;
	size_t next_page; /* in bytes, within the block */
	bool follows_damage;
	struct ks_lost_events lost;
	bool has_reported_end;
};

struct file_pages {
	struct ks_page_iterator iterator;
	const struct ks_layout *layout;
	struct ks_block_workspace workspace;
	struct ks_read_ahead *ahead; /* or NULL */
	double total_size;
	struct extent_state extents[];
};

static struct ks_error *next_block(struct file_pages *iterator, struct extent_state *state)
{
	uint64_t before = state->reader.cursor.position;

	if (iterator->ahead)
		KS_TRY(ks_read_ahead_next(iterator->ahead, &state->reader, &iterator->workspace,
					  &state->block));
	else
		KS_TRY(ks_block_reader_next(&state->reader, &iterator->workspace, &state->block));
	ks_lost_events_add_block(&state->lost, &state->reader, &state->block);
	iterator->iterator.progress +=
		(double)(state->reader.cursor.position - before) / iterator->total_size;
	state->next_page = 0;
	state->follows_damage |= state->block.follows_damage;
	return NULL;
}

/* Before the end, a page without records carries the losses that only the statistics know. */
static struct ks_error *end_extent(struct file_pages *iterator, struct extent_state *state,
				   struct ks_page *page, bool *ended)
{
	page->records.count = 0;
	page->lost = 0;
	if (!state->has_reported_end)
		KS_TRY(ks_lost_events_at_end(&state->lost, &iterator->workspace, &page->lost));
	state->has_reported_end = true;
	*ended = !page->lost;
	return NULL;
}

static struct ks_error *next_page(struct ks_page_iterator *base, size_t index, struct ks_page *page,
				  bool *ended)
{
	struct file_pages *iterator = KS_CONTAINER_OF(base, struct file_pages, iterator);
	struct extent_state *state = &iterator->extents[index];
	const struct ks_block *block = &state->block;
	bool follows_damage;

	if (state->next_page >= block->pages.size)
		KS_TRY(next_block(iterator, state));
	*ended = false;
	if (!block->pages.size)
		return end_extent(iterator, state, page, ended);
	follows_damage = state->follows_damage;
	KS_TRY(ks_block_decode_page(&state->reader, block, &state->next_page, page,
				    &state->follows_damage));
	if (!follows_damage)
		return ks_lost_events_fill_in(&state->lost, &iterator->workspace, page);
	page->lost = KS_UNKNOWN_COUNT;
	return NULL;
}

static void seek(struct ks_page_iterator *base, size_t index, const struct ks_block_mark *mark)
{
	struct file_pages *iterator = KS_CONTAINER_OF(base, struct file_pages, iterator);

	ks_block_reader_seek(&iterator->extents[index].reader, mark);
}

static void destroy(struct ks_page_iterator *base)
{
	struct file_pages *iterator = KS_CONTAINER_OF(base, struct file_pages, iterator);

	for (size_t i = 0; i < iterator->layout->extents.count; i++)
		ks_buffer_deinit(&iterator->extents[i].block.pages);
	ks_read_ahead_destroy(iterator->ahead);
	ks_block_workspace_deinit(&iterator->workspace);
	free(iterator);
}

struct ks_error *ks_file_pages_create(const struct ks_layout *layout, struct ks_workers *workers,
				      struct ks_page_iterator **created)
{
	size_t count = layout->extents.count;
	KS_AUTOFREE struct file_pages *iterator =
		calloc(1, sizeof(*iterator) + count * sizeof(iterator->extents[0]));

	KS_TRY_ALLOC(iterator);
	iterator->iterator = (struct ks_page_iterator){ .next_page = next_page,
							.seek = seek,
							.destroy = destroy };
	iterator->layout = layout;
	for (size_t i = 0; i < count; i++) {
		ks_block_reader_init(&iterator->extents[i].reader, layout, i);
		ks_lost_events_init(&iterator->extents[i].lost, layout, i);
		iterator->total_size += (double)layout->extents.items[i].size;
	}
	KS_TRY(ks_read_ahead_create(layout, workers, &iterator->ahead));
	*created = &KS_STEAL(iterator)->iterator;
	return NULL;
}
