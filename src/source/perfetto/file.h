/* What is known about a Perfetto file once it is open. Then nothing changes. */
#pragma once

#include "kstrace/source/source.h"
#include "source/perfetto/samples.h"
#include "source/perfetto/shapes.h"
#include "source/perfetto/symbols.h"

/* One CPU buffer, as one recorder read it. */
struct ks_perfetto_buffer {
	uint32_t index;
	int32_t cpu;
	uint16_t instance;
	bool has_samples; /* instead of ftrace events */

	/* For the survey. */
	size_t run;
	uint64_t losses; /* those that it has been told of */
};

/* Bundles of one buffer whose events are in order. Nearly always, a buffer has just one run. */
struct ks_run {
	const struct ks_perfetto_buffer *buffer;
	struct ks_time_span span;
	bool has_events;
	/* For each, three varints: its position, its size, and 2 * generation + follows_loss. */
	struct ks_buffer bundles;
};

struct ks_listed_thread {
	int32_t tid;
	int32_t pid;
	const struct ks_name *name; /* may be NULL */
	bool has_own_name;	    /* not just its process's */
};

struct ks_perfetto_file {
	struct ks_source source;
	struct ks_catalog *catalog;
	struct ks_input *input;
	int fd;
	uint64_t size;
	/* A temporary file of decompressed bundles and samples. Its positions begin at `size`. */
	int spool;
	uint64_t spool_size;

	struct ks_shapes shapes;
	struct ks_perfetto_symbols symbols;
	struct ks_sample_tables samples;
	struct ks_table threads; /* by tid, as first listed */
	KS_VECTOR(struct ks_run) runs;
	struct ks_time_span span;
	bool has_events;
	uint32_t buffer_count;
	uint64_t bundle_bytes;
	bool has_compact_events;
	bool has_gaps;
	struct ks_arena arena;
};

/* One pass over all packets. */
struct ks_error *ks_perfetto_survey(struct ks_perfetto_file *file);

/* Takes what a packet's field says about the machine, its clock or its threads, if anything. */
struct ks_error *ks_perfetto_describe(struct ks_perfetto_file *file,
				      const struct ks_protobuf_field *field);
const char *ks_perfetto_clock_name(uint32_t clock);

/* Makes the types of the shapes, after the survey. */
struct ks_error *ks_perfetto_add_types(struct ks_perfetto_file *file);

struct ks_error *ks_perfetto_start(struct ks_source *source, const struct ks_plan *plan,
				   struct ks_reader **reader);
