#include "source/perfdata/resync.h"

bool ks_perf_precedes_damage(const struct ks_perf_read_buffer *buffer, struct record_header header,
			     bool swap)
{
	return buffer->window.size - header.size >= RECORD_HEADER_SIZE &&
	       !is_valid_header(record_header_at(buffer->window.data + header.size, swap));
}

/* Whether the kernel wrote a record here, and another follows. */
static bool looks_like_records(const struct ks_perf_selection *selection, struct ks_bytes bytes)
{
	struct record_header header = record_header_at(bytes.data, selection->swap);
	struct ks_perf_entry entry;

	if (!is_valid_header(header) || header.type > RECORD_LAST_OF_KERNEL ||
	    header.size > bytes.size ||
	    ks_perf_examine(selection, bytes.data, header, &entry) > KS_PERF_UNWANTED)
		return false;
	if (bytes.size - header.size < RECORD_HEADER_SIZE)
		return bytes.size == header.size;
	header = record_header_at(bytes.data + header.size, selection->swap);
	return is_valid_header(header) && is_known_type(header.type);
}

bool ks_perf_find_next_record(const struct ks_perf_selection *selection,
			      struct ks_perf_read_buffer *buffer)
{
	size_t needed = (buffer->has_ended ? 0 : MAX_RECORD_SIZE) + RECORD_HEADER_SIZE;

	for (; buffer->window.size >= needed; ks_perf_read_buffer_consume(buffer, 1))
		if (looks_like_records(selection, buffer->window))
			return true;
	if (buffer->has_ended)
		ks_perf_read_buffer_consume(buffer, buffer->window.size);
	return buffer->has_ended;
}
