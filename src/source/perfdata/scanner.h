/*
 * Walks through the input once, in the order of its bytes. It decompresses, steps over damage,
 * hands the wanted records to the order, and learns from perf's rounds up to which time all have
 * been seen.
 */
#pragma once

#include "source/perfdata/order.h"
#include "source/perfdata/recording.h"
#include "source/perfdata/survey.h"
#include "source/perfdata/zstd_stream.h"

struct ks_perf_byte_stream {
	struct ks_perf_read_buffer buffer;
	uint64_t bytes_to_skip; /* of a payload after a record */
	bool is_resyncing;	/* after damage, until the next good record is found */
	uint64_t resync_start;
};

struct ks_perf_scanner {
	struct ks_perf_recording *recording;
	const struct ks_perf_selection *selection;
	struct ks_perf_order *order;
	struct ks_perf_byte_stream input;
	size_t file_index; /* among the recording's files */
	bool needs_input;  /* the input's window holds no whole record */
	struct ks_perf_survey_cursor survey;

	struct ks_perf_byte_stream decompressed;
	struct ks_perf_zstd_stream *zstd; /* NULL until a record is compressed */
	struct ks_workers *workers;	  /* or NULL; may be set before init */
	uint64_t compressed_position;
	bool is_decompressing;
	bool cannot_decompress;

	bool keeps_file_order; /* the order gets no times; may be set before init */
	bool copies_records;   /* they cannot be read again from the file */
	bool inherits_times;   /* only samples have a timestamp */
	uint64_t latest_time;  /* of all records so far */
	uint64_t last_time;    /* of the last one */
	int32_t last_cpu;
	uint64_t round_time; /* `latest_time` when the last round ended */
	uint64_t round_position;

	uint64_t complete_until; /* no record to come should be earlier */
	bool has_late_samples;	 /* a skimmed one has broken that promise */
	bool has_ended;
};

/* `scanner` is zeroed. Deinit it even if this fails. */
struct ks_error *ks_perf_scanner_init(struct ks_perf_scanner *scanner,
				      struct ks_perf_recording *recording,
				      const struct ks_perf_selection *selection,
				      struct ks_perf_order *order);
void ks_perf_scanner_deinit(struct ks_perf_scanner *scanner);

/* Takes one window's worth. `is_idle` tells that a pipe brought nothing in `milliseconds`. */
struct ks_error *ks_perf_scanner_step(struct ks_perf_scanner *scanner, int milliseconds,
				      bool *is_idle);

/* The bytes walked through, decompressed ones included. */
static inline uint64_t ks_perf_scanner_position(const struct ks_perf_scanner *scanner)
{
	return scanner->input.buffer.position + scanner->decompressed.buffer.position;
}

/* Notes damage to the record at an entry's position: "the record at byte 8 " and then `problem`. */
void ks_perf_scanner_note(const struct ks_perf_scanner *scanner, uint64_t position,
			  const char *problem);
