/*
 * A piece continues the line before it if it begins nothing itself, and if its first word had no
 * room there. That second condition tells a break from a newline in a name or a marker.
 */
#include "source/text/wrapping.h"

#include "kstrace/base/file.h"
#include "source/text/parser.h"

#define MOST_WIDTH 1000 /* the limit of a mail's line */
#define MOST_USUAL_WIDTH 80
#define TAB_COLUMNS 8
#define MOST_PADDING 32
#define LEAST_ADDRESS_DIGITS 6
#define MOST_HEADING_PIECES 4
#define MAX_JOINED_SIZE 8192
#define LOOKAHEAD_SIZE (64 << 10)
#define BLOCK_SIZE (256 << 10)
#define MOST_BREAKS_BY_CHANCE 16 /* in one column, when a few lines are alike */
#define BREAKS_PER_LOOSE_LINE 4

struct piece {
	struct ks_slice whole; /* without its line end */
	struct ks_slice text;  /* and without a mail's quote or a log's prefix */
};

struct joined_line {
	char text[MAX_JOINED_SIZE];
	size_t size;
	size_t pieces;
};

static struct piece take_piece(struct ks_slice *rest)
{
	const char *newline = memchr(rest->start, '\n', ks_slice_size(*rest));
	struct piece piece = { .whole = { rest->start, newline ? newline : rest->end } };

	rest->start = newline ? newline + 1 : rest->end;
	while (ks_slice_take_suffix(&piece.whole, "\r"))
		continue;
	piece.text = piece.whole;
	if (!ks_slice_starts_with(piece.text, " "))
		ks_strip_line_prefix(&piece.text);
	return piece;
}

static size_t columns_with(struct ks_slice text, size_t tab)
{
	size_t columns = 0;

	for (const char *at = text.start; at < text.end; at++)
		columns += *at == '\t' ? tab - columns % tab : (*at & 0xc0) != 0x80;
	return columns;
}

static size_t columns_of(struct ks_slice text)
{
	return columns_with(text, TAB_COLUMNS);
}

static bool begins_with_blank(struct ks_slice text)
{
	return !ks_slice_is_empty(text) && ks_is_blank(*text.start);
}

static bool ends_with_blank(struct ks_slice text)
{
	return !ks_slice_is_empty(text) && ks_is_blank(text.end[-1]);
}

static struct ks_slice text_of(const struct joined_line *line)
{
	return (struct ks_slice){ line->text, line->text + line->size };
}

/* Only a full line can end inside a word, or inside a run of blanks. */
static bool is_full(const struct ks_wrapping *wrapping, struct piece piece)
{
	if (!wrapping->width)
		return ends_with_blank(piece.whole);
	return wrapping->keeps_blanks && columns_of(piece.whole) >= wrapping->width;
}

static bool append(struct joined_line *line, struct ks_slice text, bool needs_blank)
{
	if (line->size + 1 + ks_slice_size(text) > sizeof(line->text))
		return false;
	if (needs_blank && !ends_with_blank(text_of(line)))
		line->text[line->size++] = ' ';
	memcpy(line->text + line->size, text.start, ks_slice_size(text));
	line->size += ks_slice_size(text);
	return true;
}

static bool has_heading(const struct ks_wrapping *wrapping, struct ks_slice text)
{
	struct ks_heading heading;
	struct ks_slice rest = text;

	if (ks_take_heading(&rest, &heading))
		return !ks_slice_is_empty(heading.comm) || !heading.is_perf;
	if (wrapping->timing != KS_TIMED &&
	    ks_take_untimed_heading(&rest, wrapping->timing, &heading))
		return true;
	return ks_take_graph_heading(&rest, &heading) &&
	       (ks_slice_find(text, "|") || ks_slice_find(text, " => "));
}

/* A task's name may hold anything, so a heading begins in the last piece that it can. */
static bool begins_broken_heading(const struct ks_wrapping *wrapping, struct piece piece,
				  struct ks_slice rest)
{
	size_t starts[MOST_HEADING_PIECES];
	struct joined_line line;

	line.size = 0;
	if (!append(&line, piece.text, false))
		return false;
	for (size_t count = 1; count < MOST_HEADING_PIECES && !ks_slice_is_empty(rest); count++) {
		bool needs_blank = !is_full(wrapping, piece);

		piece = take_piece(&rest);
		starts[count] = line.size;
		if (!append(&line, piece.text, needs_blank))
			return false;
		for (size_t i = count; i; i--)
			if (has_heading(wrapping, (struct ks_slice){ line.text + starts[i],
								     line.text + line.size }))
				return false;
		if (has_heading(wrapping, text_of(&line)))
			return true;
	}
	return false;
}

/* A frame that has lost its tab looks like the end of a sample, but for the line after it. */
static bool is_in_callchain(struct ks_slice text, struct ks_slice rest)
{
	struct ks_frame_text frame;

	if (ks_slice_is_empty(rest) || !ks_parse_frame_line(text, &frame))
		return false;
	text = ks_slice_trim(take_piece(&rest).text);
	return ks_slice_is_empty(text) || ks_parse_frame_line(text, &frame);
}

static bool begins_line(const struct ks_wrapping *wrapping, struct piece piece,
			struct ks_slice rest)
{
	struct ks_slice text = ks_slice_trim(piece.text);

	if (ks_slice_starts_with(text, "#"))
		return ks_slice_size(text) == 1 || text.start[1] == ' ' || text.start[1] == '#';
	return ks_slice_starts_with(piece.text, "\t") || ks_slice_starts_with(text, "=> ") ||
	       has_heading(wrapping, piece.text) || ks_is_remark(text) ||
	       is_in_callchain(text, rest) || begins_broken_heading(wrapping, piece, rest);
}

static bool continues(const struct ks_wrapping *wrapping, struct piece last, struct piece next,
		      struct ks_slice rest)
{
	/* The rest of an arrow, "==>", and no frame. */
	if (ks_slice_starts_with(next.text, "=> ") && ks_slice_take_suffix(&last.text, " ="))
		return true;
	if (!begins_with_blank(next.text))
		return !begins_line(wrapping, next, rest);
	if (!is_full(wrapping, last))
		return false;
	return ks_slice_is_empty(ks_slice_trim(next.text)) || !begins_line(wrapping, next, rest);
}

/* The blanks that a break has dropped may have been the padding of a column. */
static bool lacked_room(const struct ks_wrapping *wrapping, const struct joined_line *line,
			struct piece last, struct piece next)
{
	size_t columns = columns_of(last.whole) + columns_of(ks_slice_take_word(&next.text));
	struct ks_slice text = text_of(line);

	if (wrapping->keeps_blanks)
		return is_full(wrapping, last) ||
		       (ends_with_blank(last.whole) && columns >= wrapping->least_width);
	/* The kernel's header draws a legend with blanks. */
	ks_strip_line_prefix(&text);
	if (ks_slice_starts_with(text, "#") && !ks_slice_find(text, ": "))
		return true;
	if (ks_slice_take_suffix(&text, ":") || ks_slice_find(text, " |") ||
	    !ks_is_trace_line(text))
		columns += MOST_PADDING;
	return columns + 1 >= wrapping->least_width;
}

/* Punctuation, two pairs, or an address and its symbol show that a blank was there. */
static bool may_split_word(struct piece last, struct piece next)
{
	struct ks_slice before = { last.text.end, last.text.end };
	struct ks_slice after = ks_slice_take_word(&next.text);
	struct ks_slice digits;
	uint64_t address;

	while (before.start > last.text.start && !ks_is_blank(before.start[-1]))
		before.start--;
	digits = before;
	if (ks_slice_take_digits(&digits, 16, &address) && ks_slice_is_empty(digits) &&
	    ks_slice_size(before) >= LEAST_ADDRESS_DIGITS && ks_slice_find(after, "+0x"))
		return false;
	return ks_slice_is_empty(before) || ks_slice_is_empty(after) ||
	       !(strchr(":,)]>", before.end[-1]) || strchr("([<|", *after.start) ||
		 (ks_slice_find(before, "=") && ks_slice_find(after, "=")));
}

static bool may_split_name(struct piece last, struct piece next)
{
	size_t size = KS_MIN(ks_slice_size(last.text), strlen("comm=") + KS_COMM_COLUMNS);

	return ks_slice_find((struct ks_slice){ last.text.end - size, last.text.end }, "comm=") &&
	       ks_slice_find(next.text, "=");
}

static bool has_lost_depth(struct piece last, struct piece next)
{
	return ks_slice_take_suffix(&last.text, " |") && !begins_with_blank(next.text) &&
	       !ks_slice_find(next.text, "|") && !ks_slice_starts_with(next.text, "/*");
}

/* Takes the pieces that continue `first`. A width of 0 leaves room for none of them. */
static void take_line(struct ks_wrapping *wrapping, struct piece first, struct ks_slice *rest,
		      struct joined_line *line)
{
	bool is_quoted = ks_slice_starts_with(first.whole, ">");
	struct piece last = first;

	line->size = 0;
	line->pieces = 1;
	if (ks_slice_is_empty(first.text) || !append(line, first.whole, false))
		return;
	for (; !ks_slice_is_empty(*rest); line->pieces++) {
		struct ks_slice after = *rest;
		struct piece next = take_piece(&after);

		if (!is_quoted && ks_slice_starts_with(next.whole, ">"))
			next.text = next.whole;
		if (!continues(wrapping, last, next, after))
			return;
		if (!lacked_room(wrapping, line, last, next)) {
			wrapping->tally.loose_lines++;
			return;
		}
		if (has_lost_depth(last, next)) {
			wrapping->tally.lost_depths++;
			return;
		}
		if (!append(line, next.text, !is_full(wrapping, last)))
			return;
		wrapping->tally.breaks++;
		wrapping->tally.blank_breaks += ends_with_blank(last.whole);
		wrapping->tally.full_breaks += columns_of(last.whole) == wrapping->width;
		wrapping->tally.word_breaks += may_split_word(last, next);
		wrapping->tally.name_breaks += may_split_name(last, next);
		last = next;
		*rest = after;
	}
}

static bool is_of_trace(const struct ks_wrapping *wrapping, struct ks_slice text)
{
	struct ks_frame_text frame;

	ks_strip_line_prefix(&text);
	return has_heading(wrapping, text) ||
	       (begins_with_blank(text) && ks_parse_frame_line(text, &frame));
}

/* A word that is longer than the width may stay whole, and so tells nothing of it. */
static void widen(struct ks_wrapping *wrapping, struct ks_slice pieces)
{
	while (!ks_slice_is_empty(pieces)) {
		struct piece piece = take_piece(&pieces);

		if (!ends_with_blank(piece.text) && !ks_slice_find(ks_slice_trim(piece.text), " "))
			continue;
		wrapping->width = KS_MAX(wrapping->width, columns_of(piece.whole));
		wrapping->least_width = KS_MAX(wrapping->least_width, columns_with(piece.whole, 1));
	}
}

/* Returns what the trace's lines show, without any prose, if they are joined as `assumed` says. */
static struct ks_wrapping measure(struct ks_wrapping assumed, struct ks_slice sample)
{
	struct ks_wrapping found = { .timing = assumed.timing };
	struct joined_line line;

	while (!ks_slice_is_empty(sample)) {
		struct ks_wrapping before = assumed;
		const char *start = sample.start;

		take_line(&assumed, take_piece(&sample), &sample, &line);
		if (is_of_trace(&assumed, text_of(&line)))
			widen(&found, (struct ks_slice){ start, sample.start });
		else
			assumed = before;
	}
	found.keeps_blanks = assumed.keeps_blanks;
	found.tally = assumed.tally;
	return found;
}

/* Most lines of a trace are indented, so this is quick. */
static bool has_loose_piece(const struct ks_wrapping *wrapping, struct ks_slice sample)
{
	bool follows_blank = false;

	while (!ks_slice_is_empty(sample)) {
		struct piece piece = take_piece(&sample);

		if ((follows_blank || !begins_with_blank(piece.text)) &&
		    !begins_line(wrapping, piece, sample))
			return !ks_slice_is_empty(sample) || piece.whole.end < sample.end;
		follows_blank = ends_with_blank(piece.whole);
	}
	return false;
}

bool ks_find_wrapping(struct ks_slice sample, enum ks_timing timing, struct ks_wrapping *wrapping)
{
	struct ks_break_tally tally;
	uint64_t breaks;

	*wrapping = (struct ks_wrapping){ .timing = timing };
	if (!has_loose_piece(wrapping, sample))
		return false;
	*wrapping = measure(*wrapping, sample);
	tally = wrapping->tally;
	if (!(tally.breaks + tally.lost_depths) || wrapping->width > MOST_WIDTH)
		return false;
	wrapping->tally = (struct ks_break_tally){ 0 };
	wrapping->keeps_blanks = 2 * tally.blank_breaks > tally.breaks;
	tally = measure(*wrapping, sample).tally;
	/* A terminal breaks a line after its last column, whatever is there. */
	if (!wrapping->keeps_blanks && tally.breaks && 8 * tally.full_breaks >= 7 * tally.breaks) {
		wrapping->keeps_blanks =
			tally.blank_breaks || (2 * tally.word_breaks > tally.breaks &&
					       tally.breaks > MOST_BREAKS_BY_CHANCE);
		wrapping->is_in_doubt = !tally.blank_breaks && tally.word_breaks;
	}
	breaks = tally.breaks + tally.lost_depths;
	/* One line after the longest may as well be a shell's prompt, unless it ends a name. */
	return (breaks + tally.blank_breaks > 1 ||
		(tally.name_breaks && wrapping->width <= MOST_USUAL_WIDTH)) &&
	       breaks > BREAKS_PER_LOOSE_LINE * tally.loose_lines;
}

struct copy {
	struct ks_wrapping *wrapping;
	struct ks_buffer out;
	size_t owed_lines;
	struct joined_line line;
	char in[BLOCK_SIZE];
};

static void copy_line(struct copy *copy, struct ks_slice *rest)
{
	const char *start = rest->start;
	struct piece first = take_piece(rest);

	/* Not before a line that follows a real newline in an event. */
	if (begins_with_blank(first.text) || begins_line(copy->wrapping, first, *rest))
		for (; copy->owed_lines; copy->owed_lines--)
			ks_buffer_putc(&copy->out, '\n');
	take_line(copy->wrapping, first, rest, &copy->line);
	if (copy->line.pieces == 1) {
		ks_buffer_append(&copy->out, start, (size_t)(rest->start - start));
		return;
	}
	ks_buffer_append(&copy->out, copy->line.text, copy->line.size);
	ks_buffer_putc(&copy->out, '\n');
	copy->owed_lines += copy->line.pieces - 1;
}

static struct ks_error *copy_lines(struct copy *copy, int from, int to)
{
	size_t left = 0;
	size_t size;

	if (lseek(from, 0, SEEK_SET) < 0)
		return ks_error_system("cannot seek");
	do {
		struct ks_slice rest;

		KS_TRY(ks_file_read(from, copy->in + left, sizeof(copy->in) - left, &size));
		rest = (struct ks_slice){ copy->in, copy->in + left + size };
		copy->out.size = 0;
		while (ks_slice_size(rest) > (size ? LOOKAHEAD_SIZE : 0))
			copy_line(copy, &rest);
		KS_TRY(ks_buffer_check(&copy->out));
		KS_TRY(ks_file_write_temporary(to, copy->out.data, copy->out.size));
		left = ks_slice_size(rest);
		memmove(copy->in, rest.start, left);
	} while (size);
	return NULL;
}

struct ks_error *ks_join_wrapped_lines(struct ks_wrapping *wrapping, int *fd)
{
	KS_AUTOFREE struct copy *copy = calloc(1, sizeof(*copy));
	KS_AUTOCLOSE int temporary = -1;
	struct ks_error *error;

	KS_TRY_ALLOC(copy);
	KS_TRY(ks_file_create_temporary(&temporary));
	copy->wrapping = wrapping;
	error = copy_lines(copy, *fd, temporary);
	ks_buffer_deinit(&copy->out);
	KS_TRY(error);
	close(*fd);
	*fd = ks_steal_descriptor(&temporary);
	return NULL;
}
