/* Which columns a type of event gives, and where their values come from. */
#pragma once

#include "kstrace/sink/columns.h"

enum ks_origin {
	KS_FROM_TS,
	KS_FROM_CPU,
	KS_FROM_PID,
	KS_FROM_EVENT,
	KS_FROM_OFFSET,
	KS_FROM_INSTANCE,
	KS_FROM_COMM,
	KS_FROM_CALLCHAIN,
	KS_FROM_IP,
	KS_FROM_ADDRESS,
	KS_FROM_PERIOD,
	KS_FROM_FIELD,
};

/* Every table begins with these, in the order of their origins. */
#define KS_LEADING_COLUMNS 5

struct ks_column_spec {
	enum ks_origin origin;
	const struct ks_field *field; /* of other origins, only the name and the shape */
};

/* A zeroed one is empty; free(schema.specs.items) releases it. */
struct ks_table_schema {
	KS_VECTOR(struct ks_column_spec) specs;
	size_t common_count;
};

/* `type` is NULL for the table of all records. */
struct ks_error *ks_table_schema_init(struct ks_table_schema *schema,
				      const struct ks_columns_request *request,
				      const struct ks_event_type *type);

/* Whether the two can fill one table. */
bool ks_table_schema_is_like(const struct ks_table_schema *a, const struct ks_table_schema *b);

/* Adds an empty column for each spec, under names that differ. */
struct ks_error *ks_table_schema_add_columns(const struct ks_table_schema *schema,
					     struct ks_columns *table);

/* The leading columns are one part, and each other column is one. */
static inline size_t ks_table_schema_parts(const struct ks_table_schema *schema)
{
	return schema->specs.count - KS_LEADING_COLUMNS + 1;
}

/* Adds a row for each record to one part of the columns. Threads may fill different parts. */
struct ks_error *ks_table_schema_fill(const struct ks_table_schema *schema, size_t part,
				      const struct ks_catalog *catalog,
				      struct ks_column *const *columns,
				      const struct ks_record *const *records, size_t count);
