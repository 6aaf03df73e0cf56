#include "kstrace/print/printer.h"

#include "kstrace/base/digits.h"
#include "print/bprint.h"
#include "print/bytes_text.h"
#include "print/dialect.h"

struct type_state {
	struct ks_event_style style;
	bool is_bprint;
	struct ks_bprint bprint;
};

struct input_state {
	const struct ks_table *strings; /* NULL until first needed */
	struct ks_address_printer addresses;
};

struct ks_printer {
	struct ks_arena arena;
	struct type_state **types; /* by index; NULL until first needed */
	enum ks_dialect dialect;
	size_t input_count;
	struct input_state inputs[];
};

struct ks_error *ks_printer_create(const struct ks_catalog *catalog, struct ks_printer **created)
{
	KS_AUTO(ks_printer) *printer =
		calloc(1, sizeof(*printer) + catalog->inputs.count * sizeof(struct input_state));

	KS_TRY_ALLOC(printer);
	printer->input_count = catalog->inputs.count;
	KS_TRY_ALLOC(printer->types = ks_arena_zalloc(&printer->arena,
						      catalog->types.limit * sizeof(void *)));
	*created = KS_STEAL(printer);
	return NULL;
}

void ks_printer_destroy(struct ks_printer *printer)
{
	if (!printer)
		return;
	for (size_t i = 0; i < printer->input_count; i++)
		ks_address_printer_deinit(&printer->inputs[i].addresses);
	ks_arena_deinit(&printer->arena);
	free(printer);
}

void ks_printer_set_dialect(struct ks_printer *printer, enum ks_dialect dialect)
{
	printer->dialect = dialect;
}

static struct ks_error *find_state(struct ks_printer *printer, const struct ks_event_type *type,
				   struct type_state **state)
{
	*state = printer->types[type->index];
	if (*state)
		return NULL;
	KS_TRY_ALLOC(*state = ks_arena_zalloc(&printer->arena, sizeof(**state)));
	(*state)->is_bprint =
		printer->dialect != KS_DIALECT_RAW && ks_bprint_init(&(*state)->bprint, type);
	KS_TRY(ks_print_format_get(type, &(*state)->style.format));
	if (printer->dialect == KS_DIALECT_PLUGINS)
		KS_TRY(ks_style_as_plugin(&(*state)->style, type, &printer->arena));
	else if (printer->dialect == KS_DIALECT_RAW)
		KS_TRY(ks_style_as_raw(&(*state)->style, type, &printer->arena));
	else if (printer->dialect == KS_DIALECT_KERNEL)
		KS_TRY(ks_style_as_kernel(&(*state)->style, type, &printer->arena));
	printer->types[type->index] = *state;
	return NULL;
}

static void put_element(const struct ks_field *field, const uint8_t *bytes, struct ks_buffer *out)
{
	uint64_t value = ks_field_element(field, bytes);

	if (field->kind == KS_FIELD_BYTES) {
		ks_buffer_put_number(out, *bytes, 16, 2, '0');
	} else if (strchr(field->c_type, '*')) {
		ks_put_hex(ks_low_bytes(value, field->element_size), out);
	} else if (field->is_signed) {
		ks_buffer_put_signed(out, (int64_t)value);
	} else {
		ks_buffer_put_number(out, value, 10, 0, '0');
	}
}

static void put_plain_value(const struct ks_field *field, const struct ks_record *record,
			    struct ks_buffer *out)
{
	struct ks_bytes bytes = ks_field_bytes(field, record->payload, record->size);
	bool is_list = field->kind == KS_FIELD_ARRAY;

	if (field->kind == KS_FIELD_TEXT) {
		bytes = ks_field_text(field, record->payload, record->size);
		ks_buffer_append(out, bytes.data, bytes.size);
		return;
	}
	ks_buffer_puts(out, is_list ? "[" : "");
	for (size_t done = 0; done < bytes.size; done += field->element_size) {
		ks_buffer_puts(out, is_list && done ? "," : "");
		put_element(field, bytes.data + done, out);
	}
	ks_buffer_puts(out, is_list ? "]" : "");
}

static void put_plain_fields(const struct ks_record *record, struct ks_buffer *out)
{
	for (size_t i = 0; i < record->type->field_count; i++) {
		ks_buffer_printf(out, "%s%s=", i ? " " : "", record->type->fields[i].name);
		put_plain_value(&record->type->fields[i], record, out);
	}
}

struct ks_error *ks_printer_append_text(struct ks_printer *printer, const struct ks_record *record,
					struct ks_buffer *out)
{
	struct input_state *input = &printer->inputs[record->type->input->index];
	struct ks_rendering rendering = { { .record = record },
					  out,
					  &input->addresses,
					  input->strings,
					  printer->dialect == KS_DIALECT_KERNEL };
	size_t start = out->size;
	struct type_state *state;

	if (!record->type->is_tracepoint)
		return NULL;
	KS_TRY(find_state(printer, record->type, &state));
	if (state->is_bprint)
		ks_bprint_render(&state->bprint, &rendering);
	else if (state->style.render)
		state->style.render(&state->style, &rendering);
	else
		ks_render_format(state->style.format, &rendering);
	input->strings = rendering.strings;
	if (rendering.state.failed) {
		out->size = start;
		put_plain_fields(record, out);
	}
	if (out->size > start && out->data[out->size - 1] == '\n')
		out->size--;
	return ks_buffer_check(out);
}
