/* Routes each record to its table. */
#include "kstrace/base/workers.h"
#include "sink/columns/schema.h"

/* So many records are decoded together: few enough to stay in the cache for every column. */
#define RUN_SIZE 256
/* Workers are worth waking for so many values at once, and worth starting after so many. */
#define LEAST_SHARED_VALUES 8192
#define VALUES_BEFORE_WORKERS (1 << 17)

struct table {
	struct ks_columns columns;
	const struct ks_table_schema *schema; /* of the records that wait */
	KS_VECTOR(const struct ks_record *) waiting;
};

/* What one thread fills. */
struct part {
	const struct table *table;
	size_t index;
	struct ks_error *error;
};

struct route {
	struct ks_table_schema schema;
	struct table *table;
};

struct ks_loader {
	struct ks_columns_request request;
	KS_VECTOR(struct table *) tables;
	KS_VECTOR(struct part) parts;
	size_t rows;
	uint64_t values; /* so far, in all batches; the leading columns count as one */
	bool is_wide;	 /* the last call added enough values for workers */
	size_t route_count;
	struct route routes[]; /* by type index; just one for the table of all records */
};

struct ks_error *ks_loader_create(const struct ks_columns_request *request,
				  struct ks_loader **created)
{
	size_t count = request->by_type ? request->catalog->types.limit : 1;
	struct ks_loader *loader = calloc(1, sizeof(*loader) + count * sizeof(loader->routes[0]));

	KS_TRY_ALLOC(loader);
	loader->request = *request;
	loader->route_count = count;
	*created = loader;
	return NULL;
}

void ks_loader_clear(struct ks_loader *loader)
{
	for (size_t i = 0; i < loader->tables.count; i++) {
		struct ks_columns *table = &loader->tables.items[i]->columns;

		for (size_t column = 0; column < table->columns.count; column++)
			ks_column_release(table->columns.items[column]);
		free(table->columns.items);
		free(loader->tables.items[i]->waiting.items);
		free(loader->tables.items[i]);
	}
	for (size_t i = 0; i < loader->route_count; i++)
		loader->routes[i].table = NULL;
	loader->tables.count = 0;
	loader->rows = 0;
}

void ks_loader_destroy(struct ks_loader *loader)
{
	ks_loader_clear(loader);
	for (size_t i = 0; i < loader->route_count; i++)
		free(loader->routes[i].schema.specs.items);
	free(loader->tables.items);
	free(loader->parts.items);
	free(loader);
}

static struct table *find_like_table(const struct ks_loader *loader,
				     const struct ks_event_type *type,
				     const struct ks_table_schema *schema)
{
	for (size_t i = 0; type && i < loader->tables.count; i++) {
		struct table *table = loader->tables.items[i];

		if (table->columns.type->number == type->number &&
		    ks_table_schema_is_like(table->schema, schema))
			return table;
	}
	return NULL;
}

struct ks_error *ks_loader_open_table(struct ks_loader *loader, const struct ks_event_type *type)
{
	struct route *route = &loader->routes[type ? type->index : 0];

	if (!route->schema.specs.count)
		KS_TRY(ks_table_schema_init(&route->schema, &loader->request, type));
	if (route->table || (route->table = find_like_table(loader, type, &route->schema)))
		return NULL;
	KS_TRY_ALLOC(KS_RESERVE(&loader->tables, loader->tables.count + 1));
	KS_TRY_ALLOC(route->table = calloc(1, sizeof(*route->table)));
	loader->tables.items[loader->tables.count++] = route->table;
	route->table->columns.type = type;
	route->table->schema = &route->schema;
	return ks_table_schema_add_columns(&route->schema, &route->table->columns);
}

static size_t count_waiting_parts(const struct table *table)
{
	return table->waiting.count ? ks_table_schema_parts(table->schema) : 0;
}

static struct ks_error *fill(const struct ks_loader *loader, const struct table *table, size_t part)
{
	return ks_table_schema_fill(table->schema, part, loader->request.catalog,
				    table->columns.columns.items, table->waiting.items,
				    table->waiting.count);
}

static void count_as_filled(struct ks_loader *loader, struct table *table)
{
	loader->rows += table->waiting.count;
	loader->values += table->waiting.count * count_waiting_parts(table);
	table->waiting.count = 0;
}

static struct ks_error *flush(struct ks_loader *loader, struct table *table)
{
	for (size_t part = 0; part < count_waiting_parts(table); part++)
		KS_TRY(fill(loader, table, part));
	count_as_filled(loader, table);
	return NULL;
}

static void fill_listed_part(void *context, size_t index)
{
	const struct ks_loader *loader = context;
	struct part *part = &loader->parts.items[index];

	part->error = fill(loader, part->table, part->index);
}

static struct ks_error *flush_with_workers(struct ks_loader *loader, struct ks_workers *workers)
{
	struct ks_error *first_error = NULL;

	loader->parts.count = 0;
	for (size_t i = 0; i < loader->tables.count; i++)
		for (size_t part = 0; part < count_waiting_parts(loader->tables.items[i]); part++)
			KS_TRY_ALLOC(KS_PUSH(&loader->parts,
					     (struct part){ loader->tables.items[i], part, NULL }));
	ks_workers_for_each(workers, loader->parts.count, fill_listed_part, loader);
	for (size_t i = 0; i < loader->parts.count; i++) {
		if (first_error)
			ks_error_destroy(loader->parts.items[i].error);
		else
			first_error = loader->parts.items[i].error;
	}
	for (size_t i = 0; i < loader->tables.count; i++)
		count_as_filled(loader, loader->tables.items[i]);
	return first_error;
}

struct ks_error *ks_loader_add(struct ks_loader *loader, const struct ks_record *records,
			       size_t count, struct ks_workers *workers)
{
	bool by_type = loader->request.by_type;
	bool shares = workers && loader->is_wide && loader->values >= VALUES_BEFORE_WORKERS;
	size_t run_size = shares ? SIZE_MAX : RUN_SIZE;
	uint64_t values_before = loader->values;

	for (const struct ks_record *record = records; record < records + count; record++) {
		const struct ks_event_type *type = by_type ? record->type : NULL;
		struct route *route = &loader->routes[type ? type->index : 0];
		struct table *table;

		if (by_type && !type)
			continue;
		if (KS_UNLIKELY(!route->table))
			KS_TRY(ks_loader_open_table(loader, type));
		table = route->table;
		if (KS_UNLIKELY(table->waiting.count == run_size ||
				table->schema != &route->schema)) {
			KS_TRY(flush(loader, table));
			table->schema = &route->schema;
		}
		KS_TRY_ALLOC(KS_PUSH(&table->waiting, record));
	}
	if (shares)
		KS_TRY(flush_with_workers(loader, workers));
	for (size_t i = 0; i < loader->tables.count; i++)
		KS_TRY(flush(loader, loader->tables.items[i]));
	loader->is_wide = loader->values - values_before >= LEAST_SHARED_VALUES;
	return NULL;
}

size_t ks_loader_rows(const struct ks_loader *loader)
{
	return loader->rows;
}

const struct ks_columns *ks_loader_finish_table(struct ks_loader *loader, size_t index)
{
	const struct ks_columns *table;

	if (index >= loader->tables.count)
		return NULL;
	table = &loader->tables.items[index]->columns;
	for (size_t i = 0; i < table->columns.count; i++)
		ks_column_finish(table->columns.items[i]);
	return table;
}
