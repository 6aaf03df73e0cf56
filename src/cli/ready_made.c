/* kstrace NAME: sorts the words of a command line into kstrace's and the script's. */
#include <glob.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/home.h"
#include "cli/live_options.h"
#include "kstrace/base/file.h"
#include "kstrace/base/text.h"

#define MAX_EDITS 2

typedef KS_VECTOR(char *) words;

struct command_line {
	const char *name;
	struct ks_buffer path;
	words ours;
	words scripts;
	bool has_input; /* by -i or --live, so that no operand is the trace */
	bool is_live;
	bool wants_help;
	struct ks_buffer help; /* the script's, once it is needed */
};

static const struct option live_options[] = { KS_LIVE_LONG_OPTIONS, { 0 } };

/* The script is not asked about the options that every analysis has. */
static const struct option analysis_options[] = {
	{ "json", no_argument, NULL, KS_FIRST_OWN_OPTION },
	{ "force", no_argument, NULL, KS_FIRST_OWN_OPTION },
	{ "top", required_argument, NULL, KS_FIRST_OWN_OPTION },
	{ "baseline", required_argument, NULL, KS_FIRST_OWN_OPTION },
	{ 0 },
};

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
}

/* As in --cpu=1 and -C1. */
static bool includes_value(const char *word)
{
	return word[1] == '-' ? strchr(word, '=') != NULL : word[2] != '\0';
}

static const struct option *find_option(const struct option *options, const char *word)
{
	size_t size = strcspn(word + 2, "=");

	for (; options->name; options++)
		if (word[1] == '-'
			    ? strncmp(options->name, word + 2, size) == 0 && !options->name[size]
			    : options->val == word[1])
			return options;
	return NULL;
}

static const struct option *find_our_option(const char *word)
{
	const struct option *option = find_option(ks_shared_options, word);

	return option ? option : find_option(live_options, word);
}

static int run_help(struct command_line *line)
{
	char *argv[] = { "script", "-s", line->path.data, "--help", NULL };

	return ks_command_script_as(line->name, KS_COUNT(argv) - 1, argv);
}

/* A process can run only one script, so a child runs this one with --help. */
static struct ks_error *read_help(struct command_line *line)
{
	KS_AUTOCLOSE int fd = -1;
	char block[4096];
	size_t size;
	pid_t child;

	KS_TRY(ks_file_create_temporary(&fd));
	child = fork();
	if (child < 0)
		return ks_error_system("cannot ask %s for its options", line->name);
	if (child == 0) {
		setenv("PYTHON_COLORS", "0", 1);
		_exit(dup2(fd, STDOUT_FILENO) < 0 ? KS_EXIT_FAILED : run_help(line));
	}
	waitpid(child, NULL, 0);
	lseek(fd, 0, SEEK_SET);
	do {
		KS_TRY(ks_file_read(fd, block, sizeof(block), &size));
		ks_buffer_append(&line->help, block, size);
	} while (size);
	return ks_buffer_check(&line->help);
}

/* argparse lists an option as "  -o FILE, --output FILE  its meaning". */
static struct ks_error *script_option_has_value(struct command_line *line, const char *option,
						bool *has_value)
{
	const struct option *common = find_option(analysis_options, option);
	size_t size = strlen(option);

	if (common) {
		*has_value = common->has_arg;
		return NULL;
	}
	if (!line->help.size)
		KS_TRY(read_help(line));
	for (const char *at = ks_buffer_string(&line->help); (at = strstr(at, "\n  -")); at++) {
		const char *word = at + strlen("\n  ");
		bool is_listed = false;

		for (; *word > ' '; word += *word == ' ') {
			is_listed |= strcspn(word, ", \n") == size && !strncmp(word, option, size);
			*has_value = *word != '-';
			word += strcspn(word, " \n");
		}
		if (is_listed)
			return NULL;
	}
	return ks_error_usage("unknown option %s", option);
}

/* Takes out kstrace's options. What follows -- is left where it is, and `end` is its index. */
static struct ks_error *take_options(struct command_line *line, int argc, char **argv, int *end)
{
	for (*end = 1; *end < argc && strcmp(argv[*end], "--") != 0; ++*end) {
		char *word = argv[*end];
		const struct option *option = is_option(word) ? find_our_option(word) : NULL;

		KS_TRY_ALLOC(KS_PUSH(option ? &line->ours : &line->scripts, word));
		if (!option)
			continue;
		line->wants_help |= option->val == 'h';
		line->is_live |= option->val == KS_OPTION_LIVE;
		line->has_input |= option->val == 'i' || line->is_live;
		if (!option->has_arg || includes_value(word))
			continue;
		if (++*end == argc)
			return ks_error_usage("%s needs a value", word);
		KS_TRY_ALLOC(KS_PUSH(&line->ours, argv[*end]));
	}
	return NULL;
}

/* The trace is the first word that is neither an option of the script nor the value of one. */
static struct ks_error *take_trace(struct command_line *line)
{
	char **items = line->scripts.items;

	for (size_t i = 0; i < line->scripts.count; i++) {
		bool has_value = false;

		if (!is_option(items[i])) {
			KS_TRY_ALLOC(KS_PUSH(&line->ours, items[i]));
			memmove(items + i, items + i + 1,
				(--line->scripts.count - i) * sizeof(*items));
			break;
		}
		if (!includes_value(items[i]) && i + 1 < line->scripts.count &&
		    !is_option(items[i + 1]))
			KS_TRY(script_option_has_value(line, items[i], &has_value));
		i += has_value;
	}
	return NULL;
}

/* Leaves the arguments for `kstrace script` in `ours`. */
static struct ks_error *translate(struct command_line *line, int argc, char **argv)
{
	int end;

	KS_TRY_ALLOC(KS_PUSH(&line->ours, "script") && KS_PUSH(&line->ours, "-s") &&
		     KS_PUSH(&line->ours, line->path.data));
	KS_TRY(take_options(line, argc, argv, &end));
	if (!line->has_input && !line->wants_help)
		KS_TRY(take_trace(line));
	if (!line->is_live)
		KS_TRY_ALLOC(KS_PUSH(&line->ours, "--"));
	for (size_t i = 0; i < line->scripts.count; i++)
		KS_TRY_ALLOC((!line->is_live || KS_PUSH(&line->ours, "--arg")) &&
			     KS_PUSH(&line->ours, line->scripts.items[i]));
	for (int i = end + !line->is_live; i < argc; i++)
		KS_TRY_ALLOC(KS_PUSH(&line->ours, argv[i]));
	KS_TRY_ALLOC(KS_PUSH(&line->ours, NULL));
	return NULL;
}

/* For the commands that users of trace-cmd and perf type first. */
static const char *find_counterpart(const char *name)
{
	static const char recording[] = "record with trace-cmd or perf, or with `kstrace script "
					"record NAME` for a ready-made script; "
					"`kstrace script --live` needs no file";
	static const char *const counterparts[][2] = {
		{ "record", recording },
		{ "start", recording },
		{ "extract", recording },
		{ "report",
		  "`kstrace script TRACE` prints the events as `trace-cmd report` does, and "
		  "`kstrace profile TRACE` adds up samples as `perf report` does" },
		{ "list", "`kstrace script -l` lists the ready-made scripts, and `kstrace info "
			  "TRACE` a trace's events" },
		{ "dump", "`kstrace info TRACE` describes a trace" },
		{ "split", "`kstrace convert --to dat --time A,B -o PART TRACE` cuts a trace" },
		{ "stream", "`kstrace script --live -e EVENT` prints events as they happen" },
	};

	for (size_t i = 0; i < KS_COUNT(counterparts); i++)
		if (strcmp(name, counterparts[i][0]) == 0)
			return counterparts[i][1];
	return NULL;
}

static struct ks_error *refuse_name(const char *name, const char *home)
{
	KS_AUTOBUFFER pattern = { 0 };
	KS_CLEANUP(globfree) glob_t scripts = { 0 };
	const char *counterpart = find_counterpart(name);

	if (counterpart)
		return ks_error_usage("unknown command '%s'; %s", name, counterpart);
	if (strstr(name, ".py"))
		return ks_error_usage(
			"unknown command '%s'; run your own script with `kstrace script -s FILE`",
			name);
	ks_buffer_printf(&pattern, "%s/" KS_SCRIPT_DIRECTORY "/*.py", home);
	glob(ks_buffer_string(&pattern), 0, NULL, &scripts);
	for (size_t i = 0; i < scripts.gl_pathc; i++) {
		char *known = strrchr(scripts.gl_pathv[i], '/') + 1;

		*strrchr(known, '.') = '\0';
		if (ks_text_distance(name, known, MAX_EDITS + 1) <= MAX_EDITS)
			return ks_error_usage("unknown command '%s'; did you mean %s?", name,
					      known);
	}
	return ks_error_usage("unknown command '%s'; `kstrace --help` lists the commands", name);
}

static struct ks_error *find_script(struct command_line *line)
{
	KS_AUTOFREE char *home = NULL;

	KS_TRY(ks_home_find(&home));
	ks_buffer_printf(&line->path, "%s/" KS_SCRIPT_DIRECTORY "/%s.py", home, line->name);
	KS_TRY(ks_buffer_check(&line->path));
	if (strchr(line->name, '/') || access(ks_buffer_string(&line->path), F_OK) != 0)
		return refuse_name(line->name, home);
	return NULL;
}

static int run(struct command_line *line, int argc, char **argv)
{
	struct ks_error *error = find_script(line);
	int status;

	if (error)
		return ks_console_fail(NULL, error);
	if ((error = translate(line, argc, argv)))
		return ks_console_fail(line->name, error);
	if (!line->wants_help)
		return ks_command_script_as(line->name, (int)line->ours.count - 1,
					    line->ours.items);
	status = run_help(line);
	return status ? status : ks_console_fail(line->name, ks_arguments_print_shared_help());
}

int ks_command_ready_made(int argc, char **argv)
{
	struct command_line line = { .name = argv[0] };
	int status = run(&line, argc, argv);

	ks_buffer_deinit(&line.path);
	ks_buffer_deinit(&line.help);
	free(line.ours.items);
	free(line.scripts.items);
	return status;
}
