/* The stage between merging and filtering that adds spans to a pass. */
#pragma once

#include "kstrace/stream/trace.h"

struct ks_span_stage;

/* Whether creating the stage takes the pass of coverage.h, unless that has been made. */
bool ks_span_stage_needs_coverage(const struct ks_catalog *catalog, const struct ks_plan *plan);

/*
 * `plan` is the sink's, and outlives the stage, as do the filters, which end with NULL. The stage
 * is NULL if the plan wants no span.
 */
struct ks_error *ks_span_stage_create(struct ks_trace *trace, const struct ks_plan *plan,
				      const struct ks_filter *const *filters,
				      struct ks_span_stage **stage);
void ks_span_stage_destroy(struct ks_span_stage *stage);

/* What to ask of the sources. A span that overlaps a window may begin and end anywhere. */
const struct ks_plan *ks_span_stage_plan(const struct ks_span_stage *stage);

/*
 * For a stage with one kind of span: whether that is made from the type, which is NULL for perf's
 * switch records, and whose pairer an instance uses.
 */
bool ks_span_stage_uses(const struct ks_span_stage *stage, const struct ks_event_type *type);
uint16_t ks_span_stage_leader(const struct ks_span_stage *stage, size_t instance);

/* Likewise: whether it leaves out that instance's events of the type, as copies. */
bool ks_span_stage_skips(const struct ks_span_stage *stage, uint16_t instance,
			 const struct ks_event_type *type);

/* Whether it has used up its input, and more is to come. */
bool ks_span_stage_needs_input(const struct ks_span_stage *stage);

/* Lends it a batch that was read with the stage's plan, until it needs input again. */
void ks_span_stage_feed(struct ks_span_stage *stage, const struct ks_batch *input, bool is_last);

/* As a reader's read(). It adds about `most` records, unless one event ends more spans. */
struct ks_error *ks_span_stage_read(struct ks_span_stage *stage, struct ks_batch *batch,
				    size_t most, bool *ended);
