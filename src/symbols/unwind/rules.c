/* Chooses among the sources of rules, and caches the result by binary and address. */
#include "symbols/unwind/rules.h"

#include <errno.h>

#include "kstrace/base/memory.h"
#include "kstrace/base/thread.h"
#include "symbols/debug_info.h"
#include "symbols/unwind/rule_sources.h"

static const struct ks_unwind_rule no_rule = { .kind = KS_RULE_NONE };

/* On x86-64, glibc ends the call frame information of clone() just before its system call. */
static bool rule_from_before_clone(struct ks_unwind_rule *rule, struct ks_binary *binary,
				   const struct ks_architecture *architecture, uint64_t offset,
				   uint64_t address)
{
	static const uint8_t system_call[] = { 0x0f, 0x05 };
	struct ks_bytes image = ks_elf_image(&binary->elf);
	size_t size = sizeof(system_call);

	if (architecture->machine != EM_X86_64 || offset < size || offset > image.size ||
	    memcmp(image.data + offset - size, system_call, size) != 0 ||
	    !ks_rule_from_cfi(rule, architecture, binary->eh_frame, address - size - 1,
			      &binary->arena))
		return false;
	if (rule->kind == KS_RULE_CALL)
		rule->kind = KS_RULE_CLONE;
	return true;
}

static uint64_t key_of(const struct ks_rule_query *query)
{
	return query->offset << 1 | query->is_return_address;
}

static struct ks_error *needs_file(void)
{
	return ks_error_create(KS_ERROR_INTERRUPTED, "unwinding needs a file that is not open");
}

static struct ks_error *work_out(struct ks_unwind_rule *rule, const struct ks_rule_query *query,
				 bool *is_found)
{
	const struct ks_architecture *architecture = query->architecture;
	struct ks_binary *binary = query->dso->binary;
	const struct ks_elf *elf = &binary->elf;
	uint64_t offset = query->offset;
	uint64_t address;

	*is_found = true;
	/* The call frame information of a trampoline may be missing, or lack the registers. */
	if (ks_rule_from_trampoline(rule, architecture, elf, offset, KS_TRAMPOLINE_START) ||
	    (!query->is_return_address &&
	     ks_rule_from_trampoline(rule, architecture, elf, offset, KS_TRAMPOLINE_SYSTEM_CALL)))
		return NULL;
	/* A call that never returns may be the last instruction of its function. */
	if (!ks_elf_address_of(elf, offset - query->is_return_address, &address)) {
		rule->kind = KS_RULE_NOT_CODE;
		return NULL;
	}
	if (ks_rule_from_cfi(rule, architecture, binary->eh_frame, address, &binary->arena) ||
	    (!query->is_return_address &&
	     (ks_rule_from_trampoline(rule, architecture, elf, offset, KS_TRAMPOLINE_END) ||
	      rule_from_before_clone(rule, binary, architecture, offset, address) ||
	      ks_rule_from_stub(rule, architecture, elf, offset))))
		return NULL;
	if (query->opens_no_files && !binary->frames.was_sought)
		return needs_file();
	*is_found = ks_rule_from_cfi(rule, architecture, ks_binary_debug_frame(binary), address,
				     &binary->arena) ||
		    (architecture->machine == EM_ARM && ks_rule_from_exidx(rule, elf, address));
	return NULL;
}

static struct ks_error *add_rule(const struct ks_rule_query *query,
				 const struct ks_unwind_rule **rule)
{
	struct ks_binary *binary = query->dso->binary;
	union ks_rule_draft draft = { .rule = no_rule };
	bool is_found;

	errno = 0;
	KS_TRY(work_out(&draft.rule, query, &is_found));
	*rule = &no_rule;
	if (is_found)
		*rule = ks_arena_copy(&binary->arena, &draft,
				      sizeof(draft.rule) +
					      draft.rule.count * sizeof(struct ks_recovery));
	KS_TRY_ALLOC(*rule && !ks_memory_was_refused() &&
		     ks_table_set(&binary->rules, key_of(query), (void *)*rule));
	return NULL;
}

static struct ks_error *find_in_binary(const struct ks_rule_query *query,
				       const struct ks_unwind_rule **rule, enum ks_stack_end *cause)
{
	const struct ks_architecture *architecture = query->architecture;
	struct ks_binary *binary = query->dso->binary;
	KS_LOCKED(&binary->lock);

	if (KS_UNLIKELY(!binary->was_sought)) {
		if (query->opens_no_files)
			return needs_file();
		errno = 0;
		ks_binary_open(binary);
		KS_TRY_ALLOC(!ks_memory_was_refused());
	}
	if (!binary->elf.handle) {
		*cause = binary->search.has_rejected ? KS_STACK_BUILD_ID_DIFFERS
						     : KS_STACK_BINARY_MISSING;
		return NULL;
	}
	if (KS_UNLIKELY(binary->architecture != architecture)) {
		/* A library of this machine may have the path of the recorded machine's. */
		if (ks_elf_machine(&binary->elf) != architecture->machine ||
		    ks_elf_word_size(&binary->elf) != architecture->word_size) {
			*cause = KS_STACK_BINARY_MISSING;
			return NULL;
		}
		binary->architecture = architecture;
	}
	*rule = ks_table_find(&binary->rules, key_of(query));
	return *rule ? NULL : add_rule(query, rule);
}

struct ks_error *ks_find_unwind_rule(struct ks_recent_rule *recent,
				     const struct ks_rule_query *query,
				     const struct ks_unwind_rule **rule, enum ks_stack_end *cause)
{
	uint64_t key = key_of(query);

	recent +=
		(key + (uintptr_t)query->dso) * 0x9e3779b97f4a7c15ULL >> (64 - KS_RECENT_RULE_BITS);
	*cause = KS_STACK_NO_UNWIND_INFO;
	if (recent->key == key && recent->dso == query->dso &&
	    recent->architecture == query->architecture) {
		*rule = recent->rule;
		return NULL;
	}
	*rule = &no_rule;
	if (query->dso->binary)
		KS_TRY(find_in_binary(query, rule, cause));
	if (*cause == KS_STACK_NO_UNWIND_INFO)
		*recent = (struct ks_recent_rule){ query->dso, query->architecture, key, *rule };
	return NULL;
}
