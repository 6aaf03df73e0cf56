/*
 * Turns one CPU's records into ring buffer pages. The file has each CPU's pages together, so they
 * wait in a temporary file, each compressed as a chunk of its own.
 */
#pragma once

#include "kstrace/sink/heartbeat.h"
#include "sink/tracedat/encoder.h"

struct ks_dat_spool {
	const struct ks_dat_encoder *encoder;
	int fd;
	uint64_t size;
	struct ks_buffer chunk;
	uint64_t copied; /* of its bytes, to the output */
	struct ks_heartbeat heartbeat;
};

struct ks_dat_chunk {
	uint64_t offset; /* in the spool */
	uint32_t size;
};

/* A zeroed one is empty. */
struct ks_dat_cpu_buffer {
	uint8_t *page;
	uint32_t used; /* of the page, with its header; 0 if none is begun */
	uint64_t ts;   /* of the last record */
	int64_t lost_before_page;
	int64_t lost; /* since the last record: 0, a count, or KS_UNKNOWN_COUNT */
	uint64_t lost_until;
	bool is_loss_of_any_cpu;
	KS_VECTOR(struct ks_dat_chunk) chunks;
	uint64_t chunks_size;
};

void ks_dat_cpu_buffer_deinit(struct ks_dat_cpu_buffer *buffer);

/* The payload's first two bytes become `id`. */
struct ks_error *ks_dat_cpu_buffer_add(struct ks_dat_cpu_buffer *buffer, struct ks_dat_spool *spool,
				       uint64_t ts, uint16_t id, struct ks_bytes payload);

/* Ends the page, if one is begun. */
struct ks_error *ks_dat_cpu_buffer_flush(struct ks_dat_cpu_buffer *buffer,
					 struct ks_dat_spool *spool);

/* Writes the chunks to `fd`. */
struct ks_error *ks_dat_cpu_buffer_copy(const struct ks_dat_cpu_buffer *buffer,
					struct ks_dat_spool *spool, int fd);
