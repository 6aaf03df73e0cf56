#include "source/perfdata/threads.h"

#include <stdio.h>

static void set_name(struct ks_perf_threads *threads, struct ks_perf_thread *thread,
		     const struct ks_name *name, uint64_t time, bool is_exec)
{
	/* A first name from before the recording is probably the parent's, so the second counts. */
	bool was_inherited =
		thread->names_given == 1 && !thread->exec_comm.start && !thread->exec_comm.is_exec;

	thread->comm = (struct ks_comm){
		.serial = thread->names_given ? ++threads->last_serial : thread->comm.serial,
		.start = time,
		.name = name,
		.is_exec = is_exec,
	};
	if (is_exec || !thread->names_given || was_inherited)
		thread->exec_comm = thread->comm;
	thread->names_given++;
}

struct ks_error *ks_perf_threads_rename(struct ks_perf_threads *threads,
					struct ks_perf_thread *thread, struct ks_bytes text,
					uint64_t time, bool is_exec)
{
	const struct ks_name *name = ks_names_intern(threads->names, text.data, text.size);

	KS_TRY_ALLOC(name);
	set_name(threads, thread, name, time, is_exec);
	return NULL;
}

struct ks_error *ks_perf_threads_init(struct ks_perf_threads *threads, struct ks_names *names,
				      struct ks_mapping_pool *mappings, uint32_t input_index,
				      bool are_execs_marked)
{
	static const char idle_name[] = "swapper";
	struct ks_perf_thread *idle;

	threads->names = names;
	threads->mappings = mappings;
	threads->last_serial = ks_record_key(input_index, 0);
	threads->are_execs_marked = are_execs_marked;
	KS_TRY_ALLOC(idle = ks_perf_threads_get(threads, 0, 0));
	return ks_perf_threads_rename(
		threads, idle, (struct ks_bytes){ (const uint8_t *)idle_name, strlen(idle_name) },
		0, false);
}

static void thread_destroy(struct ks_perf_threads *threads, struct ks_perf_thread *thread)
{
	ks_address_space_clear(&thread->space, threads->mappings);
	free(thread);
}

/* Takes a thread out of the table. It lives on while other threads refer to it. */
static void forget(struct ks_perf_threads *threads, struct ks_perf_thread *thread)
{
	struct ks_perf_thread *main_thread = thread->main;

	ks_table_remove(&threads->by_tid, (uint32_t)thread->tid);
	thread->is_replaced = true;
	if (thread != main_thread) {
		thread_destroy(threads, thread);
		main_thread->other_threads--;
	}
	if (main_thread->other_threads || !(main_thread->is_replaced || main_thread->is_expired))
		return;
	if (!main_thread->is_replaced)
		ks_table_remove(&threads->by_tid, (uint32_t)main_thread->tid);
	thread_destroy(threads, main_thread);
}

void ks_perf_threads_deinit(struct ks_perf_threads *threads)
{
	struct ks_table *table = &threads->by_tid;

	/* Removal moves entries, also to slots that the loop has passed. */
	for (size_t i = 0; table->count; i = (i + 1) % table->capacity)
		if (table->slots[i].value)
			forget(threads, table->slots[i].value);
	ks_table_deinit(table);
}

static const struct ks_name *placeholder_name(struct ks_perf_threads *threads, int32_t tid)
{
	char text[16];

	snprintf(text, sizeof(text), ":%d", tid);
	return ks_names_intern(threads->names, text, strlen(text));
}

struct ks_error *ks_perf_threads_forget_name(struct ks_perf_threads *threads,
					     struct ks_perf_thread *thread, uint64_t time)
{
	const struct ks_name *name = placeholder_name(threads, thread->tid);

	KS_TRY_ALLOC(name);
	set_name(threads, thread, name, time, false);
	return NULL;
}

/* Names are never freed, so a placeholder is made only if `name` is NULL. */
static struct ks_perf_thread *add_thread(struct ks_perf_threads *threads, int32_t pid, int32_t tid,
					 const struct ks_name *name)
{
	struct ks_perf_thread *thread = calloc(1, sizeof(*thread));

	if (!thread)
		return NULL;
	*thread = (struct ks_perf_thread){ .pid = pid, .tid = tid, .main = thread };
	thread->serial = ++threads->last_serial;
	thread->comm.serial = ++threads->last_serial;
	thread->comm.name = name ? name : placeholder_name(threads, tid);
	thread->exec_comm = thread->comm;
	if (thread->comm.name && ks_table_set(&threads->by_tid, (uint32_t)tid, thread))
		return thread;
	free(thread);
	return NULL;
}

struct ks_perf_thread *ks_perf_threads_introduce(struct ks_perf_threads *threads, int32_t pid,
						 int32_t tid, const struct ks_name *name)
{
	struct ks_perf_thread *thread = ks_table_find(&threads->by_tid, (uint32_t)tid);
	struct ks_perf_thread *leader;

	if (!thread && !(thread = add_thread(threads, pid, tid, name)))
		return NULL;
	thread->pid = pid;
	/* A task that has been reaped is sampled with tid -1, whichever process it was in. */
	if (pid == tid || pid == -1 || tid == -1 || thread->other_threads)
		return thread;
	leader = ks_table_find(&threads->by_tid, (uint32_t)pid);
	if (!leader && !(leader = add_thread(threads, pid, pid, NULL)))
		return NULL;
	thread->main = leader->main;
	thread->main->other_threads++;
	return thread;
}

struct ks_error *ks_perf_threads_fork(struct ks_perf_threads *threads,
				      const struct ks_perf_fork *fork)
{
	struct ks_perf_thread *thread = ks_table_find(&threads->by_tid, (uint32_t)fork->tid);
	struct ks_perf_thread *parent;
	const struct ks_name *name;

	if (fork->tid == fork->parent_tid)
		return NULL;
	if (thread)
		forget(threads, thread);
	/* The parent's tid may be left from another process, whose exit was lost. */
	parent = ks_table_find(&threads->by_tid, (uint32_t)fork->parent_tid);
	if (parent && parent->pid != fork->parent_pid && parent->pid != -1)
		forget(threads, parent);
	KS_TRY_ALLOC(parent = ks_perf_threads_get(threads, fork->parent_pid, fork->parent_tid));
	name = parent->names_given ? parent->comm.name : NULL;
	/* It exists again if it has just been added as the parent's main thread. */
	KS_TRY_ALLOC(thread = ks_perf_threads_introduce(threads, fork->pid, fork->tid, name));
	if (name)
		set_name(threads, thread, name, fork->time, false);
	if (fork->inherits_maps && thread->main == thread && parent->main != thread)
		ks_address_space_copy(&thread->space, threads->mappings, &parent->main->space);
	return NULL;
}

void ks_perf_threads_exit(struct ks_perf_threads *threads, int32_t tid)
{
	int32_t *slot = &threads->exits[threads->exit_count++ % KS_PERF_REMEMBERED_EXITS];
	struct ks_perf_thread *thread = ks_table_find(&threads->by_tid, (uint32_t)*slot);

	if (threads->exit_count > KS_PERF_REMEMBERED_EXITS && thread && thread->has_exited) {
		thread->is_expired = true;
		if (!thread->other_threads)
			forget(threads, thread);
	}
	*slot = tid;
	thread = ks_table_find(&threads->by_tid, (uint32_t)tid);
	if (thread)
		thread->has_exited = true;
}
