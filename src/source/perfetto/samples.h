/*
 * Callstack samples come a packet each, and mean something only with the packets before them. The
 * survey resolves them, and packs those of each CPU into bundles, which are merged like ftrace's.
 */
#pragma once

#include "kstrace/model/catalog.h"
#include "source/perfetto/bundle.h"
#include "source/perfetto/callstacks.h"
#include "source/perfetto/clocks.h"

/* What a packet says about its content. */
struct ks_packet_fields {
	uint32_t sequence;
	uint32_t clock; /* 0 for its sequence's */
	struct ks_protobuf_field timestamp;
	bool clears_state;
	bool follows_loss;
	bool is_remote;
	struct ks_bytes defaults;
	struct ks_bytes interned;
	struct ks_bytes bundle;
	struct ks_bytes sample;
};

/* What the passes need. */
struct ks_sample_tables {
	struct ks_callstacks callstacks;
	struct ks_table
		exported_ids; /* an export's are unique in the file, and its events use them */
	KS_VECTOR(const struct ks_event_type *) counters;
};

/* Zero it, and set the members up to `add_bundle`. */
struct ks_sample_survey {
	struct ks_sample_tables *tables;
	struct ks_catalog *catalog;
	const struct ks_input *input;
	struct ks_error *(*add_bundle)(struct ks_sample_survey *survey, uint32_t writer,
				       struct ks_bytes bundle);

	bool is_export;
	struct ks_table writers; /* by sequence */
	struct ks_table counter_by_name;
	struct ks_table open_bundles; /* by writer and CPU */
	size_t open_bytes;
	struct ks_clocks clocks;
	uint64_t count;	     /* of those that were read */
	uint64_t dropped;    /* by the recorder */
	uint64_t orphans;    /* whose interned data were lost */
	uint64_t undefined;  /* whose callstack is missing although nothing was lost */
	uint64_t unplaced;   /* whose clock is unknown */
	uint64_t unattached; /* readings of counters, without a task */
	struct ks_arena arena;
};

/* One event of such a bundle. */
struct ks_packed_sample {
	const struct ks_event_type *type;
	const struct ks_callstack *stack; /* may be NULL */
	uint64_t period;
	int32_t pid;
	uint8_t cpu_mode;
	bool has_callchain;   /* else the stack is only where the sample was taken */
	struct ks_bytes comm; /* only in an export */
};

void ks_sample_tables_deinit(struct ks_sample_tables *tables);
void ks_sample_survey_deinit(struct ks_sample_survey *survey);

/* For every packet. `losses` counts the places where the file was damaged so far. */
struct ks_error *ks_sample_survey_add(struct ks_sample_survey *survey,
				      const struct ks_packet_fields *packet, uint64_t losses);

/* Adds the last bundles, and notes what was skipped. */
struct ks_error *ks_sample_survey_finish(struct ks_sample_survey *survey);

struct ks_error *ks_sample_unpack(const struct ks_sample_tables *tables, struct ks_bytes bytes,
				  struct ks_packed_sample *sample);
