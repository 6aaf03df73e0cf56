#include "kstrace/base/text_file.h"

#include <ctype.h>

#include "kstrace/base/file.h"
#include "kstrace/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void normalize_lines(struct ks_buffer *text)
{
	const char *from = ks_buffer_string(text);
	char *to = text->data;
	const char *end;

	if (!text->size)
		return;
	end = from + text->size;
	if (ks_text_starts_with(from, BYTE_ORDER_MARK))
		from += strlen(BYTE_ORDER_MARK);
	while (from < end) {
		size_t size = strcspn(from, "\r\n");
		const char *next = from + size;

		while (size && isblank((unsigned char)from[size - 1]))
			size--;
		memmove(to, from, size);
		to += size;
		if (next == end)
			break;
		/* `adb shell` on Windows gives CR CR LF. */
		if (ks_text_starts_with(next, "\r\r\n"))
			next++;
		from = next + (ks_text_starts_with(next, "\r\n") ? 2 : 1);
		*to++ = '\n';
	}
	*to = '\0';
	text->size = (size_t)(to - text->data);
}

struct ks_error *ks_text_file_normalize(const char *path, struct ks_buffer *text)
{
	if (ks_text_starts_with(ks_buffer_string(text), "\xff\xfe") ||
	    ks_text_starts_with(ks_buffer_string(text), "\xfe\xff"))
		return ks_error_input("%s is in UTF-16; save it as UTF-8", path);
	normalize_lines(text);
	return NULL;
}

struct ks_error *ks_text_file_load(const char *path, struct ks_buffer *text)
{
	KS_TRY(ks_file_load(path, text));
	return ks_text_file_normalize(path, text);
}
