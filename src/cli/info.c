/* kstrace info */
#include "kstrace/sink/info.h"

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/monitor.h"

static struct ks_error *take_json(void *as_json, int option KS_UNUSED, const char *value KS_UNUSED)
{
	*(bool *)as_json = true;
	return NULL;
}

static const struct ks_command_syntax syntax = {
	.help = "usage: kstrace info [options] [TRACE]\n"
		"\n"
		"Shows a trace's kernel, clock, CPUs, time span, event counts and losses.\n"
		"\n"
		"      --json             print them as JSON\n",
	.examples = "  kstrace info trace.dat\n"
		    "  kstrace info --json -e 'sched:*' --time 12,13 perf.data\n",
	.letters = "",
	.options = (const struct option[]){ { "json", no_argument, NULL, KS_FIRST_OWN_OPTION },
					    { 0 } },
	.take = take_json,
};

static struct ks_error *run(int argc, char **argv, struct ks_monitor *monitor)
{
	KS_CLEANUP(ks_summary_deinit) struct ks_summary summary = { 0 };
	KS_AUTOARGUMENTS arguments = { 0 };
	KS_AUTOBUFFER report = { 0 };
	struct ks_trace *trace;
	bool as_json = false;

	KS_TRY(ks_arguments_parse(&arguments, argc, argv, &syntax, &as_json));
	if (arguments.wants_help)
		return NULL;
	KS_TRY(ks_arguments_refuse_operands(&arguments));
	ks_arguments_warn_of_unshown(&arguments, "info", 0);
	KS_TRY(ks_arguments_open_trace(&arguments, &trace));
	ks_monitor_watch(monitor, trace);
	ks_monitor_catch_interrupts();
	KS_TRY(ks_summary_collect(&summary, trace, &monitor->observer));
	KS_TRY(monitor->observer.observe(&monitor->observer, NULL));
	KS_TRY((as_json ? ks_info_as_json : ks_info_as_text)(trace, &summary, &report));
	return ks_console_print(&report);
}

int ks_command_info(int argc, char **argv)
{
	struct ks_monitor monitor = { .command = "info", .has_shown_losses = true };

	return ks_monitor_finish(&monitor, run(argc, argv, &monitor));
}
