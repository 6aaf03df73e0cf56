#include "kstrace/sink/distribution.h"

#include <stdlib.h>
#include <string.h>

#define KEPT_BITS 11
#define COARSE_BITS 5
#define COARSE_BUCKETS ((64 - COARSE_BITS + 2) << (COARSE_BITS - 1))
#define DIGIT_BITS 8

static unsigned bit_length(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* Small values have a bucket each. After them, each power of two has the same number of buckets. */
static size_t bucket_of(uint64_t value, unsigned kept_bits)
{
	unsigned excess = bit_length(value >> kept_bits);

	return ((size_t)excess << (kept_bits - 1)) + (size_t)(value >> excess);
}

/* In so many low bits the values of the bucket differ. */
static unsigned dropped_bits(size_t bucket, unsigned kept_bits)
{
	return bucket >> kept_bits ? (unsigned)(bucket >> (kept_bits - 1)) - 1 : 0;
}

static uint64_t least_in(size_t bucket, unsigned kept_bits)
{
	size_t excess = dropped_bits(bucket, kept_bits);

	return (uint64_t)(bucket - (excess << (kept_bits - 1))) << excess;
}

void ks_distribution_deinit(struct ks_distribution *self)
{
	free(self->recent.items);
	free(self->rounded.items);
	*self = (struct ks_distribution){ 0 };
}

static struct ks_error *provide_buckets(struct ks_distribution *self, size_t count)
{
	KS_TRY_ALLOC(KS_RESERVE(&self->rounded, count));
	while (self->rounded.count < count)
		self->rounded.items[self->rounded.count++] = 0;
	return NULL;
}

struct ks_error *ks_distribution_round(struct ks_distribution *self)
{
	KS_TRY(provide_buckets(self, bucket_of(self->totals.greatest, KEPT_BITS) + 1));
	for (size_t i = 0, count = self->recent.count; i < count; i++)
		self->rounded.items[bucket_of(self->recent.items[i], KEPT_BITS)]++;
	self->recent.count = 0;
	return NULL;
}

struct ks_error *ks_distribution_update(struct ks_distribution *self,
					const struct ks_distribution *other)
{
	const struct ks_totals more = other->totals;
	struct ks_totals *totals = &self->totals;
	size_t count = other->recent.count;

	if (!more.count)
		return NULL;
	KS_TRY(provide_buckets(self, other->rounded.count));
	KS_TRY_ALLOC(KS_RESERVE(&self->recent, self->recent.count + count));
	for (size_t i = 0; i < other->rounded.count; i++)
		self->rounded.items[i] += other->rounded.items[i];
	if (count)
		memcpy(self->recent.items + self->recent.count, other->recent.items,
		       count * sizeof(uint64_t));
	self->recent.count += count;
	totals->least = totals->count ? KS_MIN(totals->least, more.least) : more.least;
	totals->greatest = KS_MAX(totals->greatest, more.greatest);
	totals->count += more.count;
	ks_sum_add(&totals->sum, more.sum.low, false);
	totals->sum.high += more.sum.high;
	return ks_distribution_compact(self);
}

/* The index of the count in which the rank falls. Those before it are taken off the rank. */
static size_t locate_rank(const uint64_t *counts, size_t size, uint64_t *rank)
{
	size_t index = 0;

	while (index + 1 < size && counts[index] < *rank)
		*rank -= counts[index++];
	return index;
}

static size_t find_coarse_bucket(const struct ks_distribution *self, uint64_t *rank)
{
	uint64_t counts[COARSE_BUCKETS] = { 0 };

	for (size_t i = 0; i < self->recent.count; i++)
		counts[bucket_of(self->recent.items[i], COARSE_BITS)]++;
	for (size_t i = 0; i < self->rounded.count; i++)
		counts[bucket_of(least_in(i, KEPT_BITS), COARSE_BITS)] += self->rounded.items[i];
	return locate_rank(counts, bucket_of(self->totals.greatest, COARSE_BITS) + 1, rank);
}

/* Finds the value's leading bits, and then the rest digit by digit, which needs no sorting. */
uint64_t ks_distribution_at_rank(const struct ks_distribution *self, uint64_t rank)
{
	uint64_t found;
	unsigned shift;
	size_t bucket;

	if (self->totals.count == 1)
		return self->totals.greatest;
	bucket = find_coarse_bucket(self, &rank);
	found = least_in(bucket, COARSE_BITS);
	shift = dropped_bits(bucket, COARSE_BITS);
	while (shift) {
		unsigned width = KS_MIN(shift, DIGIT_BITS);
		uint64_t counts[1 << DIGIT_BITS] = { 0 };
		uint64_t digit;

		shift -= width;
		for (size_t i = 0; i < self->recent.count; i++)
			if (!((digit = (self->recent.items[i] ^ found) >> shift) >> width))
				counts[digit]++;
		for (size_t i = 0; i < self->rounded.count; i++)
			if (!((digit = (least_in(i, KEPT_BITS) ^ found) >> shift) >> width))
				counts[digit] += self->rounded.items[i];
		found |= (uint64_t)locate_rank(counts, 1U << width, &rank) << shift;
	}
	return found;
}

void ks_distribution_count_bits(const struct ks_distribution *self, uint64_t counts[KS_BIT_LENGTHS])
{
	memset(counts, 0, KS_BIT_LENGTHS * sizeof(*counts));
	for (size_t i = 0; i < self->recent.count; i++)
		counts[bit_length(self->recent.items[i])]++;
	for (size_t i = 0; i < self->rounded.count; i++)
		counts[bit_length(least_in(i, KEPT_BITS))] += self->rounded.items[i];
}
