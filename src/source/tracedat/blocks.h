/* Reads one CPU's pages from the file, a chunk or a few pages at a time, and decompresses them. */
#pragma once

#include "source/tracedat/layout.h"

/* A record's position is its extent's index, then its offset among that extent's pages. */
#define KS_EXTENT_POSITION_BITS 40

/* A zeroed block is empty; ks_buffer_deinit(&block.pages) releases it. */
struct ks_block {
	struct ks_buffer pages; /* only the last may be truncated; none at the extent's end */
	uint64_t position;	/* of the first page */
	uint64_t file_offset;
	bool follows_damage;
};

/* What a thread needs to read blocks, of any extent. Zero it. */
struct ks_block_workspace {
	struct ks_decompressor decompressor;
	struct ks_buffer compressed;
};

void ks_block_workspace_deinit(struct ks_block_workspace *workspace);

struct ks_block_reader {
	const struct ks_layout *layout;
	const struct ks_extent *extent;
	struct ks_cursor cursor;
	uint64_t position;
	uint64_t chunks_left;
	bool has_begun;
	bool has_ended;
};

void ks_block_reader_init(struct ks_block_reader *reader, const struct ks_layout *layout,
			  size_t extent_index);

/* Notes damage and continues after it, if it can. */
struct ks_error *ks_block_reader_next(struct ks_block_reader *reader,
				      struct ks_block_workspace *workspace, struct ks_block *block);

/*
 * For a compressed extent. It reads the next chunk only if that is sound and has up to `max_size`
 * bytes. Otherwise it returns false, notes nothing, and leaves the reader where it was.
 */
bool ks_block_reader_try_chunk(struct ks_block_reader *reader, struct ks_block_workspace *workspace,
			       size_t max_size, struct ks_block *block);

/* Passes over a block without reading its content, and notes damage to its bounds. */
struct ks_error *ks_block_reader_skip(struct ks_block_reader *reader);

/* A reader's place between two blocks. */
struct ks_block_mark {
	uint64_t file_offset;
	uint64_t position;
	uint64_t chunks_left;
};

struct ks_block_mark ks_block_reader_mark(const struct ks_block_reader *reader);

/* For a reader that has read nothing yet. */
void ks_block_reader_seek(struct ks_block_reader *reader, const struct ks_block_mark *mark);

/*
 * Decodes the page at `*offset` in a block of this reader, corrects its times, and moves `*offset`
 * on. It notes damage; the records before that are there all the same.
 */
struct ks_error *ks_block_decode_page(const struct ks_block_reader *reader,
				      const struct ks_block *block, size_t *offset,
				      struct ks_page *page, bool *is_damaged);

/* Consumes `error`, and notes it as damage to this extent if it is a KS_ERROR_INPUT. */
struct ks_error *ks_extent_absorb(const struct ks_layout *layout, const struct ks_extent *extent,
				  struct ks_error *error);
