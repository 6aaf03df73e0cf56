#include "stream/spans/threads/followers.h"

static const char *const scheduler_functions[] = {
	"schedule*", "__schedule*", "io_schedule*", "*rt_mutex_schedule", "__switch_to", NULL,
};

static struct ks_error *switch_out(struct ks_tracker *self, struct ks_open_span *thread,
				   enum ks_task_state state, const struct ks_tracked_cpu *cpu,
				   const struct ks_record *record)
{
	if (ks_state_of(thread) == KS_TASK_RUNNING && thread->owner.cpu != record->cpu) {
		/* If the CPUs' clocks disagree, its next switch-in has come first. */
		if (cpu->tid == thread->owner.tid)
			return NULL;
		thread->lacks_start = true;
	}
	KS_TRY(ks_tracker_prove_running(self, thread, cpu, record));
	thread->values[LEAVES_UNSEEN].number = false;
	if (state == KS_TASK_DEAD)
		return ks_tracker_end_life(self, thread);
	KS_TRY(ks_tracker_emit(self, thread));
	KS_TRY(ks_tracker_begin(self, thread, state, record));
	if (state != KS_TASK_PREEMPTED && record->callchain)
		thread->values[BLOCKED_IN].text =
			ks_first_caller(record->callchain, scheduler_functions, &self->verdicts);
	return NULL;
}

/* For a thread that is switched in after it was lost track of, and was not woken meanwhile. */
static void guess_wait(struct ks_tracker *self, struct ks_open_span *thread)
{
	const char *state = thread->values[STATE_NAME].text;
	const char *wakeup = thread->values[WAKEUP_EVENT].text;
	bool was_running = state == ks_task_state_name(KS_TASK_RUNNING) ||
			   state == ks_task_state_name(KS_TASK_PREEMPTED);

	if (!self->has_wakeups)
		ks_tracker_set_state(self, thread, KS_TASK_SLEEPING);
	else
		ks_tracker_set_state(self, thread,
				     was_running ? KS_TASK_PREEMPTED : KS_TASK_RUNNABLE);
	if (wakeup && strcmp(wakeup, "sched_wakeup_new") == 0)
		thread->values[WAKEUP_EVENT].text = wakeup;
}

static struct ks_error *switch_in(struct ks_tracker *self, struct ks_open_span *thread,
				  const struct ks_record *record)
{
	enum ks_task_state state = ks_state_of(thread);

	/* Before a thread's first span there is nothing to say: it may not have existed. */
	if (state == KS_TASK_UNKNOWN && thread->values[STATE_NAME].text)
		guess_wait(self, thread);
	if (state == KS_TASK_RUNNING)
		thread->values[LEAVES_UNSEEN].number = thread->lacks_end = true;
	else if (state < KS_TASK_SLEEPING)
		thread->owner.cpu = record->cpu;
	else
		ks_set_waker(thread, ks_early_waker_of(thread));
	thread->values[EARLY_WAKER].number = 0;
	KS_TRY(ks_tracker_emit(self, thread));
	return ks_tracker_begin(self, thread, KS_TASK_RUNNING, record);
}

struct ks_error *ks_follow_switch(struct ks_pairer *pairer, struct ks_span_event event)
{
	struct ks_tracker *self = (struct ks_tracker *)pairer;
	const struct ks_record *record = event.record;
	int32_t previous = (int32_t)ks_span_integer(event, PREV_PID);
	int32_t next = (int32_t)ks_span_integer(event, NEXT_PID);
	struct ks_open_span *thread;
	struct ks_tracked_cpu *cpu;

	if (self->switch_type != record->type)
		KS_TRY(ks_state_bits_init(&self->bits, record->type, event.fields[PREV_STATE]));
	self->switch_type = record->type;
	self->is_system_wide |= !previous;
	KS_TRY(ks_tracker_cpu(self, record, &cpu));
	KS_TRY(ks_tracker_check_cpu(self, cpu, previous, record));
	if (previous) {
		uint64_t state = (uint64_t)ks_span_integer(event, PREV_STATE);

		KS_TRY(ks_tracker_mention(self, event, PREV_PID, &thread));
		thread->values[PRIO].number = ks_span_integer_or(event, PREV_PRIO, NO_PRIO);
		if (record->tid == previous && record->pid > 0)
			thread->owner.pid = record->pid;
		KS_TRY(switch_out(self, thread, ks_task_state(&self->bits, state), cpu, record));
	}
	*cpu = (struct ks_tracked_cpu){ next, true, record->ts };
	if (!next)
		return NULL;
	KS_TRY(ks_tracker_find_or_add(self, next, record, &thread));
	/* A wait keeps the name with which its thread was woken. */
	if (ks_state_of(thread) != KS_TASK_RUNNABLE)
		KS_TRY(ks_tracker_take_name(self, thread, event, NEXT_PID));
	thread->values[PRIO].number = ks_span_integer_or(event, NEXT_PRIO, NO_PRIO);
	KS_TRY(switch_in(self, thread, record));
	return ks_tracker_take_name(self, thread, event, NEXT_PID);
}

struct ks_error *ks_follow_switch_record(struct ks_tracker *self, const struct ks_record *record)
{
	const struct ks_switch *detail = record->task_switch;
	struct ks_open_span *thread = ks_tracker_find(self, record->tid);
	bool has_exited = !thread && ks_open_spans_know(&self->pairer.open, (uint32_t)record->tid);
	struct ks_tracked_cpu *cpu;

	if (record->tid <= 0 || (detail->is_out && (self->switch_type || has_exited)))
		return NULL;
	KS_TRY(ks_tracker_cpu(self, record, &cpu));
	KS_TRY(ks_tracker_check_cpu(self, cpu, record->tid, record));
	KS_TRY(ks_tracker_meet(self, record->tid, record, &thread));
	if (detail->is_out)
		KS_TRY(switch_out(self, thread,
				  detail->is_preempted ? KS_TASK_PREEMPTED : KS_TASK_SLEEPING, cpu,
				  record));
	else if (ks_state_of(thread) != KS_TASK_RUNNING || thread->owner.cpu != record->cpu)
		KS_TRY(switch_in(self, thread, record));
	*cpu = (struct ks_tracked_cpu){ detail->is_out ? 0 : record->tid, true, record->ts };
	return NULL;
}
