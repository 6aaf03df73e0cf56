#include "source/text/container.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <zlib.h>

#include "kstrace/base/file.h"
#include "source/text/decorations.h"
#include "source/text/parser.h"

#define BLOCK_SIZE (64 << 10)
#define MAX_ATRACE_PREAMBLE 1024

struct copy {
	const struct ks_source_request *request;
	int from;
	int to;
	char in[BLOCK_SIZE];
	char out[2 * BLOCK_SIZE];
};

static struct ks_slice slice_of_head(struct ks_bytes head)
{
	return (struct ks_slice){ (const char *)head.data, (const char *)head.data + head.size };
}

static bool is_utf16(struct ks_slice head)
{
	return ks_slice_starts_with(head, "\xff\xfe") || ks_slice_starts_with(head, "\xfe\xff");
}

static bool is_systrace_page(struct ks_slice head)
{
	ks_slice_take(&head, "\xef\xbb\xbf");
	while (!ks_slice_is_empty(head) && *head.start && strchr(" \t\r\n", *head.start))
		head.start++;
	return ks_slice_size(head) > strlen("<!doctype html") &&
	       (strncasecmp(head.start, "<!doctype html", strlen("<!doctype html")) == 0 ||
		strncasecmp(head.start, "<html", strlen("<html")) == 0) &&
	       (ks_slice_find(head, "Android System Trace") ||
		ks_slice_find(head, "class=\"trace-data\"") ||
		ks_slice_find(head, "linuxPerfData"));
}

/* Where the zlib data after atrace's "TRACE:" line begins, or 0. */
static size_t find_compressed_trace(struct ks_slice head)
{
	struct ks_slice rest = { head.start,
				 head.start + KS_MIN(ks_slice_size(head), MAX_ATRACE_PREAMBLE) };

	if (!(rest.start = ks_slice_find(rest, "TRACE:")))
		return 0;
	rest.start += strlen("TRACE:");
	while (ks_slice_take(&rest, "\r"))
		continue;
	if (!ks_slice_take(&rest, "\n") || ks_slice_size(rest) < 2 || *rest.start != 'x' ||
	    ('x' << 8 | (uint8_t)rest.start[1]) % 31 || rest.start[1] & 0x20)
		return 0;
	return (size_t)(rest.start - head.start);
}

bool ks_is_text_container(struct ks_bytes head)
{
	struct ks_slice text = slice_of_head(head);

	return is_utf16(text) || is_systrace_page(text) || find_compressed_trace(text) ||
	       ks_is_decorated(text);
}

static struct ks_error *note_damage(const struct copy *copy, const char *what)
{
	ks_notes_add(&copy->request->catalog->notes, KS_NOTE_DAMAGE, "%s: %s",
		     copy->request->input->path, what);
	return NULL;
}

static void end_inflating(z_stream *stream)
{
	inflateEnd(stream);
}

static struct ks_error *copy_compressed(struct copy *copy)
{
	KS_CLEANUP(end_inflating) z_stream stream = { 0 };
	int status = inflateInit(&stream);
	size_t size;

	while (status == Z_OK) {
		if (!stream.avail_in) {
			KS_TRY(ks_file_read(copy->from, copy->in, sizeof(copy->in), &size));
			stream.next_in = (Bytef *)copy->in;
			stream.avail_in = (uInt)size;
		}
		stream.next_out = (Bytef *)copy->out;
		stream.avail_out = sizeof(copy->out);
		status = inflate(&stream, Z_NO_FLUSH);
		KS_TRY(ks_file_write_temporary(copy->to, copy->out,
					       sizeof(copy->out) - stream.avail_out));
	}
	KS_TRY_ALLOC(status != Z_MEM_ERROR);
	if (status == Z_STREAM_END)
		return NULL;
	return note_damage(
		copy, status == Z_BUF_ERROR
			      ? "atrace's compressed data is truncated"
			      : "atrace's compressed data is corrupt; `adb shell` may have changed "
				"its line ends, which `adb exec-out` does not");
}

static struct ks_error *convert(struct copy *copy, iconv_t converter)
{
	size_t left = 0;
	size_t size;

	do {
		char *in = copy->in;
		char *out = copy->out;
		size_t room = sizeof(copy->out);
		bool is_invalid;

		KS_TRY(ks_file_read(copy->from, in + left, sizeof(copy->in) - left, &size));
		left += size;
		is_invalid =
			iconv(converter, &in, &left, &out, &room) == (size_t)-1 && errno == EILSEQ;
		KS_TRY(ks_file_write_temporary(copy->to, copy->out, sizeof(copy->out) - room));
		if (is_invalid)
			return note_damage(copy, "its UTF-16 is corrupt, and the rest is skipped");
		memmove(copy->in, in, left);
	} while (size);
	return left ? note_damage(copy, "its UTF-16 is truncated") : NULL;
}

static struct ks_error *copy_utf16(struct copy *copy)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	struct ks_error *error;

	if ((intptr_t)converter == -1)
		return ks_error_system("cannot convert UTF-16");
	error = convert(copy, converter);
	iconv_close(converter);
	return error;
}

static struct ks_error *copy_undecorated(struct copy *copy)
{
	enum ks_decoration_state state = KS_IN_TEXT;
	size_t size;

	do {
		const char *end;

		KS_TRY(ks_file_read(copy->from, copy->in, sizeof(copy->in), &size));
		end = ks_remove_decorations(&state, (struct ks_slice){ copy->in, copy->in + size },
					    copy->out);
		KS_TRY(ks_file_write_temporary(copy->to, copy->out, (size_t)(end - copy->out)));
	} while (size);
	return NULL;
}

/* Other lines become empty ones, so that messages have the page's line numbers. */
static struct ks_error *copy_page(struct copy *copy)
{
	KS_CLEANUP(ks_lines_deinit) struct ks_lines lines = { 0 };
	bool is_in_script = false;
	bool is_in_trace = false;
	KS_AUTOBUFFER out = { 0 };
	struct ks_slice line;

	KS_TRY(ks_lines_init(&lines, copy->from));
	while (ks_lines_read(&lines, &line)) {
		const char *closing = ks_slice_find(line, "</script>");

		if (is_in_trace && lines.fault)
			ks_notes_add(&copy->request->catalog->notes, KS_NOTE_DAMAGE,
				     "%s: line %" PRIu64
				     " was skipped: it is longer than the limit of "
				     "60 KiB, or has a run of NUL bytes",
				     copy->request->input->path, lines.next.number - 1);
		line.end = closing ? closing : line.end;
		/* Older pages hold the trace in a JavaScript string. */
		if (!ks_slice_take_suffix(&line, "\\n\\"))
			ks_slice_take_suffix(&line, "\\n\";");
		is_in_trace |= is_in_script && ks_is_trace_line(line);
		is_in_script |= ks_slice_find(line, "class=\"trace-data\"") ||
				ks_slice_find(line, "linuxPerfData = ");
		if (is_in_trace)
			ks_buffer_append(&out, line.start, ks_slice_size(line));
		ks_buffer_putc(&out, '\n');
		if (closing)
			is_in_script = is_in_trace = false;
		if (out.size >= BLOCK_SIZE) {
			KS_TRY(ks_file_write_temporary(copy->to, out.data, out.size));
			out.size = 0;
		}
	}
	KS_TRY(KS_STEAL(lines.error));
	KS_TRY(ks_buffer_check(&out));
	KS_TRY(ks_file_write_temporary(copy->to, out.data, out.size));
	return is_in_trace ? note_damage(copy, "the page is truncated") : NULL;
}

struct ks_error *ks_unwrap_text(const struct ks_source_request *request, int *fd)
{
	struct ks_slice head = slice_of_head(request->head);
	size_t start = find_compressed_trace(head);
	KS_AUTOFREE struct copy *copy = NULL;
	KS_AUTOCLOSE int temporary = -1;

	if (!ks_is_text_container(request->head))
		return NULL;
	KS_TRY(ks_file_create_temporary(&temporary));
	KS_TRY_ALLOC(copy = malloc(sizeof(*copy)));
	copy->request = request;
	copy->from = *fd;
	copy->to = temporary;
	if (lseek(*fd, (off_t)start, SEEK_SET) < 0)
		return ks_error_system("cannot seek");
	if (start)
		KS_TRY(copy_compressed(copy));
	else if (is_utf16(head))
		KS_TRY(copy_utf16(copy));
	else
		KS_TRY(is_systrace_page(head) ? copy_page(copy) : copy_undecorated(copy));
	close(*fd);
	*fd = ks_steal_descriptor(&temporary);
	return NULL;
}
