/* kstrace script */
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/generate.h"
#include "cli/home.h"
#include "cli/live_options.h"
#include "cli/live_signals.h"
#include "cli/print_options.h"
#include "cli/progress.h"
#include "cli/script_list.h"
#include "cli/script_verbs.h"
#include "cli/session_script.h"

enum {
	OPTION_PERF_VALUES = KS_FIRST_OWN_OPTION,
	OPTION_FORCE,
};

struct script_command {
	struct ks_arguments arguments;
	const char *script;
	enum ks_session_input session_input;
	const char *language;
	const char *output;
	bool lists;
	bool replaces;
	bool forces_script; /* by --force, as perf's -f means something else */
	bool perf_values;
	struct ks_live_settings live;
	struct ks_print_settings print;

	char *home;
	struct ks_monitor monitor;
	struct ks_python_result result;
};

/* A baseline must be read with it too. */
static struct ks_error *take_perf_values(struct script_command *command)
{
	command->perf_values = true;
	KS_TRY_ALLOC(KS_PUSH(&command->arguments.trace_options,
			     (struct ks_python_option){ "perf-values", NULL }));
	return NULL;
}

static struct ks_error *take(void *settings, int option, const char *value)
{
	struct script_command *command = settings;

	if (option == 's')
		command->script = value;
	else if (option == 'g')
		command->language = value;
	else if (option == 'o')
		command->output = value;
	else if (option == 'l')
		command->lists = true;
	else if (option == 'f')
		command->replaces = true;
	else if (option == OPTION_FORCE)
		command->replaces = command->forces_script = true;
	else if (option == OPTION_PERF_VALUES)
		return take_perf_values(command);
	else if (ks_is_print_option(option))
		return ks_print_settings_take(&command->print, &command->arguments, option, value);
	else
		return ks_live_settings_take(&command->live, option, value);
	return NULL;
}

static const struct ks_command_syntax syntax = {
	.help = "usage: kstrace script [options] [TRACE] [script arguments]\n"
		"       kstrace script --live -e EVENT [options] [-- command]\n"
		"       kstrace script record NAME [-- command]   record the events for a script\n"
		"       kstrace script report NAME [arguments]    run one of ours or of perf's\n"
		"\n"
		"Runs a Python script's handlers over a trace. Without -s, prints the events.\n"
		"\n"
		"  -s, --script FILE      the script, or the name of a ready-made one;\n"
		"                         `-s NAME --help` describes a ready-made script\n"
		"  -l, --list             list the ready-made scripts; with a trace, only those\n"
		"                         that it has the events for\n"
		"  -g, --gen-script python\n"
		"                         write a script with a handler for each event in the "
		"trace\n"
		"  -o, --output FILE      the file for -g (default: kstrace-script.py), or - for "
		"stdout\n"
		"  -f                     with -g, the same as --force; otherwise ignored, so "
		"that\n"
		"                         perf's command lines work\n"
		"      --force            let -g, or a ready-made script, replace its output\n"
		"      --perf-values      pass numbers as perf does: narrow signed fields without\n"
		"                         their sign, numeric arrays as bytearrays\n" KS_PRINT_HELP
			KS_LIVE_HELP,
	.examples = "  kstrace script -s handler.py trace.dat\n"
		    "  kstrace script -s handler.py trace.dat -- --top 5\n"
		    "  kstrace script -g python -e 'sched:*' trace.dat\n"
		    "  kstrace script -e sched_switch -C 0 --time 12.3,12.4 trace.dat\n"
		    "  kstrace script --live -e sched:sched_switch -s handler.py -- make\n",
	.letters = "s:lg:o:f" KS_PRINT_LETTERS KS_LIVE_LETTERS,
	.options =
		(const struct option[]){
			{ "script", required_argument, NULL, 's' },
			{ "list", no_argument, NULL, 'l' },
			{ "gen-script", required_argument, NULL, 'g' },
			{ "output", required_argument, NULL, 'o' },
			{ "force", no_argument, NULL, OPTION_FORCE },
			{ "perf-values", no_argument, NULL, OPTION_PERF_VALUES },
			KS_PRINT_LONG_OPTIONS,
			KS_LIVE_LONG_OPTIONS,
			{ 0 },
		},
	.take = take,
	.refuse = ks_refuse_perf_option,
	.defers_help = true,
};

static struct ks_error *open_trace(struct script_command *command)
{
	const struct ks_trace_options *selection = &command->arguments.options;
	struct ks_trace *trace;

	if (command->live.is_live)
		ks_progress_stop();
	if (!command->live.is_live)
		KS_TRY(ks_arguments_open_trace(&command->arguments, &trace));
	else if (command->live.options.only_describes)
		KS_TRY(ks_live_open(selection, &command->live.options, &trace));
	else
		KS_TRY(ks_live_signals_open(selection, &command->live.options, command->script,
					    &trace));
	ks_monitor_watch(&command->monitor, trace);
	return NULL;
}

static struct ks_error *list_scripts(struct script_command *command)
{
	KS_CLEANUP(ks_script_list_deinit) struct ks_script_list list = { 0 };
	KS_AUTOBUFFER directory = { 0 };

	ks_buffer_printf(&directory, "%s/" KS_SCRIPT_DIRECTORY, command->home);
	KS_TRY(ks_buffer_check(&directory));
	if (command->live.is_live)
		ks_console_say("warning: --live has no effect on -l");
	else
		KS_TRY(ks_arguments_refuse_operands(&command->arguments));
	if (command->arguments.paths.count) {
		ks_arguments_warn_of_unshown(&command->arguments, "-l", 0);
		KS_TRY(open_trace(command));
		ks_monitor_catch_interrupts();
	} else if (command->arguments.trace_options.count) {
		ks_console_say("warning: --%s has no effect on -l without a trace",
			       command->arguments.trace_options.items[0].name);
	}
	KS_TRY(ks_script_list_fill(&list, ks_buffer_string(&directory), command->monitor.trace,
				   &command->monitor.observer));
	KS_TRY(ks_console_print(&list.usable));
	if (list.unusable.size)
		ks_console_say("the trace lacks the events for these scripts:%s",
			       ks_buffer_string(&list.unusable));
	return NULL;
}

static struct ks_error *generate(struct script_command *command)
{
	if (strcasecmp(command->language, "python") != 0 && strcmp(command->language, "py") != 0)
		return ks_error_usage("-g supports only python, not '%s'", command->language);
	if (command->live.options.command)
		return ks_error_usage("-g does not run a command; remove what follows --");
	if (command->live.needs_live)
		ks_console_say("warning: %s has no effect on -g, which traces nothing",
			       command->live.needs_live);
	ks_arguments_warn_of_unshown(&command->arguments, "-g", 0);
	command->live.options.only_describes = true;
	KS_TRY(ks_arguments_refuse_operands(&command->arguments));
	if (!command->live.is_live && !ks_arguments_have_trace(&command->arguments))
		return ks_error_input(
			"-g python needs a trace, from which it takes the events and "
			"their fields: name a trace.dat or perf.data, or record one with "
			"`trace-cmd record -e sched sleep 1`");
	KS_TRY(open_trace(command));
	ks_monitor_catch_interrupts();
	return ks_generate_script(&command->monitor, command->output, command->replaces);
}

static struct ks_error *print_events(struct script_command *command)
{
	if (command->arguments.operands.count)
		return ks_error_usage("unexpected argument '%s'; a script needs -s, and each "
				      "further trace needs its own -i",
				      command->arguments.operands.items[0]);
	command->print.options.perf.replaces_dumps = command->replaces;
	command->print.options.ftrace.is_live = command->live.is_live;
	KS_TRY(open_trace(command));
	ks_progress_yield_to_stdout();
	if (!command->live.is_live)
		ks_monitor_catch_interrupts();
	return ks_print_trace(command->monitor.trace, &command->print.options, STDOUT_FILENO,
			      &command->monitor.observer);
}

static bool asks_script_for_help(const struct ks_arguments *arguments)
{
	for (size_t i = 0; i < arguments->operands.count; i++)
		if (strcmp(arguments->operands.items[i], "--help") == 0 ||
		    strcmp(arguments->operands.items[i], "-h") == 0)
			return true;
	return false;
}

/* One of the script's arguments that seems to be the trace, and not the value of some option. */
static const char *find_misplaced_trace(const struct script_command *command)
{
	const struct ks_arguments *arguments = &command->arguments;
	const char *previous = "";

	if (command->live.is_live || arguments->paths.count)
		return NULL;
	for (size_t i = 0; i < arguments->operands.count; i++) {
		const char *word = arguments->operands.items[i];

		if ((*previous != '-' || !strcmp(previous, "-i") || !strcmp(previous, "--input")) &&
		    strstr(word, ".dat") && access(word, F_OK) == 0)
			return word;
		previous = word;
	}
	return NULL;
}

static struct ks_error *check_place_of_trace(const struct script_command *command)
{
	const char *path = find_misplaced_trace(command);

	if (path && !ks_arguments_have_trace(&command->arguments))
		return ks_error_input("no trace was named; to read %s, put it before --", path);
	if (path && strcmp(path, "trace.dat") != 0 && strcmp(path, "perf.data") != 0)
		ks_console_say("warning: no trace was named, so this directory's default is read; "
			       "to read %s, put it before --",
			       path);
	return NULL;
}

/* Unless the command names a trace or says how to read it, a session opens its own. */
static struct ks_error *open_trace_for(struct script_command *command, const char *script_path)
{
	struct ks_arguments *arguments = &command->arguments;

	command->session_input = ks_find_session_input(script_path);
	if (command->session_input != KS_NO_SESSION && !command->live.is_live &&
	    !arguments->paths.count && !arguments->trace_options.count) {
		ks_monitor_watch(&command->monitor, NULL);
		return NULL;
	}
	KS_TRY(check_place_of_trace(command));
	if (command->session_input == KS_NO_SESSION)
		return open_trace(command);
	/* A session's default comes first, so that a filter does not change which file is read. */
	if (!command->live.is_live && !arguments->paths.count && access("perf.data", F_OK) == 0)
		KS_TRY_ALLOC(KS_PUSH(&arguments->paths, "perf.data"));
	KS_TRY(open_trace(command));
	if (arguments->options.frames.inlining == KS_INLINE_UNWOUND)
		command->monitor.trace->frames.inlining = KS_INLINE_NONE;
	return ks_pass_trace_to_session(command->session_input,
					command->monitor.trace->catalog.inputs.items[0]->path,
					arguments);
}

static struct ks_error *adapt_to_ready_made(struct script_command *command, const char *file)
{
	if (command->forces_script)
		KS_TRY_ALLOC(KS_PUSH(&command->arguments.operands, "--force"));
	ks_arguments_warn_of_unshown(&command->arguments,
				     strcmp(file, "profile.py") == 0 ? "profile; use --sort srcline"
								     : "this script",
				     KS_SHOWS_INLINED_FRAMES);
	return NULL;
}

static struct ks_error *run_script(struct script_command *command)
{
	struct ks_arguments *arguments = &command->arguments;
	bool is_live = command->live.is_live;
	KS_AUTOBUFFER path = { 0 };

	KS_TRY(ks_home_find_script(command->home, command->script, &path));
	if (ks_home_is_ready_made(command->home, ks_buffer_string(&path)))
		KS_TRY(adapt_to_ready_made(command, basename(ks_buffer_string(&path))));
	else if (command->forces_script)
		ks_console_say("warning: only a ready-made script gets --force; "
			       "put it after -- for yours");
	if (arguments->wants_help ||
	    ((is_live || !ks_arguments_have_trace(arguments)) && asks_script_for_help(arguments)))
		ks_monitor_watch(&command->monitor, NULL);
	else
		KS_TRY(open_trace_for(command, ks_buffer_string(&path)));
	KS_TRY(ks_python_run_script(ks_buffer_string(&path),
				    &(struct ks_python_request){
					    .home = command->home,
					    .trace = command->monitor.trace,
					    .arguments = arguments->operands.items,
					    .argument_count = arguments->operands.count,
					    .command = command->monitor.command,
					    .trace_options = arguments->trace_options.items,
					    .trace_option_count = arguments->trace_options.count,
					    .perf_values = command->perf_values,
					    .flushes_output = is_live,
					    .observer = &command->monitor.observer,
					    .progress = ks_progress_for_python(),
				    },
				    &command->result));
	if (command->result.outcome == KS_PYTHON_DONE && !command->result.has_run_session)
		ks_warn_of_missing_session(command->session_input, command->monitor.trace);
	return NULL;
}

/* A ready-made script gives its own help. Any other might take --help for a file to write. */
static struct ks_error *print_help(struct script_command *command)
{
	KS_AUTO(ks_error) *not_found = NULL;
	KS_AUTOBUFFER path = { 0 };

	if (!command->script)
		return ks_arguments_print_help(&syntax);
	KS_TRY(ks_home_find(&command->home));
	not_found = ks_home_find_script(command->home, command->script, &path);
	if (!not_found && ks_home_is_ready_made(command->home, ks_buffer_string(&path))) {
		command->forces_script = false;
		command->arguments.operands.count = 0;
		KS_TRY_ALLOC(KS_PUSH(&command->arguments.operands, "--help"));
		return run_script(command);
	}
	KS_TRY(ks_arguments_print_help(&syntax));
	if (!not_found)
		ks_console_say("to pass --help to the script, run `kstrace script -s %s -- --help`",
			       command->script);
	return NULL;
}

static struct ks_error *run(struct script_command *command, int argc, char **argv)
{
	KS_TRY(ks_arguments_parse(&command->arguments, argc, argv, &syntax, command));
	if (command->arguments.wants_help)
		return print_help(command);
	KS_TRY(ks_live_settings_apply(&command->live, &command->arguments));
	if (command->live.is_live && command->arguments.options.source.vmlinux)
		return ks_error_usage(
			"-k is for a perf.data; --live has the running kernel's symbols");
	if (command->live.is_live && command->print.options.perf.dumps_per_event)
		return ks_error_usage("--per-event-dump needs a trace file, to name its own after");
	if (command->live.script_arguments.count && !command->script)
		return ks_error_usage("--arg needs -s");
	if (command->lists && !command->script && !command->language &&
	    ks_print_settings_take_l(&command->print))
		command->lists = false;
	if (command->lists + !!command->script + !!command->language > 1)
		return ks_error_usage("use only one of -s, -g and -l");
	if (command->perf_values && !command->script)
		ks_console_say("warning: --perf-values has no effect without -s");
	if (command->output && !command->language)
		return ks_error_usage("-o needs -g; a script's own options go after --");
	KS_TRY(ks_print_settings_apply(&command->print, &command->arguments,
				       !command->lists && !command->script && !command->language));
	KS_TRY(ks_home_find(&command->home));
	if (command->lists)
		return list_scripts(command);
	if (command->language)
		return generate(command);
	return command->script ? run_script(command) : print_events(command);
}

int ks_command_script_as(const char *name, int argc, char **argv)
{
	struct script_command command = { .monitor.command = name };
	struct ks_error *error = run(&command, argc, argv);

	ks_live_signals_close();
	ks_live_settings_deinit(&command.live);
	ks_arguments_deinit(&command.arguments);
	free(command.home);
	return ks_monitor_finish_python(&command.monitor, error, &command.result);
}

int ks_command_script(int argc, char **argv)
{
	if (ks_is_script_verb(argc, argv))
		return ks_command_script_verb(argc, argv);
	return ks_command_script_as("script", argc, argv);
}
