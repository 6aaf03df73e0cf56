#include "kstrace/base/workers.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "kstrace/base/thread.h"

#define THREADS_OF_A_PASS 2
#define MAX_THREADS (THREADS_OF_A_PASS + KS_MAX_WORKERS)
/* The reader thread hands out most of the work, and cannot keep more busy. */
#define MAX_DEFAULT_THREADS 8

struct worker {
	struct ks_workers *pool;
	pthread_t thread;
};

struct ks_workers {
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_cond_t has_result;
	struct ks_job *queue; /* the oldest first */
	struct ks_job **queue_end;
	size_t queued;
	size_t idle;
	size_t started;
	size_t count;
	bool cannot_start;
	bool must_stop;
	struct worker workers[];
};

static size_t count_cores(void)
{
	cpu_set_t cores;

	/* It fails on a machine with more cores than the set can hold. */
	return sched_getaffinity(0, sizeof(cores), &cores) ? CPU_SETSIZE
							   : (size_t)CPU_COUNT(&cores);
}

static struct ks_error *count_threads(size_t *count)
{
	const char *text = getenv("KSTRACE_THREADS");
	char *end;
	long number;

	if (!text || !*text) {
		*count = count_cores();
		*count = KS_MIN(*count, MAX_DEFAULT_THREADS);
		return NULL;
	}
	number = strtol(text, &end, 10);
	if (end[strspn(end, " \t\r\n")] || number < 1 || number > MAX_THREADS)
		return ks_error_usage("KSTRACE_THREADS must be a number from 1 to %d", MAX_THREADS);
	*count = (size_t)number;
	return NULL;
}

struct ks_error *ks_workers_create(struct ks_workers **workers)
{
	struct ks_workers *pool;
	size_t count = 0;

	*workers = NULL;
	KS_TRY(count_threads(&count));
	if (count <= THREADS_OF_A_PASS)
		return NULL;
	count -= THREADS_OF_A_PASS;
	KS_TRY_ALLOC(pool = calloc(1, sizeof(*pool) + count * sizeof(pool->workers[0])));
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->has_work, NULL);
	pthread_cond_init(&pool->has_result, NULL);
	pool->queue_end = &pool->queue;
	pool->count = count;
	*workers = pool;
	return NULL;
}

void ks_workers_destroy(struct ks_workers *workers)
{
	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	workers->must_stop = true;
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_broadcast(&workers->has_work);
	for (size_t i = 0; i < workers->started; i++)
		pthread_join(workers->workers[i].thread, NULL);
	free(workers);
}

size_t ks_workers_count(const struct ks_workers *workers)
{
	return workers ? workers->count : 0;
}

static void dequeue(struct ks_workers *pool, struct ks_job *job)
{
	struct ks_job **link = &pool->queue;

	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	if (!job->next)
		pool->queue_end = link;
	pool->queued--;
	job->is_queued = false;
}

/* Releases the lock meanwhile. */
static void run_job(struct ks_workers *pool, struct ks_job *job, size_t thread)
{
	dequeue(pool, job);
	job->is_running = true;
	pthread_mutex_unlock(&pool->lock);
	job->run(job, thread);
	pthread_mutex_lock(&pool->lock);
	job->is_running = false;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct ks_workers *pool = worker->pool;
	KS_LOCKED_IN_PROCESS(&pool->lock);

	while (!pool->must_stop) {
		if (!pool->queue) {
			pthread_cond_wait(&pool->has_work, &pool->lock);
			continue;
		}
		pool->idle--;
		run_job(pool, pool->queue, (size_t)(worker - pool->workers) + 1);
		pool->idle++;
		pthread_cond_broadcast(&pool->has_result);
	}
	return NULL;
}

static void start_worker(struct ks_workers *pool)
{
	struct worker *worker = &pool->workers[pool->started];
	KS_AUTO(ks_error) *error = NULL;

	worker->pool = pool;
	error = ks_thread_start(&worker->thread, work, worker);
	pool->cannot_start = error != NULL;
	if (error)
		return;
	pthread_setname_np(worker->thread, "kstrace-worker");
	pool->started++;
	pool->idle++;
}

void ks_workers_submit(struct ks_workers *workers, struct ks_job *job)
{
	pthread_mutex_lock(&workers->lock);
	job->next = NULL;
	job->is_queued = true;
	*workers->queue_end = job;
	workers->queue_end = &job->next;
	if (++workers->queued > workers->idle && workers->started < workers->count &&
	    !workers->cannot_start)
		start_worker(workers);
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_signal(&workers->has_work);
}

static struct ks_job *find_queued_like(const struct ks_workers *pool, const struct ks_job *job)
{
	struct ks_job *other = pool->queue;

	while (other && other->run != job->run)
		other = other->next;
	return other;
}

void ks_workers_finish(struct ks_workers *workers, struct ks_job *job)
{
	KS_LOCKED_IN_PROCESS(&workers->lock);

	if (job->is_queued)
		run_job(workers, job, 0);
	while (job->is_running) {
		struct ks_job *other = find_queued_like(workers, job);

		if (other)
			run_job(workers, other, 0);
		else
			pthread_cond_wait(&workers->has_result, &workers->lock);
	}
}

void ks_workers_cancel(struct ks_workers *workers, struct ks_job *job)
{
	KS_LOCKED_IN_PROCESS(&workers->lock);

	if (job->is_queued)
		dequeue(workers, job);
	while (job->is_running)
		pthread_cond_wait(&workers->has_result, &workers->lock);
}

struct loop {
	void (*run)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
};

struct loop_job {
	struct ks_job job;
	struct loop *loop;
};

static void run_loop(struct loop *loop)
{
	for (size_t index; (index = loop->next++) < loop->count;)
		loop->run(loop->context, index);
}

static void run_loop_job(struct ks_job *job, size_t thread KS_UNUSED)
{
	run_loop(KS_CONTAINER_OF(job, struct loop_job, job)->loop);
}

void ks_workers_for_each(struct ks_workers *workers, size_t count,
			 void (*run)(void *context, size_t index), void *context)
{
	struct loop loop = { .run = run, .context = context, .count = count };
	struct loop_job jobs[KS_MAX_WORKERS];
	size_t job_count = count ? KS_MIN(count - 1, ks_workers_count(workers)) : 0;

	for (size_t i = 0; i < job_count; i++) {
		jobs[i] = (struct loop_job){ .job.run = run_loop_job, .loop = &loop };
		ks_workers_submit(workers, &jobs[i].job);
	}
	run_loop(&loop);
	while (job_count--)
		ks_workers_cancel(workers, &jobs[job_count].job);
}
