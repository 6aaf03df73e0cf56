#include "source/perfdata/disguise.h"

#include "source/perfdata/sample_parts.h"

#define NEAR_NSEC KS_NSEC_PER_SEC

/* Whether these bytes, whatever their header says, make a sample near `time`. */
static bool is_sample(const struct ks_perf_selection *selection, struct ks_bytes record,
		      uint64_t time, struct ks_perf_parts *parts)
{
	struct ks_perf_entry entry;

	return ks_perf_examine_sample(selection, record.data, (uint32_t)record.size, &entry) ==
		       KS_PERF_KEEP &&
	       time && entry.time &&
	       KS_MAX(entry.time, time) - KS_MIN(entry.time, time) <= NEAR_NSEC &&
	       !(entry.attr->parts & ~(uint64_t)SAMPLE_KNOWN_PARTS) &&
	       ks_perf_find_parts(parts, entry.attr, record, selection->swap);
}

bool ks_perf_hides_sample(const struct ks_perf_selection *selection, const uint8_t *record,
			  struct record_header header, uint64_t time)
{
	struct ks_perf_parts parts;

	/* Sound records can look like a sample of fixed size, but not like one that holds a list.
	 */
	if (is_sample(selection, (struct ks_bytes){ record, header.size }, time, &parts) &&
	    (parts.raw.size || parts.callchain.count))
		return true;
	/* What did not compress stands there as it is. */
	if (header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED2)
		return false;
	for (size_t at = RECORD_HEADER_SIZE; at + RECORD_HEADER_SIZE <= header.size; at += 8) {
		struct record_header inner = record_header_at(record + at, selection->swap);

		if (inner.type == RECORD_SAMPLE && inner.size <= header.size - at &&
		    is_sample(selection, (struct ks_bytes){ record + at, inner.size }, time,
			      &parts))
			return true;
	}
	return false;
}
