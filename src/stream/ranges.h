/* Sets of numbers and time ranges, as the command line spells them. */
#pragma once

#include <stdint.h>

#include "kstrace/base/cleanup.h"
#include "kstrace/base/error.h"
#include "kstrace/base/vector.h"

struct ks_range {
	uint64_t first;
	uint64_t last;
};

/* A zeroed set allows every number. */
typedef KS_VECTOR(struct ks_range) ks_ranges;

static inline void ks_ranges_deinit(ks_ranges *ranges)
{
	free(ranges->items);
}

#define KS_AUTORANGES KS_CLEANUP(ks_ranges_deinit) ks_ranges

/* Gives the number times ten to the power of `decimals`, exactly, and moves `text` past it. */
bool ks_parse_decimal(const char **text, unsigned decimals, uint64_t *value);

/* "0,2-3" */
struct ks_error *ks_ranges_add_list(ks_ranges *ranges, const char *text);

/* "A,B", where either may be missing, and the numbers have up to `decimals` decimals. */
struct ks_error *ks_ranges_add_span(ks_ranges *ranges, const char *text, unsigned decimals);

/* The smallest range that holds all of a set that is not zeroed. */
struct ks_range ks_ranges_hull(const ks_ranges *ranges);

static inline bool ks_ranges_overlap(const ks_ranges *ranges, uint64_t first, uint64_t last)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (first <= ranges->items[i].last && last >= ranges->items[i].first)
			return true;
	return !ranges->count;
}

static inline bool ks_ranges_allow(const ks_ranges *ranges, uint64_t value)
{
	return ks_ranges_overlap(ranges, value, value);
}
