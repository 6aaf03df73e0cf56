/* A whole perf.data, in either byte order; or the files of a directory, each after a NEXT_FILE. */
#include <fcntl.h>
#include <stdio.h>

#include "exercise.h"
#include "kstrace/base/file.h"
#include "kstrace/base/output.h"

#define NEXT_FILE "<file>" /* as in seeds.py */
#define MAX_FILES 5

static void write_file(int directory, int number, struct ks_bytes content)
{
	KS_AUTOCLOSE int fd = -1;
	char name[32] = "data";

	if (number)
		snprintf(name, sizeof(name), "data.%d", number - 1);
	fd = openat(directory, name, O_WRONLY | O_CREAT, 0600);
	if (!fuzz_succeeds(ks_file_write(fd, content.data, content.size)))
		fuzz_fail("cannot write a file");
}

static void exercise_directory(const uint8_t *at, const uint8_t *end)
{
	KS_AUTO(ks_output) *directory = NULL;

	if (!fuzz_succeeds(ks_output_create(FUZZ_SCRATCH_PATH, true, false, &directory)))
		fuzz_fail("cannot make a directory");
	for (int number = 0; at && number < MAX_FILES; number++) {
		const uint8_t *start = at + strlen(NEXT_FILE);

		at = memmem(start, (size_t)(end - start), NEXT_FILE, strlen(NEXT_FILE));
		write_file(directory->fd, number,
			   (struct ks_bytes){ start, (size_t)((at ? at : end) - start) });
	}
	fuzz_exercise_path(directory->temporary_path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size >= strlen(NEXT_FILE) && memcmp(data, NEXT_FILE, strlen(NEXT_FILE)) == 0)
		exercise_directory(data, data + size);
	else if (size && (data[0] == 'P' || data[0] == '2'))
		fuzz_exercise_trace(data, size);
	return 0;
}
