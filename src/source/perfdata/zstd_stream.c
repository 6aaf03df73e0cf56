#include "source/perfdata/zstd_stream.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "kstrace/base/cursor.h"
#include "source/perfdata/format.h"

#define PIECE_SIZE (KS_PERF_READ_BUFFER_SIZE / 2)
#define JOB_SIZE (4 * PIECE_SIZE)
#define MAX_JOB_PIECES 256
/* A small recording is not worth a thread. */
#define SIZE_BEFORE_WORKERS (2 << 20)

struct input {
	struct ks_bytes compressed; /* what is left of one record */
	struct ks_bytes following;  /* the window after that record */
	bool has_more;		    /* of that record's content */
};

/* What one call of zstd gave. */
struct piece {
	size_t size;
	size_t status;
	bool has_more;
};

struct output {
	size_t count;
	struct piece pieces[MAX_JOB_PIECES];
	uint8_t bytes[JOB_SIZE];
};

struct ks_perf_zstd_stream {
	struct ks_workers *workers;
	bool swap;
	struct input record; /* the one that the scanner is at */
	uint64_t size_read;
	struct output *ready; /* NULL until there has been a job */
	size_t next_piece;
	size_t next_byte;
	bool has_job;

	/* The job's own, while there is one. */
	struct ks_job job;
	ZSTD_DCtx *zstd;
	struct input input;
	struct output *growing;
};

static bool parse_record(struct ks_bytes window, bool swap, struct input *input)
{
	struct record_header header = record_header_at(window.data, swap);
	struct ks_cursor body = ks_cursor_on_memory(window.data, header.size, swap);

	ks_cursor_skip(&body, RECORD_HEADER_SIZE);
	/* The second generation is padded, and so says how much of it is data. */
	if (header.type == RECORD_COMPRESSED2)
		body = ks_cursor_slice(&body, ks_cursor_number(&body, 8));
	if (body.failed)
		return false;
	*input = (struct input){
		.compressed = { window.data + body.position, ks_cursor_left(&body) },
		.following = { window.data + header.size, window.size - header.size },
		.has_more = true,
	};
	return true;
}

/* Looks only as far as the scanner is sure to take the same way. False if nothing is there. */
static bool find_input(struct input *input, bool swap)
{
	struct ks_bytes rest = input->following;

	if (input->has_more)
		return true;
	input->following.size = 0;
	while (rest.size >= RECORD_HEADER_SIZE) {
		struct record_header header = record_header_at(rest.data, swap);

		if (header.size < RECORD_HEADER_SIZE || header.size > rest.size)
			break;
		if (header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED2)
			return parse_record(rest, swap, input);
		if (header.type != RECORD_FINISHED_ROUND)
			break;
		rest = (struct ks_bytes){ rest.data + header.size, rest.size - header.size };
	}
	return false;
}

static struct piece decompress_piece(struct ks_perf_zstd_stream *stream, void *destination)
{
	struct input *input = &stream->input;
	ZSTD_inBuffer from = { input->compressed.data, input->compressed.size, 0 };
	ZSTD_outBuffer to = { destination, PIECE_SIZE, 0 };
	size_t status = ZSTD_decompressStream(stream->zstd, &to, &from);

	input->compressed =
		(struct ks_bytes){ input->compressed.data + from.pos, from.size - from.pos };
	input->has_more = input->compressed.size || to.pos == to.size;
	if (ZSTD_isError(status))
		*input = (struct input){ 0 };
	return (struct piece){ to.pos, status, input->has_more };
}

static void decompress_ahead(struct ks_job *job, size_t thread KS_UNUSED)
{
	struct ks_perf_zstd_stream *stream = KS_CONTAINER_OF(job, struct ks_perf_zstd_stream, job);
	struct output *output = stream->growing;
	size_t size = 0;

	output->count = 0;
	do {
		output->pieces[output->count] = decompress_piece(stream, output->bytes + size);
		size += output->pieces[output->count++].size;
	} while (output->count < MAX_JOB_PIECES && size + PIECE_SIZE <= JOB_SIZE &&
		 find_input(&stream->input, stream->swap));
}

struct ks_error *ks_perf_zstd_stream_create(struct ks_workers *workers, bool swap,
					    struct ks_perf_zstd_stream **created)
{
	KS_AUTOFREE struct ks_perf_zstd_stream *stream = calloc(1, sizeof(*stream));

	KS_TRY_ALLOC(stream && (stream->zstd = ZSTD_createDCtx()));
	stream->workers = workers;
	stream->swap = swap;
	stream->job.run = decompress_ahead;
	*created = KS_STEAL(stream);
	return NULL;
}

void ks_perf_zstd_stream_destroy(struct ks_perf_zstd_stream *stream)
{
	if (!stream)
		return;
	if (stream->has_job)
		ks_workers_cancel(stream->workers, &stream->job);
	ZSTD_freeDCtx(stream->zstd);
	free(stream->ready);
	free(stream->growing);
	free(stream);
}

void ks_perf_zstd_stream_reset(struct ks_perf_zstd_stream *stream)
{
	ZSTD_DCtx_reset(stream->zstd, ZSTD_reset_session_only);
}

bool ks_perf_zstd_stream_begin_record(struct ks_perf_zstd_stream *stream, struct ks_bytes window)
{
	return parse_record(window, stream->swap, &stream->record);
}

static struct ks_error *start_job(struct ks_perf_zstd_stream *stream)
{
	if (!stream->workers || stream->has_job || stream->size_read < SIZE_BEFORE_WORKERS ||
	    !find_input(&stream->input, stream->swap))
		return NULL;
	if (!stream->growing)
		KS_TRY_ALLOC(stream->growing = malloc(sizeof(*stream->growing)));
	stream->has_job = true;
	ks_workers_submit(stream->workers, &stream->job);
	return NULL;
}

static bool has_ready_piece(const struct ks_perf_zstd_stream *stream)
{
	return stream->ready && stream->next_piece < stream->ready->count;
}

static void finish_job(struct ks_perf_zstd_stream *stream)
{
	struct output *used = stream->ready;

	ks_workers_finish(stream->workers, &stream->job);
	stream->has_job = false;
	stream->ready = stream->growing;
	stream->growing = used;
	stream->next_piece = stream->next_byte = 0;
}

static struct piece take_piece(struct ks_perf_zstd_stream *stream, uint8_t *destination)
{
	struct piece piece;

	if (!has_ready_piece(stream) && stream->has_job)
		finish_job(stream);
	if (!has_ready_piece(stream)) {
		if (!stream->input.has_more)
			stream->input = stream->record;
		return decompress_piece(stream, destination);
	}
	piece = stream->ready->pieces[stream->next_piece++];
	memcpy(destination, stream->ready->bytes + stream->next_byte, piece.size);
	stream->next_byte += piece.size;
	return piece;
}

struct ks_error *ks_perf_zstd_stream_read(struct ks_perf_zstd_stream *stream,
					  struct ks_perf_read_buffer *buffer, bool *has_more)
{
	size_t room;
	struct piece piece = take_piece(stream, ks_perf_read_buffer_make_room(buffer, &room));

	buffer->window.size += piece.size;
	stream->size_read += piece.size;
	*has_more = piece.has_more;
	KS_TRY_ALLOC(ZSTD_getErrorCode(piece.status) != ZSTD_error_memory_allocation);
	if (ZSTD_isError(piece.status))
		return ks_error_input("%s", ZSTD_getErrorName(piece.status));
	return start_job(stream);
}
