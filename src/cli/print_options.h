/* The options of `kstrace script` that say how events are printed. */
#pragma once

#include "cli/ftrace_options.h"
#include "cli/perf_options.h"
#include "kstrace/sink/text.h"

enum {
	KS_OPTION_FORMAT = KS_FIRST_OWN_OPTION + 128,
};

#define KS_PRINT_LETTERS KS_PERF_LETTERS KS_FTRACE_LETTERS

/* clang-format off */
#define KS_PRINT_LONG_OPTIONS \
	{ "format", required_argument, NULL, KS_OPTION_FORMAT }, \
	KS_PERF_LONG_OPTIONS, \
	KS_FTRACE_LONG_OPTIONS

#define KS_PRINT_HELP \
	"\n" \
	"printing (without -s):\n" \
	"      --format NAME      the layout of the text: kstrace (the default), perf,\n" \
	"                         trace-cmd, or ftrace for the kernel's own\n" \
	KS_PERF_HELP KS_FTRACE_HELP
/* clang-format on */

/* Zero it. */
struct ks_print_settings {
	const char *format;	    /* as --format names it */
	const char *implied_format; /* the only one that has `option` */
	const char *option;	    /* one that was given */
	bool has_trace_options;	    /* -O, which two formats have */
	char perf_option[32];	    /* one that was given, and that only the perf format has */
	struct ks_text_options options;
};

static inline bool ks_is_print_option(int option)
{
	return option >= KS_OPTION_FORMAT || (option < 128 && strchr(KS_PRINT_LETTERS, option));
}

struct ks_error *ks_print_settings_take(struct ks_print_settings *settings,
					struct ks_arguments *arguments, int option,
					const char *value);

/* After parsing: takes -l as trace-cmd's, if the command line selects that format. */
bool ks_print_settings_take_l(struct ks_print_settings *settings);

/* After parsing. `prints` says whether the command prints events at all. */
struct ks_error *ks_print_settings_apply(struct ks_print_settings *settings,
					 struct ks_arguments *arguments, bool prints);
