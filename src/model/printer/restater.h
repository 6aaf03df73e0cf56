/* What the two files behind syntax.h share. */
#pragma once

#include "model/printer/syntax.h"

#define MAX_WORD_SIZE 255 /* of a name or a number */

/* The functions that restate something return its height as a tree. */
struct ks_restater {
	const struct ks_event_type *type;
	struct ks_token token;
	struct ks_buffer *out;
	unsigned nesting;
	unsigned fields_named;
	bool is_in_labels;
	bool is_constant; /* nothing was met since it was set that the library cannot fold */
	bool failed;
};

/* Ending the text here ends every loop. */
static inline unsigned fail(struct ks_restater *r)
{
	r->failed = true;
	r->token = ks_token_at("");
	return 0;
}

static inline struct ks_token take(struct ks_restater *r)
{
	struct ks_token token = r->token;

	r->token = ks_token_after(token);
	return token;
}

static inline bool consume(struct ks_restater *r, const char *text)
{
	bool is_there = ks_token_is(r->token, text);

	if (is_there)
		take(r);
	return is_there;
}

static inline void expect(struct ks_restater *r, const char *text)
{
	if (!consume(r, text))
		fail(r);
}

static inline void pass_on(struct ks_restater *r, const char *text)
{
	expect(r, text);
	ks_buffer_puts(r->out, text);
}

static inline unsigned higher(unsigned a, unsigned b)
{
	return KS_MAX(a, b);
}

unsigned ks_restate_expression(struct ks_restater *r);
unsigned ks_restate_strings(struct ks_restater *r);

/* Reads a field's name. */
unsigned ks_restate_field(struct ks_restater *r);

/* Reads what is between the parentheses after `name`. */
unsigned ks_restate_call(struct ks_restater *r, struct ks_token name);
