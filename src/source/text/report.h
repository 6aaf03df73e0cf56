/* The warnings and damage reports that follow from the survey. */
#pragma once

#include "source/text/text.h"

struct ks_line_tally {
	uint64_t count;
	uint64_t first_line;
};

struct ks_text_findings {
	struct ks_line_tally strays[KS_LINE_FAULTS];
	struct ks_line_tally out_of_order;
	bool is_timeless;
};

/* For a pass that meets lines which the survey has not looked into. */
void ks_text_report_misfits(const struct ks_text *text, const struct ks_text_event *event,
			    struct ks_line_tally tally);

/* For a sample whose period is 1. Returns whether it is a clock's, which would seem to be 1 ns. */
bool ks_text_report_missing_period(const struct ks_text *text, const struct ks_event_type *type);

/* Warns if the sample is in a binary, which ftrace's stacks do not name. Returns whether it did. */
bool ks_text_report_missing_binaries(const struct ks_text *text, const struct ks_sample *sample);

/* Adds them to the catalog's notes. */
struct ks_error *ks_text_report(const struct ks_text *text,
				const struct ks_text_findings *findings);
