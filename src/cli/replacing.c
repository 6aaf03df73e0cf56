#include "cli/replacing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "kstrace/base/cursor.h"

#define PART_SIZE (1 << 20)

static void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

static struct ks_error *test_file(int directory, const char *name, struct ks_file_test test,
				  bool *is_own)
{
	KS_AUTOFREE uint8_t *part = NULL;
	KS_AUTOCLOSE int fd = -1;
	struct ks_cursor cursor;
	struct stat status;
	size_t size;

	*is_own = false;
	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
		return NULL;
	if ((fd = openat(directory, name, O_RDONLY | O_CLOEXEC)) < 0)
		return ks_error_system("cannot open %s", name);
	size = (size_t)KS_MIN(status.st_size, PART_SIZE);
	KS_TRY_ALLOC(part = malloc(size + 1));
	cursor = ks_cursor_on_file(fd, 0, (uint64_t)status.st_size, false);
	if (test.needs_last_part)
		ks_cursor_skip(&cursor, cursor.end - size);
	ks_cursor_read(&cursor, part, size);
	KS_TRY(ks_cursor_check(&cursor, name));
	*is_own = test.is_own(name, (struct ks_bytes){ part, size });
	return NULL;
}

struct ks_error *ks_replacing_check_directory(const char *path, const char *format,
					      struct ks_file_test test)
{
	KS_CLEANUP(close_directory) DIR *directory = opendir(path);

	if (!directory && (errno == ENOENT || errno == ENOTDIR))
		return NULL;
	if (!directory)
		return ks_error_system("cannot read the directory %s", path);
	for (const struct dirent *entry; (entry = readdir(directory));) {
		const char *name = entry->d_name;
		bool is_own;

		if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;
		KS_TRY(ks_error_wrap(test_file(dirfd(directory), name, test, &is_own), "%s", path));
		if (!is_own)
			return ks_error_create(
				KS_ERROR_SYSTEM,
				"%s contains %s, which `kstrace convert --to %s` did "
				"not write, so it is not replaced; name another "
				"directory",
				path, name, format);
	}
	return NULL;
}

struct ks_error *ks_replacing_spare_inputs(const char *path, const struct ks_catalog *catalog)
{
	struct stat target;
	struct stat source;

	if (stat(path, &target) < 0)
		return NULL;
	for (size_t i = 0; i < catalog->inputs.count; i++) {
		const char *input = catalog->inputs.items[i]->path;
		int status = strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &source)
						     : stat(input, &source);

		if (status == 0 && target.st_dev == source.st_dev && target.st_ino == source.st_ino)
			return ks_error_usage("%s is the trace itself; name another file", path);
	}
	return NULL;
}
