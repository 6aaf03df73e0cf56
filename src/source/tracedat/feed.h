/* Where a trace.dat's reader gets its decoded pages: from the file, or through libtracecmd. */
#pragma once

#include "source/tracedat/layout.h"

struct ks_feed {
	/*
	 * Gives an extent's next page, with corrected times and its position as `key`. Its bytes
	 * stay until that extent's next call. `ended` is set instead when there is none. What
	 * damage cost is part of the `lost` of the page after it.
	 */
	struct ks_error *(*next_page)(struct ks_feed *feed, size_t extent, struct ks_page *page,
				      bool *ended);
	void (*destroy)(struct ks_feed *feed);
	double progress;
};

struct ks_error *ks_page_feed_create(const struct ks_layout *layout, struct ks_feed **feed);
struct ks_error *ks_library_feed_create(const struct ks_layout *layout, struct ks_feed **feed);
