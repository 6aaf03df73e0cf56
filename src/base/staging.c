#include "kstrace/base/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "kstrace/base/buffer.h"

#define MARK ".kstrace-tmp-"
/* A file, because NFS does not share the lock of a directory between machines. */
#define LOCK_NAME "kstrace.lock"
/* Of the output's name, so that the suffix fits in NAME_MAX. */
#define KEPT_NAME_SIZE 200
#define MAX_ATTEMPTS 100

static int remove_content(const char *path, const struct stat *status KS_UNUSED, int kind KS_UNUSED,
			  struct FTW *position)
{
	/* A lock further down is that of a writer which staged its output once more. */
	if (position->level > 1 ||
	    (position->level && strcmp(path + position->base, LOCK_NAME) != 0))
		remove(path);
	return 0;
}

static int open_directory(const char *path)
{
	return open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* It closes `lock`. That file goes last, so that the next run finishes an interrupted removal. */
static void remove_staging(const char *path, int lock)
{
	KS_AUTOCLOSE int directory = open_directory(path);

	nftw(path, remove_content, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	unlinkat(directory, LOCK_NAME, 0);
	close(lock);
	rmdir(path);
}

static int open_lock(const char *path, int flags)
{
	KS_AUTOCLOSE int directory = open_directory(path);

	if (directory < 0)
		return -1;
	return openat(directory, LOCK_NAME, O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
}

static void remove_if_abandoned(const char *path)
{
	KS_AUTOCLOSE int lock = -1;
	struct stat status;

	if (lstat(path, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
		return;
	lock = open_lock(path, 0);
	if (lock < 0)
		rmdir(path); /* Without its lock, one of ours is empty. */
	else if (flock(lock, LOCK_EX | LOCK_NB) == 0)
		remove_staging(path, ks_steal_descriptor(&lock));
}

/* `prefix` is empty or ends in a slash. */
static void remove_abandoned(const char *prefix)
{
	DIR *directory = opendir(*prefix ? prefix : ".");

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		KS_AUTOBUFFER path = { 0 };

		if (fnmatch("*" MARK "??????", entry->d_name, 0) != 0)
			continue;
		ks_buffer_printf(&path, "%s%s", prefix, entry->d_name);
		if (!path.failed)
			remove_if_abandoned(path.data);
	}
	closedir(directory);
}

/* False if another run took the new directory for abandoned. Without locks, no run does that. */
static bool take_lock(int lock)
{
	struct stat status;

	if (flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return false;
	return fstat(lock, &status) == 0 && status.st_nlink > 0;
}

static struct ks_error *create_locked(struct ks_staging *staging, const char *prefix,
				      const char *name)
{
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		KS_AUTOBUFFER path = { 0 };
		KS_AUTOCLOSE int lock = -1;

		ks_buffer_printf(&path, "%s%.*s" MARK "XXXXXX", prefix, KEPT_NAME_SIZE, name);
		KS_TRY(ks_buffer_check(&path));
		if (!mkdtemp(path.data))
			break;
		lock = open_lock(path.data, O_CREAT | O_EXCL);
		if (lock >= 0 && take_lock(lock)) {
			staging->path = KS_STEAL(path.data);
			staging->lock = ks_steal_descriptor(&lock);
			return NULL;
		}
		if (lock < 0 && errno != ENOENT) {
			struct ks_error *error =
				ks_error_system("cannot create %s%s", prefix, name);

			rmdir(path.data);
			return error;
		}
	}
	return ks_error_system("cannot create %s%s", prefix, name);
}

struct ks_error *ks_staging_create(const char *output_path, struct ks_staging **created)
{
	const char *slash = strrchr(output_path, '/');
	const char *name = slash ? slash + 1 : output_path;
	KS_AUTOFREE char *prefix = strndup(output_path, (size_t)(name - output_path));
	KS_AUTOFREE struct ks_staging *staging = calloc(1, sizeof(*staging));

	KS_TRY_ALLOC(prefix && staging);
	remove_abandoned(prefix);
	KS_TRY(create_locked(staging, prefix, name));
	*created = KS_STEAL(staging);
	return NULL;
}

void ks_staging_destroy(struct ks_staging *staging)
{
	remove_staging(staging->path, staging->lock);
	free(staging->path);
	free(staging);
}
