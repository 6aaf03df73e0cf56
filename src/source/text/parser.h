/* From lines to items. The survey and every pass go through the file with one of these. */
#pragma once

#include "source/text/graph.h"
#include "source/text/heading_cache.h"

#define KS_MAX_EVENT_NAME_SIZE 200

struct ks_text_parser {
	struct ks_lines lines;
	struct ks_heading_cache *headings;
	struct ks_graph graph;
	enum ks_timing timing;
	bool has_graph;
	bool has_header; /* of the kernel or of trace-cmd, so the text is not kstrace's own */
	enum ks_item_kind last_kind; /* of the last event, stack or frame */
	struct ks_buffer comm;	     /* these hold text that is not in the file as it stands */
	struct ks_buffer body;
	struct ks_buffer joined;
	uint64_t late_break; /* the offset of the first line past the head that begins nothing */
};

/* `names` keeps the names in a function graph. */
struct ks_error *ks_text_parser_init(struct ks_text_parser *parser, int fd, enum ks_timing timing,
				     struct ks_names *names);
void ks_text_parser_deinit(struct ks_text_parser *parser);

struct ks_error *ks_text_parser_next(struct ks_text_parser *parser, struct ks_text_item *item);

/* Takes the next line if it is a frame. */
bool ks_text_parser_take_frame(struct ks_text_parser *parser, struct ks_frame_text *frame);

/*
 * Adds a newline and the next line to the item's body, unless that line begins an event. Of the
 * item's text, only the body stays valid.
 */
bool ks_text_parser_extend(struct ks_text_parser *parser, struct ks_text_item *item);

/* Whether the line is an event, or a header that only a trace has. */
bool ks_is_trace_line(struct ks_slice line);

/* Whether the line is empty, or a tool's remark between events, as on lost ones. */
bool ks_is_remark(struct ks_slice line);

/* Whether the line is perf's, without a time. Prose can look alike, so `next` may have to tell. */
bool ks_is_untimed_line(struct ks_slice line, struct ks_slice next, enum ks_timing timing);
