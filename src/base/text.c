#include "kstrace/base/text.h"
#include "kstrace/base/slice.h"

#define MAX_COMPARED 255

/* The size of the UTF-8 character at `bytes`, or 0 if there is none. */
static size_t character_size(const uint8_t *bytes, size_t left)
{
	uint8_t lead = bytes[0];
	size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
	/* These bounds rule out overlong forms, surrogates and what lies beyond U+10FFFF. */
	uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	uint8_t most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;

	if (lead < 0x80)
		return 1;
	if (lead < 0xc2 || lead > 0xf4 || size > left || bytes[1] < least || bytes[1] > most)
		return 0;
	for (size_t i = 2; i < size; i++)
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
	return size;
}

static int code_point(const uint8_t *character, size_t size)
{
	int code = character[0] & (size == 1 ? 0x7f : 0x7f >> size);

	for (size_t i = 1; i < size; i++)
		code = code << 6 | (character[i] & 0x3f);
	return code;
}

/* The code of a C0, C1 or bidirectional control, or of a line or paragraph separator; else -1. */
static int control_code(const uint8_t *character, size_t size)
{
	static const int ranges[][2] = {
		{ 0, 0x1f },	    { 0x7f, 0x9f },	{ 0x61c, 0x61c },
		{ 0x200e, 0x200f }, { 0x2028, 0x202e }, { 0x2066, 0x2069 },
	};
	int code = code_point(character, size);

	for (size_t i = 0; i < KS_COUNT(ranges) && code >= ranges[i][0]; i++)
		if (code <= ranges[i][1])
			return code;
	return -1;
}

/* Appends one character, or one byte that is none, and returns how many bytes that took. */
static size_t append_special(struct ks_buffer *out, const uint8_t *bytes, size_t left,
			     enum ks_text_style style)
{
	size_t size = character_size(bytes, left);
	int control = size && style != KS_TEXT_UTF8 ? control_code(bytes, size) : -1;
	bool is_layout = control == '\n' || control == '\t';

	if (!size) {
		ks_buffer_printf(out, style == KS_TEXT_QUOTED ? "\\\\x%02x" : "\\x%02x", *bytes);
		return 1;
	}
	if (style == KS_TEXT_QUOTED && (*bytes == '"' || *bytes == '\\'))
		ks_buffer_putc(out, '\\');
	if (control < 0 || (is_layout && style == KS_TEXT_LINES))
		ks_buffer_append(out, bytes, size);
	else if (is_layout)
		ks_buffer_puts(out, control == '\n' ? "\\n" : "\\t");
	else if (style == KS_TEXT_QUOTED || control > 0xff)
		ks_buffer_printf(out, "\\u%04x", control);
	else
		ks_buffer_printf(out, "\\x%02x", control);
	return size;
}

static bool is_plain(uint8_t byte)
{
	return byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\';
}

void ks_text_append(struct ks_buffer *out, const void *bytes, size_t size, enum ks_text_style style)
{
	const uint8_t *text = bytes;

	if (style == KS_TEXT_QUOTED)
		ks_buffer_putc(out, '"');
	for (size_t done = 0; done < size;) {
		size_t end = done;

		while (end < size && is_plain(text[end]))
			end++;
		ks_buffer_append(out, text + done, end - done);
		done = end < size ? end + append_special(out, text + end, size - end, style) : end;
	}
	if (style == KS_TEXT_QUOTED)
		ks_buffer_putc(out, '"');
}

void ks_text_make_identifier(char *text)
{
	for (char *at = text; *at; at++)
		if (!ks_is_name_character(*at) || (at == text && ks_is_digit(*at)))
			*at = '_';
}

size_t ks_text_distance(const char *a, const char *b, size_t limit)
{
	size_t a_size = strlen(a);
	size_t b_size = strlen(b);
	size_t row[MAX_COMPARED + 1];

	if (b_size > MAX_COMPARED || a_size >= b_size + limit || b_size >= a_size + limit)
		return limit;
	for (size_t j = 0; j <= b_size; j++)
		row[j] = j;
	for (size_t i = 1; i <= a_size; i++) {
		size_t diagonal = i - 1;

		row[0] = i;
		for (size_t j = 1; j <= b_size; j++) {
			size_t replaced = diagonal + (a[i - 1] != b[j - 1]);
			size_t inserted = KS_MIN(row[j], row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = KS_MIN(replaced, inserted);
		}
	}
	return KS_MIN(row[b_size], limit);
}
