/* The lists of __print_flags() and __print_symbolic(), for perf's flag_str and symbol_str. */
#pragma once

#include "kstrace/model/event_type.h"
#include "kstrace/print/label.h"

struct ks_label_set {
	const struct ks_field *field; /* NULL after the last set */
	bool are_flags;
	const char *delimiter; /* between flags */
	/* Values are as ks_field_integer() gives them, so a signed field's may be negative. */
	const struct ks_label *labels;
	size_t count;
};

/*
 * At most one set of each sort per field. They live as long as the catalog. In
 * `flags ? __print_flags(...) : "R"`, the literal is the label for 0.
 */
struct ks_error *ks_label_sets_get(const struct ks_event_type *type,
				   const struct ks_label_set **sets);
