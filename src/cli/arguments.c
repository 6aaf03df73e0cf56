#include "cli/arguments.h"

#include "cli/console.h"
#include "cli/progress.h"
#include "kstrace/base/name_list.h"

#define MAX_OPTIONS 128

enum {
	OPERAND = 1,
	OPTION_PID = 256,
	OPTION_TID,
	OPTION_TIME,
	OPTION_INSTANCE,
	OPTION_FILTER,
	OPTION_DSOS,
	OPTION_MAX_STACK,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_SRCLINE,
	OPTION_KALLSYMS,
	OPTION_SYMFS,
	OPTION_FORMATS,
	OPTION_READER,
};

static const char shared_letters[] = "-:hi:e:C:c:S:Gk:";

const struct option ks_shared_options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "input", required_argument, NULL, 'i' },
	{ "event", required_argument, NULL, 'e' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "comms", required_argument, NULL, 'c' },
	{ "pid", required_argument, NULL, OPTION_PID },
	{ "tid", required_argument, NULL, OPTION_TID },
	{ "time", required_argument, NULL, OPTION_TIME },
	{ "instance", required_argument, NULL, OPTION_INSTANCE },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{ "symbols", required_argument, NULL, 'S' },
	{ "dsos", required_argument, NULL, OPTION_DSOS },
	{ "hide-call-graph", no_argument, NULL, 'G' },
	{ "max-stack", required_argument, NULL, OPTION_MAX_STACK },
	{ "inline", no_argument, NULL, OPTION_INLINE },
	{ "no-inline", no_argument, NULL, OPTION_NO_INLINE },
	{ "srcline", no_argument, NULL, OPTION_SRCLINE },
	{ "kallsyms", required_argument, NULL, OPTION_KALLSYMS },
	{ "vmlinux", required_argument, NULL, 'k' },
	{ "symfs", required_argument, NULL, OPTION_SYMFS },
	{ "formats", required_argument, NULL, OPTION_FORMATS },
	{ "reader", required_argument, NULL, OPTION_READER },
	{ 0 },
};

static const char shared_help[] =
	"\n"
	"input (default: trace.dat, then perf.data; compressed files, tar and zip work too):\n"
	"  -i, --input FILE       a trace, or - for standard input; repeat it to merge several\n"
	"      --reader NAME      for trace.dat: pages (the default) or libtracecmd\n"
	"\n"
	"filters (separate the items of a list with commas):\n"
	"  -e, --event LIST       sched:sched_switch, 'sched:*', sched/sched_switch, sched_switch\n"
	"  -C, --cpu LIST         0,2-3\n"
	"      --pid LIST         process ids; in a trace without them, such as trace.dat, --tid\n"
	"      --tid LIST         thread ids\n"
	"  -c, --comms LIST       task names\n"
	"      --time A,B         seconds, inclusive; either may be left out\n"
	"      --time A%-B%       a part of the trace; also 10%/2, the second tenth\n"
	"      --instance LIST    instances of a trace.dat; the top-level buffer is called top\n"
	"      --filter EXPR      in ftrace's syntax: 'prev_pid == 1 && next_comm ~ \"kw*\"'\n"
	"  -S, --symbols LIST     samples in these functions\n"
	"      --dsos LIST        samples in these programs and libraries\n"
	"\n"
	"callchains and symbols:\n"
	"  -G, --hide-call-graph  leave out callchains\n"
	"      --max-stack N      keep at most N frames, besides inlined ones (default: 127)\n"
	"      --inline           add inlined functions to all callchains, not only to DWARF ones\n"
	"      --no-inline        add them to none\n"
	"      --srcline          add each frame's source file and line\n"
	"      --kallsyms FILE    take kernel symbols from this copy of /proc/kallsyms\n"
	"  -k, --vmlinux FILE     take a perf.data's kernel symbols and lines from this file\n"
	"      --symfs DIR        look for binaries under this directory\n"
	"      --formats PATH     for text: a trace.dat of its kernel, or tracefs's events\n";

void ks_arguments_deinit(struct ks_arguments *arguments)
{
	free(arguments->paths.items);
	free(arguments->conditions.items);
	free(arguments->operands.items);
	free(arguments->trace_options.items);
}

static struct ks_error *add_condition(struct ks_arguments *arguments, enum ks_criterion criterion,
				      const char *text)
{
	KS_TRY_ALLOC(KS_PUSH(&arguments->conditions, (struct ks_condition){ criterion, text }));
	return NULL;
}

static struct ks_error *set_max_stack(struct ks_arguments *arguments, const char *text)
{
	char *end;
	unsigned long depth = strtoul(text, &end, 10);

	if (*text < '0' || *text > '9' || *end)
		return ks_error_usage("--max-stack takes a number, not '%s'", text);
	arguments->options.max_stack = (uint32_t)KS_MIN(depth, UINT32_MAX);
	return NULL;
}

static struct ks_error *set_reader(struct ks_arguments *arguments, const char *name)
{
	if (strcmp(name, "pages") == 0)
		arguments->options.source.reader = KS_READER_PAGES;
	else if (strcmp(name, "libtracecmd") == 0)
		arguments->options.source.reader = KS_READER_LIBTRACECMD;
	else
		return ks_error_usage("--reader takes pages or libtracecmd, not '%s'", name);
	return NULL;
}

static struct ks_error *take(struct ks_arguments *arguments, int option, const char *value,
			     const struct ks_command_syntax *syntax, void *settings)
{
	switch (option) {
	case OPERAND:
		KS_TRY_ALLOC(KS_PUSH(&arguments->operands, value));
		return NULL;
	case 'i':
		KS_TRY_ALLOC(KS_PUSH(&arguments->paths, value));
		return NULL;
	case 'h':
		arguments->wants_help = true;
		return NULL;
	case 'G':
		arguments->hides_callchains = true;
		return NULL;
	case OPTION_INLINE:
	case OPTION_NO_INLINE:
		arguments->options.frames.inlining =
			option == OPTION_INLINE ? KS_INLINE_ALL : KS_INLINE_NONE;
		return NULL;
	case OPTION_SRCLINE:
		arguments->options.frames.has_source_lines = true;
		return NULL;
	case OPTION_KALLSYMS:
		arguments->options.source.kallsyms = value;
		return NULL;
	case 'k':
		arguments->options.source.vmlinux = value;
		return NULL;
	case OPTION_FORMATS:
		arguments->options.source.formats = value;
		return NULL;
	case OPTION_SYMFS:
		arguments->options.source.symfs = value;
		return NULL;
	case OPTION_MAX_STACK:
		return set_max_stack(arguments, value);
	case OPTION_READER:
		return set_reader(arguments, value);
	case 'e':
		return add_condition(arguments, KS_BY_EVENT, value);
	case 'C':
		return add_condition(arguments, KS_BY_CPU, value);
	case 'c':
		return add_condition(arguments, KS_BY_COMM, value);
	case OPTION_PID:
		return add_condition(arguments, KS_BY_PID, value);
	case OPTION_TID:
		return add_condition(arguments, KS_BY_TID, value);
	case OPTION_TIME:
		return add_condition(arguments, KS_BY_TIME, value);
	case OPTION_INSTANCE:
		return add_condition(arguments, KS_BY_INSTANCE, value);
	case OPTION_FILTER:
		return add_condition(arguments, KS_BY_EXPRESSION, value);
	case 'S':
		return add_condition(arguments, KS_BY_SYMBOL, value);
	case OPTION_DSOS:
		return add_condition(arguments, KS_BY_DSO, value);
	default:
		return syntax->take(settings, option, value);
	}
}

static struct ks_error *remember(struct ks_arguments *arguments, int option, const char *value)
{
	for (const struct option *shared = ks_shared_options; shared->name; shared++)
		if (shared->val == option && option != 'h' && option != 'i')
			KS_TRY_ALLOC(
				KS_PUSH(&arguments->trace_options,
					(struct ks_python_option){
						shared->name, shared->has_arg ? value : NULL }));
	return NULL;
}

/* An abbreviation of one of these keeps its meaning when a newer option begins the same way. */
static bool has_precedence(const char *name)
{
	static const char *const names[] = {
		"all",	  "arg",       "buffer-size", "comms",	     "cpu",	 "duration",
		"event",  "filter",    "force",	      "gen-script",  "help",	 "hide-call-graph",
		"input",  "instance",  "interval",    "json",	     "kallsyms", "list",
		"live",	  "max-stack", "output",      "perf-values", "pid",	 "reader",
		"script", "stacks",    "symfs",	      "tid",	     "time",	 "to",
		"to-ctf", "trace-self"
	};

	for (size_t i = 0; i < KS_COUNT(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* The only option with precedence that the word abbreviates, or NULL. */
static const struct option *find_abbreviated(const struct option *options, const char *word)
{
	const struct option *found = NULL;
	size_t size;

	if (!word || strncmp(word, "--", 2) != 0)
		return NULL;
	size = strcspn(word + 2, "=");
	for (; options->name; options++) {
		if (strncmp(options->name, word + 2, size) != 0)
			continue;
		if (!options->name[size] || (found && has_precedence(options->name)))
			return NULL;
		if (has_precedence(options->name))
			found = options;
	}
	return found;
}

/* For a word that getopt_long() has rejected. */
static struct ks_error *refuse(const struct option *options, const char *word, const char *command)
{
	const char *hint =
		strcmp(command, "script") == 0 ? "; a script's own options go after --" : "";
	bool is_long = word[1] == '-';
	size_t size = strcspn(word, "=");
	KS_AUTONAMELIST candidates = { 0 };
	KS_AUTOBUFFER names = { 0 };

	if (is_long && optopt)
		return ks_error_usage("%.*s takes no value", (int)size, word);
	for (; is_long && size > 2 && options->name; options++)
		if (strncmp(options->name, word + 2, size - 2) == 0)
			ks_name_list_add(&candidates, "--%s", options->name);
	if (!candidates.count)
		return ks_error_usage("unknown option %s%s", word, hint);
	ks_name_list_write(&candidates, &names);
	KS_TRY(ks_buffer_check(&names));
	return ks_error_usage("%.*s is ambiguous: %s%s", (int)size, word, ks_buffer_string(&names),
			      hint);
}

static struct ks_error *take_options(struct ks_arguments *arguments, int argc, char **argv,
				     const struct ks_command_syntax *syntax, void *settings)
{
	struct option options[MAX_OPTIONS] = { 0 };
	KS_AUTOBUFFER letters = { 0 };

	memcpy(options, ks_shared_options, sizeof(ks_shared_options));
	for (size_t i = 0; syntax->options[i].name; i++)
		options[KS_COUNT(ks_shared_options) - 1 + i] = syntax->options[i];
	ks_buffer_printf(&letters, "%s%s", shared_letters, syntax->letters);
	KS_TRY(ks_buffer_check(&letters));
	for (;;) {
		const char *word = argv[optind];
		const struct option *meant = find_abbreviated(options, word);
		const struct option only[] = { meant ? *meant : (struct option){ 0 }, { 0 } };
		int option = getopt_long(argc, argv, letters.data, meant ? only : options, NULL);

		if (option == -1)
			return NULL;
		if (option == ':')
			return ks_error_usage("%s needs a value", word);
		if (option == '?' && syntax->refuse)
			KS_TRY(syntax->refuse(word, optopt));
		if (option == '?')
			return refuse(options, word, argv[0]);
		KS_TRY(remember(arguments, option, optarg));
		KS_TRY(take(arguments, option, optarg, syntax, settings));
	}
}

struct ks_error *ks_arguments_print_help(const struct ks_command_syntax *syntax)
{
	KS_AUTOBUFFER help = { 0 };

	ks_buffer_printf(&help, "%s%s\nexamples:\n%s", syntax->help, shared_help, syntax->examples);
	return ks_console_print(&help);
}

struct ks_error *ks_arguments_print_shared_help(void)
{
	KS_AUTOBUFFER help = { 0 };

	ks_buffer_puts(&help, shared_help);
	return ks_console_print(&help);
}

struct ks_error *ks_arguments_parse(struct ks_arguments *arguments, int argc, char **argv,
				    const struct ks_command_syntax *syntax, void *settings)
{
	arguments->options.max_stack = KS_DEFAULT_MAX_STACK;
	KS_TRY(take_options(arguments, argc, argv, syntax, settings));
	if (!arguments->paths.count && arguments->operands.count) {
		const char **operands = arguments->operands.items;

		KS_TRY_ALLOC(KS_PUSH(&arguments->paths, operands[0]));
		memmove(operands, operands + 1, --arguments->operands.count * sizeof(*operands));
	}
	for (int i = optind; i < argc; i++)
		KS_TRY_ALLOC(KS_PUSH(&arguments->operands, argv[i]));
	if (arguments->hides_callchains)
		arguments->options.max_stack = 0;
	arguments->options.conditions = arguments->conditions.items;
	arguments->options.condition_count = arguments->conditions.count;
	return arguments->wants_help && !syntax->defers_help ? ks_arguments_print_help(syntax)
							     : NULL;
}

struct ks_error *ks_arguments_refuse_operands(const struct ks_arguments *arguments)
{
	if (!arguments->operands.count)
		return NULL;
	return ks_error_usage("unexpected argument '%s'; each further trace needs its own -i",
			      arguments->operands.items[0]);
}

void ks_arguments_warn_of_unshown(const struct ks_arguments *arguments, const char *output,
				  unsigned shown)
{
	struct ks_frame_options frames = arguments->options.frames;

	if (frames.inlining == KS_INLINE_ALL && !(shown & KS_SHOWS_INLINED_FRAMES))
		ks_console_say("warning: --inline has no effect on %s", output);
	if (frames.has_source_lines && !(shown & KS_SHOWS_SOURCE_LINES))
		ks_console_say("warning: --srcline has no effect on %s", output);
}

static const char *default_trace(void)
{
	if (access("trace.dat", F_OK) == 0)
		return "trace.dat";
	return access("perf.data", F_OK) == 0 ? "perf.data" : NULL;
}

bool ks_arguments_have_trace(const struct ks_arguments *arguments)
{
	return arguments->paths.count || default_trace();
}

struct ks_error *ks_arguments_open_trace(const struct ks_arguments *arguments,
					 struct ks_trace **trace)
{
	struct ks_trace_options options = arguments->options;
	const char *fallback = default_trace();

	if (!ks_arguments_have_trace(arguments))
		return ks_error_input(
			"no trace was named, and there is no trace.dat or perf.data "
			"in this directory; to record one: `trace-cmd record -e sched sleep 1`");
	options.paths = arguments->paths.count ? arguments->paths.items : &fallback;
	options.path_count = KS_MAX(arguments->paths.count, 1);
	return ks_progress_open_trace(&options, trace);
}
