/* span:thread: its fields, and the events that it is made from. */
#include "stream/spans/kinds.h"
#include "stream/spans/threads/followers.h"

static const struct ks_field_description fields[] = {
	{ "state", KS_CHAR, 16 },	 { "waker_pid", KS_S32, 0 },
	{ "waker_context", KS_CHAR, 8 }, { "blocked_in", KS_CHAR, KS_DYNAMIC_LENGTH },
	{ "wakeup_event", KS_CHAR, 20 }, { "waker_cpu", KS_S32, 0 },
	{ "prio", KS_S32, 0 },		 { "waker_comm", KS_CHAR, KS_DYNAMIC_LENGTH },
	{ "is_guess", KS_U8, 0 },
};

static struct ks_error *follow_other(struct ks_pairer *pairer, const struct ks_record *record)
{
	struct ks_tracker *self = (struct ks_tracker *)pairer;

	if (record->kind == KS_RECORD_SWITCH)
		return ks_follow_switch_record(self, record);
	if (record->kind == KS_RECORD_THREAD)
		return ks_tracker_note_process(self, record);
	return ks_follow_exit_record(self, record);
}

static const char *word(size_t field, size_t index)
{
	if (field == STATE_NAME && index < KS_TASK_DEAD - KS_TASK_RUNNING)
		return ks_task_state_name(KS_TASK_RUNNING + index);
	return field == WAKER_CONTEXT ? ks_context_word(index) : NULL;
}

#define WAKEUP_FIELDS                                          \
	{                                                      \
		"pid", "$comm", "?common_flags", "?target_cpu" \
	}

static const struct ks_ingredient ingredients[] = {
	{ "sched:sched_switch",
	  { "prev_pid", "$prev_comm", "prev_state", "next_pid", "$next_comm", "?prev_prio",
	    "?next_prio" },
	  ks_follow_switch,
	  KS_READS_CALLCHAIN },
	{ "sched:sched_waking", WAKEUP_FIELDS, ks_follow_waking,
	  KS_LENDS_CALLCHAIN | KS_READS_CONTEXT },
	{ "sched:sched_wakeup", WAKEUP_FIELDS, ks_follow_wakeup,
	  KS_LENDS_CALLCHAIN | KS_READS_CONTEXT },
	{ "sched:sched_wakeup_new", WAKEUP_FIELDS, ks_follow_first_wakeup, KS_LENDS_CALLCHAIN },
	{ "sched:sched_process_fork", { "child_pid" }, ks_follow_birth, KS_IS_ALTERNATIVE },
	{ "task:task_newtask", { "pid" }, ks_follow_birth, KS_IS_ALTERNATIVE },
	{ "sched:sched_process_exec", { "pid", "old_pid" }, ks_follow_exec, 0 },
	{ 0 },
};

const struct ks_span_kind ks_thread_spans = {
	.name = "thread",
	.fields = fields,
	.field_count = KS_COUNT(fields),
	.ingredients = ingredients,
	.remembers_keys = true,
	.skips_copies = true,
	.pairer_size = sizeof(struct ks_tracker),
	.other_kinds = KS_RECORD_BIT(KS_RECORD_SWITCH) | KS_RECORD_BIT(KS_RECORD_EXIT) |
		       KS_RECORD_BIT(KS_RECORD_THREAD),
	.follow_other = follow_other,
	.cut = ks_tracker_cut,
	.deinit = ks_tracker_deinit,
	.word = word,
};
