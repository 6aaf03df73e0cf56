/* Warnings for conditions that SQLite accepts, but that mislead or take quadratic time. */
#pragma once

#include "sink/sql/plan.h"

/* For xBestIndex, which sees the literals of conditions. */
void ks_sql_warn_of_mistakes(const struct ks_sql_table *table, sqlite3_index_info *info,
			     struct ks_catalog *catalog);

/* For xBestIndex, once it has its plan: has IN lists of texts passed on, which no search uses. */
void ks_sql_ask_for_lists(const struct ks_sql_table *table, sqlite3_index_info *info);

/* For xFilter, which sees the items of an IN list. */
void ks_sql_warn_of_searched_words(struct ks_sql_table *table, const struct ks_sql_plan *plan,
				   sqlite3_value **values, struct ks_catalog *catalog);

/* For xFilter. */
void ks_sql_warn_of_repeated_scans(struct ks_sql_table *table, const struct ks_sql_plan *plan,
				   struct ks_notes *notes);
