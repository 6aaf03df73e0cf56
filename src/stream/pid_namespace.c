#include "stream/pid_namespace.h"

struct thread {
	int32_t kernel_tid;
	int32_t pid;
	int32_t tid;
};

struct ks_pid_namespace {
	struct ks_catalog *catalog;
	struct ks_source *const *sources;
	struct ks_tasks *tasks;
	struct ks_table by_kernel_tid;
	struct ks_table by_tid; /* see key_of() */
	struct ks_arena arena;
};

KS_DEFINE_AUTO(ks_pid_namespace)

struct ks_error *ks_pid_namespace_create(struct ks_catalog *catalog,
					 struct ks_source *const *sources,
					 struct ks_pid_namespace **created)
{
	KS_AUTO(ks_pid_namespace) *self = calloc(1, sizeof(*self));

	KS_TRY_ALLOC(self);
	self->catalog = catalog;
	self->sources = sources;
	KS_TRY(ks_tasks_create(catalog, true, &self->tasks));
	*created = KS_STEAL(self);
	return NULL;
}

void ks_pid_namespace_destroy(struct ks_pid_namespace *self)
{
	if (!self)
		return;
	ks_tasks_destroy(self->tasks);
	ks_table_deinit(&self->by_kernel_tid);
	ks_table_deinit(&self->by_tid);
	ks_arena_deinit(&self->arena);
	free(self);
}

static bool concerns(const struct ks_pid_namespace *self, const struct ks_record *record)
{
	return ks_is_from_pid_namespace(self->catalog, self->sources, record);
}

/* Each input may be from another namespace. */
static uint64_t key_of(const struct ks_record *record)
{
	return (uint64_t)record->instance << 32 | (uint32_t)record->tid;
}

static struct ks_error *learn(struct ks_pid_namespace *self, const struct ks_record *event)
{
	int32_t kernel_tid = ks_record_common_pid(event);
	struct thread *thread = ks_table_find(&self->by_kernel_tid, (uint32_t)kernel_tid);

	if (!thread) {
		KS_TRY_ALLOC(thread = ks_arena_alloc(&self->arena, sizeof(*thread)));
		KS_TRY_ALLOC(ks_table_set(&self->by_kernel_tid, (uint32_t)kernel_tid, thread));
	}
	*thread = (struct thread){ kernel_tid, event->pid, event->tid };
	KS_TRY_ALLOC(ks_table_set(&self->by_tid, key_of(event), thread));
	return NULL;
}

struct ks_error *ks_pid_namespace_learn(struct ks_pid_namespace *self, const struct ks_batch *batch)
{
	for (const struct ks_record *at = batch->records; at < batch->records + batch->count; at++)
		if (at->kind == KS_RECORD_EVENT && at->type->common_pid && at->tid >= 0 &&
		    concerns(self, at))
			KS_TRY(learn(self, at));
	return NULL;
}

struct ks_error *ks_pid_namespace_translate_event(struct ks_pid_namespace *self,
						  struct ks_record *event)
{
	bool is_outside = event->tid == 0;
	const struct ks_name *comm;

	if (!concerns(self, event))
		return NULL;
	event->tid = ks_record_common_pid(event);
	KS_TRY(ks_tasks_follow(self->tasks, event->type,
			       (struct ks_bytes){ event->payload, event->size }, event->tid,
			       &comm));
	if (is_outside)
		event->comm = comm;
	return NULL;
}

bool ks_pid_namespace_translate_record(const struct ks_pid_namespace *self,
				       struct ks_record *record)
{
	const struct thread *thread = ks_table_find(&self->by_tid, key_of(record));

	if (record->tid <= 0 || !concerns(self, record))
		return true;
	if (thread && thread->tid == record->tid) {
		record->tid = thread->kernel_tid;
		return true;
	}
	/* A switch-in says no more than that a run began, which the thread's next event shows. */
	if (record->kind == KS_RECORD_SWITCH && record->task_switch->is_out)
		ks_notes_add(&self->catalog->notes, KS_NOTE_WARNING,
			     "%s: some switch records are left out, because no tracepoint has told "
			     "the kernel's id of their thread; record sched:sched_switch too",
			     self->catalog->instances.items[record->instance]->input->path);
	return false;
}

void ks_pid_namespace_translate_span(const struct ks_pid_namespace *self, struct ks_record *span)
{
	const struct thread *thread =
		ks_table_find(&self->by_kernel_tid, (uint32_t)ks_record_common_pid(span));

	if (!concerns(self, span))
		return;
	span->pid = thread ? thread->pid : -1;
	span->tid = thread ? thread->tid : -1;
}
