#include "stream/spans/threads/task_states.h"

#include "kstrace/print/label_sets.h"

static const struct {
	const char *name;
	const char *letters; /* P is a parked kernel thread, and N a sleep that is no load */
} states[KS_TASK_STATES] = {
	[KS_TASK_RUNNING] = { "running", "" },
	[KS_TASK_RUNNABLE] = { "runnable", "" },
	[KS_TASK_PREEMPTED] = { "preempted", "" },
	[KS_TASK_SLEEPING] = { "sleeping", "SP" },
	[KS_TASK_UNINTERRUPTIBLE] = { "uninterruptible", "D" },
	[KS_TASK_IDLE] = { "idle", "IN" },
	[KS_TASK_STOPPED] = { "stopped", "Tt" },
	[KS_TASK_DEAD] = { "dead", "XZx" },
};

static const struct ks_label current_labels[] = {
	{ 0x01, "S" }, { 0x02, "D" }, { 0x04, "T" }, { 0x08, "t" },
	{ 0x10, "X" }, { 0x20, "Z" }, { 0x40, "P" }, { 0x80, "I" },
};

static void add_labels(struct ks_state_bits *bits, const struct ks_label *labels, size_t count)
{
	for (const struct ks_label *label = labels; label < labels + count; label++)
		for (size_t state = KS_TASK_SLEEPING; state < KS_TASK_STATES; state++)
			if (strlen(label->text) == 1 && strchr(states[state].letters, *label->text))
				bits->masks[state] |= label->value;
}

struct ks_error *ks_state_bits_init(struct ks_state_bits *bits, const struct ks_event_type *type,
				    const struct ks_field *prev_state)
{
	const struct ks_label_set *set;

	*bits = (struct ks_state_bits){ 0 };
	KS_TRY(ks_label_sets_get(type, &set));
	for (; set->field; set++)
		if (set->field == prev_state && set->are_flags)
			add_labels(bits, set->labels, set->count);
	if (!bits->masks[KS_TASK_SLEEPING])
		add_labels(bits, current_labels, KS_COUNT(current_labels));
	return NULL;
}

const char *ks_task_state_name(enum ks_task_state state)
{
	return states[state].name;
}
