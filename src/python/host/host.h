/* Runs Python inside the kstrace program. The command line sees only this header. */
#pragma once

#include "kstrace/sink/losses.h"
#include "kstrace/stream/stream.h"

/* As the user gave it. */
struct ks_python_option {
	const char *name;  /* the long one, without dashes */
	const char *value; /* or NULL */
};

/* For a terminal that shows progress. */
struct ks_python_progress {
	struct ks_observer observer; /* sees a script's own passes, on any thread */
	void (*before_write)(int fd, struct ks_bytes text);
	void (*show)(const char *text); /* a script's own words */
};

struct ks_python_request {
	const char *home;	/* the directory with python/ and scripts/ */
	struct ks_trace *trace; /* outlives the run; NULL if the script needs none */
	const char *const *arguments;
	size_t argument_count;
	const char *command;			      /* such as "script" or "flame"; may be NULL */
	const struct ks_python_option *trace_options; /* how the trace is read, apart from -i */
	size_t trace_option_count;
	bool perf_values;
	bool flushes_output;	      /* after each batch: in live mode the next may be far off */
	struct ks_observer *observer; /* also gets a NULL batch before anything final is printed */
	struct ks_python_progress *progress; /* may be NULL */
};

enum ks_python_outcome {
	KS_PYTHON_DONE,
	KS_PYTHON_FAILED, /* the reason is on stderr */
	KS_PYTHON_INTERRUPTED,
	KS_PYTHON_EXITED,	 /* through sys.exit() */
	KS_PYTHON_STDOUT_CLOSED, /* as by `| head` */
	KS_PYTHON_DEBUGGER_QUIT, /* through pdb's `quit` */
};

struct ks_python_result {
	enum ks_python_outcome outcome;
	int exit_status;
	bool has_stopped_early;	 /* the observer has not seen a pass to its end */
	bool has_seen_losses;	 /* the script has trace_lost, so kstrace prints no total */
	bool has_run_session;	 /* of kstrace.perf */
	struct ks_losses losses; /* found by the script's own passes, not by the observer */
};

/* Runs a script and its handlers. A process can do this, or the next, once. */
struct ks_error *ks_python_run_script(const char *path, const struct ks_python_request *request,
				      struct ks_python_result *result);

/* Calls module.function(*arguments), whose passes over kstrace.current() the observer sees. */
struct ks_error *ks_python_run_function(const char *module, const char *function,
					const struct ks_python_request *request,
					struct ks_python_result *result);

/* Drops the events that wait, as Ctrl-C does. A signal handler may call it. */
void ks_python_stop_handling(void);

/* "3.11.2", of the Python that is built in. */
const char *ks_python_version(void);
