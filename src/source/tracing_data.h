/*
 * The kernel's description of its events, as version 6 of trace.dat begins with it and as
 * perf.data embeds it. Version 7 has the same parts in sections of their own.
 */
#pragma once

#include "kstrace/base/cursor.h"
#include "kstrace/base/vector.h"

#define KS_TRACING_MAGIC "\027\010Dtracing"
#define KS_MAX_PAGE_SIZE (64U << 20)

struct ks_format_text {
	const char *system;
	struct ks_bytes text;
};

/* Zero it first. What it points to lives until ks_tracing_data_deinit(). */
struct ks_tracing_data {
	const char *version;
	bool big_endian;
	uint32_t long_size; /* the kernel's, which may be wider than the recorder's */
	uint32_t page_size;
	bool describes_pages; /* it gives the size of their commit word */
	KS_VECTOR(struct ks_format_text) formats;
	struct ks_cursor kallsyms; /* not read: it is large, and seldom needed */
	const char *printk_formats;
	const char *saved_names;
	struct ks_arena arena;
};

void ks_tracing_data_deinit(struct ks_tracing_data *data);

/* All of it, from the magic on. Sets the cursor's byte order. */
struct ks_error *ks_tracing_data_parse(struct ks_tracing_data *data, struct ks_cursor *cursor);

/* The magic, version, byte order and sizes. Sets the cursor's byte order. */
struct ks_error *ks_tracing_data_parse_start(struct ks_tracing_data *data,
					     struct ks_cursor *cursor);

/* All the parts that follow the start. */
struct ks_error *ks_tracing_data_parse_rest(struct ks_tracing_data *data, struct ks_cursor *cursor);

enum ks_tracing_part {
	KS_PART_HEADERS,
	KS_PART_FTRACE_FORMATS,
	KS_PART_EVENT_FORMATS,
	KS_PART_KALLSYMS,
	KS_PART_PRINTK_FORMATS,
	KS_PART_SAVED_NAMES,
	KS_TRACING_PARTS,
};

/* For messages: "the list of event formats". */
const char *ks_tracing_part_name(enum ks_tracing_part part);
struct ks_error *ks_tracing_data_parse_part(struct ks_tracing_data *data, enum ks_tracing_part part,
					    struct ks_cursor *cursor);

/*
 * The size of the field whose declaration has this ending, " commit;", in the kernel's header_page
 * file: "field: local_t commit; offset:8; size:8; signed:1;". 0 if there is none that can be.
 */
uint32_t ks_page_header_field_size(const char *header_page, const char *ending);
