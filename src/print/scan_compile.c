/* Turns a print format into the steps that read it back. */
#include "kstrace/print/scanner.h"
#include "print/invert.h"
#include "print/scan_steps.h"

static void plan_number(struct ks_scan_step *step)
{
	const struct ks_node *node = ks_node_without_casts(step->value);
	char letter = step->conversion.letter;

	step->field = ks_invert_number_field(node);
	step->base = strchr("xXp", letter) ? 16 : letter == 'o' ? 8 : 10;
	step->is_plain = step->field &&
			 (node->kind == KS_NODE_FIELD || (node->kind == KS_NODE_ELEMENT &&
							  node->size == step->field->element_size));
	if (step->is_plain && node->kind == KS_NODE_ELEMENT)
		step->offset = (uint32_t)node->operands[0]->number * node->size;
	if (!step->field)
		step->kind = KS_STEP_SKIP;
	else if (ks_conversion_shows_function(&step->conversion))
		step->kind = KS_STEP_FUNCTION;
	else if (letter == 'p')
		step->kind = KS_STEP_POINTER;
	else
		step->kind = letter == 'c' ? KS_STEP_CHARACTER : KS_STEP_NUMBER;
}

static const struct ks_field *label_field(const struct ks_node *node)
{
	if (node->kind == KS_NODE_FLAGS || node->kind == KS_NODE_SYMBOLIC)
		return ks_invert_number_field(node->operands[0]);
	return ks_node_last_field(node);
}

static void plan_value(struct ks_scan_step *step)
{
	const struct ks_conversion *conversion = &step->conversion;
	const struct ks_node *node = ks_node_without_casts(step->value);

	step->is_padded =
		conversion->sign || ((conversion->width || conversion->takes_width) &&
				     (!conversion->is_zero_padded || conversion->is_left_aligned ||
				      conversion->letter == 's'));
	if ((step->field = ks_invert_bytes_field(step->value, conversion))) {
		step->kind = KS_STEP_BYTES;
	} else if (strchr("sc", conversion->letter) && ks_is_label_node(node)) {
		step->kind = KS_STEP_LABEL;
		step->value = node;
		step->field = label_field(node);
	} else if (conversion->letter == 's' && node->kind == KS_NODE_FIELD &&
		   node->field->kind != KS_FIELD_ARRAY) {
		step->field = node->field;
		step->kind = node->field->kind == KS_FIELD_INTEGER ? KS_STEP_STRING : KS_STEP_TEXT;
	} else if (conversion->letter == 's' || ks_conversion_shows_target(conversion)) {
		step->kind = KS_STEP_SKIP;
	} else {
		plan_number(step);
	}
}

static struct ks_scanner *allocate(size_t count, struct ks_arena *arena)
{
	struct ks_scanner *scanner = ks_arena_zalloc(
		arena, sizeof(*scanner) + (count + 1) * sizeof(struct ks_scan_step));

	if (scanner) {
		scanner->count = count;
		scanner->steps[count].literal = ks_slice_of("");
	}
	return scanner;
}

static bool needs_resolver(const struct ks_scan_step *step)
{
	return step->kind == KS_STEP_FUNCTION || step->kind == KS_STEP_STRING;
}

struct ks_error *ks_scanner_create(const struct ks_event_type *type, const char *print_format,
				   struct ks_arena *arena, const struct ks_scanner **created)
{
	const struct ks_print_format *format;
	struct ks_scanner *scanner;
	size_t count;

	*created = NULL;
	KS_TRY(ks_print_format_parse(type, print_format ? print_format : ks_print_format_text(type),
				     arena, &format));
	if (!format->pieces || (count = ks_piece_count(format) - 1) >= KS_MAX_SCAN_STEPS)
		return NULL;
	KS_TRY_ALLOC(scanner = allocate(count, arena));
	for (size_t i = 0; i <= count; i++) {
		const struct ks_piece *piece = &format->pieces[i];
		const char *literal = (const char *)piece->literal.data;
		struct ks_scan_step *step = &scanner->steps[i];

		step->literal = (struct ks_slice){ literal, literal + piece->literal.size };
		step->value = piece->value;
		step->conversion = piece->conversion;
		if (step->value)
			plan_value(step);
		scanner->needs_resolver |= needs_resolver(step);
	}
	ks_slice_skip_blanks(&scanner->steps[0].literal);
	*created = scanner;
	return NULL;
}

/* libtraceevent shows a field as the print format does, if that shows it by itself. */
static void plan_raw_value(struct ks_scan_step *step, const struct ks_scanner *own,
			   const struct ks_field *field)
{
	for (size_t i = 0; own && i < own->count; i++) {
		const struct ks_scan_step *shown = &own->steps[i];

		if (shown->field == field && field->kind == KS_FIELD_INTEGER &&
		    (shown->is_plain || shown->kind == KS_STEP_STRING)) {
			*step = *shown;
			return;
		}
	}
	*step = (struct ks_scan_step){ .field = field, .base = 10, .conversion.size = 8 };
	step->is_plain = field->kind == KS_FIELD_INTEGER;
	if (step->is_plain)
		step->kind = KS_STEP_NUMBER;
	else
		step->kind = field->kind == KS_FIELD_TEXT ? KS_STEP_TEXT : KS_STEP_RAW_BYTES;
}

struct ks_error *ks_scanner_create_raw(const struct ks_event_type *type, struct ks_arena *arena,
				       const struct ks_scanner **created)
{
	const struct ks_scanner *own;
	struct ks_scanner *scanner;

	*created = NULL;
	if (type->field_count >= KS_MAX_SCAN_STEPS)
		return NULL;
	KS_TRY(ks_scanner_create(type, NULL, arena, &own));
	KS_TRY_ALLOC(scanner = allocate(type->field_count, arena));
	scanner->has_any_order = true;
	for (size_t i = 0; i < type->field_count; i++) {
		plan_raw_value(&scanner->steps[i], own, &type->fields[i]);
		scanner->steps[i].literal = ks_slice_of(type->fields[i].name);
		scanner->needs_resolver |= needs_resolver(&scanner->steps[i]);
	}
	*created = scanner;
	return NULL;
}

bool ks_scanner_is_plain(const struct ks_scanner *scanner)
{
	for (size_t i = 0; i < scanner->count; i++)
		if (scanner->steps[i].kind == KS_STEP_LABEL)
			return false;
	return !scanner->needs_resolver;
}

bool ks_scanner_reads_field(const struct ks_scanner *scanner, const struct ks_field *field)
{
	for (size_t i = 0; i < scanner->count; i++)
		if (scanner->steps[i].field == field)
			return true;
	return false;
}
