/* Columns through Arrow's C data and stream interfaces, whose three structures are a fixed ABI. */
#pragma once

#include "kstrace/sink/column.h"

struct ArrowSchema {
	const char *format;
	const char *name;
	const char *metadata;
	int64_t flags;
	int64_t n_children;
	struct ArrowSchema **children;
	struct ArrowSchema *dictionary;
	void (*release)(struct ArrowSchema *);
	void *private_data;
};

struct ArrowArray {
	int64_t length;
	int64_t null_count;
	int64_t offset;
	int64_t n_buffers;
	int64_t n_children;
	const void **buffers;
	struct ArrowArray **children;
	struct ArrowArray *dictionary;
	void (*release)(struct ArrowArray *);
	void *private_data;
};

struct ArrowArrayStream {
	int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
	int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
	const char *(*get_last_error)(struct ArrowArrayStream *);
	void (*release)(struct ArrowArrayStream *);
	void *private_data;
};

/*
 * Makes a stream of one record batch from finished columns of one length, at least one. Nothing
 * is copied: each array keeps its own column alive, and any thread may release it.
 */
struct ks_error *ks_arrow_export(struct ks_column *const *columns, size_t count,
				 struct ArrowArrayStream *stream);
