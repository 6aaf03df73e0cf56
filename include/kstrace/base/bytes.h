/* Integers at any alignment, in the host's byte order or the other one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define KS_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct ks_bytes {
	const uint8_t *data;
	size_t size;
};

static inline bool ks_bytes_are_zero(const uint8_t *bytes, size_t size)
{
	return !size || (!*bytes && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static inline uint16_t ks_load16(const void *bytes, bool swap)
{
	uint16_t value;

	memcpy(&value, bytes, sizeof(value));
	return swap ? __builtin_bswap16(value) : value;
}

static inline uint32_t ks_load32(const void *bytes, bool swap)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return swap ? __builtin_bswap32(value) : value;
}

static inline uint64_t ks_load64(const void *bytes, bool swap)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return swap ? __builtin_bswap64(value) : value;
}

static inline bool ks_is_integer_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* `size` is one of those, here and below. */
static inline uint64_t ks_load(const void *bytes, size_t size, bool swap)
{
	if (size == 4)
		return ks_load32(bytes, swap);
	if (size == 8)
		return ks_load64(bytes, swap);
	return size == 2 ? ks_load16(bytes, swap) : *(const uint8_t *)bytes;
}

static inline int64_t ks_sign_extend(uint64_t value, size_t size)
{
	unsigned unused_bits = 64 - 8 * (unsigned)size;

	return (int64_t)(value << unused_bits) >> unused_bits;
}

static inline uint64_t ks_low_bytes(uint64_t value, size_t size)
{
	return size < 8 ? value & ((1ULL << 8 * size) - 1) : value;
}
