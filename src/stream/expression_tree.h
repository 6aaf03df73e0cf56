/* A filter expression as it was written, before it meets any event type. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kstrace/base/arena.h"
#include "kstrace/base/error.h"
#include "stream/ranges.h"

enum ks_relation {
	KS_EQUAL,
	KS_UNEQUAL,
	KS_AT_MOST,
	KS_AT_LEAST,
	KS_LESS,
	KS_GREATER,
	KS_SHARES_BITS,
	KS_MATCHES_GLOB,
};

extern const char *const ks_relation_tokens[KS_MATCHES_GLOB + 1];

struct ks_comparison {
	const char *field_name;
	bool is_function; /* "field.function" */
	enum ks_relation relation;
	const char *value; /* without its quotes */
	size_t value_size;
	bool is_quoted;
	bool is_number;
	bool is_negative;
	uint64_t number;	       /* two's complement if negative */
	const struct ks_range *ranges; /* of "CPUS{0,2-3}" */
	size_t range_count;

	/* Offsets in the expression, for messages. */
	size_t field_place;
	size_t relation_place;
	size_t value_place;
};

/* Copies them into `arena`. */
struct ks_error *ks_comparison_set_ranges(struct ks_comparison *comparison, const ks_ranges *ranges,
					  struct ks_arena *arena);

enum ks_term_kind {
	KS_TERM_COMPARISON,
	KS_TERM_ALL,
	KS_TERM_ANY,
};

struct ks_term {
	enum ks_term_kind kind;
	bool is_negated;
	struct ks_term *parts;
	struct ks_term *next; /* among its parent's parts */
	struct ks_comparison comparison;
	const void *_Atomic *predicates; /* for expression.c, by type index; NULL until needed */
};

/* The tree lives in `arena`, and its depth is bounded. */
struct ks_error *ks_expression_parse(const char *text, struct ks_arena *arena,
				     struct ks_term **root);

/* A usage error that shows the expression, with a mark under the byte at `place`. */
struct ks_error *ks_expression_error(const char *text, size_t place, const char *format, ...)
	KS_PRINTF(3, 4);
