/*
 * A perf.data must be scanned before its events can be merged, and it may be one round from end to
 * end. The survey does most of that once for all passes, on a thread of its own, while Python
 * starts. It finds stretches of samples that are in order, which a scanner can take without reading
 * them. A pass gives the same records whether the survey is ahead of it, behind it, or absent.
 */
#pragma once

#include "source/perfdata/stretch.h"

struct ks_perf_recording;
struct ks_perf_survey;

/* NULL if the recording is not worth it or resources are short, which only costs time. */
struct ks_perf_survey *ks_perf_survey_start(const struct ks_perf_recording *recording);
void ks_perf_survey_destroy(struct ks_perf_survey *survey);

/*
 * The first stretch found so far that starts at or after `position`, or NULL. `cursor` begins as 0,
 * and is for positions that do not decrease.
 */
const struct ks_perf_stretch *ks_perf_survey_find(const struct ks_perf_survey *survey,
						  uint64_t position, size_t *cursor);
