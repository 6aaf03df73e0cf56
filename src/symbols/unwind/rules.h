#pragma once

#include "kstrace/model/record.h"
#include "symbols/unwind/architecture.h"
#include "symbols/unwind/rule.h"

#define KS_RECENT_RULE_BITS 10
#define KS_RECENT_RULES (1 << KS_RECENT_RULE_BITS)

struct ks_rule_query {
	struct ks_dso *dso;
	const struct ks_architecture *architecture;
	uint64_t offset; /* of the frame, in the dso's file */
	bool is_return_address;
	bool opens_no_files; /* see struct ks_stack_dump */
};

struct ks_recent_rule {
	const struct ks_dso *dso;
	const struct ks_architecture *architecture;
	uint64_t key;
	const struct ks_unwind_rule *rule;
};

/*
 * The rule for a frame; it is worked out once. For a rule of the kind KS_RULE_NONE, `cause` says
 * why there is none. `recent` is the calling thread's cache, of KS_RECENT_RULES entries.
 */
struct ks_error *ks_find_unwind_rule(struct ks_recent_rule *recent,
				     const struct ks_rule_query *query,
				     const struct ks_unwind_rule **rule, enum ks_stack_end *cause);
