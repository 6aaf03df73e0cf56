/* The one interface in front of every input format and a running kernel. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/model/catalog.h"
#include "kstrace/model/record.h"
#include "kstrace/model/sideband.h"
#include "kstrace/source/window.h"

/* What a sink wants of one event type. 0 means that its events can be dropped at once. */
enum ks_want {
	KS_WANT_EVENTS = 1 << 0,
	KS_WANT_FIRST = 1 << 1,	     /* just the first, to learn that the type occurs */
	KS_WANT_CALLCHAIN = 1 << 2,  /* with the events */
	KS_WANT_SAMPLE = 1 << 3,     /* with the events: record->sample, if the input has one */
	KS_WANT_ALL_STACKS = 1 << 4, /* of a stack type: also those that became callchains */
	KS_WANT_SPANS = 1 << 5,	     /* of a span type: also if no filter names it */
};

#define KS_WANT_EVERYTHING (KS_WANT_EVENTS | KS_WANT_CALLCHAIN | KS_WANT_SAMPLE)

struct ks_workers;

/* It outlives the reader. */
struct ks_plan {
	/*
	 * enum ks_want, by type index, also for a type that the reader adds. Between two reads, a
	 * type's entry may drop to 0.
	 */
	const uint8_t *wants;
	unsigned other_kinds; /* KS_RECORD_BIT()s of the records wanted besides events and gaps */
	uint32_t max_stack;
	bool ignores_comms;	/* so they may be wrong, if that saves work */
	bool warns_of_readings; /* the sink seems to take everything, but has no place for those */
	bool forgets_exited_names; /* a thread is ":TID" after the record of its exit, as in perf */
	struct ks_window window;
	struct ks_workers *workers; /* may be NULL */
};

/* One pass over a source. Its functions are called by one thread at a time. */
struct ks_reader {
	/*
	 * Adds the next records to an empty batch, in time order, the lower CPU first in a tie.
	 * It returns within about 100 ms, with nothing if need be. Damage is no error: it goes
	 * into the catalog's notes, and reading goes on where it can.
	 */
	struct ks_error *(*read)(struct ks_reader *reader, struct ks_batch *batch, bool *ended);
	void (*destroy)(struct ks_reader *reader);
};

/* Finds events again by their keys. Its functions are called by one thread at a time. */
struct ks_fetcher {
	/*
	 * Sets the record's type, payload and size, which stay until the next call. The type is
	 * NULL if no event has that position.
	 */
	struct ks_error *(*fetch)(struct ks_fetcher *fetcher, uint64_t position,
				  struct ks_record *record);
	void (*destroy)(struct ks_fetcher *fetcher);
};

/* An open input. Several readers may run at once, unless it is a pipe. */
struct ks_source {
	struct ks_error *(*start)(struct ks_source *source, const struct ks_plan *plan,
				  struct ks_reader **reader);
	void (*destroy)(struct ks_source *source);
	/* Begins in the background what speeds up the passes. At most once, before any; or NULL. */
	void (*look_ahead)(struct ks_source *source);
	/* NULL if the source can only be read from its start. */
	struct ks_error *(*create_fetcher)(struct ks_source *source, struct ks_fetcher **fetcher);
	/*
	 * The times of the input's earliest and latest event, if they can be found without a pass.
	 * It leaves `is_known` false if they cannot, and is NULL if they never can.
	 */
	struct ks_error *(*find_time_span)(struct ks_source *source, struct ks_time_span *span,
					   bool *is_known);
	/*
	 * Where the kernel's text began, which KASLR changes at each boot. It leaves `address`
	 * alone if that is unknown, and may be NULL.
	 */
	struct ks_error *(*find_kernel_address)(struct ks_source *source, uint64_t *address);
	/* Appends the recorder's account of the input, as lines that begin with "#"; or NULL. */
	struct ks_error *(*describe_header)(struct ks_source *source, struct ks_buffer *out);
	/* A thread's first process, if that is known before any pass; else `tid`. May be NULL. */
	int32_t (*find_process)(const struct ks_source *source, int32_t tid);
	bool lacks_processes;		 /* a record's pid is its tid */
	atomic_bool is_in_pid_namespace; /* a pass has found that a tid is not the common_pid */

	const struct ks_recorded_event *recorded_events; /* NULL unless the input lists them */
	size_t recorded_event_count;
	bool has_host_time;  /* a guest's trace, with timestamps converted to its host's */
	bool lacks_times;    /* every timestamp is 0 */
	bool seeks_binaries; /* it names programs and libraries, which are read for their frames */
	bool hides_interrupts; /* common_flags shows them as the task that they interrupted */
	bool is_pipe;
	atomic_bool is_consumed; /* it can be read only once, and a reader has taken it */
};

/* `sources` has one for each input of `catalog`. */
static inline bool ks_is_from_pid_namespace(const struct ks_catalog *catalog,
					    struct ks_source *const *sources,
					    const struct ks_record *record)
{
	return sources[catalog->instances.items[record->instance]->input->index]
		->is_in_pid_namespace;
}

enum ks_reader_choice {
	KS_READER_AUTOMATIC,
	KS_READER_PAGES,
	KS_READER_LIBTRACECMD,
};

struct ks_source_options {
	enum ks_reader_choice reader;
	const char *kallsyms; /* a file to use instead of the recorded or the running symbols */
	const char *vmlinux;  /* likewise, for an input that has none */
	const char *symfs;    /* the directory under which binaries are sought */
	const char *formats;  /* for text: a recording or a directory with its event formats */
	bool spools_pipes;    /* copy every pipe to a temporary file, for several passes */
};

/* What a format's open function is given. It copies what it keeps, and takes over `fd`. */
struct ks_source_request {
	struct ks_catalog *catalog;
	struct ks_input *input; /* has its path; the source fills in the rest */
	const struct ks_source_options *options;
	int fd;
	uint64_t size;
	/* Only perf's pipe format is read as it comes: `head`, and then the rest from `fd`. */
	bool is_pipe;
	struct ks_bytes head;
};

/* Opens the file at `path`, or standard input for "-", as whatever its content says it is. */
struct ks_error *ks_source_open(struct ks_catalog *catalog, const char *path,
				const struct ks_source_options *options, struct ks_source **source);

/* These close `request->fd` if they fail. */
struct ks_error *ks_tracedat_open(const struct ks_source_request *request,
				  struct ks_source **source);
struct ks_error *ks_perfdata_open(const struct ks_source_request *request,
				  struct ks_source **source);

/* Merges the readers of several inputs by time. It takes them over, also if it fails. */
struct ks_error *ks_merge_readers(struct ks_reader **readers, size_t count,
				  struct ks_reader **merged);
