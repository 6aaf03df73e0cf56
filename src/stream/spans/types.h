/* The event types of spans, and the events that each is made from. */
#pragma once

#include "kstrace/stream/spans/words.h"
#include "stream/spans/pairer.h"

#define KS_SPAN_KINDS 11

/* Adds the span types to a catalog that is still open. `input` gives their byte order. */
struct ks_error *ks_span_types_add(struct ks_catalog *catalog, const struct ks_input *input);

/* For a type that `is_span`. */
const struct ks_span_kind *ks_span_kind_of(const struct ks_event_type *span_type);

/* The part that events of this name play in the kind, or NULL. */
const struct ks_ingredient *ks_ingredient_named(const struct ks_span_kind *kind,
						const char *full_name);

/* Finds the ingredient's fields. It returns the name of a needed one that is lacking, or NULL. */
const char *ks_ingredient_bind(const struct ks_ingredient *ingredient,
			       const struct ks_event_type *type,
			       const struct ks_field *fields[KS_INGREDIENT_FIELDS]);
