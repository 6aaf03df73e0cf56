#include "sink/sql/database.h"

#include "sink/sql/functions.h"
#include "sink/sql/load.h"
#include "sink/sql/module.h"

#define STEPS_PER_OBSERVATION 20000

static int observe_progress(void *context)
{
	struct ks_sql_database *database = context;

	if (!database->interruption)
		database->interruption =
			ks_heartbeat_send(&database->heartbeat, KS_UNKNOWN_PROGRESS);
	return database->interruption != NULL;
}

struct ks_error *ks_sql_database_error(struct ks_sql_database *database)
{
	return database->interruption ? KS_STEAL(database->interruption)
				      : ks_sqlite_error(database->connection);
}

static struct ks_error *find_recorded_types(struct ks_sql_database *database)
{
	size_t count = database->tables.trace->catalog.types.limit;
	KS_AUTOFREE bool *is_recorded = calloc(count + 1, sizeof(bool));

	KS_TRY_ALLOC(is_recorded);
	KS_TRY(ks_sql_find_recorded_types(&database->tables, is_recorded));
	database->is_recorded = KS_STEAL(is_recorded);
	return NULL;
}

struct ks_error *ks_sql_database_create(struct ks_trace *trace, struct ks_observer *observer,
					struct ks_sql_database **created)
{
	const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	KS_AUTO(ks_sql_database) *database = calloc(1, sizeof(*database));

	KS_TRY_ALLOC(database);
	KS_TRY(ks_sqlite_load());
	database->tables.trace = trace;
	database->tables.observer = database->heartbeat.observer = observer;
	if (trace->catalog.grows)
		KS_TRY(find_recorded_types(database));
	KS_TRY(ks_sql_tables_create_list(&database->tables));
	if (ks_sqlite.open_v2(":memory:", &database->connection, flags, NULL))
		return ks_sqlite_error(database->connection);
	/* Otherwise a misspelt "column" would silently be a string. */
	ks_sqlite.db_config(database->connection, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	ks_sqlite.progress_handler(database->connection, STEPS_PER_OBSERVATION, observe_progress,
				   database);
	KS_TRY(ks_sql_add_modules(database->connection, &database->tables));
	KS_TRY(ks_sql_add_functions(database->connection, &trace->catalog));
	*created = KS_STEAL(database);
	return NULL;
}

void ks_sql_database_destroy(struct ks_sql_database *database)
{
	if (database->connection)
		ks_sqlite.close(database->connection);
	ks_sql_tables_deinit(&database->tables);
	ks_heartbeat_deinit(&database->heartbeat);
	ks_error_destroy(database->interruption);
	free(database->is_recorded);
	free(database);
}

const char *ks_sql_table_name(const struct ks_sql_database *database, size_t index)
{
	return index < database->tables.list.count ? database->tables.list.items[index].name : NULL;
}

struct ks_error *ks_sql_table_is_present(struct ks_sql_database *database, size_t index,
					 bool *is_present)
{
	const struct ks_sql_table *table = &database->tables.list.items[index];

	if (!database->is_recorded)
		KS_TRY(find_recorded_types(database));
	*is_present = table->kind != KS_SQL_OF_TYPE;
	for (size_t i = 0; i < table->types.count; i++)
		*is_present |= table->types.items[i]->is_span ||
			       database->is_recorded[table->types.items[i]->index];
	return NULL;
}

struct ks_sql_statistics ks_sql_statistics(const struct ks_sql_database *database)
{
	return database->tables.statistics;
}

const struct ks_losses *ks_sql_losses(const struct ks_sql_database *database)
{
	return &database->tables.losses;
}

struct ks_error *ks_sql_is_complete(const char *text, bool *is_complete)
{
	KS_TRY(ks_sqlite_load());
	*is_complete = ks_sqlite.complete(text);
	return NULL;
}
