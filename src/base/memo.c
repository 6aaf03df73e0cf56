#include "kstrace/base/memo.h"

#include "kstrace/base/thread.h"

void ks_memo_init(struct ks_memo *memo)
{
	*memo = (struct ks_memo){ .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };
}

void ks_memo_deinit(struct ks_memo *memo)
{
	ks_table_deinit(&memo->values);
	ks_arena_deinit(&memo->arena);
}

struct ks_error *ks_memo_get(struct ks_memo *memo, const void *key, ks_memo_maker *make,
			     const void *subject, const void **value)
{
	KS_LOCKED(&memo->lock);

	*value = ks_table_find(&memo->values, (uintptr_t)key);
	if (*value)
		return NULL;
	KS_TRY(make(subject, &memo->arena, value));
	KS_TRY_ALLOC(ks_table_set(&memo->values, (uintptr_t)key, (void *)*value));
	return NULL;
}

const void *ks_memo_find(struct ks_memo *memo, const void *key)
{
	KS_LOCKED(&memo->lock);

	return ks_table_find(&memo->values, (uintptr_t)key);
}
