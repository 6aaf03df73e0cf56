/* An event's print format, parsed once. All that prints, labels or reads text starts from this. */
#pragma once

#include "kstrace/model/event_type.h"
#include "print/conversion.h"
#include "print/node.h"

/* Literal text and then a conversion, with the arguments that it takes. */
struct ks_piece {
	struct ks_bytes literal;
	struct ks_conversion conversion;
	const struct ks_node *width; /* NULL unless it is a star; likewise the next */
	const struct ks_node *precision;
	const struct ks_node *value; /* NULL in the last piece, which has no conversion */
};

struct ks_print_format {
	const struct ks_node **arguments;
	size_t argument_count;
	const struct ks_piece *pieces; /* NULL if the string is malformed or lacks arguments */
};

/* What follows "print fmt:" in the type's format file; "" if there is none. */
const char *ks_print_format_text(const struct ks_event_type *type);

/*
 * For a type in a catalog, from any thread. The format lives as long as the catalog, and never
 * changes. Fails only for lack of memory.
 */
struct ks_error *ks_print_format_get(const struct ks_event_type *type,
				     const struct ks_print_format **format);

/* Parses `text`, which need not be the type's own print format, against the type's fields. */
struct ks_error *ks_print_format_parse(const struct ks_event_type *type, const char *text,
				       struct ks_arena *arena,
				       const struct ks_print_format **format);

/* For a format that has pieces. It counts the last one, which has no value. */
size_t ks_piece_count(const struct ks_print_format *format);
