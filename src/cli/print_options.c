#include "cli/print_options.h"

#include <stdio.h>
#include <strings.h>

#include "kstrace/stream/criteria.h"

#define TRACE_CMD "trace-cmd"

struct ks_error *ks_print_settings_take(struct ks_print_settings *settings,
					struct ks_arguments *arguments, int option,
					const char *value)
{
	if (ks_perf_option_name(option)) {
		snprintf(settings->perf_option, sizeof(settings->perf_option), "--%s",
			 ks_perf_option_name(option));
		return ks_perf_option_take(&settings->options.perf, arguments, option, value);
	}
	if (option == KS_OPTION_FORMAT)
		settings->format = value;
	if (!ks_ftrace_option_name(option))
		return NULL;
	if (option != 'O') {
		settings->option = ks_ftrace_option_name(option);
		settings->implied_format = TRACE_CMD;
	}
	settings->has_trace_options |= option == 'O';
	return ks_ftrace_option_take(&settings->options.ftrace, arguments, option, value);
}

static bool names_format(const struct ks_print_settings *settings, const char *name)
{
	return settings->format && strcasecmp(settings->format, name) == 0;
}

bool ks_print_settings_take_l(struct ks_print_settings *settings)
{
	bool is_trace_cmds = settings->format
				     ? names_format(settings, TRACE_CMD)
				     : settings->implied_format || settings->has_trace_options;

	settings->options.ftrace.has_latency_format |= is_trace_cmds;
	return is_trace_cmds;
}

/* -S, --dsos and -k work with every format, but a command line that has them is perf's. */
static bool suggests_perf(const struct ks_arguments *arguments)
{
	return ks_conditions_select_places(arguments->conditions.items,
					   arguments->conditions.count) ||
	       arguments->options.source.vmlinux;
}

static struct ks_error *imply_perf_format(struct ks_print_settings *settings, bool is_suggested)
{
	if (*settings->perf_option && settings->implied_format)
		return ks_error_usage("%s and %s belong to different formats", settings->option,
				      settings->perf_option);
	if (*settings->perf_option) {
		settings->option = settings->perf_option;
		settings->implied_format = "perf";
	} else if (is_suggested && !settings->format && !settings->implied_format) {
		settings->format = "perf";
	}
	return NULL;
}

struct ks_error *ks_print_settings_apply(struct ks_print_settings *settings,
					 struct ks_arguments *arguments, bool prints)
{
	const char *format;

	if (settings->has_trace_options && !settings->option && !names_format(settings, "ftrace")) {
		settings->option = "-O";
		settings->implied_format = TRACE_CMD;
	}
	/* These take a pass before the one that prints. */
	arguments->options.source.spools_pipes |=
		names_format(settings, "ftrace") || settings->options.ftrace.has_relative_times;
	KS_TRY(imply_perf_format(settings, prints && suggests_perf(arguments)));
	format = settings->format ? settings->format : settings->implied_format;
	if (!format)
		return NULL;
	if (!prints)
		return ks_error_usage(
			"%s is for printing events, and does not go with -s, -g or -l",
			settings->option ? settings->option : "--format");
	KS_TRY(ks_text_layout_find(format, &settings->options.layout));
	if (settings->implied_format && strcasecmp(format, settings->implied_format) != 0)
		return ks_error_usage("%s needs --format %s", settings->option,
				      settings->implied_format);
	if (strcasecmp(format, TRACE_CMD) == 0 || strcasecmp(format, "ftrace") == 0)
		ks_arguments_warn_of_unshown(arguments, "this format", KS_SHOWS_INLINED_FRAMES);
	return NULL;
}
