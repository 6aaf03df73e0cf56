/* The page reader: decodes the file's pages itself, in bounded memory. */
#include <inttypes.h>

#include "source/tracedat/blocks.h"
#include "source/tracedat/feed.h"

struct extent_state {
	struct ks_block_reader reader;
	struct ks_block block;
	size_t next_page; /* in bytes, within the block */
	bool follows_damage;
};

struct page_feed {
	struct ks_feed feed;
	const struct ks_layout *layout;
	struct ks_block_tools tools;
	double total_size;
	struct extent_state extents[];
};

static uint64_t scale_tsc(uint64_t cycles, uint32_t multiplier, uint32_t shift)
{
	return ((cycles & UINT32_MAX) * multiplier >> shift) +
	       ((cycles >> 32) * multiplier << (32 - shift));
}

static void correct_times(const struct ks_layout *layout, struct ks_page *page)
{
	if (!layout->tsc_multiplier && !layout->ts_offset)
		return;
	for (size_t i = 0; i < page->records.count; i++) {
		uint64_t *ts = &page->records.items[i].ts;

		if (layout->tsc_multiplier)
			*ts = scale_tsc(*ts, layout->tsc_multiplier, layout->tsc_shift);
		*ts += layout->ts_offset;
	}
}

static struct ks_error *next_block(struct page_feed *feed, struct extent_state *state)
{
	uint64_t before = state->reader.cursor.position;

	KS_TRY(ks_block_reader_next(&state->reader, &feed->tools, &state->block));
	feed->feed.progress += (double)(state->reader.cursor.position - before) / feed->total_size;
	state->next_page = 0;
	state->follows_damage |= state->block.follows_damage;
	return NULL;
}

static struct ks_error *next_page(struct ks_feed *base, size_t index, struct ks_page *page,
				  bool *ended)
{
	struct page_feed *feed = KS_CONTAINER_OF(base, struct page_feed, feed);
	const struct ks_extent *extent = &feed->layout->extents.items[index];
	const struct ks_ring *ring = &feed->layout->rings.items[extent->ring];
	struct extent_state *state = &feed->extents[index];
	const struct ks_block *block = &state->block;
	struct ks_error *damage;

	if (state->next_page >= block->pages.size)
		KS_TRY(next_block(feed, state));
	*ended = !block->pages.size;
	if (*ended)
		return NULL;
	page->bytes = (const uint8_t *)block->pages.data + state->next_page;
	page->key = block->position + state->next_page;
	page->file_offset = block->file_offset + (ring->is_packed ? 0 : state->next_page);
	damage = ks_page_decode(page, ring->page_format, block->pages.size - state->next_page);
	/* Tools that take pages out of a crash dump leave old data in them. */
	if (!damage && feed->layout->recorder_version)
		damage = ks_page_check_rest(page, ring->page_format,
					    block->pages.size - state->next_page);
	state->next_page += ring->page_format.size;
	correct_times(feed->layout, page);
	if (state->follows_damage)
		page->lost = KS_UNKNOWN_COUNT;
	state->follows_damage = damage != NULL;
	if (!damage)
		return NULL;
	return ks_extent_absorb(feed->layout, extent,
				ks_error_wrap(damage, "%s at byte %" PRIu64,
					      ring->is_packed ? "a page in the chunk" : "the page",
					      page->file_offset));
}

static void destroy(struct ks_feed *base)
{
	struct page_feed *feed = KS_CONTAINER_OF(base, struct page_feed, feed);

	for (size_t i = 0; i < feed->layout->extents.count; i++)
		ks_buffer_deinit(&feed->extents[i].block.pages);
	ks_block_tools_deinit(&feed->tools);
	free(feed);
}

struct ks_error *ks_page_feed_create(const struct ks_layout *layout, struct ks_feed **created)
{
	size_t count = layout->extents.count;
	struct page_feed *feed = calloc(1, sizeof(*feed) + count * sizeof(feed->extents[0]));

	KS_TRY_ALLOC(feed);
	feed->feed = (struct ks_feed){ .next_page = next_page, .destroy = destroy };
	feed->layout = layout;
	for (size_t i = 0; i < count; i++) {
		ks_block_reader_init(&feed->extents[i].reader, layout, i);
		feed->total_size += (double)layout->extents.items[i].size;
	}
	*created = &feed->feed;
	return NULL;
}
