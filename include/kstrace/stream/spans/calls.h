/* Pairs the entries and returns of the function_graph tracer, task by task. */
#pragma once

#include "kstrace/model/catalog.h"
#include "kstrace/model/record.h"

/* The values are perf's. */
enum ks_call_flag {
	KS_CALL_NO_ENTRY = 1,
	KS_CALL_NO_RETURN = 2,
};

struct ks_function_call {
	struct ks_frame function;
	int64_t depth;	      /* as the kernel counted it */
	uint64_t entry_time;  /* without an entry, the return's */
	uint64_t return_time; /* without a return, that of the task's last entry or return */
	unsigned flags;

	/* These are the listener's, and begin as 0. */
	uint64_t id;
	uint64_t path_id;
	uint64_t thread_id;
	uint64_t comm_id;
	uint64_t sample_id;
};

/* Every call begins once and ends once, inside its caller, which is NULL for an outermost one. */
struct ks_call_listener {
	struct ks_error *(*begin)(struct ks_call_listener *listener, struct ks_function_call *call,
				  const struct ks_function_call *caller);
	struct ks_error *(*end)(struct ks_call_listener *listener, struct ks_function_call *call,
				struct ks_function_call *caller);
};

struct ks_calls;

struct ks_error *ks_calls_create(const struct ks_catalog *catalog,
				 struct ks_call_listener *listener, struct ks_calls **calls);
void ks_calls_destroy(struct ks_calls *calls);

/* Otherwise the first return tells that the trace has returns, and is not one of entries alone. */
void ks_calls_expect_returns(struct ks_calls *calls);

/* Otherwise a task has its calls in each instance anew. */
void ks_calls_join_instances(struct ks_calls *calls);

/* Takes events in time order, and ignores those of other tracers. */
struct ks_error *ks_calls_follow(struct ks_calls *calls, const struct ks_record *event);

/* Ends the calls that were open on the gap's CPU: the next return may be another call's. */
struct ks_error *ks_calls_note_gap(struct ks_calls *calls, const struct ks_record *gap);

/* Ends the calls that are still open. */
struct ks_error *ks_calls_finish(struct ks_calls *calls);
