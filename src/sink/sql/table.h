/* One virtual table: its columns, what the current statement needs of it, and what is loaded. */
#pragma once

#include "kstrace/model/catalog.h"
#include "kstrace/sink/column.h"
#include "kstrace/sink/field_names.h"

enum ks_sql_table_kind {
	KS_SQL_EVENTS,
	KS_SQL_TASKS,
	KS_SQL_FRAMES,
	KS_SQL_OF_TYPE,
};

enum ks_sql_origin {
	KS_SQL_TS,
	KS_SQL_CPU,
	KS_SQL_PID,
	KS_SQL_COMM,
	KS_SQL_OFFSET,
	KS_SQL_INSTANCE,
	KS_SQL_EVENT_NAME,
	KS_SQL_FIELD,
	KS_SQL_LABEL,
	KS_SQL_SAMPLE_IP,
	KS_SQL_SAMPLE_ADDRESS,
	KS_SQL_SAMPLE_PERIOD,
	KS_SQL_TASK_PID,
	KS_SQL_TASK_TGID,
	KS_SQL_TASK_COMM,
	KS_SQL_TASK_FIRST_TS,
	KS_SQL_TASK_LAST_TS,
	KS_SQL_TASK_EVENTS,
	KS_SQL_FRAME_DEPTH,
	KS_SQL_FRAME_IP,
	KS_SQL_FRAME_SYMBOL,
	KS_SQL_FRAME_DSO,
	KS_SQL_FRAME_INLINED,
	KS_SQL_FRAME_SRCLINE,
	KS_SQL_ORIGINS,
};

/* Conditions on the first so many origins limit the rows that are loaded. */
#define KS_SQL_BOUNDS 3

/* Inclusive; empty if `low` is greater. */
struct ks_sql_range {
	int64_t low;
	int64_t high;
};

#define KS_SQL_EVERYTHING ((struct ks_sql_range){ INT64_MIN, INT64_MAX })
#define KS_SQL_NOTHING ((struct ks_sql_range){ INT64_MAX, INT64_MIN })

static inline bool ks_sql_range_has(struct ks_sql_range range, int64_t value)
{
	return value >= range.low && value <= range.high;
}

static inline struct ks_sql_range ks_sql_range_hull(struct ks_sql_range a, struct ks_sql_range b)
{
	return (struct ks_sql_range){ KS_MIN(a.low, b.low), KS_MAX(a.high, b.high) };
}

static inline struct ks_sql_range ks_sql_range_overlap(struct ks_sql_range a, struct ks_sql_range b)
{
	struct ks_sql_range both = { KS_MAX(a.low, b.low), KS_MIN(a.high, b.high) };

	return both.low <= both.high ? both : KS_SQL_NOTHING;
}

struct ks_sql_column {
	const char *name;
	enum ks_sql_origin origin;
	struct ks_field shape;
	const struct ks_field *field; /* of a field or its label, in the table's first type */
	bool is_hidden;
	bool may_be_null; /* KS_NULL_CODE then stands for NULL, also among integers */
	bool is_needed;

	struct ks_column *values; /* NULL unless loaded */
	/* Of a text that is indexed: each code's place in sorted order, and the reverse. */
	int32_t *ranks;
	int32_t *codes_by_rank;
};

struct ks_sql_table {
	const char *name;
	enum ks_sql_table_kind kind;
	KS_VECTOR(const struct ks_event_type *) types; /* alike, from different inputs */
	KS_VECTOR(struct ks_sql_column) columns;       /* none until a statement names the table */
	struct ks_namer namer;

	bool is_needed;
	bool needs_row_ids; /* they count the rows, so none may be left out */
	struct ks_sql_range needed[KS_SQL_BOUNDS];
	size_t needed_rows; /* the first so many are enough; SIZE_MAX for all */
	size_t scans;	    /* of all rows, by the current statement */
	size_t searches;    /* of any kind, likewise */

	bool is_loaded;
	struct ks_sql_range loaded[KS_SQL_BOUNDS];
	bool is_partial; /* loading stopped at the rows that were needed */
	size_t rows;
	struct ks_sql_index *indexes; /* a list */
};

/* Fills in the columns, unless that has been done. */
struct ks_error *ks_sql_table_define(struct ks_sql_table *table, const struct ks_catalog *catalog);

/* Appends its CREATE TABLE statement. */
void ks_sql_table_declare(const struct ks_sql_table *table, struct ks_buffer *out);

/* The column's field in another of the table's types. */
const struct ks_field *ks_sql_table_field(const struct ks_sql_table *table,
					  const struct ks_sql_column *column,
					  const struct ks_event_type *type);

void ks_sql_table_forget_needs(struct ks_sql_table *table);

/* Whether the statement needs rows or columns that are not loaded. */
bool ks_sql_table_must_load(const struct ks_sql_table *table);
