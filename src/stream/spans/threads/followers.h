/* What each event does to the threads. */
#pragma once

#include "stream/spans/threads/tracker.h"

/* The order in which kind.c names the fields of a switch, and of a wakeup. */
enum {
	PREV_PID,
	PREV_COMM,
	PREV_STATE,
	NEXT_PID,
	NEXT_COMM,
	PREV_PRIO,
	NEXT_PRIO
};

enum {
	WOKEN_PID,
	WOKEN_COMM,
	COMMON_FLAGS,
	TARGET_CPU
};

/* switches.c */
ks_span_follower ks_follow_switch;

/* perf's own records. sched_switch comes before them and tells more, where it was recorded. */
struct ks_error *ks_follow_switch_record(struct ks_tracker *self, const struct ks_record *record);

/* wakeups.c */
ks_span_follower ks_follow_waking;
ks_span_follower ks_follow_wakeup;
ks_span_follower ks_follow_first_wakeup;

/* lives.c. At a birth, whatever had the tid before has gone unseen. */
ks_span_follower ks_follow_birth;

/* A thread other than the main one takes the process's id when it calls exec. */
ks_span_follower ks_follow_exec;

/* A per-task recording stops at the exit, before the thread's last switch. */
struct ks_error *ks_follow_exit_record(struct ks_tracker *self, const struct ks_record *record);
