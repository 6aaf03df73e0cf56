#include "source/tracedat/read_ahead.h"

#define MEMORY_BUDGET (16 << 20) /* for all extents */
#define LEAST_SHARE (64 << 10)	 /* which holds one of trace-cmd's chunks */
/* One chunk takes hardly longer than waking a worker, so a job has several. */
#define JOB_SIZE (256 << 10)
#define MAX_JOB_BLOCKS 8
/* A small trace or a narrow window is not worth a thread. */
#define SIZE_BEFORE_WORKERS (2 << 20)

struct slot {
	struct ks_block block;
	struct ks_block_reader reader; /* after the block */
};

/* A ring of slots: those that are ready, and then those that the job fills. */
struct queue {
	struct ks_job job;
	struct ks_read_ahead *ahead;
	size_t job_blocks;
	size_t max_block_size;
	size_t first;
	size_t ready;
	bool has_job;

	struct ks_block_reader job_reader;
	size_t job_first;
	size_t job_filled;

	size_t slot_count;
	struct slot slots[];
};

struct ks_read_ahead {
	const struct ks_layout *layout;
	struct ks_workers *workers;
	struct ks_block_workspace *workspaces; /* by thread */
	size_t share;			       /* of the budget, for each extent */
	uint64_t size_read;
	struct queue *queues[]; /* by extent; NULL until needed */
};

static bool is_compressed(const struct ks_layout *layout, const struct ks_extent *extent)
{
	return layout->rings.items[extent->ring].is_compressed;
}

struct ks_error *ks_read_ahead_create(const struct ks_layout *layout, struct ks_workers *workers,
				      struct ks_read_ahead **created)
{
	size_t count = layout->extents.count;
	size_t compressed = 0;
	KS_AUTOFREE struct ks_read_ahead *ahead = NULL;

	*created = NULL;
	for (size_t i = 0; i < count; i++)
		compressed += is_compressed(layout, &layout->extents.items[i]);
	if (!workers || !compressed)
		return NULL;
	KS_TRY_ALLOC(ahead = calloc(1, sizeof(*ahead) + count * sizeof(struct queue *)));
	KS_TRY_ALLOC(ahead->workspaces =
			     calloc(ks_workers_count(workers) + 1, sizeof(*ahead->workspaces)));
	ahead->layout = layout;
	ahead->workers = workers;
	ahead->share = KS_MAX(MEMORY_BUDGET / compressed, LEAST_SHARE);
	*created = KS_STEAL(ahead);
	return NULL;
}

void ks_read_ahead_destroy(struct ks_read_ahead *ahead)
{
	if (!ahead)
		return;
	for (size_t i = 0; i < ahead->layout->extents.count; i++) {
		struct queue *queue = ahead->queues[i];

		if (!queue)
			continue;
		ks_workers_cancel(ahead->workers, &queue->job);
		for (size_t k = 0; k < queue->slot_count; k++)
			ks_buffer_deinit(&queue->slots[k].block.pages);
		free(queue);
	}
	for (size_t i = 0; i <= ks_workers_count(ahead->workers); i++)
		ks_block_workspace_deinit(&ahead->workspaces[i]);
	free(ahead->workspaces);
	free(ahead);
}

static void fill_slots(struct ks_job *job, size_t thread)
{
	struct queue *queue = KS_CONTAINER_OF(job, struct queue, job);
	size_t filled = 0;

	for (; filled < queue->job_blocks; filled++) {
		struct slot *slot = &queue->slots[(queue->job_first + filled) % queue->slot_count];

		if (!ks_block_reader_try_chunk(&queue->job_reader,
					       &queue->ahead->workspaces[thread],
					       queue->max_block_size, &slot->block))
			break;
		slot->reader = queue->job_reader;
	}
	queue->job_filled = filled;
}

/* The next job starts when the first block of the last one is taken. */
static struct ks_error *create_queue(struct ks_read_ahead *ahead, size_t block_size,
				     struct queue **queue)
{
	size_t job_blocks = KS_MIN(JOB_SIZE / block_size, (ahead->share / block_size + 1) / 2);
	size_t slot_count;

	job_blocks = KS_MIN(KS_MAX(job_blocks, 1), MAX_JOB_BLOCKS);
	slot_count = 2 * job_blocks - 1;
	KS_TRY_ALLOC(*queue = calloc(1, sizeof(**queue) + slot_count * sizeof(struct slot)));
	**queue = (struct queue){ .job.run = fill_slots,
				  .ahead = ahead,
				  .job_blocks = job_blocks,
				  .max_block_size = ahead->share / slot_count,
				  .slot_count = slot_count };
	return NULL;
}

static void start_job(struct queue *queue, const struct ks_block_reader *reader)
{
	size_t end = queue->first + queue->ready;

	queue->job_reader =
		queue->ready ? queue->slots[(end - 1) % queue->slot_count].reader : *reader;
	queue->job_first = end;
	queue->has_job = true;
	ks_workers_submit(queue->ahead->workers, &queue->job);
}

/* False if no block is ready. */
static bool take_block(struct queue *queue, struct ks_block_reader *reader, struct ks_block *block)
{
	struct slot *slot = &queue->slots[queue->first % queue->slot_count];
	struct ks_buffer used = block->pages;

	if (!queue->ready && queue->has_job) {
		ks_workers_finish(queue->ahead->workers, &queue->job);
		queue->ready = queue->job_filled;
		queue->has_job = false;
	}
	if (!queue->ready)
		return false;
	if (used.capacity > 2 * queue->max_block_size)
		ks_buffer_deinit(&used);
	*block = slot->block;
	*reader = slot->reader;
	slot->block.pages = used;
	queue->first++;
	queue->ready--;
	return true;
}

struct ks_error *ks_read_ahead_next(struct ks_read_ahead *ahead, struct ks_block_reader *reader,
				    struct ks_block_workspace *workspace, struct ks_block *block)
{
	struct queue **queue = &ahead->queues[reader->extent - ahead->layout->extents.items];
	size_t size;

	if (!*queue || !take_block(*queue, reader, block))
		KS_TRY(ks_block_reader_next(reader, workspace, block));
	size = block->pages.size;
	ahead->size_read += size;
	if (!size || size > ahead->share || ahead->size_read < SIZE_BEFORE_WORKERS ||
	    !is_compressed(ahead->layout, reader->extent))
		return NULL;
	if (!*queue)
		KS_TRY(create_queue(ahead, size, queue));
	if (!(*queue)->has_job && reader->chunks_left > (*queue)->ready)
		start_job(*queue, reader);
	return NULL;
}
