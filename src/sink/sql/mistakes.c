#include "sink/sql/mistakes.h"

#include <ctype.h>

#define MANY_SCANS 100
#define MANY_SCANNED_ROWS 10000000

static bool is_word(sqlite3_value *value)
{
	const unsigned char *text =
		ks_sqlite.value_type(value) == SQLITE_TEXT ? ks_sqlite.value_text(value) : NULL;

	return text && isalpha(*text);
}

static bool has_fraction(sqlite3_value *value)
{
	int64_t whole;

	if (ks_sqlite.value_type(value) != SQLITE_FLOAT)
		return false;
	whole = ks_sqlite.value_int64(value);
	return whole > 0 && whole < INT64_MAX && (double)whole != ks_sqlite.value_double(value);
}

static void warn_of_word(const struct ks_sql_table *table, const struct ks_sql_column *column,
			 struct ks_notes *notes)
{
	const char *labels = NULL;

	for (size_t i = 0; i < table->columns.count; i++)
		if (table->columns.items[i].origin == KS_SQL_LABEL &&
		    table->columns.items[i].field == column->field)
			labels = table->columns.items[i].name;
	ks_notes_add(notes, KS_NOTE_WARNING, "%s is a number, but is compared with text%s%s",
		     column->name, labels ? "; its names are in " : "", labels ? labels : "");
}

void ks_sql_warn_of_mistakes(const struct ks_sql_table *table, sqlite3_index_info *info,
			     struct ks_notes *notes)
{
	for (int i = 0; i < info->nConstraint; i++) {
		int place = info->aConstraint[i].iColumn;
		const struct ks_sql_column *column;
		sqlite3_value *literal = NULL;

		ks_sqlite.vtab_rhs_value(info, i, &literal);
		if (!literal || place < 0 ||
		    info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_LIMIT ||
		    info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_OFFSET)
			continue;
		column = &table->columns.items[place];
		if (column->shape.kind == KS_FIELD_INTEGER && is_word(literal))
			warn_of_word(table, column, notes);
		if (column->origin == KS_SQL_TS && has_fraction(literal))
			ks_notes_add(notes, KS_NOTE_WARNING,
				     "%s is in nanoseconds, but is compared with a fraction; "
				     "write 12.3 seconds as 12.3e9",
				     column->name);
	}
}

void ks_sql_warn_of_searched_words(const struct ks_sql_table *table, const struct ks_sql_plan *plan,
				   sqlite3_value **values, struct ks_notes *notes)
{
	for (size_t i = 0; i < plan->condition_count; i++) {
		const struct ks_sql_column *column =
			&table->columns.items[plan->conditions[i].column];

		if (column->shape.kind == KS_FIELD_INTEGER && is_word(values[i]))
			warn_of_word(table, column, notes);
	}
}

void ks_sql_warn_of_repeated_scans(struct ks_sql_table *table, const struct ks_sql_plan *plan,
				   struct ks_notes *notes)
{
	if (plan->condition_count || plan->order_count || !table->rows ||
	    ++table->scans != KS_MAX(MANY_SCANS, MANY_SCANNED_ROWS / table->rows))
		return;
	ks_notes_add(notes, KS_NOTE_WARNING,
		     "%s is scanned again for each row of another table; compare one of its "
		     "bare columns, or compute the key in WITH ... AS MATERIALIZED",
		     table->name);
}
