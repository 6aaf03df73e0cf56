#include "cli/perf_options.h"

#include <stdio.h>

#include "kstrace/base/text.h"

#define NO_HARDWARE_TRACE \
	"kstrace decodes no hardware traces; `perf inject --itrace` turns one into samples"
#define NO_GUESTS "kstrace has no symbols for a guest's samples"
#define NO_PLUGINS "kstrace loads no C filters; use --filter, or a script with -s"
#define NO_RAW_DUMP "kstrace does not dump a file's bytes; the --show-*-events options list records"

static const struct option options[] = { KS_PERF_LONG_OPTIONS };

static const struct {
	const char *name;
	char letter;
	const char *reason;
} refusals[] = {
	{ "addr-range", 0, "--symbols takes functions and single addresses" },
	{ "addr2line", 0, "kstrace reads source lines itself; leave it out" },
	{ "all-cpus", 0, "it is for recording; use --live -a" },
	{ "call-ret-trace", 0, NO_HARDWARE_TRACE },
	{ "call-trace", 0, NO_HARDWARE_TRACE },
	{ "debug-mode", 'd', "kstrace always warns of lost events and of events out of order" },
	{ "demangle-kernel", 0, "kstrace prints the kernel's names as kallsyms has them" },
	{ "dlarg", 0, NO_PLUGINS },
	{ "dlfilter", 0, NO_PLUGINS },
	{ "dump-raw-trace", 'D', NO_RAW_DUMP },
	{ "dump-unsorted-raw-trace", 0, NO_RAW_DUMP },
	{ "graph-function", 0, NO_HARDWARE_TRACE },
	{ "guest-code", 0, NO_GUESTS },
	{ "guestkallsyms", 0, NO_GUESTS },
	{ "guestmodules", 0, NO_GUESTS },
	{ "guestmount", 0, NO_GUESTS },
	{ "guestvmlinux", 0, NO_GUESTS },
	{ "insn-trace", 0, NO_HARDWARE_TRACE },
	{ "itrace", 0, NO_HARDWARE_TRACE },
	{ "Latency", 'L', "kstrace lacks the narrower columns that it selects; leave it out" },
	{ "list-dlfilters", 0, NO_PLUGINS },
	{ "max-blocks", 0, "kstrace prints no machine code" },
	{ "merge-callchains", 0, "kstrace always merges deferred callchains; leave it out" },
	{ "show-info", 'I', "kstrace does not read the machine's topology; --header has the rest" },
	{ "show-kernel-path", 0, "kstrace always calls the kernel " KS_KERNEL_NAME },
	{ "stitch-lbr", 0, "kstrace does not guess frames beyond those that the LBR holds" },
	{ "stop-bt", 0, "kstrace shortens callchains only by depth, with --max-stack" },
	{ "unwind-style", 0, "kstrace has an unwinder of its own; leave it out" },
	{ "verbose", 'v', "kstrace has no debugging messages, and always prints its warnings" },
	{ "xed", 0, "kstrace prints no machine code" },
};

struct ks_error *ks_refuse_perf_option(const char *word, int letter)
{
	bool is_long = ks_text_starts_with(word, "--");
	const char *name = word + strspn(word, "-");
	size_t size;

	if (ks_text_starts_with(name, "no-"))
		name += strlen("no-");
	size = strcspn(name, "=");
	for (size_t i = 0; i < KS_COUNT(refusals); i++) {
		if (!is_long && letter && letter == refusals[i].letter)
			return ks_error_usage("perf script's -%c (--%s) is not supported: %s",
					      letter, refusals[i].name, refusals[i].reason);
		if (is_long && strncmp(name, refusals[i].name, size) == 0 &&
		    !refusals[i].name[size])
			return ks_error_usage("perf script's %.*s is not supported: %s",
					      (int)strcspn(word, "="), word, refusals[i].reason);
	}
	return NULL;
}

const char *ks_perf_option_name(int option)
{
	for (size_t i = 0; i < KS_COUNT(options); i++)
		if (options[i].val == option)
			return options[i].name;
	return NULL;
}

struct ks_error *ks_perf_option_take(struct ks_perf_text_options *text,
				     struct ks_arguments *arguments, int option, const char *value)
{
	if (option == 'F')
		return ks_perf_text_choose_fields(text, value);
	arguments->options.has_relative_times |= option == KS_OPTION_RELTIME;
	text->has_header |= option == KS_OPTION_HEADER || option == KS_OPTION_HEADER_ONLY;
	text->has_only_header |= option == KS_OPTION_HEADER_ONLY;
	text->has_nanoseconds |= option == KS_OPTION_NS;
	text->has_relative_times |= option == KS_OPTION_RELTIME;
	text->has_time_deltas |= option == KS_OPTION_DELTATIME;
	text->has_full_source_paths |= option == KS_OPTION_FULL_SOURCE_PATH;
	text->dumps_per_event |= option == KS_OPTION_PER_EVENT_DUMP;
	text->shows_on_off_events |= option == KS_OPTION_SHOW_ON_OFF;
	text->shows_lost_events |= option == KS_OPTION_SHOW_LOST;
	if (option == KS_OPTION_DEMANGLE || option == KS_OPTION_NO_DEMANGLE)
		text->has_mangled_names = option == KS_OPTION_NO_DEMANGLE;
	else if (option == KS_OPTION_SWITCH_ON)
		text->switch_on = value;
	else if (option == KS_OPTION_SWITCH_OFF)
		text->switch_off = value;
	else if (option >= KS_OPTION_SHOW_SIDEBAND)
		text->sidebands |= KS_SIDEBAND_BIT(option - KS_OPTION_SHOW_SIDEBAND);
	if (text->has_relative_times && text->has_time_deltas)
		return ks_error_usage("use only one of --reltime and --deltatime");
	return NULL;
}
