/* A trace: one or more open inputs, and the filter on their records. */
#pragma once

#include "kstrace/stream/callchains.h"
#include "kstrace/stream/filter.h"
#include "kstrace/source/source.h"

#define KS_DEFAULT_MAX_STACK 127

struct ks_trace_options {
	const char *const *paths;
	size_t path_count;
	const struct ks_condition *conditions;
	size_t condition_count;
	bool has_relative_times; /* a KS_BY_TIME counts from the first event */
	uint32_t max_stack;	 /* 0 for no callchains */
	struct ks_frame_options frames;
	struct ks_source_options source;
};

struct ks_trace {
	struct ks_catalog catalog;
	KS_VECTOR(struct ks_source *) sources; /* by input index */
	struct ks_source_options opened_with;  /* with absolute paths, and without pipes */
	/* By input index: the first input that has the same boot and clock, as far as they tell. */
	uint8_t timelines[KS_MAX_INPUTS];
	struct ks_memo memo; /* what takes a pass to find, so the catalog's is not locked for it */
	atomic_bool *is_unpairable; /* by type index: it lacks fields that a span needed */
	struct ks_filter *filter;
	uint32_t max_stack;
	struct ks_frame_options frames;
	bool forgets_exited_names; /* see struct ks_plan */
};

struct ks_error *ks_trace_open(const struct ks_trace_options *options, struct ks_trace **trace);

/* The steps of ks_trace_open(), for a trace whose source is no file. */
struct ks_error *ks_trace_create(struct ks_trace **trace);
struct ks_error *ks_trace_add_source(struct ks_trace *trace, struct ks_source *taken);
struct ks_error *ks_trace_select(struct ks_trace *trace, const struct ks_trace_options *options);

/* Destroy its streams first. */
void ks_trace_destroy(struct ks_trace *trace);
KS_DEFINE_AUTO(ks_trace)

bool ks_trace_is_damaged(struct ks_trace *trace);

/* Whether a pipe, or another input that can be read only once, has been read. */
bool ks_trace_is_consumed(const struct ks_trace *trace);

/* Fails if an input has no timestamps by which to select its events. */
struct ks_error *ks_trace_require_times(const struct ks_trace *trace);

/*
 * An enum ks_want for each type index, to be changed for the types that are known. `want` stays for
 * those that appear during the pass. The caller frees it; NULL when memory runs out.
 */
uint8_t *ks_wants_create(const struct ks_catalog *catalog, uint8_t want);
