#include "source/tracedat/blocks.h"

#include <inttypes.h>

#define PLAIN_BLOCK_SIZE (64U << 10)
#define CHUNK_HEADER_SIZE 8

void ks_block_workspace_deinit(struct ks_block_workspace *workspace)
{
	ks_decompressor_deinit(&workspace->decompressor);
	ks_buffer_deinit(&workspace->compressed);
}

void ks_block_reader_init(struct ks_block_reader *reader, const struct ks_layout *layout,
			  size_t extent_index)
{
	const struct ks_extent *extent = &layout->extents.items[extent_index];

	*reader = (struct ks_block_reader){
		.layout = layout,
		.extent = extent,
		.cursor = ks_layout_cursor(layout, extent->offset),
		.position = (uint64_t)extent_index << KS_EXTENT_POSITION_BITS,
	};
}

struct ks_error *ks_extent_absorb(const struct ks_layout *layout, const struct ks_extent *extent,
				  struct ks_error *error)
{
	const char *name = layout->rings.items[extent->ring].name;

	return ks_notes_absorb(layout->notes, layout->path,
			       ks_error_wrap(error, "CPU %u%s%s", extent->cpu,
					     *name ? " of instance " : "", name));
}

static const struct ks_ring *ring_of(const struct ks_block_reader *reader)
{
	return &reader->layout->rings.items[reader->extent->ring];
}

static uint64_t end_of(const struct ks_block_reader *reader)
{
	return reader->extent->offset + reader->extent->size;
}

/* Without a `block`, this and read_chunk() only move on. */
static struct ks_error *read_plain(struct ks_block_reader *reader, struct ks_block *block)
{
	struct ks_cursor *cursor = &reader->cursor;
	uint64_t size = KS_MAX(PLAIN_BLOCK_SIZE, ring_of(reader)->page_format.size);

	if (cursor->position == end_of(reader)) {
		reader->has_ended = true;
		return NULL;
	}
	size = KS_MIN(size, end_of(reader) - cursor->position);
	if (ks_cursor_left(cursor))
		size = KS_MIN(size, ks_cursor_left(cursor));
	reader->position += size;
	KS_TRY_ALLOC(!block || ks_buffer_reserve(&block->pages, size));
	if (!block)
		ks_cursor_skip(cursor, size);
	else if (ks_cursor_read(cursor, block->pages.data, size))
		block->pages.size = size;
	reader->has_ended = cursor->failed;
	return ks_cursor_check(cursor, "its data");
}

/* Some versions of trace-cmd count the number of chunks into the extent's size, and some do not. */
static struct ks_error *end_chunks(struct ks_block_reader *reader)
{
	uint64_t position = reader->cursor.position;

	if (position == end_of(reader) || position == end_of(reader) + KS_CHUNK_COUNT_SIZE)
		return NULL;
	return ks_error_input("its chunks end at byte %" PRIu64 ", but its data at byte %" PRIu64,
			      position, end_of(reader));
}

static struct ks_error *read_chunk(struct ks_block_reader *reader,
				   struct ks_block_workspace *workspace, size_t max_size,
				   struct ks_block *block)
{
	struct ks_cursor *cursor = &reader->cursor;
	uint8_t header[CHUNK_HEADER_SIZE];
	uint64_t file_offset;
	size_t compressed_size;
	size_t size;

	if (!reader->has_begun)
		reader->chunks_left = ks_cursor_number(cursor, KS_CHUNK_COUNT_SIZE);
	reader->has_begun = true;
	/* Without a sound header, the next chunk cannot be found. */
	reader->has_ended = true;
	if (!reader->chunks_left && !cursor->failed)
		return end_chunks(reader);
	reader->chunks_left--;
	file_offset = cursor->position;
	ks_cursor_read(cursor, header, sizeof(header));
	compressed_size = ks_load32(header, cursor->swap);
	size = ks_load32(header + 4, cursor->swap);
	if (!cursor->failed && (!compressed_size || compressed_size > max_size || size > max_size))
		return ks_error_input("the chunk at byte %" PRIu64
				      " has impossible sizes (the limit is %zu MiB)",
				      file_offset, max_size >> 20);
	KS_TRY_ALLOC(!block || compressed_size > ks_cursor_left(cursor) ||
		     (ks_buffer_reserve(&workspace->compressed, compressed_size) &&
		      ks_buffer_reserve(&block->pages, size)));
	if (!block || compressed_size > ks_cursor_left(cursor))
		ks_cursor_skip(cursor, compressed_size);
	else
		ks_cursor_read(cursor, workspace->compressed.data, compressed_size);
	KS_TRY(ks_cursor_check(cursor, "its data"));
	reader->has_ended = false;
	/* Also if it cannot be decompressed: positions must not depend on other chunks. */
	reader->position += size;
	if (!block)
		return NULL;
	block->file_offset = file_offset;
	workspace->decompressor.algorithm = reader->layout->algorithm;
	KS_TRY(ks_error_wrap(
		ks_decompress_block(
			&workspace->decompressor,
			(struct ks_bytes){ (uint8_t *)workspace->compressed.data, compressed_size },
			block->pages.data, size),
		"the chunk at byte %" PRIu64 " cannot be decompressed", block->file_offset));
	block->pages.size = size;
	return NULL;
}

struct ks_error *ks_block_reader_next(struct ks_block_reader *reader,
				      struct ks_block_workspace *workspace, struct ks_block *block)
{
	block->pages.size = 0;
	block->position = reader->position;
	block->follows_damage = false;
	while (!block->pages.size && !reader->has_ended) {
		struct ks_error *error;

		block->position = reader->position;
		block->file_offset = reader->cursor.position;
		error = ring_of(reader)->is_compressed
				? read_chunk(reader, workspace, KS_MAX_CHUNK_SIZE, block)
				: read_plain(reader, block);
		block->follows_damage |= error != NULL;
		KS_TRY(ks_extent_absorb(reader->layout, reader->extent, error));
	}
	return NULL;
}

bool ks_block_reader_try_chunk(struct ks_block_reader *reader, struct ks_block_workspace *workspace,
			       size_t max_size, struct ks_block *block)
{
	struct ks_block_reader moved = *reader;
	KS_AUTO(ks_error) *error = NULL;

	block->pages.size = 0;
	block->position = reader->position;
	block->follows_damage = false;
	error = read_chunk(&moved, workspace, KS_MIN(max_size, KS_MAX_CHUNK_SIZE), block);
	if (error || !block->pages.size)
		return false;
	*reader = moved;
	return true;
}

struct ks_error *ks_block_reader_skip(struct ks_block_reader *reader)
{
	return ks_extent_absorb(reader->layout, reader->extent,
				ring_of(reader)->is_compressed
					? read_chunk(reader, NULL, KS_MAX_CHUNK_SIZE, NULL)
					: read_plain(reader, NULL));
}

struct ks_block_mark ks_block_reader_mark(const struct ks_block_reader *reader)
{
	return (struct ks_block_mark){ reader->cursor.position, reader->position,
				       reader->chunks_left };
}

void ks_block_reader_seek(struct ks_block_reader *reader, const struct ks_block_mark *mark)
{
	reader->cursor = ks_layout_cursor(reader->layout, mark->file_offset);
	reader->position = mark->position;
	reader->chunks_left = mark->chunks_left;
	reader->has_begun = mark->file_offset != reader->extent->offset;
}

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

/*
 * The kernel hands trace-cmd only pages that have content. Tools that take a ring buffer out of a
 * crash dump also write its unused pages.
 */
static bool is_zeroed(const struct ks_layout *layout, const struct ks_page *page)
{
	return layout->recorder_version && !page->ts && !page->lost && !page->records.count;
}

struct ks_error *ks_block_decode_page(const struct ks_block_reader *reader,
				      const struct ks_block *block, size_t *offset,
				      struct ks_page *page, bool *is_damaged)
{
	const struct ks_ring *ring = ring_of(reader);
	struct ks_error *damage;

	page->bytes = (const uint8_t *)block->pages.data + *offset;
	page->key = block->position + *offset;
	page->file_offset = block->file_offset + (ring->is_compressed ? 0 : *offset);
	damage = ks_page_decode(page, ring->page_format, block->pages.size - *offset);
	if (!damage && is_zeroed(reader->layout, page))
		damage = ks_error_input("its header is all zeros");
	*offset += ring->page_format.size;
	correct_times(reader->layout, page);
	*is_damaged = damage != NULL;
	if (!damage)
		return NULL;
	return ks_extent_absorb(
		reader->layout, reader->extent,
		ks_error_wrap(damage, "%s at byte %" PRIu64,
			      ring->is_compressed ? "a page in the chunk" : "the page",
			      page->file_offset));
}
