/* Turns records into tables of columns. */
#pragma once

#include "kstrace/base/workers.h"
#include "kstrace/model/catalog.h"
#include "kstrace/model/record.h"
#include "kstrace/sink/column.h"

#define KS_EVENT_OVERFLOW (-75) /* a gap's `event`, as in KernelShark */
#define KS_NO_OFFSET (-1)	/* a gap's `offset` */

/*
 * A table. It begins with ts, cpu, pid, event and offset, and instance if the trace has named
 * ones. Where a field has one of those names, "common_" is put before that of the other.
 */
struct ks_columns {
	const struct ks_event_type *type; /* NULL for the table of all records */
	KS_VECTOR(struct ks_column *) columns;
	size_t common_count;
};

/* What it points to outlives the loader. */
struct ks_columns_request {
	const struct ks_catalog *catalog;
	/* A table for each type of event, without gaps. Types that give equal columns share one. */
	bool by_type;
	/*
	 * The further columns, of which each table gets those that its type has: a field's name,
	 * "*" for all of the type's own, "common_comm" or "common_callchain". A counter's samples
	 * have "ip", "addr" and "period" as their own.
	 */
	const char *const *fields;
	size_t field_count;
};

/* Whether `name` gives a column in the table of `type`, which may be NULL as above. */
bool ks_columns_has_field(const struct ks_event_type *type, const char *name);

/* The enum ks_want that the request needs of a type. */
uint8_t ks_columns_want(const struct ks_columns_request *request, const struct ks_event_type *type);

bool ks_columns_need_comms(const struct ks_columns_request *request);

/* After an error it can only be destroyed. */
struct ks_loader;

struct ks_error *ks_loader_create(const struct ks_columns_request *request,
				  struct ks_loader **loader);
void ks_loader_destroy(struct ks_loader *loader);
KS_DEFINE_AUTO(ks_loader)

/* Creates a table before its first record does. */
struct ks_error *ks_loader_open_table(struct ks_loader *loader, const struct ks_event_type *type);

/* Takes events and gaps. `workers` may be NULL. */
struct ks_error *ks_loader_add(struct ks_loader *loader, const struct ks_record *records,
			       size_t count, struct ks_workers *workers);

/* Of all tables together. */
size_t ks_loader_rows(const struct ks_loader *loader);

/* Finishes the table at `index` and lends it; NULL after the last. Nothing may be added then. */
const struct ks_columns *ks_loader_finish_table(struct ks_loader *loader, size_t index);

/* Releases the tables, so that the next batch can be loaded. */
void ks_loader_clear(struct ks_loader *loader);
