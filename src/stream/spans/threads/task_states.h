/* What sched_switch's prev_state means. Its bits differ from kernel to kernel. */
#pragma once

#include "kstrace/model/event_type.h"

enum ks_task_state {
	KS_TASK_UNKNOWN,
	KS_TASK_RUNNING,
	KS_TASK_RUNNABLE,
	KS_TASK_PREEMPTED,
	KS_TASK_SLEEPING,
	KS_TASK_UNINTERRUPTIBLE,
	KS_TASK_IDLE,
	KS_TASK_STOPPED,
	KS_TASK_DEAD,
	KS_TASK_STATES,
};

struct ks_state_bits {
	uint64_t masks[KS_TASK_STATES];
};

/* Takes them from the print format, or else takes those of Linux 4.14 and later. */
struct ks_error *ks_state_bits_init(struct ks_state_bits *bits, const struct ks_event_type *type,
				    const struct ks_field *prev_state);

static inline enum ks_task_state ks_task_state(const struct ks_state_bits *bits, uint64_t value)
{
	/* From the last, because an older kernel's idle state has the bit of D too. */
	for (enum ks_task_state state = KS_TASK_DEAD; state > KS_TASK_PREEMPTED; state--)
		if (value & bits->masks[state])
			return state;
	return KS_TASK_PREEMPTED;
}

const char *ks_task_state_name(enum ks_task_state state);
