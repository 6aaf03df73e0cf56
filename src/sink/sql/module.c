#include "sink/sql/module.h"

#include "kstrace/base/digits.h"
#include "sink/sql/mistakes.h"
#include "sink/sql/search.h"

struct virtual_table {
	sqlite3_vtab base;
	struct ks_sql_tables *tables;
	struct ks_sql_table *table;
};

struct cursor {
	sqlite3_vtab_cursor base;
	struct ks_sql_search search;
	struct ks_buffer text;
};

/* Consumes an error that can only be a lack of memory. */
static int status_of(struct ks_error *error)
{
	int status = error ? SQLITE_NOMEM : SQLITE_OK;

	ks_error_destroy(error);
	return status;
}

static int connect_table(sqlite3 *connection, void *context, int count KS_UNUSED,
			 const char *const *arguments, sqlite3_vtab **connected,
			 char **message KS_UNUSED)
{
	struct ks_sql_tables *tables = context;
	struct ks_sql_table *table = tables->list.items;
	KS_AUTOBUFFER declaration = { 0 };
	struct virtual_table *created;
	int status;

	while (strcmp(table->name, arguments[0]) != 0)
		table++;
	status = status_of(ks_sql_table_define(table, &tables->trace->catalog));
	ks_sql_table_declare(table, &declaration);
	if (status || declaration.failed)
		return SQLITE_NOMEM;
	status = ks_sqlite.declare_vtab(connection, ks_buffer_string(&declaration));
	if (status)
		return status;
	ks_sqlite.vtab_config(connection, SQLITE_VTAB_INNOCUOUS);
	if (!(created = malloc(sizeof(*created))))
		return SQLITE_NOMEM;
	*created = (struct virtual_table){ .tables = tables, .table = table };
	*connected = &created->base;
	return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
	struct virtual_table *table = (struct virtual_table *)base;
	int status;

	ks_sql_warn_of_mistakes(table->table, info, &table->tables->trace->catalog);
	if ((status = ks_sql_plan(table->table, info)) == SQLITE_OK)
		ks_sql_ask_for_lists(table->table, info);
	return status;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **opened)
{
	struct virtual_table *table = (struct virtual_table *)base;
	struct cursor *cursor = calloc(1, sizeof(*cursor));

	if (!cursor)
		return SQLITE_NOMEM;
	cursor->search.table = table->table;
	cursor->search.steps = &table->tables->statistics.steps;
	*opened = &cursor->base;
	return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
	ks_buffer_deinit(&((struct cursor *)cursor)->text);
	free(cursor);
	return SQLITE_OK;
}

/* Statements that SQLite prepares by itself, as for a PRAGMA, have had nothing loaded. */
static bool has_loaded_keys(const struct ks_sql_table *table, const struct ks_sql_plan *plan)
{
	bool has_all = table->is_loaded;

	for (size_t i = 0; i < plan->condition_count; i++)
		has_all &= table->columns.items[plan->conditions[i].column].values != NULL;
	for (size_t i = 0; i < plan->order_count; i++)
		has_all &= table->columns.items[plan->order[i]].values != NULL;
	return has_all;
}

static int filter(sqlite3_vtab_cursor *base, int number KS_UNUSED, const char *description,
		  int count KS_UNUSED, sqlite3_value **values)
{
	const struct virtual_table *table = (struct virtual_table *)base->pVtab;
	struct ks_sql_search *search = &((struct cursor *)base)->search;
	const struct ks_sql_plan *plan = (const struct ks_sql_plan *)description;
	struct ks_notes *notes = &table->tables->trace->catalog.notes;

	if (!has_loaded_keys(search->table, plan))
		return SQLITE_INTERNAL;
	ks_sql_warn_of_searched_words(search->table, plan, values, &table->tables->trace->catalog);
	ks_sql_warn_of_repeated_scans(search->table, plan, notes);
	return status_of(ks_sql_search_start(search, plan, values));
}

static int next(sqlite3_vtab_cursor *cursor)
{
	ks_sql_search_advance(&((struct cursor *)cursor)->search);
	return SQLITE_OK;
}

static int has_ended(sqlite3_vtab_cursor *cursor)
{
	return ((struct cursor *)cursor)->search.has_ended;
}

static int row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id)
{
	*id = (sqlite3_int64)((struct cursor *)cursor)->search.row + 1;
	return SQLITE_OK;
}

/* Bytes are a blob, and an array is JSON, as in the exports. */
static int give_elements(struct cursor *cursor, sqlite3_context *context,
			 const struct ks_column *values)
{
	const int64_t *bounds = (const int64_t *)values->offsets.data;
	size_t row = cursor->search.row;
	size_t start = values->width ? row * values->width : (size_t)bounds[row];
	size_t end = values->width ? start + values->width : (size_t)bounds[row + 1];
	struct ks_buffer *text = &cursor->text;

	if (values->kind == KS_FIELD_BYTES) {
		ks_sqlite.result_blob64(context, values->values.data + start, end - start,
					SQLITE_STATIC);
		return SQLITE_OK;
	}
	text->size = 0;
	ks_buffer_putc(text, '[');
	for (size_t i = start; i < end; i++) {
		if (i > start)
			ks_buffer_putc(text, ',');
		ks_buffer_put_signed(text, ks_column_integer(values, i));
	}
	ks_buffer_putc(text, ']');
	if (text->failed)
		return SQLITE_NOMEM;
	ks_sqlite.result_text64(context, text->data, text->size, SQLITE_TRANSIENT, SQLITE_UTF8);
	return SQLITE_OK;
}

static int give_value(sqlite3_vtab_cursor *base, sqlite3_context *context, int place)
{
	struct cursor *cursor = (struct cursor *)base;
	const struct ks_sql_column *column = &cursor->search.table->columns.items[place];
	const struct ks_column *values = column->values;
	struct ks_bytes text;
	int64_t value;

	if (KS_UNLIKELY(!values))
		return SQLITE_INTERNAL;
	if (values->kind != KS_FIELD_INTEGER && values->kind != KS_FIELD_TEXT)
		return give_elements(cursor, context, values);
	value = ks_column_integer(values, cursor->search.row);
	if (column->may_be_null && value == KS_NULL_CODE)
		return SQLITE_OK;
	if (values->kind == KS_FIELD_INTEGER) {
		ks_sqlite.result_int64(context, value);
		return SQLITE_OK;
	}
	text = ks_column_text(values, (size_t)value);
	ks_sqlite.result_text64(context, (const char *)text.data, text.size, SQLITE_STATIC,
				SQLITE_UTF8);
	return SQLITE_OK;
}

/* Without xCreate, a module is a table of its own name, which is connected on first use. */
static const sqlite3_module module = {
	.xConnect = connect_table,
	.xBestIndex = best_index,
	.xDisconnect = disconnect_table,
	.xOpen = open_cursor,
	.xClose = close_cursor,
	.xFilter = filter,
	.xNext = next,
	.xEof = has_ended,
	.xColumn = give_value,
	.xRowid = row_id,
};

/* SQLite tells only its authorizer that a statement reads the rowid, by any of its names. */
static int note_row_ids(void *context, int action, const char *table, const char *column,
			const char *schema KS_UNUSED, const char *view KS_UNUSED)
{
	struct ks_sql_tables *tables = context;

	if (action == SQLITE_READ && strcmp(column, "ROWID") == 0)
		for (size_t i = 0; i < tables->list.count; i++)
			tables->list.items[i].needs_row_ids |=
				strcmp(table, tables->list.items[i].name) == 0;
	return SQLITE_OK;
}

struct ks_error *ks_sql_add_modules(sqlite3 *connection, struct ks_sql_tables *tables)
{
	ks_sqlite.set_authorizer(connection, note_row_ids, tables);
	for (size_t i = 0; i < tables->list.count; i++)
		if (ks_sqlite.create_module(connection, tables->list.items[i].name, &module,
					    tables))
			return ks_sqlite_error(connection);
	return NULL;
}
