/* Where the stage puts its records. One event can end more spans than a batch holds. */
#pragma once

#include "kstrace/model/payload_builder.h"
#include "stream/spans/open_spans.h"

#define KS_MAX_SPAN_TEXT 16384

/* The fields that every span has come first. */
enum ks_span_field {
	KS_SPAN_START,
	KS_SPAN_DURATION,
	KS_SPAN_COMPLETE,
	KS_SPAN_HAS_START,
	KS_SPAN_HAS_END,
	KS_SPAN_COMMON_FIELDS,
};

/* Where one of a span's values goes in its payload. */
struct ks_span_slot {
	uint16_t offset;
	uint8_t size;
	uint8_t value; /* its index */
};

struct ks_span_slots {
	size_t count;
	struct ks_span_slot items[KS_SPAN_VALUES];
};

/* A span type's own fields, sorted by how they are stored, so that no span has to ask that. */
struct ks_span_layout {
	const struct ks_event_type *type;
	struct ks_span_slots integers[4]; /* of 1, 2, 4 and 8 bytes */
	struct ks_span_slots texts;
	struct ks_span_slots dynamic_texts;
};

void ks_span_layout_init(struct ks_span_layout *layout, const struct ks_event_type *type);

#define KS_SHORT_TEXT 24
#define KS_SHORT_TEXT_BITS 8

/* What the stage remembers of a text, so that it can copy it without measuring it. */
struct ks_short_text {
	const char *text;
	size_t size; /* KS_SHORT_TEXT if it is not short */
	char padded[KS_SHORT_TEXT];
};

/* A zeroed one is empty. */
struct ks_span_output {
	struct ks_batch *batch;		       /* the sink's */
	KS_VECTOR(struct ks_batch *) overflow; /* what did not fit into it, in order */
	size_t drained;
	struct ks_short_text short_texts[1 << KS_SHORT_TEXT_BITS];
};

void ks_span_output_deinit(struct ks_span_output *output);

/* Fills an empty batch from the overflow. False if there was none. */
bool ks_span_output_drain(struct ks_span_output *output, struct ks_batch *batch);

struct ks_error *ks_span_output_add_copy(struct ks_span_output *output,
					 const struct ks_record *record);

struct ks_error *ks_span_output_add_span(struct ks_span_output *output,
					 const struct ks_span_layout *layout, uint16_t instance,
					 const struct ks_open_span *span, uint64_t end);
