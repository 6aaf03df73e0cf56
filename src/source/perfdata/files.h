/*
 * The files of one recording. Usually there is one. `perf record --threads` writes a directory:
 * the header in `data`, and each thread's records in a `data.N`. Positions count through all of
 * them, as if they were concatenated.
 */
#pragma once

#include "kstrace/base/cursor.h"
#include <stdint.h>

#include "kstrace/base/arena.h"
#include "kstrace/base/error.h"
#include "kstrace/base/vector.h"

#define KS_PERF_HEADER_FILE "data"

struct ks_perf_file {
	int fd;
	const char *name; /* within the directory */
	uint64_t start;
	uint64_t end;
};

struct ks_perf_files {
	KS_VECTOR(struct ks_perf_file) list; /* the first has the header; its `fd` is borrowed */
};

void ks_perf_files_deinit(struct ks_perf_files *files);

#define KS_PERF_NONE_MISSING UINT64_MAX

/* Adds the `data.N` files after the header's. `missing` is the first N that is skipped. */
struct ks_error *ks_perf_files_add_directory(struct ks_perf_files *files, int directory,
					     struct ks_arena *arena, uint64_t *missing);

const struct ks_perf_file *ks_perf_file_at(const struct ks_perf_files *files, uint64_t position);

/* A cursor on the positions from `start` to `end`, which lie in one file. */
static inline struct ks_cursor ks_perf_files_cursor(const struct ks_perf_files *files,
						    uint64_t start, uint64_t end)
{
	const struct ks_perf_file *file = ks_perf_file_at(files, start);

	return ks_cursor_on_file(file->fd, start - file->start, end - file->start, false);
}
