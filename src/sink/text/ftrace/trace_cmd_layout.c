/* The text of `trace-cmd report`. */
#include <inttypes.h>

#include "kstrace/base/digits.h"
#include "kstrace/stream/time_span.h"
#include "sink/text/ftrace/call_depths.h"
#include "sink/text/ftrace/walk.h"

#define COMM_WIDTH 16
#define LATENCY_COMM_WIDTH 8
#define TID_WIDTH 5
#define EVENT_NAME_WIDTH 23
#define DELTA_WIDTH 9
#define DURATION_WIDTH 13
#define FUNCTION_INDENT 3

struct state {
	struct ks_ftrace_walk walk;
	struct ks_bytes *prefixes; /* by instance index, all of one width */
	struct ks_call_depths depths;
	bool has_origin;
	uint64_t origin; /* of the times that are printed */
	bool has_last_time;
	uint64_t last_time;
};

static void append_padded_name(struct ks_buffer *out, const char *name)
{
	size_t start = out->size;

	ks_buffer_printf(out, " %s: ", name);
	ks_buffer_align_left(out, start, EVENT_NAME_WIDTH);
}

static void append_name(struct ks_buffer *out, const struct ks_event_type *type,
			enum ks_ftrace_role role KS_UNUSED)
{
	append_padded_name(out, type->name);
}

static void append_flags(struct state *state, const struct ks_ftrace_event *event)
{
	struct ks_buffer *out = &state->walk.sink->out;
	uint8_t flags = ks_ftrace_flags(event);

	if (state->walk.options->is_raw) {
		ks_buffer_puts(out, "-0x");
		ks_buffer_put_number(out, flags, 16, 0, ' ');
		return;
	}
	if (!state->walk.options->has_latency_format)
		ks_buffer_putc(out, ' ');
	ks_buffer_putc(out, flags & KS_FLAG_IRQS_OFF ? 'd' : '.');
	ks_buffer_putc(out, flags & KS_FLAG_NEED_RESCHED ? 'N' : '.');
	ks_buffer_putc(out,
		       ".hsH"[(flags & (KS_FLAG_HARDIRQ | KS_FLAG_SOFTIRQ)) / KS_FLAG_HARDIRQ]);
	ks_ftrace_append_depths(out, ks_ftrace_preempt_count(event));
}

static void append_delta(struct state *state, uint64_t time)
{
	struct ks_buffer *out = &state->walk.sink->out;
	size_t start = out->size;

	if (state->has_last_time) {
		ks_buffer_puts(out, " (+");
		ks_buffer_put_signed(out, (int64_t)(time - state->last_time));
		ks_buffer_putc(out, ')');
	}
	ks_buffer_align_left(out, start, DELTA_WIDTH);
	state->has_last_time = true;
	state->last_time = time;
}

static void append_time(struct state *state, const struct ks_record *record)
{
	const struct ks_ftrace_text_options *options = state->walk.options;
	struct ks_buffer *out = &state->walk.sink->out;
	bool is_time = record->type->input->clock_is_time;
	uint64_t time;

	if (!state->has_origin)
		state->origin = record->ts;
	state->has_origin = true;
	time = record->ts - KS_MIN(state->origin, record->ts);
	ks_buffer_putc(out, ' ');
	if (is_time)
		ks_ftrace_append_seconds(out, time, options->has_nanoseconds);
	else
		ks_buffer_put_number(out, time, 10, 11, ' ');
	ks_buffer_putc(out, ':');
	if (options->has_time_deltas)
		append_delta(state, is_time && !options->has_nanoseconds
					    ? (time + KS_NSEC_PER_USEC / 2) / KS_NSEC_PER_USEC
					    : time);
}

/* "            bash-177   [000]    12.253968:" */
static void append_heading(struct state *state, const struct ks_ftrace_event *event)
{
	const struct ks_record *record = event->record;
	const struct ks_name *comm = ks_ftrace_task_name(&state->walk, record);
	struct ks_bytes name = { (const uint8_t *)comm->text, comm->size };
	struct ks_bytes prefix = state->prefixes[record->instance];
	struct ks_buffer *out = &state->walk.sink->out;
	bool is_latency = state->walk.options->has_latency_format;

	ks_buffer_append(out, prefix.data, prefix.size);
	if (is_latency) {
		name.size = KS_MIN(name.size, LATENCY_COMM_WIDTH);
		ks_ftrace_append_task(out, name, LATENCY_COMM_WIDTH, record->tid, TID_WIDTH);
		ks_buffer_printf(out, " %3d", record->cpu);
	} else {
		ks_ftrace_append_task(out, name, COMM_WIDTH, record->tid, TID_WIDTH);
		ks_ftrace_append_cpu(out, record->cpu);
	}
	if (is_latency || state->walk.shown & KS_SHOWS_FLAGS)
		append_flags(state, event);
	append_time(state, record);
}

/* False, with nothing appended, if the frame has no symbol. */
static bool append_symbol(struct ks_buffer *out, struct ks_frame frame, bool has_offset)
{
	const struct ks_symbol *symbol = ks_frame_symbol(frame);

	if (symbol)
		ks_buffer_puts(out, symbol->name);
	if (symbol && has_offset)
		ks_buffer_printf(out, "+0x%" PRIx64 " ", ks_frame_offset(frame, symbol));
	return symbol;
}

static void append_code(struct state *state, struct ks_frame frame)
{
	struct ks_buffer *out = &state->walk.sink->out;

	if (!append_symbol(out, frame, state->walk.shown & KS_SHOWS_OFFSET))
		ks_buffer_printf(out, "0x%" PRIx64, frame.ip);
}

static struct ks_error *append_function(struct state *state, const struct ks_ftrace_event *event)
{
	struct ks_frame function = ks_ftrace_frame(event, event->type->function);
	struct ks_frame parent = ks_ftrace_frame(event, event->type->parent);
	const struct ks_symbol *caller = ks_frame_symbol(parent);
	struct ks_buffer *out = &state->walk.sink->out;
	size_t depth = 0;

	if (caller && state->walk.shown & KS_SHOWS_INDENT)
		KS_TRY(ks_call_depths_follow(&state->depths, ks_ftrace_cpu_key(event->record),
					     caller, ks_frame_symbol(function), &depth));
	ks_buffer_fill(out, ' ', depth * FUNCTION_INDENT);
	append_code(state, function);
	if (state->walk.shown & KS_SHOWS_PARENT) {
		ks_buffer_puts(out, " <-- ");
		append_code(state, parent);
	}
	return NULL;
}

/* "+ 14.471 us " */
static void append_duration(struct ks_buffer *out, uint64_t duration)
{
	uint64_t microseconds = duration / KS_NSEC_PER_USEC;

	ks_buffer_puts(out, duration > KS_NSEC_PER_SEC ? "$ "
			    : duration > 1000000       ? "# "
			    : duration > 100000	       ? "! "
			    : duration > 10000	       ? "+ "
						       : "  ");
	ks_buffer_put_number(out, microseconds, 10, 0, ' ');
	if (microseconds < 1000000) {
		ks_buffer_putc(out, '.');
		ks_buffer_put_number(out, duration % KS_NSEC_PER_USEC, 10, 3, '0');
	}
	ks_buffer_puts(out, " us ");
}

static void append_call(struct state *state, const struct ks_ftrace_event *event)
{
	struct ks_frame function = ks_ftrace_frame(event, event->type->function);
	bool is_return = event->type->role == KS_ROLE_GRAPH_EXIT;
	struct ks_buffer *out = &state->walk.sink->out;
	size_t start = out->size;

	if (is_return || event->is_leaf)
		append_duration(out, event->duration);
	ks_buffer_align_left(out, start, DURATION_WIDTH);
	ks_buffer_puts(out, "|  ");
	ks_buffer_fill(out, ' ', (size_t)ks_ftrace_depth(event) * KS_GRAPH_INDENT);
	if (!is_return) {
		if (!append_symbol(out, function, false))
			ks_buffer_put_number(out, function.ip, 16, 0, ' ');
		ks_buffer_puts(out, event->is_leaf ? "();" : "() {");
	} else if (state->walk.shown & KS_SHOWS_GRAPH_TAIL && ks_frame_symbol(function)) {
		ks_buffer_printf(out, "} /* %s */", ks_frame_symbol(function)->name);
	} else {
		ks_buffer_putc(out, '}');
	}
	if (state->walk.shown & KS_SHOWS_GRAPH_DEPTH)
		ks_buffer_printf(out, " (%u)", ks_ftrace_depth(event));
}

static bool uses_plugins(const struct ks_ftrace_text_options *options)
{
	return !options->is_raw && !options->has_no_plugins;
}

static struct ks_error *append_event(struct ks_ftrace_walk *walk,
				     const struct ks_ftrace_event *event)
{
	struct state *state = walk->sink->state;
	enum ks_ftrace_role role = uses_plugins(walk->options) ? event->type->role : KS_ROLE_EVENT;

	append_heading(state, event);
	ks_buffer_append(&walk->sink->out, event->type->name.data, event->type->name.size);
	if (role == KS_ROLE_FUNCTION)
		KS_TRY(append_function(state, event));
	else if (role == KS_ROLE_GRAPH_ENTRY || role == KS_ROLE_GRAPH_EXIT)
		append_call(state, event);
	else
		KS_TRY(ks_ftrace_append_text(walk, event));
	ks_buffer_putc(&walk->sink->out, '\n');
	return NULL;
}

static struct ks_error *append_stack(struct ks_ftrace_walk *walk,
				     const struct ks_ftrace_event *event,
				     struct ks_ftrace_stack stack)
{
	const size_t frames_in_format = 8;
	struct ks_buffer *out = &walk->sink->out;

	/* No plugin prints a user's stack. */
	if (event->type->role == KS_ROLE_STACK &&
	    (!uses_plugins(walk->options) ||
	     (stack.kind == KS_STACK_USER && stack.depth <= frames_in_format)))
		return append_event(walk, event);
	append_heading(walk->sink->state, event);
	append_padded_name(out, stack.kind == KS_STACK_USER ? "user_stack" : "kernel_stack");
	ks_buffer_puts(out, "<stack trace >\n");
	for (size_t i = 0; i < stack.depth; i++) {
		bool is_named;

		ks_buffer_puts(out, "=> ");
		is_named = append_symbol(out, stack.frames[i], walk->shown & KS_SHOWS_OFFSET);
		ks_buffer_puts(out, is_named ? " (" : "");
		ks_buffer_put_number(out, stack.frames[i].ip, 16, 0, ' ');
		ks_buffer_puts(out, is_named ? ")\n" : "\n");
	}
	return NULL;
}

static struct ks_error *append_gap(struct ks_ftrace_walk *walk, const struct ks_record *gap)
{
	const struct state *state = walk->sink->state;
	struct ks_bytes prefix = state->prefixes[gap->instance];

	ks_buffer_append(&walk->sink->out, prefix.data, prefix.size);
	ks_text_append_gap(&walk->sink->out, gap);
	return NULL;
}

static const char *label_of(const struct ks_catalog *catalog, const struct ks_instance *instance)
{
	if (*instance->name || catalog->inputs.count == 1)
		return instance->name;
	return basename(instance->input->path);
}

/* Each file's first line tells its number of CPUs. */
static struct ks_error *begin_files(struct ks_text_sink *sink)
{
	const struct ks_catalog *catalog = &sink->trace->catalog;
	size_t count = catalog->instances.count;
	struct state *state = sink->state;
	KS_AUTOBUFFER prefix = { 0 };
	size_t width = 0;

	KS_TRY_ALLOC(state->prefixes =
			     ks_arena_zalloc(&sink->arena, count * sizeof(struct ks_bytes)));
	for (size_t i = 0; i < count; i++)
		width = KS_MAX(width, strlen(label_of(catalog, catalog->instances.items[i])));
	for (size_t i = 0; width && i < count; i++) {
		const char *label = label_of(catalog, catalog->instances.items[i]);

		prefix.size = 0;
		ks_buffer_printf(&prefix, "%*s%s ", (int)width, label, *label ? ":" : " ");
		KS_TRY(ks_buffer_check(&prefix));
		state->prefixes[i].size = prefix.size;
		KS_TRY_ALLOC(state->prefixes[i].data =
				     ks_arena_copy(&sink->arena, prefix.data, prefix.size));
	}
	for (size_t i = 0; i < catalog->inputs.count; i++) {
		const struct ks_input *input = catalog->inputs.items[i];

		if (catalog->inputs.count > 1)
			ks_buffer_printf(&sink->out, "%*s: ", (int)width, basename(input->path));
		ks_buffer_printf(&sink->out, "cpus=%u\n", input->cpus);
	}
	return NULL;
}

/* Filters do not move the origin. Without any, and in a live trace, it is the first line's time. */
static struct ks_error *find_origin(struct ks_text_sink *sink)
{
	const struct ks_ftrace_text_options *options = &sink->options->ftrace;
	struct state *state = sink->state;
	struct ks_time_span span;

	state->has_origin = !options->has_relative_times;
	if (state->has_origin || options->is_live)
		return NULL;
	KS_TRY(ks_trace_time_span(sink->trace, sink->observer, &span));
	state->has_origin = true;
	state->origin = span.first;
	return NULL;
}

static struct ks_error *begin(struct ks_text_sink *sink)
{
	static const struct ks_ftrace_lines lines = { append_name, append_event, append_stack,
						      append_gap };
	const struct ks_ftrace_text_options *options = &sink->options->ftrace;
	struct ks_ftrace_walk *walk = sink->state;

	walk->lines = &lines;
	walk->pairs_leaves = uses_plugins(options);
	walk->shown = KS_SHOWS_INDENT;
	KS_TRY(ks_ftrace_trace_options_apply(
		options, ks_trace_cmd_layout.name,
		~(uint32_t)(KS_SHOWS_TGID | KS_SHOWS_GRAPH_TIME | KS_SHOWS_GRAPH_TASK),
		&walk->shown));
	if (!uses_plugins(options) &&
	    options->enabled & (KS_SHOWS_PARENT | KS_SHOWS_GRAPH_TAIL | KS_SHOWS_GRAPH_DEPTH))
		ks_notes_add(&sink->trace->catalog.notes, KS_NOTE_WARNING,
			     "-O parent, tailprint and depth have no effect with -N or -R");
	if (options->is_raw || !options->has_no_plugins)
		ks_printer_set_dialect(sink->printer,
				       options->is_raw ? KS_DIALECT_RAW : KS_DIALECT_PLUGINS);
	KS_TRY(ks_ftrace_walk_begin(sink));
	KS_TRY(find_origin(sink));
	return begin_files(sink);
}

static void deinit(void *context)
{
	struct state *state = context;

	ks_call_depths_deinit(&state->depths);
	ks_ftrace_walk_deinit(&state->walk);
}

const struct ks_text_layout ks_trace_cmd_layout = {
	.name = "trace-cmd",
	.state_size = sizeof(struct state),
	.begin = begin,
	.append = ks_ftrace_walk_append,
	.end = ks_ftrace_walk_end,
	.deinit = deinit,
};
