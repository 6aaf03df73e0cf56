/*
 * A trace as text. Opening it surveys the whole file, because text declares nothing: its events,
 * the types of their fields, its instances and its symbols are known only at its end.
 */
#pragma once

#include "kstrace/source/source.h"
#include "source/text/events.h"
#include "source/text/wrapping.h"
#include "source/named_frames/symbols.h"

/* Text that is not in time order is sorted in memory, up to this size. */
#define KS_MAX_SORTED_TEXT_SIZE (16 << 20)

/* After the survey, nothing here changes but `graph_names`. */
struct ks_text {
	struct ks_source source;
	struct ks_catalog *catalog;
	struct ks_input *input;
	int fd;
	uint64_t size;
	enum ks_timing timing;
	struct ks_wrapping wrapping; /* its width is 0 unless lines were joined */

	struct ks_text_events events;
	struct ks_text_symbols symbols;
	struct ks_table instances; /* by the hash of their names */
	struct ks_table processes; /* each thread's first, as an int32_t by tid */
	struct ks_table aliases;   /* the input's, by tid */
	const struct ks_instance *top_instance;
	const struct ks_event_type *stack_types[KS_STACK_USER + 1];
	struct ks_names graph_names;
	struct ks_graph_cpus first_tasks;

	struct ks_time_span span;
	uint64_t overwritten; /* as the header says */
	bool has_gaps;
	bool has_stacks;
	bool has_frames;
	bool is_out_of_order;
};

/* NULL if the survey has not met it. `key` gets its place in the table, or the next free one. */
static inline const struct ks_instance *ks_text_instance(const struct ks_text *text,
							 struct ks_slice name, uint64_t *key)
{
	const struct ks_instance *instance;

	if (ks_slice_is_empty(name))
		return text->top_instance;
	name.end = name.start + strnlen(name.start, ks_slice_size(name));
	*key = ks_hash_bytes(name.start, ks_slice_size(name));
	while ((instance = ks_table_find(&text->instances, *key)) &&
	       !ks_slice_is(name, instance->name))
		++*key;
	return instance;
}
