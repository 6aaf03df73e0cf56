#include "kstrace/base/buffer.h"

#include <stdio.h>

#include "kstrace/base/vector.h"

void ks_buffer_deinit(struct ks_buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct ks_buffer){ 0 };
}

bool ks_buffer_grow(struct ks_buffer *buffer, size_t extra)
{
	if (extra < SIZE_MAX - buffer->size &&
	    ks_vector_grow(&buffer->data, &buffer->capacity, buffer->size + extra + 1, 1))
		return true;
	buffer->failed = true;
	return false;
}

void ks_buffer_fill(struct ks_buffer *buffer, char character, size_t count)
{
	if (!ks_buffer_reserve(buffer, count))
		return;
	memset(buffer->data + buffer->size, character, count);
	buffer->size += count;
}

void ks_buffer_vprintf(struct ks_buffer *buffer, const char *format, va_list arguments)
{
	for (size_t needed = 64; ks_buffer_reserve(buffer, needed);) {
		size_t room = buffer->capacity - buffer->size;
		va_list copy;
		int size;

		va_copy(copy, arguments);
		size = vsnprintf(buffer->data + buffer->size, room, format, copy);
		va_end(copy);
		if (size < 0) {
			buffer->failed = true;
			return;
		}
		needed = (size_t)size;
		if (needed < room) {
			buffer->size += needed;
			return;
		}
	}
}

void ks_buffer_printf(struct ks_buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	ks_buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

const char *ks_buffer_string(struct ks_buffer *buffer)
{
	if (!buffer->data)
		return "";
	buffer->data[buffer->size] = '\0';
	return buffer->data;
}
