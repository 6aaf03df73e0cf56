#include "cli/ftrace_options.h"

const char *ks_ftrace_option_name(int option)
{
	switch (option) {
	case KS_OPTION_LATENCY:
		return "--latency";
	case KS_OPTION_TS_DIFF:
		return "--ts-diff";
	case KS_OPTION_ALIGN_TS:
		return "--align-ts";
	case 't':
		return "-t";
	case 'R':
		return "-R";
	case 'N':
		return "-N";
	case 'O':
		return "-O";
	default:
		return NULL;
	}
}

struct ks_error *ks_ftrace_option_take(struct ks_ftrace_text_options *text,
				       struct ks_arguments *arguments, int option,
				       const char *value)
{
	text->has_latency_format |= option == KS_OPTION_LATENCY;
	text->has_nanoseconds |= option == 't';
	text->is_raw |= option == 'R';
	text->has_no_plugins |= option == 'N';
	text->has_time_deltas |= option == KS_OPTION_TS_DIFF;
	text->has_relative_times |= option == KS_OPTION_ALIGN_TS;
	arguments->options.has_relative_times |= option == KS_OPTION_ALIGN_TS;
	return option == 'O' ? ks_ftrace_text_set_options(text, value) : NULL;
}
