/* The sum of a trace's gaps. A zeroed one is empty. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/model/record.h"

struct ks_losses {
	uint64_t gaps;
	uint64_t events;
	uint64_t gaps_of_unknown_size;
};

static inline void ks_losses_add(struct ks_losses *losses, const struct ks_gap *gap)
{
	losses->gaps++;
	if (gap->count == KS_UNKNOWN_COUNT)
		losses->gaps_of_unknown_size++;
	else
		losses->events += (uint64_t)gap->count;
}

/* "3446 events in 4 gaps", or "none". */
void ks_losses_describe(const struct ks_losses *losses, struct ks_buffer *out);
