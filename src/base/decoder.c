#include "base/decoder.h"

#define ZLIB_CONST
#include <inttypes.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define BLOCK_SIZE (128 << 10)
#define GZIP_WINDOW (16 + MAX_WBITS)
#define XZ_MEMORY_LIMIT (2ULL << 30)

struct ks_decoder {
	struct ks_byte_stream output;
	const struct codec *codec;
	z_stream zlib;
	lzma_stream xz;
	ZSTD_DCtx *zstd;

	struct ks_byte_stream *source;
	struct ks_bytes input;
	uint64_t input_size; /* so far */
	bool input_has_ended;
	bool is_between_frames;
	bool is_in_padding;
	bool is_out_of_memory;
	const char *damage;
	uint8_t block[BLOCK_SIZE];
};

struct codec {
	const char *magic;
	bool (*init)(struct ks_decoder *decoder);
	size_t (*step)(struct ks_decoder *decoder, uint8_t *out);
};

static bool init_zlib(struct ks_decoder *decoder)
{
	return inflateInit2(&decoder->zlib, GZIP_WINDOW) == Z_OK;
}

/* `zstd --long=31` needs a larger window than the library accepts unasked. */
static bool init_zstd(struct ks_decoder *decoder)
{
	int largest = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound;

	decoder->zstd = ZSTD_createDCtx();
	return decoder->zstd &&
	       !ZSTD_isError(ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, largest));
}

static bool init_xz(struct ks_decoder *decoder)
{
	return lzma_stream_decoder(&decoder->xz, XZ_MEMORY_LIMIT, LZMA_CONCATENATED) == LZMA_OK;
}

static void keep_input(struct ks_decoder *decoder, size_t left)
{
	if (decoder->input.size)
		decoder->input.data += decoder->input.size - left;
	decoder->input.size = left;
}

/* As in gzip, zeros may follow the last member: a tar pads what it writes to a pipe or a tape. */
static size_t skip_padding(struct ks_decoder *decoder)
{
	decoder->is_in_padding = true;
	if (ks_bytes_are_zero(decoder->input.data, decoder->input.size))
		keep_input(decoder, 0);
	else
		decoder->damage = "there is more after the zeros at its end";
	return 0;
}

/* Each step fills `out` with up to BLOCK_SIZE bytes and returns their number. */
static size_t step_zlib(struct ks_decoder *decoder, uint8_t *out)
{
	z_stream *zlib = &decoder->zlib;
	int status;

	if (decoder->is_in_padding || (decoder->is_between_frames && !*decoder->input.data))
		return skip_padding(decoder);
	if (decoder->is_between_frames)
		inflateReset(zlib);
	zlib->next_in = decoder->input.data;
	zlib->avail_in = (uInt)decoder->input.size;
	zlib->next_out = out;
	zlib->avail_out = BLOCK_SIZE;
	status = inflate(zlib, Z_NO_FLUSH);
	keep_input(decoder, zlib->avail_in);
	decoder->is_between_frames = status == Z_STREAM_END;
	decoder->is_out_of_memory = status == Z_MEM_ERROR;
	if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
		decoder->damage = zlib->msg ? zlib->msg : zError(status);
	return BLOCK_SIZE - zlib->avail_out;
}

static size_t step_zstd(struct ks_decoder *decoder, uint8_t *out)
{
	ZSTD_inBuffer from = { decoder->input.data, decoder->input.size, 0 };
	ZSTD_outBuffer to = { out, BLOCK_SIZE, 0 };
	size_t status = ZSTD_decompressStream(decoder->zstd, &to, &from);

	keep_input(decoder, from.size - from.pos);
	decoder->is_between_frames = status == 0;
	decoder->is_out_of_memory = ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation;
	if (ZSTD_isError(status))
		decoder->damage = ZSTD_getErrorName(status);
	return to.pos;
}

static size_t step_xz(struct ks_decoder *decoder, uint8_t *out)
{
	lzma_stream *xz = &decoder->xz;
	lzma_ret status;

	xz->next_in = decoder->input.data;
	xz->avail_in = decoder->input.size;
	xz->next_out = out;
	xz->avail_out = BLOCK_SIZE;
	status = lzma_code(xz, decoder->input_has_ended ? LZMA_FINISH : LZMA_RUN);
	keep_input(decoder, xz->avail_in);
	decoder->is_between_frames = status == LZMA_STREAM_END;
	decoder->is_out_of_memory = status == LZMA_MEM_ERROR;
	if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR)
		decoder->damage = "xz cannot decode it";
	return BLOCK_SIZE - xz->avail_out;
}

static const struct codec *find_codec(struct ks_bytes head)
{
	static const struct codec codecs[] = {
		{ "\x1f\x8b", init_zlib, step_zlib },
		{ "\x28\xb5\x2f\xfd", init_zstd, step_zstd },
		{ "\x50\x2a\x4d\x18", init_zstd, step_zstd }, /* pzstd's skippable frame */
		{ "\3757zXZ", init_xz, step_xz },
	};

	for (size_t i = 0; i < KS_COUNT(codecs); i++) {
		size_t size = strlen(codecs[i].magic);

		if (head.size >= size && memcmp(head.data, codecs[i].magic, size) == 0)
			return &codecs[i];
	}
	return NULL;
}

bool ks_decoder_recognizes(struct ks_bytes head)
{
	return find_codec(head);
}

static struct ks_error *decode(struct ks_byte_stream *output, struct ks_bytes *block)
{
	struct ks_decoder *decoder = KS_CONTAINER_OF(output, struct ks_decoder, output);

	block->data = decoder->block;
	do {
		if (!decoder->input.size && !decoder->input_has_ended) {
			decoder->input = ks_byte_stream_next(decoder->source);
			decoder->input_has_ended = !decoder->input.size;
			decoder->input_size += decoder->input.size;
		}
		if (decoder->input_has_ended && decoder->is_between_frames)
			return NULL;
		block->size = decoder->codec->step(decoder, decoder->block);
		KS_TRY_ALLOC(!decoder->is_out_of_memory);
		if (decoder->damage)
			return ks_error_input(
				"the compressed file is damaged before byte %" PRIu64 ": %s",
				decoder->input_size - decoder->input.size, decoder->damage);
	} while (!block->size && !decoder->input_has_ended);
	if (block->size || decoder->is_between_frames)
		return NULL;
	return ks_error_input("the compressed file is truncated at byte %" PRIu64,
			      decoder->input_size);
}

struct ks_error *ks_decoder_create(struct ks_byte_stream *input, struct ks_bytes head,
				   struct ks_decoder **created)
{
	KS_AUTO(ks_decoder) *decoder = calloc(1, sizeof(*decoder));

	KS_TRY_ALLOC(decoder);
	decoder->output.read = decode;
	decoder->source = input;
	decoder->codec = find_codec(head);
	KS_TRY_ALLOC(decoder->codec->init(decoder));
	*created = KS_STEAL(decoder);
	return NULL;
}

void ks_decoder_destroy(struct ks_decoder *decoder)
{
	inflateEnd(&decoder->zlib);
	lzma_end(&decoder->xz);
	ZSTD_freeDCtx(decoder->zstd);
	ks_byte_stream_deinit(&decoder->output);
	free(decoder);
}

struct ks_byte_stream *ks_decoder_output(struct ks_decoder *decoder)
{
	return &decoder->output;
}
