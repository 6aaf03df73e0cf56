/* Where everything is in a trace.dat, and what its options say. See trace-cmd.dat(5). */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/base/notes.h"
#include "kstrace/base/decompress.h"
#include "kstrace/model/input.h"
#include "source/ring/page.h"
#include "source/tracedat/statistics.h"
#include "source/tracing_data.h"

#define KS_MAX_EXTENTS 65536
#define KS_MAX_SECTION_SIZE (256U << 20)
#define KS_MAX_CHUNK_SIZE (256U << 20)
#define KS_CHUNK_COUNT_SIZE 4 /* before a CPU's chunks */

enum ks_option_id {
	KS_OPTION_DONE = 0, /* also the id of a section of options */
	KS_OPTION_DATE = 1,
	KS_OPTION_CPU_STATS = 2,
	KS_OPTION_BUFFER = 3,
	KS_OPTION_CLOCK = 4,
	KS_OPTION_UNAME = 5,
	KS_OPTION_OFFSET = 7,
	KS_OPTION_CPU_COUNT = 8,
	KS_OPTION_VERSION = 9,
	KS_OPTION_PROCESS_MAPS = 10,
	KS_OPTION_TIME_SHIFT = 12,
	KS_OPTION_TSC_TO_NSEC = 14,
	KS_OPTION_STRINGS = 15,
	KS_OPTION_FIRST_PART = 16, /* then the others of enum ks_tracing_part */
	KS_OPTION_LATENCY_TEXT = 22,
	KS_OPTION_LAST_BOOT_INFO = 24,
	KS_OPTION_MODULES = 25,
	KS_OPTION_NAME_PERIODS = 0x4b53, /* "KS", far from trace-cmd's ids */
};

/* An instance's ring buffer. */
struct ks_ring {
	const char *name;
	const char *clock; /* may be NULL */
	struct ks_page_format page_format;
	bool is_compressed;
	uint64_t start; /* of its section's content, in version 7 */
	const struct ks_instance *instance;
};

/* The pages of one CPU of one ring. */
struct ks_extent {
	uint32_t ring;
	uint32_t cpu;
	uint64_t offset;
	uint64_t size;	     /* as declared: it may reach beyond the file */
	int64_t overwritten; /* these two are from the CPU's statistics */
	int64_t dropped;
};

/* Zero it and set the first four members. */
struct ks_layout {
	const char *path;
	struct ks_notes *notes;
	int fd;
	uint64_t size;

	uint32_t version;
	enum ks_compression algorithm;
	const char *compression;
	struct ks_tracing_data data; /* its arena holds the layout's strings too */
	uint64_t kallsyms_section;   /* in version 7 */
	uint64_t modules_section;    /* likewise */
	KS_VECTOR(struct ks_ring) rings;
	KS_VECTOR(struct ks_extent) extents;

	const char *uname;
	const char *recorder_version;
	const char *clock;
	uint32_t cpus;
	struct ks_statistics statistics;
	KS_VECTOR(const char *) last_boot_options; /* "instance:" and its last_boot_info */
	KS_VECTOR(const char *) process_map_options;
	struct ks_cursor name_periods; /* that option, unparsed */

	bool has_date;
	uint64_t ts_offset;
	uint32_t tsc_multiplier;
	uint32_t tsc_shift;
	struct ks_bytes time_shift; /* a guest's option, unparsed */
};

/* Damage that leaves events to be read goes into the notes; other damage is an error. */
struct ks_error *ks_layout_read(struct ks_layout *layout);
void ks_layout_deinit(struct ks_layout *layout);

/* Fills an empty buffer with the recorded /proc/kallsyms. */
struct ks_error *ks_layout_load_kallsyms(const struct ks_layout *layout, struct ks_buffer *text);

/* The rest is shared by the files that read a layout. */

struct ks_cursor ks_layout_cursor(const struct ks_layout *layout, uint64_t position);

/* Of the page format, only the size counts. */
struct ks_error *ks_layout_add_ring(struct ks_layout *layout, struct ks_ring ring);

/* To the last ring. */
struct ks_error *ks_layout_add_extent(struct ks_layout *layout, uint64_t cpu, uint64_t offset,
				      uint64_t size);

/* Shortens extents that overlap, and notes that as damage. */
struct ks_error *ks_layout_check_extents(struct ks_layout *layout);
struct ks_error *ks_layout_refuse_latency_format(void);

/* Takes in an option that both versions have, and ignores any other. */
struct ks_error *ks_layout_read_option(struct ks_layout *layout, uint64_t id,
				       struct ks_cursor content);

/* "mono" from the kernel's "local global [mono] boot"; NULL if nothing is marked. */
const char *ks_layout_chosen_clock(struct ks_layout *layout, const char *clocks);

struct ks_error *ks_layout_read_v6(struct ks_layout *layout, struct ks_cursor *cursor);
struct ks_error *ks_layout_read_v7(struct ks_layout *layout, struct ks_cursor *cursor);

#define KS_SECTION_HEADER_SIZE 16

struct ks_section {
	uint16_t id;
	bool is_compressed;
	uint32_t description; /* an offset among the file's strings */
	uint64_t start;	      /* of the content */
	uint64_t size;
};

struct ks_error *ks_section_read_header(const struct ks_layout *layout, uint64_t position,
					struct ks_section *section);

/* Gives a cursor on the content, which it decompresses into `storage` if need be. */
struct ks_error *ks_section_open(const struct ks_layout *layout, const struct ks_section *section,
				 struct ks_buffer *storage, struct ks_cursor *content);

/*
 * Version 7 lists a ring's CPUs after their data, so a truncated file lacks the list. This finds
 * the CPUs again in the data section at `position`, if there is one.
 */
struct ks_error *ks_layout_recover(struct ks_layout *layout, uint64_t position);
