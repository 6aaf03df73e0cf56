#include "source/ring/cpu_reader.h"

#include "source/ring/process_maps.h"

#include <inttypes.h>

void ks_cpu_reader_deinit(struct ks_cpu_reader *cpu_reader)
{
	if (cpu_reader->first_skip)
		ks_notes_add(cpu_reader->context->notes, KS_NOTE_DAMAGE,
			     "%s: CPU %d%s%s: skipped %" PRIu64 " record%s; %s",
			     cpu_reader->instance->input->path, cpu_reader->cpu,
			     *cpu_reader->instance->name ? " of instance " : "",
			     cpu_reader->instance->name, cpu_reader->skipped,
			     cpu_reader->skipped == 1 ? "" : "s", cpu_reader->first_skip->message);
	ks_error_destroy(cpu_reader->first_skip);
	free(cpu_reader->queue.items);
	ks_arena_deinit(&cpu_reader->arenas[0]);
	ks_arena_deinit(&cpu_reader->arenas[1]);
}

static struct ks_error *skip(struct ks_cpu_reader *cpu_reader, const struct ks_page *page,
			     const struct ks_raw_record *raw)
{
	if (!cpu_reader->skipped++)
		cpu_reader->first_skip = ks_error_wrap(
			ks_type_index_explain(cpu_reader->context->types, raw->payload, raw->size),
			"the first, in the data at byte %" PRIu64, page->file_offset);
	return cpu_reader->first_skip->kind == KS_ERROR_MEMORY ? KS_STEAL(cpu_reader->first_skip)
							       : NULL;
}

/* Closes the events of this level and those above. */
static void close_from(struct ks_cpu_reader *cpu_reader, unsigned level)
{
	cpu_reader->open_levels &= (1U << level) - 1;
}

static struct ks_error *extend_callchain(struct ks_cpu_reader *cpu_reader, struct ks_record *event,
					 const struct ks_record *stack)
{
	const struct ks_field *field =
		ks_event_type_field_of_kind(stack->type, "caller", KS_FIELD_ARRAY);
	size_t depth = event->callchain ? event->callchain->depth : 0;
	struct ks_callchain *chain;
	struct ks_bytes callers;
	uint64_t end_mark;

	if (!field)
		return NULL;
	callers = ks_field_bytes(field, stack->payload, stack->size);
	end_mark = ks_low_bytes(UINT64_MAX, field->element_size);
	chain = ks_callchain_create(&cpu_reader->arenas[cpu_reader->current_arena],
				    depth + callers.size / field->element_size);
	KS_TRY_ALLOC(chain);
	if (depth)
		memcpy(chain->frames, event->callchain->frames, depth * sizeof(struct ks_frame));
	for (size_t at = 0; at < callers.size && depth < cpu_reader->context->plan->max_stack;
	     at += field->element_size) {
		struct ks_frame frame = { .ip = ks_load(callers.data + at, field->element_size,
							field->swap) };

		if (frame.ip == end_mark)
			break;
		if (stack->type->stack_kind == KS_STACK_KERNEL)
			frame.map = stack->type->input->kernel_map;
		else if (cpu_reader->context->process_maps)
			frame.map = ks_process_maps_find(cpu_reader->context->process_maps,
							 stack->tid, frame.ip);
		if (frame.ip)
			chain->frames[depth++] = frame;
	}
	chain->depth = depth;
	if (stack->type->stack_kind == KS_STACK_KERNEL)
		chain->kernel_depth = (uint32_t)depth;
	else if (event->callchain)
		chain->kernel_depth = event->callchain->kernel_depth;
	event->callchain = depth ? chain : NULL;
	return NULL;
}

/* A stack belongs to the last event of its task and level; the kernel's comes before the user's. */
static struct ks_error *attach_stack(struct ks_cpu_reader *cpu_reader, struct ks_record *stack,
				     unsigned level)
{
	struct ks_open_event *open = &cpu_reader->open[level];

	if (!(cpu_reader->open_levels & 1U << level) || open->tid != stack->tid ||
	    open->last_stack >= stack->type->stack_kind) {
		close_from(cpu_reader, level);
		return NULL;
	}
	close_from(cpu_reader, level + 1);
	open->last_stack = stack->type->stack_kind;
	stack->is_callchain_too = true;
	return open->queue_index < 0
		       ? NULL
		       : extend_callchain(cpu_reader, &cpu_reader->queue.items[open->queue_index],
					  stack);
}

/*
 * Fills the reserved slot after the queue's last record. Member by member: to build a
 * record elsewhere and copy it stalls the processor, and made this the reader's slowest step.
 */
static inline struct ks_record *draft_record(struct ks_cpu_reader *cpu_reader, uint64_t ts,
					     int32_t tid)
{
	struct ks_record *record = &cpu_reader->queue.items[cpu_reader->queue.count];

	record->ts = ts;
	record->comm = NULL;
	record->callchain = NULL;
	record->detail_size = NULL;
	record->cpu = cpu_reader->cpu;
	record->pid = tid;
	record->tid = tid;
	record->instance = cpu_reader->instance->index;
	record->is_callchain_too = false;
	record->lacks_process = true;
	return record;
}

static inline struct ks_record *draft_event(struct ks_cpu_reader *cpu_reader,
					    const struct ks_page *page,
					    const struct ks_raw_record *raw,
					    const struct ks_event_type *type, int32_t tid)
{
	struct ks_record *record = draft_record(cpu_reader, raw->ts, tid);

	record->kind = KS_RECORD_EVENT;
	record->key = page->key + (uint64_t)(raw->payload - page->bytes);
	record->type = type;
	record->payload = raw->payload;
	record->size = raw->size;
	return record;
}

/* Turns the draft into the gap before it, and adds that. */
static struct ks_error *add_gap(struct ks_cpu_reader *cpu_reader, struct ks_record *draft)
{
	struct ks_gap gap = { sizeof(gap), cpu_reader->pending_lost, cpu_reader->last_ts };

	draft->gap =
		ks_arena_copy(&cpu_reader->arenas[cpu_reader->current_arena], &gap, sizeof(gap));
	KS_TRY_ALLOC(draft->gap);
	draft->kind = KS_RECORD_GAP;
	draft->type = NULL;
	draft->payload = NULL;
	draft->size = 0;
	cpu_reader->queue.count++;
	cpu_reader->pending_lost = 0;
	close_from(cpu_reader, 0);
	return NULL;
}

/* An event other than a stack record. */
static inline void add_event(struct ks_cpu_reader *cpu_reader, const struct ks_page *page,
			     const struct ks_raw_record *raw, const struct ks_event_type *type,
			     int32_t tid, uint8_t want, bool is_kept)
{
	unsigned level = ks_interrupt_level(raw->payload);
	struct ks_open_event *open = &cpu_reader->open[level];

	close_from(cpu_reader, level);
	cpu_reader->open_levels |= 1U << level;
	open->serial = ++cpu_reader->serial;
	open->queue_index = want & KS_WANT_CALLCHAIN ? (ptrdiff_t)cpu_reader->queue.count : -1;
	open->tid = tid;
	open->last_stack = KS_STACK_NONE;
	cpu_reader->last_ts = raw->ts;
	if (is_kept) {
		draft_event(cpu_reader, page, raw, type, tid);
		cpu_reader->queue.count++;
	}
}

static struct ks_error *add_record(struct ks_cpu_reader *cpu_reader, const struct ks_page *page,
				   const struct ks_raw_record *raw)
{
	const struct ks_cpu_reader_context *context = cpu_reader->context;
	const struct ks_event_type *type =
		ks_type_index_find(context->types, raw->payload, raw->size);
	struct ks_record *stack;
	uint8_t want;
	int32_t tid;

	if (!type) {
		close_from(cpu_reader, 0);
		return skip(cpu_reader, page, raw);
	}
	want = context->plan->wants[type->index];
	tid = (int32_t)ks_field_integer(type->common_pid, raw->payload);
	if (cpu_reader->pending_lost)
		KS_TRY(add_gap(cpu_reader, draft_event(cpu_reader, page, raw, type, tid)));
	if (!type->stack_kind) {
		add_event(cpu_reader, page, raw, type, tid, want,
			  want || ks_tasks_learn_from(context->tasks, type->index));
		return NULL;
	}
	cpu_reader->serial++;
	cpu_reader->last_ts = raw->ts;
	stack = draft_event(cpu_reader, page, raw, type, tid);
	KS_TRY(attach_stack(cpu_reader, stack, ks_interrupt_level(raw->payload)));
	cpu_reader->queue.count +=
		(stack->is_callchain_too ? want & KS_WANT_ALL_STACKS : want) != 0;
	return NULL;
}

/* Returns the first record that is not a usual one. */
static const struct ks_raw_record *add_usual_records(struct ks_cpu_reader *restrict cpu_reader,
						     const struct ks_page *restrict page,
						     const struct ks_raw_record *raw,
						     const struct ks_raw_record *end)
{
	const struct ks_type_index types = *cpu_reader->context->types;
	const struct ks_tasks *tasks = cpu_reader->context->tasks;
	const uint8_t *wants = cpu_reader->context->plan->wants;
	const struct ks_type_slot *slot;

	for (; raw < end && (slot = ks_type_index_find_usual(types, raw->payload, raw->size));
	     raw++) {
		uint8_t want = wants[slot->type_index];

		add_event(cpu_reader, page, raw, slot->type,
			  (int32_t)ks_load32(raw->payload + KS_USUAL_PID_OFFSET, false), want,
			  want || ks_tasks_learn_from(tasks, slot->type_index));
	}
	return raw;
}

static void settle(struct ks_cpu_reader *cpu_reader)
{
	cpu_reader->settled = cpu_reader->queue.count;
	for (unsigned level = 0; level < KS_INTERRUPT_LEVELS; level++) {
		const struct ks_open_event *open = &cpu_reader->open[level];

		if (cpu_reader->serial - open->serial > KS_MAX_INTERRUPTION)
			cpu_reader->open_levels &= ~(1U << level);
		if (cpu_reader->open_levels & 1U << level && open->queue_index >= 0)
			cpu_reader->settled =
				KS_MIN(cpu_reader->settled, (size_t)open->queue_index);
	}
}

struct ks_error *ks_cpu_reader_add_page(struct ks_cpu_reader *cpu_reader,
					const struct ks_page *page)
{
	ks_cpu_reader_add_loss(cpu_reader, page->lost);
	KS_TRY_ALLOC(
		KS_RESERVE(&cpu_reader->queue, cpu_reader->queue.count + page->records.count + 1));
	for (size_t i = 0; i < page->records.count; i++) {
		const struct ks_raw_record *raw = page->records.items;

		if (!cpu_reader->pending_lost)
			i = (size_t)(add_usual_records(cpu_reader, page, raw + i,
						       raw + page->records.count) -
				     raw);
		if (i < page->records.count)
			KS_TRY(add_record(cpu_reader, page, &raw[i]));
	}
	settle(cpu_reader);
	return NULL;
}

struct ks_error *ks_cpu_reader_release_page(struct ks_cpu_reader *cpu_reader)
{
	struct ks_arena *arena = &cpu_reader->arenas[cpu_reader->current_arena ^= 1];
	size_t held = cpu_reader->queue.count - cpu_reader->next;

	ks_arena_reset(arena);
	for (size_t i = 0; i < held; i++) {
		struct ks_record record = cpu_reader->queue.items[cpu_reader->next + i];
		void *extra = ks_arena_alloc(arena, ks_record_extra_size(&record));

		KS_TRY_ALLOC(extra);
		ks_record_copy(&cpu_reader->queue.items[i], &record, extra);
	}
	for (unsigned level = 0; level < KS_INTERRUPT_LEVELS; level++)
		cpu_reader->open[level].queue_index -= (ptrdiff_t)cpu_reader->next;
	cpu_reader->queue.count = held;
	cpu_reader->settled -= cpu_reader->next;
	cpu_reader->next = 0;
	return NULL;
}

struct ks_error *ks_cpu_reader_flush(struct ks_cpu_reader *cpu_reader)
{
	if (cpu_reader->pending_lost) {
		struct ks_record *draft;

		KS_TRY_ALLOC(KS_RESERVE(&cpu_reader->queue, cpu_reader->queue.count + 1));
		draft = draft_record(cpu_reader,
				     KS_MAX(cpu_reader->last_ts, cpu_reader->last_loss_until), 0);
		if (cpu_reader->is_last_loss_of_any_cpu)
			draft->cpu = KS_NO_CPU;
		draft->key = 0;
		KS_TRY(add_gap(cpu_reader, draft));
	}
	close_from(cpu_reader, 0);
	settle(cpu_reader);
	return NULL;
}
