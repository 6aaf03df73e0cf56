/*
 * Decompresses the records of `perf record -z`. They are the pieces of one zstd stream, so one
 * worker at most can help: it stays ahead of the scanner. It calls zstd with the same sizes as the
 * scanner's thread would, so damage costs the same bytes.
 */
#pragma once

#include "kstrace/base/workers.h"
#include "source/perfdata/read_buffer.h"

struct ks_perf_zstd_stream;

/* `workers` may be NULL. */
struct ks_error *ks_perf_zstd_stream_create(struct ks_workers *workers, bool swap,
					    struct ks_perf_zstd_stream **stream);

/* Takes NULL. */
void ks_perf_zstd_stream_destroy(struct ks_perf_zstd_stream *stream);

/* For another file. */
void ks_perf_zstd_stream_reset(struct ks_perf_zstd_stream *stream);

/*
 * Goes on with the compressed record at the start of `window`; false if it is too short. The
 * window's bytes must stay until each of its whole records has had its turn.
 */
bool ks_perf_zstd_stream_begin_record(struct ks_perf_zstd_stream *stream, struct ks_bytes window);

/*
 * Adds some of that record's content to a window that holds no whole record. A KS_ERROR_INPUT has
 * zstd's words, and ends the stream.
 */
struct ks_error *ks_perf_zstd_stream_read(struct ks_perf_zstd_stream *stream,
					  struct ks_perf_read_buffer *buffer, bool *has_more);
