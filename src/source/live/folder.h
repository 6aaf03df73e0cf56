/* The files of tracefs or of one of its instances. Errors say what the user can do about them. */
#pragma once

#include <stdbool.h>

#include "kstrace/base/error.h"

/* A zeroed folder is closed. */
struct ks_folder {
	struct tracefs_instance *handle;
	char *path;
};

struct ks_error *ks_folder_open_top(struct ks_folder *top);
struct ks_error *ks_folder_open_instance(struct ks_folder *folder, const struct ks_folder *top,
					 const char *name);
void ks_folder_deinit(struct ks_folder *folder);

/* False for an ordinary folder that stands in for tracefs. */
bool ks_folder_is_kernels(const struct ks_folder *folder);

bool ks_folder_has(const struct ks_folder *folder, const char *file);

/* The caller frees it. NULL if the file is empty or cannot be read. */
char *ks_folder_read(const struct ks_folder *folder, const char *file);

struct ks_error *ks_folder_write(const struct ks_folder *folder, const char *file,
				 const char *text);

/* For the failure, in errno, to `verb` the file. */
struct ks_error *ks_folder_error(const struct ks_folder *folder, const char *verb,
				 const char *file);

struct ks_file_name {
	char text[600]; /* two names of the greatest length, and more */
};

struct ks_file_name ks_event_file(const char *system, const char *event, const char *file);
struct ks_file_name ks_cpu_file(int cpu, const char *file);
