/* Tells records from other bytes, to find the next one after damage. */
#pragma once

#include "source/perfdata/entry.h"
#include "source/perfdata/read_buffer.h"

/* Only the kernel pads every record. Recorders such as hiperf add unpadded ones, but no samples. */
static inline bool is_valid_header(struct record_header header)
{
	return header.size >= RECORD_HEADER_SIZE && header.type &&
	       (header.type != RECORD_SAMPLE || header.size % 8 == 0);
}

static inline bool is_known_type(uint32_t type)
{
	return type <= RECORD_LAST_OF_KERNEL ||
	       (type >= RECORD_FIRST_OF_TOOL && type <= RECORD_LAST_OF_TOOL) ||
	       (type >= RECORD_FIRST_OF_SIMPLEPERF && type <= RECORD_LAST_OF_SIMPLEPERF);
}

/*
 * Whether a record that could be valid is followed by an impossible header. If its type is unknown
 * too, the damage begins with it, and the records that it seems to cover can be recovered.
 */
bool ks_perf_precedes_damage(const struct ks_perf_read_buffer *buffer, struct record_header header,
			     bool swap);

/* Consumes bytes up to the next record or the input's end. False if that takes more input. */
bool ks_perf_find_next_record(const struct ks_perf_selection *selection,
			      struct ks_perf_read_buffer *buffer);
