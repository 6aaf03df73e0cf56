#include "stream/spans/threads/followers.h"

struct ks_error *ks_follow_birth(struct ks_pairer *pairer, struct ks_span_event event)
{
	struct ks_tracker *self = (struct ks_tracker *)pairer;
	struct ks_open_span *thread;

	KS_TRY(ks_tracker_find_or_add(self, (int32_t)ks_span_integer(event, 0), event.record,
				      &thread));
	thread->lacks_end = true;
	return ks_tracker_end_life(self, thread);
}

struct ks_error *ks_follow_exec(struct ks_pairer *pairer, struct ks_span_event event)
{
	struct ks_tracker *self = (struct ks_tracker *)pairer;
	int32_t tid = (int32_t)ks_span_integer(event, 0);
	int32_t old_tid = (int32_t)ks_span_integer(event, 1);
	struct ks_open_span *thread = tid && tid != old_tid ? ks_tracker_find(self, old_tid) : NULL;
	struct ks_tracked_cpu *cpu;

	if (!thread)
		return NULL;
	KS_TRY(ks_tracker_end_life(self, thread));
	KS_TRY(ks_tracker_cpu(self, event.record, &cpu));
	cpu->tid = tid;
	KS_TRY(ks_tracker_meet(self, tid, event.record, &thread));
	if (ks_state_of(thread) == KS_TASK_RUNNING && thread->owner.cpu == event.record->cpu)
		return NULL;
	KS_TRY(ks_tracker_lose_track(self, thread));
	return ks_tracker_begin(self, thread, KS_TASK_RUNNING, event.record);
}

struct ks_error *ks_follow_exit_record(struct ks_tracker *self, const struct ks_record *record)
{
	struct ks_open_span *thread =
		self->is_system_wide ? NULL : ks_tracker_find(self, record->tid);

	if (!thread)
		return NULL;
	thread->lacks_end |= ks_state_of(thread) != KS_TASK_RUNNING;
	return ks_tracker_end_life(self, thread);
}
