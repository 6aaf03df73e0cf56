/* What kstrace knows about common events, for a trace that comes without its formats. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/model/catalog.h"

/* One way in which an event is printed. */
struct ks_layout_row {
	const char *names; /* patterns for fnmatch(), with spaces between them */
	/* "name:type ...", in the kernel's order. NULL for a tool's way to print the event. */
	const char *fields;
	const char *text;
	/* Separated by commas, with "$name" for a field. NULL stands for the fields in order. */
	const char *arguments;
};

/* The next row for the event of this name. `row` is NULL to get the first. */
const struct ks_layout_row *ks_next_layout(const struct ks_layout_row *row, const char *name);

/* Appends what would follow "print fmt:" in a format file. */
void ks_layout_print_format(const struct ks_layout_row *row, struct ks_buffer *out);

/* For a row that has fields. */
struct ks_error *ks_layout_build(const struct ks_layout_row *row, struct ks_catalog *catalog,
				 const struct ks_input *input, const char *system, const char *name,
				 const struct ks_event_type **type);

/* The system that the kernel has an event of this name in, or "unknown". */
const char *ks_system_of_event(const char *name);

/* Whether the kernel prints this "key=" in hex or octal, without a prefix. */
bool ks_hides_its_base(const char *event, const char *key);

/* Whether one of the patterns matches. */
bool ks_matches_name(const char *patterns, const char *name);
