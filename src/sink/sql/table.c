#include "sink/sql/table.h"

#include "kstrace/model/flags.h"
#include "kstrace/print/labels.h"

#define INTEGER(text, bytes)                                               \
	{                                                                  \
		.name = (text), .element_size = (bytes), .is_signed = true \
	}
#define TEXT(text)                                    \
	{                                             \
		.name = (text), .kind = KS_FIELD_TEXT \
	}

static const struct {
	struct ks_field shape;
	bool may_be_null;
} built_in[KS_SQL_ORIGINS] = {
	[KS_SQL_TS] = { INTEGER("common_ts", 8), false },
	[KS_SQL_CPU] = { INTEGER("common_cpu", 2), false },
	[KS_SQL_PID] = { INTEGER("common_pid", 4), false },
	[KS_SQL_COMM] = { TEXT("common_comm"), false },
	[KS_SQL_OFFSET] = { INTEGER("common_offset", 8), false },
	[KS_SQL_INSTANCE] = { TEXT("common_instance"), false },
	[KS_SQL_EVENT_NAME] = { TEXT("name"), false },
	[KS_SQL_LABEL] = { TEXT(""), true },
	[KS_SQL_SAMPLE_IP] = { INTEGER("ip", 8), false },
	[KS_SQL_SAMPLE_ADDRESS] = { INTEGER("addr", 8), false },
	[KS_SQL_SAMPLE_PERIOD] = { INTEGER("period", 8), false },
	[KS_SQL_TASK_PID] = { INTEGER("pid", 4), false },
	[KS_SQL_TASK_TGID] = { INTEGER("tgid", 4), true },
	[KS_SQL_TASK_COMM] = { TEXT("comm"), false },
	[KS_SQL_TASK_FIRST_TS] = { INTEGER("first_ts", 8), false },
	[KS_SQL_TASK_LAST_TS] = { INTEGER("last_ts", 8), false },
	[KS_SQL_TASK_EVENTS] = { INTEGER("events", 8), false },
	[KS_SQL_FRAME_DEPTH] = { INTEGER("depth", 4), false },
	[KS_SQL_FRAME_IP] = { INTEGER("ip", 8), false },
	[KS_SQL_FRAME_SYMBOL] = { TEXT("symbol"), true },
	[KS_SQL_FRAME_DSO] = { TEXT("dso"), true },
	[KS_SQL_FRAME_INLINED] = { INTEGER("inlined", 1), false },
	[KS_SQL_FRAME_SRCLINE] = { TEXT("srcline"), true },
};

static struct ks_sql_column built_in_column(enum ks_sql_origin origin, const char *name)
{
	return (struct ks_sql_column){ .name = name,
				       .origin = origin,
				       .shape = built_in[origin].shape,
				       .may_be_null = built_in[origin].may_be_null };
}

static struct ks_error *add(struct ks_sql_table *table, struct ks_sql_column column)
{
	KS_TRY_ALLOC(column.name && KS_PUSH(&table->columns, column));
	return NULL;
}

static struct ks_error *add_built_in(struct ks_sql_table *table, enum ks_sql_origin first,
				     enum ks_sql_origin last)
{
	for (enum ks_sql_origin origin = first; origin <= last; origin++) {
		const char *name = ks_namer_take(&table->namer, built_in[origin].shape.name);

		KS_TRY(add(table, built_in_column(origin, name)));
	}
	return NULL;
}

static struct ks_error *add_common(struct ks_sql_table *table, const struct ks_catalog *catalog)
{
	bool has_named_instance = false;

	for (size_t i = 0; i < catalog->instances.count; i++)
		has_named_instance |= *catalog->instances.items[i]->name != '\0';
	KS_TRY(add_built_in(table, KS_SQL_TS, KS_SQL_INSTANCE));
	table->columns.items[KS_SQL_INSTANCE].is_hidden = !has_named_instance;
	return NULL;
}

const struct ks_field *ks_sql_table_field(const struct ks_sql_table *table,
					  const struct ks_sql_column *column,
					  const struct ks_event_type *type)
{
	const struct ks_event_type *first = table->types.items[0];

	if (type == first)
		return column->field;
	if (ks_event_type_owns(first, column->field))
		return &type->fields[column->field - first->fields];
	return ks_event_type_field_of_kind(type, column->field->name, KS_FIELD_INTEGER);
}

static struct ks_sql_column field_column(const struct ks_field *field, const char *name)
{
	return (struct ks_sql_column){
		.name = name, .origin = KS_SQL_FIELD, .shape = *field, .field = field
	};
}

/* Such as common_flags, if every type has it. */
static struct ks_error *add_common_field(struct ks_sql_table *table, const struct ks_field *field)
{
	struct ks_sql_column column = field_column(field, NULL);

	if (field->kind != KS_FIELD_INTEGER || field == table->types.items[0]->common_pid)
		return NULL;
	for (size_t i = 0; i < table->types.count; i++) {
		const struct ks_field *own =
			ks_sql_table_field(table, &column, table->types.items[i]);

		if (!own || own->element_size != field->element_size)
			return NULL;
	}
	column.name = ks_namer_take(&table->namer, field->name);
	column.is_hidden = true;
	return add(table, column);
}

/* If any input has labels for the field. */
static struct ks_error *add_label(struct ks_sql_table *table, const struct ks_field *field)
{
	struct ks_sql_column column = built_in_column(KS_SQL_LABEL, NULL);
	const struct ks_labeler *labeler = NULL;
	KS_AUTOBUFFER name = { 0 };

	column.field = field;
	for (size_t i = 0; !labeler && i < table->types.count; i++) {
		const struct ks_event_type *type = table->types.items[i];

		KS_TRY(ks_labeler_find(type, ks_sql_table_field(table, &column, type), &labeler));
	}
	if (!labeler)
		return NULL;
	ks_buffer_printf(&name, "%s" KS_LABEL_SUFFIX, field->name);
	KS_TRY(ks_buffer_check(&name));
	column.name = ks_namer_take(&table->namer, ks_buffer_string(&name));
	column.is_hidden = true;
	return add(table, column);
}

static struct ks_error *add_fields(struct ks_sql_table *table)
{
	const struct ks_event_type *type = table->types.items[0];
	const char *const *names = ks_namer_take_fields(&table->namer, type);

	KS_TRY_ALLOC(names);
	for (size_t i = 0; i < type->field_count; i++)
		KS_TRY(add(table, field_column(&type->fields[i], names[i])));
	if (!type->is_tracepoint)
		KS_TRY(add_built_in(table, KS_SQL_SAMPLE_IP, KS_SQL_SAMPLE_PERIOD));
	for (size_t i = 0; i < type->field_count; i++)
		KS_TRY(add_label(table, &type->fields[i]));
	for (size_t i = 0; type->is_tracepoint && i < type->common_field_count; i++)
		KS_TRY(add_common_field(table, &type->common_fields[i]));
	for (size_t i = 0;
	     ks_has_flags(type->common_fields, type->common_field_count) && i < KS_FLAG_FIELDS; i++)
		KS_TRY(add_common_field(table, &ks_flag_fields[i]));
	return NULL;
}

static struct ks_error *add_columns(struct ks_sql_table *table, const struct ks_catalog *catalog)
{
	switch (table->kind) {
	case KS_SQL_EVENTS:
		KS_TRY(add_common(table, catalog));
		return add_built_in(table, KS_SQL_EVENT_NAME, KS_SQL_EVENT_NAME);
	case KS_SQL_TASKS:
		return add_built_in(table, KS_SQL_TASK_PID, KS_SQL_TASK_EVENTS);
	case KS_SQL_FRAMES:
		KS_TRY(add_built_in(table, KS_SQL_OFFSET, KS_SQL_OFFSET));
		return add_built_in(table, KS_SQL_FRAME_DEPTH, KS_SQL_FRAME_SRCLINE);
	default:
		KS_TRY(add_common(table, catalog));
		return add_fields(table);
	}
}

struct ks_error *ks_sql_table_define(struct ks_sql_table *table, const struct ks_catalog *catalog)
{
	struct ks_error *error;

	if (table->columns.count)
		return NULL;
	ks_namer_deinit(&table->namer);
	table->namer = (struct ks_namer){ .naming = KS_NAMING_SQL };
	error = add_columns(table, catalog);
	if (error)
		table->columns.count = 0;
	return error;
}

void ks_sql_table_declare(const struct ks_sql_table *table, struct ks_buffer *out)
{
	static const char *const types[] = { [KS_FIELD_INTEGER] = "INTEGER",
					     [KS_FIELD_TEXT] = "TEXT",
					     [KS_FIELD_BYTES] = "BLOB",
					     [KS_FIELD_ARRAY] = "TEXT" };

	ks_buffer_puts(out, "CREATE TABLE x(");
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct ks_sql_column *column = &table->columns.items[i];

		ks_buffer_puts(out, i ? ", \"" : "\"");
		for (const char *each = column->name; *each; each++)
			ks_buffer_fill(out, *each, 1 + (*each == '"'));
		/* Without NOT NULL, SQLite would not ask for an order to find a min(). */
		ks_buffer_printf(out, "\" %s%s%s", types[column->shape.kind],
				 column->is_hidden ? " HIDDEN" : "",
				 column->may_be_null ? "" : " NOT NULL");
	}
	ks_buffer_putc(out, ')');
}

void ks_sql_table_forget_needs(struct ks_sql_table *table)
{
	table->is_needed = table->needs_row_ids = false;
	table->needed_rows = 0;
	table->scans = table->searches = 0;
	for (size_t i = 0; i < KS_SQL_BOUNDS; i++)
		table->needed[i] = KS_SQL_NOTHING;
	for (size_t i = 0; i < table->columns.count; i++)
		table->columns.items[i].is_needed = false;
}

bool ks_sql_table_must_load(const struct ks_sql_table *table)
{
	bool lacks = !table->is_loaded || (table->is_partial && table->rows < table->needed_rows);

	for (size_t i = 0; i < KS_SQL_BOUNDS; i++)
		lacks |= table->needed[i].low < table->loaded[i].low ||
			 table->needed[i].high > table->loaded[i].high;
	for (size_t i = 0; i < table->columns.count; i++)
		lacks |= table->columns.items[i].is_needed && !table->columns.items[i].values;
	return table->is_needed && lacks;
}
