/* What one input says about itself and about the machine where it was recorded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kstrace/base/bytes.h"

/* What it has of its events' common_flags and common_preempt_count. */
enum ks_recorded_flags {
	KS_FLAGS_AND_PREEMPT_COUNT,
	KS_FLAGS_ALONE,
	KS_FLAGS_OF_WAKINGS, /* common_flags, and only in sched_waking */
	KS_FLAGS_NONE,
};

/* What Android's tools call a thread after its command line. The scheduler's events do not. */
struct ks_task_alias {
	const struct ks_task_alias *next;
	const char *name;
	int32_t tid;
};

/*
 * Strings and numbers that the input does not give are NULL and 0. A pipe may bring host, kernel,
 * architecture, recorder and cpus late: read those only while no stream is running.
 */
struct ks_input {
	uint32_t index;
	const char *path;   /* as the user gave it */
	const char *format; /* "trace.dat", "perf.data", "Perfetto", "text" or "live" */
	uint32_t version;
	const char *compression;

	const char *host;
	const char *kernel;	  /* the release */
	const char *architecture; /* as uname names it */
	const char *recorder;	  /* "trace-cmd 3.1.6" */
	uint32_t cpus;
	uint32_t long_size; /* the kernel's */
	uint32_t page_size;
	bool big_endian;
	enum ks_recorded_flags flags;

	const char *clock;
	bool clock_is_time; /* timestamps are nanoseconds, not counts or cycles */
	bool has_wall_clock;
	int64_t wall_clock_offset; /* a timestamp plus this is nanoseconds since 1970 */

	const struct ks_map *kernel_map;     /* names the addresses in fields; may be NULL */
	const char *printk_formats;	     /* the kernel's file of that name; may be NULL */
	const char *saved_names;	     /* its saved_cmdlines; may be NULL */
	const struct ks_task_alias *aliases; /* a list; may be NULL */
	struct ks_memo *memo;		     /* the catalog's */
	struct ks_notes *notes;		     /* likewise */
	const struct ks_input *next;	     /* in the catalog; NULL for the last */
};

/* One set of per-CPU ring buffers. */
struct ks_instance {
	uint16_t index;	  /* in the catalog, so dense over all inputs */
	const char *name; /* "" for the top buffer and for perf.data */
	const struct ks_input *input;
};

static inline bool ks_input_swaps(const struct ks_input *input)
{
	return input->big_endian != KS_HOST_IS_BIG_ENDIAN;
}

/* False if the release is unknown. */
bool ks_input_kernel_is_before(const struct ks_input *input, long major, long minor);

struct ks_time_text {
	char text[32];
};

/* "12.253968345", or the bare count if the input's clock is not time. */
struct ks_time_text ks_input_time(const struct ks_input *input, uint64_t ts);
