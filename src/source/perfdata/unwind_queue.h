/*
 * Completes the callchains of one batch from their stack dumps, on workers if there are any. A job
 * has copies of the address spaces, so the reader can go on meanwhile. Only the reader's thread
 * opens binaries, in the order of the samples.
 */
#pragma once

#include "kstrace/base/cursor.h"
#include "kstrace/base/workers.h"
#include "kstrace/symbols/unwind.h"

struct ks_perf_unwind_queue;

/* `workers` may be NULL. NULL when memory runs out. */
struct ks_perf_unwind_queue *ks_perf_unwind_queue_create(struct ks_workers *workers,
							 struct ks_mapping_pool *mappings,
							 size_t max_depth);

/* These three take NULL. */
void ks_perf_unwind_queue_destroy(struct ks_perf_unwind_queue *queue);

/* Completes all the callchains that were added. */
struct ks_error *ks_perf_unwind_queue_flush(struct ks_perf_unwind_queue *queue);

/* Flushes. Also if that fails, the queue then refers to nothing in the batch. */
struct ks_error *ks_perf_unwind_queue_end_batch(struct ks_perf_unwind_queue *queue);

/*
 * Now or by the next flush, it replaces `*chain` with a longer one from the batch's arena. If the
 * stack is `in_file`, a worker reads it from there, which spares the caller a copy. Else it is
 * NULL.
 */
struct ks_error *ks_perf_unwind_queue_add(struct ks_perf_unwind_queue *queue,
					  const struct ks_stack_dump *dump,
					  const struct ks_cursor *in_file, struct ks_batch *batch,
					  const struct ks_callchain **chain);
