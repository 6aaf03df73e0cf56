/* System calls as the kernel prints them: "sys_read(fd: 3, ...)" and "sys_read -> 0x1". */
#include "kstrace/base/digits.h"
#include "kstrace/base/text.h"
#include "print/bytes_text.h"
#include "print/dialect.h"

#define ENTRY_PREFIX "sys_enter_"
#define EXIT_PREFIX "sys_exit_"
#define CREATES_FILE (0100 | 020000000) /* O_CREAT or O_TMPFILE */

/* The field with what an argument pointed to: "__buf_val" for "buf". */
static const struct ks_field *content_of(const struct ks_event_type *type,
					 const struct ks_field *argument)
{
	size_t size = strlen(argument->name);

	for (size_t i = 0; type->has_dynamic_fields && i < type->field_count; i++) {
		const char *name = type->fields[i].name;

		if (ks_text_starts_with(name, "__") &&
		    strncmp(name + 2, argument->name, size) == 0 &&
		    strcmp(name + 2 + size, "_val") == 0)
			return &type->fields[i];
	}
	return NULL;
}

static bool is_argument(const struct ks_field *field)
{
	return field->kind == KS_FIELD_INTEGER && !ks_text_starts_with(field->name, "__");
}

/* ` (61:00) "a."`. The kernel keeps only the start of a long buffer. */
static void put_buffer(struct ks_bytes bytes, bool is_truncated, struct ks_buffer *out)
{
	bool has_text = false;
	size_t start;

	ks_buffer_puts(out, " (");
	ks_put_hex_bytes(bytes, ":", out);
	ks_buffer_puts(out, is_truncated ? ", ...)" : ")");
	start = out->size;
	ks_buffer_puts(out, " \"");
	for (size_t i = 0; i < bytes.size; i++) {
		bool is_printable = bytes.data[i] >= ' ' && bytes.data[i] <= '~';

		ks_buffer_putc(out, (char)(is_printable ? bytes.data[i] : '.'));
		has_text |= is_printable;
	}
	ks_buffer_puts(out, is_truncated ? "\"..." : "\"");
	if (!has_text)
		out->size = start;
}

static void put_content(const struct ks_field *argument, const struct ks_record *record,
			struct ks_buffer *out)
{
	const struct ks_field *field = content_of(record->type, argument);
	const struct ks_field *size = argument + 1;
	struct ks_bytes bytes;

	if (!field)
		return;
	bytes = ks_field_text(field, record->payload, record->size);
	if (field->is_binary) {
		put_buffer(bytes,
			   ks_event_type_owns(record->type, size) && is_argument(size) &&
				   ks_field_integer(size, record->payload) > bytes.size,
			   out);
		return;
	}
	ks_buffer_puts(out, " \"");
	ks_buffer_append(out, bytes.data, bytes.size);
	ks_buffer_putc(out, '"');
}

/* False if the print format has no names for the field's values. */
static bool put_label(const struct ks_print_format *format, const struct ks_field *field,
		      struct ks_rendering *rendering)
{
	bool has_label = false;

	for (const struct ks_piece *piece = format->pieces; piece && piece->value; piece++) {
		if (piece->conversion.letter == 's' && ks_node_last_field(piece->value) == field) {
			ks_render_value(piece, rendering);
			has_label = true;
		}
	}
	return has_label;
}

/* Since it has its file's name, openat() has decimal numbers, and a mode only if that is used. */
static void render_entry(const struct ks_event_style *style, struct ks_rendering *rendering)
{
	const struct ks_record *record = rendering->state.record;
	const struct ks_event_type *type = record->type;
	bool is_open = type->has_dynamic_fields && strcmp(type->name, ENTRY_PREFIX "openat") == 0;
	/* Linux 6.18 began to put "0x" before the numbers above 9. */
	bool has_marks = !ks_input_kernel_is_before(type->input, 6, 18);
	struct ks_buffer *out = rendering->out;
	const char *separator = "";
	uint64_t previous = 0;

	ks_buffer_puts(out, "sys_");
	ks_buffer_puts(out, type->name + strlen(ENTRY_PREFIX));
	ks_buffer_putc(out, '(');
	/* The first field is the call's number. */
	for (size_t i = 1; i < type->field_count; i++) {
		const struct ks_field *field = &type->fields[i];
		bool is_mode = is_open && strcmp(field->name, "mode") == 0;
		uint64_t value;

		if (!is_argument(field) || (is_mode && !(previous & CREATES_FILE)))
			continue;
		previous = value =
			ks_low_bytes(ks_field_integer(field, record->payload), field->size);
		ks_buffer_puts(out, separator);
		ks_buffer_puts(out, field->name);
		ks_buffer_puts(out, ": ");
		separator = ", ";
		if (is_mode)
			ks_buffer_printf(out, "0%03o", (unsigned)value);
		else if (is_open && !put_label(style->format, field, rendering))
			ks_buffer_put_number(out, value, 10, 0, ' ');
		else if (!is_open && has_marks && value > 9)
			ks_put_hex(value, out);
		else if (!is_open)
			ks_buffer_put_number(out, value, 16, 0, ' ');
		put_content(field, record, out);
	}
	ks_buffer_putc(out, ')');
}

static void render_exit(const struct ks_event_style *style, struct ks_rendering *rendering)
{
	const struct ks_record *record = rendering->state.record;
	const struct ks_field *result = style->detail;

	ks_buffer_puts(rendering->out, "sys_");
	ks_buffer_puts(rendering->out, record->type->name + strlen(EXIT_PREFIX));
	ks_buffer_puts(rendering->out, " -> ");
	ks_put_hex(ks_low_bytes(ks_field_integer(result, record->payload), result->size),
		   rendering->out);
}

void ks_style_as_system_call(struct ks_event_style *style, const struct ks_event_type *type)
{
	style->detail = ks_event_type_field_of_kind(type, "ret", KS_FIELD_INTEGER);
	if (ks_text_starts_with(type->name, EXIT_PREFIX) && style->detail)
		style->render = render_exit;
	else if (ks_text_starts_with(type->name, ENTRY_PREFIX) && type->field_count &&
		 (strcmp(type->fields[0].name, "__syscall_nr") == 0 ||
		  strcmp(type->fields[0].name, "nr") == 0))
		style->render = render_entry;
}
