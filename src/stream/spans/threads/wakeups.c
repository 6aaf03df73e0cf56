#include "stream/spans/threads/followers.h"

/* Where the switches are not all there, a wakeup still shows that its waker runs. */
static struct ks_error *note_waker(struct ks_tracker *self, const struct ks_record *record)
{
	int32_t tid = ks_record_common_pid(record);
	struct ks_open_span *waker;
	struct ks_tracked_cpu *cpu;

	KS_TRY(ks_tracker_cpu(self, record, &cpu));
	if (!tid || (cpu->is_known && (self->is_system_wide || cpu->tid == tid)))
		return NULL;
	KS_TRY(ks_tracker_check_cpu(self, cpu, tid, record));
	KS_TRY(ks_tracker_meet(self, tid, record, &waker));
	KS_TRY(ks_tracker_prove_running(self, waker, cpu, record));
	cpu->tid = tid;
	return NULL;
}

static struct ks_waker waker_of(struct ks_span_event event)
{
	uint64_t flags = (uint64_t)ks_span_integer_or(event, COMMON_FLAGS, 0);

	return (struct ks_waker){ ks_pack_waker(event.record->cpu,
						ks_record_common_pid(event.record),
						ks_context_level(flags)),
				  event.record->comm->text };
}

static struct ks_error *make_runnable(struct ks_tracker *self, struct ks_open_span *thread,
				      struct ks_waker waker, struct ks_span_event event)
{
	int64_t target = ks_span_integer_or(event, TARGET_CPU, KS_NO_CPU);

	KS_TRY(ks_tracker_begin(self, thread, KS_TASK_RUNNABLE, event.record));
	ks_set_waker(thread, waker);
	thread->values[WAKEUP_EVENT].text = event.record->type->name;
	if (target >= 0 && target < KS_MAX_CPUS)
		thread->owner.cpu = (int32_t)target;
	return NULL;
}

/* Then it has run and slept since its last wakeup, although the trace does not show that. */
static bool is_woken_again(const struct ks_open_span *thread, const struct ks_record *wakeup,
			   bool is_waking)
{
	if (ks_state_of(thread) == KS_TASK_RUNNING)
		return thread->values[LEAVES_UNSEEN].number;
	return ks_state_of(thread) == KS_TASK_RUNNABLE &&
	       (is_waking || thread->values[WAKEUP_EVENT].text == wakeup->type->name);
}

/*
 * sched_waking can find a thread that is about to sleep still on its CPU. If the thread sleeps all
 * the same, sched_wakeup follows, perhaps in an interrupt that only passes the wakeup on.
 */
static struct ks_error *wake(struct ks_tracker *self, struct ks_span_event event, bool is_waking)
{
	struct ks_open_span *thread;
	struct ks_waker waker = waker_of(event);
	struct ks_waker early_waker;

	self->has_wakeups = true;
	KS_TRY(note_waker(self, event.record));
	if (!ks_span_integer(event, WOKEN_PID))
		return NULL;
	KS_TRY(ks_tracker_mention(self, event, WOKEN_PID, &thread));
	early_waker = ks_early_waker_of(thread);
	thread->values[EARLY_WAKER_COMM].text = waker.comm;
	thread->values[EARLY_WAKER].number =
		is_waking && ks_state_of(thread) == KS_TASK_RUNNING ? waker.id : 0;
	if (ks_state_of(thread) == KS_TASK_UNKNOWN)
		ks_tracker_set_state(self, thread, KS_TASK_SLEEPING);
	if (is_woken_again(thread, event.record, is_waking)) {
		thread->lacks_end = true;
		thread->values[EARLY_WAKER].number = 0;
		KS_TRY(ks_tracker_emit(self, thread));
		return make_runnable(self, thread, waker, event);
	}
	if (ks_state_of(thread) < KS_TASK_SLEEPING)
		return NULL;
	if (early_waker.id && !is_waking)
		waker = early_waker;
	ks_set_waker(thread, waker);
	thread->values[WAKEUP_EVENT].text = event.record->type->name;
	KS_TRY(ks_tracker_emit(self, thread));
	return make_runnable(self, thread, waker, event);
}

struct ks_error *ks_follow_waking(struct ks_pairer *pairer, struct ks_span_event event)
{
	return wake((struct ks_tracker *)pairer, event, true);
}

struct ks_error *ks_follow_wakeup(struct ks_pairer *pairer, struct ks_span_event event)
{
	return wake((struct ks_tracker *)pairer, event, false);
}

struct ks_error *ks_follow_first_wakeup(struct ks_pairer *pairer, struct ks_span_event event)
{
	struct ks_tracker *self = (struct ks_tracker *)pairer;
	struct ks_open_span *thread;

	KS_TRY(note_waker(self, event.record));
	if (!ks_span_integer(event, WOKEN_PID))
		return NULL;
	KS_TRY(ks_follow_birth(pairer, event));
	KS_TRY(ks_tracker_mention(self, event, WOKEN_PID, &thread));
	return make_runnable(self, thread, waker_of(event), event);
}
