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
	ks_place_names functions;
	ks_place_names dsos;
	KS_VECTOR(struct ks_expression *) expressions;
	bool *is_about_events; /* by expression: it names a field that no span has */
	struct ks_arena arena;
};
