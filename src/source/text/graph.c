#include "source/text/graph.h"

#include "kstrace/base/digits.h"
#include "kstrace/model/catalog.h"
#include "source/ring/cpu_reader.h"

#define INDENT 2

struct call {
	const struct ks_name *function;
	uint64_t start;
};

struct stack {
	KS_VECTOR(struct call) calls; /* by depth */
	unsigned interrupts;	      /* that the arrows have opened */
	uint64_t clock;		      /* for text without timestamps: the sum of the durations */
};

static void destroy_stack(struct stack *stack)
{
	if (stack)
		free(stack->calls.items);
	free(stack);
}

void ks_graph_deinit(struct ks_graph *graph)
{
	for (size_t i = 0; i < graph->stacks.capacity; i++)
		destroy_stack(graph->stacks.slots[i].value);
	ks_table_deinit(&graph->stacks);
	free(graph->running.items);
	free(graph->first.items);
	free(graph->returns.items);
	ks_buffer_deinit(&graph->body);
}

/* What stands before the next bar. */
static bool take_column(struct ks_slice *line, struct ks_slice *column)
{
	const char *bar = memchr(line->start, '|', ks_slice_size(*line));

	if (!bar)
		return false;
	*column = ks_slice_trim((struct ks_slice){ line->start, bar });
	line->start = bar + 1;
	return true;
}

/* "calls: ", which --format ftrace adds where instances are mixed. */
static void take_instance(struct ks_slice *line, struct ks_heading *heading)
{
	struct ks_slice rest = ks_slice_trim(*line);
	struct ks_slice name = ks_slice_take_word(&rest);

	if (ks_slice_take_suffix(&name, ":")) {
		heading->instance = name;
		line->start = rest.start;
	}
}

bool ks_take_graph_heading(struct ks_slice *line, struct ks_heading *heading)
{
	struct ks_slice rest = *line;
	struct ks_slice after;
	struct ks_slice column;
	uint64_t number;

	*heading = (struct ks_heading){ .instance = ks_slice_of(""), .is_timeless = true };
	take_instance(&rest, heading);
	after = rest;
	/* The absolute time, and then the time since the start. */
	while (take_column(&after, &column)) {
		bool is_relative = ks_slice_take_suffix(&column, " us");

		if (!ks_slice_take_decimal(&column, is_relative ? 3 : 9, &number) ||
		    !ks_slice_is_empty(column))
			break;
		heading->ts = heading->is_timeless ? number : heading->ts;
		heading->is_timeless = false;
		rest = after;
	}
	ks_slice_skip_blanks(&rest);
	if (!ks_slice_take_digits(&rest, 10, &number) || number >= KS_MAX_CPUS ||
	    !ks_slice_take(&rest, ") "))
		return false;
	heading->cpu = (int32_t)number;
	for (after = rest; take_column(&after, &column); rest = after)
		if (!ks_parse_latency_flags(column, heading) && !ks_parse_task(column, heading))
			break;
	*line = rest;
	return true;
}

static const struct ks_name *intern(struct ks_graph *graph, struct ks_slice text)
{
	return ks_names_intern(graph->names, text.start, ks_slice_size(text));
}

static struct ks_slice slice_of_name(const struct ks_name *name)
{
	return (struct ks_slice){ name->text, name->text + name->size };
}

static struct ks_error *set_task(struct ks_graph *graph, struct ks_graph_cpus *cpus, int32_t cpu,
				 const struct ks_heading *task)
{
	while (cpus->count <= (size_t)cpu)
		KS_TRY_ALLOC(KS_PUSH(cpus, (struct ks_graph_task_name){ 0 }));
	cpus->items[cpu].tid = task->tid;
	KS_TRY_ALLOC(cpus->items[cpu].comm = intern(graph, task->comm));
	return NULL;
}

struct ks_error *ks_graph_read_switch(struct ks_graph *graph, struct ks_slice line, int32_t cpu,
				      bool *is_switch)
{
	const char *arrow = ks_slice_find(line, " => ");
	struct ks_heading before = { 0 };
	struct ks_heading after = { 0 };

	*is_switch = arrow && !memchr(line.start, '|', ks_slice_size(line)) &&
		     ks_parse_task((struct ks_slice){ line.start, arrow }, &before) &&
		     ks_parse_task((struct ks_slice){ arrow + strlen(" => "), line.end }, &after);
	if (!*is_switch)
		return NULL;
	if (graph->first.count <= (size_t)cpu || !graph->first.items[cpu].comm)
		KS_TRY(set_task(graph, &graph->first, cpu, &before));
	return set_task(graph, &graph->running, cpu, &after);
}

/* Each CPU has an idle task of its own, and each instance a graph. */
static uint64_t stack_key(const struct ks_heading *heading)
{
	uint64_t task = heading->tid ? (uint32_t)heading->tid : 1ULL << 32 | (uint32_t)heading->cpu;

	return task ^ ks_slice_hash(heading->instance) * 0x9e3779b97f4a7c15;
}

void ks_graph_complete_heading(struct ks_graph *graph, struct ks_heading *heading)
{
	size_t cpu = (size_t)heading->cpu;
	const struct stack *stack;

	if (!heading->comm.start) {
		heading->comm = ks_slice_of("<...>");
		if (cpu < graph->running.count && graph->running.items[cpu].comm) {
			heading->comm = slice_of_name(graph->running.items[cpu].comm);
			heading->pid = heading->tid = graph->running.items[cpu].tid;
		}
	}
	/* A timestamp has lost its nanoseconds, which a return before it has. */
	if (heading->is_timeless && (stack = ks_table_find(&graph->stacks, stack_key(heading))))
		heading->ts = stack->clock;
	else if (!heading->is_timeless && graph->last_return - heading->ts < KS_NSEC_PER_USEC)
		heading->ts = graph->last_return;
}

static void make_event(struct ks_graph *graph, struct ks_text_item *item, bool is_return,
		       const struct ks_name *function, size_t depth, uint64_t duration)
{
	struct ks_buffer *body = &graph->body;
	uint64_t ts = item->heading.ts;

	body->size = 0;
	ks_buffer_puts(body, is_return ? "<-- " : "--> ");
	ks_buffer_puts(body, function ? function->text : "0x0");
	ks_buffer_puts(body, " (");
	ks_buffer_put_number(body, depth, 10, 0, ' ');
	ks_buffer_putc(body, ')');
	if (is_return) {
		ks_buffer_puts(body, " (start: ");
		ks_buffer_put_number(body, ts - KS_MIN(ts, duration), 16, 0, ' ');
		ks_buffer_puts(body, "  end: ");
		ks_buffer_put_number(body, KS_MAX(ts, duration), 16, 0, ' ');
		ks_buffer_puts(body, ") over: ");
		ks_buffer_put_number(body, depth, 10, 0, ' ');
	}
	item->kind = KS_ITEM_EVENT;
	item->style = KS_NAME_PLAIN;
	item->name = ks_slice_of(is_return ? "funcgraph_exit" : "funcgraph_entry");
	item->body = ks_slice_of(ks_buffer_string(body));
}

static bool share_buffer(const struct ks_heading *a, const struct ks_heading *b)
{
	return a->cpu == b->cpu && ks_slice_equals(a->instance, b->instance);
}

static bool is_due(const struct ks_graph *graph, const struct ks_heading *next)
{
	for (size_t i = 0; i < graph->returns.count; i++) {
		const struct ks_heading *pending = &graph->returns.items[i].heading;

		if (!next || pending->is_timeless || pending->ts <= next->ts ||
		    share_buffer(pending, next))
			return true;
	}
	return graph->returns.count == KS_MAX_CPUS;
}

bool ks_graph_take_return(struct ks_graph *graph, const struct ks_heading *next,
			  struct ks_text_item *item)
{
	size_t index = graph->returns.count - 1;
	struct ks_leaf_return *returns = graph->returns.items;
	struct ks_leaf_return leaf;

	if (!is_due(graph, next))
		return false;
	/* The tracer's own clock can put a return well after the CPU's next event. */
	if (next && !returns[index].heading.is_timeless &&
	    returns[index].heading.ts >= next->ts + KS_NSEC_PER_USEC) {
		while (index && !share_buffer(&returns[index].heading, next))
			index--;
		returns[index].heading.ts = KS_MAX(next->ts, graph->last_return);
	}
	leaf = returns[index];
	memmove(&returns[index], &returns[index + 1],
		(--graph->returns.count - index) * sizeof(leaf));
	graph->last_return = leaf.heading.ts;
	item->heading = leaf.heading;
	item->position = leaf.position;
	item->position.offset++; /* its key must differ from the entry's */
	make_event(graph, item, true, leaf.function, leaf.depth, leaf.duration);
	return true;
}

static struct ks_error *add_return(struct ks_graph *graph, struct ks_leaf_return leaf)
{
	const struct ks_name *instance = intern(graph, leaf.heading.instance);
	const struct ks_name *comm = intern(graph, leaf.heading.comm);
	size_t index = graph->returns.count;

	KS_TRY_ALLOC(instance && comm && KS_RESERVE(&graph->returns, index + 1));
	leaf.heading.instance = slice_of_name(instance);
	leaf.heading.comm = slice_of_name(comm);
	leaf.heading.ts += leaf.duration;
	for (; index && graph->returns.items[index - 1].heading.ts <= leaf.heading.ts; index--)
		graph->returns.items[index] = graph->returns.items[index - 1];
	graph->returns.items[index] = leaf;
	graph->returns.count++;
	return NULL;
}

static struct ks_error *find_stack(struct ks_graph *graph, uint64_t key, struct stack **stack)
{
	if ((*stack = ks_table_find(&graph->stacks, key)))
		return NULL;
	KS_TRY_ALLOC(*stack = calloc(1, sizeof(**stack)));
	if (ks_table_set(&graph->stacks, key, *stack))
		return NULL;
	free(*stack);
	return ks_error_memory();
}

/* "read", or "read [module]". It is NULL if there is none. */
static struct ks_error *take_function(struct ks_graph *graph, struct ks_slice *text,
				      const struct ks_name **function)
{
	const char *start = text->start;
	struct ks_symbol_text symbol;

	*function = NULL;
	if (ks_take_symbol_text(text, &symbol))
		KS_TRY_ALLOC(*function = intern(graph, (struct ks_slice){ start, text->start }));
	return NULL;
}

static struct ks_error *read_entry(struct ks_graph *graph, struct stack *stack, size_t depth,
				   uint64_t duration, struct ks_slice text,
				   struct ks_text_item *item)
{
	const char *comment = ks_slice_find(text, " /* ");
	struct call call = { .start = item->heading.ts };
	bool is_leaf;

	text.end = comment ? comment : text.end;
	is_leaf = ks_slice_find(text, ");");
	KS_TRY(take_function(graph, &text, &call.function));
	if (!call.function || !ks_slice_take(&text, "(") ||
	    !(is_leaf || ks_slice_find(text, ") {")))
		return NULL;
	stack->calls.count = KS_MIN(stack->calls.count, depth);
	make_event(graph, item, false, call.function, depth, 0);
	if (is_leaf) {
		stack->clock += duration;
		return add_return(graph, (struct ks_leaf_return){ item->heading, item->position,
								  call.function, duration, depth });
	}
	while (stack->calls.count < depth)
		KS_TRY_ALLOC(KS_PUSH(&stack->calls, (struct call){ 0 }));
	KS_TRY_ALLOC(KS_PUSH(&stack->calls, call));
	return NULL;
}

/* A comment names the function if its entry is missing. */
static struct ks_error *read_return(struct ks_graph *graph, struct stack *stack, size_t depth,
				    uint64_t duration, struct ks_slice text,
				    struct ks_text_item *item)
{
	struct call call = { .start = stack->clock };
	const struct ks_name *named = NULL;

	if (depth < stack->calls.count && stack->calls.items[depth].function)
		call = stack->calls.items[depth];
	if (ks_slice_take(&text, " /* ") && !ks_slice_starts_with(text, "ret="))
		KS_TRY(take_function(graph, &text, &named));
	stack->calls.count = KS_MIN(stack->calls.count, depth);
	if (item->heading.is_timeless)
		item->heading.ts = stack->clock = KS_MAX(stack->clock, call.start + duration);
	make_event(graph, item, true, named ? named : call.function, depth, duration);
	return NULL;
}

/* An empty column is 0. A sign before the number tells its magnitude. */
static bool read_duration(struct ks_slice column, uint64_t *duration)
{
	while (!ks_slice_is_empty(column) && strchr("+!#*@$ ", *column.start))
		column.start++;
	return ks_slice_is_empty(column) || (ks_slice_take_decimal(&column, 3, duration) &&
					     ks_slice_is(ks_slice_trim(column), "us"));
}

struct ks_error *ks_graph_read_call(struct ks_graph *graph, struct ks_slice text,
				    struct ks_text_item *item)
{
	uint64_t key = stack_key(&item->heading);
	uint64_t duration = 0;
	struct ks_slice column;
	struct stack *stack;
	size_t depth;

	item->kind = KS_ITEM_STRAY;
	if (!take_column(&text, &column))
		return NULL;
	item->body = ks_slice_trim(text);
	depth = KS_MAX((size_t)(item->body.start - text.start) / INDENT, 1) - 1;
	text = item->body;
	KS_TRY(find_stack(graph, key, &stack));
	if (stack->interrupts && !item->heading.flag_bytes)
		item->heading.flags = KS_FLAG_HARDIRQ;
	if (ks_slice_find(column, "=====")) {
		/* An arrow marks where an interrupt begins or ends. */
		item->kind = KS_ITEM_COMMENT;
		stack->interrupts += *column.start == '<' ? -!!stack->interrupts : 1;
	} else if (ks_slice_take(&item->body, "/*")) {
		ks_slice_take_suffix(&item->body, "*/");
		item->kind = KS_ITEM_COMMENT;
		item->body = ks_slice_trim(item->body);
	} else if (depth <= KS_MAX_GRAPH_DEPTH && read_duration(column, &duration)) {
		KS_TRY(ks_slice_take(&text, "}")
			       ? read_return(graph, stack, depth, duration, text, item)
			       : read_entry(graph, stack, depth, duration, text, item));
	}
	if (!stack->calls.count && !stack->interrupts && !item->heading.is_timeless)
		destroy_stack(ks_table_remove(&graph->stacks, key));
	return ks_buffer_check(&graph->body);
}
