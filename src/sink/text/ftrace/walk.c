#include "sink/text/ftrace/walk.h"

#include "kstrace/base/digits.h"
#include "sink/unrecorded_flags.h"

void ks_ftrace_walk_deinit(struct ks_ftrace_walk *walk)
{
	for (size_t i = 0; i < KS_COUNT(walk->saved); i++)
		ks_tasks_destroy(walk->saved[i]);
	ks_leaf_queue_deinit(&walk->leaves);
	free(walk->frames.items);
}

/*
 * Stack records are printed where they are in the buffer. If a filter might drop them, or the input
 * has none, callchains take their place.
 */
static void choose_stacks(struct ks_text_sink *sink)
{
	const struct ks_trace *trace = sink->trace;
	const struct ks_type_list *types = &trace->catalog.types;
	bool prints_records[KS_MAX_INPUTS] = { 0 };
	size_t count = types->count;

	for (size_t i = 0; i < count; i++) {
		const struct ks_event_type *type = types->items[i];

		prints_records[type->input->index] |=
			type->stack_kind && trace->max_stack &&
			!trace->sources.items[type->input->index]->recorded_events &&
			ks_filter_selects_type(trace->filter, type) &&
			!ks_filter_has(trace->filter, KS_BY_EXPRESSION) &&
			!ks_filter_has(trace->filter, KS_BY_SYMBOL) &&
			!ks_filter_has(trace->filter, KS_BY_DSO);
	}
	for (size_t i = 0; i < types->limit; i++) {
		const struct ks_event_type *type = i < count ? types->items[i] : NULL;

		if (!type || !type->is_tracepoint)
			sink->wants[i] |= KS_WANT_SAMPLE;
		else if (type->stack_kind && !trace->max_stack)
			sink->wants[i] = 0;
		else if (prints_records[type->input->index] && !type->is_span)
			sink->wants[i] =
				KS_WANT_EVENTS | (type->stack_kind ? KS_WANT_ALL_STACKS : 0);
	}
}

struct ks_error *ks_ftrace_walk_begin(struct ks_text_sink *sink)
{
	struct ks_catalog *catalog = &sink->trace->catalog;
	struct ks_ftrace_walk *walk = sink->state;

	walk->sink = sink;
	walk->options = &sink->options->ftrace;
	KS_TRY_ALLOC(walk->idle_name =
			     ks_names_intern(&catalog->names, "<idle>", strlen("<idle>")));
	KS_TRY_ALLOC(walk->types =
			     ks_arena_zalloc(&sink->arena, catalog->types.limit * sizeof(void *)));
	for (size_t i = 0; i < catalog->inputs.count; i++) {
		const char *names = catalog->inputs.items[i]->saved_names;

		if (!names)
			continue;
		KS_TRY(ks_tasks_create(catalog, false, &walk->saved[i]));
		KS_TRY(ks_tasks_add_saved_names(walk->saved[i], names));
	}
	if (walk->shown & KS_SHOWS_FLAGS || walk->options->has_latency_format)
		ks_warn_of_writing_unrecorded_flags(sink->trace);
	sink->plan.warns_of_readings = true;
	choose_stacks(sink);
	return NULL;
}

static struct ks_error *describe(struct ks_ftrace_walk *walk, const struct ks_event_type *type)
{
	struct ks_arena *arena = &walk->sink->arena;
	struct ks_ftrace_type *described = ks_arena_alloc(arena, sizeof(*described));
	KS_AUTOBUFFER name = { 0 };

	KS_TRY_ALLOC(described);
	ks_ftrace_type_init(described, type);
	walk->lines->append_name(&name, type, described->role);
	KS_TRY_ALLOC(described->name.data = (const uint8_t *)ks_arena_string(
			     arena, ks_buffer_string(&name), name.size));
	described->name.size = name.size;
	walk->types[type->index] = described;
	return ks_buffer_check(&name);
}

static struct ks_error *print_callchain(struct ks_ftrace_walk *walk,
					const struct ks_ftrace_event *event)
{
	const struct ks_callchain *chain = event->record->callchain;
	size_t kernel_depth = KS_MIN(chain->kernel_depth, chain->depth);
	const struct ks_ftrace_stack stacks[] = {
		{ KS_STACK_KERNEL, chain->frames, kernel_depth },
		{ KS_STACK_USER, chain->frames + kernel_depth, chain->depth - kernel_depth },
	};

	for (size_t i = 0; i < KS_COUNT(stacks); i++)
		if (stacks[i].depth)
			KS_TRY(walk->lines->append_stack(walk, event, stacks[i]));
	return NULL;
}

static struct ks_error *print(struct ks_ftrace_walk *walk, const struct ks_ftrace_event *event)
{
	if (!event->type)
		return walk->lines->append_gap(walk, event->record);
	if (event->type->role == KS_ROLE_STACK) {
		KS_TRY(ks_ftrace_read_stack(event, walk->sink->trace->max_stack, &walk->frames));
		return walk->lines->append_stack(
			walk, event,
			(struct ks_ftrace_stack){ event->record->type->stack_kind,
						  walk->frames.items, walk->frames.count });
	}
	KS_TRY(walk->lines->append_event(walk, event));
	return event->record->callchain ? print_callchain(walk, event) : NULL;
}

static struct ks_error *print_queued(struct ks_ftrace_walk *walk, bool has_ended)
{
	for (const struct ks_ftrace_event *event;
	     (event = ks_leaf_queue_first(&walk->leaves, has_ended));) {
		KS_TRY(print(walk, event));
		ks_leaf_queue_remove_first(&walk->leaves);
	}
	return NULL;
}

struct ks_error *ks_ftrace_walk_append(struct ks_text_sink *sink, const struct ks_record *record)
{
	struct ks_ftrace_walk *walk = sink->state;
	struct ks_ftrace_event event = { .record = record };

	if (record->kind == KS_RECORD_EVENT) {
		if (KS_UNLIKELY(!walk->types[record->type->index]))
			KS_TRY(describe(walk, record->type));
		event.type = walk->types[record->type->index];
		if (event.type->role == KS_ROLE_GRAPH_EXIT)
			event.duration =
				ks_field_integer(event.type->return_time, record->payload) -
				ks_field_integer(event.type->call_time, record->payload);
	} else if (record->kind != KS_RECORD_GAP) {
		return NULL;
	}
	if (!walk->pairs_leaves || ks_leaf_queue_passes(&walk->leaves, &event))
		return print(walk, &event);
	KS_TRY(ks_leaf_queue_add(&walk->leaves, &event));
	return print_queued(walk, false);
}

struct ks_error *ks_ftrace_walk_end(struct ks_text_sink *sink)
{
	return print_queued(sink->state, true);
}

void ks_ftrace_append_task(struct ks_buffer *out, struct ks_bytes name, size_t name_width,
			   int32_t tid, size_t tid_width)
{
	size_t start;

	if (name.size < name_width)
		ks_buffer_fill(out, ' ', name_width - name.size);
	ks_buffer_append(out, name.data, name.size);
	ks_buffer_putc(out, '-');
	start = out->size;
	ks_buffer_put_signed(out, tid);
	ks_buffer_align_left(out, start, tid_width);
}

void ks_ftrace_append_cpu(struct ks_buffer *out, int32_t cpu)
{
	ks_buffer_puts(out, " [");
	if (cpu == KS_NO_CPU)
		ks_buffer_puts(out, "-01");
	else
		ks_buffer_put_number(out, (uint32_t)cpu, 10, 3, '0');
	ks_buffer_putc(out, ']');
}

void ks_ftrace_append_seconds(struct ks_buffer *out, uint64_t ts, bool has_nanoseconds)
{
	if (!has_nanoseconds)
		ts += KS_MIN(KS_NSEC_PER_USEC / 2, UINT64_MAX - ts);
	ks_buffer_put_number(out, ts / KS_NSEC_PER_SEC, 10, 5, ' ');
	ks_buffer_putc(out, '.');
	if (has_nanoseconds)
		ks_buffer_put_number(out, ts % KS_NSEC_PER_SEC, 10, 9, '0');
	else
		ks_buffer_put_number(out, ts % KS_NSEC_PER_SEC / KS_NSEC_PER_USEC, 10, 6, '0');
}

void ks_ftrace_append_depths(struct ks_buffer *out, uint8_t preempt_count)
{
	static const char digits[] = ".123456789abcdef";

	ks_buffer_putc(out, digits[preempt_count & 0xf]);
	ks_buffer_putc(out, digits[preempt_count >> 4]);
}

struct ks_error *ks_ftrace_append_text(struct ks_ftrace_walk *walk,
				       const struct ks_ftrace_event *event)
{
	if (event->type->role != KS_ROLE_SAMPLE)
		return ks_printer_append_text(walk->sink->printer, event->record, &walk->sink->out);
	ks_text_append_sample(&walk->sink->out, event->record);
	return NULL;
}
