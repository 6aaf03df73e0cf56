#include "kstrace/sink/label_column.h"

#include "kstrace/print/labels.h"
#include "sink/columns/schema.h"

/* How the rows of one input get their labels. */
struct input_labels {
	const struct ks_labeler *labeler; /* NULL if they have none */
	const struct ks_column *sources[KS_MAX_LABEL_FIELDS];
	size_t source_count;
	uint64_t values[KS_MAX_LABEL_FIELDS]; /* in the latest row */
	/* From the first value to its code plus two, while the other values stay the same. */
	struct ks_table codes;
};

struct labelling {
	struct input_labels inputs[KS_MAX_INPUTS];
	struct ks_column *column;
	struct ks_buffer text;
};

static void labelling_deinit(struct labelling *labelling)
{
	for (size_t i = 0; i < KS_MAX_INPUTS; i++)
		ks_table_deinit(&labelling->inputs[i].codes);
	if (labelling->column)
		ks_column_release(labelling->column);
	ks_buffer_deinit(&labelling->text);
}

void ks_table_types_init(struct ks_table_types *types, const struct ks_catalog *catalog,
			 const struct ks_event_type *type)
{
	*types = (struct ks_table_types){ 0 };
	for (size_t i = 0; catalog->inputs.count > 1 && i < catalog->types.count; i++)
		if (catalog->types.items[i]->number == type->number)
			types->by_input[catalog->types.items[i]->input->index] =
				catalog->types.items[i];
	types->by_input[type->input->index] = type;
}

static const struct ks_column *find_integers(struct ks_column *const *columns, size_t count,
					     const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(columns[i]->name, name) == 0 && columns[i]->kind == KS_FIELD_INTEGER &&
		    columns[i]->rows == columns[0]->rows)
			return columns[i];
	return NULL;
}

static struct ks_error *find_sources(struct input_labels *input, const struct ks_event_type *type,
				     const char *field, struct ks_column *const *columns,
				     size_t count)
{
	const struct ks_field *const *fields;

	KS_TRY(ks_labeler_find(type, ks_event_type_field(type, field), &input->labeler));
	if (!input->labeler)
		return NULL;
	input->source_count = ks_labeler_fields(input->labeler, &fields);
	for (size_t i = 0; i < input->source_count; i++)
		if (!(input->sources[i] = find_integers(columns, count, fields[i]->name)))
			return ks_error_usage(
				"the labels of %s depend on the field %s, so load that too", field,
				fields[i]->name);
	return NULL;
}

static uint64_t value_at(const struct ks_column *column, size_t row)
{
	return ks_load(column->values.data + row * column->element_size, column->element_size,
		       false);
}

static struct ks_error *add_code(struct ks_column *column, int32_t code)
{
	return code == KS_NULL_CODE ? ks_column_add_null(column)
				    : ks_column_add_integer(column, (uint64_t)code);
}

static struct ks_error *add_new_label(struct labelling *labelling, struct input_labels *input)
{
	struct ks_column *column = labelling->column;
	struct ks_buffer *text = &labelling->text;
	bool has_label;
	intptr_t code;

	text->size = 0;
	has_label = ks_labeler_append_for(input->labeler, input->values, text);
	KS_TRY(ks_buffer_check(text));
	KS_TRY(has_label
		       ? ks_column_add_text(
				 column, (struct ks_bytes){ (const uint8_t *)ks_buffer_string(text),
							    text->size })
		       : add_code(column, KS_NULL_CODE));
	code = ((const int32_t *)column->values.data)[column->rows - 1];
	KS_TRY_ALLOC(ks_table_set(&input->codes, input->values[0], (void *)(code + 2)));
	return NULL;
}

static struct ks_error *add_row(struct labelling *labelling, struct input_labels *input, size_t row)
{
	intptr_t entry;

	if (!input->labeler)
		return add_code(labelling->column, KS_NULL_CODE);
	for (size_t i = 0; i < input->source_count; i++) {
		uint64_t value = value_at(input->sources[i], row);

		if (i && value != input->values[i]) {
			ks_table_deinit(&input->codes);
			input->codes = (struct ks_table){ 0 };
		}
		input->values[i] = value;
	}
	entry = (intptr_t)ks_table_find(&input->codes, input->values[0]);
	return entry ? add_code(labelling->column, (int32_t)(entry - 2))
		     : add_new_label(labelling, input);
}

struct ks_error *ks_label_column_create(const struct ks_table_types *types, const char *field,
					struct ks_column *const *columns, size_t count,
					const char *name, struct ks_column **labels)
{
	static const struct ks_field shape = { .kind = KS_FIELD_TEXT };
	KS_CLEANUP(labelling_deinit) struct labelling labelling = { 0 };
	const struct ks_column *offsets = count > KS_FROM_OFFSET ? columns[KS_FROM_OFFSET] : NULL;

	if (!offsets || offsets->kind != KS_FIELD_INTEGER || offsets->rows != columns[0]->rows)
		return ks_error_usage("these are not the columns of a table");
	for (size_t i = 0; i < KS_MAX_INPUTS; i++)
		if (types->by_input[i])
			KS_TRY(find_sources(&labelling.inputs[i], types->by_input[i], field,
					    columns, count));
	KS_TRY_ALLOC(labelling.column = ks_column_create(name, &shape));
	for (size_t row = 0; row < offsets->rows; row++) {
		size_t input = (value_at(offsets, row) >> KS_KEY_POSITION_BITS) % KS_MAX_INPUTS;

		KS_TRY(add_row(&labelling, &labelling.inputs[input], row));
	}
	ks_column_finish(labelling.column);
	*labels = KS_STEAL(labelling.column);
	return NULL;
}
