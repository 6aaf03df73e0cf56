/* Tells SQLite's planner how a table can be searched, and learns what a statement reads. */
#pragma once

#include "sink/sql/index.h"
#include "sink/sql/sqlite.h"

#define KS_SQL_MAX_CONDITIONS 10
#define KS_SQL_MAX_LISTS 4
#define KS_SQL_MAX_ORDER (KS_SQL_MAX_KEYS - KS_SQL_MAX_CONDITIONS)

/*
 * SQLite checks every condition again, so a search may give too many rows. That leaves the rules
 * for comparing values of different types to SQLite.
 */
struct ks_sql_plan {
	char description[96]; /* first, because EXPLAIN prints the plan as a string */
	struct {
		int column;
		int comparison; /* SQLITE_INDEX_CONSTRAINT_EQ, ... */
	} conditions[KS_SQL_MAX_CONDITIONS];
	size_t condition_count;
	/* The keys after those that must be equal. A range of the first one is searched for. */
	int order[KS_SQL_MAX_ORDER];
	size_t order_count;
	int summarized;
	bool is_descending;
	/* The columns of IN lists that are only checked for mistakes, after the conditions. */
	int listed[KS_SQL_MAX_LISTS];
	size_t list_count;
};

/* xBestIndex. The plan is its idxStr. */
int ks_sql_plan(struct ks_sql_table *table, sqlite3_index_info *info);

/* The integers for which `integer COMPARISON value` may hold. */
struct ks_sql_range ks_sql_accepted_integers(int comparison, sqlite3_value *value);
