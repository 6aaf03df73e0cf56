#include "source/perfdata/unwind_queue.h"

#include "kstrace/base/buffer.h"

#define JOB_SIZE (256 << 10) /* of the stacks that it has copies of */
#define MAX_JOB_DUMPS 64
#define MAX_JOBS 16
/* A small recording is not worth a thread, and the first samples open most of the files. */
#define DUMPS_BEFORE_WORKERS 512
#define LEAST_EXPECTED_SIZE 512

struct item {
	struct ks_stack_dump dump;
	struct ks_address_space space; /* empty if the dump shares that of the item before */
	bool is_in_file;	       /* the stack, which the dump then has no copy of */
	struct ks_cursor in_file;
	const struct ks_callchain **destination;
	const struct ks_callchain *chain;
	bool is_unwound; /* else it is left to the reader's thread */
};

struct job {
	struct ks_job job;
	struct ks_perf_unwind_queue *queue;
	struct ks_arena arena; /* for the dumps and the results */
	size_t count;
	struct item items[MAX_JOB_DUMPS];
};

struct workspace {
	struct ks_unwinder unwinder;
	struct ks_buffer stack;
};

struct ks_perf_unwind_queue {
	struct ks_workers *workers;
	struct ks_mapping_pool *mappings;
	size_t max_depth;
	struct workspace *workspaces; /* by thread */

	struct ks_batch *batch;
	uint64_t dumps;
	/*
	 * A callchain counts toward a full batch with the mean size of those in the last batch. Its
	 * own size is known sooner without workers, and a batch must end at the same record.
	 */
	size_t expected_size;
	size_t chains_in_batch;
	size_t size_in_batch;

	/* A ring: the jobs from `collected` up to `submitted` are out, and the next one grows. */
	size_t collected;
	size_t submitted;
	size_t job_count;
	struct job jobs[];
};

static struct job *job_at(struct ks_perf_unwind_queue *queue, size_t number)
{
	return &queue->jobs[number % queue->job_count];
}

static struct ks_error *unwind_item(const struct ks_perf_unwind_queue *queue, size_t thread,
				    struct item *item, struct ks_arena *arena)
{
	struct workspace *workspace = &queue->workspaces[thread];
	struct ks_stack_dump dump = item->dump;

	if (item->is_in_file) {
		struct ks_cursor file = item->in_file;

		KS_TRY_ALLOC(ks_buffer_reserve(&workspace->stack, dump.stack.size));
		dump.stack.data = (const uint8_t *)workspace->stack.data;
		ks_cursor_read(&file, workspace->stack.data, dump.stack.size);
		KS_TRY(ks_cursor_check(&file, "the data, which changed while it was read,"));
	}
	return ks_unwind(&workspace->unwinder, &dump, queue->max_depth, arena, &item->chain);
}

static void unwind_job(struct ks_job *base, size_t thread)
{
	struct job *job = KS_CONTAINER_OF(base, struct job, job);

	for (struct item *item = job->items; item < job->items + job->count; item++) {
		KS_AUTO(ks_error) *error = unwind_item(job->queue, thread, item, &job->arena);

		item->is_unwound = !error;
	}
}

struct ks_perf_unwind_queue *ks_perf_unwind_queue_create(struct ks_workers *workers,
							 struct ks_mapping_pool *mappings,
							 size_t max_depth)
{
	size_t threads = ks_workers_count(workers) + 1;
	size_t job_count = workers ? KS_MIN(2 * threads, MAX_JOBS) : 0;
	KS_AUTOFREE struct ks_perf_unwind_queue *queue =
		calloc(1, sizeof(*queue) + job_count * sizeof(struct job));

	if (!queue || !(queue->workspaces = calloc(threads, sizeof(*queue->workspaces))))
		return NULL;
	queue->workers = workers;
	queue->mappings = mappings;
	queue->max_depth = max_depth;
	queue->expected_size = (size_t)4 * LEAST_EXPECTED_SIZE;
	queue->job_count = job_count;
	for (size_t i = 0; i < job_count; i++) {
		queue->jobs[i].job.run = unwind_job;
		queue->jobs[i].queue = queue;
	}
	return KS_STEAL(queue);
}

static void clear_job(struct ks_perf_unwind_queue *queue, struct job *job)
{
	for (size_t i = 0; i < job->count; i++)
		ks_address_space_clear(&job->items[i].space, queue->mappings);
	job->count = 0;
	ks_arena_reset(&job->arena);
}

void ks_perf_unwind_queue_destroy(struct ks_perf_unwind_queue *queue)
{
	if (!queue)
		return;
	for (size_t i = 0; i < queue->job_count; i++)
		ks_arena_deinit(&queue->jobs[i].arena);
	for (size_t i = 0; i <= ks_workers_count(queue->workers); i++) {
		ks_unwinder_deinit(&queue->workspaces[i].unwinder);
		ks_buffer_deinit(&queue->workspaces[i].stack);
	}
	free(queue->workspaces);
	free(queue);
}

/* Puts the longer callchain into the batch. */
static struct ks_error *complete(struct ks_perf_unwind_queue *queue, struct item *item)
{
	struct ks_arena *arena = &queue->batch->arena;
	size_t used = arena->used;

	item->dump.opens_no_files = false;
	if (item->is_unwound)
		KS_TRY_ALLOC(item->chain = ks_arena_copy(arena, item->chain,
							 ks_callchain_size(item->chain)));
	else
		KS_TRY(unwind_item(queue, 0, item, arena));
	*item->destination = item->chain;
	arena->used = used;
	queue->chains_in_batch++;
	queue->size_in_batch += ks_callchain_size(item->chain);
	return NULL;
}

static void drop_jobs(struct ks_perf_unwind_queue *queue)
{
	for (size_t i = 0; i < queue->job_count; i++) {
		ks_workers_cancel(queue->workers, &queue->jobs[i].job);
		clear_job(queue, &queue->jobs[i]);
	}
	queue->collected = queue->submitted;
}

static struct ks_error *collect_oldest(struct ks_perf_unwind_queue *queue)
{
	struct job *job = job_at(queue, queue->collected);

	ks_workers_finish(queue->workers, &job->job);
	for (struct item *item = job->items; item < job->items + job->count; item++) {
		struct ks_error *error = complete(queue, item);

		if (error) {
			drop_jobs(queue);
			return error;
		}
	}
	clear_job(queue, job);
	queue->collected++;
	return NULL;
}

struct ks_error *ks_perf_unwind_queue_flush(struct ks_perf_unwind_queue *queue)
{
	struct job *growing;

	if (!queue || !queue->workers)
		return NULL;
	growing = job_at(queue, queue->submitted);
	/* This thread would only wait. */
	unwind_job(&growing->job, 0);
	queue->submitted += growing->count != 0;
	while (queue->collected < queue->submitted)
		KS_TRY(collect_oldest(queue));
	return NULL;
}

struct ks_error *ks_perf_unwind_queue_end_batch(struct ks_perf_unwind_queue *queue)
{
	KS_TRY(ks_perf_unwind_queue_flush(queue));
	if (!queue || !queue->chains_in_batch)
		return NULL;
	queue->expected_size =
		KS_MAX(queue->size_in_batch / queue->chains_in_batch, LEAST_EXPECTED_SIZE);
	queue->chains_in_batch = queue->size_in_batch = 0;
	return NULL;
}

static struct ks_error *add_item(struct ks_perf_unwind_queue *queue, struct job *job,
				 const struct item *borrowed, const struct ks_cursor *in_file)
{
	const struct ks_stack_dump *dump = &borrowed->dump;
	size_t registers_size = 8 * (size_t)__builtin_popcountll(dump->register_mask);
	struct item *item = &job->items[job->count];

	*item = *borrowed;
	item->dump.opens_no_files = true;
	KS_TRY_ALLOC(item->dump.registers =
			     ks_arena_copy(&job->arena, dump->registers, registers_size));
	if (in_file) {
		item->in_file = *in_file;
		item->is_in_file = true;
	} else {
		KS_TRY_ALLOC(item->dump.stack.data = ks_arena_copy(&job->arena, dump->stack.data,
								   dump->stack.size));
	}
	/* A copy writes to the tree's root, which the workers are reading. */
	if (job->count && item[-1].dump.space->root == dump->space->root) {
		item->dump.space = item[-1].dump.space;
	} else {
		ks_address_space_copy(&item->space, queue->mappings, dump->space);
		item->dump.space = &item->space;
	}
	job->count++;
	return NULL;
}

struct ks_error *ks_perf_unwind_queue_add(struct ks_perf_unwind_queue *queue,
					  const struct ks_stack_dump *dump,
					  const struct ks_cursor *in_file, struct ks_batch *batch,
					  const struct ks_callchain **chain)
{
	struct item item = { .dump = *dump, .destination = chain, .chain = *chain };
	struct job *job;

	queue->batch = batch;
	batch->arena.used += queue->expected_size;
	if (!queue->workers || ++queue->dumps <= DUMPS_BEFORE_WORKERS)
		return complete(queue, &item);
	job = job_at(queue, queue->submitted);
	KS_TRY(add_item(queue, job, &item, in_file));
	if (job->count < MAX_JOB_DUMPS && job->arena.used < JOB_SIZE)
		return NULL;
	ks_workers_submit(queue->workers, &job->job);
	return ++queue->submitted - queue->collected == queue->job_count ? collect_oldest(queue)
									 : NULL;
}
