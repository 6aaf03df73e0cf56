#include "source/live/feed.h"

#include "kstrace/base/clock.h"

void ks_live_feed_deinit(struct ks_live_feed *feed)
{
	ks_lane_deinit(&feed->lane);
	free(feed->bytes);
}

static char *read_statistics(const struct ks_live_feed *feed)
{
	return ks_folder_read(&feed->live->instance.folder,
			      ks_cpu_file(feed->cpu.number, "stats").text);
}

/* What follows the label, or NULL. */
static const char *statistic(const char *text, const char *label)
{
	const char *line = text ? strstr(text, label) : NULL;

	return line ? line + strlen(label) : NULL;
}

/* The events that the kernel says it has lost, less those that we have reported. */
static int64_t uncounted_losses(const struct ks_live_feed *feed)
{
	static const char *const labels[] = { "\noverrun:", "\ncommit overrun:",
					      "\ndropped events:" };
	KS_AUTOFREE char *text = read_statistics(feed);
	uint64_t total = 0;

	if (!statistic(text, labels[0]))
		return KS_UNKNOWN_COUNT;
	for (size_t i = 0; i < KS_COUNT(labels); i++) {
		const char *number = statistic(text, labels[i]);

		total += number ? strtoull(number, NULL, 10) : 0;
	}
	return total > feed->counted_losses ? (int64_t)(total - feed->counted_losses) : 0;
}

/*
 * A full page has no room for its count, so that comes from the statistics. By then they may
 * include the next gap, which is left with less, or with no count at all: the sum stays exact.
 */
static int64_t count_gap(struct ks_live_feed *feed, int64_t stored)
{
	int64_t uncounted = uncounted_losses(feed);
	int64_t count = stored;

	if (uncounted >= 0 && (stored < 0 || stored > uncounted))
		count = uncounted;
	if (count <= 0)
		return KS_UNKNOWN_COUNT;
	feed->counted_losses += (uint64_t)count;
	return count;
}

static struct ks_error *add_page(struct ks_live_feed *feed, struct ks_page *page, size_t size)
{
	const struct ks_live *live = feed->live;
	struct ks_error *damage;

	page->bytes = feed->bytes;
	page->file_offset = page->key += live->page_format.size;
	damage = ks_error_wrap(ks_page_decode(page, live->page_format, size), "a page of CPU %d",
			       feed->cpu.number);
	if (damage)
		KS_TRY(ks_notes_absorb(&live->catalog->notes, live->input->path, damage));
	if (page->lost)
		page->lost = count_gap(feed, page->lost);
	KS_TRY(ks_lane_add_page(&feed->lane, page));
	if (damage)
		ks_lane_add_loss(&feed->lane, KS_UNKNOWN_COUNT);
	return NULL;
}

struct ks_error *ks_live_feed_refill(struct ks_live_feed *feed, struct ks_page *page,
				     bool *is_empty)
{
	size_t page_size = feed->live->page_format.size;
	ssize_t size;

	KS_TRY_ALLOC(feed->bytes || (feed->bytes = malloc(page_size)));
	KS_TRY(ks_lane_release_page(&feed->lane));
	size = read(feed->cpu.fd, feed->bytes, page_size);
	*is_empty = size <= 0;
	if (size > 0)
		return add_page(feed, page, (size_t)size);
	/* A CPU that has never been online has no buffer yet. */
	if (size == 0 || errno == EAGAIN || errno == ENODEV)
		return NULL;
	return ks_error_system("cannot read the buffer of CPU %d", feed->cpu.number);
}

struct ks_error *ks_live_feed_settle(struct ks_live_feed *feed, uint64_t time)
{
	struct ks_lane *lane = &feed->lane;

	/* A later event may be just about to get its stack, so ks_lane_flush() would do too much.
	 */
	for (unsigned level = 0; level < KS_INTERRUPT_LEVELS; level++) {
		ptrdiff_t place = lane->open[level].place;

		if (lane->open_levels & 1U << level && place >= 0 &&
		    lane->queue.items[place].ts <= time)
			lane->open_levels &= ~(1U << level);
	}
	return ks_lane_add_page(lane, &(struct ks_page){ 0 });
}

struct ks_error *ks_live_feed_finish(struct ks_live_feed *feed, uint64_t time)
{
	int64_t uncounted = uncounted_losses(feed);

	if (uncounted > 0) {
		feed->counted_losses += (uint64_t)uncounted;
		ks_lane_add_loss(&feed->lane, uncounted);
	}
	if (feed->lane.pending_lost)
		feed->lane.last_ts = KS_MAX(feed->lane.last_ts, time);
	return ks_lane_flush(&feed->lane);
}

int64_t ks_live_feed_clock_offset(const struct ks_live_feed *feed)
{
	uint64_t before = ks_clock_now();
	KS_AUTOFREE char *text = read_statistics(feed);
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
