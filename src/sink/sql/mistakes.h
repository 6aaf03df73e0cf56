/* Warnings for conditions that SQLite accepts, but that mislead or take quadratic time. */
#pragma once

#include "sink/sql/plan.h"

/* For xBestIndex, which sees the literals of conditions. */
void ks_sql_warn_of_mistakes(const struct ks_sql_table *table, sqlite3_index_info *info,
			     struct ks_notes *notes);

/* For xFilter, which sees the items of an IN list. */
void ks_sql_warn_of_searched_words(const struct ks_sql_table *table, const struct ks_sql_plan *plan,
				   sqlite3_value **values, struct ks_notes *notes);

/* For xFilter. */
void ks_sql_warn_of_repeated_scans(struct ks_sql_table *table, const struct ks_sql_plan *plan,
				   struct ks_notes *notes);
