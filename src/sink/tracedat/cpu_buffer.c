#include "sink/tracedat/cpu_buffer.h"

#include "kstrace/base/cursor.h"
#include "kstrace/base/file.h"
#include "source/ring/page_layout.h"

#define WORD 4
#define MAX_SHORT_RECORD (28 * WORD)
/* A time extension, a header with a length, and the count of lost events. */
#define MAX_OVERHEAD (2 * WORD + 2 * WORD + 8)

void ks_dat_cpu_buffer_deinit(struct ks_dat_cpu_buffer *buffer)
{
	free(buffer->page);
	free(buffer->chunks.items);
}

struct ks_error *ks_dat_cpu_buffer_flush(struct ks_dat_cpu_buffer *buffer,
					 struct ks_dat_spool *spool)
{
	const struct ks_dat_encoder *encoder = spool->encoder;
	struct ks_page_format format = encoder->format;
	uint64_t commit = buffer->used - ks_page_header_size(format);
	struct ks_buffer *chunk = &spool->chunk;

	if (!buffer->used)
		return NULL;
	memset(buffer->page + buffer->used, 0, format.size - buffer->used);
	if (buffer->lost_before_page)
		commit |= KS_EVENTS_WERE_LOST;
	if (buffer->lost_before_page > 0) {
		commit |= KS_LOST_COUNT_IS_STORED;
		ks_dat_store(encoder, buffer->page + buffer->used,
			     (uint64_t)buffer->lost_before_page, format.long_size);
	}
	ks_dat_store(encoder, buffer->page + 8, commit, format.long_size);
	buffer->used = 0;
	chunk->size = 0;
	KS_TRY(ks_dat_put_compressed(encoder, chunk, buffer->page, format.size));
	KS_TRY_ALLOC(KS_PUSH(&buffer->chunks,
			     (struct ks_dat_chunk){ spool->size, (uint32_t)chunk->size }));
	spool->size += chunk->size;
	buffer->chunks_size += chunk->size;
	return ks_error_wrap(ks_file_write(spool->fd, chunk->data, chunk->size),
			     "a temporary file");
}

static struct ks_error *begin_page(struct ks_dat_cpu_buffer *buffer, struct ks_dat_spool *spool,
				   uint64_t ts)
{
	struct ks_page_format format = spool->encoder->format;

	KS_TRY(ks_dat_cpu_buffer_flush(buffer, spool));
	if (!buffer->page)
		KS_TRY_ALLOC(buffer->page = malloc(format.size));
	ks_dat_store(spool->encoder, buffer->page, ts, 8);
	buffer->used = ks_page_header_size(format);
	buffer->ts = ts;
	buffer->lost_before_page = buffer->lost;
	buffer->lost = 0;
	buffer->is_loss_of_any_cpu = false;
	return NULL;
}

static void put_word(struct ks_dat_cpu_buffer *buffer, const struct ks_dat_encoder *encoder,
		     uint64_t word)
{
	ks_dat_store(encoder, buffer->page + buffer->used, word, WORD);
	buffer->used += WORD;
}

/* The two are bit fields, so their order follows the byte order. */
static void put_header(struct ks_dat_cpu_buffer *buffer, const struct ks_dat_encoder *encoder,
		       uint64_t type, uint64_t delta)
{
	put_word(buffer, encoder,
		 encoder->format.big_endian ? type << KS_DELTA_BITS | delta
					    : delta << KS_TYPE_BITS | type);
}

struct ks_error *ks_dat_cpu_buffer_add(struct ks_dat_cpu_buffer *buffer, struct ks_dat_spool *spool,
				       uint64_t ts, uint16_t id, struct ks_bytes payload)
{
	const struct ks_dat_encoder *encoder = spool->encoder;
	size_t size = (KS_MAX(payload.size, WORD) + WORD - 1) / WORD * WORD;
	size_t room = encoder->format.size - MAX_OVERHEAD;
	uint8_t *place;
	uint64_t delta;

	/* Only a page's header can mark a loss, or set the time back. */
	if (KS_UNLIKELY(!buffer->used || buffer->lost || buffer->used + size > room ||
			ts < buffer->ts || ts - buffer->ts > KS_ABSOLUTE_TIME_MASK)) {
		if (ks_page_header_size(encoder->format) + size > room)
			return ks_error_input(
				"an event of %zu bytes does not fit into a page of %u", size,
				encoder->format.size);
		KS_TRY(begin_page(buffer, spool, ts));
	}
	delta = ts - buffer->ts;
	buffer->ts = ts;
	if (KS_UNLIKELY(delta > KS_DELTA_MASK)) {
		put_header(buffer, encoder, KS_TIME_EXTEND, delta & KS_DELTA_MASK);
		put_word(buffer, encoder, delta >> KS_DELTA_BITS);
		delta = 0;
	}
	put_header(buffer, encoder, size > MAX_SHORT_RECORD ? KS_LONG_RECORD : size / WORD, delta);
	if (size > MAX_SHORT_RECORD)
		put_word(buffer, encoder, size + WORD);
	place = buffer->page + buffer->used;
	memset(place + size - WORD, 0, WORD);
	memcpy(place, payload.data, payload.size);
	ks_dat_store(encoder, place, id, 2);
	buffer->used += (uint32_t)size;
	return NULL;
}

struct ks_error *ks_dat_cpu_buffer_copy(const struct ks_dat_cpu_buffer *buffer,
					struct ks_dat_spool *spool, int fd)
{
	for (size_t i = 0; i < buffer->chunks.count; i++) {
		struct ks_dat_chunk chunk = buffer->chunks.items[i];
		struct ks_cursor cursor =
			ks_cursor_on_file(spool->fd, chunk.offset, spool->size, false);

		/* The buffer has held this chunk before. */
		ks_cursor_read(&cursor, spool->chunk.data, chunk.size);
		KS_TRY(ks_cursor_check(&cursor, "a temporary file"));
		KS_TRY(ks_file_write(fd, spool->chunk.data, chunk.size));
		spool->copied += chunk.size;
		KS_TRY(ks_heartbeat_send(&spool->heartbeat,
					 (double)spool->copied / (double)spool->size));
	}
	return NULL;
}
