/* What a trace has apart from its filters: the CPUs, times and tasks that would have matched. */
#pragma once

#include "kstrace/base/table.h"
#include "kstrace/stream/stream.h"

struct ks_tally_entry {
	uint64_t key;
	uint64_t events;
	const struct ks_name *comm; /* of the last of them; may be NULL */
	const char *name;	    /* of a function or a dso */
};

/* Event counts by key. */
struct ks_tally {
	KS_VECTOR(struct ks_tally_entry *) entries; /* in order of first appearance */
	struct ks_table by_key;
};

/* Zero it. */
struct ks_survey {
	bool is_complete;
	uint64_t events; /* and readings of counters, of the types that -e selects */
	struct ks_time_span span;
	unsigned matched_criteria; /* a bit for each that accepts some event on its own */
	bool has_match;		   /* of all of them together */
	struct ks_tally cpus;
	struct ks_tally processes;
	struct ks_tally threads;
	struct ks_tally comms;
	struct ks_tally functions; /* only if the filter names some; likewise the next */
	struct ks_tally dsos;

	const struct ks_filter *filter;
	struct ks_arena arena;
};

/* Reads the trace again, but only until it has seen `max_events`. */
struct ks_error *ks_survey_collect(struct ks_survey *survey, struct ks_trace *trace,
				   uint64_t max_events, struct ks_observer *observer);
void ks_survey_deinit(struct ks_survey *survey);
