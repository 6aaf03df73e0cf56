/* `trace-cmd report -R`: every field by its name. */
#include <ctype.h>

#include "kstrace/base/digits.h"
#include "print/bytes_text.h"
#include "print/dialect.h"

static const struct ks_field *field_shown_by(const struct ks_node *node)
{
	node = ks_node_without_casts(node);
	return node->kind == KS_NODE_FIELD ? node->field : NULL;
}

/* The search begins at `*next` and wraps around, unless the format's very end has been used. */
static const struct ks_piece *find_piece(const struct ks_print_format *format,
					 const struct ks_field *field, size_t *next)
{
	size_t count = format->pieces ? ks_piece_count(format) - 1 : 0;

	if (*next == count && count && !format->pieces[count].literal.size)
		return NULL;
	for (size_t i = 0; field->kind == KS_FIELD_INTEGER && i < count; i++) {
		size_t index = (*next + i) % count;

		if (field_shown_by(format->pieces[index].value) == field) {
			*next = index + 1;
			return &format->pieces[index];
		}
	}
	return NULL;
}

static bool is_printable(struct ks_bytes text)
{
	for (size_t i = 0; i < text.size; i++)
		if (text.data[i] > '~' || (text.data[i] < ' ' && !isspace(text.data[i])))
			return false;
	return true;
}

static void put_array(const struct ks_field *field, const struct ks_record *record,
		      struct ks_buffer *out)
{
	struct ks_bytes text = ks_field_text(field, record->payload, record->size);

	if (field->kind == KS_FIELD_TEXT &&
	    (is_printable(text) || (field->place == KS_PLACE_TRAILING && !field->is_binary))) {
		ks_buffer_append(out, text.data, text.size);
		return;
	}
	ks_buffer_puts(out, "ARRAY[");
	ks_put_hex_bytes(ks_field_bytes(field, record->payload, record->size), ", ", out);
	ks_buffer_putc(out, ']');
}

static void put_integer(const struct ks_field *field, uint64_t value, struct ks_buffer *out)
{
	size_t start = out->size;

	if (strchr(field->c_type, '*') ||
	    (strstr(field->c_type, "long") && (!field->is_signed || field->size == 4)))
		ks_put_hex(ks_low_bytes(value, field->size), out);
	else if (field->is_signed)
		ks_buffer_put_signed(out, (int64_t)value);
	else
		ks_buffer_put_number(out, value, 10, 0, ' ');
	if (field->is_signed && field->size == 2)
		ks_buffer_align_right(out, start, 2);
}

static bool ends_with_0x(struct ks_bytes literal)
{
	return literal.size >= 2 && memcmp(literal.data + literal.size - 2, "0x", 2) == 0;
}

static void render(const struct ks_event_style *style, struct ks_rendering *rendering)
{
	const struct ks_record *record = rendering->state.record;
	const struct ks_piece *const *pieces = style->detail;
	struct ks_buffer *out = rendering->out;

	for (size_t i = 0; i < record->type->field_count; i++) {
		const struct ks_field *field = &record->type->fields[i];

		ks_buffer_putc(out, ' ');
		ks_buffer_puts(out, field->name);
		ks_buffer_puts(out, pieces[i] && ends_with_0x(pieces[i]->literal) ? "=0x" : "=");
		if (pieces[i])
			ks_render_value(pieces[i], rendering);
		else if (field->kind == KS_FIELD_INTEGER)
			put_integer(field, ks_field_integer(field, record->payload), out);
		else
			put_array(field, record, out);
	}
}

/* A number keeps the conversion that the print format has for it. */
struct ks_error *ks_style_as_raw(struct ks_event_style *style, const struct ks_event_type *type,
				 struct ks_arena *arena)
{
	const struct ks_piece **pieces =
		ks_arena_alloc(arena, (type->field_count + 1) * sizeof(void *));
	size_t next = 0;

	KS_TRY_ALLOC(pieces);
	for (size_t i = 0; i < type->field_count; i++)
		pieces[i] = find_piece(style->format, &type->fields[i], &next);
	style->render = render;
	style->detail = pieces;
	return NULL;
}
