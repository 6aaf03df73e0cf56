/* Turns bytes from a trace into text that is safe where it goes. */
#pragma once

#include "kstrace/base/buffer.h"

enum ks_text_style {
	KS_TEXT_UTF8,	  /* bytes that are not UTF-8 become \xNN */
	KS_TEXT_TERMINAL, /* and control characters become \n, \t or \xNN */
	KS_TEXT_LINES,	  /* as for the terminal, but newlines and tabs stay */
	KS_TEXT_QUOTED,	  /* the UTF-8 text as a string literal, good in JSON and in Python */
};

void ks_text_append(struct ks_buffer *out, const void *bytes, size_t size,
		    enum ks_text_style style);

static inline void ks_text_puts(struct ks_buffer *out, const char *text, enum ks_text_style style)
{
	ks_text_append(out, text, strlen(text), style);
}

/* Replaces with "_" what C and Python do not allow in a name, or at its start. */
void ks_text_make_identifier(char *text);

/* The number of single-character edits that turn one string into the other, at most `limit`. */
size_t ks_text_distance(const char *a, const char *b, size_t limit);

static inline bool ks_text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}
