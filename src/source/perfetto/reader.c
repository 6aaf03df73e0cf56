/* One pass: merges the runs by time, and follows the tasks. */
#include <inttypes.h>

#include "kstrace/base/heap.h"
#include "kstrace/model/tasks.h"
#include "source/perfetto/decoder.h"
#include "source/perfetto/run_cursor.h"

#define STEPS_PER_READ 65536
#define MAX_LOADED_BYTES (256 << 20)
#define THREAD_FLAG 0x10000 /* CLONE_THREAD */

struct buffer_state {
	struct ks_running_task running;
	const struct ks_name *idle_name;
	uint64_t last_time;
};

/* What has changed since the file's list of threads. */
struct thread {
	int32_t pid;
	bool lacks_process;		     /* `pid` is only a guess */
	const struct ks_name *exported_name; /* may be NULL */
};

struct reader {
	struct ks_reader reader;
	const struct ks_perfetto_file *file;
	const struct ks_plan *plan;
	struct ks_run_cursor *cursors;
	struct buffer_state *buffers;
	ks_heap heap;
	struct ks_event_decoder decoder;
	struct ks_tasks *tasks;
	struct ks_table threads;
	struct ks_arena arena;
	const struct ks_shape *new_task; /* may be NULL */
	uint64_t last_time;		 /* where reading can stop */
	uint64_t read_bytes;
	size_t loaded_bytes;
	uint64_t unplaced; /* compact events whose task is unknown */
};

static void destroy(struct ks_reader *base)
{
	struct reader *reader = KS_CONTAINER_OF(base, struct reader, reader);

	for (size_t i = 0; reader->cursors && i < reader->file->runs.count; i++)
		ks_run_cursor_deinit(&reader->cursors[i]);
	free(reader->heap.items);
	ks_event_decoder_deinit(&reader->decoder);
	ks_tasks_destroy(reader->tasks);
	ks_table_deinit(&reader->threads);
	ks_arena_deinit(&reader->arena);
	free(reader);
}

static struct ks_error *add_thread(struct reader *reader, int32_t tid, struct thread **thread)
{
	const struct ks_listed_thread *listed =
		ks_table_find(&reader->file->threads, (uint32_t)tid);

	KS_TRY_ALLOC(*thread = ks_arena_alloc(&reader->arena, sizeof(**thread)));
	**thread = (struct thread){ .pid = listed ? listed->pid : tid,
				    .lacks_process = !listed && tid > 0 };
	KS_TRY_ALLOC(ks_table_set(&reader->threads, (uint32_t)tid, *thread));
	return NULL;
}

static inline struct ks_error *find_thread(struct reader *reader, int32_t tid,
					   struct thread **thread)
{
	*thread = ks_table_find(&reader->threads, (uint32_t)tid);
	return KS_LIKELY(*thread) ? NULL : add_thread(reader, tid, thread);
}

/* An export tells a thread's name and process whenever they change. */
static struct ks_error *follow_export(struct reader *reader, struct thread *thread,
				      struct ks_protobuf_reader *message)
{
	struct ks_protobuf_reader rest = *message;
	struct ks_protobuf_field name;
	struct ks_protobuf_field pid;

	if (ks_protobuf_take_varint(&rest) != (PF_OWN_MESSAGE_COMM << 3 | KS_PROTOBUF_BYTES) ||
	    !ks_protobuf_next(message, &name) || !ks_protobuf_next(message, &pid))
		return NULL;
	thread->pid = (int32_t)pid.value;
	thread->lacks_process = false;
	KS_TRY_ALLOC(thread->exported_name =
			     ks_names_intern(&reader->file->catalog->names, name.bytes.data,
					     KS_MIN(name.bytes.size, UINT16_MAX)));
	return NULL;
}

static struct ks_error *follow_new_task(struct reader *reader, const struct ks_record *record)
{
	const struct ks_field *pid =
		ks_event_type_field_of_kind(record->type, "pid", KS_FIELD_INTEGER);
	const struct ks_field *flags =
		ks_event_type_field_of_kind(record->type, "clone_flags", KS_FIELD_INTEGER);
	struct thread *child;
	bool is_thread;
	int32_t tid;

	if (!pid || !flags)
		return NULL;
	tid = (int32_t)ks_field_integer(pid, record->payload);
	KS_TRY(find_thread(reader, tid, &child));
	is_thread = ks_field_integer(flags, record->payload) & THREAD_FLAG;
	if (is_thread && record->lacks_process && !child->lacks_process)
		return NULL;
	child->pid = is_thread ? record->pid : tid;
	child->lacks_process = is_thread && record->lacks_process;
	return NULL;
}

static bool is_needed(const struct reader *reader, const struct ks_shape *shape)
{
	return reader->plan->wants[shape->type->index] ||
	       (!shape->format && (shape == reader->new_task ||
				   ks_tasks_learn_from(reader->tasks, shape->type->index)));
}

static struct ks_error *add_gap(struct reader *reader, struct ks_run_cursor *cursor,
				struct ks_record *next, struct ks_batch *batch)
{
	const struct thread *thread = ks_table_find(&reader->threads, (uint32_t)next->tid);

	next->comm = thread && thread->exported_name ? thread->exported_name
						     : ks_tasks_name(reader->tasks, next->tid);
	cursor->has_gap = false;
	return ks_batch_add_gap(batch, next, cursor->lost_count,
				reader->buffers[cursor->run->buffer->index].last_time);
}

/* A record without its content. */
static struct ks_record locate(const struct reader *reader, const struct ks_run_cursor *cursor,
			       uint64_t time, uint32_t offset)
{
	return (struct ks_record){
		.ts = time,
		.key = ks_record_key(reader->file->input->index, cursor->position + offset),
		.cpu = cursor->run->buffer->cpu,
		.instance = cursor->run->buffer->instance,
	};
}

/* The record's payload is in the decoder. */
static struct ks_error *deliver(struct reader *reader, const struct ks_shape *shape,
				const struct thread *thread, struct ks_record *record,
				struct ks_batch *batch)
{
	KS_TRY(ks_payload_finish(&reader->decoder.payload, &batch->arena, record));
	if (!ks_event_type_fits(record->type, record->payload, record->size))
		return ks_error_input("its fields overlap");
	record->comm = thread->exported_name;
	record->lacks_process = thread->lacks_process;
	if (!shape->format || !record->comm)
		KS_TRY(ks_tasks_follow(reader->tasks, record->type,
				       (struct ks_bytes){ record->payload, record->size },
				       record->tid, &record->comm));
	if (shape == reader->new_task)
		KS_TRY(follow_new_task(reader, record));
	if (reader->plan->wants[record->type->index])
		*ks_batch_add(batch) = *record;
	return NULL;
}

static struct ks_error *add_callchain(const struct reader *reader, const struct ks_callstack *stack,
				      struct ks_record *record, struct ks_batch *batch)
{
	return stack ? ks_callstack_copy(stack, reader->plan->max_stack, &batch->arena,
					 &record->callchain)
		     : NULL;
}

static struct ks_error *take_sample(struct reader *reader, const struct ks_bundle_item *event,
				    struct ks_record *record, struct ks_batch *batch)
{
	struct ks_sample sample = { .size = sizeof(sample), .data_source = KS_NO_DATA_SOURCE };
	struct ks_packed_sample packed;
	uint8_t want;

	KS_TRY(ks_sample_unpack(&reader->file->samples, event->bytes, &packed));
	want = reader->plan->wants[packed.type->index];
	if (!want)
		return NULL;
	record->type = packed.type;
	record->payload = (const uint8_t *)"";
	record->tid = event->tid;
	record->pid = packed.pid;
	KS_TRY_ALLOC(record->comm = packed.comm.size
					    ? ks_names_intern(&reader->file->catalog->names,
							      packed.comm.data, packed.comm.size)
					    : ks_tasks_name(reader->tasks, event->tid));
	sample.period = packed.period;
	sample.cpu_mode = packed.cpu_mode;
	if (packed.stack)
		sample.at = packed.stack->running;
	if (want & KS_WANT_SAMPLE)
		KS_TRY_ALLOC(record->sample =
				     ks_arena_copy(&batch->arena, &sample, sizeof(sample)));
	if (want & KS_WANT_CALLCHAIN && packed.has_callchain)
		KS_TRY(add_callchain(reader, packed.stack, record, batch));
	*ks_batch_add(batch) = *record;
	return NULL;
}

static struct ks_error *take_plain(struct reader *reader, struct ks_run_cursor *cursor,
				   struct ks_record *record, struct ks_batch *batch)
{
	const struct ks_bundle_item *event = cursor->item;
	struct ks_protobuf_reader message;
	const struct ks_shape *shape =
		ks_table_find(&reader->file->shapes.by_key, ks_shape_key(event, &message));
	struct thread *thread;

	KS_TRY(find_thread(reader, event->tid, &thread));
	if (shape && shape->format)
		KS_TRY(follow_export(reader, thread, &message));
	record->tid = event->tid;
	record->pid = thread->pid;
	if (KS_UNLIKELY(cursor->has_gap))
		KS_TRY(add_gap(reader, cursor, record, batch));
	if (!shape || !shape->type || !is_needed(reader, shape))
		return NULL;
	reader->decoder.generation = cursor->generation;
	KS_TRY(ks_event_decode(&reader->decoder, shape, event, &message));
	if (reader->decoder.callstack &&
	    reader->plan->wants[shape->type->index] & KS_WANT_CALLCHAIN)
		KS_TRY(add_callchain(reader,
				     ks_callstack_find(&reader->file->samples.exported_ids,
						       reader->decoder.callstack),
				     record, batch));
	return deliver(reader, shape, thread, record, batch);
}

static struct ks_error *switch_task(struct reader *reader, struct buffer_state *buffer,
				    const struct ks_bundle_item *event)
{
	const struct ks_name *idle = buffer->idle_name;
	struct ks_bytes name = event->bytes;

	buffer->running = (struct ks_running_task){ true, event->tid, .priority = event->priority };
	if (event->tid)
		return ks_tasks_set_name(reader->tasks, event->tid, name);
	if (!idle || idle->size != name.size || memcmp(idle->text, name.data, name.size) != 0)
		KS_TRY_ALLOC(buffer->idle_name = ks_names_intern(&reader->file->catalog->names,
								 name.data, name.size));
	return NULL;
}

/* The event's own task is the one that the CPU's last switch went to. */
static struct ks_error *take_compact(struct reader *reader, struct ks_run_cursor *cursor,
				     struct ks_record *record, struct ks_batch *batch)
{
	const struct ks_bundle_item *event = cursor->item;
	const struct ks_shape *shape = ks_table_find(&reader->file->shapes.by_key, event->number);
	struct buffer_state *buffer = &reader->buffers[cursor->run->buffer->index];
	struct ks_running_task running = buffer->running;
	struct thread *thread;

	if (KS_UNLIKELY(cursor->has_gap))
		KS_TRY(add_gap(reader, cursor, record, batch));
	running.name = running.tid ? ks_tasks_name(reader->tasks, running.tid) : buffer->idle_name;
	if (cursor->list == KS_ITEMS_SWITCH)
		KS_TRY(switch_task(reader, buffer, event));
	reader->unplaced += !running.is_known;
	if (!running.is_known || !shape || !shape->type)
		return NULL;
	KS_TRY(find_thread(reader, running.tid, &thread));
	record->tid = running.tid;
	record->pid = thread->pid;
	ks_event_decode_compact(&reader->decoder, shape, event, &running);
	return deliver(reader, shape, thread, record, batch);
}

static struct ks_error *take_event(struct reader *reader, struct ks_run_cursor *cursor,
				   struct ks_batch *batch)
{
	struct buffer_state *buffer = &reader->buffers[cursor->run->buffer->index];
	struct ks_record record = locate(reader, cursor, cursor->item->time, cursor->item->offset);
	const struct ks_input *input = reader->file->input;
	struct ks_error *error;

	if (KS_UNLIKELY(cursor->has_gap))
		buffer->running.is_known = false;
	if (cursor->run->buffer->has_samples)
		error = take_sample(reader, cursor->item, &record, batch);
	else if (cursor->list == KS_ITEMS_PLAIN)
		error = take_plain(reader, cursor, &record, batch);
	else
		error = take_compact(reader, cursor, &record, batch);
	buffer->last_time = record.ts;
	ks_run_cursor_advance(cursor);
	if (KS_LIKELY(!error))
		return NULL;
	ks_run_cursor_add_gap(cursor, 1);
	return ks_notes_absorb(&reader->file->catalog->notes, input->path,
			       ks_error_wrap(error, "the event at %s on CPU %d",
					     ks_input_time(input, record.ts).text, record.cpu));
}

static size_t memory_of(const struct ks_run_cursor *cursor)
{
	size_t size = cursor->bytes.capacity;

	for (size_t i = 0; i < KS_ITEM_LISTS; i++)
		size += cursor->bundle.lists[i].capacity * sizeof(struct ks_bundle_item);
	return size;
}

static struct ks_error *load_bundle(struct reader *reader, struct ks_run_cursor *cursor)
{
	reader->loaded_bytes -= memory_of(cursor);
	KS_TRY(ks_error_wrap(ks_run_cursor_load(cursor, reader->file), "%s",
			     reader->file->input->path));
	reader->loaded_bytes += memory_of(cursor);
	reader->read_bytes += cursor->bytes.size;
	if (reader->loaded_bytes > MAX_LOADED_BYTES)
		return ks_error_input("%s: merging its CPUs needs more than the limit of %d MiB",
				      reader->file->input->path, MAX_LOADED_BYTES >> 20);
	return NULL;
}

static struct ks_error *end_run(struct reader *reader, struct ks_run_cursor *cursor, uint64_t time,
				struct ks_batch *batch)
{
	struct ks_record place = locate(reader, cursor, time, 0);

	reader->loaded_bytes -= memory_of(cursor);
	ks_run_cursor_deinit(cursor);
	ks_heap_remove_first(&reader->heap);
	return cursor->has_gap ? add_gap(reader, cursor, &place, batch) : NULL;
}

static struct ks_error *read_batch(struct ks_reader *base, struct ks_batch *batch, bool *ended)
{
	struct reader *reader = KS_CONTAINER_OF(base, struct reader, reader);
	const struct ks_perfetto_file *file = reader->file;
	ks_heap *heap = &reader->heap;

	for (int step = 0; heap->count && step < STEPS_PER_READ && !ks_batch_is_full(batch);
	     step++) {
		struct ks_heap_entry first = heap->items[0];
		struct ks_run_cursor *cursor = first.sequence;

		if (KS_UNLIKELY(first.time > reader->last_time)) {
			heap->count = 0;
			break;
		}
		if (KS_LIKELY(cursor->item)) {
			KS_TRY(take_event(reader, cursor, batch));
		} else if (ks_run_cursor_has_bundles(cursor)) {
			KS_TRY(load_bundle(reader, cursor));
		} else {
			KS_TRY(end_run(reader, cursor, first.time, batch));
			continue;
		}
		if (cursor->item)
			first.time = cursor->item->time;
		ks_heap_replace_first(heap, first);
	}
	batch->progress = (double)reader->read_bytes / (double)KS_MAX(file->bundle_bytes, 1);
	*ended = !heap->count;
	if (*ended && reader->unplaced)
		ks_notes_add(&file->catalog->notes, KS_NOTE_WARNING,
			     "%s: %" PRIu64 " scheduler events are skipped: until a CPU's first "
			     "switch, compact_sched does not tell which task ran",
			     file->input->path, reader->unplaced);
	return NULL;
}

static struct ks_error *name_tasks(struct reader *reader)
{
	const struct ks_perfetto_file *file = reader->file;

	KS_TRY(ks_tasks_create(file->catalog,
			       !reader->plan->ignores_comms || file->has_compact_events,
			       &reader->tasks));
	for (size_t i = 0; i < file->threads.capacity; i++) {
		const struct ks_listed_thread *thread = file->threads.slots[i].value;

		if (thread && thread->name)
			KS_TRY(ks_tasks_set_name(
				reader->tasks, thread->tid,
				(struct ks_bytes){ (const uint8_t *)thread->name->text,
						   thread->name->size }));
	}
	return NULL;
}

static struct ks_error *prepare(struct reader *reader)
{
	const struct ks_perfetto_file *file = reader->file;

	KS_TRY_ALLOC(reader->buffers = ks_arena_zalloc(
			     &reader->arena, file->buffer_count * sizeof(*reader->buffers)));
	KS_TRY_ALLOC(reader->cursors = ks_arena_zalloc(
			     &reader->arena, file->runs.count * sizeof(*reader->cursors)));
	for (size_t i = 0; i < file->runs.count; i++) {
		const struct ks_run *run = &file->runs.items[i];
		struct ks_heap_entry entry = {
			.time = run->has_events ? run->span.first : file->span.first,
			.rank = (uint64_t)(run->buffer->cpu + 1) << 48 |
				(uint64_t)run->buffer->instance << 32 | i,
			.sequence = &reader->cursors[i],
		};

		ks_run_cursor_init(&reader->cursors[i], run);
		KS_TRY_ALLOC(ks_heap_add(&reader->heap, entry));
	}
	return name_tasks(reader);
}

struct ks_error *ks_perfetto_start(struct ks_source *source, const struct ks_plan *plan,
				   struct ks_reader **started)
{
	const struct ks_perfetto_file *file =
		KS_CONTAINER_OF(source, struct ks_perfetto_file, source);
	struct reader *reader = malloc(sizeof(*reader));
	struct ks_error *error;

	KS_TRY_ALLOC(reader);
	*reader = (struct reader){
		.reader = { .read = read_batch, .destroy = destroy },
		.file = file,
		.plan = plan,
		.decoder.symbols = &file->symbols,
		.new_task = ks_table_find(&file->shapes.by_key, PF_EVENT_NEW_TASK),
		/* A gap that ends after the window may begin in it. */
		.last_time = file->has_gaps ? UINT64_MAX : ks_window_last(&plan->window),
	};
	error = prepare(reader);
	if (error)
		destroy(&reader->reader);
	else
		*started = &reader->reader;
	return error;
}
