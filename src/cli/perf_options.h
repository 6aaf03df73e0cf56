/* The options that `kstrace script` has from perf script, and those that it refuses. */
#pragma once

#include "cli/arguments.h"
#include "kstrace/sink/perf_text.h"

enum {
	KS_OPTION_HEADER = KS_FIRST_OWN_OPTION + 256,
	KS_OPTION_HEADER_ONLY,
	KS_OPTION_NS,
	KS_OPTION_RELTIME,
	KS_OPTION_DELTATIME,
	KS_OPTION_DEMANGLE,
	KS_OPTION_NO_DEMANGLE,
	KS_OPTION_FULL_SOURCE_PATH,
	KS_OPTION_PER_EVENT_DUMP,
	KS_OPTION_SWITCH_ON,
	KS_OPTION_SWITCH_OFF,
	KS_OPTION_SHOW_ON_OFF,
	KS_OPTION_SHOW_LOST,
	KS_OPTION_SHOW_SIDEBAND, /* plus a topic */
};

#define KS_PERF_LETTERS "F:"

/* clang-format off */
#define KS_SHOW_OPTION(name, topic) \
	{ "show-" name "-events", no_argument, NULL, KS_OPTION_SHOW_SIDEBAND + KS_SIDEBAND_##topic }

#define KS_PERF_LONG_OPTIONS \
	{ "fields", required_argument, NULL, 'F' }, \
	{ "header", no_argument, NULL, KS_OPTION_HEADER }, \
	{ "header-only", no_argument, NULL, KS_OPTION_HEADER_ONLY }, \
	{ "ns", no_argument, NULL, KS_OPTION_NS }, \
	{ "reltime", no_argument, NULL, KS_OPTION_RELTIME }, \
	{ "deltatime", no_argument, NULL, KS_OPTION_DELTATIME }, \
	{ "demangle", no_argument, NULL, KS_OPTION_DEMANGLE }, \
	{ "no-demangle", no_argument, NULL, KS_OPTION_NO_DEMANGLE }, \
	{ "full-source-path", no_argument, NULL, KS_OPTION_FULL_SOURCE_PATH }, \
	{ "per-event-dump", no_argument, NULL, KS_OPTION_PER_EVENT_DUMP }, \
	{ "switch-on", required_argument, NULL, KS_OPTION_SWITCH_ON }, \
	{ "switch-off", required_argument, NULL, KS_OPTION_SWITCH_OFF }, \
	{ "show-on-off-events", no_argument, NULL, KS_OPTION_SHOW_ON_OFF }, \
	{ "show-lost-events", no_argument, NULL, KS_OPTION_SHOW_LOST }, \
	KS_SHOW_OPTION("task", TASKS), \
	KS_SHOW_OPTION("mmap", MAPS), \
	KS_SHOW_OPTION("switch", SWITCHES), \
	KS_SHOW_OPTION("namespace", NAMESPACES), \
	KS_SHOW_OPTION("cgroup", CGROUPS), \
	KS_SHOW_OPTION("bpf", BPF), \
	KS_SHOW_OPTION("text-poke", TEXT_POKES), \
	KS_SHOW_OPTION("round", ROUNDS)

#define KS_PERF_HELP \
	"\n" \
	"as in perf script (each selects --format perf, and so do -S, --dsos and -k):\n" \
	"  -F, --fields LIST      comm,tid,time,ip,sym; +pid or -period; for one kind of event\n" \
	"                         after hw:, sw:, trace:, raw: or break:\n" \
	"      --header           begin with the recording's header\n" \
	"      --header-only      print only that\n" \
	"      --ns               times with nine decimals\n" \
	"      --reltime          times since the first line; --time counts from the start\n" \
	"      --deltatime        times since the previous line\n" \
	"      --demangle         demangle C++ and Rust names (the default)\n" \
	"      --no-demangle      do not\n" \
	"      --full-source-path the whole path in -F srcline\n" \
	"      --per-event-dump   write each event to TRACE.EVENT.dump; -f replaces those\n" \
	"      --switch-on EVENT  print only what follows this event\n" \
	"      --switch-off EVENT and stop at this one\n" \
	"      --show-on-off-events     print those two as well\n" \
	"      --show-lost-events       print where events were lost\n" \
	"      --show-task-events       a perf.data's forks, names and exits\n" \
	"      --show-mmap-events       its mappings\n" \
	"      --show-switch-events     its context switches\n" \
	"      --show-namespace-events  its namespaces\n" \
	"      --show-cgroup-events     its cgroups\n" \
	"      --show-bpf-events        its BPF programs\n" \
	"      --show-text-poke-events  its changes to the kernel's code\n" \
	"      --show-round-events      its rounds, with all records in the file's order\n"
/* clang-format on */

/* The option's long name; NULL if it is not one of these. */
const char *ks_perf_option_name(int option);
struct ks_error *ks_perf_option_take(struct ks_perf_text_options *text,
				     struct ks_arguments *arguments, int option, const char *value);

/* For an option that kstrace does not know: the reason, if perf script has it; else NULL. */
struct ks_error *ks_refuse_perf_option(const char *word, int letter);
