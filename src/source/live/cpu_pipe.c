#include "source/live/cpu_pipe.h"

#include "kstrace/base/clock.h"

void ks_cpu_pipe_deinit(struct ks_cpu_pipe *cpu_pipe)
{
	ks_cpu_reader_deinit(&cpu_pipe->cpu_reader);
	free(cpu_pipe->bytes);
}

static char *read_statistics(const struct ks_cpu_pipe *cpu_pipe)
{
	return ks_directory_read(&cpu_pipe->live->instance.directory,
				 ks_cpu_file(cpu_pipe->cpu.number, "stats").text);
}

/* What follows the label, or NULL. */
static const char *statistic(const char *text, const char *label)
{
	const char *line = text ? strstr(text, label) : NULL;

	return line ? line + strlen(label) : NULL;
}

/* The events that the kernel says it has lost, less those that we have reported. */
static int64_t uncounted_losses(const struct ks_cpu_pipe *cpu_pipe)
{
	static const char *const labels[] = { "\noverrun:", "\ncommit overrun:",
					      "\ndropped events:" };
	KS_AUTOFREE char *text = read_statistics(cpu_pipe);
	uint64_t total = 0;

	if (!statistic(text, labels[0]))
		return KS_UNKNOWN_COUNT;
	for (size_t i = 0; i < KS_COUNT(labels); i++) {
		const char *number = statistic(text, labels[i]);

		total += number ? strtoull(number, NULL, 10) : 0;
	}
	return total > cpu_pipe->counted_losses ? (int64_t)(total - cpu_pipe->counted_losses) : 0;
}

/*
 * A full page has no room for its count, so that comes from the statistics. By then they may
 * include the next gap, which is left with less, or with no count at all: the sum stays exact.
 */
static int64_t count_gap(struct ks_cpu_pipe *cpu_pipe, int64_t stored)
{
	int64_t uncounted = uncounted_losses(cpu_pipe);
	int64_t count = stored;

	if (uncounted >= 0 && (stored < 0 || stored > uncounted))
		count = uncounted;
	if (count <= 0)
		return KS_UNKNOWN_COUNT;
	cpu_pipe->counted_losses += (uint64_t)count;
	return count;
}

static struct ks_error *add_page(struct ks_cpu_pipe *cpu_pipe, struct ks_page *page, size_t size)
{
	const struct ks_live *live = cpu_pipe->live;
	struct ks_error *damage;

	page->bytes = cpu_pipe->bytes;
	page->file_offset = page->key += live->page_format.size;
	damage = ks_error_wrap(ks_page_decode(page, live->page_format, size), "a page of CPU %d",
			       cpu_pipe->cpu.number);
	if (damage)
		KS_TRY(ks_notes_absorb(&live->catalog->notes, live->input->path, damage));
	if (page->lost)
		page->lost = count_gap(cpu_pipe, page->lost);
	KS_TRY(ks_cpu_reader_add_page(&cpu_pipe->cpu_reader, page));
	if (damage)
		ks_cpu_reader_add_loss(&cpu_pipe->cpu_reader, KS_UNKNOWN_COUNT);
	return NULL;
}

struct ks_error *ks_cpu_pipe_refill(struct ks_cpu_pipe *cpu_pipe, struct ks_page *page,
				    bool *is_empty)
{
	size_t page_size = cpu_pipe->live->page_format.size;
	ssize_t size;

	KS_TRY_ALLOC(cpu_pipe->bytes || (cpu_pipe->bytes = malloc(page_size)));
	KS_TRY(ks_cpu_reader_release_page(&cpu_pipe->cpu_reader));
	size = read(cpu_pipe->cpu.fd, cpu_pipe->bytes, page_size);
	*is_empty = size <= 0;
	if (size > 0)
		return add_page(cpu_pipe, page, (size_t)size);
	/* A CPU that has never been online has no buffer yet. */
	if (size == 0 || errno == EAGAIN || errno == ENODEV)
		return NULL;
	return ks_error_system("cannot read the buffer of CPU %d", cpu_pipe->cpu.number);
}

struct ks_error *ks_cpu_pipe_settle(struct ks_cpu_pipe *cpu_pipe, uint64_t time)
{
	struct ks_cpu_reader *cpu_reader = &cpu_pipe->cpu_reader;

	/* Not ks_cpu_reader_flush(): a later event may be just about to get its stack. */
	for (unsigned level = 0; level < KS_INTERRUPT_LEVELS; level++) {
		ptrdiff_t queue_index = cpu_reader->open[level].queue_index;

		if (cpu_reader->open_levels & 1U << level && queue_index >= 0 &&
		    cpu_reader->queue.items[queue_index].ts <= time)
			cpu_reader->open_levels &= ~(1U << level);
	}
	return ks_cpu_reader_add_page(cpu_reader, &(struct ks_page){ 0 });
}

struct ks_error *ks_cpu_pipe_finish(struct ks_cpu_pipe *cpu_pipe, uint64_t time)
{
	int64_t uncounted = uncounted_losses(cpu_pipe);

	if (uncounted > 0) {
		cpu_pipe->counted_losses += (uint64_t)uncounted;
		ks_cpu_reader_add_loss(&cpu_pipe->cpu_reader, uncounted);
	}
	if (cpu_pipe->cpu_reader.pending_lost)
		cpu_pipe->cpu_reader.last_ts = KS_MAX(cpu_pipe->cpu_reader.last_ts, time);
	return ks_cpu_reader_flush(&cpu_pipe->cpu_reader);
}

int64_t ks_cpu_pipe_clock_offset(const struct ks_cpu_pipe *cpu_pipe)
{
	uint64_t before = ks_clock_now();
	KS_AUTOFREE char *text = read_statistics(cpu_pipe);
	uint64_t after = ks_clock_now();
	const char *number = statistic(text, "\nnow ts:");
	uint64_t kernels;
	char *rest;

	if (!number)
		return 0;
	kernels = strtoull(number, &rest, 10) * KS_NSEC_PER_SEC;
	if (*rest == '.')
		kernels += strtoull(rest + 1, NULL, 10) * KS_NSEC_PER_USEC;
	/* A CPU without a buffer gives no time. */
	if (!kernels ||
	    (kernels + KS_NSEC_PER_MSEC >= before && kernels <= after + KS_NSEC_PER_MSEC))
		return 0;
	return (int64_t)(kernels - after);
}
