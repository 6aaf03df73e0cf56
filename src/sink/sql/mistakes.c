#include "sink/sql/mistakes.h"

#include <ctype.h>

#include "kstrace/base/text.h"
#include "kstrace/print/label_lookup.h"
#include "kstrace/stream/spans/words.h"

/* A join searches once for each row, and a list may come from a query. */
#define MAX_CHECKED_SEARCHES 8
#define MAX_CHECKED_ITEMS 64
#define MAX_EDITS 2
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

static bool lacks_event(const struct ks_catalog *catalog, const char *text, struct ks_buffer *hint)
{
	size_t best = MAX_EDITS + 1;

	for (size_t i = 0; i < catalog->types.count; i++) {
		const struct ks_event_type *type = catalog->types.items[i];
		size_t distance = KS_MIN(ks_text_distance(text, type->name, best),
					 ks_text_distance(text, type->full_name, best));

		if (strcmp(text, type->full_name) == 0)
			return false;
		if (distance < best) {
			best = distance;
			hint->size = 0;
			ks_buffer_printf(hint, "; did you mean '%s'?", type->full_name);
		}
	}
	return true;
}

static bool lacks_word(const struct ks_sql_table *table, const struct ks_sql_column *column,
		       const char *text, struct ks_buffer *hint)
{
	const char *word;
	size_t count = 0;

	for (; (word = ks_span_word(table->types.items[0], column->field, count)); count++) {
		if (strcmp(text, word) == 0)
			return false;
		ks_buffer_printf(hint, "%s'%s'", count ? ", " : "; it is one of ", word);
	}
	return count;
}

static bool lacks_label(const struct ks_sql_table *table, const struct ks_sql_column *column,
			const char *text, struct ks_notes *notes)
{
	for (size_t i = 0; i < table->types.count; i++) {
		const struct ks_event_type *type = table->types.items[i];
		const struct ks_labeler *labeler = NULL;
		KS_AUTO(ks_error) *error =
			ks_labeler_find(type, ks_sql_table_field(table, column, type), &labeler);

		if (error)
			ks_notes_lack_memory(notes);
		if (labeler && ks_labeler_knows(labeler, text))
			return false;
	}
	return true;
}

static bool has_known_texts(const struct ks_sql_table *table, const struct ks_sql_column *column)
{
	return column->origin == KS_SQL_EVENT_NAME || column->origin == KS_SQL_LABEL ||
	       (column->origin == KS_SQL_FIELD &&
		ks_span_word(table->types.items[0], column->field, 0));
}

static void warn_of_impossible_text(const struct ks_sql_table *table,
				    const struct ks_sql_column *column, sqlite3_value *value,
				    struct ks_catalog *catalog)
{
	const char *text = ks_sqlite.value_type(value) == SQLITE_TEXT
				   ? (const char *)ks_sqlite.value_text(value)
				   : NULL;
	KS_AUTOBUFFER hint = { 0 };

	if (!text || !*text)
		return;
	if ((column->origin == KS_SQL_EVENT_NAME && lacks_event(catalog, text, &hint)) ||
	    (column->origin == KS_SQL_FIELD && lacks_word(table, column, text, &hint)) ||
	    (column->origin == KS_SQL_LABEL && lacks_label(table, column, text, &catalog->notes)))
		ks_notes_add(&catalog->notes, KS_NOTE_WARNING, "%s is never '%s'%s", column->name,
			     text, ks_buffer_string(&hint));
	if (hint.failed)
		ks_notes_lack_memory(&catalog->notes);
}

static bool is_exact_comparison(sqlite3_index_info *info, int place)
{
	int op = info->aConstraint[place].op;

	return (op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_NE ||
		op == SQLITE_INDEX_CONSTRAINT_IS || op == SQLITE_INDEX_CONSTRAINT_ISNOT) &&
	       strcasecmp(ks_sqlite.vtab_collation(info, place), "BINARY") == 0;
}

void ks_sql_warn_of_mistakes(const struct ks_sql_table *table, sqlite3_index_info *info,
			     struct ks_catalog *catalog)
{
	struct ks_notes *notes = &catalog->notes;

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
		if (is_exact_comparison(info, i))
			warn_of_impossible_text(table, column, literal, catalog);
		if (column->origin == KS_SQL_TS && has_fraction(literal))
			ks_notes_add(notes, KS_NOTE_WARNING,
				     "%s is in nanoseconds, but is compared with a fraction; "
				     "write 12.3 seconds as 12.3e9",
				     column->name);
	}
}

void ks_sql_ask_for_lists(const struct ks_sql_table *table, sqlite3_index_info *info)
{
	struct ks_sql_plan *plan = (struct ks_sql_plan *)info->idxStr;

	for (int i = 0; i < info->nConstraint && plan->list_count < KS_SQL_MAX_LISTS; i++) {
		int place = info->aConstraint[i].iColumn;

		if (!info->aConstraint[i].usable || place < 0 || !ks_sqlite.vtab_in(info, i, -1) ||
		    !has_known_texts(table, &table->columns.items[place]) ||
		    !is_exact_comparison(info, i))
			continue;
		ks_sqlite.vtab_in(info, i, 1);
		plan->listed[plan->list_count++] = place;
		info->aConstraintUsage[i].argvIndex =
			(int)(plan->condition_count + plan->list_count);
	}
}

static void check_list(const struct ks_sql_table *table, const struct ks_sql_column *column,
		       sqlite3_value *list, struct ks_catalog *catalog)
{
	sqlite3_value *item;
	int status = ks_sqlite.vtab_in_first(list, &item);

	for (size_t i = 0; status == SQLITE_OK && i < MAX_CHECKED_ITEMS; i++) {
		warn_of_impossible_text(table, column, item, catalog);
		status = ks_sqlite.vtab_in_next(list, &item);
	}
}

void ks_sql_warn_of_searched_words(struct ks_sql_table *table, const struct ks_sql_plan *plan,
				   sqlite3_value **values, struct ks_catalog *catalog)
{
	bool checks_texts = table->searches++ < MAX_CHECKED_SEARCHES;

	for (size_t i = 0; i < plan->condition_count; i++) {
		const struct ks_sql_column *column =
			&table->columns.items[plan->conditions[i].column];

		if (column->shape.kind == KS_FIELD_INTEGER && is_word(values[i]))
			warn_of_word(table, column, &catalog->notes);
		if (checks_texts && plan->conditions[i].comparison == SQLITE_INDEX_CONSTRAINT_EQ)
			warn_of_impossible_text(table, column, values[i], catalog);
	}
	for (size_t i = 0; checks_texts && i < plan->list_count; i++)
		check_list(table, &table->columns.items[plan->listed[i]],
			   values[plan->condition_count + i], catalog);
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
