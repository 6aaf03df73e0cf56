/* When each instance has which event on which CPU. Finding that takes a pass, once for a trace. */
#pragma once

#include "kstrace/base/text.h"
#include "kstrace/stream/observer.h"
#include "kstrace/stream/trace.h"

#define KS_SWITCH_EVENT "sched:sched_switch"

/* How many times longer than any pause inside the parts a pause at their ends may be. */
#define KS_USUAL_PAUSE_FACTOR 2
#define KS_DOUBTFUL_PAUSE_FACTOR 10

/* The events of one type on one CPU of one instance. */
struct ks_series {
	const struct ks_event_type *type; /* NULL for perf's switch records */
	const char *event;		  /* KS_SWITCH_EVENT for those, which tell the same */
	const struct ks_instance *instance;
	uint8_t timeline;
	int32_t cpu;
	struct ks_time_span times;
	uint64_t count;

	/* Only of a sched_switch; else the fields are NULL. */
	const struct ks_field *prev_pid;
	const struct ks_field *next_pid;
	int32_t first_thread; /* that the CPU ran before the first switch */
	int32_t last_thread;  /* and after the last */
};

struct ks_input_coverage {
	bool has_events; /* false too if it was not read */
	struct ks_time_span times;
	uint64_t last_record; /* also of those that are no events */
	bool has_gaps;
	uint64_t longest_pause;
	uint64_t switches;
	uint64_t broken_switches; /* from a thread that the CPU was not last switched to */
};

struct ks_coverage {
	struct ks_input_coverage inputs[KS_MAX_INPUTS];
	const struct ks_series *series; /* by timeline, event, CPU and first time */
	size_t count;
};

/*
 * It leaves out pipes, and an input that is its timeline's only one and has its events in one
 * instance. The result lives as long as the trace. The observer, or NULL, sees empty batches.
 */
struct ks_error *ks_coverage_get(struct ks_trace *trace, struct ks_observer *observer,
				 const struct ks_coverage **coverage);

/* The same in steps. The pass is NULL if the coverage is known. */
struct ks_coverage_pass;
struct ks_error *ks_coverage_pass_create(struct ks_trace *trace, struct ks_coverage_pass **pass);
void ks_coverage_pass_destroy(struct ks_coverage_pass *pass);
KS_DEFINE_AUTO(ks_coverage_pass)

/* Lends an empty batch with the progress; NULL once the coverage is known. */
struct ks_error *ks_coverage_pass_step(struct ks_coverage_pass *pass,
				       const struct ks_batch **empty);

/* Whether they are of the same event on the same CPU of the same machine. */
static inline bool ks_series_are_alike(const struct ks_series *a, const struct ks_series *b)
{
	return a->timeline == b->timeline && a->cpu == b->cpu && strcmp(a->event, b->event) == 0;
}

/* A thread's birth, exec or exit begins no span, and does no harm if it is told twice. */
static inline bool ks_series_is_incidental(const struct ks_series *series)
{
	return ks_text_starts_with(series->event, "sched:sched_process_") ||
	       ks_text_starts_with(series->event, "task:");
}

/* Sets `is_alike` for each input that has one of that input's events, and so for itself. */
void ks_coverage_mark_alike(const struct ks_coverage *coverage, size_t input, bool on_same_cpu,
			    bool *is_alike);

/* Whether another input has that one's timeline. */
bool ks_shares_timeline(const struct ks_trace *trace, size_t input);

/*
 * Takes series in their order. It returns an earlier one of another instance that has the same
 * event at the same time, or NULL. `*longest` is its state, and begins as NULL.
 */
const struct ks_series *ks_series_find_overlap(const struct ks_series **longest,
					       const struct ks_series *series);
