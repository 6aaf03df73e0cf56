/* A compressed file or an archive, whose content is only counted. */
#include "exercise.h"
#include "kstrace/base/extract.h"

#define MAX_CONTENT (1 << 20)

static bool is_trace(struct ks_bytes head)
{
	return head.data[0] == '\027';
}

static struct ks_error *count_content(void *context, struct ks_bytes bytes)
{
	KS_AUTOBUFFER copy = { 0 };
	size_t *size = context;

	ks_buffer_append(&copy, bytes.data, bytes.size);
	*size += bytes.size;
	return *size > MAX_CONTENT ? ks_error_create(KS_ERROR_INTERRUPTED, "enough") : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t content_size = 0;
	struct ks_extraction extraction = { "trace", is_trace, count_content, &content_size };
	struct ks_bytes head = { data, size / 2 };
	KS_AUTOCLOSE int fd = fuzz_file((struct ks_bytes){ data + head.size, size - head.size });
	struct ks_error *damage = NULL;

	if (fuzz_succeeds(ks_extract(&extraction, head, fd, &damage)) && !fuzz_succeeds(damage) &&
	    !content_size)
		fuzz_fail("damage before the first byte is no failure");
	return 0;
}
