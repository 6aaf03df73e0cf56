#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "python/host/host.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *purpose;
} commands[] = {
	{ "script", ks_command_script, "run a Python script over a trace, or print its events" },
	{ "info", ks_command_info,
	  "show a trace's kernel, clock, time span, event counts and losses" },
	{ "sql", ks_command_sql, "answer a question about a trace in SQL" },
	{ "convert", ks_command_convert,
	  "write a trace in another format, such as Parquet or pprof" },
};

static void describe_commands(struct ks_buffer *text)
{
	ks_buffer_puts(text, "usage: kstrace COMMAND [options] [TRACE]\n\n"
			     "Runs Python scripts over Linux kernel traces: trace.dat, perf.data,\n"
			     "Perfetto's files, or the text of ftrace, trace-cmd and perf.\n\n"
			     "commands:\n");
	for (size_t i = 0; i < KS_COUNT(commands); i++)
		ks_buffer_printf(text, "  %-9s %s\n", commands[i].name, commands[i].purpose);
	ks_buffer_printf(text, "  %-9s %s\n", "NAME",
			 "run a ready-made script, such as profile, flame or wakeup-latency");
	ks_buffer_puts(
		text,
		"\nexamples:\n"
		"  kstrace flame -o flame.html perf.data    run a ready-made script\n"
		"  kstrace info trace.dat                   see what is in it\n"
		"  kstrace script -g python trace.dat       write a script to start from\n"
		"  kstrace script -s handler.py trace.dat   run a script\n"
		"  kstrace script -l                        list the ready-made scripts\n\n"
		"`kstrace COMMAND --help` lists a command's options; `kstrace --version` gives "
		"the version.\n");
}

/*
 * A file that is opened later would take the number of a closed stream, and get what is meant for
 * that. Reading stdin and writing stdout still fail; only messages are dropped.
 */
static struct ks_error *reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", fd == STDOUT_FILENO ? O_RDONLY : O_WRONLY) < 0)
			return ks_error_system("cannot open /dev/null");
	return NULL;
}

int main(int argc, char **argv)
{
	struct ks_error *error = reserve_standard_streams();
	KS_AUTOBUFFER text = { 0 };

	if (error)
		return ks_console_fail(NULL, error);
	/* So that a closed pipe or a file size limit fails the write, and does not kill us. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	ks_progress_start();
	for (size_t i = 0; argc > 1 && i < KS_COUNT(commands); i++)
		if (strcmp(argv[1], commands[i].name) == 0)
			return commands[i].run(argc - 1, argv + 1);
	if (argc < 2) {
		describe_commands(&text);
		fputs(ks_buffer_string(&text), stderr);
		return KS_EXIT_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
		ks_buffer_printf(&text, "kstrace %s (Python %s)\n", KS_VERSION,
				 ks_python_version());
	else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
		 strcmp(argv[1], "help") == 0)
		describe_commands(&text);
	else
		return ks_command_ready_made(argc - 1, argv + 1);
	return ks_console_fail(NULL, ks_console_print(&text));
}
