/*
 * Statistics of values that are not negative, in bounded memory. Count, total and extremes are
 * exact. So are percentiles, below KS_EXACT_COUNT values; later they can be up to 0.1% too low.
 */
#pragma once

#include <stdint.h>

#include "kstrace/base/error.h"
#include "kstrace/base/vector.h"

#define KS_EXACT_COUNT 65536
#define KS_BIT_LENGTHS 65

/* A signed number of 128 bits, which no sum of a trace's values overflows. */
struct ks_sum {
	uint64_t low;
	int64_t high;
};

static inline void ks_sum_add(struct ks_sum *sum, uint64_t value, bool is_negative)
{
	sum->low += value;
	sum->high += (sum->low < value) - is_negative;
}

struct ks_totals {
	uint64_t count;
	struct ks_sum sum;
	uint64_t least;
	uint64_t greatest;
};

static inline void ks_totals_add(struct ks_totals *totals, uint64_t value)
{
	totals->least = totals->count++ ? KS_MIN(totals->least, value) : value;
	totals->greatest = KS_MAX(totals->greatest, value);
	ks_sum_add(&totals->sum, value, false);
}

/* A zeroed one is empty. At most one of its vectors has items. */
struct ks_distribution {
	struct ks_totals totals;
	KS_VECTOR(uint64_t) exact;   /* the values, while they are few */
	KS_VECTOR(uint64_t) rounded; /* later, how many each bucket has */
};

void ks_distribution_deinit(struct ks_distribution *distribution);

struct ks_error *ks_distribution_add_rounded(struct ks_distribution *distribution, uint64_t value);

static inline struct ks_error *ks_distribution_add(struct ks_distribution *distribution,
						   uint64_t value)
{
	if (distribution->totals.count + 1 >= KS_EXACT_COUNT)
		return ks_distribution_add_rounded(distribution, value);
	KS_TRY_ALLOC(KS_PUSH(&distribution->exact, value));
	ks_totals_add(&distribution->totals, value);
	return NULL;
}

/* Adds all values of `other`. */
struct ks_error *ks_distribution_update(struct ks_distribution *distribution,
					const struct ks_distribution *other);

/* The value at that place in ascending order, counted from 1 up to the count. */
uint64_t ks_distribution_at_rank(const struct ks_distribution *distribution, uint64_t rank);

/* How many values need 0, 1, 2 and so on bits. */
void ks_distribution_count_bits(const struct ks_distribution *distribution,
				uint64_t counts[KS_BIT_LENGTHS]);
