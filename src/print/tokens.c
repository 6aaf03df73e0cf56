#include "print/tokens.h"
#include "kstrace/base/slice.h"

/* A quote that is never closed is a mere punctuator. */
static struct ks_token quoted_at(const char *text)
{
	enum ks_token_kind kind = *text == '"' ? KS_TOKEN_STRING : KS_TOKEN_CHARACTER;

	for (size_t i = 1; text[i]; i += text[i] == '\\' && text[i + 1] ? 2 : 1)
		if (text[i] == *text)
			return (struct ks_token){ kind, text, i + 1 };
	return (struct ks_token){ KS_TOKEN_PUNCTUATOR, text, 1 };
}

struct ks_token ks_token_at(const char *text)
{
	static const char *const pairs[] = { "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||" };
	size_t size = 0;

	text += strspn(text, " \t\r\n");
	if (!*text)
		return (struct ks_token){ KS_TOKEN_END, text, 0 };
	if (*text == '"' || *text == '\'')
		return quoted_at(text);
	while (ks_is_name_character(text[size]))
		size++;
	if (size)
		return (struct ks_token){ *text <= '9' ? KS_TOKEN_NUMBER : KS_TOKEN_NAME, text,
					  size };
	for (size_t i = 0; i < KS_COUNT(pairs); i++)
		if (text[0] == pairs[i][0] && text[1] == pairs[i][1])
			return (struct ks_token){ KS_TOKEN_PUNCTUATOR, text, 2 };
	return (struct ks_token){ KS_TOKEN_PUNCTUATOR, text, 1 };
}

/* `text` follows a backslash. Returns what follows the escape. */
static const char *unescape_one(struct ks_buffer *out, const char *text, const char *end)
{
	const char *start = text;
	unsigned code = 0;

	for (; text < end && text < start + 3 && *text >= '0' && *text <= '7'; text++)
		code = code * 8 + (unsigned)(*text - '0');
	if (text == start) {
		code = *text == 'n' ? '\n' : *text == 't' ? '\t' : *text == 'r' ? '\r' : *text;
		text++;
	}
	ks_buffer_putc(out, (char)code);
	return text;
}

void ks_unescape(struct ks_buffer *out, const char *text, size_t size)
{
	for (const char *end = text + size; text < end;) {
		if (*text == '\\' && text + 1 < end)
			text = unescape_one(out, text + 1, end);
		else
			ks_buffer_putc(out, *text++);
	}
}

struct ks_token ks_read_strings(struct ks_buffer *out, struct ks_token token)
{
	for (; token.kind == KS_TOKEN_STRING; token = ks_token_after(token))
		ks_unescape(out, token.text + 1, token.size - 2);
	return token;
}
