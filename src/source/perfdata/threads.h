/* Threads, their names and their processes' maps, as time goes on. */
#pragma once

#include "kstrace/model/record.h"
#include "kstrace/symbols/address_space.h"

/* A thread is still sampled for a moment after its exit, so the latest ones are remembered. */
#define KS_PERF_REMEMBERED_EXITS 8192

struct ks_perf_thread {
	int32_t pid;
	int32_t tid;
	struct ks_comm comm;
	struct ks_perf_thread *main;   /* itself, in a main thread */
	struct ks_address_space space; /* only a main thread has maps */
	struct ks_dso *jitdump;	       /* likewise; or NULL */
	uint64_t serial;
	struct ks_comm exec_comm;
	uint32_t names_given;
	uint32_t other_threads; /* the other threads that have this one as their main thread */
	bool has_exited;
	bool is_expired;  /* it exited long ago, and stays only for those threads */
	bool is_replaced; /* likewise, but its tid is another's by now */
};

struct ks_perf_threads {
	struct ks_names *names;
	struct ks_mapping_pool *mappings;
	struct ks_table by_tid;
	uint64_t last_serial;
	bool are_execs_marked;
	int32_t exits[KS_PERF_REMEMBERED_EXITS];
	uint64_t exit_count;
};

/* `threads` is zeroed. `names` and `mappings` outlive it. */
struct ks_error *ks_perf_threads_init(struct ks_perf_threads *threads, struct ks_names *names,
				      struct ks_mapping_pool *mappings, uint32_t input_index,
				      bool are_execs_marked);
void ks_perf_threads_deinit(struct ks_perf_threads *threads);

/* Adds a thread, or joins one that had no process to its own. `name` may be NULL. */
struct ks_perf_thread *ks_perf_threads_introduce(struct ks_perf_threads *threads, int32_t pid,
						 int32_t tid, const struct ks_name *name);

/* Finds the thread or adds it; NULL when memory runs out. */
static inline struct ks_perf_thread *ks_perf_threads_get(struct ks_perf_threads *threads,
							 int32_t pid, int32_t tid)
{
	struct ks_perf_thread *thread = ks_table_find(&threads->by_tid, (uint32_t)tid);

	if (KS_UNLIKELY(!thread || (thread->pid == -1 && pid != -1)))
		return ks_perf_threads_introduce(threads, pid, tid, NULL);
	return thread;
}

static inline struct ks_identity ks_perf_identity(const struct ks_perf_threads *threads,
						  const struct ks_perf_thread *thread)
{
	const struct ks_perf_thread *main_thread = thread->main;

	return (struct ks_identity){
		.thread = thread->serial,
		.main_thread = main_thread->serial,
		.comm = thread->comm,
		.exec_comm = threads->are_execs_marked ? main_thread->exec_comm : main_thread->comm,
	};
}

struct ks_error *ks_perf_threads_rename(struct ks_perf_threads *threads,
					struct ks_perf_thread *thread, struct ks_bytes name,
					uint64_t time, bool is_exec);

/* Renames it to ":TID", like a thread that was never named. */
struct ks_error *ks_perf_threads_forget_name(struct ks_perf_threads *threads,
					     struct ks_perf_thread *thread, uint64_t time);

struct ks_perf_fork {
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
	bool inherits_maps;
};

struct ks_error *ks_perf_threads_fork(struct ks_perf_threads *threads,
				      const struct ks_perf_fork *fork);
void ks_perf_threads_exit(struct ks_perf_threads *threads, int32_t tid);
