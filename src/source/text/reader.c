#include "source/text/reader.h"

#include "kstrace/model/tasks.h"
#include "source/text/report.h"
#include "source/text/sorter.h"
#include "source/text/stacks.h"

#define MAX_LINES_PER_READ 65536
#define MAX_FRAMES 8192
#define FLAGS_FIELD 1 /* among the common fields; the preempt count follows it */

/* The name that a task had in its last heading. */
struct last_heading {
	int32_t tid;
	uint64_t comm_hash;
};

struct ks_text_reader {
	struct ks_reader reader;
	struct ks_text *text;
	const struct ks_plan *plan;
	struct ks_text_parser parser;
	struct ks_text_decoder decoder;
	struct ks_tasks *tasks;
	struct ks_stack_joiner joiner; /* only if the text has stacks */
	KS_VECTOR(struct ks_frame) frames;
	uint64_t stop_after;
	bool has_ended;
	bool lacks_periods;
	bool lacks_binaries;

	uint64_t overwritten; /* reported before the first event */
	bool has_gap;	      /* it waits for the record after it */
	int64_t gap_count;
	int32_t gap_cpu;
	uint16_t gap_instance;
	struct ks_record last;
	struct ks_table last_times; /* of each instance's buffer for each CPU */
	struct ks_arena arena;
	struct ks_cpu_context contexts[KS_MAX_CPUS + 1]; /* by CPU + 1 */
	struct last_heading headings[KS_RECENT_TASKS];
};

static void ks_text_reader_destroy(struct ks_text_reader *self)
{
	ks_text_parser_deinit(&self->parser);
	ks_text_decoder_deinit(&self->decoder);
	ks_tasks_destroy(self->tasks);
	ks_stack_joiner_deinit(&self->joiner);
	free(self->frames.items);
	ks_table_deinit(&self->last_times);
	ks_arena_deinit(&self->arena);
	free(self);
}

KS_DEFINE_AUTO(ks_text_reader)

/*
 * The kernel prints a task's last name on all its lines, so the scheduler's events know better, as
 * in a trace.dat. A heading counts only if it is the first, or differs from the one before.
 */
static inline struct ks_error *learn_comm(struct ks_text_reader *self,
					  const struct ks_heading *heading)
{
	struct last_heading *last = &self->headings[(uint32_t)heading->tid % KS_RECENT_TASKS];
	struct ks_bytes comm = { (const uint8_t *)heading->comm.start,
				 ks_slice_size(heading->comm) };
	uint64_t hash = ks_slice_hash(heading->comm);
	bool is_known = last->tid == heading->tid && last->comm_hash;

	if ((is_known && last->comm_hash == hash) || !heading->tid ||
	    ks_slice_is(heading->comm, "<...>"))
		return NULL;
	*last = (struct last_heading){ heading->tid, hash };
	if (is_known || heading->is_comm_exact ||
	    ks_tasks_name(self->tasks, heading->tid) == self->tasks->unknown_name)
		return ks_tasks_set_name(self->tasks, heading->tid, comm);
	return NULL;
}

static uint64_t buffer_key(const struct ks_record *record)
{
	return (uint64_t)record->instance << 32 | (uint32_t)record->cpu;
}

static struct ks_error *note_last_time(struct ks_text_reader *self, const struct ks_record *record)
{
	uint64_t *time = ks_table_find(&self->last_times, buffer_key(record));

	if (!time) {
		KS_TRY_ALLOC(time = ks_arena_alloc(&self->arena, sizeof(*time)));
		KS_TRY_ALLOC(ks_table_set(&self->last_times, buffer_key(record), time));
	}
	*time = record->ts;
	return NULL;
}

/* A gap gets the time and task of `next`. */
static struct ks_error *flush_gap(struct ks_text_reader *self, struct ks_batch *batch,
				  struct ks_record next)
{
	const uint64_t *since;

	self->has_gap = false;
	next.cpu = self->gap_cpu;
	next.instance = self->gap_instance;
	since = ks_table_find(&self->last_times, buffer_key(&next));
	ks_context_follow_gap(&self->contexts[next.cpu + 1], next.instance);
	ks_stack_joiner_add_gap(&self->joiner, &next);
	return ks_batch_add_gap(batch, &next, self->gap_count, since ? *since : 0);
}

static inline uint16_t instance_of(const struct ks_text *text, const struct ks_heading *heading)
{
	uint64_t key;
	const struct ks_instance *instance = ks_text_instance(text, heading->instance, &key);

	return instance ? instance->index : 0; /* only if the file has changed */
}

static struct ks_error *add_lost(struct ks_text_reader *self, struct ks_batch *batch,
				 const struct ks_text_item *item)
{
	if (self->has_gap)
		KS_TRY(flush_gap(self, batch, self->last));
	self->has_gap = true;
	self->gap_count = item->lost;
	self->gap_cpu = item->heading.cpu;
	self->gap_instance = instance_of(self->text, &item->heading);
	return NULL;
}

/* Fills in `last`, all but the type and what the event holds. */
static inline struct ks_error *begin_record(struct ks_text_reader *self, struct ks_batch *batch,
					    const struct ks_text_item *item)
{
	const struct ks_heading *heading = &item->heading;
	struct ks_record *record = &self->last;

	if (!self->plan->ignores_comms)
		KS_TRY(learn_comm(self, heading));
	record->ts = heading->ts;
	record->key = ks_record_key(self->text->input->index, item->position.offset);
	record->comm = ks_tasks_name(self->tasks, heading->tid);
	record->cpu = heading->cpu;
	record->pid = heading->pid;
	record->tid = heading->tid;
	record->lacks_process = !heading->has_pid && heading->tid > 0;
	record->instance = instance_of(self->text, heading);
	if (KS_UNLIKELY(self->overwritten)) {
		KS_TRY(ks_batch_add_gap(batch, record, (int64_t)self->overwritten, 0));
		self->overwritten = 0;
	}
	if (KS_UNLIKELY(self->has_gap))
		KS_TRY(flush_gap(self, batch, *record));
	return self->text->has_gaps ? note_last_time(self, record) : NULL;
}

static struct ks_error *add_frame(struct ks_text_reader *self, const struct ks_frame_text *text,
				  bool is_user)
{
	struct ks_frame frame = ks_text_symbols_frame(&self->text->symbols, text, is_user);

	/* ftrace pads its stacks with zeros, and older kernels end them with -1. */
	if (self->frames.count < MAX_FRAMES &&
	    (text->is_from_perf || (frame.ip && frame.ip != UINT64_MAX)))
		KS_TRY_ALLOC(KS_PUSH(&self->frames, frame));
	ks_text_symbols_place_inlined(&self->text->symbols, self->frames.items, self->frames.count);
	return NULL;
}

static struct ks_error *take_frames(struct ks_text_reader *self, bool is_user)
{
	struct ks_frame_text frame;

	while (self->text->has_frames && ks_text_parser_take_frame(&self->parser, &frame))
		KS_TRY(add_frame(self, &frame, is_user));
	return NULL;
}

/* For the frames that perf and kstrace print under an event. */
static struct ks_error *set_callchain(struct ks_text_reader *self, struct ks_batch *batch,
				      struct ks_record *record)
{
	struct ks_callchain *chain;
	size_t depth = 0;

	for (size_t real = 0; depth < self->frames.count && real < self->plan->max_stack; depth++)
		real += !ks_frame_is_inlined(self->frames.items[depth]);
	if (!depth)
		return NULL;
	KS_TRY_ALLOC(record->callchain = chain = ks_callchain_create(&batch->arena, depth));
	memcpy(chain->frames, self->frames.items, depth * sizeof(struct ks_frame));
	chain->depth = depth;
	ks_find_kernel_depth(chain);
	return NULL;
}

static void read_sample_line(struct ks_text_reader *self, struct ks_text_item *item,
			     struct ks_frame *at, struct ks_frame *data)
{
	struct ks_frame_text at_text, data_text;

	ks_read_sample(item, &at_text, &data_text);
	*at = *data = (struct ks_frame){ 0 };
	if (at_text.has_address)
		*at = ks_text_symbols_frame(&self->text->symbols, &at_text, false);
	if (data_text.has_address)
		*data = ks_text_symbols_frame(&self->text->symbols, &data_text, false);
}

static struct ks_error *read_sample(struct ks_text_reader *self, struct ks_batch *batch,
				    struct ks_text_item *item, struct ks_record *record)
{
	struct ks_sample sample = { .size = sizeof(sample), .data_source = KS_NO_DATA_SOURCE };
	struct ks_frame at, data;

	read_sample_line(self, item, &at, &data);
	KS_TRY(take_frames(self, false));
	/* Above a callchain, perf leaves out the ip, so an address there is that of the data. */
	if (self->frames.count && (item->heading.is_perf || !at.ip)) {
		data = at;
		at = ks_running_frame(self->frames.items, self->frames.count);
	}
	sample.at = at;
	if (data.map) {
		sample.has_target = true;
		sample.address = data.ip;
		sample.target_map = data.map;
	}
	sample.period = item->period;
	if (KS_UNLIKELY(item->period == 1) && !self->lacks_periods &&
	    self->plan->wants[record->type->index] & KS_WANT_SAMPLE)
		self->lacks_periods = ks_text_report_missing_period(self->text, record->type);
	if (sample.at.map)
		sample.cpu_mode =
			ks_is_kernel_frame(sample.at) ? KS_CPU_MODE_KERNEL : KS_CPU_MODE_USER;
	record->payload = (const uint8_t *)"";
	if (self->plan->wants[record->type->index] & KS_WANT_SAMPLE)
		KS_TRY_ALLOC(record->sample =
				     ks_arena_copy(&batch->arena, &sample, sizeof(sample)));
	return NULL;
}

static inline struct ks_error *finish_payload(struct ks_text_reader *self, struct ks_batch *batch,
					      const struct ks_heading *heading,
					      struct ks_record *record)
{
	struct ks_payload_builder *payload = &self->decoder.payload;
	const struct ks_event_type *type = payload->type;

	if ((heading->flags || heading->preempt_count) &&
	    type->common_field_count > FLAGS_FIELD + 1) {
		ks_payload_set_integer(payload, &type->common_fields[FLAGS_FIELD], heading->flags);
		ks_payload_set_integer(payload, &type->common_fields[FLAGS_FIELD + 1],
				       heading->preempt_count);
	}
	return ks_payload_finish(payload, &batch->arena, record);
}

/* Leaves the payload NULL if the line cannot be read. */
static inline struct ks_error *read_tracepoint(struct ks_text_reader *self, struct ks_batch *batch,
					       const struct ks_text_event *event,
					       struct ks_text_item *item, struct ks_record *record)
{
	struct ks_error *error;

	if (!ks_text_event_decode(&self->text->events, event, &self->parser, item,
				  &self->decoder)) {
		if (event->is_trusted)
			ks_text_report_misfits(self->text, event,
					       (struct ks_line_tally){ 1, item->position.number });
		return NULL;
	}
	if (KS_UNLIKELY(error = finish_payload(self, batch, &item->heading, record)))
		return ks_notes_absorb(&self->text->catalog->notes, self->text->input->path,
				       ks_error_wrap(error, "line %llu",
						     (unsigned long long)item->position.number));
	if (item->heading.is_comm_exact || !ks_tasks_learn_from(self->tasks, event->type->index))
		return NULL;
	return ks_tasks_follow(self->tasks, event->type,
			       (struct ks_bytes){ record->payload, record->size }, record->tid,
			       &record->comm);
}

static inline struct ks_error *add_event(struct ks_text_reader *self, struct ks_batch *batch,
					 struct ks_text_item *item)
{
	const struct ks_text_event *event = ks_text_events_find(&self->text->events, item);
	struct ks_record *record = &batch->records[batch->count];
	uint8_t printed_flags = item->heading.flags;
	bool wants_callchain;
	uint8_t want;

	if (!event)
		return ks_error_input("%s changed while it was read", self->text->input->path);
	if (!item->heading.flag_bytes && item->heading.cpu != KS_NO_CPU)
		item->heading.flags |=
			ks_context_follow(&self->contexts[item->heading.cpu + 1],
					  event->context_change, self->last.instance);
	want = self->plan->wants[event->type->index];
	if (item->heading.ts < ks_window_first(&self->plan->window))
		want = 0;
	*record = self->last;
	record->type = event->type;
	self->frames.count = 0;
	if (event->decoding == KS_DECODE_SAMPLE && want)
		KS_TRY(read_sample(self, batch, item, record));
	else if (want || ks_tasks_learn_from(self->tasks, event->type->index))
		KS_TRY(read_tracepoint(self, batch, event, item, record));
	wants_callchain = want & KS_WANT_CALLCHAIN && record->payload;
	batch->count += want && record->payload;
	if (self->text->has_stacks && wants_callchain && record->sample && !self->lacks_binaries)
		self->lacks_binaries = ks_text_report_missing_binaries(self->text, record->sample);
	if (self->text->has_stacks)
		return ks_stack_joiner_add_event(&self->joiner, record, printed_flags,
						 wants_callchain ? record : NULL);
	if (!wants_callchain || !self->text->has_frames)
		return NULL;
	KS_TRY(take_frames(self, false));
	return set_callchain(self, batch, record);
}

/* `trace-cmd report -R` prints the first callers as bytes. They are taken to be little-endian. */
static struct ks_error *take_raw_frames(struct ks_text_reader *self, struct ks_slice body,
					bool is_user)
{
	struct ks_frame_text frame = { .has_address = true };
	uint64_t count = UINT64_MAX;
	unsigned bytes = 0;
	uint64_t byte;

	if (ks_slice_take(&body, "size="))
		ks_slice_take_digits(&body, 10, &count);
	if (!(body.start = ks_slice_find(body, "ARRAY[")))
		return NULL;
	ks_slice_take(&body, "ARRAY[");
	for (; count && ks_slice_take_digits(&body, 16, &byte); ks_slice_take(&body, ", ")) {
		frame.address |= (byte & 0xff) << 8 * bytes++;
		if (bytes < self->text->input->long_size)
			continue;
		KS_TRY(add_frame(self, &frame, is_user));
		frame.address = bytes = 0;
		count--;
	}
	return NULL;
}

static struct ks_error *add_stack(struct ks_text_reader *self, struct ks_batch *batch,
				  const struct ks_text_item *item)
{
	const struct ks_event_type *type = self->text->stack_types[item->stack_kind];
	struct ks_payload_builder *payload = &self->decoder.payload;
	bool is_user = item->stack_kind == KS_STACK_USER;
	struct ks_record record = self->last;
	KS_AUTOFREE uint64_t *callers = NULL;
	struct ks_frame_text frame;
	uint8_t want;

	if (!(record.type = type))
		return ks_error_input("%s changed while it was read", self->text->input->path);
	self->frames.count = 0;
	KS_TRY(ks_parse_ftrace_frame(item->body, &frame)
		       ? add_frame(self, &frame, is_user)
		       : take_raw_frames(self, item->body, is_user));
	KS_TRY(take_frames(self, is_user));
	KS_TRY(ks_stack_joiner_add_stack(&self->joiner, &record, item->heading.flags,
					 self->frames.items, self->frames.count,
					 self->plan->max_stack));
	want = self->plan->wants[type->index];
	if (!(record.is_callchain_too ? want & KS_WANT_ALL_STACKS : want))
		return NULL;
	KS_TRY_ALLOC(callers = calloc(self->frames.count + 1, sizeof(*callers)));
	for (size_t i = 0; i < self->frames.count; i++)
		callers[i] = ks_low_bytes(self->frames.items[i].ip, type->input->long_size);
	ks_payload_begin(payload, type, record.tid);
	ks_payload_set_array(payload, &type->fields[1], callers, self->frames.count);
	if (is_user)
		ks_payload_set_integer(payload, &type->fields[0], (uint64_t)record.pid);
	KS_TRY(finish_payload(self, batch, &item->heading, &record));
	*ks_batch_add(batch) = record;
	return NULL;
}

static struct ks_error *fill(struct ks_text_reader *self, struct ks_batch *batch)
{
	struct ks_text_item item;

	for (size_t i = 0; i < MAX_LINES_PER_READ && !self->has_ended && !ks_batch_is_full(batch);
	     i++) {
		KS_TRY(ks_text_parser_next(&self->parser, &item));
		if (item.kind == KS_ITEM_EVENT || item.kind == KS_ITEM_STACK) {
			KS_TRY(begin_record(self, batch, &item));
			KS_TRY(item.kind == KS_ITEM_EVENT ? add_event(self, batch, &item)
							  : add_stack(self, batch, &item));
			self->has_ended = item.heading.ts > self->stop_after;
		} else if (item.kind == KS_ITEM_LOST) {
			KS_TRY(add_lost(self, batch, &item));
		} else if (item.kind == KS_ITEM_END) {
			self->has_ended = true;
			return self->has_gap ? flush_gap(self, batch, self->last) : NULL;
		}
	}
	return NULL;
}

static struct ks_error *read_batch(struct ks_reader *reader, struct ks_batch *batch, bool *ended)
{
	struct ks_text_reader *self = KS_CONTAINER_OF(reader, struct ks_text_reader, reader);
	uint64_t size = self->text->size;

	if (self->text->has_stacks) {
		*ended = self->has_ended;
		KS_TRY(fill(self, ks_stack_joiner_batch(&self->joiner)));
		KS_TRY(ks_stack_joiner_release(&self->joiner, batch));
	} else {
		KS_TRY(fill(self, batch));
		*ended = self->has_ended;
	}
	batch->progress = (double)KS_MIN(self->parser.lines.next.offset, size) / (double)size;
	return NULL;
}

static void destroy(struct ks_reader *reader)
{
	ks_text_reader_destroy(KS_CONTAINER_OF(reader, struct ks_text_reader, reader));
}

struct ks_error *ks_text_start(struct ks_source *source, const struct ks_plan *plan,
			       struct ks_reader **reader)
{
	struct ks_text *text = KS_CONTAINER_OF(source, struct ks_text, source);
	KS_AUTO(ks_text_reader) *self = calloc(1, sizeof(*self));
	bool can_stop = !text->has_gaps && !text->has_stacks && !text->is_out_of_order;

	KS_TRY_ALLOC(self);
	self->reader = (struct ks_reader){ .read = read_batch, .destroy = destroy };
	self->text = text;
	self->plan = plan;
	self->stop_after = can_stop ? ks_window_last(&plan->window) : UINT64_MAX;
	KS_TRY(ks_text_parser_init(&self->parser, text->fd, text->timing, &text->graph_names));
	for (size_t i = 0; i < text->first_tasks.count; i++)
		KS_TRY_ALLOC(KS_PUSH(&self->parser.graph.running, text->first_tasks.items[i]));
	KS_TRY(ks_tasks_create(text->catalog, !plan->ignores_comms, &self->tasks));
	self->last = (struct ks_record){ .ts = text->span.first, .comm = self->tasks->idle_name };
	self->overwritten = text->overwritten;
	if (text->has_stacks)
		KS_TRY(ks_stack_joiner_init(&self->joiner));
	*reader = &KS_STEAL(self)->reader;
	return text->is_out_of_order && text->size <= KS_MAX_SORTED_TEXT_SIZE
		       ? ks_sort_reader(*reader, reader)
		       : NULL;
}
