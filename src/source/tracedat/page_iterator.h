/* Where a trace.dat's reader gets its decoded pages: from the file, or through libtracecmd. */
#pragma once

#include "kstrace/base/workers.h"
#include "source/tracedat/blocks.h"

struct ks_page_iterator {
	/*
	 * Gives an extent's next page, with corrected times and its position as `key`. Its bytes
	 * stay until that extent's next call. `ended` is set instead when there is none. What
	 * damage cost is part of the `lost` of the page after it.
	 */
	struct ks_error *(*next_page)(struct ks_page_iterator *iterator, size_t extent,
				      struct ks_page *page, bool *ended);
	/* Before the extent's first page. NULL if the iterator can only start at the start. */
	void (*seek)(struct ks_page_iterator *iterator, size_t extent,
		     const struct ks_block_mark *mark);
	void (*destroy)(struct ks_page_iterator *iterator);
	double progress;
};

/* `workers` may be NULL. */
struct ks_error *ks_file_pages_create(const struct ks_layout *layout, struct ks_workers *workers,
				      struct ks_page_iterator **iterator);

/*
 * With `prefers_original`, libtracecmd reads the user's file if it is sound and the library can.
 * Otherwise it reads a copy, which also bounds its memory: it keeps all that it decompresses.
 */
struct ks_error *ks_library_pages_create(const struct ks_layout *layout, bool prefers_original,
					 struct ks_page_iterator **iterator);
