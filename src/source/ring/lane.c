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

/* An event that is no stack. */
static inline void add_event(struct ks_lane *lane, const struct ks_page *page,
			     const struct ks_raw_record *raw, const struct ks_event_type *type,
			     int32_t tid, uint8_t want, bool is_kept)
{
	unsigned level = interrupt_level(raw->payload);
	struct ks_open_event *open = &lane->open[level];

	close_from(lane, level);
	lane->open_levels |= 1U << level;
	open->serial = ++lane->serial;
	open->place = want & KS_WANT_CALLCHAIN ? (ptrdiff_t)lane->queue.count : -1;
	open->tid = tid;
	open->last_stack = KS_STACK_NONE;
	lane->last_ts = raw->ts;
	if (is_kept) {
		draft_event(lane, page, raw, type, tid);
		lane->queue.count++;
	}
}

static struct ks_error *add_record(struct ks_lane *lane, const struct ks_page *page,
				   const struct ks_raw_record *raw)
{
	const struct ks_lane_context *context = lane->context;
	const struct ks_event_type *type =
		ks_type_index_find(context->types, raw->payload, raw->size);
	struct ks_record *stack;
	uint8_t want;
	int32_t tid;

	if (!type) {
		close_from(lane, 0);
		return skip(lane, page, raw);
	}
	want = context->plan->wants[type->index];
	tid = (int32_t)ks_field_integer(type->common_pid, raw->payload);
	if (lane->pending_lost)
		KS_TRY(add_gap(lane, draft_event(lane, page, raw, type, tid)));
	if (!type->stack_kind) {
		add_event(lane, page, raw, type, tid, want,
			  want || ks_tasks_learn_from(context->tasks, type->index));
		return NULL;
	}
	lane->serial++;
	lane->last_ts = raw->ts;
	stack = draft_event(lane, page, raw, type, tid);
	KS_TRY(attach_stack(lane, stack, interrupt_level(raw->payload)));
	lane->queue.count += (stack->is_callchain_too ? want & KS_WANT_ALL_STACKS : want) != 0;
	return NULL;
}

/* Returns the first record that is not a usual one. */
static const struct ks_raw_record *add_usual_records(struct ks_lane *restrict lane,
						     const struct ks_page *restrict page,
						     const struct ks_raw_record *raw,
						     const struct ks_raw_record *end)
{
	const struct ks_type_index types = *lane->context->types;
	const struct ks_tasks *tasks = lane->context->tasks;
	const uint8_t *wants = lane->context->plan->wants;
	const struct ks_type_slot *slot;

	for (; raw < end && (slot = ks_type_index_find_usual(types, raw->payload, raw->size));
	     raw++) {
		uint8_t want = wants[slot->type_index];

		add_event(lane, page, raw, slot->type,
			  (int32_t)ks_load32(raw->payload + KS_USUAL_PID_OFFSET, false), want,
			  want || ks_tasks_learn_from(tasks, slot->type_index));
	}
	return raw;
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
	ks_lane_add_loss(lane, page->lost);
	KS_TRY_ALLOC(KS_RESERVE(&lane->queue, lane->queue.count + page->records.count + 1));
	for (size_t i = 0; i < page->records.count; i++) {
		const struct ks_raw_record *raw = page->records.items;

		if (!lane->pending_lost)
			i = (size_t)(add_usual_records(lane, page, raw + i,
						       raw + page->records.count) -
				     raw);
		if (i < page->records.count)
			KS_TRY(add_record(lane, page, &raw[i]));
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
