#include "sink/columns/schema.h"

#include "kstrace/base/text.h"
#include "kstrace/sink/field_names.h"
#include "kstrace/source/source.h"

#define INTEGER(text, bytes, sign)                                                            \
	{                                                                                     \
		.name = (text), .size = (bytes), .element_size = (bytes), .is_signed = (sign) \
	}

static const struct ks_field shapes[KS_FROM_FIELD] = {
	[KS_FROM_TS] = INTEGER("ts", 8, true),
	[KS_FROM_CPU] = INTEGER("cpu", 2, true),
	[KS_FROM_PID] = INTEGER("pid", 4, true),
	[KS_FROM_EVENT] = INTEGER("event", 4, true),
	[KS_FROM_OFFSET] = INTEGER("offset", 8, true),
	[KS_FROM_INSTANCE] = { .name = "instance", .kind = KS_FIELD_TEXT },
	[KS_FROM_COMM] = { .name = "common_comm", .kind = KS_FIELD_TEXT },
	[KS_FROM_CALLCHAIN] = { .name = "common_callchain",
				.kind = KS_FIELD_ARRAY,
				.place = KS_PLACE_TRAILING,
				.element_size = 8 },
	[KS_FROM_IP] = INTEGER("ip", 8, false),
	[KS_FROM_ADDRESS] = INTEGER("addr", 8, false),
	[KS_FROM_PERIOD] = INTEGER("period", 8, false),
};

static struct ks_column_spec built_in(enum ks_origin origin)
{
	return (struct ks_column_spec){ origin, &shapes[origin] };
}

static bool is_counter(const struct ks_event_type *type)
{
	return type && !type->is_tracepoint;
}

/* Its `field` is NULL if there is none. */
static struct ks_column_spec find(const struct ks_event_type *type, const char *name)
{
	enum ks_origin last = is_counter(type) ? KS_FROM_PERIOD : KS_FROM_CALLCHAIN;
	const struct ks_field *field = type ? ks_event_type_field(type, name) : NULL;
	bool is_common = ks_text_starts_with(name, "common_");

	if (field && field != type->common_pid)
		return (struct ks_column_spec){ KS_FROM_FIELD, field };
	for (enum ks_origin origin = 0; origin <= last; origin++)
		if (strcmp(name, shapes[origin].name) == 0 ||
		    (is_common && origin <= KS_FROM_INSTANCE &&
		     strcmp(name + strlen("common_"), shapes[origin].name) == 0))
			return built_in(origin);
	return (struct ks_column_spec){ 0 };
}

bool ks_columns_has_field(const struct ks_event_type *type, const char *name)
{
	return strcmp(name, "*") == 0 || find(type, name).field;
}

static bool asks_for(const struct ks_columns_request *request, enum ks_origin origin)
{
	for (size_t i = 0; i < request->field_count; i++)
		if (strcmp(request->fields[i], shapes[origin].name) == 0)
			return true;
	return false;
}

bool ks_columns_need_comms(const struct ks_columns_request *request)
{
	return asks_for(request, KS_FROM_COMM);
}

uint8_t ks_columns_want(const struct ks_columns_request *request, const struct ks_event_type *type)
{
	uint8_t want = KS_WANT_EVENTS;

	if (!request->by_type)
		want |= KS_WANT_ALL_STACKS;
	else if (is_counter(type))
		want |= KS_WANT_SAMPLE;
	if (asks_for(request, KS_FROM_CALLCHAIN))
		want |= KS_WANT_CALLCHAIN;
	return want;
}

static struct ks_error *add(struct ks_table_schema *schema, struct ks_column_spec spec)
{
	for (size_t i = 0; i < schema->specs.count; i++)
		if (schema->specs.items[i].field == spec.field)
			return NULL;
	KS_TRY_ALLOC(!spec.field || KS_PUSH(&schema->specs, spec));
	return NULL;
}

static struct ks_error *add_own_fields(struct ks_table_schema *schema,
				       const struct ks_event_type *type)
{
	for (size_t i = 0; type && i < type->field_count; i++)
		KS_TRY(add(schema, (struct ks_column_spec){ KS_FROM_FIELD, &type->fields[i] }));
	for (enum ks_origin origin = KS_FROM_IP; is_counter(type) && origin <= KS_FROM_PERIOD;
	     origin++)
		KS_TRY(add(schema, built_in(origin)));
	/* Unlike sched_switch, a span has no field of its own that names its task. */
	return type && type->is_span ? add(schema, built_in(KS_FROM_COMM)) : NULL;
}

static bool has_named_instance(const struct ks_catalog *catalog)
{
	for (size_t i = 0; i < catalog->instances.count; i++)
		if (*catalog->instances.items[i]->name)
			return true;
	return false;
}

struct ks_error *ks_table_schema_init(struct ks_table_schema *schema,
				      const struct ks_columns_request *request,
				      const struct ks_event_type *type)
{
	schema->common_count = KS_LEADING_COLUMNS + has_named_instance(request->catalog);
	for (size_t origin = 0; origin < schema->common_count; origin++)
		KS_TRY(add(schema, built_in(origin)));
	for (size_t i = 0; i < request->field_count; i++) {
		const char *name = request->fields[i];

		KS_TRY(strcmp(name, "*") == 0 ? add_own_fields(schema, type)
					      : add(schema, find(type, name)));
	}
	return NULL;
}

static bool gives_like_column(const struct ks_field *a, const struct ks_field *b)
{
	bool is_fixed = a->place == KS_PLACE_FIXED;

	if (strcmp(a->name, b->name) != 0 || a->kind != b->kind)
		return false;
	return a->kind == KS_FIELD_TEXT ||
	       (a->element_size == b->element_size && is_fixed == (b->place == KS_PLACE_FIXED) &&
		(!is_fixed || a->size == b->size) &&
		(a->is_signed == b->is_signed || a->kind == KS_FIELD_BYTES));
}

bool ks_table_schema_is_like(const struct ks_table_schema *a, const struct ks_table_schema *b)
{
	if (a->specs.count != b->specs.count)
		return false;
	for (size_t i = 0; i < a->specs.count; i++)
		if (!gives_like_column(a->specs.items[i].field, b->specs.items[i].field))
			return false;
	return true;
}

struct ks_error *ks_table_schema_add_columns(const struct ks_table_schema *schema,
					     struct ks_columns *table)
{
	KS_AUTONAMER namer = { .naming = KS_NAMING_TABLE };

	table->common_count = schema->common_count;
	KS_TRY_ALLOC(KS_RESERVE(&table->columns, schema->specs.count));
	for (size_t i = 0; i < schema->specs.count; i++) {
		struct ks_column_spec spec = schema->specs.items[i];
		const char *name = spec.field->name;
		struct ks_column *column;

		name = spec.origin == KS_FROM_FIELD
			       ? ks_namer_take(&namer, name)
			       : ks_namer_take_added(&namer, table->type, name,
						     spec.origin <= KS_FROM_INSTANCE);
		KS_TRY_ALLOC(name && (column = ks_column_create(name, spec.field)));
		table->columns.items[table->columns.count++] = column;
	}
	return NULL;
}
