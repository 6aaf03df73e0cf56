/* Adds rows to the columns of one table, during a pass. */
#pragma once

#include "kstrace/model/record.h"
#include "sink/sql/table.h"

struct ks_sql_filler;

/* Gives the table an empty column for each that is needed. */
struct ks_error *ks_sql_filler_create(struct ks_sql_table *table, struct ks_catalog *catalog,
				      struct ks_sql_filler **filler);
void ks_sql_filler_destroy(struct ks_sql_filler *filler);
KS_DEFINE_AUTO(ks_sql_filler)

/* Takes an event. It gives no row if it is outside the table's bounds. */
struct ks_error *ks_sql_filler_add(struct ks_sql_filler *filler, const struct ks_record *event);

/* After the last event. */
struct ks_error *ks_sql_filler_finish(struct ks_sql_filler *filler);
