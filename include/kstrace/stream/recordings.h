/*
 * Tells which inputs are parts of one recording: those of one boot and clock, with no hole in time
 * between them. No format says so, so it is judged from their events, in a pass of its own.
 */
#pragma once

#include "kstrace/stream/observer.h"
#include "kstrace/stream/trace.h"

/* How an input goes on from the earlier ones of its timeline. */
enum ks_seam {
	KS_SEAM_CLOSED,
	KS_SEAM_DOUBTFUL, /* after a long pause, but the switches fit */
	KS_SEAM_SILENT,	  /* a hole: after too long a pause */
	KS_SEAM_BROKEN,	  /* a hole: switches are missing */
};

struct ks_part {
	uint8_t recording; /* the index of its earliest input */
	uint8_t previous;  /* the input before the seam */
	enum ks_seam seam;
};

/*
 * The last file of `perf record --switch-output` may have only perf's sum of lost events. That has
 * no time, so it is merged first, although it belongs to the end.
 */
static inline bool ks_is_final_sum(const struct ks_record *record)
{
	return record->kind == KS_RECORD_GAP && record->cpu == KS_NO_CPU && !record->ts;
}

/* Fills in a part for each input. */
struct ks_error *ks_find_recordings(struct ks_trace *trace, struct ks_part *parts);

/* For a pass that pairs the parts of each recording. */
void ks_warn_of_seams(struct ks_trace *trace, const struct ks_part *parts);

/* For a sink whose output no longer tells the inputs apart, nor where one ends. */
struct ks_error *ks_warn_of_joining_inputs(struct ks_trace *trace, struct ks_observer *observer);
