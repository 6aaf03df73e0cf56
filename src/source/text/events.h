/* The lines that share an event's name: the survey chooses their type, and a pass decodes them. */
#pragma once

#include "source/text/candidates.h"
#include "source/text/contexts.h"
#include "source/text/pairs.h"
#include "source/text/parser.h"
#include "source/text/syscalls.h"

#define KS_MAX_TEXT_EVENTS 8192

enum ks_decoding {
	KS_DECODE_LAYOUT,
	KS_DECODE_PAIRS,
	KS_DECODE_SYSCALL,
	KS_DECODE_SAMPLE,
};

struct ks_text_event {
	struct ks_slice printed_name;
	enum ks_name_style style;
	const char *system; /* NULL unless the text or a candidate tells it */
	const char *name;
	bool is_marker;
	bool is_aligned; /* its layouts have one blank where the kernel pads */

	enum ks_decoding decoding;
	struct ks_candidates candidates;
	struct ks_candidate *chosen; /* during the survey, the last that matched */
	struct ks_pairs pairs;
	struct ks_syscall_arguments *arguments;
	bool is_contested; /* no candidate fits alone, so a second survey tries all on every line */
	bool is_trusted;   /* its layout is beyond doubt, so the survey leaves most lines to the
			      passes */
	uint64_t lines;
	uint64_t misfits;
	uint64_t first_misfit;

	const struct ks_event_type *type; /* in the trace's catalog */
	struct ks_context_change context_change;
	const struct ks_field *syscall_field;
	int64_t syscall_number;
};

struct ks_text_events {
	struct ks_workspace workspace;
	struct ks_scan_resolver *resolver;
	struct ks_table by_name;
	KS_VECTOR(struct ks_text_event *) list;
	bool syscalls_show_decimal;
};

/* What one thread needs to decode lines. Zero it. */
struct ks_text_decoder {
	struct ks_payload_builder payload;
	struct ks_buffer text;
};

/* For a survey that begins again. */
void ks_text_events_forget(struct ks_text_events *events);
void ks_text_events_deinit(struct ks_text_events *events);
void ks_text_decoder_deinit(struct ks_text_decoder *decoder);

/* NULL if the survey has not met it. */
struct ks_text_event *ks_text_events_find(const struct ks_text_events *events,
					  const struct ks_text_item *item);

/* For the first line of its name. */
struct ks_error *ks_text_events_add(struct ks_text_events *events, struct ks_text_item *item,
				    struct ks_text_event **event);

/* This and ks_text_event_decode() take further lines from the parser if a value has a newline. */
struct ks_error *ks_text_event_survey(struct ks_text_events *events, struct ks_text_event *event,
				      struct ks_text_parser *parser, struct ks_text_item *item,
				      struct ks_text_decoder *decoder);

/* After the first survey: sets `is_contested`, and then forgets the counts. */
void ks_text_event_review(struct ks_text_event *event);

/* Chooses the type, and adds it to the catalog. */
struct ks_error *ks_text_event_settle(struct ks_text_event *event, struct ks_catalog *catalog,
				      const struct ks_input *input);

/*
 * Fills the decoder's payload. False if the line does not fit, which the survey has reported
 * unless the event is trusted.
 */
bool ks_text_event_decode(const struct ks_text_events *events, const struct ks_text_event *event,
			  struct ks_text_parser *parser, struct ks_text_item *item,
			  struct ks_text_decoder *decoder);

/* For a KS_DECODE_SAMPLE: sets the item's period. A frame that the line lacks has no address. */
void ks_read_sample(struct ks_text_item *item, struct ks_frame_text *at,
		    struct ks_frame_text *data);
