/* Joins the lines that a mail program or a terminal has broken at some width. */
#pragma once

#include "kstrace/base/error.h"
#include "source/text/heading.h"

struct ks_break_tally {
	uint64_t breaks;
	uint64_t blank_breaks; /* those with a blank before them */
	uint64_t full_breaks;  /* those after the last column */
	uint64_t word_breaks;  /* those that may be inside a word */
	uint64_t name_breaks;  /* those that may be inside a task's name */
	uint64_t lost_depths;  /* breaks that took the indentation of a graph's call */
	uint64_t loose_lines;  /* follow an event, but would have fitted on its line */
};

struct ks_wrapping {
	enum ks_timing timing;
	size_t width;	    /* 0 while it is unknown */
	size_t least_width; /* if a tab counted as one column */
	bool keeps_blanks;  /* at a break, so that the pieces add up to the line */
	bool is_in_doubt;   /* all breaks are in one column, and may or may not stand for blanks */
	struct ks_break_tally tally;
};

/* Whether `sample` is part of a wrapped trace. It may begin and end inside a line. */
bool ks_find_wrapping(struct ks_slice sample, enum ks_timing timing, struct ks_wrapping *wrapping);

/*
 * Replaces `*fd` with a temporary file of whole lines, and fills in the tally. Empty lines stand in
 * for the pieces, so that messages have the file's line numbers.
 */
struct ks_error *ks_join_wrapped_lines(struct ks_wrapping *wrapping, int *fd);
