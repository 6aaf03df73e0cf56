/* DWARF's stack machine, as far as call frame information uses it. libdw decodes the code. */
#include <dwarf.h>

#include "symbols/unwind/machine.h"

#define MAX_VALUES 32
#define MAX_STEPS 512

struct evaluation {
	struct ks_machine *machine;
	uint64_t values[MAX_VALUES];
	size_t count;
	bool failed;
};

static void push(struct evaluation *self, uint64_t value)
{
	self->failed |= self->count == MAX_VALUES;
	if (!self->failed)
		self->values[self->count++] = value & self->machine->word_mask;
}

static uint64_t peek(struct evaluation *self, uint64_t depth)
{
	self->failed |= depth >= self->count;
	return self->failed ? 0 : self->values[self->count - 1 - depth];
}

static uint64_t pop(struct evaluation *self)
{
	uint64_t value = peek(self, 0);

	self->count -= !self->failed;
	return value;
}

static int64_t as_signed(const struct evaluation *self, uint64_t value)
{
	return ks_sign_extend(value, self->machine->word_size);
}

static void push_register(struct evaluation *self, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;

	self->failed |= !ks_machine_get(self->machine, number, &value);
	push(self, value + offset);
}

static void dereference(struct evaluation *self, uint64_t size)
{
	uint64_t address = pop(self);
	uint64_t value = 0;

	self->failed = self->failed || !ks_is_integer_size(size) ||
		       !ks_machine_load(self->machine, address, size, &value);
	push(self, value);
}

static uint64_t combine(struct evaluation *self, unsigned operation, uint64_t a, uint64_t b)
{
	int64_t signed_a = as_signed(self, a);
	int64_t signed_b = as_signed(self, b);

	switch (operation) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (!b)
			break;
		return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
	case DW_OP_mod:
		if (!b)
			break;
		return a % b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_a >> KS_MIN(b, 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		break;
	}
	self->failed = true;
	return 0;
}

/* Moves the top value below the `depth` values under it. */
static void sink_top(struct evaluation *self, size_t depth)
{
	uint64_t top = peek(self, 0);
	uint64_t *place;

	peek(self, depth);
	if (self->failed)
		return;
	place = &self->values[self->count - 1 - depth];
	memmove(place + 1, place, depth * sizeof(*place));
	*place = top;
}

static void execute(struct evaluation *self, const Dwarf_Op *op, const uint64_t *cfa)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_nop:
		return;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(self, op->atom - DW_OP_lit0);
		return;
	case DW_OP_const1u ... DW_OP_consts:
		push(self, op->number);
		return;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(self, op->atom - DW_OP_breg0, op->number);
		return;
	case DW_OP_bregx:
		push_register(self, op->number, op->number2);
		return;
	case DW_OP_call_frame_cfa:
		self->failed |= !cfa;
		push(self, cfa ? *cfa : 0);
		return;
	case DW_OP_dup:
		push(self, peek(self, 0));
		return;
	case DW_OP_over:
		push(self, peek(self, 1));
		return;
	case DW_OP_pick:
		push(self, peek(self, op->number));
		return;
	case DW_OP_drop:
		pop(self);
		return;
	case DW_OP_swap:
		sink_top(self, 1);
		return;
	case DW_OP_rot:
		sink_top(self, 2);
		return;
	case DW_OP_deref:
		dereference(self, self->machine->word_size);
		return;
	case DW_OP_deref_size:
		dereference(self, op->number);
		return;
	case DW_OP_plus_uconst:
		push(self, pop(self) + op->number);
		return;
	case DW_OP_neg:
		push(self, -pop(self));
		return;
	case DW_OP_not:
		push(self, ~pop(self));
		return;
	case DW_OP_abs:
		top = pop(self);
		push(self, as_signed(self, top) < 0 ? -top : top);
		return;
	default:
		top = pop(self);
		push(self, combine(self, op->atom, pop(self), top));
	}
}

/* The index of the operation that a jump leads to; the count if it leads past the last. */
static size_t jump(struct evaluation *self, struct ks_expression_ops expression, const Dwarf_Op *op)
{
	const uint64_t jump_size = 3;
	uint64_t target = op->offset + jump_size + (uint64_t)(int16_t)op->number;

	for (size_t i = 0; i < expression.count; i++)
		if (expression.ops[i].offset == target &&
		    expression.ops[i].atom != DW_OP_call_frame_cfa)
			return i;
	self->failed |= (int64_t)target < (int64_t)expression.ops[expression.count - 1].offset;
	return expression.count;
}

bool ks_machine_evaluate(struct ks_machine *machine, struct ks_expression_ops expression,
			 const uint64_t *cfa, uint64_t *result)
{
	struct evaluation self = { .machine = machine };

	for (size_t next = 0, steps = 0; next < expression.count && !self.failed; steps++) {
		const Dwarf_Op *op = &expression.ops[next++];

		if (steps == MAX_STEPS)
			return false;
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			execute(&self, op, cfa);
		else if (op->atom == DW_OP_skip || pop(&self))
			next = jump(&self, expression, op);
	}
	*result = pop(&self);
	return !self.failed;
}
