/* kstrace convert */
#include <fnmatch.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/home.h"
#include "cli/monitor.h"
#include "cli/progress.h"
#include "cli/replacing.h"
#include "kstrace/base/memory.h"
#include "kstrace/base/output.h"
#include "kstrace/sink/ctf.h"
#include "kstrace/sink/perfetto.h"
#include "kstrace/sink/pprof.h"
#include "kstrace/sink/tracedat.h"

/* pyarrow can crash when an allocation fails. Most of this is address space for its libraries. */
#define PYARROW_ADDRESS_SPACE_MIB 640

enum {
	OPTION_TO = KS_FIRST_OWN_OPTION,
	OPTION_TO_CTF,
	OPTION_LABELS,
};

struct convert_command {
	const struct format *format;
	const char *path;
	bool replaces;
	bool has_labels;
	struct ks_monitor monitor;
	struct ks_python_result result;
};

/* A format is either one file or a directory. */
struct format {
	const char *name;
	struct ks_error *(*write_file)(struct ks_trace *trace, int fd,
				       struct ks_observer *observer);
	struct ks_error *(*write_directory)(struct convert_command *command);
	struct ks_file_test file_test; /* for the files in a directory */
	unsigned frame_details;
};

static struct ks_error *check_directory(const struct convert_command *command)
{
	return ks_replacing_check_directory(command->path, command->format->name,
					    command->format->file_test);
}

/* The user may have put a file into the earlier output since the start. */
static struct ks_error *commit(const struct convert_command *command, struct ks_output *output)
{
	KS_TRY(check_directory(command));
	return ks_output_commit(output);
}

static struct ks_error *write_ctf(struct convert_command *command)
{
	struct ks_observer *observer = &command->monitor.observer;
	KS_AUTO(ks_output) *output = NULL;

	ks_monitor_catch_interrupts();
	KS_TRY(ks_output_create(command->path, true, command->replaces, &output));
	KS_TRY(ks_error_wrap(ks_write_ctf(command->monitor.trace, output->fd, observer),
			     "%s was not written", output->path));
	return commit(command, output);
}

static struct ks_output *parquet_output;

static void end_parquet_output(void)
{
	if (parquet_output)
		ks_output_destroy(KS_STEAL(parquet_output));
}

static struct ks_error *write_parquet(struct convert_command *command)
{
	KS_AUTOFREE char *home = NULL;

	/* The observer then stops the reading, which Python sees as a KeyboardInterrupt. */
	ks_monitor_catch_interrupts();
	KS_TRY(ks_home_find(&home));
	if (!ks_memory_has_room(PYARROW_ADDRESS_SPACE_MIB << 20))
		return ks_error_create(KS_ERROR_MEMORY,
				       "out of memory: --to parquet needs %d MiB of address space",
				       PYARROW_ADDRESS_SPACE_MIB);
	/* A cleanup attribute is not enough: OpenBLAS, which pyarrow loads, calls exit() when it
	 * lacks memory. */
	KS_TRY_ALLOC(atexit(end_parquet_output) == 0);
	KS_TRY(ks_output_create(command->path, true, command->replaces, &parquet_output));
	KS_TRY(ks_python_run_function(
		"kstrace._parquet", "convert",
		&(struct ks_python_request){
			.home = home,
			.trace = command->monitor.trace,
			.arguments = (const char *[]){ parquet_output->temporary_path, "--labels" },
			.argument_count = command->has_labels ? 2 : 1,
			.observer = &command->monitor.observer,
			.progress = ks_progress_for_python(),
		},
		&command->result));
	if (command->result.outcome == KS_PYTHON_INTERRUPTED) {
		/* As an error, it gets the exit status of the signal that came. */
		command->result.outcome = KS_PYTHON_DONE;
		return ks_error_create(KS_ERROR_INTERRUPTED, "interrupted");
	}
	return command->result.outcome == KS_PYTHON_DONE ? commit(command, parquet_output) : NULL;
}

static struct ks_error *write_file(struct convert_command *command)
{
	struct ks_observer *observer = &command->monitor.observer;
	struct ks_trace *trace = command->monitor.trace;
	KS_AUTO(ks_output) *output = NULL;

	ks_monitor_catch_interrupts();
	if (strcmp(command->path, "-") == 0)
		return command->format->write_file(trace, STDOUT_FILENO, observer);
	KS_TRY(ks_replacing_spare_inputs(command->path, &trace->catalog));
	KS_TRY(ks_output_create(command->path, false, command->replaces, &output));
	KS_TRY(ks_error_wrap(command->format->write_file(trace, output->fd, observer),
			     "%s was not written", output->path));
	return ks_output_commit(output);
}

/* The footer has the metadata that _parquet.py writes. */
static bool is_own_parquet_file(const char *name, struct ks_bytes tail)
{
	static const char key[] = "kstrace.event";

	return fnmatch("*.parquet", name, 0) == 0 && memmem(tail.data, tail.size, key, strlen(key));
}

#define FORMAT_NAMES "ctf, parquet, dat, perfetto or pprof"

static const struct format formats[] = {
	{ "ctf", .write_directory = write_ctf, .file_test = { .is_own = ks_is_ctf_file } },
	{ "parquet", .write_directory = write_parquet,
	  .file_test = { .is_own = is_own_parquet_file, .needs_last_part = true },
	  .frame_details = KS_SHOWS_INLINED_FRAMES },
	{ "dat", .write_file = ks_write_tracedat },
	{ "pprof", .write_file = ks_write_pprof,
	  .frame_details = KS_SHOWS_INLINED_FRAMES | KS_SHOWS_SOURCE_LINES },
	{ "perfetto", .write_file = ks_write_perfetto, .frame_details = KS_SHOWS_INLINED_FRAMES },
};

static struct ks_error *choose_format(struct convert_command *command, const char *name)
{
	for (size_t i = 0; i < KS_COUNT(formats); i++) {
		if (strcmp(name, formats[i].name) == 0) {
			command->format = &formats[i];
			return NULL;
		}
	}
	return ks_error_usage("--to takes " FORMAT_NAMES ", not '%s'", name);
}

static struct ks_error *take(void *settings, int option, const char *value)
{
	struct convert_command *command = settings;

	if (option == 'f')
		command->replaces = true;
	if (option == OPTION_LABELS)
		command->has_labels = true;
	if (option == 'o' || option == OPTION_TO_CTF)
		command->path = value;
	if (option == OPTION_TO || option == OPTION_TO_CTF)
		return choose_format(command, option == OPTION_TO ? value : "ctf");
	return NULL;
}

static const struct ks_command_syntax syntax = {
	.help = "usage: kstrace convert --to FORMAT -o PATH [options] [TRACE]\n"
		"\n"
		"Writes the selected events of a trace in another format:\n"
		"  ctf        a directory, for Babeltrace and Trace Compass\n"
		"  parquet    a directory, with one table for each type of event\n"
		"  dat        a trace.dat, for trace-cmd and KernelShark\n"
		"  pprof      a file with the sums of the stacks, for `go tool pprof`\n"
		"  perfetto   a file for Perfetto's viewer, which shows a timeline\n"
		"\n"
		"      --to FORMAT        " FORMAT_NAMES "\n"
		"  -o, --output PATH      the directory or file to write; - is standard output\n"
		"      --to-ctf DIR       perf's spelling of --to ctf -o DIR\n"
		"      --labels           in Parquet, add a column FIELD_label to fields with "
		"labels\n"
		"  -f, --force            replace an earlier output\n",
	.examples = "  kstrace convert --to ctf -o trace.ctf trace.dat\n"
		    "  kstrace convert --to parquet -o tables -e 'sched:*' perf.data\n"
		    "  kstrace convert --to perfetto -o trace.pftrace -e '*,span:block' trace.dat\n"
		    "  kstrace convert --to dat -o part.dat --time 12.5,12.6 trace.dat\n",
	.letters = "o:f",
	.options = (const struct option[]){ { "to", required_argument, NULL, OPTION_TO },
					    { "to-ctf", required_argument, NULL, OPTION_TO_CTF },
					    { "output", required_argument, NULL, 'o' },
					    { "labels", no_argument, NULL, OPTION_LABELS },
					    { "force", no_argument, NULL, 'f' },
					    { 0 } },
	.take = take,
};

static struct ks_error *check_path(const struct convert_command *command)
{
	bool is_file = command->format->write_file;

	if (!command->path || !*command->path)
		return ks_error_usage("name the %s", is_file ? "file to write: -o FILE"
							     : "directory to write: -o DIR");
	if (strcmp(command->path, "-") != 0)
		return NULL;
	if (!is_file)
		return ks_error_usage(
			"the output is a directory, so it cannot go to standard output");
	if (isatty(STDOUT_FILENO))
		return ks_error_usage("the output is binary, so it cannot go to a terminal");
	return NULL;
}

static struct ks_error *run(struct convert_command *command, int argc, char **argv)
{
	KS_AUTOARGUMENTS arguments = { 0 };
	struct ks_trace *trace;

	KS_TRY(ks_arguments_parse(&arguments, argc, argv, &syntax, command));
	if (arguments.wants_help)
		return NULL;
	if (!command->format)
		return ks_error_usage("choose a format with --to: " FORMAT_NAMES);
	if (command->has_labels && command->format->write_directory != write_parquet)
		return ks_error_usage("--labels is only for --to parquet");
	KS_TRY(check_path(command));
	KS_TRY(ks_arguments_refuse_operands(&arguments));
	if (command->format->write_directory)
		KS_TRY(check_directory(command));
	ks_arguments_warn_of_unshown(&arguments, "this format", command->format->frame_details);
	KS_TRY(ks_arguments_open_trace(&arguments, &trace));
	ks_monitor_watch(&command->monitor, trace);
	return command->format->write_file ? write_file(command)
					   : command->format->write_directory(command);
}

int ks_command_convert(int argc, char **argv)
{
	struct convert_command command = { .monitor.command = "convert" };
	struct ks_error *error = run(&command, argc, argv);

	return ks_monitor_finish_python(&command.monitor, error, &command.result);
}
