#include "kstrace/base/cursor.h"
#include "kstrace/symbols/kallsyms.h"
#include "source/input_format.h"
#include "source/text/container.h"
#include "source/text/given_formats.h"
#include "source/text/reader.h"
#include "source/text/survey.h"

static struct ks_slice take_line(struct ks_slice *rest, char line_end)
{
	const char *newline = memchr(rest->start, line_end, ks_slice_size(*rest));
	struct ks_slice line = { rest->start, newline ? newline : rest->end };

	rest->start = newline ? newline + 1 : rest->end;
	while (ks_slice_take_suffix(&line, "\r") || ks_slice_take_suffix(&line, " "))
		continue;
	return line;
}

/* Whether the text has a trace's lines. It lacks times only if none of them has one. */
static bool find_lines(struct ks_bytes head, enum ks_timing *timing)
{
	struct ks_slice rest = { (const char *)head.data, (const char *)head.data + head.size };
	char line_end =
		memchr(head.data, '\n', head.size) ? '\n' : '\r'; /* opening then refuses it */
	enum ks_timing untimed = ks_slice_find(rest, "  ") ? KS_UNTIMED : KS_UNTIMED_SQUEEZED;
	struct ks_slice previous = ks_slice_of("");
	bool is_untimed = false;

	*timing = KS_TIMED;
	while (!ks_slice_is_empty(rest)) {
		struct ks_slice line = take_line(&rest, line_end);

		if (ks_is_trace_line(line))
			return true;
		/* A binary file may have a trace's text in it. */
		if (memchr(line.start, '\0', ks_slice_size(line)))
			break;
		is_untimed = is_untimed || ks_is_untimed_line(previous, line, untimed);
		previous = ks_slice_is_empty(line) ? previous : line;
	}
	if (is_untimed || ks_is_untimed_line(previous, ks_slice_of(""), untimed))
		*timing = untimed;
	return *timing != KS_TIMED;
}

static bool probe(struct ks_bytes head)
{
	enum ks_timing timing;
	struct ks_slice text = { (const char *)head.data, (const char *)head.data + head.size };
	struct ks_wrapping wrapping;

	return find_lines(head, &timing) || ks_is_text_container(head) ||
	       (!memchr(head.data, '\0', head.size) && ks_find_wrapping(text, KS_TIMED, &wrapping));
}

static struct ks_error *examine_head(struct ks_text *text)
{
	struct ks_cursor cursor = ks_cursor_on_file(text->fd, 0, text->size, false);
	size_t size = (size_t)KS_MIN(text->size, KS_HEAD_SIZE);
	KS_AUTOFREE uint8_t *head = malloc(KS_HEAD_SIZE);

	KS_TRY_ALLOC(head);
	ks_cursor_read(&cursor, head, size);
	KS_TRY(ks_cursor_check(&cursor, "the text"));
	find_lines((struct ks_bytes){ head, size }, &text->timing);
	KS_TRY(ks_text_join_if_wrapped(text, (struct ks_bytes){ head, size }));
	text->source.lacks_times = text->timing != KS_TIMED;
	return NULL;
}

/* A dump comes at the end of the kernel's log. */
static bool may_follow(struct ks_bytes head)
{
	struct ks_slice text = { (const char *)head.data, (const char *)head.data + head.size };
	const char *newline = memchr(text.start, '\n', head.size);

	if (head.size < KS_HEAD_SIZE || !newline || memchr(text.start, '\0', head.size))
		return false;
	text.start = newline + 1; /* the first line may be a title */
	ks_strip_line_prefix(&text);
	return text.start > newline + 1;
}

static void ks_text_destroy(struct ks_text *text)
{
	ks_close_descriptor(&text->fd);
	ks_text_events_deinit(&text->events);
	ks_text_symbols_deinit(&text->symbols);
	ks_table_deinit(&text->instances);
	ks_table_deinit(&text->processes);
	ks_table_deinit(&text->aliases);
	ks_names_deinit(&text->graph_names);
	free(text->first_tasks.items);
	free(text);
}

KS_DEFINE_AUTO(ks_text)

static void destroy(struct ks_source *source)
{
	ks_text_destroy(KS_CONTAINER_OF(source, struct ks_text, source));
}

static struct ks_error *find_time_span(struct ks_source *source, struct ks_time_span *span,
				       bool *is_known)
{
	*span = KS_CONTAINER_OF(source, struct ks_text, source)->span;
	*is_known = true;
	return NULL;
}

static int32_t find_process(const struct ks_source *source, int32_t tid)
{
	const int32_t *pid = ks_table_find(
		&KS_CONTAINER_OF(source, const struct ks_text, source)->processes, (uint32_t)tid);

	return pid ? *pid : tid;
}

static struct ks_error *copy_string(struct ks_text *text, const char *from, const char **to)
{
	if (from)
		KS_TRY_ALLOC(*to = ks_arena_string(&text->catalog->arena, from, strlen(from)));
	return NULL;
}

static struct ks_error *load_kallsyms(struct ks_text *text, const char *path)
{
	KS_CLEANUP(ks_dso_deinit) struct ks_dso dso;
	KS_AUTOBUFFER kallsyms = { 0 };

	ks_dso_init(&dso, KS_KERNEL_NAME, &text->catalog->notes);
	KS_TRY(ks_kallsyms_load(path, &kallsyms));
	KS_TRY(ks_dso_add_kallsyms(&dso, kallsyms.data, kallsyms.size, path));
	return ks_text_symbols_copy_kernel(&text->symbols, &dso);
}

/* `given` describes the kernel of --formats; it may be NULL. */
static struct ks_error *describe(struct ks_text *text, const struct ks_input *given,
				 const char *kallsyms)
{
	struct ks_workspace *workspace = &text->events.workspace;
	struct ks_input *input = text->input;

	input->format = "text";
	input->long_size = given && given->long_size == 4 ? 4 : 8;
	input->big_endian = KS_HOST_IS_BIG_ENDIAN;
	input->kernel_map = &text->symbols.kernel_map;
	if (given) {
		KS_TRY(copy_string(text, given->architecture, &input->architecture));
		KS_TRY(copy_string(text, given->kernel, &input->kernel));
	}
	workspace->input = *input;
	workspace->input.memo = &workspace->catalog.memo;
	KS_TRY(ks_text_symbols_init(&text->symbols, input->long_size, &text->catalog->notes));
	if (kallsyms)
		KS_TRY(load_kallsyms(text, kallsyms));
	else if (given && given->kernel_map)
		KS_TRY(ks_text_symbols_copy_kernel(&text->symbols, given->kernel_map->dso));
	return ks_catalog_add_instance(text->catalog, input, "", &text->top_instance);
}

static struct ks_error *survey(struct ks_text *text, const struct ks_source_options *options)
{
	KS_CLEANUP(ks_given_formats_deinit) struct ks_given_formats given;
	const char *formats = options->formats;
	struct ks_error *error;

	KS_TRY(ks_given_formats_load(&given, formats));
	KS_TRY(describe(text, formats ? given.catalog.inputs.items[0] : NULL, options->kallsyms));
	KS_TRY(ks_notes_check_memory(&given.catalog.notes));
	text->events.workspace.given = &given.catalog;
	error = ks_text_survey(text);
	text->events.workspace.given = NULL;
	return error;
}

static struct ks_error *check_line_ends(struct ks_bytes head)
{
	const uint8_t *first = memchr(head.data, '\r', head.size - 1);
	const uint8_t *newline = memchr(head.data, '\n', head.size - 1);

	if (first && !newline && first[1] != '\r' && first[1] != '\n' &&
	    !ks_is_text_container(head))
		return ks_error_input(
			"its lines end in CR alone; convert them with tr '\\r' '\\n'");
	return NULL;
}

static struct ks_error *open_text(const struct ks_source_request *request,
				  struct ks_source **source)
{
	KS_AUTO(ks_text) *text = calloc(1, sizeof(*text));
	KS_AUTOCLOSE int fd = request->fd;
	off_t size;

	KS_TRY_ALLOC(text);
	text->source = (struct ks_source){ .start = ks_text_start,
					   .find_process = find_process,
					   .destroy = destroy,
					   .find_time_span = find_time_span };
	text->catalog = request->catalog;
	text->input = request->input;
	text->fd = ks_steal_descriptor(&fd);
	text->events.resolver = &text->symbols.resolver;
	ks_catalog_init(&text->events.workspace.catalog);
	ks_names_init(&text->graph_names);
	KS_TRY(check_line_ends(request->head));
	KS_TRY(ks_unwrap_text(request, &text->fd));
	if ((size = lseek(text->fd, 0, SEEK_END)) < 0)
		return ks_error_system("cannot seek");
	text->size = (uint64_t)size;
	KS_TRY(examine_head(text));
	KS_TRY(survey(text, request->options));
	*source = &KS_STEAL(text)->source;
	return NULL;
}

const struct ks_input_format ks_text_format = {
	.name = "text trace", .probe = probe, .may_follow = may_follow, .open = open_text
};
