#include "source/text/survey.h"

#include <inttypes.h>

#include "kstrace/base/cursor.h"
#include "kstrace/base/extract.h"
#include "kstrace/model/tasks.h"
#include "source/known_events/layouts.h"
#include "source/text/report.h"

#define MAX_FRAMES_AT_ADDRESS 256

struct survey {
	struct ks_text *text;
	struct ks_text_parser parser;
	struct ks_text_decoder decoder;
	uint64_t events;
	uint64_t last_ts;
	bool is_in_user_stack;
	struct ks_frame frames[MAX_FRAMES_AT_ADDRESS]; /* the event's latest, of one address */
	size_t frame_count;
	bool has_stack[KS_STACK_USER + 1];
	bool has_time;
	uint8_t flag_bytes;    /* the most that a heading shows */
	bool shows_interrupts; /* in a column, or by a graph's arrows */
	struct ks_text_findings findings;
};

static void survey_deinit(struct survey *survey)
{
	ks_text_parser_deinit(&survey->parser);
	ks_text_decoder_deinit(&survey->decoder);
}

static void count_line(struct ks_line_tally *tally, const struct ks_text_item *item)
{
	if (!tally->count++)
		tally->first_line = item->position.number;
}

static struct ks_error *read_property(struct ks_text *text, struct ks_slice line, const char *label,
				      const char **value)
{
	if (ks_slice_take(&line, label))
		KS_TRY_ALLOC(*value || (*value = ks_arena_string(&text->catalog->arena, line.start,
								 ks_slice_size(line))));
	return NULL;
}

/* The headers of the kernel, of trace-cmd and of `perf script --header`. */
static struct ks_error *read_comment(struct ks_text *text, struct ks_slice line)
{
	const char *processors = ks_slice_find(line, "#P:");
	struct ks_input *input = text->input;
	struct ks_slice rest = line;
	uint64_t kept, written, cpus;

	if (ks_slice_take(&rest, "# entries-in-buffer/entries-written: ") &&
	    ks_slice_take_digits(&rest, 10, &kept) && ks_slice_take(&rest, "/") &&
	    ks_slice_take_digits(&rest, 10, &written) && written > kept &&
	    written <= INT64_MAX / KS_MAX_CPUS)
		text->overwritten = written - kept;
	rest = (struct ks_slice){ processors ? processors : line.start, line.end };
	if ((ks_slice_take(&rest, "#P:") || ks_slice_take(&rest, "cpus=") ||
	     ks_slice_take(&rest, "# nrcpus avail : ")) &&
	    ks_slice_take_digits(&rest, 10, &cpus) && cpus <= KS_MAX_CPUS)
		input->cpus = KS_MAX(input->cpus, (uint32_t)cpus);
	KS_TRY(read_property(text, line, "# hostname : ", &input->host));
	KS_TRY(read_property(text, line, "# os release : ", &input->kernel));
	return read_property(text, line, "# arch : ", &input->architecture);
}

static struct ks_error *note_place(struct ks_text *text, const struct ks_heading *heading)
{
	const struct ks_instance *instance;
	KS_AUTOFREE char *name = NULL;
	uint64_t key = 0;

	text->input->cpus = KS_MAX(text->input->cpus, (uint32_t)(heading->cpu + 1));
	if (ks_text_instance(text, heading->instance, &key))
		return NULL;
	KS_TRY_ALLOC(name = strndup(heading->instance.start, ks_slice_size(heading->instance)));
	KS_TRY(ks_catalog_add_instance(text->catalog, text->input, name, &instance));
	KS_TRY_ALLOC(ks_table_set(&text->instances, key, (void *)instance));
	return NULL;
}

static struct ks_error *note_process(struct ks_text *text, const struct ks_heading *heading)
{
	int32_t *pid;

	if (!heading->has_pid || ks_table_find(&text->processes, (uint32_t)heading->tid))
		return NULL;
	KS_TRY_ALLOC(pid = ks_arena_copy(&text->catalog->arena, &heading->pid, sizeof(*pid)));
	KS_TRY_ALLOC(ks_table_set(&text->processes, (uint32_t)heading->tid, pid));
	return NULL;
}

/* atrace replaces the kernel's name of a main thread with that from ps: a long one, or a path. */
static struct ks_error *note_alias(struct ks_text *text, const struct ks_heading *heading)
{
	size_t size = ks_slice_size(heading->comm);
	struct ks_arena *arena = &text->catalog->arena;
	struct ks_task_alias *alias;

	if (KS_LIKELY(size <= KS_MAX_TASK_NAME && (!size || *heading->comm.start != '/')) ||
	    heading->is_comm_exact || ks_table_find(&text->aliases, (uint32_t)heading->tid))
		return NULL;
	KS_TRY_ALLOC(alias = ks_arena_alloc(arena, sizeof(*alias)));
	*alias = (struct ks_task_alias){ .next = text->input->aliases, .tid = heading->tid };
	KS_TRY_ALLOC(alias->name = ks_arena_string(arena, heading->comm.start, size));
	KS_TRY_ALLOC(ks_table_set(&text->aliases, (uint32_t)heading->tid, alias));
	text->input->aliases = alias;
	return NULL;
}

static void note_time(struct survey *survey, const struct ks_text_item *item)
{
	struct ks_time_span *span = &survey->text->span;
	uint64_t ts = item->heading.ts;

	if (ts < survey->last_ts)
		count_line(&survey->findings.out_of_order, item);
	span->first = survey->events++ ? KS_MIN(span->first, ts) : ts;
	span->last = KS_MAX(span->last, ts);
	survey->last_ts = ts;
	survey->findings.is_timeless |= item->heading.is_timeless;
	survey->flag_bytes = KS_MAX(survey->flag_bytes, item->heading.flag_bytes);
	survey->shows_interrupts |= item->heading.flag_bytes || item->heading.flags;
	survey->has_time |= !item->heading.is_count;
}

static struct ks_error *note_event(struct survey *survey, struct ks_text_item *item)
{
	struct ks_text *text = survey->text;
	struct ks_text_event *event = ks_text_events_find(&text->events, item);
	struct ks_frame_text at, data;

	if (!event)
		KS_TRY(ks_text_events_add(&text->events, item, &event));
	if (event->decoding != KS_DECODE_SAMPLE)
		return ks_text_event_survey(&text->events, event, &survey->parser, item,
					    &survey->decoder);
	ks_read_sample(item, &at, &data);
	if (at.has_address)
		ks_text_symbols_frame(&text->symbols, &at, false);
	if (data.has_address)
		ks_text_symbols_frame(&text->symbols, &data, false);
	return NULL;
}

static void note_frame(struct survey *survey, const struct ks_frame_text *text)
{
	struct ks_text_symbols *symbols = &survey->text->symbols;
	struct ks_frame frame = ks_text_symbols_frame(symbols, text, survey->is_in_user_stack);

	if (survey->frame_count == MAX_FRAMES_AT_ADDRESS || survey->frames[0].ip != frame.ip)
		survey->frame_count = 0;
	survey->frames[survey->frame_count++] = frame;
	ks_text_symbols_place_inlined(symbols, survey->frames, survey->frame_count);
}

static struct ks_error *note_item(struct survey *survey, struct ks_text_item *item)
{
	struct ks_text *text = survey->text;

	switch (item->kind) {
	case KS_ITEM_EVENT:
	case KS_ITEM_STACK:
		KS_TRY(note_place(text, &item->heading));
		KS_TRY(note_process(text, &item->heading));
		KS_TRY(note_alias(text, &item->heading));
		note_time(survey, item);
		survey->frame_count = 0;
		survey->is_in_user_stack =
			item->kind == KS_ITEM_STACK && item->stack_kind == KS_STACK_USER;
		if (item->kind == KS_ITEM_EVENT)
			return note_event(survey, item);
		text->has_stacks = survey->has_stack[item->stack_kind] = true;
		if (ks_parse_ftrace_frame(item->body, &item->frame))
			ks_text_symbols_frame(&text->symbols, &item->frame,
					      survey->is_in_user_stack);
		return NULL;
	case KS_ITEM_FRAME:
		text->has_frames = true;
		note_frame(survey, &item->frame);
		return NULL;
	case KS_ITEM_LOST:
		text->has_gaps = true;
		return note_place(text, &item->heading);
	case KS_ITEM_COMMENT:
		return read_comment(text, item->body);
	default:
		count_line(&survey->findings.strays[item->fault], item);
		return NULL;
	}
}

static struct ks_error *survey_contested(struct ks_text *text)
{
	KS_CLEANUP(survey_deinit) struct survey survey = { .text = text };
	struct ks_text_event *event;
	struct ks_text_item item;

	KS_TRY(ks_text_parser_init(&survey.parser, text->fd, text->timing, &text->graph_names));
	do {
		KS_TRY(ks_text_parser_next(&survey.parser, &item));
		if (item.kind == KS_ITEM_EVENT &&
		    (event = ks_text_events_find(&text->events, &item)) && event->is_contested)
			KS_TRY(ks_text_event_survey(&text->events, event, &survey.parser, &item,
						    &survey.decoder));
	} while (item.kind != KS_ITEM_END);
	return NULL;
}

static struct ks_error *add_types(struct survey *survey)
{
	static const char *const stack_names[] = { NULL, "kernel_stack", "user_stack" };
	struct ks_text *text = survey->text;
	struct ks_text_event **events = text->events.list.items;
	bool is_contested = false;

	for (size_t i = 0; i < text->events.list.count; i++) {
		ks_text_event_review(events[i]);
		is_contested |= events[i]->is_contested;
	}
	if (is_contested)
		KS_TRY(survey_contested(text));
	for (size_t i = 0; i < text->events.list.count; i++)
		KS_TRY(ks_text_event_settle(events[i], text->catalog, text->input));
	for (size_t i = 0; i < text->events.list.count; i++)
		events[i]->context_change = ks_context_change_of(events[i]->type, text->catalog);
	for (size_t kind = KS_STACK_KERNEL; kind <= KS_STACK_USER; kind++)
		if (survey->has_stack[kind])
			KS_TRY(ks_layout_build(ks_next_layout(NULL, stack_names[kind]),
					       text->catalog, text->input, "ftrace",
					       stack_names[kind], &text->stack_types[kind]));
	return NULL;
}

static bool has_interrupt_events(const struct ks_text *text)
{
	for (size_t i = 0; i < text->events.list.count; i++) {
		struct ks_context_change change = text->events.list.items[i]->context_change;

		if (change.enters == KS_FLAG_HARDIRQ && change.leaves != KS_FLAG_HARDIRQ)
			return true;
	}
	return false;
}

static struct ks_error *check(const struct survey *survey)
{
	if (!survey->events && survey->findings.strays[KS_LINE_SOUND].count)
		return ks_error_input("this text has no events: line %" PRIu64
				      " is the first that is not a comment, and it lacks the task, "
				      "CPU, time or name that begins an event",
				      survey->findings.strays[KS_LINE_SOUND].first_line);
	if (!survey->events)
		return ks_error_input("this text has a trace's header, but no events");
	if (survey->findings.is_timeless && survey->text->size > KS_MAX_SORTED_TEXT_SIZE)
		return ks_error_input("the limit is 16 MiB for a graph without timestamps; set the "
				      "tracer's option funcgraph-abstime, and save it again");
	return NULL;
}

struct ks_error *ks_text_join_if_wrapped(struct ks_text *text, struct ks_bytes sample)
{
	struct ks_slice lines = { (const char *)sample.data,
				  (const char *)sample.data + sample.size };
	struct ks_wrapping wrapping;
	off_t size;

	/* The pieces of a line with a time can look like lines without one. */
	if (!ks_find_wrapping(lines, KS_TIMED, &wrapping) &&
	    (text->timing == KS_TIMED || !ks_find_wrapping(lines, text->timing, &wrapping)))
		return NULL;
	KS_TRY(ks_join_wrapped_lines(&wrapping, &text->fd));
	if ((size = lseek(text->fd, 0, SEEK_END)) < 0)
		return ks_error_system("cannot seek");
	text->size = (uint64_t)size;
	text->timing = wrapping.timing;
	text->wrapping = wrapping;
	return NULL;
}

static struct ks_error *read_items(struct survey *survey)
{
	struct ks_text *text = survey->text;
	struct ks_text_item item;

	KS_TRY(ks_text_parser_init(&survey->parser, text->fd, text->timing, &text->graph_names));
	for (;;) {
		KS_TRY(ks_text_parser_next(&survey->parser, &item));
		if (item.kind == KS_ITEM_END)
			return NULL;
		KS_TRY(note_item(survey, &item));
	}
}

/* For text whose first lines were all short enough to stay whole. */
static struct ks_error *repeat_if_wrapped(struct survey *survey)
{
	struct ks_text *text = survey->text;
	uint64_t start = survey->parser.late_break - KS_HEAD_SIZE / 2;
	struct ks_cursor cursor = ks_cursor_on_file(text->fd, start, text->size, false);
	size_t size = (size_t)KS_MIN(text->size - start, KS_HEAD_SIZE);
	KS_AUTOFREE uint8_t *sample = malloc(KS_HEAD_SIZE);

	KS_TRY_ALLOC(sample);
	ks_cursor_read(&cursor, sample, size);
	KS_TRY(ks_cursor_check(&cursor, "the text"));
	KS_TRY(ks_text_join_if_wrapped(text, (struct ks_bytes){ sample, size }));
	if (!text->wrapping.width)
		return NULL;
	survey_deinit(survey);
	*survey = (struct survey){ .text = text };
	ks_text_events_forget(&text->events);
	return read_items(survey);
}

struct ks_error *ks_text_survey(struct ks_text *text)
{
	static const enum ks_recorded_flags flags_by_bytes[] = { KS_FLAGS_NONE, KS_FLAGS_ALONE,
								 KS_FLAGS_AND_PREEMPT_COUNT };
	KS_CLEANUP(survey_deinit) struct survey survey = { .text = text };

	KS_TRY(read_items(&survey));
	if (survey.parser.late_break && !text->wrapping.width)
		KS_TRY(repeat_if_wrapped(&survey));
	KS_TRY(check(&survey));
	KS_TRY(add_types(&survey));
	text->first_tasks = survey.parser.graph.first;
	survey.parser.graph.first.items = NULL;
	text->is_out_of_order = survey.findings.out_of_order.count || survey.findings.is_timeless;
	text->source.hides_interrupts = !survey.shows_interrupts && !has_interrupt_events(text);
	text->input->flags = flags_by_bytes[survey.flag_bytes];
	text->source.lacks_processes = !text->processes.count;
	text->input->clock_is_time = survey.has_time;
	text->input->printk_formats = ks_buffer_string(&text->symbols.printk_formats);
	ks_text_symbols_seal(&text->symbols);
	KS_TRY(ks_buffer_check(&survey.decoder.text));
	return ks_text_report(text, &survey.findings);
}
