/* A whole trace.dat. */
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size && data[0] == '\027')
		fuzz_exercise_trace(data, size);
	return 0;
}
