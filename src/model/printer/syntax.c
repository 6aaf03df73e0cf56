#include "model/printer/syntax.h"

#include <stdio.h>

#include "kstrace/model/input.h"
#include "model/printer/c_names.h"

#define MAX_NESTING 128	  /* bounds the recursion here */
#define MAX_HEIGHT 256	  /* bounds it in the library, and in all that walk its tree */
#define MAX_WORD_SIZE 255 /* of a name or a number */

/* The functions that restate something return its height as a tree. */
struct restater {
	const struct ks_event_type *type;
	struct ks_token token;
	struct ks_buffer *out;
	unsigned nesting;
	unsigned fields_named;
	bool is_in_labels;
	bool is_constant; /* nothing was met since it was set that the library cannot fold */
	bool failed;
};

static unsigned restate_expression(struct restater *r);
static unsigned restate_operand(struct restater *r);

/* Ending the text here ends every loop. */
static unsigned fail(struct restater *r)
{
	r->failed = true;
	r->token = ks_token_at("");
	return 0;
}

static struct ks_token take(struct restater *r)
{
	struct ks_token token = r->token;

	r->token = ks_token_after(token);
	return token;
}

static bool accept(struct restater *r, const char *text)
{
	bool is_there = ks_token_is(r->token, text);

	if (is_there)
		take(r);
	return is_there;
}

static void expect(struct restater *r, const char *text)
{
	if (!accept(r, text))
		fail(r);
}

static void pass_on(struct restater *r, const char *text)
{
	expect(r, text);
	ks_buffer_puts(r->out, text);
}

static unsigned higher(unsigned a, unsigned b)
{
	return KS_MAX(a, b);
}

/* Puts the output since `start` into a cast. */
static unsigned enclose(struct restater *r, size_t start, const char *type, unsigned height)
{
	struct ks_buffer *out = r->out;
	char opening[32];
	size_t size = (size_t)snprintf(opening, sizeof(opening), "(%s)(", type);

	if (height >= MAX_HEIGHT || !ks_buffer_reserve(out, size))
		return fail(r);
	memmove(out->data + start + size, out->data + start, out->size - start);
	memcpy(out->data + start, opening, size);
	out->size += size;
	ks_buffer_putc(out, ')');
	return height + 1;
}

static unsigned replace_with_unknown(struct restater *r, size_t start)
{
	r->out->size = start;
	r->is_constant = false;
	ks_buffer_puts(r->out, KS_UNKNOWN_ATOM);
	return 0;
}

static unsigned restate_strings(struct restater *r)
{
	KS_AUTOBUFFER bytes = { 0 };

	if (r->token.kind != KS_TOKEN_STRING)
		return fail(r);
	r->token = ks_read_strings(&bytes, r->token);
	r->out->failed |= bytes.failed;
	ks_buffer_putc(r->out, '"');
	for (size_t i = 0; i < bytes.size; i++) {
		uint8_t byte = (uint8_t)bytes.data[i];
		/* No string may pass for the unknown atom. */
		bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' &&
				(i || byte != KS_UNKNOWN_ATOM[0]);

		ks_buffer_printf(r->out, is_plain ? "%c" : "\\%03o", byte);
	}
	ks_buffer_putc(r->out, '"');
	return 0;
}

static unsigned restate_character(struct restater *r)
{
	struct ks_token token = take(r);
	KS_AUTOBUFFER bytes = { 0 };

	ks_unescape(&bytes, token.text + 1, token.size - 2);
	r->out->failed |= bytes.failed;
	ks_buffer_printf(r->out, "%u", (uint8_t)ks_buffer_string(&bytes)[0]);
	return 0;
}

static const struct ks_field *take_field(struct restater *r)
{
	struct ks_token token = take(r);
	const struct ks_field *field = NULL;
	char name[MAX_WORD_SIZE + 1];

	if (token.kind == KS_TOKEN_NAME && token.size <= MAX_WORD_SIZE) {
		snprintf(name, sizeof(name), "%.*s", (int)token.size, token.text);
		field = ks_event_type_field(r->type, name);
	}
	if (!field)
		fail(r);
	r->is_constant = false;
	return field;
}

static unsigned restate_field(struct restater *r)
{
	const struct ks_field *field = take_field(r);

	if (field)
		ks_buffer_printf(r->out, "REC->%s", field->name);
	r->fields_named++;
	return 0;
}

/* `function` is NULL if the field itself is meant. */
static unsigned restate_accessor(struct restater *r, const char *function)
{
	const struct ks_field *field;

	if (!function)
		return restate_field(r);
	field = take_field(r);
	if (!field || (field->place != KS_PLACE_DATA_LOC && field->place != KS_PLACE_REL_LOC))
		return fail(r);
	ks_buffer_printf(r->out, "%s(%s)", function, field->name);
	return 0;
}

static unsigned restate_sizeof(struct restater *r)
{
	unsigned long_size = r->type->input->long_size;
	struct ks_c_type type = { 0 };

	if (accept(r, "REC")) {
		const struct ks_field *field;

		expect(r, "->");
		field = take_field(r);
		type.size = field ? field->size : 0;
	} else {
		r->token = ks_read_c_type(r->token, long_size, &type);
	}
	if (!type.size && !type.is_pointer)
		return replace_with_unknown(r, r->out->size);
	ks_buffer_printf(r->out, "%u", type.is_pointer ? long_size : type.size);
	return 0;
}

/* Leaves out an entry that ends the list, or whose value is not known. */
static unsigned restate_label(struct restater *r)
{
	size_t start = r->out->size;
	bool is_usable = false;
	unsigned height = 0;

	pass_on(r, "{");
	if (!ks_token_is(r->token, "}")) {
		r->is_constant = true;
		height = restate_expression(r);
		pass_on(r, ",");
		is_usable = r->is_constant && r->token.kind == KS_TOKEN_STRING;
		if (is_usable)
			restate_strings(r);
		else
			restate_expression(r);
	}
	pass_on(r, "}");
	ks_buffer_putc(r->out, ',');
	if (!is_usable)
		r->out->size = start;
	return height;
}

static unsigned restate_labels(struct restater *r, bool are_flags)
{
	unsigned fields_named = r->fields_named;
	size_t start = r->out->size;
	unsigned height;
	bool has_field;

	if (r->is_in_labels)
		return fail(r);
	r->is_in_labels = true;
	ks_buffer_puts(r->out, are_flags ? "__print_flags(" : "__print_symbolic(");
	height = restate_expression(r);
	has_field = r->fields_named != fields_named;
	if (are_flags) {
		pass_on(r, ",");
		restate_strings(r);
	}
	ks_buffer_putc(r->out, ',');
	while (accept(r, ",") && ks_token_is(r->token, "{"))
		height = higher(height, restate_label(r));
	ks_buffer_putc(r->out, ')');
	r->is_in_labels = r->is_constant = false;
	/* Until it meets a field, the library keeps a global set that upsets later parsing. */
	return has_field ? height + 1 : replace_with_unknown(r, start);
}

/* A function that the library knows is kept if it has `wanted` arguments. */
static unsigned restate_plain_call(struct restater *r, struct ks_token name, unsigned wanted)
{
	unsigned fields_named = r->fields_named;
	size_t start = r->out->size;
	unsigned height = 0;
	unsigned count = 0;

	ks_buffer_append(r->out, name.text, name.size);
	ks_buffer_putc(r->out, '(');
	while (!r->failed && !ks_token_is(r->token, ")")) {
		if (count++)
			pass_on(r, ",");
		height = higher(height, restate_expression(r));
	}
	ks_buffer_putc(r->out, ')');
	r->is_constant = false;
	if (wanted && count == wanted)
		return height + 1;
	r->fields_named = fields_named;
	return replace_with_unknown(r, start);
}

static unsigned restate_expectation(struct restater *r)
{
	unsigned height = restate_expression(r);

	expect(r, ",");
	return take(r).kind == KS_TOKEN_NUMBER ? height : fail(r);
}

/* Reads what is between the parentheses. */
static unsigned restate_call(struct restater *r, struct ks_token name)
{
	static const char *const accessors[][3] = {
		{ "__get_str", "__get_rel_str", NULL },
		{ "__get_dynamic_array", "__get_rel_dynamic_array", NULL },
		{ "__get_sockaddr", "__get_rel_sockaddr", NULL },
		{ "__get_dynamic_array_len", "__get_rel_dynamic_array_len",
		  "__get_dynamic_array_len" },
		{ "__get_bitmask", "__get_rel_bitmask", "__get_bitmask" },
		{ "__get_cpumask", "__get_rel_cpumask", "__get_cpumask" },
	};

	for (size_t i = 0; i < KS_COUNT(accessors); i++)
		if (ks_token_is(name, accessors[i][0]) || ks_token_is(name, accessors[i][1]))
			return restate_accessor(r, accessors[i][2]);
	if (ks_token_is(name, "__print_flags") || ks_token_is(name, "__print_flags_u64"))
		return restate_labels(r, true);
	if (ks_token_is(name, "__print_symbolic") || ks_token_is(name, "__print_symbolic_u64"))
		return restate_labels(r, false);
	if (ks_token_is(name, "sizeof"))
		return restate_sizeof(r);
	if (ks_token_is(name, "__builtin_expect"))
		return restate_expectation(r);
	if (ks_token_is(name, "__print_hex") || ks_token_is(name, "__print_hex_str"))
		return restate_plain_call(r, name, 2);
	return restate_plain_call(r, name, ks_token_is(name, "__print_array") ? 3 : 0);
}

static unsigned restate_name(struct restater *r)
{
	struct ks_token name = take(r);
	int constant = ks_c_constant(name);
	unsigned height = 0;

	if (ks_token_is(name, "REC")) {
		expect(r, "->");
		return restate_field(r);
	}
	if (accept(r, "(")) {
		height = restate_call(r, name);
		expect(r, ")");
	} else {
		/* trace-cmd too takes the kernel's enums and variables for 0. */
		r->is_constant &= constant >= 0;
		ks_buffer_printf(r->out, "%d", KS_MAX(constant, 0));
	}
	return height;
}

/* Takes a type and its closing parenthesis, if what follows an opening one is a cast. */
static bool accept_cast(struct restater *r, struct ks_c_type *type)
{
	struct ks_token end = ks_read_c_type(r->token, r->type->input->long_size, type);
	struct ks_token next = ks_token_after(end);

	if (r->token.kind != KS_TOKEN_NAME || !ks_token_is(end, ")") || next.kind == KS_TOKEN_END)
		return false;
	if (!type->size && !type->is_pointer && next.kind == KS_TOKEN_SIGN &&
	    (next.size > 1 || !strchr("(~!", *next.text)))
		return false;
	r->token = next;
	return true;
}

static unsigned restate_parenthesis(struct restater *r)
{
	size_t start = r->out->size;
	struct ks_c_type type;
	char name[24] = "any";
	unsigned height;

	if (ks_token_is(r->token, "REC") && ks_token_is(ks_token_after(r->token), ")")) {
		take(r);
		take(r);
		expect(r, "->");
		return restate_field(r);
	}
	if (!accept_cast(r, &type)) {
		height = restate_expression(r);
		expect(r, ")");
		return height;
	}
	if (type.size)
		snprintf(name, sizeof(name), "%c%u%s", type.is_signed ? 's' : 'u', type.size * 8,
			 type.is_pointer ? "_pointer" : "");
	return enclose(r, start, name, restate_operand(r));
}

static unsigned restate_primary(struct restater *r)
{
	if (accept(r, "("))
		return restate_parenthesis(r);
	if (r->token.kind == KS_TOKEN_NAME)
		return restate_name(r);
	if (r->token.kind == KS_TOKEN_CHARACTER)
		return restate_character(r);
	if (r->token.kind != KS_TOKEN_NUMBER || r->token.size > MAX_WORD_SIZE) {
		r->is_constant = false;
		return restate_strings(r);
	}
	ks_buffer_append(r->out, r->token.text, r->token.size);
	take(r);
	return 0;
}

static unsigned restate_indexing(struct restater *r)
{
	size_t start = r->out->size;
	unsigned height = restate_primary(r);

	if (!ks_token_is(r->token, "["))
		return height;
	pass_on(r, "[");
	height = higher(height, restate_expression(r));
	pass_on(r, "]");
	r->is_constant = false;
	return enclose(r, start, "any", height + 1);
}

static unsigned restate_operand(struct restater *r)
{
	size_t start = r->out->size;
	unsigned height;

	if (++r->nesting > MAX_NESTING)
		return fail(r);
	if (accept(r, "&") || accept(r, "+")) {
		height = restate_operand(r);
	} else if (ks_token_is(r->token, "-") || ks_token_is(r->token, "~") ||
		   ks_token_is(r->token, "!")) {
		r->is_constant &= *r->token.text != '!';
		ks_buffer_putc(r->out, *take(r).text);
		height = enclose(r, start, "any", restate_operand(r) + 1);
	} else {
		height = restate_indexing(r);
	}
	r->nesting--;
	return height;
}

/* Higher binds tighter; 0 if it is no binary operator. */
static unsigned precedence_of(struct ks_token token)
{
	static const char *const levels[][5] = {
		{ "||" },
		{ "&&" },
		{ "|" },
		{ "^" },
		{ "&" },
		{ "==", "!=" },
		{ "<", ">", "<=", ">=" },
		{ "<<", ">>" },
		{ "+", "-" },
		{ "*", "/", "%" },
	};

	for (unsigned i = 0; token.kind == KS_TOKEN_SIGN && i < KS_COUNT(levels); i++)
		for (const char *const *sign = levels[i]; *sign; sign++)
			if (ks_token_is(token, *sign))
				return i + 1;
	return 0;
}

/* Reads as far as the operators bind tighter than `floor`. */
static unsigned restate_operations(struct restater *r, unsigned floor)
{
	size_t start = r->out->size;
	unsigned height = restate_operand(r);

	while (precedence_of(r->token) > floor) {
		struct ks_token sign = take(r);

		r->is_constant &= !strchr("*/%^", *sign.text);
		ks_buffer_append(r->out, sign.text, sign.size);
		height = higher(height, restate_operations(r, precedence_of(sign)));
		height = enclose(r, start, "any", height + 1);
	}
	return height;
}

static unsigned restate_expression(struct restater *r)
{
	size_t start = r->out->size;
	unsigned height = restate_operations(r, 0);

	if (!ks_token_is(r->token, "?"))
		return height;
	if (++r->nesting > MAX_NESTING)
		return fail(r);
	pass_on(r, "?");
	height = higher(height, restate_expression(r));
	pass_on(r, ":");
	height = higher(height, restate_expression(r));
	r->nesting--;
	r->is_constant = false;
	return enclose(r, start, "any", height + 1);
}

bool ks_restate_arguments(const struct ks_event_type *type, struct ks_token first,
			  struct ks_buffer *out)
{
	struct restater r = { .type = type, .token = first, .out = out };

	while (r.token.kind != KS_TOKEN_END) {
		pass_on(&r, ",");
		restate_expression(&r);
	}
	return !r.failed;
}
