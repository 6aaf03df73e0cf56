/* kstrace sql */
#include <ctype.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/home.h"
#include "cli/monitor.h"
#include "cli/progress.h"

enum {
	OPTION_CSV = KS_FIRST_OWN_OPTION,
	OPTION_JSON,
	OPTION_STATS,
};

struct sql_command {
	const char *format; /* NULL for a table */
	bool shows_statistics;
	const char *query; /* NULL to read queries from standard input */
	struct ks_monitor monitor;
	struct ks_python_result result;
};

static struct ks_error *take(void *settings, int option, const char *value KS_UNUSED)
{
	struct sql_command *command = settings;
	const char *format = option == OPTION_CSV ? "csv" : "json";

	if (option == OPTION_STATS)
		command->shows_statistics = true;
	else if (command->format && strcmp(command->format, format) != 0)
		return ks_error_usage("choose either --csv or --json");
	else
		command->format = format;
	return NULL;
}

static const struct ks_command_syntax syntax = {
	.help = "usage: kstrace sql [--csv|--json] [options] [QUERY] [TRACE]\n"
		"\n"
		"Answers an SQLite query about a trace, without an export. Each event and span is "
		"a\n"
		"table, such as sched__sched_switch or span__thread; so are events, tasks and "
		"frames.\n"
		"Without a query, it shows a prompt, or reads queries from standard input.\n"
		"The query .tables lists the tables, and '.schema TABLE' a table's columns.\n"
		"\n"
		"      --csv              print CSV instead of an aligned table\n"
		"      --json             print a JSON array with an object for each row\n"
		"      --stats            say how much each query read and computed\n",
	.examples = "  kstrace sql 'SELECT name, count(*) FROM events GROUP BY name' trace.dat\n"
		    "  kstrace sql --csv 'SELECT * FROM span__syscall' trace.dat > calls.csv\n"
		    "  kstrace sql trace.dat < queries.sql\n",
	.letters = "",
	.options = (const struct option[]){ { "csv", no_argument, NULL, OPTION_CSV },
					    { "json", no_argument, NULL, OPTION_JSON },
					    { "stats", no_argument, NULL, OPTION_STATS },
					    { 0 } },
	.take = take,
};

/* A word that names no file may be a misspelt path, so a query must also look like one. */
static bool is_query(const char *operand)
{
	bool is_dot_command = operand[0] == '.' && isalpha((unsigned char)operand[1]);

	return access(operand, F_OK) != 0 && (is_dot_command || strpbrk(operand, " \t\n;*("));
}

/* The first operand has been taken for the trace, which is the order of the sqlite3 program. */
static struct ks_error *take_operands(struct sql_command *command, struct ks_arguments *arguments)
{
	const char *operand = arguments->operands.count ? arguments->operands.items[0] : NULL;

	if (arguments->operands.count > 1)
		return ks_error_usage("unexpected argument '%s'; put the query in quotes, and give "
				      "each further trace its own -i",
				      arguments->operands.items[1]);
	command->query = operand;
	if (arguments->paths.count == 1 && is_query(arguments->paths.items[0])) {
		command->query = arguments->paths.items[0];
		arguments->paths.items[0] = operand;
		arguments->paths.count = operand != NULL;
	}
	for (size_t i = 0; !command->query && i < arguments->paths.count; i++)
		if (strcmp(arguments->paths.items[i], "-") == 0)
			return ks_error_usage(
				"the trace is on standard input, so give the query as an argument");
	return NULL;
}

static struct ks_error *run(struct sql_command *command, int argc, char **argv)
{
	KS_AUTOARGUMENTS arguments = { 0 };
	KS_AUTOFREE char *home = NULL;
	struct ks_trace *trace;

	KS_TRY(ks_arguments_parse(&arguments, argc, argv, &syntax, command));
	if (arguments.wants_help)
		return NULL;
	KS_TRY(take_operands(command, &arguments));
	KS_TRY(ks_home_find(&home));
	/* A single statement takes a single pass. */
	arguments.options.source.spools_pipes = !command->query || strpbrk(command->query, ";\n");
	KS_TRY(ks_arguments_open_trace(&arguments, &trace));
	ks_monitor_watch(&command->monitor, trace);
	return ks_python_run_function(
		"kstrace._sql.command", "main",
		&(struct ks_python_request){
			.home = home,
			.trace = trace,
			.arguments = (const char *[]){ command->format ? command->format : "table",
						       command->shows_statistics ? "stats" : "",
						       command->query },
			.argument_count = command->query ? 3 : 2,
			.observer = &command->monitor.observer,
			.progress = ks_progress_for_python(),
		},
		&command->result);
}

int ks_command_sql(int argc, char **argv)
{
	/* The shell reports losses, because the monitor would add up those of all passes. */
	struct sql_command command = { .monitor = { .command = "sql", .has_shown_losses = true } };
	struct ks_error *error = run(&command, argc, argv);

	return ks_monitor_finish_python(&command.monitor, error, &command.result);
}
