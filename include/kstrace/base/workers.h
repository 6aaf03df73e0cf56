/*
 * A pool of threads that run jobs for the two threads of a pass. A thread starts only when a job
 * finds none idle. Whoever waits for a job that has not begun runs it, so no result depends on how
 * many threads there are, or on whether any could be started.
 */
#pragma once

#include <stdbool.h>

#include "kstrace/base/error.h"

#define KS_MAX_WORKERS 62

struct ks_workers;

/* Zero it and set `run`. Within one pool, only one thread may submit jobs with the same `run`. */
struct ks_job {
	/* `thread` is 0 for the job's owner, and from 1 to ks_workers_count() for a worker. */
	void (*run)(struct ks_job *job, size_t thread);

	/* The pool's own. */
	struct ks_job *next;
	bool is_queued;
	bool is_running;
};

/*
 * One worker for each core after the second, by KSTRACE_THREADS or else by the affinity mask. It
 * leaves `*workers` NULL if that makes none.
 */
struct ks_error *ks_workers_create(struct ks_workers **workers);

/* Every job must have been finished or cancelled. Takes NULL. */
void ks_workers_destroy(struct ks_workers *workers);

/* 0 for NULL. */
size_t ks_workers_count(const struct ks_workers *workers);

void ks_workers_submit(struct ks_workers *workers, struct ks_job *job);

/* Returns when the job has run, or at once if it was never submitted. */
void ks_workers_finish(struct ks_workers *workers, struct ks_job *job);

/* Likewise, but a job that has not begun never runs. */
void ks_workers_cancel(struct ks_workers *workers, struct ks_job *job);

/* Calls `run` once for each index below `count`, in any order, also on this thread. */
void ks_workers_for_each(struct ks_workers *workers, size_t count,
			 void (*run)(void *context, size_t index), void *context);
