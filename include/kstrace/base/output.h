/* A file or directory that appears whole or not at all: it is written elsewhere, then renamed. */
#pragma once

#include <stdbool.h>

#include "kstrace/base/error.h"

struct ks_output {
	char *path;
	char *temporary_path; /* write here */
	int fd;		      /* that file or directory, open */
	bool is_directory;
	bool replace;
	struct ks_staging *staging;
};

/* Unless `replace` is set, an existing `path` is an error that mentions --force. */
struct ks_error *ks_output_create(const char *path, bool is_directory, bool replace,
				  struct ks_output **output);

/* The output takes over the owner, mode and ACL of what it replaces. So do a directory's files. */
struct ks_error *ks_output_commit(struct ks_output *output);

/* Removes what was written, unless it was committed. */
void ks_output_destroy(struct ks_output *output);
KS_DEFINE_AUTO(ks_output)
