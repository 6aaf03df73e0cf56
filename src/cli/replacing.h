/* What --force may replace. A slip such as `-o ~ --force` must cost nothing but an earlier output.
 */
#pragma once

#include "kstrace/base/bytes.h"
#include "kstrace/base/error.h"

/* `head` and `tail` are the file's first and last MiB. */
typedef bool ks_file_test(const char *name, struct ks_bytes head, struct ks_bytes tail);

/* Fails if there is a folder at `path` with anything but files that pass `is_own`. */
struct ks_error *ks_replacing_check_folder(const char *path, const char *format,
					   ks_file_test *is_own);

/* Fails if `path` is the file that was opened as `input`. */
struct ks_error *ks_replacing_spare_input(const char *path, const char *input);
