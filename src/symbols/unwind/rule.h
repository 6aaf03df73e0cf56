/* How to get the caller's registers from the callee's, at one address. Registers have DWARF's
 * numbers. */
#pragma once

#include <elfutils/libdw.h>

#include "kstrace/base/arena.h"
#include "kstrace/base/bytes.h"

#define KS_UNWIND_REGISTERS 33 /* arm64's 32, and its program counter */

enum ks_recovery_kind {
	KS_RECOVER_SAVED,	      /* from memory, at the CFA plus `offset` */
	KS_RECOVER_FROM_CFA,	      /* it is the CFA plus `offset` */
	KS_RECOVER_FROM_REGISTER,     /* it is the callee's `source` plus `offset` */
	KS_RECOVER_SAVED_BY_REGISTER, /* from memory, at the callee's `source` plus `offset` */
	KS_RECOVER_BY_EXPRESSION,
	KS_RECOVER_SAVED_BY_EXPRESSION,
};

struct ks_expression_ops {
	const Dwarf_Op *ops;
	size_t count;
};

struct ks_recovery {
	uint8_t kind; /* enum ks_recovery_kind */
	uint8_t target;
	uint8_t source;
	union {
		int64_t offset;
		const struct ks_expression_ops *expression;
	};
};

enum ks_rule_kind {
	KS_RULE_NONE, /* the binary says nothing about this address */
	KS_RULE_NOT_CODE,
	KS_RULE_OUTERMOST,
	KS_RULE_CALL,
	KS_RULE_CLONE,	/* a call in the parent thread, and the new thread's outermost frame */
	KS_RULE_SIGNAL, /* the "caller" was interrupted, so its address is no return address */
};

/*
 * The CFA, or canonical frame address, is the caller's stack pointer unless that has a recovery of
 * its own. Other registers without one keep their values.
 */
struct ks_unwind_rule {
	uint8_t kind; /* enum ks_rule_kind */
	uint8_t return_register;
	uint8_t count;
	struct ks_recovery cfa;
	struct ks_recovery recoveries[];
};

/* A rule with room for every register. */
union ks_rule_draft {
	struct ks_unwind_rule rule;
	char room[sizeof(struct ks_unwind_rule) + KS_UNWIND_REGISTERS * sizeof(struct ks_recovery)];
};

/* Replaces the recovery that the same register had. */
static inline void ks_rule_recover(struct ks_unwind_rule *rule, struct ks_recovery recovery)
{
	size_t index = 0;

	while (index < rule->count && rule->recoveries[index].target != recovery.target)
		index++;
	rule->count += index == rule->count;
	rule->recoveries[index] = recovery;
}

static inline void ks_rule_recover_saved(struct ks_unwind_rule *rule, unsigned target,
					 int64_t offset)
{
	ks_rule_recover(rule, (struct ks_recovery){ .kind = KS_RECOVER_SAVED,
						    .target = (uint8_t)target,
						    .offset = offset });
}

static inline struct ks_recovery ks_register_plus(unsigned source, int64_t offset)
{
	return (struct ks_recovery){ .kind = KS_RECOVER_FROM_REGISTER,
				     .source = (uint8_t)source,
				     .offset = offset };
}
