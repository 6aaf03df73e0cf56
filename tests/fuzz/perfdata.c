/* A whole perf.data, in either byte order. */
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size && (data[0] == 'P' || data[0] == '2'))
		fuzz_exercise_trace(data, size);
	return 0;
}
