/* One pass over a trace: a thread reads, merges and filters a few batches ahead of the sink. */
#pragma once

#include "kstrace/stream/observer.h"
#include "kstrace/stream/trace.h"

struct ks_stream_options {
	const uint8_t *wants;		     /* see ks_wants_create(); copied */
	uint8_t want_of_all;		     /* stands for every type if `wants` is NULL */
	unsigned other_kinds;		     /* see struct ks_plan */
	bool ignores_comms;		     /* likewise */
	bool warns_of_readings;		     /* likewise */
	bool filters_only_types;	     /* the filters' other criteria are ignored */
	bool needs_source_lines;	     /* also if the trace was opened without them */
	bool is_sink_quick;		     /* so its thread can take over some of the work */
	const struct ks_filter *base_filter; /* instead of the trace's own; may be NULL */
	const struct ks_filter *filter;	     /* besides the trace's own; may be NULL */
};

struct ks_stream;

struct ks_error *ks_stream_create(struct ks_trace *trace, const struct ks_stream_options *options,
				  struct ks_stream **stream);
void ks_stream_destroy(struct ks_stream *stream);
KS_DEFINE_AUTO(ks_stream)

/* The sink may give them jobs too. NULL if the pass has none. */
struct ks_workers *ks_stream_borrow_workers(const struct ks_stream *stream);

/*
 * Lends the next batch until the next call; NULL at the end. It returns within about 100 ms, with
 * an empty batch if need be, so that the caller can look out for Ctrl-C. After an error,
 * the stream can only be destroyed.
 */
struct ks_error *ks_stream_next(struct ks_stream *stream, const struct ks_batch **batch);

typedef struct ks_error *ks_batch_sink(void *sink, const struct ks_batch *batch);

/* A whole pass: gives every batch to `consume`, then to `observer`, which may be NULL. */
struct ks_error *ks_stream_run(struct ks_trace *trace, const struct ks_stream_options *options,
			       ks_batch_sink *consume, void *sink, struct ks_observer *observer);
