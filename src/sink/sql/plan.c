#include "sink/sql/plan.h"

#include <stdio.h>
#include <strings.h>

#include "kstrace/model/flags.h"

#define GUESSED_ROWS 1e6
#define SAMPLED_PAIRS 2048
#define LAST_MASK_BIT 63 /* of colUsed, which stands for all further columns */

/* How one column is compared with ranges. A bound that is no literal usually comes from a join. */
struct ranged {
	int column;
	bool has_joined_low;
	bool has_joined_high;
};

struct planning {
	struct ks_sql_table *table;
	sqlite3_index_info *info;
	struct ks_sql_plan *plan;
	struct ranged ranged[KS_SQL_MAX_CONDITIONS];
	size_t ranged_count;
	struct ks_sql_range bounds[KS_SQL_BOUNDS];
	double rows;
};

static bool is_lower_bound(int comparison)
{
	return comparison == SQLITE_INDEX_CONSTRAINT_GT || comparison == SQLITE_INDEX_CONSTRAINT_GE;
}

static bool is_upper_bound(int comparison)
{
	return comparison == SQLITE_INDEX_CONSTRAINT_LT || comparison == SQLITE_INDEX_CONSTRAINT_LE;
}

struct ks_sql_range ks_sql_accepted_integers(int comparison, sqlite3_value *value)
{
	int type = ks_sqlite.value_type(value);
	bool is_exact = true;
	int64_t below; /* the greatest integer that is not above the value */

	if (type == SQLITE_NULL)
		return KS_SQL_NOTHING;
	if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
		return KS_SQL_EVERYTHING;
	below = ks_sqlite.value_int64(value);
	if (below == INT64_MIN || below == INT64_MAX)
		return KS_SQL_EVERYTHING;
	if (type == SQLITE_FLOAT) {
		double real = ks_sqlite.value_double(value);

		is_exact = (double)below == real;
		below -= (double)below > real;
	}
	if (is_lower_bound(comparison))
		return (struct ks_sql_range){
			below + (!is_exact || comparison == SQLITE_INDEX_CONSTRAINT_GT), INT64_MAX
		};
	if (is_upper_bound(comparison))
		return (struct ks_sql_range){
			INT64_MIN, below - (is_exact && comparison == SQLITE_INDEX_CONSTRAINT_LT)
		};
	return is_exact ? (struct ks_sql_range){ below, below } : KS_SQL_NOTHING;
}

static bool can_sort(const struct ks_sql_table *table, int column)
{
	return column >= 0 && (table->columns.items[column].shape.kind == KS_FIELD_INTEGER ||
			       table->columns.items[column].shape.kind == KS_FIELD_TEXT);
}

static bool can_search(const struct planning *planning, int place)
{
	const struct sqlite3_index_constraint *constraint = &planning->info->aConstraint[place];
	bool is_equality = constraint->op == SQLITE_INDEX_CONSTRAINT_EQ;

	if (!constraint->usable ||
	    !(is_equality || is_lower_bound(constraint->op) || is_upper_bound(constraint->op)) ||
	    !can_sort(planning->table, constraint->iColumn))
		return false;
	if (planning->table->columns.items[constraint->iColumn].shape.kind == KS_FIELD_INTEGER)
		return true;
	/* SQLite would check a value of IN by other rules than it checks the whole list. */
	return is_equality && !ks_sqlite.vtab_in(planning->info, place, -1) &&
	       strcasecmp(ks_sqlite.vtab_collation(planning->info, place), "BINARY") == 0;
}

/* The chance that two rows have the same value. */
static double selectivity(const struct ks_sql_column *column)
{
	size_t rows = column->values ? column->values->rows : 0;
	uint64_t random = 1;
	size_t matches = 0;

	if (!rows)
		return 0.01;
	for (size_t i = 0; i < SAMPLED_PAIRS; i++) {
		int64_t values[2];

		for (size_t k = 0; k < 2; k++) {
			random = random * 6364136223846793005ULL + 1442695040888963407ULL;
			values[k] = ks_column_integer(column->values, (random >> 32) % rows);
		}
		matches += values[0] == values[1];
	}
	return matches ? (double)matches / SAMPLED_PAIRS : 1 / (double)rows;
}

static void note_range(struct planning *planning, int column, int comparison, bool is_literal)
{
	struct ranged *ranged = planning->ranged;

	while (ranged < planning->ranged + planning->ranged_count && ranged->column != column)
		ranged++;
	if (ranged == planning->ranged + planning->ranged_count)
		planning->ranged[planning->ranged_count++].column = column;
	ranged->has_joined_low |= !is_literal && is_lower_bound(comparison);
	ranged->has_joined_high |= !is_literal && is_upper_bound(comparison);
}

static void take_condition(struct planning *planning, int place)
{
	const struct sqlite3_index_constraint *constraint = &planning->info->aConstraint[place];
	const struct ks_sql_column *column = &planning->table->columns.items[constraint->iColumn];
	struct ks_sql_plan *plan = planning->plan;
	sqlite3_value *literal = NULL;

	plan->conditions[plan->condition_count].column = constraint->iColumn;
	plan->conditions[plan->condition_count++].comparison = constraint->op;
	planning->info->aConstraintUsage[place].argvIndex = (int)plan->condition_count;
	ks_sqlite.vtab_rhs_value(planning->info, place, &literal);
	if (literal && column->origin < KS_SQL_BOUNDS)
		planning->bounds[column->origin] =
			ks_sql_range_overlap(planning->bounds[column->origin],
					     ks_sql_accepted_integers(constraint->op, literal));
	if (constraint->op == SQLITE_INDEX_CONSTRAINT_EQ) {
		planning->rows *= selectivity(column);
		return;
	}
	planning->rows /= 2;
	note_range(planning, constraint->iColumn, constraint->op, literal);
}

/* Of the columns with ranges, the one that narrows a search most; NULL if there is none. */
static const struct ranged *best_range(const struct planning *planning, int except)
{
	const sqlite3_index_info *info = planning->info;
	const struct ranged *best = NULL;
	int best_score = -1;

	for (size_t i = 0; i < planning->ranged_count; i++) {
		const struct ranged *each = &planning->ranged[i];
		int score = 4 * (each->has_joined_low + each->has_joined_high) +
			    2 * (info->nOrderBy && info->aOrderBy[0].iColumn == each->column) +
			    (planning->table->columns.items[each->column].origin == KS_SQL_TS);

		if (each->column != except && score > best_score) {
			best = each;
			best_score = score;
		}
	}
	return best;
}

/* It serves GROUP BY too, and is several times faster than SQLite's sort. */
static bool take_order(struct planning *planning, const struct ranged *range)
{
	const sqlite3_index_info *info = planning->info;
	struct ks_sql_plan *plan = planning->plan;

	if (!info->nOrderBy || info->nOrderBy > KS_SQL_MAX_ORDER)
		return false;
	if (range && (range->has_joined_low || range->has_joined_high) &&
	    range->column != info->aOrderBy[0].iColumn)
		return false;
	for (int i = 0; i < info->nOrderBy; i++) {
		if (!can_sort(planning->table, info->aOrderBy[i].iColumn) ||
		    info->aOrderBy[i].desc != info->aOrderBy[0].desc)
			return false;
		plan->order[i] = info->aOrderBy[i].iColumn;
	}
	plan->order_count = (size_t)info->nOrderBy;
	plan->is_descending = info->aOrderBy[0].desc;
	return true;
}

static void choose_keys(struct planning *planning)
{
	const struct ranged *first = best_range(planning, KS_SQL_NO_COLUMN);
	const struct ranged *second = first ? best_range(planning, first->column) : NULL;
	struct ks_sql_plan *plan = planning->plan;
	const struct ranged *summarized;

	planning->info->orderByConsumed = take_order(planning, first);
	if (!first)
		return;
	if (!plan->order_count)
		plan->order[plan->order_count++] = first->column;
	summarized = plan->order[0] == first->column ? second : first;
	if (summarized)
		plan->summarized = summarized->column;
	/* A join that is bounded on one side only is quadratic, so any other plan must win. */
	if ((first->has_joined_low || (second && second->has_joined_low)) &&
	    (first->has_joined_high || (second && second->has_joined_high)))
		planning->rows /= 1 + (double)planning->table->rows / 16;
}

/* A LIMIT counts only if there is neither a condition nor an order. */
static size_t count_needed_rows(sqlite3_index_info *info)
{
	size_t rows = 0;

	for (int i = 0; i < info->nConstraint; i++) {
		int kind = info->aConstraint[i].op;
		sqlite3_value *value = NULL;

		if (kind == SQLITE_INDEX_CONSTRAINT_LIMIT || kind == SQLITE_INDEX_CONSTRAINT_OFFSET)
			ks_sqlite.vtab_rhs_value(info, i, &value);
		if (!value || (uint64_t)ks_sqlite.value_int64(value) > INT32_MAX)
			return SIZE_MAX;
		rows += (size_t)ks_sqlite.value_int64(value);
	}
	return rows && !info->nOrderBy ? rows : SIZE_MAX;
}

static void warn_of_unrecorded_flag(const struct ks_sql_table *table,
				    const struct ks_sql_column *column,
				    const struct ks_event_type *type)
{
	if (column->field)
		ks_warn_of_unrecorded_flag(type, ks_sql_table_field(table, column, type));
}

static void note_needs(const struct planning *planning)
{
	struct ks_sql_table *table = planning->table;
	size_t rows = count_needed_rows(planning->info);

	table->is_needed = true;
	table->needed_rows = KS_MAX(table->needed_rows, rows);
	for (size_t i = 0; i < KS_SQL_BOUNDS; i++)
		table->needed[i] = table->needs_row_ids ? KS_SQL_EVERYTHING
							: ks_sql_range_hull(table->needed[i],
									    planning->bounds[i]);
	for (size_t i = 0; i < table->columns.count; i++)
		table->columns.items[i].is_needed |=
			planning->info->colUsed >> KS_MIN(i, LAST_MASK_BIT) & 1;
	for (size_t i = 0; i < planning->plan->condition_count; i++)
		table->columns.items[planning->plan->conditions[i].column].is_needed = true;
	for (size_t i = 0; i < table->columns.count && i < LAST_MASK_BIT; i++)
		for (size_t k = 0; table->columns.items[i].is_needed && k < table->types.count; k++)
			warn_of_unrecorded_flag(table, &table->columns.items[i],
						table->types.items[k]);
}

static void describe(struct ks_sql_plan *plan, const struct ks_sql_table *table)
{
	for (size_t i = 0, size = 0; i < plan->condition_count; i++) {
		int comparison = plan->conditions[i].comparison;
		const char *sign = is_lower_bound(comparison) ? ">" : "=";

		snprintf(plan->description + size, sizeof(plan->description) - size, " %s%s?",
			 table->columns.items[plan->conditions[i].column].name,
			 is_upper_bound(comparison) ? "<" : sign);
		size = strlen(plan->description);
	}
}

int ks_sql_plan(struct ks_sql_table *table, sqlite3_index_info *info)
{
	struct ks_sql_plan *plan = ks_sqlite.malloc(sizeof(*plan));
	struct planning planning = {
		.table = table,
		.info = info,
		.plan = plan,
		.bounds = { KS_SQL_EVERYTHING, KS_SQL_EVERYTHING, KS_SQL_EVERYTHING },
		.rows = table->is_loaded ? (double)table->rows : GUESSED_ROWS,
	};

	if (!plan)
		return SQLITE_NOMEM;
	*plan = (struct ks_sql_plan){ .summarized = KS_SQL_NO_COLUMN };
	for (int i = 0; i < info->nConstraint && plan->condition_count < KS_SQL_MAX_CONDITIONS; i++)
		if (can_search(&planning, i))
			take_condition(&planning, i);
	choose_keys(&planning);
	note_needs(&planning);
	describe(plan, table);
	info->idxStr = plan->description;
	info->needToFreeIdxStr = true;
	info->estimatedRows = (sqlite3_int64)planning.rows + 1;
	/* The search itself takes about as long as a few rows. */
	info->estimatedCost = 10 * (planning.rows + 4);
	return SQLITE_OK;
}
