#include "source/ring/lane.h"

#include <inttypes.h>

/* An event waits for its stacks through an interrupt of so many records at most. */
#define MAX_INTERRUPTION 16384

/* The common fields stand at these places in every kernel that trace-cmd records. */
#define FLAGS_OFFSET 2
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10
#define FLAG_NMI 0x40

void ks_lane_deinit(struct ks_lane *lane)
{
	if (lane->first_skip)
		ks_notes_add(lane->context->notes, KS_NOTE_DAMAGE,
			     "%s: CPU %d%s%s: skipped %" PRIu64 " record%s; %s",
			     lane->instance->input->path, lane->cpu,
			     *lane->instance->name ? " of instance " : "", lane->instance->name,
			     lane->skipped, lane->skipped == 1 ? "" : "s",
			     lane->first_skip->message);
	ks_error_destroy(lane->first_skip);
	free(lane->queue.items);
	ks_arena_deinit(&lane->arenas[0]);
	ks_arena_deinit(&lane->arenas[1]);
}

static struct ks_error *skip(struct ks_lane *lane, const struct ks_page *page,
			     const struct ks_raw_record *raw)
{
	if (!lane->skipped++)
		lane->first_skip = ks_error_wrap(
			ks_type_index_explain(lane->context->types, raw->payload, raw->size),
			"the first, in the data at byte %" PRIu64, page->file_offset);
	return lane->first_skip->kind == KS_ERROR_MEMORY ? KS_STEAL(lane->first_skip) : NULL;
}

static unsigned interrupt_level(const uint8_t *payload)
{
	uint8_t flags = payload[FLAGS_OFFSET];

	return flags & FLAG_NMI ? 3 : flags & FLAG_HARDIRQ ? 2 : (flags & FLAG_SOFTIRQ) != 0;
}

/* Closes the events of this level and those above. */
static void close_from(struct ks_lane *lane, unsigned level)
{
	lane->open_levels &= (1U << level) - 1;
}

static struct ks_error *extend_callchain(struct ks_lane *lane, struct ks_record *event,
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
	chain = ks_arena_alloc(&lane->arenas[lane->current_arena],
			       sizeof(*chain) + (depth + callers.size / field->element_size) *
							sizeof(struct ks_frame));
	KS_TRY_ALLOC(chain);
	if (depth)
		memcpy(chain->frames, event->callchain->frames, depth * sizeof(struct ks_frame));
	for (size_t at = 0; at < callers.size && depth < lane->context->plan->max_stack;
	     at += field->element_size) {
		struct ks_frame frame = {
			ks_load(callers.data + at, field->element_size, field->swap), NULL
		};

		if (frame.ip == end_mark)
			break;
		if (stack->type->stack_kind == KS_STACK_KERNEL)
			frame.map = stack->type->input->kernel_map;
		if (frame.ip)
			chain->frames[depth++] = frame;
	}
	chain->depth = depth;
	event->callchain = depth ? chain : NULL;
	return NULL;
}

/* A stack belongs to the last event of its task and level; the kernel's comes before the user's. */
static struct ks_error *attach_stack(struct ks_lane *lane, struct ks_record *stack, unsigned level)
{
	struct ks_open_event *open = &lane->open[level];

	if (!(lane->open_levels & 1U << level) || open->tid != stack->tid ||
	    open->last_stack >= stack->type->stack_kind) {
		close_from(lane, level);
		return NULL;
	}
	close_from(lane, level + 1);
	open->last_stack = stack->type->stack_kind;
	stack->is_callchain_too = true;
	return open->place < 0 ? NULL
			       : extend_callchain(lane, &lane->queue.items[open->place], stack);
}

/*
 * Fills the place behind the queue's last record, which is there. Member by member: to build a
 * record elsewhere and copy it stalls the processor, and made this the reader's slowest step.
 */
static inline struct ks_record *draft_record(struct ks_lane *lane, uint64_t ts, int32_t tid)
{
	struct ks_record *record = &lane->queue.items[lane->queue.count];

	record->ts = ts;
	record->comm = NULL;
	record->callchain = NULL;
	record->detail_size = NULL;
	record->cpu = lane->cpu;
	record->pid = tid;
	record->tid = tid;
	record->instance = lane->instance->index;
	record->is_callchain_too = false;
	return record;
}

static inline struct ks_record *draft_event(struct ks_lane *lane, const struct ks_page *page,
					    const struct ks_raw_record *raw,
					    const struct ks_event_type *type, int32_t tid)
{
	struct ks_record *record = draft_record(lane, raw->ts, tid);

	record->kind = KS_RECORD_EVENT;
	record->key = page->key + (uint64_t)(raw->payload - page->bytes);
	record->type = type;
	record->payload = raw->payload;
	record->size = raw->size;
	return record;
}

/* Turns the draft into the gap before it, and adds that. */
static struct ks_error *add_gap(struct ks_lane *lane, struct ks_record *draft)
{
	struct ks_gap gap = { sizeof(gap), lane->pending_lost, lane->last_ts };

	draft->gap = ks_arena_copy(&lane->arenas[lane->current_arena], &gap, sizeof(gap));
	KS_TRY_ALLOC(draft->gap);
	draft->kind = KS_RECORD_GAP;
	draft->type = NULL;
	draft->payload = NULL;
	draft->size = 0;
	lane->queue.count++;
	lane->pending_lost = 0;
	close_from(lane, 0);
	return NULL;
}

static struct ks_error *add_record(struct ks_lane *lane, const struct ks_page *page,
				   const struct ks_raw_record *raw,
				   const struct ks_event_type *type)
{
	const struct ks_lane_context *context = lane->context;
	uint8_t want = context->plan->wants[type->index];
	int32_t tid = (int32_t)ks_field_integer(type->common_pid, raw->payload);
	unsigned level = interrupt_level(raw->payload);
	struct ks_open_event *open = &lane->open[level];

	if (KS_UNLIKELY(lane->pending_lost))
		KS_TRY(add_gap(lane, draft_event(lane, page, raw, type, tid)));
	lane->last_ts = raw->ts;
	if (KS_UNLIKELY(type->stack_kind)) {
		struct ks_record *stack = draft_event(lane, page, raw, type, tid);

		KS_TRY(attach_stack(lane, stack, level));
		lane->queue.count +=
			(stack->is_callchain_too ? want & KS_WANT_ALL_STACKS : want) != 0;
		return NULL;
	}
	close_from(lane, level);
	lane->open_levels |= 1U << level;
	open->serial = lane->serial;
	open->place = want & KS_WANT_CALLCHAIN ? (ptrdiff_t)lane->queue.count : -1;
	open->tid = tid;
	open->last_stack = KS_STACK_NONE;
	if (want || ks_tasks_learn_from(context->tasks, type)) {
		draft_event(lane, page, raw, type, tid);
		lane->queue.count++;
	}
	return NULL;
}

static void settle(struct ks_lane *lane)
{
	lane->settled = lane->queue.count;
	for (unsigned level = 0; level < KS_INTERRUPT_LEVELS; level++) {
		const struct ks_open_event *open = &lane->open[level];

		if (lane->serial - open->serial > MAX_INTERRUPTION)
			lane->open_levels &= ~(1U << level);
		if (lane->open_levels & 1U << level && open->place >= 0)
			lane->settled = KS_MIN(lane->settled, (size_t)open->place);
	}
}

struct ks_error *ks_lane_add_page(struct ks_lane *lane, const struct ks_page *page)
{
	const struct ks_type_index *types = lane->context->types;

	ks_lane_add_loss(lane, page->lost);
	KS_TRY_ALLOC(KS_RESERVE(&lane->queue, lane->queue.count + page->records.count + 1));
	for (size_t i = 0; i < page->records.count; i++) {
		const struct ks_raw_record *raw = &page->records.items[i];
		const struct ks_event_type *type =
			ks_type_index_find(types, raw->payload, raw->size);

		lane->serial++;
		if (type) {
			KS_TRY(add_record(lane, page, raw, type));
		} else {
			KS_TRY(skip(lane, page, raw));
			close_from(lane, 0);
		}
	}
	settle(lane);
	return NULL;
}

struct ks_error *ks_lane_release_page(struct ks_lane *lane)
{
	struct ks_arena *arena = &lane->arenas[lane->current_arena ^= 1];
	size_t held = lane->queue.count - lane->next;

	ks_arena_reset(arena);
	for (size_t i = 0; i < held; i++) {
		struct ks_record record = lane->queue.items[lane->next + i];
		void *extra = ks_arena_alloc(arena, ks_record_extra_size(&record));

		KS_TRY_ALLOC(extra);
		ks_record_copy(&lane->queue.items[i], &record, extra);
	}
	for (unsigned level = 0; level < KS_INTERRUPT_LEVELS; level++)
		lane->open[level].place -= (ptrdiff_t)lane->next;
	lane->queue.count = held;
	lane->settled -= lane->next;
	lane->next = 0;
	return NULL;
}

struct ks_error *ks_lane_flush(struct ks_lane *lane)
{
	if (lane->pending_lost) {
		struct ks_record *draft;

		KS_TRY_ALLOC(KS_RESERVE(&lane->queue, lane->queue.count + 1));
		draft = draft_record(lane, lane->last_ts, 0);
		draft->key = 0;
		KS_TRY(add_gap(lane, draft));
	}
	close_from(lane, 0);
	settle(lane);
	return NULL;
}

struct ks_error *ks_lane_deliver(struct ks_lane *lane, struct ks_batch *batch)
{
	struct ks_record *record = &lane->queue.items[lane->next++];
	const struct ks_name *comm;
	struct ks_record *copy;
	uint8_t *payload;

	if (KS_UNLIKELY(record->kind != KS_RECORD_EVENT))
		return ks_batch_add_copy(batch, record);
	KS_TRY(ks_tasks_follow(lane->context->tasks, record->type,
			       (struct ks_bytes){ record->payload, record->size }, record->tid,
			       &comm));
	if (!lane->context->plan->wants[record->type->index])
		return NULL;
	if (KS_UNLIKELY(record->callchain)) {
		record->comm = comm;
		return ks_batch_add_copy(batch, record);
	}
	KS_TRY_ALLOC(payload = ks_arena_copy(&batch->arena, record->payload, record->size));
	copy = ks_batch_add(batch);
	*copy = *record;
	copy->payload = payload;
	copy->comm = comm;
	return NULL;
}
