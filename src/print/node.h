/* An argument of a print format, as a tree whose fields, sizes and signs are resolved. */
#pragma once

#include "kstrace/model/field.h"
#include "kstrace/print/label.h"

/* Bounds the recursion of all that walk a tree. */
#define KS_MAX_NODE_HEIGHT 256

enum ks_node_kind {
	KS_NODE_UNKNOWN,    /* only the kernel could work it out */
	KS_NODE_UNRESOLVED, /* a variable or an enum of the kernel's */
	KS_NODE_NUMBER,	    /* `text` is how it was written, or NULL if it was computed */
	KS_NODE_STRING,
	KS_NODE_FIELD,
	KS_NODE_LENGTH, /* of `field`, in bytes */
	KS_NODE_CAST,
	KS_NODE_POINTER_CAST, /* `size` and `is_signed` are the target's; `field` may be NULL */
	KS_NODE_ELEMENT,      /* of `field`, at the index in the operand */
	KS_NODE_CONDITIONAL,
	KS_NODE_OPERATION, /* a unary one has 0 as its first operand */
	KS_NODE_BYTE_SWAP,
	KS_NODE_ENTRY, /* `{ value, "label" }`; only as an argument of a helper */
	KS_NODE_FLAGS, /* `text` is the delimiter */
	KS_NODE_SYMBOLIC,

	/* These show the bytes of `field`. */
	KS_NODE_HEX,	  /* the operand counts, and `text` is the delimiter */
	KS_NODE_HEX_DUMP, /* the operand counts */
	KS_NODE_ARRAY,	  /* the operands are the count and the size of an element */
	KS_NODE_BITMASK,
	KS_NODE_CPUMASK,
	KS_NODE_STACK_TRACE,
	KS_NODE_FIRST_OF_BYTES = KS_NODE_HEX,
};

/* An operator's one or two characters as a number. */
#define KS_OPERATOR(first, second) ((first) | (second) << 8)

struct ks_hex_dump {
	const char *prefix;
	uint8_t row_size;
	uint8_t group_size;
	bool shows_offsets;
	bool shows_ascii;
};

struct ks_node {
	enum ks_node_kind kind;
	uint16_t operation; /* a KS_OPERATOR() */
	uint8_t size;	    /* of its value: 1, 2, 4 or 8 */
	bool is_signed;
	unsigned height;
	unsigned label_count;
	union {
		uint64_t number;
		const struct ks_label *labels;
		const struct ks_hex_dump *dump;
	};
	const char *text;
	const struct ks_field *field;
	const struct ks_node *operands[3];
};

/* The field whose bytes `node` points to, or NULL. */
static inline const struct ks_field *ks_node_target(const struct ks_node *node)
{
	return node->kind == KS_NODE_FIELD || node->kind == KS_NODE_POINTER_CAST ? node->field
										 : NULL;
}

static inline const struct ks_node *ks_node_without_casts(const struct ks_node *node)
{
	while (node->kind == KS_NODE_CAST || node->kind == KS_NODE_POINTER_CAST)
		node = node->operands[0];
	return node;
}

static inline unsigned ks_node_value_size(const struct ks_node *node)
{
	return node->kind == KS_NODE_POINTER_CAST ? 8 : node->size;
}

/* The mask of a KS_NODE_FLAGS's label. A negative one has only as many bits as the value. */
static inline uint64_t ks_flag_mask(const struct ks_node *node, size_t index)
{
	uint64_t mask = node->labels[index].value;

	return (uint64_t)ks_sign_extend(mask, node->size) == mask ? ks_low_bytes(mask, node->size)
								  : mask;
}

/* The last integer field that the tree names, other than as an index; NULL if there is none. */
const struct ks_field *ks_node_last_field(const struct ks_node *node);
