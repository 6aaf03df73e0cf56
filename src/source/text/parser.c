#include "source/text/parser.h"

#include "kstrace/model/catalog.h"
#include "kstrace/model/record.h"
#include "kstrace/base/extract.h"
#include "source/text/perf_columns.h"
#include "source/text/tracers.h"

#define MARKER_NAME "tracing_mark_write"

struct ks_error *ks_text_parser_init(struct ks_text_parser *parser, int fd, enum ks_timing timing,
				     struct ks_names *names)
{
	*parser = (struct ks_text_parser){ .graph.names = names, .timing = timing };
	KS_TRY_ALLOC(parser->headings = calloc(1, sizeof(*parser->headings)));
	return ks_lines_init(&parser->lines, fd);
}

void ks_text_parser_deinit(struct ks_text_parser *parser)
{
	ks_lines_deinit(&parser->lines);
	free(parser->headings);
	ks_graph_deinit(&parser->graph);
	ks_buffer_deinit(&parser->comm);
	ks_buffer_deinit(&parser->body);
	ks_buffer_deinit(&parser->joined);
}

static inline bool read_line(struct ks_text_parser *parser, struct ks_slice *line)
{
	if (!ks_lines_read(&parser->lines, line))
		return false;
	if (!ks_slice_starts_with(*line, " "))
		ks_strip_line_prefix(line);
	return true;
}

static struct ks_slice content_of(struct ks_buffer *buffer)
{
	const char *text = ks_buffer_string(buffer);

	return (struct ks_slice){ text, text + (buffer->failed ? 0 : buffer->size) };
}

static void append(struct ks_buffer *buffer, struct ks_slice text)
{
	ks_buffer_append(buffer, text.start, ks_slice_size(text));
}

/* kstrace prints control characters and bytes that are not UTF-8 as escapes. */
static void unescape(struct ks_slice *text, struct ks_buffer *out)
{
	struct ks_slice rest = *text;

	if (!memchr(rest.start, '\\', ks_slice_size(rest)))
		return;
	for (out->size = 0; !ks_slice_is_empty(rest);) {
		struct ks_slice digits = { rest.start,
					   rest.start + KS_MIN(ks_slice_size(rest), 4) };
		uint64_t byte;

		if (ks_slice_take(&rest, "\\n")) {
			byte = '\n';
		} else if (ks_slice_take(&rest, "\\t")) {
			byte = '\t';
		} else if (ks_slice_take(&digits, "\\x") &&
			   ks_slice_take_digits(&digits, 16, &byte) &&
			   digits.start == rest.start + 4 && (byte < ' ' || byte > '~')) {
			rest.start = digits.start;
		} else {
			byte = (uint8_t)*rest.start++;
		}
		ks_buffer_putc(out, (char)byte);
	}
	*text = content_of(out);
}

static bool name_event(struct ks_text_item *item, const char *name, struct ks_slice body)
{
	item->name = ks_slice_of(name);
	item->body = body;
	return true;
}

static bool name_stack(struct ks_text_item *item, enum ks_stack_kind kind)
{
	item->kind = KS_ITEM_STACK;
	item->stack_kind = kind;
	return true;
}

static bool read_syscall(struct ks_slice text, struct ks_text_item *item)
{
	if (!ks_slice_take(&text, "sys_"))
		return false;
	item->name = ks_slice_take_name(&text);
	if (ks_slice_take(&text, " -> "))
		item->style = KS_NAME_SYSCALL_EXIT;
	else if (ks_slice_take(&text, "(") && !ks_slice_find(text, ") <-"))
		item->style = KS_NAME_SYSCALL_ENTRY;
	item->body = text;
	return item->style != KS_NAME_PLAIN && ks_slice_size(item->name) <= KS_MAX_EVENT_NAME_SIZE;
}

static inline bool read_named_event(struct ks_slice text, struct ks_text_item *item)
{
	const char *blank = memchr(text.start, ' ', ks_slice_size(text));
	struct ks_slice name = { text.start, blank ? blank : text.end };

	item->body = (struct ks_slice){ name.end, text.end };
	if (!ks_slice_take_suffix(&name, ":") || ks_slice_is_empty(name) ||
	    ks_slice_size(name) > KS_MAX_EVENT_NAME_SIZE ||
	    (ks_slice_starts_with(name, "sys_") && memchr(name.start, '(', ks_slice_size(name))))
		return false;
	while (ks_slice_take(&item->body, "    "))
		continue;
	ks_slice_skip_blanks(&item->body);
	item->name = name;
	/* A marker is named after the function that wrote it, if the kernel has symbols. */
	if (ks_slice_is(name, MARKER_NAME) || ks_slice_is(name, "0") ||
	    ks_slice_starts_with(name, "0x"))
		return name_event(item, "print", text);
	if (ks_slice_is(name, "kernel_stack"))
		return name_stack(item, KS_STACK_KERNEL);
	return !ks_slice_is(name, "user_stack") || name_stack(item, KS_STACK_USER);
}

/* `trace-cmd report -w` adds " Latency: 29.241 usecs" to a switch. */
static inline void drop_latency(struct ks_text_item *item)
{
	struct ks_slice rest = item->body;

	if (KS_LIKELY(!ks_slice_take_suffix(&rest, " usecs")) ||
	    !ks_slice_is(item->name, "sched_switch"))
		return;
	while (!ks_slice_is_empty(rest) && (ks_is_digit(rest.end[-1]) || rest.end[-1] == '.'))
		rest.end--;
	if (ks_slice_take_suffix(&rest, " Latency: "))
		item->body = rest;
}

/* "(+23) ", from trace-cmd's --ts-diff. */
static inline void skip_time_delta(struct ks_slice *line)
{
	if (KS_LIKELY(!ks_slice_starts_with(*line, "(+")))
		return;
	ks_slice_take_word(line);
	ks_slice_skip_blanks(line);
}

/* What follows the heading. */
static inline bool read_event(struct ks_slice text, struct ks_text_item *item)
{
	struct ks_symbol_text symbol;
	struct ks_slice rest = text;
	const char *name;

	item->kind = KS_ITEM_EVENT;
	if (item->heading.is_perf) {
		if (ks_slice_take_digits(&rest, 10, &item->period) && ks_slice_take(&rest, " "))
			text = ks_slice_trim(rest);
		if (!ks_slice_take(&text, "PERF_RECORD_LOST lost "))
			return !ks_slice_starts_with(text, "PERF_RECORD_") &&
			       read_named_event(text, item);
		item->kind = KS_ITEM_LOST;
		return ks_slice_take_digits(&text, 10, (uint64_t *)&item->lost) && item->lost > 0;
	}
	if (KS_UNLIKELY(!ks_slice_is_empty(text) && *text.start <= '9') &&
	    (name = ks_tracer_event_name(text)))
		return name_event(item, name, text);
	if (read_named_event(text, item) || read_syscall(text, item)) {
		drop_latency(item);
		return true;
	}
	if (ks_slice_starts_with(text, "# "))
		return name_event(item, "raw_data", text);
	if (ks_slice_is(text, "<stack trace>"))
		return name_stack(item, KS_STACK_KERNEL);
	if (ks_slice_is(text, "<user stack trace>"))
		return name_stack(item, KS_STACK_USER);
	return ks_take_symbol_text(&rest, &symbol) &&
	       (ks_slice_is_empty(rest) || ks_slice_find(rest, " <-")) &&
	       name_event(item, "function", text);
}

/* In a graph, other events are comments, and a marker is one without a name. */
static void read_graph_comment(struct ks_text_parser *parser, struct ks_text_item *item)
{
	struct ks_slice text = item->body;

	item->kind = KS_ITEM_EVENT;
	if ((!memchr(text.start, '|', KS_MIN(ks_slice_size(text), 2)) &&
	     read_named_event(text, item)) ||
	    read_syscall(text, item))
		return;
	if (ks_slice_is(text, "<stack trace>")) {
		name_stack(item, KS_STACK_KERNEL);
		return;
	}
	item->style = KS_NAME_PLAIN;
	parser->body.size = 0;
	ks_buffer_puts(&parser->body, MARKER_NAME ": ");
	append(&parser->body, text);
	name_event(item, "print", content_of(&parser->body));
}

/* "CPU:1 [LOST 931 EVENTS]" from the kernel, "calls: CPU:1 [931 EVENTS DROPPED]" from others. */
static bool read_lost(struct ks_slice line, struct ks_text_item *item)
{
	const char *bracket = memrchr(line.start, '[', ks_slice_size(line));
	struct ks_slice before =
		ks_slice_trim((struct ks_slice){ line.start, bracket ? bracket : line.end });
	const char *cpu = ks_slice_find(before, "CPU:");
	uint64_t number;

	if (!bracket)
		return false;
	line.start = bracket + 1;
	ks_slice_take(&line, "LOST ");
	item->lost = ks_slice_take_digits(&line, 10, &number) && number <= INT64_MAX / KS_MAX_CPUS
			     ? (int64_t)number
			     : KS_UNKNOWN_COUNT;
	line = ks_slice_trim(line);
	if (!ks_slice_is(line, "EVENTS]") && !ks_slice_is(line, "EVENTS DROPPED]"))
		return false;
	item->heading = (struct ks_heading){ .cpu = KS_NO_CPU };
	if (cpu) {
		line = (struct ks_slice){ cpu + strlen("CPU:"), before.end };
		if (!ks_slice_take_digits(&line, 10, &number) || number >= KS_MAX_CPUS)
			return false;
		item->heading.cpu = (int32_t)number;
		before = ks_slice_trim((struct ks_slice){ before.start, cpu });
	}
	item->heading.instance = before;
	return ks_slice_is_empty(before) || ks_slice_take_suffix(&item->heading.instance, ":");
}

/* After an overrun, the kernel marks where each CPU's events begin. */
static bool read_buffer_start(struct ks_slice line, struct ks_text_item *item)
{
	uint64_t cpu;

	if (!ks_slice_take(&line, "##### CPU ") || !ks_slice_take_digits(&line, 10, &cpu) ||
	    cpu >= KS_MAX_CPUS || !ks_slice_starts_with(line, " buffer started"))
		return false;
	item->heading = (struct ks_heading){ .instance = ks_slice_of(""), .cpu = (int32_t)cpu };
	item->lost = KS_UNKNOWN_COUNT;
	return true;
}

static bool is_header(struct ks_slice line)
{
	uint64_t cpus;

	line = ks_slice_trim(line);
	return ks_slice_starts_with(line, "# tracer: ") ||
	       (ks_slice_take(&line, "cpus=") && ks_slice_take_digits(&line, 10, &cpus) &&
		ks_slice_is_empty(line));
}

/* `trace-cmd report -w` ends with these. */
static bool is_latency_summary(struct ks_slice line)
{
	return ks_slice_starts_with(line, "Average wakeup latency: ") ||
	       ks_slice_starts_with(line, "Maximum Latency: ") ||
	       ks_slice_starts_with(line, "Minimum Latency: ") ||
	       ks_slice_is(line, "RT task timings:");
}

static bool is_comment(struct ks_slice line)
{
	return ks_slice_is_empty(line) || *line.start == '#' || ks_slice_is(line, "TRACE:") ||
	       ks_slice_starts_with(line, "--------") || ks_slice_starts_with(line, "version = ") ||
	       is_latency_summary(line) ||
	       (ks_slice_starts_with(line, "CPU ") && ks_slice_take_suffix(&line, " is empty"));
}

/* perf's srcline field follows its frame, on a line of its own. */
static bool is_source_line(struct ks_slice line)
{
	return ks_slice_take(&line, "  ") && !ks_slice_is_empty(ks_slice_take_word(&line)) &&
	       (ks_slice_is_empty(line) || ks_slice_is(line, " (inlined)"));
}

/* The kernel does not escape a newline in a task's name. */
static bool take_split_heading(struct ks_text_parser *parser, struct ks_slice *line,
			       struct ks_heading *heading)
{
	struct ks_line_position next = parser->lines.next;
	size_t size = ks_slice_size(*line);

	if (size >= KS_COMM_COLUMNS)
		return false;
	parser->comm.size = 0;
	append(&parser->comm, ks_slice_trim(*line));
	ks_buffer_putc(&parser->comm, '\n');
	if (read_line(parser, line) && !ks_slice_starts_with(*line, " ") &&
	    ks_take_heading(line, heading) &&
	    size + 1 + ks_slice_size(heading->comm) == KS_COMM_COLUMNS) {
		append(&parser->comm, heading->comm);
		heading->comm = content_of(&parser->comm);
		return true;
	}
	parser->lines.next = next;
	return false;
}

static struct ks_error *read_headed(struct ks_text_parser *parser, struct ks_slice line,
				    bool is_graph_line, struct ks_text_item *item)
{
	if (KS_UNLIKELY(parser->has_graph)) {
		struct ks_line_position position = item->position;
		struct ks_heading heading = item->heading;

		if (ks_graph_take_return(&parser->graph, &heading, item)) {
			parser->lines.next = position;
			return NULL;
		}
		ks_graph_complete_heading(&parser->graph, &item->heading);
	}
	if ((item->heading.time_places == 9 || item->heading.is_count) && !parser->has_header &&
	    !item->heading.is_perf) {
		item->heading.is_comm_exact = true;
		if (KS_UNLIKELY(parser->lines.has_backslash)) {
			unescape(&item->heading.comm, &parser->comm);
			unescape(&line, &parser->body);
		}
	}
	skip_time_delta(&line);
	if (is_graph_line) {
		KS_TRY(ks_graph_read_call(&parser->graph, line, item));
		if (item->kind == KS_ITEM_COMMENT && !ks_slice_is_empty(item->body))
			read_graph_comment(parser, item);
	} else if (!read_event(line, item)) {
		item->kind = KS_ITEM_STRAY;
	} else if (KS_UNLIKELY(ks_slice_starts_with(item->name, "funcgraph_")) &&
		   memchr(item->body.start, '|', ks_slice_size(item->body))) {
		parser->has_graph = true;
		KS_TRY(ks_graph_read_call(&parser->graph, item->body, item));
	}
	return NULL;
}

static void note_break(struct ks_text_parser *parser)
{
	if (!parser->late_break && parser->lines.next.offset > KS_HEAD_SIZE)
		parser->late_break = parser->lines.next.offset;
}

static struct ks_error *read_other(struct ks_text_parser *parser, struct ks_slice line,
				   struct ks_text_item *item)
{
	struct ks_slice rest = line;
	bool is_switch;

	item->body = ks_slice_trim(line);
	item->kind = KS_ITEM_STRAY;
	if ((item->fault = parser->lines.fault))
		return NULL;
	if (parser->last_kind != KS_ITEM_END && ks_parse_frame_line(line, &item->frame)) {
		item->kind = KS_ITEM_FRAME;
	} else if (read_lost(line, item) || read_buffer_start(item->body, item)) {
		item->kind = KS_ITEM_LOST;
	} else if (is_comment(item->body) || is_header(line) ||
		   (parser->last_kind == KS_ITEM_FRAME && is_source_line(line))) {
		item->kind = KS_ITEM_COMMENT;
		parser->has_header |= is_header(line);
	} else if (ks_take_graph_heading(&rest, &item->heading)) {
		item->kind = KS_ITEM_COMMENT;
		KS_TRY(ks_graph_read_switch(&parser->graph, rest, item->heading.cpu, &is_switch));
		parser->has_graph = true;
		return is_switch ? NULL : read_headed(parser, rest, true, item);
	} else if (take_split_heading(parser, &line, &item->heading)) {
		return read_headed(parser, line, false, item);
	} else {
		note_break(parser);
	}
	return NULL;
}

/* A line with a time has no place among those without. */
static struct ks_error *read_untimed(struct ks_text_parser *parser, struct ks_slice line,
				     struct ks_text_item *item)
{
	struct ks_slice rest = line;

	if (ks_slice_starts_with(line, "\t") || ks_slice_starts_with(line, "# "))
		return read_other(parser, line, item);
	if (ks_take_heading(&rest, &item->heading)) {
		item->kind = KS_ITEM_STRAY;
		return NULL;
	}
	return ks_take_untimed_heading(&rest, parser->timing, &item->heading)
		       ? read_headed(parser, rest, false, item)
		       : read_other(parser, line, item);
}

struct ks_error *ks_text_parser_next(struct ks_text_parser *parser, struct ks_text_item *item)
{
	struct ks_slice line;

	item->position = parser->lines.next;
	item->style = KS_NAME_PLAIN;
	item->period = 1;
	item->fault = KS_LINE_SOUND;
	if (KS_UNLIKELY(!read_line(parser, &line))) {
		if (!ks_graph_take_return(&parser->graph, NULL, item))
			item->kind = KS_ITEM_END;
		return KS_STEAL(parser->lines.error);
	}
	item->name = (struct ks_slice){ line.start, line.start };
	if (KS_UNLIKELY(parser->timing != KS_TIMED))
		KS_TRY(read_untimed(parser, line, item));
	else if (KS_LIKELY(ks_take_heading_cached(parser->headings, &line, &item->heading)))
		KS_TRY(read_headed(parser, line, false, item));
	else
		KS_TRY(read_other(parser, line, item));
	if (item->kind <= KS_ITEM_FRAME)
		parser->last_kind = item->kind;
	KS_TRY_ALLOC(!(parser->comm.failed | parser->body.failed | parser->joined.failed));
	return NULL;
}

static bool is_untimed_event(const struct ks_text_parser *parser, struct ks_slice line)
{
	struct ks_heading heading;

	return parser->timing != KS_TIMED && !ks_slice_starts_with(line, "\t") &&
	       ks_take_untimed_heading(&line, parser->timing, &heading);
}

bool ks_text_parser_take_frame(struct ks_text_parser *parser, struct ks_frame_text *frame)
{
	struct ks_line_position next = parser->lines.next;
	struct ks_heading heading;
	struct ks_slice line;

	while (read_line(parser, &line)) {
		if (ks_parse_frame_line(line, frame) && !is_untimed_event(parser, line) &&
		    !ks_take_heading(&line, &heading))
			return true;
		if (!ks_slice_is_empty(line) && !is_source_line(line))
			break;
	}
	parser->lines.next = next;
	return false;
}

bool ks_is_trace_line(struct ks_slice line)
{
	struct ks_text_item item = { 0 };

	ks_strip_line_prefix(&line);
	if (is_header(line))
		return true;
	if (ks_take_heading(&line, &item.heading)) {
		skip_time_delta(&line);
		return read_event(line, &item);
	}
	return ks_take_graph_heading(&line, &item.heading) && ks_slice_find(line, "|  ") &&
	       (ks_slice_find(line, ");") || ks_slice_find(line, ") {") ||
		ks_slice_find(line, "  }") || ks_slice_find(line, "/* "));
}

bool ks_is_remark(struct ks_slice line)
{
	struct ks_text_item item;

	return is_comment(line) || is_header(line) || read_lost(line, &item);
}

bool ks_is_untimed_line(struct ks_slice line, struct ks_slice next, enum ks_timing timing)
{
	struct ks_text_item item = { 0 };
	struct ks_frame_text at, data;

	ks_strip_line_prefix(&line);
	ks_strip_line_prefix(&next);
	if (!ks_take_untimed_heading(&line, timing, &item.heading) || !read_event(line, &item))
		return false;
	ks_parse_sample_columns(item.body, &at, &data);
	return (at.has_address && !ks_slice_is_empty(at.dso)) ||
	       (!ks_slice_is_empty(next) && ks_parse_frame_line(next, &at)) ||
	       (ks_slice_find(item.name, ":") && !ks_slice_is_empty(item.body));
}

bool ks_text_parser_extend(struct ks_text_parser *parser, struct ks_text_item *item)
{
	struct ks_buffer *joined = &parser->joined;
	struct ks_slice line;

	if (item->body.start != joined->data) {
		joined->size = 0;
		append(joined, item->body);
		item->body = content_of(joined);
	}
	joined->size = ks_slice_size(item->body);
	if (!read_line(parser, &line) || parser->lines.fault || ks_is_trace_line(line) ||
	    is_untimed_event(parser, line))
		return false;
	note_break(parser);
	/* No event's text begins with a newline. */
	if (joined->size)
		ks_buffer_putc(joined, '\n');
	append(joined, line);
	item->body = content_of(joined);
	return true;
}
