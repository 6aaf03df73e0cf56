/* The lines of the kernel's function_graph tracer. */
#include "kstrace/base/digits.h"
#include "sink/text/ftrace/kernel_layout.h"

#define COMM_WIDTH 7
#define TASK_WIDTH 14
#define DURATION_WIDTH 14
#define DURATION_DIGITS 7
#define RULE " ------------------------------------------\n"

static void append_cpu(struct ks_kernel_text *text, int32_t cpu)
{
	struct ks_buffer *out = &text->walk.sink->out;

	ks_buffer_put_number(out, (uint32_t)KS_MAX(cpu, 0), 10,
			     1 + ks_digit_count(KS_MAX(text->survey.cpus, 1) - 1, 10), ' ');
	ks_buffer_puts(out, ") ");
}

static void append_task(struct ks_buffer *out, const struct ks_name *comm, int32_t tid)
{
	struct ks_bytes name = { (const uint8_t *)comm->text, KS_MIN(comm->size, COMM_WIDTH) };
	size_t start = out->size;

	ks_ftrace_append_task(out, name, 0, tid, 0);
	ks_buffer_align_right(out, start, (TASK_WIDTH + out->size - start) / 2);
	ks_buffer_align_left(out, start, TASK_WIDTH);
}

static void follow_task(struct ks_kernel_text *text, struct ks_kernel_cpu *cpu,
			const struct ks_record *record)
{
	const struct ks_name *comm = ks_ftrace_task_name(&text->walk, record);
	struct ks_buffer *out = &text->walk.sink->out;

	if (cpu->comm && cpu->tid != record->tid) {
		ks_buffer_puts(out, RULE);
		append_cpu(text, record->cpu);
		append_task(out, cpu->comm, cpu->tid);
		ks_buffer_puts(out, " => ");
		append_task(out, comm, record->tid);
		ks_buffer_puts(out, "\n" RULE "\n");
	}
	cpu->comm = comm;
	cpu->tid = record->tid;
}

/* "# 1447.880 us " */
static void append_duration(struct ks_buffer *out, uint64_t duration)
{
	uint64_t microseconds = duration / KS_NSEC_PER_USEC;
	size_t digits = ks_digit_count(microseconds, 10);
	const char *mark = " +!#*@$";
	size_t start;

	for (uint64_t limit = 10 * KS_NSEC_PER_USEC; mark[1] && duration > limit; limit *= 10)
		mark++;
	ks_buffer_putc(out, *mark);
	ks_buffer_putc(out, ' ');
	start = out->size;
	ks_buffer_put_number(out, microseconds, 10, 0, ' ');
	if (digits < DURATION_DIGITS) {
		ks_buffer_putc(out, '.');
		ks_buffer_put_number(out, duration % KS_NSEC_PER_USEC, 10, 3, '0');
		out->size = KS_MIN(out->size, start + DURATION_DIGITS + 1);
	}
	ks_buffer_puts(out, " us ");
}

/* "   75.904586 |   1)  trace-c-234   | ! 234.518 us  |  " */
static void append_columns(struct ks_kernel_text *text, const struct ks_kernel_cpu *cpu,
			   const struct ks_ftrace_event *event)
{
	const struct ks_record *record = event->record;
	struct ks_buffer *out = &text->walk.sink->out;
	size_t start;

	ks_kernel_append_instance(text, record);
	if (text->walk.shown & KS_SHOWS_GRAPH_TIME) {
		ks_ftrace_append_seconds(out, record->ts - record->ts % KS_NSEC_PER_USEC, false);
		ks_buffer_puts(out, " |  ");
	}
	append_cpu(text, record->cpu);
	if (text->walk.shown & KS_SHOWS_GRAPH_TASK) {
		append_task(out, cpu->comm, cpu->tid);
		ks_buffer_puts(out, " | ");
	}
	start = out->size;
	if (event->is_leaf || event->type->role == KS_ROLE_GRAPH_EXIT)
		append_duration(out, event->duration);
	ks_buffer_align_left(out, start, DURATION_WIDTH);
	ks_buffer_puts(out, "|  ");
}

static struct ks_error *append_call(struct ks_kernel_text *text, struct ks_kernel_cpu *cpu,
				    const struct ks_ftrace_event *event)
{
	struct ks_frame function = ks_ftrace_frame(event, event->type->function);
	bool is_return = event->type->role == KS_ROLE_GRAPH_EXIT;
	bool stays_open = !is_return && !event->is_leaf;
	struct ks_buffer *out = &text->walk.sink->out;
	unsigned depth = ks_ftrace_depth(event);

	while (cpu->functions.count <= depth)
		KS_TRY_ALLOC(KS_PUSH(&cpu->functions, 0));
	ks_buffer_fill(out, ' ', (size_t)depth * KS_GRAPH_INDENT);
	if (!is_return) {
		ks_put_kernel_symbol(function, KS_SYMBOL_MODULE, out);
		ks_buffer_puts(out, stays_open ? "() {" : "();");
	} else if (cpu->functions.items[depth] == function.ip &&
		   !(text->walk.shown & KS_SHOWS_GRAPH_TAIL)) {
		ks_buffer_putc(out, '}');
	} else {
		ks_buffer_puts(out, "} /* ");
		ks_put_kernel_symbol(function, KS_SYMBOL_MODULE, out);
		ks_buffer_puts(out, " */");
	}
	cpu->functions.items[depth] = stays_open ? function.ip : 0;
	cpu->depth = depth + stays_open;
	return NULL;
}

/* A message is shown without the function that wrote it. */
static struct ks_error *append_comment(struct ks_kernel_text *text, const struct ks_kernel_cpu *cpu,
				       const struct ks_ftrace_event *event)
{
	struct ks_buffer *out = &text->walk.sink->out;
	const char *colon;
	size_t start;

	ks_buffer_fill(out, ' ', cpu->depth > 1 ? (size_t)cpu->depth * KS_GRAPH_INDENT : 0);
	ks_buffer_puts(out, "/* ");
	ks_buffer_append(out, event->type->name.data, event->type->name.size);
	start = out->size;
	KS_TRY(ks_ftrace_append_text(&text->walk, event));
	if (event->type->role == KS_ROLE_MESSAGE &&
	    (colon = memmem(out->data + start, out->size - start, ": ", 2))) {
		size_t size = (size_t)(out->data + out->size - colon) - 2;

		memmove(out->data + start, colon + 2, size);
		out->size = start + size;
	}
	ks_buffer_puts(out, " */");
	return NULL;
}

struct ks_error *ks_kernel_append_graph_line(struct ks_kernel_text *text, struct ks_kernel_cpu *cpu,
					     const struct ks_ftrace_event *event)
{
	enum ks_ftrace_role role = event->type->role;

	follow_task(text, cpu, event->record);
	append_columns(text, cpu, event);
	KS_TRY(role == KS_ROLE_GRAPH_ENTRY || role == KS_ROLE_GRAPH_EXIT
		       ? append_call(text, cpu, event)
		       : append_comment(text, cpu, event));
	ks_buffer_putc(&text->walk.sink->out, '\n');
	return NULL;
}
