#include "kstrace/model/names.h"

#include "kstrace/base/thread.h"

void ks_names_init(struct ks_names *names)
{
	*names = (struct ks_names){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void ks_names_deinit(struct ks_names *names)
{
	ks_table_deinit(&names->by_hash);
	ks_arena_deinit(&names->arena);
}

const struct ks_name *ks_names_intern_unshared(struct ks_names *names, const void *text,
					       size_t size)
{
	uint64_t key = ks_hash_bytes(text, size);
	struct ks_name *name;

	/* Names with the same hash take the following keys. */
	for (; (name = ks_table_find(&names->by_hash, key)); key++)
		if (name->size == size && memcmp(name->text, text, size) == 0)
			return name;
	name = ks_arena_zalloc(&names->arena, sizeof(*name) + size + 1);
	if (!name)
		return NULL;
	name->index = (uint32_t)names->by_hash.count;
	name->size = (uint32_t)size;
	memcpy(name->text, text, size);
	return ks_table_set(&names->by_hash, key, name) ? name : NULL;
}

const struct ks_name *ks_names_intern(struct ks_names *names, const void *text, size_t size)
{
	KS_LOCKED(&names->lock);

	return ks_names_intern_unshared(names, text, size);
}
