/* Applies one rule after another to a stack dump. Neither the dump nor the rules are trusted. */
#include "kstrace/symbols/unwind.h"

#include <elf.h>

#include "symbols/unwind/machine.h"
#include "symbols/unwind/rules.h"

/* What a step gives if the walk goes on. */
#define GOES_ON KS_STACK_NOT_UNWOUND

struct walk {
	const struct ks_stack_dump *dump;
	const struct ks_architecture *architecture;
	struct ks_machine machine;
	uint64_t code_mask;
	uint64_t pc;
	const struct ks_map *map; /* at `pc` */
	bool is_return_address;
	bool has_frame_pointers;
	bool is_stack_pointer_exact;   /* else it may be higher */
	enum ks_stack_end first_guess; /* why a frame pointer first had to do, or GOES_ON */
	struct ks_unwinder *unwinder;
};

void ks_unwinder_deinit(struct ks_unwinder *unwinder)
{
	free(unwinder->recent_rules);
	free(unwinder->frames.items);
}

/* arm64 signs a return address in its unused bits, and 32-bit Arm marks Thumb code in bit 0. */
static uint64_t code_mask_of(const struct walk *walk)
{
	uint64_t last = ks_address_space_last(walk->dump->space);

	if (walk->architecture->machine == EM_ARM)
		return UINT32_MAX - 1;
	if (walk->architecture->machine == EM_AARCH64 && last)
		return UINT64_MAX >> __builtin_clzll(last);
	return walk->machine.word_mask;
}

static bool begin(struct walk *walk)
{
	const struct ks_architecture *architecture = walk->architecture;
	const struct ks_stack_dump *dump = walk->dump;
	struct ks_machine *machine = &walk->machine;
	const uint8_t *value = dump->registers;

	machine->stack = dump->stack;
	machine->swap = dump->swap;
	machine->word_size = architecture->word_size;
	machine->word_mask = ks_low_bytes(UINT64_MAX, architecture->word_size);
	for (uint64_t mask = dump->register_mask; mask; mask &= mask - 1, value += 8) {
		int bit = __builtin_ctzll(mask);

		if (bit < architecture->sampled_count &&
		    architecture->sampled[bit] != KS_NO_REGISTER)
			ks_machine_set(machine, (unsigned)architecture->sampled[bit],
				       ks_load64(value, dump->swap));
	}
	walk->code_mask = code_mask_of(walk);
	walk->is_stack_pointer_exact = true;
	return ks_machine_get(machine, architecture->stack_pointer, &machine->stack_start) &&
	       ks_machine_get(machine, architecture->program_counter, &walk->pc);
}

/* NULL unless code may be there. The heap and the stack have nothing to load. */
static const struct ks_map *find_code(const struct walk *walk, uint64_t address)
{
	const struct ks_map *map = walk->map;

	if (!map || address - map->start >= map->end - map->start)
		map = ks_address_space_find(walk->dump->space, address);
	return map && map->dso->load ? map : NULL;
}

static enum ks_stack_end failure(const struct walk *walk)
{
	return walk->machine.has_read_beyond_stack && walk->dump->is_full ? KS_STACK_DUMP_TOO_SMALL
									  : KS_STACK_UNREADABLE;
}

static bool load_word(struct walk *walk, uint64_t address, uint64_t *value)
{
	return ks_machine_load(&walk->machine, address, walk->machine.word_size, value);
}

static bool recover(struct walk *walk, const struct ks_recovery *recovery, const uint64_t *cfa,
		    uint64_t *value)
{
	struct ks_machine *machine = &walk->machine;
	uint64_t address;

	switch (recovery->kind) {
	case KS_RECOVER_SAVED:
	case KS_RECOVER_FROM_CFA:
		if (!cfa)
			return false;
		*value = address = *cfa + (uint64_t)recovery->offset;
		if (recovery->kind == KS_RECOVER_FROM_CFA)
			return true;
		/* GCC does not say that an epilogue has restored a register, whose slot is now
		 * gone. */
		if (address < machine->stack_start)
			return recovery->target != walk->architecture->program_counter &&
			       ks_machine_get(machine, recovery->target, value);
		return load_word(walk, address, value);
	case KS_RECOVER_FROM_REGISTER:
	case KS_RECOVER_SAVED_BY_REGISTER:
		if (!ks_machine_get(machine, recovery->source, &address))
			return false;
		*value = address + (uint64_t)recovery->offset;
		return recovery->kind == KS_RECOVER_FROM_REGISTER || load_word(walk, *value, value);
	default:
		return ks_machine_evaluate(machine, *recovery->expression, cfa, value) &&
		       (recovery->kind == KS_RECOVER_BY_EXPRESSION ||
			load_word(walk, *value, value));
	}
}

static bool find_cfa(struct walk *walk, const struct ks_unwind_rule *rule, uint64_t *cfa)
{
	unsigned frame_pointer = walk->architecture->frame_pointer;

	if (walk->is_stack_pointer_exact || (rule->cfa.kind == KS_RECOVER_FROM_REGISTER &&
					     rule->cfa.source != walk->architecture->stack_pointer))
		return recover(walk, &rule->cfa, NULL, cfa);
	/* The frame pointer points to where this function has saved its caller's. */
	for (size_t i = 0; i < rule->count; i++) {
		const struct ks_recovery *saved = &rule->recoveries[i];

		if (saved->target != frame_pointer || saved->kind != KS_RECOVER_SAVED ||
		    !ks_machine_get(&walk->machine, frame_pointer, cfa))
			continue;
		*cfa -= (uint64_t)saved->offset;
		return rule->kind != KS_RULE_SIGNAL;
	}
	return false;
}

static enum ks_stack_end return_to(struct walk *walk, uint64_t address, bool is_return_address)
{
	walk->pc = address & walk->code_mask;
	walk->is_return_address = is_return_address;
	if (!walk->pc && is_return_address)
		return KS_STACK_COMPLETE;
	walk->map = find_code(walk, walk->pc - is_return_address);
	if (!walk->map)
		walk->map = find_code(walk, walk->pc);
	ks_machine_set(&walk->machine, walk->architecture->program_counter, walk->pc);
	/* A call has overwritten it, so the caller must have saved its own return address. */
	if (is_return_address && walk->architecture->link_register != KS_NO_REGISTER)
		ks_machine_forget(&walk->machine, (unsigned)walk->architecture->link_register);
	return walk->map ? GOES_ON : KS_STACK_UNREADABLE;
}

static enum ks_stack_end follow_rule(struct walk *walk, const struct ks_unwind_rule *rule)
{
	const struct ks_architecture *architecture = walk->architecture;
	struct ks_machine *machine = &walk->machine;
	uint64_t callee_sp = machine->registers.values[architecture->stack_pointer];
	uint64_t values[KS_UNWIND_REGISTERS];
	uint64_t recovered = 0;
	uint64_t cfa, sp, pc;

	if (!find_cfa(walk, rule, &cfa))
		return failure(walk);
	for (size_t i = 0; i < rule->count; i++)
		recovered |= (uint64_t)recover(walk, &rule->recoveries[i], &cfa, &values[i]) << i;
	ks_machine_forget(machine, architecture->program_counter);
	ks_machine_set(machine, architecture->stack_pointer, cfa);
	walk->is_stack_pointer_exact = true;
	for (size_t i = 0; i < rule->count; i++) {
		if (recovered >> i & 1)
			ks_machine_set(machine, rule->recoveries[i].target, values[i]);
		else
			ks_machine_forget(machine, rule->recoveries[i].target);
	}
	if (!ks_machine_get(machine, rule->return_register, &pc) ||
	    !ks_machine_get(machine, architecture->stack_pointer, &sp))
		return failure(walk);
	/* A caller's frame lies higher, unless the callee has none yet, or a signal has its own
	 * stack. */
	if (rule->kind != KS_RULE_SIGNAL && sp < callee_sp + walk->is_return_address)
		return KS_STACK_UNREADABLE;
	return return_to(walk, pc, rule->kind != KS_RULE_SIGNAL);
}

static enum ks_stack_end follow_frame_pointer(struct walk *walk)
{
	const struct ks_architecture *architecture = walk->architecture;
	struct ks_machine *machine = &walk->machine;
	uint64_t sp = machine->registers.values[architecture->stack_pointer];
	uint64_t word = architecture->word_size;
	uint64_t fp;

	if (!ks_machine_get(machine, architecture->frame_pointer, &fp))
		return failure(walk);
	/* That is how the ABIs mark the outermost frame. */
	if (!fp)
		return KS_STACK_COMPLETE;
	for (size_t i = 0; i < architecture->record_count && fp % word == 0; i++) {
		const struct ks_frame_record *record = &architecture->records[i];
		uint64_t record_at = fp + (uint64_t)record->frame_pointer * word;
		uint64_t caller_fp, pc;

		if (record_at < sp || !load_word(walk, record_at, &caller_fp) ||
		    !load_word(walk, fp + (uint64_t)record->return_address * word, &pc) ||
		    !find_code(walk, pc & walk->code_mask))
			continue;
		/* The function may have changed any other register. */
		machine->registers.known = 0;
		ks_machine_set(machine, architecture->frame_pointer, caller_fp);
		ks_machine_set(machine, architecture->stack_pointer,
			       fp + (uint64_t)record->cfa * word);
		walk->has_frame_pointers = true;
		walk->is_stack_pointer_exact = record->is_cfa_exact;
		return return_to(walk, pc, true);
	}
	/* Unless the register has led somewhere before, it may be no frame pointer at all. */
	return walk->has_frame_pointers ? failure(walk) : KS_STACK_UNREADABLE;
}

static enum ks_stack_end step(struct walk *walk, const struct ks_unwind_rule *rule,
			      enum ks_stack_end cause)
{
	enum ks_stack_end end;

	/* A new thread gets the result 0, in register 0. */
	if (rule->kind == KS_RULE_OUTERMOST ||
	    (rule->kind == KS_RULE_CLONE && !walk->machine.registers.values[0]))
		return KS_STACK_COMPLETE;
	if (rule->kind != KS_RULE_NONE && rule->kind != KS_RULE_NOT_CODE)
		return follow_rule(walk, rule);
	if (walk->first_guess == GOES_ON || walk->first_guess == KS_STACK_NO_UNWIND_INFO)
		walk->first_guess = cause;
	end = follow_frame_pointer(walk);
	/* Code without frame pointers may have any value in that register. */
	if (end != GOES_ON && cause != KS_STACK_NO_UNWIND_INFO)
		return cause;
	return end == KS_STACK_COMPLETE && !walk->is_return_address ? cause : end;
}

static struct ks_error *walk_stack(struct walk *walk, size_t room, enum ks_stack_end *end)
{
	/* Each caller takes a word of the stack at least; more frames than that are a loop. */
	size_t most = walk->dump->stack.size / walk->machine.word_size + 2;

	walk->map = find_code(walk, walk->pc);
	*end = walk->map ? GOES_ON : KS_STACK_UNREADABLE;
	if (!walk->map)
		KS_TRY_ALLOC(KS_PUSH(&walk->unwinder->frames, (struct ks_frame){ .ip = walk->pc }));
	while (*end == GOES_ON) {
		struct ks_frame frame = { .ip = walk->pc, .map = walk->map };
		struct ks_rule_query query = { .dso = frame.map->dso,
					       .architecture = walk->architecture,
					       .offset = frame.ip - frame.map->bias,
					       .is_return_address = walk->is_return_address,
					       .opens_no_files = walk->dump->opens_no_files };
		const struct ks_unwind_rule *rule;
		enum ks_stack_end cause;

		KS_TRY(ks_find_unwind_rule(walk->unwinder->recent_rules, &query, &rule, &cause));
		if (rule->kind == KS_RULE_NOT_CODE && walk->unwinder->frames.count) {
			*end = KS_STACK_UNREADABLE;
			break;
		}
		/* No call precedes the code to which a signal handler returns. */
		frame.ip -= walk->is_return_address && rule->kind != KS_RULE_SIGNAL;
		KS_TRY_ALLOC(KS_PUSH(&walk->unwinder->frames, frame));
		if (walk->unwinder->frames.count == room)
			*end = KS_STACK_COMPLETE;
		else if (walk->unwinder->frames.count > most)
			*end = KS_STACK_UNREADABLE;
		else
			*end = step(walk, rule, cause);
	}
	if (*end == KS_STACK_UNREADABLE && walk->first_guess != GOES_ON)
		*end = walk->first_guess;
	return NULL;
}

struct ks_error *ks_unwind(struct ks_unwinder *unwinder, const struct ks_stack_dump *dump,
			   size_t max_depth, struct ks_arena *arena,
			   const struct ks_callchain **callchain)
{
	struct walk walk = { .unwinder = unwinder,
			     .dump = dump,
			     .architecture =
				     ks_architecture_find(dump->architecture, dump->is_64_bit) };
	enum ks_stack_end end =
		walk.architecture ? KS_STACK_UNREADABLE : KS_STACK_UNKNOWN_ARCHITECTURE;
	size_t depth = (*callchain)->depth;
	struct ks_callchain *chain;

	if (depth >= max_depth)
		return NULL;
	if (!unwinder->recent_rules)
		KS_TRY_ALLOC(unwinder->recent_rules =
				     calloc(KS_RECENT_RULES, sizeof(struct ks_recent_rule)));
	unwinder->frames.count = 0;
	if (walk.architecture && begin(&walk))
		KS_TRY(walk_stack(&walk, max_depth - depth, &end));
	KS_TRY_ALLOC(chain = ks_callchain_create(arena, depth + unwinder->frames.count));
	*chain = (struct ks_callchain){ .depth = depth + unwinder->frames.count,
					.unwound = (uint32_t)unwinder->frames.count,
					.kernel_depth = (*callchain)->kernel_depth,
					.end = end };
	memcpy(chain->frames, (*callchain)->frames, depth * sizeof(struct ks_frame));
	if (chain->unwound)
		memcpy(chain->frames + depth, unwinder->frames.items,
		       chain->unwound * sizeof(struct ks_frame));
	*callchain = chain;
	return NULL;
}
