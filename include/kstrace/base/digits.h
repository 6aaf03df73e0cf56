/* Numbers and columns as text, for the paths where printf() would be most of the work. */
#pragma once

#include "kstrace/base/buffer.h"

/* Writes the digits so that they stop before `end`, and returns where they start. */
static inline char *ks_digits(char *end, uint64_t value, unsigned base)
{
	/* Two at a time halve the chain of divisions. */
	for (; base == 10 && value >= 100; value /= 100) {
		unsigned pair = (unsigned)(value % 100);

		*--end = (char)('0' + pair % 10);
		*--end = (char)('0' + pair / 10);
	}
	do {
		*--end = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	return end;
}

KS_ALWAYS_INLINE size_t ks_digit_count(uint64_t value, unsigned base)
{
	size_t count = 1;

	if (base == 16)
		return (size_t)(67 - __builtin_clzll(value | 1)) / 4;
	for (; value >= (uint64_t)base * base * base; value /= (uint64_t)base * base * base)
		count += 3;
	return count + (value >= base) + (value >= (uint64_t)base * base);
}

/* Puts `padding` in front, up to `width` characters in all. */
KS_ALWAYS_INLINE void ks_buffer_put_number(struct ks_buffer *buffer, uint64_t value, unsigned base,
					   size_t width, char padding)
{
	size_t size = KS_MAX(ks_digit_count(value, base), width);
	char *start;

	if (!ks_buffer_reserve(buffer, size))
		return;
	start = buffer->data + buffer->size;
	buffer->size += size;
	if (width)
		memset(start, padding, width);
	ks_digits(start + size, value, base);
}

static inline void ks_buffer_put_signed(struct ks_buffer *buffer, int64_t value)
{
	if (value < 0)
		ks_buffer_putc(buffer, '-');
	ks_buffer_put_number(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, 0, ' ');
}

/* Pads what was appended since `start` to `width` bytes, with trailing spaces. */
static inline void ks_buffer_align_left(struct ks_buffer *buffer, size_t start, size_t width)
{
	if (buffer->size - start < width)
		ks_buffer_fill(buffer, ' ', width - (buffer->size - start));
}

/* Likewise, with leading spaces. */
static inline void ks_buffer_align_right(struct ks_buffer *buffer, size_t start, size_t width)
{
	size_t size = buffer->size - start;

	if (size >= width || !ks_buffer_reserve(buffer, width - size))
		return;
	memmove(buffer->data + start + width - size, buffer->data + start, size);
	memset(buffer->data + start, ' ', width - size);
	buffer->size = start + width;
}
