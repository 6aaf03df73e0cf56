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
	free(self->exact.items);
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

static void count_in_buckets(uint64_t *buckets, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buckets[bucket_of(values[i], KEPT_BITS)]++;
}

/* Moves the exact values to buckets, and makes room for further ones up to `greatest`. */
static struct ks_error *round_values(struct ks_distribution *self, uint64_t greatest)
{
	greatest = KS_MAX(greatest, self->totals.greatest);
	KS_TRY(provide_buckets(self, bucket_of(greatest, KEPT_BITS) + 1));
	count_in_buckets(self->rounded.items, self->exact.items, self->exact.count);
	free(KS_STEAL(self->exact.items));
	self->exact.count = self->exact.capacity = 0;
	return NULL;
}

struct ks_error *ks_distribution_add_rounded(struct ks_distribution *self, uint64_t value)
{
	size_t bucket = bucket_of(value, KEPT_BITS);

	if (bucket >= self->rounded.count)
		KS_TRY(round_values(self, value));
	self->rounded.items[bucket]++;
	ks_totals_add(&self->totals, value);
	return NULL;
}

static struct ks_error *update_rounded(struct ks_distribution *self,
				       const struct ks_distribution *other)
{
	KS_TRY(round_values(self, other->totals.greatest));
	KS_TRY(provide_buckets(self, other->rounded.count));
	for (size_t i = 0; i < other->rounded.count; i++)
		self->rounded.items[i] += other->rounded.items[i];
	count_in_buckets(self->rounded.items, other->exact.items, other->exact.count);
	return NULL;
}

struct ks_error *ks_distribution_update(struct ks_distribution *self,
					const struct ks_distribution *other)
{
	const struct ks_totals more = other->totals;
	struct ks_totals *totals = &self->totals;
	size_t count = other->exact.count;

	if (!more.count)
		return NULL;
	if (totals->count + more.count >= KS_EXACT_COUNT) {
		KS_TRY(update_rounded(self, other));
	} else if (count) {
		KS_TRY_ALLOC(KS_RESERVE(&self->exact, self->exact.count + count));
		memcpy(self->exact.items + self->exact.count, other->exact.items,
		       count * sizeof(uint64_t));
		self->exact.count += count;
	}
	totals->least = totals->count ? KS_MIN(totals->least, more.least) : more.least;
	totals->greatest = KS_MAX(totals->greatest, more.greatest);
	totals->count += more.count;
	ks_sum_add(&totals->sum, more.sum.low, false);
	totals->sum.high += more.sum.high;
	return NULL;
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

	for (size_t i = 0; i < self->exact.count; i++)
		counts[bucket_of(self->exact.items[i], COARSE_BITS)]++;
	return locate_rank(counts, bucket_of(self->totals.greatest, COARSE_BITS) + 1, rank);
}

/* Finds the value's leading bits, and then the rest digit by digit, which needs no sorting. */
static uint64_t exact_at_rank(const struct ks_distribution *self, uint64_t rank)
{
	size_t bucket = find_coarse_bucket(self, &rank);
	uint64_t found = least_in(bucket, COARSE_BITS);
	unsigned shift = dropped_bits(bucket, COARSE_BITS);

	while (shift) {
		unsigned width = KS_MIN(shift, DIGIT_BITS);
		uint64_t counts[1 << DIGIT_BITS] = { 0 };
		uint64_t digit;

		shift -= width;
		for (size_t i = 0; i < self->exact.count; i++)
			if (!((digit = (self->exact.items[i] ^ found) >> shift) >> width))
				counts[digit]++;
		found |= (uint64_t)locate_rank(counts, 1U << width, &rank) << shift;
	}
	return found;
}

uint64_t ks_distribution_at_rank(const struct ks_distribution *self, uint64_t rank)
{
	size_t bucket;

	if (rank == self->totals.count)
		return self->totals.greatest;
	if (!self->rounded.count)
		return exact_at_rank(self, rank);
	bucket = locate_rank(self->rounded.items, self->rounded.count, &rank);
	return KS_MAX(least_in(bucket, KEPT_BITS), self->totals.least);
}

void ks_distribution_count_bits(const struct ks_distribution *self, uint64_t counts[KS_BIT_LENGTHS])
{
	memset(counts, 0, KS_BIT_LENGTHS * sizeof(*counts));
	for (size_t i = 0; i < self->exact.count; i++)
		counts[bit_length(self->exact.items[i])]++;
	for (size_t i = 0; i < self->rounded.count; i++)
		counts[bit_length(least_in(i, KEPT_BITS))] += self->rounded.items[i];
}
