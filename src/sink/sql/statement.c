/*
 * A statement is compiled twice. The first time shows what it reads of which tables, so that one
 * pass can load them all. The second time, SQLite orders the joins by the tables' real sizes.
 */
#include "sink/sql/statement.h"

#include "sink/sql/load.h"

static void finalize(sqlite3_stmt **compiled)
{
	if (*compiled)
		ks_sqlite.finalize(KS_STEAL(*compiled));
}

static const struct ks_sql_parameter *find_named(const struct ks_sql_query *query, const char *name)
{
	for (size_t i = 0; name && i < query->parameter_count; i++)
		if (strcmp(query->parameters[i].name, name + 1) == 0)
			return &query->parameters[i];
	return NULL;
}

static int bind_value(sqlite3_stmt *compiled, int place, const struct ks_sql_parameter *parameter)
{
	struct ks_bytes bytes = parameter->bytes;

	switch (parameter->kind) {
	case KS_SQL_INTEGER:
		return ks_sqlite.bind_int64(compiled, place, parameter->integer);
	case KS_SQL_REAL:
		return ks_sqlite.bind_double(compiled, place, parameter->real);
	case KS_SQL_TEXT:
		return ks_sqlite.bind_text64(compiled, place, (const char *)bytes.data, bytes.size,
					     SQLITE_STATIC, SQLITE_UTF8);
	case KS_SQL_BLOB:
		return ks_sqlite.bind_blob64(compiled, place, bytes.data, bytes.size,
					     SQLITE_STATIC);
	default:
		return SQLITE_OK;
	}
}

static struct ks_error *bind_all(struct ks_sql_statement *statement,
				 const struct ks_sql_query *query)
{
	int count = ks_sqlite.bind_parameter_count(statement->compiled);
	bool is_named = query->parameter_count && query->parameters[0].name;

	if (!is_named && (size_t)count != query->parameter_count)
		return ks_error_usage("the query has %d parameter%s, but got %zu", count,
				      count == 1 ? "" : "s", query->parameter_count);
	for (int place = 1; place <= count; place++) {
		const char *name = ks_sqlite.bind_parameter_name(statement->compiled, place);
		const struct ks_sql_parameter *parameter =
			is_named ? find_named(query, name) : &query->parameters[place - 1];

		if (!parameter)
			return ks_error_usage("the parameter %s has no value", name ? name : "?");
		if (bind_value(statement->compiled, place, parameter))
			return ks_sql_database_error(statement->database);
	}
	return NULL;
}

/* SQLite takes these for letters, so its message points elsewhere or looks wrong. */
static struct ks_error *blame_pasted_characters(struct ks_error *error, const char *text)
{
	if (error->kind != KS_ERROR_USAGE)
		return error;
	if (strstr(text, "\u00a0"))
		return ks_error_wrap(error,
				     "the query has no-break spaces, which are no blanks to SQL");
	if (strstr(text, "\u2018") || strstr(text, "\u201c"))
		return ks_error_wrap(error,
				     "the query has curly quotes, which are no quotes to SQL");
	return error;
}

static struct ks_error *compile(struct ks_sql_statement *statement,
				const struct ks_sql_query *query, const char **rest)
{
	struct ks_sql_database *database = statement->database;

	finalize(&statement->compiled);
	for (size_t i = 0; i < database->tables.list.count; i++)
		ks_sql_table_forget_needs(&database->tables.list.items[i]);
	if (ks_sqlite.prepare_v2(database->connection, query->text, -1, &statement->compiled, rest))
		return blame_pasted_characters(ks_sql_database_error(database), query->text);
	return statement->compiled ? bind_all(statement, query) : NULL;
}

/* SQLite rounds a real that it writes out, and would turn "1-?" with -1 into a comment. */
static bool can_write_out(const struct ks_sql_query *query)
{
	for (size_t i = 0; i < query->parameter_count; i++) {
		const struct ks_sql_parameter *each = &query->parameters[i];

		if (each->kind == KS_SQL_REAL ||
		    (each->kind == KS_SQL_INTEGER && each->integer < 0))
			return false;
	}
	return query->parameter_count;
}

/* A table's planner sees only literals, so it gets the statement with its values expanded. */
static struct ks_error *find_bounds_in_parameters(struct ks_sql_statement *statement,
						  const struct ks_sql_query *query)
{
	struct ks_sql_database *database = statement->database;
	KS_CLEANUP(finalize) sqlite3_stmt *compiled = NULL;
	char *text = ks_sqlite.expanded_sql(statement->compiled);
	int status;

	if (!text)
		return NULL;
	for (size_t i = 0; i < database->tables.list.count; i++)
		for (size_t k = 0; k < KS_SQL_BOUNDS; k++)
			database->tables.list.items[i].needed[k] = KS_SQL_NOTHING;
	status = ks_sqlite.prepare_v2(database->connection, text, -1, &compiled, NULL);
	ks_sqlite.free(text);
	return status ? compile(statement, query, NULL) : NULL;
}

static bool has_statement(struct ks_sql_database *database, const char *text)
{
	KS_CLEANUP(finalize) sqlite3_stmt *compiled = NULL;

	return ks_sqlite.prepare_v2(database->connection, text, -1, &compiled, NULL) || compiled;
}

static struct ks_error *name_columns(struct ks_sql_statement *statement)
{
	int count = ks_sqlite.column_count(statement->compiled);
	KS_AUTOFREE const char **wanted = calloc((size_t)count + 1, sizeof(*wanted));

	KS_TRY_ALLOC(wanted);
	for (int i = 0; i < count; i++)
		KS_TRY_ALLOC(wanted[i] = ks_sqlite.column_name(statement->compiled, i));
	statement->column_count = count;
	KS_TRY_ALLOC(statement->names =
			     ks_namer_take_all(&statement->namer, wanted, (size_t)count));
	return NULL;
}

/*
 * SQLite 3.40 shows a table its LIMIT, but not a condition between two of its own columns. So the
 * first rows are sure to be enough only if no text that the statement runs has a WHERE.
 */
static void drop_doubtful_limits(struct ks_sql_statement *statement)
{
	struct ks_sql_database *database = statement->database;
	const char *text = ks_sqlite.sql(statement->compiled);
	bool has_condition = strcasestr(text, "where");

	if (has_condition && !ks_sqlite.column_count(statement->compiled))
		database->has_stored_conditions |=
			strcasestr(text, "view") || strcasestr(text, "trigger");
	if (has_condition || database->has_stored_conditions)
		for (size_t i = 0; i < database->tables.list.count; i++)
			database->tables.list.items[i].needed_rows = SIZE_MAX;
}

static bool reads_tables(const struct ks_sql_tables *tables)
{
	for (size_t i = 0; i < tables->list.count; i++)
		if (tables->list.items[i].is_needed)
			return true;
	return false;
}

struct ks_error *ks_sql_statement_create(struct ks_sql_database *database,
					 struct ks_sql_query *query,
					 struct ks_sql_statement **created)
{
	KS_AUTO(ks_sql_statement) *statement = calloc(1, sizeof(*statement));
	const char *rest = "";

	*created = NULL;
	KS_TRY_ALLOC(statement);
	statement->database = database;
	statement->namer.naming = KS_NAMING_TABLE;
	KS_TRY(compile(statement, query, &rest));
	if (!statement->compiled)
		return NULL;
	if (query->is_single && has_statement(database, rest))
		return ks_error_usage("a query must be one statement; make a call for each");
	database->tables.statistics = (struct ks_sql_statistics){ 0 };
	if (reads_tables(&database->tables) && can_write_out(query))
		KS_TRY(find_bounds_in_parameters(statement, query));
	drop_doubtful_limits(statement);
	if (reads_tables(&database->tables)) {
		KS_TRY(ks_sql_load_needed(&database->tables));
		KS_TRY(compile(statement, query, NULL));
	}
	KS_TRY(name_columns(statement));
	query->text = rest;
	*created = KS_STEAL(statement);
	return NULL;
}

void ks_sql_statement_destroy(struct ks_sql_statement *statement)
{
	finalize(&statement->compiled);
	ks_namer_deinit(&statement->namer);
	ks_error_destroy(KS_STEAL(statement->database->interruption));
	free(statement);
}

struct ks_error *ks_sql_step(struct ks_sql_statement *statement, bool *has_row)
{
	int status = ks_sqlite.step(statement->compiled);

	*has_row = status == SQLITE_ROW;
	if (*has_row)
		return NULL;
	if (status != SQLITE_DONE)
		return ks_sql_database_error(statement->database);
	statement->database->tables.statistics.steps += (unsigned)ks_sqlite.stmt_status(
		statement->compiled, SQLITE_STMTSTATUS_VM_STEP, false);
	return NULL;
}
