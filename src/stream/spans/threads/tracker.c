#include "stream/spans/threads/tracker.h"

#include "kstrace/source/source.h"

#define SPANS_PER_STRAY_MISS 50

void ks_tracker_set_state(struct ks_tracker *self, struct ks_open_span *thread,
			  enum ks_task_state state)
{
	if (thread->is_parked)
		ks_open_spans_unpark(&self->pairer.open, thread);
	thread->values[STATE].number = state;
	thread->values[STATE_NAME].text = ks_task_state_name(state);
	thread->values[BLOCKED_IN].text = thread->values[WAKEUP_EVENT].text = NULL;
	ks_set_waker(thread, (struct ks_waker){ 0 });
}

/* A recording of all tasks also misses a few switches, as its CPUs start and stop one by one. */
static bool lacks_switches(const struct ks_tracker *self)
{
	if (self->phase == AT_END && !self->switch_type && !self->complete_spans)
		return true;
	return self->misses >
	       (self->is_system_wide ? self->complete_spans / SPANS_PER_STRAY_MISS : 0);
}

/* It moves to each CPU to start and stop the recording there, so its own switches are missed. */
static bool is_perf(const struct ks_open_span *thread)
{
	const struct ks_name *comm = thread->owner.comm;

	return comm && comm->size == strlen("perf") && strcmp(comm->text, "perf") == 0;
}

/* An incomplete span's state is certain only if nothing but the trace's start or end cuts it. */
static bool judge_incomplete(struct ks_tracker *self, const struct ks_open_span *thread)
{
	if ((thread->lacks_start && thread->start > self->pairer.known_since) ||
	    (thread->lacks_end && self->phase == FOLLOWING)) {
		self->misses += self->phase == FOLLOWING && !is_perf(thread);
		return true;
	}
	return self->phase == AT_GAP || (thread->lacks_start && self->has_gaps) ||
	       lacks_switches(self);
}

static struct ks_error *report_wait(struct ks_tracker *self, int32_t tid, uint64_t start,
				    bool has_end)
{
	struct ks_wait wait = { sizeof(wait), has_end, start };

	return ks_span_output_add_copy(
		self->pairer.output, &(struct ks_record){ .ts = self->pairer.now,
							  .wait = &wait,
							  .cpu = KS_NO_CPU,
							  .tid = tid,
							  .instance = self->pairer.instance->index,
							  .kind = KS_RECORD_WAIT });
}

/* An incomplete span without a length says nothing, unless it stands for a wakeup that was lost. */
struct ks_error *ks_tracker_emit(struct ks_tracker *self, struct ks_open_span *thread)
{
	bool is_complete = ks_span_is_complete(thread);

	if (thread->is_parked || (!is_complete && thread->start >= self->pairer.now &&
				  (thread->lacks_end || ks_state_of(thread) != KS_TASK_RUNNABLE)))
		return NULL;
	self->complete_spans += is_complete;
	thread->values[IS_GUESS].number = !is_complete && judge_incomplete(self, thread);
	if (!thread->values[IS_GUESS].number && ks_state_of(thread) != KS_TASK_RUNNING)
		self->pairer.doubts.last_wait_end = self->pairer.now;
	if (KS_UNLIKELY(self->pairer.reports_waits) && ks_state_of(thread) == KS_TASK_RUNNABLE)
		KS_TRY(report_wait(self, thread->owner.common_pid, thread->start,
				   !thread->lacks_end));
	return ks_pairer_emit(&self->pairer, thread);
}

struct ks_error *ks_tracker_begin(struct ks_tracker *self, struct ks_open_span *thread,
				  enum ks_task_state state, const struct ks_record *record)
{
	ks_tracker_set_state(self, thread, state);
	thread->owner.cpu = record->cpu;
	return ks_pairer_restart(&self->pairer, thread, record);
}

static void park(struct ks_tracker *self, struct ks_open_span *thread, uint64_t since)
{
	ks_open_spans_park(&self->pairer.open, thread);
	thread->values[STATE].number = KS_TASK_UNKNOWN;
	thread->values[EARLY_WAKER].number = 0;
	thread->start = since;
	thread->lacks_start = true;
	thread->lacks_end = false;
}

struct ks_error *ks_tracker_lose_track(struct ks_tracker *self, struct ks_open_span *thread)
{
	if (thread->is_parked)
		return NULL;
	thread->lacks_end = true;
	KS_TRY(ks_tracker_emit(self, thread));
	park(self, thread, self->pairer.now);
	return NULL;
}

struct ks_error *ks_tracker_end_life(struct ks_tracker *self, struct ks_open_span *thread)
{
	KS_TRY(ks_tracker_emit(self, thread));
	ks_open_spans_remove(&self->pairer.open, thread, true);
	return NULL;
}

struct ks_error *ks_tracker_note_process(struct ks_tracker *self, const struct ks_record *record)
{
	int32_t *pid = ks_table_find(&self->process_by_tid, (uint32_t)record->tid);

	if (record->pid <= 0 || (!pid && record->pid == record->tid))
		return NULL;
	if (!pid) {
		KS_TRY_ALLOC(pid = ks_arena_alloc(&self->processes, sizeof(*pid)));
		KS_TRY_ALLOC(ks_table_set(&self->process_by_tid, (uint32_t)record->tid, pid));
	}
	*pid = record->pid;
	return NULL;
}

/* A thread waits for a CPU before any event of its own can tell its process. */
static int32_t process_of(const struct ks_tracker *self, int32_t tid,
			  const struct ks_record *record)
{
	const int32_t *pid = ks_table_find(&self->process_by_tid, (uint32_t)tid);
	const struct ks_input *input =
		self->pairer.catalog->instances.items[record->instance]->input;
	const struct ks_source *source = self->pairer.sources[input->index];

	if (pid)
		return *pid;
	return source->find_process ? source->find_process(source, tid) : tid;
}

struct ks_error *ks_tracker_find_or_add(struct ks_tracker *self, int32_t tid,
					const struct ks_record *record,
					struct ks_open_span **thread)
{
	struct ks_pairer *pairer = &self->pairer;
	bool is_reused;

	if (!(*thread = ks_tracker_find(self, tid))) {
		is_reused = ks_open_spans_know(&pairer->open, (uint32_t)tid);
		KS_TRY(ks_pairer_add(pairer, (uint32_t)tid, thread));
		(*thread)->owner =
			(struct ks_span_owner){ NULL, record->cpu, process_of(self, tid, record),
						tid, tid };
		(*thread)->values[PRIO].number = NO_PRIO;
		park(self, *thread, is_reused ? pairer->now : pairer->known_since);
	}
	if ((*thread)->is_parked) {
		(*thread)->record_key = record->key;
		(*thread)->verdict = pairer->verdict;
	}
	return NULL;
}

struct ks_error *ks_tracker_mention(struct ks_tracker *self, struct ks_span_event event,
				    size_t pid_field, struct ks_open_span **thread)
{
	KS_TRY(ks_tracker_find_or_add(self, (int32_t)ks_span_integer(event, pid_field),
				      event.record, thread));
	return ks_tracker_take_name(self, *thread, event, pid_field);
}

struct ks_error *ks_tracker_meet(struct ks_tracker *self, int32_t tid,
				 const struct ks_record *record, struct ks_open_span **thread)
{
	KS_TRY(ks_tracker_find_or_add(self, tid, record, thread));
	(*thread)->owner.comm = record->comm;
	if (record->pid > 0)
		(*thread)->owner.pid = record->pid;
	return NULL;
}

/* What other CPUs have lost does not hide a switch on this one. */
static uint64_t start_of_first_run(const struct ks_tracker *self, const struct ks_open_span *thread,
				   const struct ks_tracked_cpu *cpu)
{
	bool is_held_by_gap = self->has_gaps && thread->start == self->pairer.known_since;

	return KS_MAX(is_held_by_gap && !cpu->tid ? self->known_since : thread->start, cpu->since);
}

struct ks_error *ks_tracker_prove_running(struct ks_tracker *self, struct ks_open_span *thread,
					  const struct ks_tracked_cpu *cpu,
					  const struct ks_record *record)
{
	enum ks_task_state state = ks_state_of(thread);

	if (state == KS_TASK_RUNNING)
		return NULL;
	if (state == KS_TASK_UNKNOWN || state == KS_TASK_RUNNABLE) {
		thread->lacks_start = true;
		/* Only a thread that has had no span can begin later without leaving a hole. */
		if (state == KS_TASK_UNKNOWN && !thread->values[STATE_NAME].text)
			thread->start = start_of_first_run(self, thread, cpu);
		ks_tracker_set_state(self, thread, KS_TASK_RUNNING);
		thread->owner.cpu = record->cpu;
		return NULL;
	}
	thread->lacks_end = true;
	KS_TRY(ks_tracker_emit(self, thread));
	KS_TRY(ks_tracker_begin(self, thread, KS_TASK_RUNNING, record));
	thread->lacks_start = true;
	return NULL;
}

struct ks_error *ks_tracker_check_cpu(struct ks_tracker *self, const struct ks_tracked_cpu *cpu,
				      int32_t tid, const struct ks_record *record)
{
	struct ks_open_span *thread =
		cpu->tid && cpu->tid != tid ? ks_tracker_find(self, cpu->tid) : NULL;

	if (!thread || ks_state_of(thread) != KS_TASK_RUNNING || thread->owner.cpu != record->cpu)
		return NULL;
	thread->values[LEAVES_UNSEEN].number = true;
	return ks_tracker_lose_track(self, thread);
}

struct ks_error *ks_tracker_cut(struct ks_pairer *pairer, const struct ks_record *gap)
{
	struct ks_tracker *self = (struct ks_tracker *)pairer;
	struct ks_open_span *newer;
	struct ks_tracked_cpu *cpu;

	self->phase = gap ? AT_GAP : AT_END;
	for (struct ks_open_span *thread = pairer->open.oldest; thread; thread = newer) {
		newer = thread->newer;
		if (!gap || gap->cpu == KS_NO_CPU || gap->cpu == thread->owner.cpu ||
		    ks_state_of(thread) != KS_TASK_RUNNING)
			KS_TRY(ks_tracker_lose_track(self, thread));
	}
	if (!gap)
		return NULL;
	self->phase = FOLLOWING;
	if (gap->cpu == KS_NO_CPU)
		self->known_since = pairer->now;
	else if (!self->has_gaps)
		self->known_since = pairer->known_since;
	self->has_gaps = true;
	KS_TRY(ks_tracker_cpu(self, gap, &cpu));
	*cpu = (struct ks_tracked_cpu){ .since = pairer->now };
	return pairer->reports_waits ? report_wait(self, 0, pairer->now, false) : NULL;
}

void ks_tracker_deinit(struct ks_pairer *pairer)
{
	struct ks_tracker *self = (struct ks_tracker *)pairer;

	free(self->cpus.items);
	ks_table_deinit(&self->verdicts);
	ks_table_deinit(&self->process_by_tid);
	ks_arena_deinit(&self->processes);
}
