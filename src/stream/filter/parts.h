/* What a filter consists of. create.c makes it, and match.c applies it. */
#pragma once

#include "kstrace/stream/expression.h"
#include "kstrace/stream/filter.h"
#include "stream/filter/event_pattern.h"
#include "stream/filter/places.h"
#include "stream/ranges.h"

struct ks_filter {
	const struct ks_catalog *catalog;
	unsigned criteria; /* a bit for each that is in use */
	KS_VECTOR(struct ks_condition) conditions;
	KS_VECTOR(struct ks_event_pattern) events;
	bool *instances;
	ks_ranges cpus;
	ks_ranges pids;
	ks_ranges tids;
	ks_ranges times;
	KS_VECTOR(const char *) comms;
	struct ks_table aliased; /* the threads with one of those as an alias; see ks_alias_key() */
	ks_place_names functions;
	ks_place_names dsos;
	KS_VECTOR(struct ks_expression *) expressions;
	bool *is_about_events; /* by expression: it names a field that no span has */
	struct ks_arena arena;
};

static inline uint64_t ks_alias_key(const struct ks_input *input, int32_t tid)
{
	return (uint64_t)input->index << 32 | (uint32_t)tid;
}
