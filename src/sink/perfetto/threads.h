/*
 * Names threads and groups them into processes. Perfetto splits a thread in two if it is told of
 * two processes for it, so each thread is described once, at its end, when most is known.
 */
#pragma once

#include "kstrace/model/record.h"
#include "sink/perfetto/packets.h"
#include "sink/perfetto/slice_tracks.h"

struct ks_perfetto_thread {
	int32_t tid;
	int32_t pid;
	bool is_pid_known;
	bool is_named_by_events;
	bool is_born_in_trace;
	const struct ks_name *name;
	uint64_t last_time;
	uint64_t track; /* its uuid; 0 unless it has slices */
	struct ks_slice_track *slice_tracks;

	/* As in its latest ftrace event. */
	const struct ks_name *event_name;
	int32_t event_pid;
};

struct ks_perfetto_threads {
	struct ks_packets *packets;
	struct ks_table by_tid;
};

/* What one type of event tells about threads besides its own. */
struct ks_thread_fields {
	const struct ks_field *named[2]; /* the threads that Perfetto names by it */
	const struct ks_field *clone_flags;
	const struct ks_field *freed;
	const struct ks_field *marker;
};

void ks_perfetto_threads_deinit(struct ks_perfetto_threads *threads);

/* The record's own thread. It lives until the next call of ks_perfetto_threads_learn(). */
struct ks_error *ks_perfetto_threads_meet(struct ks_perfetto_threads *threads,
					  const struct ks_record *record,
					  struct ks_perfetto_thread **thread);

/* False if the type has none of them. */
bool ks_thread_fields_find(const struct ks_event_type *type, struct ks_thread_fields *fields);
struct ks_error *ks_perfetto_threads_learn(struct ks_perfetto_threads *threads,
					   const struct ks_thread_fields *fields,
					   const struct ks_record *record,
					   struct ks_perfetto_thread *own);

struct ks_error *ks_perfetto_threads_finish(struct ks_perfetto_threads *threads);
