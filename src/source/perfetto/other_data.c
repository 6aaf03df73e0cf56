#include "source/perfetto/other_data.h"

/* The last row stands for all that are not listed. */
static const struct {
	const char *name;
	uint32_t fields[4];
} sources[] = {
	{ "track events", { 11, 5 } },
	{ "samples of other profilers", { 54, 135 } },
	{ "heap profiles", { 37, 56, 68 } },
	{ "process counters", { 9 } },
	{ "system counters", { 7 } },
	{ "Android's log", { 39 } },
	{ "power and battery readings", { 38, 40, 77, 91 } },
	{ "frame timelines", { 76, 57 } },
	{ "GPU data", { 52, 53, 63, 71 } },
	{ "package lists", { 47 } },
	{ "others", { 0 } },
};

/* Ids, clocks, descriptors, statistics and settings. */
static const uint32_t metadata[] = {
	3,  8,	10, 12, 13, 33, 34, 35, 36, 41, 42, 43, 44,  46,  51,
	58, 59, 60, 67, 69, 72, 78, 79, 87, 89, 90, 98, 113, 124, 126
};

uint64_t ks_other_data_bit(uint32_t packet_field)
{
	size_t row = 0;

	for (size_t i = 0; i < KS_COUNT(metadata); i++)
		if (metadata[i] == packet_field)
			return 0;
	for (; row + 1 < KS_COUNT(sources); row++)
		for (size_t i = 0; i < KS_COUNT(sources[row].fields); i++)
			if (sources[row].fields[i] == packet_field)
				return 1ULL << row;
	return 1ULL << row;
}

void ks_other_data_list(uint64_t bits, struct ks_buffer *out)
{
	for (size_t row = 0; row < KS_COUNT(sources); row++)
		if (bits >> row & 1)
			ks_buffer_printf(out, "%s%s", sources[row].name,
					 bits >> row > 1 ? ", " : "");
}
