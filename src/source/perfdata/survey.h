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
 * A pass's place in the survey. To bound memory, a survey ends when its list is full. The pass then
 * has shorter ones of its own run ahead of it, one after another. Zero it and set `survey`.
 */
struct ks_perf_survey_cursor {
	const struct ks_perf_survey *survey; /* or NULL */
	size_t index;
	struct ks_perf_survey *own; /* `survey`, unless that is the recording's */
	struct ks_perf_survey *next;
	bool has_started_next;
};

void ks_perf_survey_cursor_deinit(struct ks_perf_survey_cursor *cursor);

/*
 * Borrows the first stretch found so far that starts at or after `position`, until the next call;
 * NULL if there is none. A record starts at `position`, which never decreases.
 */
const struct ks_perf_stretch *ks_perf_survey_find(struct ks_perf_survey_cursor *cursor,
						  uint64_t position);
