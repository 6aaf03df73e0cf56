/* Finds out what an input is, by its content, and hands it to that format's source. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "kstrace/base/file.h"
#include "source/formats.h"

#define TEXT_SAMPLE_SIZE 16
#define MIN_TRACE_SIZE 16

static struct ks_error *refuse(const char *what_it_is, const char *advice)
{
	KS_AUTOBUFFER names = { 0 };

	ks_formats_list(&names);
	KS_TRY(ks_buffer_check(&names));
	return ks_error_input("this is %s a %s file%s", what_it_is, ks_buffer_string(&names),
			      advice);
}

static struct ks_error *explain_unknown(struct ks_bytes head)
{
	if (!head.size)
		return ks_error_input("the file is empty");
	for (size_t i = 0; i < KS_MIN(head.size, TEXT_SAMPLE_SIZE); i++)
		if (head.data[i] < '\t' || head.data[i] >= 0x7f)
			return refuse("not", "");
	return ks_error_input(
		"this is text, but none of its first lines is an event, which begins with a task "
		"and a time, as in `bash-177 [001] 12.253968: sched_waking: ...`");
}

static struct ks_error *write_temporary(void *fd, struct ks_bytes bytes)
{
	return ks_file_write_temporary(*(int *)fd, bytes.data, bytes.size);
}

static bool is_trace(struct ks_bytes head)
{
	return head.size >= MIN_TRACE_SIZE && ks_format_of_file(head);
}

/* Replaces `fd` with a seekable copy of the trace alone, decompressed. */
static struct ks_error *spool(const struct ks_source_request *request, int *fd,
			      struct ks_error **damage)
{
	KS_AUTOCLOSE int temporary = -1;
	struct ks_extraction extraction = { "trace", is_trace, write_temporary, &temporary };

	KS_TRY(ks_file_create_temporary(&temporary));
	KS_TRY(ks_extract(&extraction, request->head, *fd, damage));
	if (*damage)
		ks_notes_add(&request->catalog->notes, KS_NOTE_DAMAGE, "%s: %s",
			     request->input->path, (*damage)->message);
	close(*fd);
	*fd = ks_steal_descriptor(&temporary);
	if (lseek(*fd, 0, SEEK_SET) < 0)
		return ks_error_system("cannot rewind the temporary file");
	return NULL;
}

/* A pipe's writer may pause for long, so this stops as soon as a format can go on from here. */
static struct ks_error *read_head(struct ks_source_request *request, int fd, uint8_t *bytes)
{
	struct ks_bytes *head = &request->head;
	struct stat status;
	ssize_t got;

	if (fstat(fd, &status) < 0)
		return ks_error_system("cannot examine it");
	request->size = (uint64_t)status.st_size;
	request->is_pipe = !S_ISREG(status.st_mode) || lseek(fd, 0, SEEK_CUR) != 0;
	*head = (struct ks_bytes){ bytes, 0 };
	do {
		got = read(fd, bytes + head->size, KS_HEAD_SIZE - head->size);
		if (got > 0)
			head->size += (size_t)got;
		else if (got < 0 && errno != EINTR)
			return ks_error_system("cannot read");
	} while (got && head->size < KS_HEAD_SIZE &&
		 !(request->is_pipe && ks_format_reading_pipe(*head)));
	return NULL;
}

/* Takes `error`. What is wrong with a damaged file's content follows from the damage. */
static struct ks_error *blame(const struct ks_error *damage, struct ks_error *error)
{
	if (!damage || !error || error->kind != KS_ERROR_INPUT)
		return error;
	ks_error_destroy(error);
	return ks_error_input("%s", damage->message);
}

static struct ks_error *open_file(struct ks_source_request request, int *fd,
				  struct ks_source **source)
{
	KS_AUTOFREE uint8_t *head = malloc(KS_HEAD_SIZE);
	KS_AUTO(ks_error) *damage = NULL;
	const struct ks_input_format *format;

	KS_TRY_ALLOC(head);
	KS_TRY(read_head(&request, *fd, head));
	format = request.is_pipe && !request.options->spools_pipes
			 ? ks_format_reading_pipe(request.head)
			 : NULL;
	if (!format && (ks_needs_extraction(request.head) ||
			(request.is_pipe && ks_format_to_try(request.head)))) {
		KS_TRY(spool(&request, fd, &damage));
		KS_TRY(read_head(&request, *fd, head));
	}
	if (!format && !(format = ks_format_to_try(request.head)))
		return blame(damage, explain_unknown(request.head));
	request.fd = ks_steal_descriptor(fd);
	return blame(damage, format->open(&request, source));
}

static struct ks_error *open_descriptor(struct ks_source_request request, int *fd,
					struct ks_source **source)
{
	const struct ks_input_format *format;
	struct stat status;

	if (fstat(*fd, &status) < 0)
		return ks_error_system("cannot examine it");
	if (isatty(*fd))
		return ks_error_input("this is a terminal; name a trace file or pipe one in");
	if (!S_ISDIR(status.st_mode))
		return open_file(request, fd, source);
	if (!(format = ks_format_of_directory(*fd)))
		return refuse("a directory; name", "");
	request.fd = ks_steal_descriptor(fd);
	return format->open_directory(&request, source);
}

struct ks_error *ks_source_open(struct ks_catalog *catalog, const char *path,
				const struct ks_source_options *options, struct ks_source **source)
{
	struct ks_source_request request = { .catalog = catalog, .options = options };
	bool is_stdin = strcmp(path, "-") == 0;
	KS_AUTOCLOSE int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				       : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return ks_error_system("cannot open %s", path);
	KS_TRY(ks_catalog_add_input(catalog, path, &request.input));
	return ks_error_wrap(open_descriptor(request, &fd, source), "%s",
			     is_stdin ? "standard input" : path);
}
