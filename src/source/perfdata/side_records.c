/* The kernel's records other than samples: tasks, maps, switches, throttling and losses. */
#include "source/perfdata/reader.h"

#define KSYMBOL_UNREGISTERED 1

struct side_record {
	struct record_header header;
	struct ks_bytes bytes; /* without the trailer */
	struct ks_cursor body;
	int32_t pid; /* from the trailer */
	int32_t tid;
};

static int32_t read_id(struct side_record *side)
{
	return (int32_t)ks_cursor_number(&side->body, 4);
}

static struct ks_bytes rest_as_text(const struct side_record *side)
{
	const uint8_t *text = side->bytes.data + side->body.position;

	return (struct ks_bytes){ text, strnlen((const char *)text, ks_cursor_left(&side->body)) };
}

static struct ks_error *check(const struct side_record *side)
{
	return side->body.failed ? ks_error_input("is too short") : NULL;
}

/* `fork` is NULL for a new name. */
static struct ks_error *announce_thread(struct ks_perf_reader *reader, int32_t pid, int32_t tid,
					const struct ks_fork *fork, struct ks_batch *batch)
{
	struct ks_record record = ks_perf_record(reader, KS_RECORD_THREAD, pid, tid);
	struct ks_perf_thread *thread;

	if (!(reader->plan->other_kinds & KS_RECORD_BIT(KS_RECORD_THREAD)))
		return NULL;
	KS_TRY_ALLOC(thread = ks_perf_threads_get(&reader->threads, pid, tid));
	record.comm = thread->comm.name;
	record.fork = fork;
	return ks_batch_add_copy(batch, &record);
}

static struct ks_error *take_comm(struct ks_perf_reader *reader, struct side_record *side,
				  struct ks_batch *batch)
{
	int32_t pid = read_id(side);
	int32_t tid = read_id(side);
	struct ks_perf_thread *thread;

	KS_TRY(check(side));
	KS_TRY_ALLOC(thread = ks_perf_threads_get(&reader->threads, pid, tid));
	KS_TRY(ks_perf_threads_rename(&reader->threads, thread, rest_as_text(side),
				      reader->entry->time, side->header.misc & MISC_COMM_EXEC));
	return announce_thread(reader, pid, tid, NULL, batch);
}

static struct ks_error *take_fork_or_exit(struct ks_perf_reader *reader, struct side_record *side,
					  struct ks_batch *batch)
{
	/* perf synthesizes forks for running tasks, and lists their maps itself. */
	struct ks_perf_fork fork = { .time = reader->entry->time,
				     .inherits_maps = !(side->header.misc & MISC_FORK_EXEC) };

	fork.pid = read_id(side);
	fork.parent_pid = read_id(side);
	fork.tid = read_id(side);
	fork.parent_tid = read_id(side);
	KS_TRY(check(side));
	if (side->header.type == RECORD_FORK) {
		struct ks_fork detail = { .size = sizeof(detail), .parent_tid = fork.parent_tid };

		KS_TRY(ks_perf_threads_fork(&reader->threads, &fork));
		return announce_thread(reader, fork.pid, fork.tid, &detail, batch);
	}
	ks_perf_threads_exit(&reader->threads, fork.tid);
	if (reader->plan->other_kinds & KS_RECORD_BIT(KS_RECORD_EXIT))
		*ks_batch_add(batch) = ks_perf_record(reader, KS_RECORD_EXIT, fork.pid, fork.tid);
	return NULL;
}

static struct ks_error *add_mapping(struct ks_perf_reader *reader, struct ks_address_space *space,
				    const struct ks_perf_mapping *mapping)
{
	struct ks_map map;

	KS_TRY(ks_perf_dsos_map(&reader->recording->dsos, mapping, &map));
	return ks_address_space_add(space, &reader->mappings, map);
}

static struct ks_error *take_mapping(struct ks_perf_reader *reader, const struct side_record *side)
{
	struct ks_perf_mapping mapping;
	struct ks_perf_thread *thread;
	struct ks_map map;

	if (!ks_perf_mapping_parse(&mapping, side->bytes, reader->swap))
		return ks_error_input("is too short");
	if (mapping.is_in_kernel)
		return add_mapping(reader, &reader->kernel_space, &mapping);
	if ((side->header.misc & MISC_CPU_MODE) > KS_CPU_MODE_USER)
		return NULL;
	KS_TRY_ALLOC(thread = ks_perf_threads_get(&reader->threads, mapping.pid, mapping.tid));
	KS_TRY(ks_perf_dsos_map(&reader->recording->dsos, &mapping, &map));
	if (ks_perf_is_jitdump(map.dso))
		thread->main->jitdump = map.dso;
	return ks_address_space_add(&thread->main->space, &reader->mappings, map);
}

/* Code that the kernel generated, such as a BPF program. */
static struct ks_error *take_kernel_symbol(struct ks_perf_reader *reader, struct side_record *side)
{
	struct ks_perf_mapping mapping = { .is_in_kernel = true, .is_one_function = true };
	uint64_t flags;

	mapping.start = ks_cursor_number(&side->body, 8);
	mapping.size = ks_cursor_number(&side->body, 4);
	ks_cursor_skip(&side->body, 2);
	flags = ks_cursor_number(&side->body, 2);
	KS_TRY(check(side));
	mapping.name = rest_as_text(side);
	if (flags & KSYMBOL_UNREGISTERED)
		return ks_address_space_add(&reader->kernel_space, &reader->mappings,
					    (struct ks_map){ .start = mapping.start,
							     .end = mapping.start + mapping.size });
	return add_mapping(reader, &reader->kernel_space, &mapping);
}

static uint64_t word_in_trailer(const struct ks_perf_reader *reader, uint8_t offset)
{
	return offset ? ks_load64(reader->record + reader->entry->size - offset, reader->swap) : 0;
}

static struct ks_error *take_switch(struct ks_perf_reader *reader, struct side_record *side,
				    struct ks_batch *batch)
{
	struct ks_record record = ks_perf_record(reader, KS_RECORD_SWITCH, side->pid, side->tid);
	struct ks_switch detail = { .size = sizeof(detail), .other_pid = -1, .other_tid = -1 };
	struct ks_perf_threads *threads = &reader->threads;
	const struct ks_perf_attr *attr = reader->entry->attr;
	struct ks_perf_thread *thread;

	detail.event_index = attr->index;
	detail.id = word_in_trailer(reader, attr->in_trailer.id);
	detail.stream_id = word_in_trailer(reader, attr->in_trailer.stream_id);
	detail.is_out = side->header.misc & MISC_SWITCH_OUT;
	detail.is_preempted = detail.is_out && (side->header.misc & MISC_SWITCH_PREEMPTED);
	detail.is_cpu_wide = side->header.type == RECORD_SWITCH_CPU_WIDE;
	if (detail.is_cpu_wide) {
		detail.other_pid = read_id(side);
		detail.other_tid = read_id(side);
		KS_TRY(check(side));
	}
	if (detail.other_tid != -1) {
		KS_TRY_ALLOC(
			thread = ks_perf_threads_get(threads, detail.other_pid, detail.other_tid));
		detail.other = ks_perf_identity(threads, thread);
	}
	KS_TRY_ALLOC(thread = ks_perf_threads_get(threads, side->pid, side->tid));
	detail.who = ks_perf_identity(threads, thread);
	record.comm = thread->comm.name;
	record.task_switch = &detail;
	return ks_batch_add_copy(batch, &record);
}

static struct ks_error *take_throttle(struct ks_perf_reader *reader, struct side_record *side,
				      struct ks_batch *batch)
{
	struct ks_record record = ks_perf_record(reader, KS_RECORD_THROTTLE, side->pid, side->tid);
	struct ks_throttle detail = { .size = sizeof(detail),
				      .is_throttled = side->header.type == RECORD_THROTTLE };

	detail.time = ks_cursor_number(&side->body, 8);
	detail.id = ks_cursor_number(&side->body, 8);
	detail.stream_id = ks_cursor_number(&side->body, 8);
	KS_TRY(check(side));
	record.throttle = &detail;
	return ks_batch_add_copy(batch, &record);
}

static struct ks_error *take_loss(struct ks_perf_reader *reader, struct side_record *side,
				  struct ks_batch *batch)
{
	bool is_overrun = side->header.type == RECORD_LOST;
	uint64_t count;

	ks_cursor_skip(&side->body, is_overrun ? 8 : 0);
	count = ks_cursor_number(&side->body, 8);
	KS_TRY(check(side));
	if (!count || (!is_overrun && (side->header.misc & MISC_LOST_TO_FILTER)))
		return NULL;
	/* Without a time it is perf's own sum, which counts the overruns again. */
	if (!is_overrun && !reader->entry->time) {
		reader->lost_in_all += count;
		return NULL;
	}
	reader->lost_in_gaps += is_overrun ? count : 0;
	return ks_perf_add_gap(reader, batch,
			       ks_perf_record(reader, KS_RECORD_GAP, side->pid, side->tid),
			       count <= INT64_MAX ? (int64_t)count : KS_UNKNOWN_COUNT);
}

/* As deferred.h expects them. */
static struct ks_error *take_user_frames(struct ks_perf_reader *reader, struct side_record *side,
					 struct ks_batch *batch)
{
	struct ks_record record = ks_perf_record(reader, KS_RECORD_EVENT, side->pid, side->tid);
	struct ks_perf_thread *thread;
	struct ks_callchain *chain;
	uint64_t depth;

	record.key = ks_cursor_number(&side->body, 8);
	depth = ks_cursor_number(&side->body, 8);
	if (side->body.failed || depth > ks_cursor_left(&side->body) / 8)
		return ks_error_input("is too short");
	KS_TRY_ALLOC(thread = ks_perf_threads_get(&reader->threads, side->pid, side->tid));
	KS_TRY_ALLOC(chain = ks_callchain_create(&batch->arena, depth));
	*chain = (struct ks_callchain){ .depth = depth };
	for (size_t i = 0; i < depth; i++) {
		uint64_t ip = ks_cursor_number(&side->body, 8);

		chain->frames[i] =
			(struct ks_frame){ .ip = ip,
					   .map = ks_address_space_find(&thread->main->space, ip) };
	}
	record.callchain = chain;
	*ks_batch_add(batch) = record;
	return NULL;
}

static struct side_record open_record(const struct ks_perf_reader *reader)
{
	const struct ks_perf_offsets *trailer = &reader->entry->attr->in_trailer;
	const uint8_t *end = reader->record + reader->entry->size;
	struct side_record side = {
		.header = record_header_at(reader->record, reader->swap),
		.bytes = { reader->record, reader->entry->size - trailer->size },
		.pid = trailer->task ? (int32_t)ks_load32(end - trailer->task, reader->swap) : -1,
		.tid = trailer->task ? (int32_t)ks_load32(end - trailer->task + 4, reader->swap)
				     : -1,
	};

	side.body = ks_cursor_on_memory(side.bytes.data, side.bytes.size, reader->swap);
	ks_cursor_skip(&side.body, RECORD_HEADER_SIZE);
	return side;
}

static struct ks_error *act_on_record(struct ks_perf_reader *reader, struct ks_batch *batch)
{
	struct side_record side = open_record(reader);

	switch (side.header.type) {
	case RECORD_COMM:
		return take_comm(reader, &side, batch);
	case RECORD_FORK:
	case RECORD_EXIT:
		return take_fork_or_exit(reader, &side, batch);
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return take_mapping(reader, &side);
	case RECORD_KSYMBOL:
		return take_kernel_symbol(reader, &side);
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		if (!(reader->plan->other_kinds & KS_RECORD_BIT(KS_RECORD_SWITCH)))
			return NULL;
		return take_switch(reader, &side, batch);
	case RECORD_THROTTLE:
	case RECORD_UNTHROTTLE:
		return take_throttle(reader, &side, batch);
	case RECORD_CALLCHAIN_DEFERRED:
		return take_user_frames(reader, &side, batch);
	case RECORD_LOST:
	case RECORD_LOST_SAMPLES:
		return take_loss(reader, &side, batch);
	default:
		return NULL;
	}
}

struct ks_error *ks_perf_show_side_record(struct ks_perf_reader *reader, struct ks_batch *batch)
{
	struct side_record side = open_record(reader);

	return ks_perf_add_sideband(reader, batch,
				    ks_perf_record(reader, KS_RECORD_SIDEBAND, side.pid, side.tid),
				    side.body);
}

static struct ks_error *forget_exited_name(struct ks_perf_reader *reader)
{
	struct side_record side = open_record(reader);
	int32_t pid = read_id(&side);
	struct ks_perf_thread *thread;
	int32_t tid;

	read_id(&side);
	tid = read_id(&side);
	KS_TRY_ALLOC(thread = ks_perf_threads_get(&reader->threads, pid, tid));
	return ks_perf_threads_forget_name(&reader->threads, thread, reader->entry->time);
}

struct ks_error *ks_perf_take_side_record(struct ks_perf_reader *reader, struct ks_batch *batch)
{
	KS_TRY(act_on_record(reader, batch));
	if (reader->plan->other_kinds & KS_SIDEBAND_BITS)
		KS_TRY(ks_perf_show_side_record(reader, batch));
	if (reader->plan->forgets_exited_names &&
	    ks_load32(reader->record, reader->swap) == RECORD_EXIT)
		return forget_exited_name(reader);
	return NULL;
}
