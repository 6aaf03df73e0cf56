/* Complete reads and writes, and temporary files. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/base/bytes.h"

struct ks_error *ks_file_write(int fd, const void *bytes, size_t size);

/* Reads until `size` bytes have come or the input ends. */
struct ks_error *ks_file_read(int fd, void *bytes, size_t size, size_t *received);

/* Appends the content of the file at `path`, decompressed. */
struct ks_error *ks_file_load(const char *path, struct ks_buffer *content);

/* The same, with a choice among the files of an archive: see struct ks_extraction. */
struct ks_error *ks_file_load_wanted(const char *path, const char *wanted,
				     bool (*is_wanted)(struct ks_bytes head),
				     struct ks_buffer *content);

/* A file in $TMPDIR, else /var/tmp or /tmp, that has no name and so vanishes when closed. */
struct ks_error *ks_file_create_temporary(int *fd);

/* As ks_file_write(), with an error that says how to get more room. */
struct ks_error *ks_file_write_temporary(int fd, const void *bytes, size_t size);
