#include "kstrace/model/input.h"

#include <stdio.h>
#include <stdlib.h>

#include "kstrace/base/macros.h"

struct ks_time_text ks_input_time(const struct ks_input *input, uint64_t ts)
{
	struct ks_time_text time;

	if (input->clock_is_time)
		snprintf(time.text, sizeof(time.text), "%llu.%09llu", ts / KS_NSEC_PER_SEC,
			 ts % KS_NSEC_PER_SEC);
	else
		snprintf(time.text, sizeof(time.text), "%llu", (unsigned long long)ts);
	return time;
}

bool ks_input_kernel_is_before(const struct ks_input *input, long major, long minor)
{
	char *rest = NULL;
	long first = input->kernel ? strtol(input->kernel, &rest, 10) : 0;

	return first &&
	       (first < major || (first == major && *rest && strtol(rest + 1, NULL, 10) < minor));
}
