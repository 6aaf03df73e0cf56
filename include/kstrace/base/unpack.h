/* Decompression, of blocks inside a file and of whole files. */
#pragma once

#include "kstrace/base/bytes.h"
#include "kstrace/base/error.h"

enum ks_packing {
	KS_PACKING_NONE,
	KS_PACKING_ZLIB, /* also gzip */
	KS_PACKING_ZSTD,
	KS_PACKING_XZ, /* whole files only */
};

/* For one thread. Zero it and set `packing`. */
struct ks_unpacker {
	enum ks_packing packing;
	void *zstd;
};

void ks_unpacker_deinit(struct ks_unpacker *unpacker);

/* Fails unless the block unpacks to exactly `size` bytes. */
struct ks_error *ks_unpack_block(struct ks_unpacker *unpacker, struct ks_bytes packed,
				 void *destination, size_t size);

/* How a file that begins with `head` is packed. */
enum ks_packing ks_packing_detect(struct ks_bytes head);

typedef struct ks_error *ks_unpack_sink(void *context, const void *bytes, size_t size);

/*
 * Passes `head` and then the rest of `fd` to `sink`, unpacked. Damage is a KS_ERROR_INPUT, and
 * what stood before it has been passed on.
 */
struct ks_error *ks_unpack_stream(struct ks_bytes head, int fd, ks_unpack_sink *sink,
				  void *context);
