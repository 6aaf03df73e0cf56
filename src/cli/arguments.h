/* The options and operands that every command has: which trace, and which of its records. */
#pragma once

#include <getopt.h>

#include "kstrace/stream/trace.h"
#include "python/host/host.h"

/* A command's own options without a letter are numbered from here. */
#define KS_FIRST_OWN_OPTION 512

struct ks_arguments {
	KS_VECTOR(const char *) paths;
	KS_VECTOR(struct ks_condition) conditions;
	KS_VECTOR(const char *) operands;		  /* all but the trace */
	KS_VECTOR(struct ks_python_option) trace_options; /* the shared ones, but for -i and -h */
	struct ks_trace_options options;
	bool hides_callchains;
	bool wants_help;
};

struct ks_command_syntax {
	const char *help;	      /* up to the shared options */
	const char *examples;	      /* after them */
	const char *letters;	      /* as for getopt() */
	const struct option *options; /* as for getopt_long() */
	struct ks_error *(*take)(void *settings, int option, const char *value);
	/* May give a better error for an unknown option, which is `letter` unless it is long. */
	struct ks_error *(*refuse)(const char *word, int letter);
	bool defers_help; /* the command prints it */
};

/* Those that every command has, as for getopt_long(). */
extern const struct option ks_shared_options[];

#define KS_AUTOARGUMENTS KS_CLEANUP(ks_arguments_deinit) struct ks_arguments

/* `arguments` is zeroed. If it `wants_help` afterwards, the help has been printed or deferred. */
struct ks_error *ks_arguments_parse(struct ks_arguments *arguments, int argc, char **argv,
				    const struct ks_command_syntax *syntax, void *settings);
void ks_arguments_deinit(struct ks_arguments *arguments);

struct ks_error *ks_arguments_print_help(const struct ks_command_syntax *syntax);
struct ks_error *ks_arguments_print_shared_help(void);

/* What an output shows of a frame, besides its address and name. */
enum ks_frame_details {
	KS_SHOWS_INLINED_FRAMES = 1 << 0,
	KS_SHOWS_SOURCE_LINES = 1 << 1,
};

/* Warns if --inline or --srcline asks for more than `output` shows. */
void ks_arguments_warn_of_unshown(const struct ks_arguments *arguments, const char *output,
				  unsigned shown);

/* For a command that has no use for operands besides the trace. */
struct ks_error *ks_arguments_refuse_operands(const struct ks_arguments *arguments);

/* Whether a trace was named, or there is a trace.dat or perf.data here. */
bool ks_arguments_have_trace(const struct ks_arguments *arguments);
struct ks_error *ks_arguments_open_trace(const struct ks_arguments *arguments,
					 struct ks_trace **trace);
