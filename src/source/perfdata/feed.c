#include "source/perfdata/feed.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

struct ks_error *ks_perf_feed_init(struct ks_perf_feed *feed, int fd, bool is_pipe,
				   uint64_t position, uint64_t end, struct ks_bytes head)
{
	*feed = (struct ks_perf_feed){
		.fd = fd, .is_pipe = is_pipe, .position = position, .end = end
	};
	KS_TRY_ALLOC(feed->buffer = malloc(KS_MAX(KS_PERF_FEED_SIZE, head.size)));
	if (head.size)
		memcpy(feed->buffer, head.data, head.size);
	feed->window = (struct ks_bytes){ feed->buffer, head.size };
	return NULL;
}

void ks_perf_feed_deinit(struct ks_perf_feed *feed)
{
	free(KS_STEAL(feed->buffer));
}

uint8_t *ks_perf_feed_make_room(struct ks_perf_feed *feed, size_t *room)
{
	feed->window.data = memmove(feed->buffer, feed->window.data, feed->window.size);
	*room = KS_PERF_FEED_SIZE - KS_MIN(feed->window.size, KS_PERF_FEED_SIZE);
	return feed->buffer + feed->window.size;
}

struct ks_error *ks_perf_feed_fill(struct ks_perf_feed *feed, int milliseconds)
{
	uint64_t next = feed->position + feed->window.size;
	struct pollfd readable = { .fd = feed->fd, .events = POLLIN };
	size_t room;
	uint8_t *place = ks_perf_feed_make_room(feed, &room);
	ssize_t got;

	if (!room || feed->has_ended)
		return NULL;
	if (!feed->is_pipe)
		got = pread(feed->fd, place, KS_MIN(room, feed->end - next), (off_t)next);
	else if (poll(&readable, 1, milliseconds) > 0)
		got = read(feed->fd, place, room);
	else
		return NULL;
	if (got < 0 && errno != EINTR && errno != EAGAIN)
		return ks_error_system("cannot read at byte %" PRIu64, next);
	feed->has_ended = got == 0;
	feed->window.size += got > 0 ? (size_t)got : 0;
	return NULL;
}

struct ks_error *ks_perf_feed_require(struct ks_perf_feed *feed, size_t size)
{
	while (feed->window.size < size && !feed->has_ended)
		KS_TRY(ks_perf_feed_fill(feed, -1));
	return NULL;
}

uint64_t ks_perf_feed_skip(struct ks_perf_feed *feed, uint64_t size)
{
	uint64_t at_hand = KS_MIN(size, feed->window.size);
	uint64_t unread = 0;

	ks_perf_feed_consume(feed, at_hand);
	if (!feed->is_pipe)
		unread = KS_MIN(size - at_hand, feed->end - feed->position);
	feed->position += unread;
	return at_hand + unread;
}
