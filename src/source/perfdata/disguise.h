/*
 * A record has no checksum. With a damaged type a sample passes for another record, and with a
 * damaged size another record takes in the samples after it; either would vanish unseen.
 */
#pragma once

#include "source/perfdata/entry.h"

/* For a whole record that is no sample. `time` is that of the record before it. */
bool ks_perf_hides_sample(const struct ks_perf_selection *selection, const uint8_t *record,
			  struct record_header header, uint64_t time);
