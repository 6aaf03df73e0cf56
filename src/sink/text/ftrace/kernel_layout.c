#include "sink/text/ftrace/kernel_layout.h"

#include <inttypes.h>

#include "kstrace/base/digits.h"

#define COMM_WIDTH 16
#define TID_WIDTH 7

static struct ks_error *find_cpu(struct ks_kernel_text *text, const struct ks_record *record,
				 struct ks_kernel_cpu **cpu)
{
	uint64_t key = ks_ftrace_cpu_key(record);

	if ((*cpu = ks_table_find(&text->cpus, key)))
		return NULL;
	KS_TRY_ALLOC(*cpu = ks_arena_zalloc(&text->walk.sink->arena, sizeof(**cpu)));
	KS_TRY_ALLOC(ks_table_set(&text->cpus, key, *cpu));
	return NULL;
}

static void append_name(struct ks_buffer *out, const struct ks_event_type *type,
			enum ks_ftrace_role role)
{
	if (role != KS_ROLE_MESSAGE && role != KS_ROLE_FUNCTION && !ks_kernel_text_has_name(type))
		ks_buffer_printf(out, "%s: ", type->name);
}

/* " dNh2." */
static void append_flags(struct ks_buffer *out, const struct ks_ftrace_event *event)
{
	uint8_t flags = ks_ftrace_flags(event);
	bool is_hard = flags & KS_FLAG_HARDIRQ;
	bool is_soft = flags & KS_FLAG_SOFTIRQ;

	ks_buffer_putc(out, ' ');
	ks_buffer_putc(out, ".dbD"[!!(flags & KS_FLAG_IRQS_OFF) + 2 * !!(flags & KS_FLAG_BH_OFF)]);
	ks_buffer_putc(out, ".npNlbLB"[!!(flags & KS_FLAG_NEED_RESCHED) +
				       2 * !!(flags & KS_FLAG_PREEMPT_RESCHED) +
				       4 * !!(flags & KS_FLAG_NEED_RESCHED_LAZY)]);
	ks_buffer_putc(out,
		       *(flags & KS_FLAG_NMI ? &"zZ"[is_hard] : &".hsH"[is_hard + 2 * is_soft]));
	ks_ftrace_append_depths(out, ks_ftrace_preempt_count(event));
}

/* "            bash-177     [001] d.h1.    12.253968: " */
static void append_heading(struct ks_kernel_text *text, const struct ks_ftrace_event *event)
{
	const struct ks_record *record = event->record;
	const struct ks_name *comm = ks_ftrace_task_name(&text->walk, record);
	struct ks_buffer *out = &text->walk.sink->out;

	ks_kernel_append_instance(text, record);
	ks_ftrace_append_task(out, (struct ks_bytes){ (const uint8_t *)comm->text, comm->size },
			      COMM_WIDTH, record->tid, TID_WIDTH);
	if (text->walk.shown & KS_SHOWS_TGID) {
		if (text->survey.has_processes && !record->type->input->saved_names &&
		    !record->lacks_process && record->pid > 0)
			ks_buffer_printf(out, " (%7d)", record->pid);
		else
			ks_buffer_puts(out, " (-------)");
	}
	ks_ftrace_append_cpu(out, record->cpu);
	if (text->walk.shown & KS_SHOWS_FLAGS)
		append_flags(out, event);
	else
		ks_buffer_putc(out, ' ');
	ks_buffer_putc(out, ' ');
	if (record->type->input->clock_is_time)
		ks_ftrace_append_seconds(out, record->ts, false);
	else
		ks_buffer_put_number(out, record->ts, 10, 12, ' ');
	ks_buffer_puts(out, ": ");
}

static struct ks_error *begin_line(struct ks_kernel_text *text, const struct ks_record *record,
				   struct ks_kernel_cpu **cpu)
{
	KS_TRY(find_cpu(text, record, cpu));
	if ((*cpu)->starts_late && text->has_events)
		ks_buffer_printf(&text->walk.sink->out, "##### CPU %d buffer started ####\n",
				 record->cpu);
	(*cpu)->starts_late = false;
	(*cpu)->has_events = text->has_events = true;
	return NULL;
}

static void append_code(struct ks_kernel_text *text, struct ks_frame frame)
{
	ks_put_kernel_symbol(frame,
			     text->walk.shown & KS_SHOWS_OFFSET ? KS_SYMBOL_OFFSET : KS_SYMBOL_NAME,
			     &text->walk.sink->out);
}

static void append_function(struct ks_kernel_text *text, const struct ks_ftrace_event *event)
{
	struct ks_frame parent = ks_ftrace_frame(event, event->type->parent);

	append_code(text, ks_ftrace_frame(event, event->type->function));
	if (parent.ip && text->walk.shown & KS_SHOWS_PARENT) {
		ks_buffer_puts(&text->walk.sink->out, " <-");
		append_code(text, parent);
	}
}

static struct ks_error *append_event(struct ks_ftrace_walk *walk,
				     const struct ks_ftrace_event *event)
{
	struct ks_kernel_text *text = walk->sink->state;
	struct ks_buffer *out = &walk->sink->out;
	struct ks_kernel_cpu *cpu;

	KS_TRY(begin_line(text, event->record, &cpu));
	if (text->survey.has_graph && event->type->role != KS_ROLE_FUNCTION)
		return ks_kernel_append_graph_line(text, cpu, event);
	append_heading(text, event);
	ks_buffer_append(out, event->type->name.data, event->type->name.size);
	if (event->type->role == KS_ROLE_FUNCTION)
		append_function(text, event);
	else
		KS_TRY(ks_ftrace_append_text(walk, event));
	ks_buffer_putc(out, '\n');
	return NULL;
}

/* The kernel has no names for a user's frames; here they come before the address. */
static struct ks_error *append_stack(struct ks_ftrace_walk *walk,
				     const struct ks_ftrace_event *event,
				     struct ks_ftrace_stack stack)
{
	int digits = 2 * (int)event->record->type->input->long_size;
	struct ks_kernel_text *text = walk->sink->state;
	struct ks_buffer *out = &walk->sink->out;
	struct ks_kernel_cpu *cpu;

	KS_TRY(begin_line(text, event->record, &cpu));
	append_heading(text, event);
	ks_buffer_puts(out,
		       stack.kind == KS_STACK_USER ? "<user stack trace>\n" : "<stack trace>\n");
	for (size_t i = 0; i < stack.depth; i++) {
		ks_buffer_puts(out, " => ");
		if (stack.kind == KS_STACK_KERNEL || ks_frame_symbol(stack.frames[i]))
			append_code(text, stack.frames[i]);
		if (stack.kind == KS_STACK_USER)
			ks_buffer_printf(out, " <%0*" PRIx64 ">", digits, stack.frames[i].ip);
		ks_buffer_putc(out, '\n');
	}
	return NULL;
}

/* Events that were overwritten are shown as in the `trace` file, and others as in `trace_pipe`. */
static struct ks_error *append_gap(struct ks_ftrace_walk *walk, const struct ks_record *gap)
{
	struct ks_kernel_text *text = walk->sink->state;
	struct ks_buffer *out = &walk->sink->out;
	struct ks_kernel_cpu *cpu;

	KS_TRY(find_cpu(text, gap, &cpu));
	if (ks_kernel_counts_overwritten(&text->survey) && !cpu->has_events) {
		cpu->starts_late = gap->cpu != KS_NO_CPU;
		return NULL;
	}
	ks_kernel_append_instance(text, gap);
	if (gap->cpu != KS_NO_CPU)
		ks_buffer_printf(out, "CPU:%d ", gap->cpu);
	if (gap->gap->count == KS_UNKNOWN_COUNT)
		ks_buffer_puts(out, "[LOST EVENTS]\n");
	else
		ks_buffer_printf(out, "[LOST %" PRId64 " EVENTS]\n", gap->gap->count);
	return NULL;
}

static struct ks_error *begin(struct ks_text_sink *sink)
{
	static const struct ks_ftrace_lines lines = { append_name, append_event, append_stack,
						      append_gap };
	const struct ks_catalog *catalog = &sink->trace->catalog;
	struct ks_kernel_text *text = sink->state;
	struct ks_ftrace_walk *walk = &text->walk;

	walk->lines = &lines;
	walk->leaves.looks_per_cpu = true;
	walk->shown = KS_SHOWS_FLAGS | KS_SHOWS_PARENT | KS_SHOWS_GRAPH_TIME | KS_SHOWS_GRAPH_TASK;
	KS_TRY(ks_ftrace_trace_options_apply(&sink->options->ftrace, ks_kernel_layout.name,
					     ~(uint32_t)(KS_SHOWS_INDENT | KS_SHOWS_GRAPH_DEPTH),
					     &walk->shown));
	ks_printer_set_dialect(sink->printer, KS_DIALECT_KERNEL);
	KS_TRY(ks_ftrace_walk_begin(sink));
	KS_TRY(ks_kernel_survey_run(&text->survey, sink));
	walk->pairs_leaves = text->survey.has_graph;
	for (size_t i = 0; text->survey.has_several_instances && i < catalog->instances.count; i++)
		text->prefix_width =
			KS_MAX(text->prefix_width, strlen(catalog->instances.items[i]->name));
	ks_kernel_append_header(text);
	return NULL;
}

static void deinit(void *context)
{
	struct ks_kernel_text *text = context;

	for (size_t i = 0; i < text->cpus.capacity; i++) {
		const struct ks_kernel_cpu *cpu = text->cpus.slots[i].value;

		if (cpu)
			free(cpu->functions.items);
	}
	ks_table_deinit(&text->cpus);
	ks_ftrace_walk_deinit(&text->walk);
}

const struct ks_text_layout ks_kernel_layout = {
	.name = "ftrace",
	.state_size = sizeof(struct ks_kernel_text),
	.begin = begin,
	.append = ks_ftrace_walk_append,
	.end = ks_ftrace_walk_end,
	.deinit = deinit,
};
