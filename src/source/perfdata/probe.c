#include <fcntl.h>

#include "source/input_format.h"
#include "source/perfdata/recording.h"

static bool probe(struct ks_bytes head)
{
	return ks_head_has_magic(head, "PERFILE2") || ks_head_has_magic(head, "2ELIFREP") ||
	       ks_head_has_magic(head, "PERFFILE");
}

static bool reads_pipe(struct ks_bytes head)
{
	return head.size >= PIPE_HEADER_SIZE && probe(head) &&
	       (ks_load64(head.data + 8, false) == PIPE_HEADER_SIZE ||
		ks_load64(head.data + 8, true) == PIPE_HEADER_SIZE);
}

static bool claims_directory(int directory)
{
	KS_AUTOCLOSE int fd =
		openat(directory, KS_PERF_HEADER_FILE, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint8_t magic[8];

	return fd >= 0 && pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       probe((struct ks_bytes){ magic, sizeof(magic) });
}

const struct ks_input_format ks_perfdata_format = {
	.name = "perf.data",
	.probe = probe,
	.reads_pipe = reads_pipe,
	.open = ks_perfdata_open,
	.claims_directory = claims_directory,
	.open_directory = ks_perfdata_open_directory,
};
