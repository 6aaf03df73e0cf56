#include "kstrace/stream/spans/calls.h"

#include "kstrace/model/flags.h"

/* Where a type has what we need. `function` is NULL if it is not of function_graph. */
struct layout {
	const struct ks_field *function;
	const struct ks_field *depth;
	const struct ks_field *flags; /* may be NULL */
	bool is_return;
	bool is_known; /* it is found at the type's first event */
};

/* A task's open calls, the outermost first. They go with the task from CPU to CPU. */
struct stack {
	KS_VECTOR(struct ks_function_call) open;
	uint64_t last_time;
	int32_t last_cpu;
	uint16_t instance;
};

struct ks_calls {
	struct ks_call_listener *listener;
	struct ks_table stack_by_task;
	KS_VECTOR(struct stack *) stacks; /* in the order in which their tasks appeared */
	bool has_returns;
	bool joins_instances;
	struct layout layouts[]; /* by type index */
};

static struct layout layout_of(const struct ks_event_type *type)
{
	struct layout layout = { .is_return = strcmp(type->name, "funcgraph_exit") == 0,
				 .is_known = true };

	if (strcmp(type->system, "ftrace") != 0 ||
	    (!layout.is_return && strcmp(type->name, "funcgraph_entry") != 0 &&
	     strcmp(type->name, "fgraph_retaddr_entry") != 0))
		return layout;
	layout.flags = ks_event_type_field_of_kind(type, "common_flags", KS_FIELD_INTEGER);
	layout.depth = ks_event_type_field_of_kind(type, "depth", KS_FIELD_INTEGER);
	if (layout.depth)
		layout.function = ks_event_type_field_of_kind(type, "func", KS_FIELD_INTEGER);
	return layout;
}

struct ks_error *ks_calls_create(const struct ks_catalog *catalog,
				 struct ks_call_listener *listener, struct ks_calls **created)
{
	struct ks_calls *calls =
		calloc(1, sizeof(*calls) + catalog->types.limit * sizeof(calls->layouts[0]));

	KS_TRY_ALLOC(calls);
	calls->listener = listener;
	*created = calls;
	return NULL;
}

void ks_calls_destroy(struct ks_calls *calls)
{
	if (!calls)
		return;
	for (size_t i = 0; i < calls->stacks.count; i++) {
		free(calls->stacks.items[i]->open.items);
		free(calls->stacks.items[i]);
	}
	free(calls->stacks.items);
	ks_table_deinit(&calls->stack_by_task);
	free(calls);
}

void ks_calls_expect_returns(struct ks_calls *calls)
{
	calls->has_returns = true;
}

void ks_calls_join_instances(struct ks_calls *calls)
{
	calls->joins_instances = true;
}

static uint16_t instance_of(const struct ks_calls *calls, const struct ks_record *record)
{
	return calls->joins_instances ? 0 : record->instance;
}

/* Every CPU has an idle task of its own, and all of them have the pid 0. */
static uint64_t task_key(const struct ks_calls *calls, const struct ks_record *record)
{
	uint64_t task = record->tid ? (uint32_t)record->tid : 1ULL << 32 | (uint32_t)record->cpu;

	return (uint64_t)instance_of(calls, record) << 33 | task;
}

static struct stack *stack_of(struct ks_calls *calls, const struct ks_record *record)
{
	struct stack *stack = ks_table_find(&calls->stack_by_task, task_key(calls, record));

	if (stack)
		return stack;
	if (!KS_RESERVE(&calls->stacks, calls->stacks.count + 1) ||
	    !(stack = calloc(1, sizeof(*stack))))
		return NULL;
	calls->stacks.items[calls->stacks.count++] = stack;
	stack->instance = instance_of(calls, record);
	return ks_table_set(&calls->stack_by_task, task_key(calls, record), stack) ? stack : NULL;
}

static struct ks_function_call *innermost(const struct stack *stack)
{
	return stack->open.count ? &stack->open.items[stack->open.count - 1] : NULL;
}

static struct ks_error *push(struct ks_calls *calls, struct stack *stack,
			     struct ks_function_call call)
{
	KS_TRY(calls->listener->begin(calls->listener, &call, innermost(stack)));
	KS_TRY_ALLOC(KS_PUSH(&stack->open, call));
	return NULL;
}

static struct ks_error *pop(struct ks_calls *calls, struct stack *stack, uint64_t time,
			    unsigned flags)
{
	struct ks_function_call *call = &stack->open.items[--stack->open.count];

	call->return_time = time;
	call->flags |= flags;
	return calls->listener->end(calls->listener, call, innermost(stack));
}

/* Ends all but the `kept` outermost calls, as calls whose return was not recorded. */
static struct ks_error *abandon(struct ks_calls *calls, struct stack *stack, size_t kept)
{
	while (stack->open.count > kept)
		KS_TRY(pop(calls, stack, stack->last_time, KS_CALL_NO_RETURN));
	return NULL;
}

static size_t count_shallower(const struct stack *stack, int64_t depth)
{
	size_t count = stack->open.count;

	while (count && stack->open.items[count - 1].depth >= depth)
		count--;
	return count;
}

/*
 * The kernel lowers a task's depth before it records the return. An interrupt that comes between
 * the two has the depth of a call that is still open, and belongs inside it.
 */
static struct ks_error *enter(struct ks_calls *calls, struct stack *stack,
			      struct ks_function_call call, bool are_irqs_off)
{
	size_t kept = count_shallower(stack, call.depth);

	if (are_irqs_off && calls->has_returns && kept + 1 == stack->open.count &&
	    stack->open.items[kept].depth == call.depth)
		kept++;
	KS_TRY(abandon(calls, stack, kept));
	return push(calls, stack, call);
}

static struct ks_error *leave(struct ks_calls *calls, struct stack *stack,
			      struct ks_function_call call)
{
	size_t outer = count_shallower(stack, call.depth);
	size_t kept = stack->open.count;

	while (kept > outer && (stack->open.items[kept - 1].depth != call.depth ||
				stack->open.items[kept - 1].function.ip != call.function.ip))
		kept--;
	calls->has_returns = true;
	KS_TRY(abandon(calls, stack, kept));
	call.flags = KS_CALL_NO_ENTRY;
	if (kept == outer)
		KS_TRY(push(calls, stack, call));
	return pop(calls, stack, call.entry_time, 0);
}

struct ks_error *ks_calls_follow(struct ks_calls *calls, const struct ks_record *event)
{
	struct layout *layout = &calls->layouts[event->type->index];
	struct ks_function_call call;
	struct stack *stack;
	uint64_t flags;

	if (!layout->is_known)
		*layout = layout_of(event->type);
	if (!layout->function)
		return NULL;
	KS_TRY_ALLOC(stack = stack_of(calls, event));
	flags = layout->flags ? ks_field_integer(layout->flags, event->payload) : 0;
	call = (struct ks_function_call){
		.function = { .ip = ks_field_integer(layout->function, event->payload),
			      .map = event->type->input->kernel_map },
		.depth = (int64_t)ks_field_integer(layout->depth, event->payload),
		.entry_time = event->ts,
	};
	KS_TRY(layout->is_return ? leave(calls, stack, call)
				 : enter(calls, stack, call, flags & KS_FLAG_IRQS_OFF));
	stack->last_time = event->ts;
	stack->last_cpu = event->cpu;
	return NULL;
}

struct ks_error *ks_calls_note_gap(struct ks_calls *calls, const struct ks_record *gap)
{
	const struct stack *next_to_run =
		ks_table_find(&calls->stack_by_task, task_key(calls, gap));

	for (size_t i = 0; i < calls->stacks.count; i++) {
		struct stack *stack = calls->stacks.items[i];

		if (stack == next_to_run ||
		    (stack->instance == instance_of(calls, gap) && stack->last_cpu == gap->cpu))
			KS_TRY(abandon(calls, stack, 0));
	}
	return NULL;
}

struct ks_error *ks_calls_finish(struct ks_calls *calls)
{
	for (size_t i = 0; i < calls->stacks.count; i++)
		KS_TRY(abandon(calls, calls->stacks.items[i], 0));
	return NULL;
}
