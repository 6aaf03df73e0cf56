/* What --force may replace: only an earlier output, even after a slip such as `-o ~ --force`. */
#pragma once

#include "kstrace/base/bytes.h"
#include "kstrace/model/catalog.h"

/* Tells a format's own files by their names and their first or last MiB. */
struct ks_file_test {
	bool (*is_own)(const char *name, struct ks_bytes part);
	bool needs_last_part;
};

/* Fails if there is a directory at `path` with anything but files that pass `test`. */
struct ks_error *ks_replacing_check_directory(const char *path, const char *format,
					      struct ks_file_test test);

/* Fails if `path` is one of the files that are being read. */
struct ks_error *ks_replacing_spare_inputs(const char *path, const struct ks_catalog *catalog);
