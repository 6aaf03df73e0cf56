#include "kstrace/base/file.h"

#include <errno.h>
#include <fcntl.h>

#include "kstrace/base/extract.h"

#define MAX_LOADED_SIZE (1U << 30)

struct ks_error *ks_file_write(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return ks_error_system("cannot write");
	}
	return NULL;
}

struct ks_error *ks_file_read(int fd, void *bytes, size_t size, size_t *received)
{
	for (*received = 0; *received < size;) {
		ssize_t got = read(fd, (char *)bytes + *received, size - *received);

		if (got > 0)
			*received += (size_t)got;
		else if (got == 0)
			break;
		else if (errno != EINTR)
			return ks_error_system("cannot read");
	}
	return NULL;
}

static struct ks_error *append_content(void *context, struct ks_bytes bytes)
{
	struct ks_buffer *content = context;

	if (content->size + bytes.size > MAX_LOADED_SIZE)
		return ks_error_input("it is larger than the limit of 1 GiB");
	ks_buffer_append(content, bytes.data, bytes.size);
	return ks_buffer_check(content);
}

struct ks_error *ks_file_load_wanted(const char *path, const char *wanted,
				     bool (*is_wanted)(struct ks_bytes head),
				     struct ks_buffer *content)
{
	struct ks_extraction extraction = { wanted, is_wanted, append_content, content };
	KS_AUTOCLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct ks_error *damage = NULL;
	struct ks_error *error;

	if (fd < 0)
		return ks_error_system("cannot open %s", path);
	error = ks_extract(&extraction, (struct ks_bytes){ 0 }, fd, &damage);
	return ks_error_wrap(error ? error : damage, "%s", path);
}

static bool is_any(struct ks_bytes head KS_UNUSED)
{
	return true;
}

struct ks_error *ks_file_load(const char *path, struct ks_buffer *content)
{
	return ks_file_load_wanted(path, "file", is_any, content);
}

struct ks_error *ks_file_create_temporary(int *fd)
{
	const char *directory = getenv("TMPDIR");
	KS_AUTOBUFFER path = { 0 };

	/* /tmp is often memory, and a temporary file can be as large as a trace. */
	if (!directory || !*directory)
		directory = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
	ks_buffer_printf(&path, "%s/kstrace-XXXXXX", directory);
	KS_TRY(ks_buffer_check(&path));
	*fd = mkostemp(path.data, O_CLOEXEC);
	if (*fd < 0)
		return ks_error_system("cannot create a temporary file in %s (set TMPDIR)",
				       directory);
	unlink(path.data);
	return NULL;
}

struct ks_error *ks_file_write_temporary(int fd, const void *bytes, size_t size)
{
	return ks_error_wrap(ks_file_write(fd, bytes, size),
			     "the temporary file (set TMPDIR to a directory with more room)");
}
