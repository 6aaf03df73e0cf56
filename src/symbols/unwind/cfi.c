/* Turns what libdw finds in call frame information into a rule that is quick to apply. */
#include <dwarf.h>

#include "kstrace/base/cleanup.h"
#include "symbols/unwind/rule_sources.h"

#define MAX_OPERATIONS 256

static bool keep_expression(struct ks_recovery *recovery, const Dwarf_Op *ops, size_t count,
			    struct ks_arena *arena)
{
	struct ks_expression_ops expression = { .count = count };

	if (count > MAX_OPERATIONS)
		return false;
	expression.ops = ks_arena_copy(arena, ops, count * sizeof(*ops));
	recovery->expression = ks_arena_copy(arena, &expression, sizeof(expression));
	return expression.ops && recovery->expression;
}

static bool describe_cfa(struct ks_recovery *cfa, Dwarf_Frame *frame, struct ks_arena *arena)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return false;
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < KS_UNWIND_REGISTERS) {
		*cfa = ks_register_plus((unsigned)ops->number, (int64_t)ops->number2);
		return true;
	}
	cfa->kind = KS_RECOVER_BY_EXPRESSION;
	return keep_expression(cfa, ops, count, arena);
}

/* libdw gives every recovery as a location: an address, unless its last operation says no. */
static bool describe_register(struct ks_recovery *recovery, const Dwarf_Op *ops, size_t count,
			      struct ks_arena *arena)
{
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;

	count -= is_value;
	if (count == 1 && ops->atom == DW_OP_regx) {
		recovery->kind = KS_RECOVER_FROM_REGISTER;
		recovery->source = (uint8_t)KS_MIN(ops->number, KS_UNWIND_REGISTERS);
		return true;
	}
	if (count && ops->atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst))) {
		recovery->kind = is_value ? KS_RECOVER_FROM_CFA : KS_RECOVER_SAVED;
		recovery->offset = count == 2 ? (int64_t)ops[1].number : 0;
		return true;
	}
	recovery->kind = is_value ? KS_RECOVER_BY_EXPRESSION : KS_RECOVER_SAVED_BY_EXPRESSION;
	return keep_expression(recovery, ops, count, arena);
}

static bool describe_frame(struct ks_unwind_rule *rule, const struct ks_architecture *architecture,
			   Dwarf_Frame *frame, struct ks_arena *arena)
{
	bool is_signal;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);

	if (return_register < 0 || return_register >= KS_UNWIND_REGISTERS)
		return false;
	rule->kind = is_signal ? KS_RULE_SIGNAL : KS_RULE_CALL;
	rule->return_register = (uint8_t)return_register;
	for (int number = 0; number < KS_UNWIND_REGISTERS; number++) {
		struct ks_recovery recovery = { .target = (uint8_t)number };
		Dwarf_Op room[3];
		Dwarf_Op *ops;
		size_t count;

		if (number > architecture->program_counter && number != return_register)
			continue;
		if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
			return false;
		if (!count && ops && number == return_register) {
			rule->kind = KS_RULE_OUTERMOST;
			return true;
		}
		/* libdw calls some preserved registers undefined, such as rbx, so all count as
		 * kept. */
		if (!count)
			continue;
		if (!describe_register(&recovery, ops, count, arena))
			return false;
		if (number != architecture->stack_pointer || recovery.kind != KS_RECOVER_FROM_CFA ||
		    recovery.offset)
			ks_rule_recover(rule, recovery);
	}
	return describe_cfa(&rule->cfa, frame, arena);
}

bool ks_rule_from_cfi(struct ks_unwind_rule *rule, const struct ks_architecture *architecture,
		      Dwarf_CFI *cfi, uint64_t address, struct ks_arena *arena)
{
	KS_AUTOFREE Dwarf_Frame *frame = NULL;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return false;
	if (describe_frame(rule, architecture, frame, arena))
		return true;
	*rule = (struct ks_unwind_rule){ 0 };
	return false;
}
