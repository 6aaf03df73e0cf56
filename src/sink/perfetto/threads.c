#include "sink/perfetto/threads.h"

#include "kstrace/base/slice.h"

#define THREAD_FLAG 0x10000 /* CLONE_THREAD */
#define UNKNOWN_NAME "<...>"

static void destroy_thread(struct ks_perfetto_thread *thread)
{
	if (thread)
		ks_slice_tracks_destroy(thread->slice_tracks);
	free(thread);
}

void ks_perfetto_threads_deinit(struct ks_perfetto_threads *threads)
{
	for (size_t i = 0; i < threads->by_tid.capacity; i++)
		destroy_thread(threads->by_tid.slots[i].value);
	ks_table_deinit(&threads->by_tid);
}

static void put_tree(struct ks_buffer *out, const struct ks_perfetto_thread *thread,
		     const struct ks_name *name)
{
	size_t packet = ks_packet_begin(out, KS_SEQUENCE_TRACKS);
	size_t tree;
	size_t entry;

	ks_protobuf_integer(out, PF_PACKET_TIMESTAMP, thread->last_time);
	tree = ks_protobuf_begin(out, PF_PACKET_PROCESS_TREE);
	/* After a fork, Perfetto would take an entry without the parent for a new process. */
	if (name && thread->pid == thread->tid && !thread->is_born_in_trace) {
		entry = ks_protobuf_begin(out, PF_TREE_PROCESS);
		ks_protobuf_integer(out, PF_PROCESS_PID, (uint32_t)thread->pid);
		/* Without a second argument, Perfetto ends the name at its first space. */
		ks_protobuf_bytes(out, PF_PROCESS_COMMAND, name->text, name->size);
		if (memchr(name->text, ' ', name->size))
			ks_protobuf_string(out, PF_PROCESS_COMMAND, "");
		ks_protobuf_end(out, entry);
	}
	entry = ks_protobuf_begin(out, PF_TREE_THREAD);
	ks_protobuf_integer(out, PF_THREAD_TID, (uint32_t)thread->tid);
	ks_protobuf_integer(out, PF_THREAD_PID, (uint32_t)thread->pid);
	if (name)
		ks_protobuf_bytes(out, PF_THREAD_NAME, name->text, name->size);
	ks_protobuf_end(out, entry);
	ks_protobuf_end(out, tree);
	ks_protobuf_end(out, packet);
}

static struct ks_error *describe(struct ks_perfetto_threads *threads,
				 const struct ks_perfetto_thread *thread)
{
	const struct ks_name *name = thread->name;
	struct ks_buffer *out = &threads->packets->out;

	if (name && strcmp(name->text, UNKNOWN_NAME) == 0)
		name = NULL;
	if (thread->track)
		ks_slice_tracks_describe_thread(out, thread->track, thread->pid, thread->tid);
	/* A name can be given only with a process, so then the thread must pass for one. */
	if (thread->tid > 0 &&
	    (thread->is_pid_known || thread->track || (name && !thread->is_named_by_events)))
		put_tree(out, thread, name);
	return ks_packets_flush_if_full(threads->packets);
}

static struct ks_error *end_thread(struct ks_perfetto_threads *threads, int32_t tid)
{
	struct ks_perfetto_thread *thread = ks_table_remove(&threads->by_tid, (uint32_t)tid);
	struct ks_error *error = thread ? describe(threads, thread) : NULL;

	destroy_thread(thread);
	return error;
}

/* NULL when memory runs out. */
static struct ks_perfetto_thread *find(struct ks_perfetto_threads *threads, int32_t tid,
				       uint64_t time)
{
	struct ks_perfetto_thread *thread = ks_table_find(&threads->by_tid, (uint32_t)tid);

	if (KS_LIKELY(thread))
		return thread;
	thread = malloc(sizeof(*thread));
	if (!thread || !ks_table_set(&threads->by_tid, (uint32_t)tid, thread)) {
		free(thread);
		return NULL;
	}
	*thread = (struct ks_perfetto_thread){ .tid = tid, .pid = tid, .last_time = time };
	return thread;
}

static struct ks_error *set_process(struct ks_perfetto_threads *threads,
				    struct ks_perfetto_thread *thread, int32_t pid)
{
	struct ks_perfetto_thread *main_thread = find(threads, pid, thread->last_time);

	KS_TRY_ALLOC(main_thread);
	thread->pid = pid;
	thread->is_pid_known = main_thread->is_pid_known = true;
	return NULL;
}

struct ks_error *ks_perfetto_threads_meet(struct ks_perfetto_threads *threads,
					  const struct ks_record *record,
					  struct ks_perfetto_thread **met)
{
	struct ks_perfetto_thread *thread = find(threads, record->tid, record->ts);
	bool tells_pid = record->pid != record->tid || record->sample;

	KS_TRY_ALLOC(*met = thread);
	thread->last_time = record->ts;
	if (record->comm)
		thread->name = record->comm;
	if (tells_pid && record->pid > 0 && (!thread->is_pid_known || thread->pid != record->pid))
		return set_process(threads, thread, record->pid);
	return NULL;
}

bool ks_thread_fields_find(const struct ks_event_type *type, struct ks_thread_fields *fields)
{
	const struct ks_field *pid = ks_event_type_field_of_kind(type, "pid", KS_FIELD_INTEGER);
	const char *name = type->full_name;

	*fields = (struct ks_thread_fields){ 0 };
	if (strcmp(name, "sched:sched_switch") == 0) {
		fields->named[0] = ks_event_type_field_of_kind(type, "prev_pid", KS_FIELD_INTEGER);
		fields->named[1] = ks_event_type_field_of_kind(type, "next_pid", KS_FIELD_INTEGER);
	} else if (strcmp(name, "task:task_newtask") == 0 && pid) {
		fields->named[0] = pid;
		fields->clone_flags =
			ks_event_type_field_of_kind(type, "clone_flags", KS_FIELD_INTEGER);
	} else if (strcmp(name, "sched:sched_process_free") == 0) {
		fields->freed = pid;
	} else if (strcmp(name, "ftrace:print") == 0) {
		fields->marker = ks_event_type_field_of_kind(type, "buf", KS_FIELD_TEXT);
	}
	return fields->named[0] || fields->freed || fields->marker;
}

/* Perfetto takes the thread's process from "B|PID|NAME". 0 for any other text. */
static int32_t marker_pid(struct ks_bytes text)
{
	struct ks_slice rest = { (const char *)text.data, (const char *)text.data + text.size };
	uint64_t pid;

	if (!ks_slice_take(&rest, "B|") || !ks_slice_take_digits(&rest, 10, &pid) ||
	    !ks_slice_take(&rest, "|"))
		return 0;
	return pid <= INT32_MAX ? (int32_t)pid : 0;
}

/* The id may have been another thread's before. */
static struct ks_error *follow_birth(struct ks_perfetto_threads *threads,
				     const struct ks_thread_fields *fields,
				     const struct ks_record *record,
				     const struct ks_perfetto_thread *parent)
{
	int32_t tid = (int32_t)ks_field_integer(fields->named[0], record->payload);
	bool is_thread = ks_field_integer(fields->clone_flags, record->payload) & THREAD_FLAG;
	struct ks_perfetto_thread *child;

	if (tid == parent->tid)
		return NULL;
	KS_TRY(end_thread(threads, tid));
	KS_TRY_ALLOC(child = find(threads, tid, record->ts));
	child->is_born_in_trace = true;
	child->pid = is_thread ? parent->pid : tid;
	child->is_pid_known = !is_thread || parent->is_pid_known;
	return NULL;
}

struct ks_error *ks_perfetto_threads_learn(struct ks_perfetto_threads *threads,
					   const struct ks_thread_fields *fields,
					   const struct ks_record *record,
					   struct ks_perfetto_thread *own)
{
	if (fields->marker) {
		int32_t pid =
			marker_pid(ks_field_text(fields->marker, record->payload, record->size));

		return pid ? set_process(threads, own, pid) : NULL;
	}
	if (fields->freed)
		return end_thread(threads,
				  (int32_t)ks_field_integer(fields->freed, record->payload));
	if (fields->clone_flags)
		KS_TRY(follow_birth(threads, fields, record, own));
	for (size_t i = 0; i < KS_COUNT(fields->named) && fields->named[i]; i++) {
		int32_t tid = (int32_t)ks_field_integer(fields->named[i], record->payload);
		struct ks_perfetto_thread *named = find(threads, tid, record->ts);

		KS_TRY_ALLOC(named);
		named->is_named_by_events = true;
	}
	return NULL;
}

struct ks_error *ks_perfetto_threads_finish(struct ks_perfetto_threads *threads)
{
	for (size_t i = 0; i < threads->by_tid.capacity; i++)
		if (threads->by_tid.slots[i].value)
			KS_TRY(describe(threads, threads->by_tid.slots[i].value));
	return NULL;
}
