/* The waiting rows of one table, which reach a database without becoming Python objects. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/base/vector.h"
#include "kstrace/sink/dbexport.h"

#define KS_DB_BATCH_MAX_COLUMNS 320

enum ks_db_type {
	KS_DB_BOOLEAN,
	KS_DB_INTEGER, /* of 32 bits */
	KS_DB_BIGINT,
	KS_DB_TEXT,
	KS_DB_BYTES,
	KS_DB_ARRAY, /* of bigints */
};

enum ks_db_encoding {
	KS_DB_FOR_SQLITE,     /* what kstrace_rows() reads */
	KS_DB_FOR_POSTGRESQL, /* the tuples of a binary COPY */
};

/* To start one, set the first four members of a zeroed one. */
struct ks_db_batch {
	size_t width;
	enum ks_db_type types[KS_DB_BATCH_MAX_COLUMNS];
	bool has_defaults; /* a column whose numbers all equal its default is not sent */
	int64_t defaults[KS_DB_BATCH_MAX_COLUMNS];

	KS_VECTOR(int64_t) cells;   /* row by row: a number, or a place in `sequences` */
	struct ks_buffer sequences; /* each has its size in front */
};

void ks_db_batch_deinit(struct ks_db_batch *batch);

/* Moves the rows to a new batch, and leaves this one empty. */
struct ks_db_batch ks_db_batch_take(struct ks_db_batch *batch);

static inline size_t ks_db_batch_bytes(const struct ks_db_batch *batch)
{
	return batch->cells.count * sizeof(int64_t) + batch->sequences.size;
}

struct ks_error *ks_db_batch_add_numbers(struct ks_db_batch *batch,
					 const struct ks_db_value *values, size_t count);

/* The row is the sample's id and the event's fields. */
struct ks_error *ks_db_batch_add_fields(struct ks_db_batch *batch, uint64_t sample_id,
					const struct ks_record *event);

/* The places of the columns that a database must be sent. */
struct ks_db_columns {
	size_t count;
	size_t places[KS_DB_BATCH_MAX_COLUMNS];
};

struct ks_error *ks_db_batch_encode(const struct ks_db_batch *batch, enum ks_db_encoding encoding,
				    struct ks_db_columns *columns, struct ks_buffer *out);

/*
 * While it is offered, each new connection of the system's SQLite gets the table-valued function
 * kstrace_rows(BLOB), with the columns c0, c1 and so on.
 */
struct ks_error *ks_db_offer_rows_function(bool is_offered);
