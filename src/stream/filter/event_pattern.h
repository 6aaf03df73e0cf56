/* One item of -e: an event's name, a glob or a system. */
#pragma once

#include "kstrace/model/catalog.h"

struct ks_event_pattern {
	const char *text;
	const char *qualified; /* with a colon in the place of a slash */
	bool names_spans;      /* only such a pattern matches a span */
};

/* The pattern's texts live in `arena`. */
struct ks_error *ks_event_pattern_init(struct ks_event_pattern *pattern, const char *text,
				       struct ks_arena *arena);

bool ks_event_pattern_matches(const struct ks_event_pattern *pattern,
			      const struct ks_event_type *type);

/* The error for a pattern that matches none of the catalog's types. */
struct ks_error *ks_event_pattern_check(const struct ks_event_pattern *pattern,
					const struct ks_catalog *catalog);
