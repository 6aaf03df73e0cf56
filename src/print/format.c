#include "print/format.h"

#include "kstrace/base/memo.h"
#include "kstrace/base/vector.h"
#include "print/parser.h"

#define PRINT_FORMAT_KEY "\nprint fmt:"
#define MAX_PRINT_FORMAT_SIZE (256 << 10)

/* `token` is the comma before the first. */
static struct ks_error *parse_arguments(const struct ks_event_type *type, struct ks_token token,
					struct ks_arena *arena, struct ks_print_format *format)
{
	KS_VECTOR(const struct ks_node *) arguments = { 0 };
	struct ks_node_builder builder = { type, arena, false };

	while (token.kind != KS_TOKEN_END) {
		const struct ks_node *argument;

		token = ks_token_after(token);
		argument = ks_parse_argument(&builder, &token);
		builder.is_out_of_memory |= !KS_PUSH(&arguments, argument);
	}
	format->arguments = ks_arena_copy(arena, arguments.items, arguments.count * sizeof(void *));
	format->argument_count = arguments.count;
	free(arguments.items);
	KS_TRY_ALLOC(format->arguments && !builder.is_out_of_memory);
	return NULL;
}

static bool take_argument(const struct ks_print_format *format, size_t *taken,
			  const struct ks_node **argument)
{
	if (*taken == format->argument_count)
		return false;
	*argument = format->arguments[(*taken)++];
	return true;
}

static bool take_arguments(const struct ks_print_format *format, size_t *taken,
			   struct ks_piece *piece)
{
	const struct ks_conversion *conversion = &piece->conversion;

	return (!conversion->takes_width || take_argument(format, taken, &piece->width)) &&
	       (!conversion->takes_precision || take_argument(format, taken, &piece->precision)) &&
	       (!conversion->letter || take_argument(format, taken, &piece->value));
}

static struct ks_error *split_string(const char *string, unsigned long_size, struct ks_arena *arena,
				     struct ks_print_format *format)
{
	struct ks_piece *pieces =
		ks_arena_zalloc(arena, (format->argument_count + 1) * sizeof(*pieces));
	KS_AUTOBUFFER literal = { 0 };
	size_t taken = 0;

	KS_TRY_ALLOC(pieces);
	for (struct ks_piece *piece = pieces;; piece++) {
		literal.size = 0;
		if (!ks_conversion_read(&string, long_size, &literal, &piece->conversion) ||
		    !take_arguments(format, &taken, piece))
			return NULL;
		KS_TRY(ks_buffer_check(&literal));
		KS_TRY_ALLOC(piece->literal.data =
				     ks_arena_copy(arena, literal.data, literal.size));
		piece->literal.size = literal.size;
		if (!piece->conversion.letter)
			break;
	}
	format->pieces = pieces;
	return NULL;
}

const char *ks_print_format_text(const struct ks_event_type *type)
{
	const char *key = type->format_text ? strstr(type->format_text, PRINT_FORMAT_KEY) : NULL;

	return key ? key + strlen(PRINT_FORMAT_KEY) : "";
}

struct ks_error *ks_print_format_parse(const struct ks_event_type *type, const char *text,
				       struct ks_arena *arena,
				       const struct ks_print_format **parsed)
{
	struct ks_print_format *format = ks_arena_zalloc(arena, sizeof(*format));
	struct ks_token token = ks_token_at(text);
	KS_AUTOBUFFER string = { 0 };

	KS_TRY_ALLOC(*parsed = format);
	if (token.kind != KS_TOKEN_STRING || strlen(text) > MAX_PRINT_FORMAT_SIZE)
		return NULL;
	token = ks_read_strings(&string, token);
	text = ks_buffer_string(&string);
	KS_TRY(ks_buffer_check(&string));
	if (token.kind != KS_TOKEN_END && !ks_token_is(token, ","))
		return NULL;
	KS_TRY(parse_arguments(type, token, arena, format));
	return split_string(text, type->input->long_size, arena, format);
}

static struct ks_error *parse(const void *type, struct ks_arena *arena, const void **parsed)
{
	const struct ks_print_format *format;

	KS_TRY(ks_print_format_parse(type, ks_print_format_text(type), arena, &format));
	*parsed = format;
	return NULL;
}

struct ks_error *ks_print_format_get(const struct ks_event_type *type,
				     const struct ks_print_format **format)
{
	const void *parsed;

	KS_TRY(ks_memo_get(type->input->memo, &type->format_text, parse, type, &parsed));
	*format = parsed;
	return NULL;
}

size_t ks_piece_count(const struct ks_print_format *format)
{
	size_t count = 1;

	while (format->pieces[count - 1].value)
		count++;
	return count;
}
