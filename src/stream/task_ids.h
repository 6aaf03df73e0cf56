/* Looks at a pass's records for ids that do not mean what they seem to, and warns of them. */
#pragma once

#include "kstrace/stream/trace.h"

/* A zeroed one checks nothing. */
struct ks_task_id_check {
	struct ks_trace *trace;
	const struct ks_field **kernel_tids; /* by type index; NULL once its input is judged */
	size_t witness_count;		     /* of those that are not NULL */
	bool needs_processes;
};

/* `wants` is the sources' plan's. */
struct ks_error *ks_task_id_check_init(struct ks_task_id_check *check, struct ks_trace *trace,
				       const uint8_t *wants, bool needs_processes);
void ks_task_id_check_deinit(struct ks_task_id_check *check);

/* It sets the sources' `is_in_pid_namespace`, so it must see a batch before the span stage. */
void ks_task_id_check_run(struct ks_task_id_check *check, const struct ks_batch *batch);
