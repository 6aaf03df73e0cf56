#include "print/dialect.h"

struct ks_error *ks_style_copy_format(struct ks_event_style *style, struct ks_arena *arena,
				      struct ks_piece **pieces)
{
	struct ks_print_format *format = ks_arena_copy(arena, style->format, sizeof(*format));

	KS_TRY_ALLOC(format);
	KS_TRY_ALLOC(format->pieces = *pieces = ks_arena_copy(
			     arena, format->pieces, ks_piece_count(format) * sizeof(**pieces)));
	style->format = format;
	return NULL;
}

struct ks_error *ks_style_set_format(struct ks_event_style *style, const struct ks_event_type *type,
				     const char *text, struct ks_arena *arena,
				     struct ks_piece **pieces)
{
	const struct ks_print_format *parsed;

	*pieces = NULL;
	KS_TRY(ks_print_format_parse(type, text, arena, &parsed));
	if (!parsed->pieces)
		return NULL;
	for (size_t i = 0; i < parsed->argument_count; i++)
		if (parsed->arguments[i]->kind == KS_NODE_UNKNOWN)
			return NULL;
	style->format = parsed;
	return ks_style_copy_format(style, arena, pieces);
}
