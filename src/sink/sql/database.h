/* The inside of a database. */
#pragma once

#include "kstrace/sink/heartbeat.h"
#include "sink/sql/sqlite.h"
#include "sink/sql/tables.h"

struct ks_sql_database {
	struct ks_sql_tables tables;
	sqlite3 *connection;
	struct ks_heartbeat heartbeat;
	bool *is_recorded;	       /* by type index; NULL until a pass has found out */
	struct ks_error *interruption; /* from the observer, while SQLite stops */
	bool has_stored_conditions;    /* a view or a trigger may have a WHERE */
};

/* The error for SQLite's latest failure, or the observer's that caused it. */
struct ks_error *ks_sql_database_error(struct ks_sql_database *database);
