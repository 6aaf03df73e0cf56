#include "kstrace/model/call_paths.h"

struct path {
	struct ks_call_step step;
	uint64_t id;
};

void ks_call_paths_deinit(struct ks_call_paths *paths)
{
	ks_table_deinit(&paths->by_hash);
	ks_arena_deinit(&paths->arena);
}

struct ks_error *ks_call_paths_intern(struct ks_call_paths *paths, struct ks_call_step step,
				      uint64_t *id, bool *is_new)
{
	uint64_t key = step.parent_id * 0x9e3779b97f4a7c15ULL +
		       step.symbol_id * 0xc2b2ae3d27d4eb4fULL + step.ip;
	struct path *path;

	/* Of two paths with one hash, the later takes the next free key. */
	while ((path = ks_table_find(&paths->by_hash, key)) &&
	       memcmp(&path->step, &step, sizeof(step)) != 0)
		key++;
	*is_new = !path;
	if (!path) {
		KS_TRY_ALLOC(path = ks_arena_alloc(&paths->arena, sizeof(*path)));
		*path = (struct path){ step, paths->by_hash.count + 1 };
		KS_TRY_ALLOC(ks_table_set(&paths->by_hash, key, path));
	}
	*id = path->id;
	return NULL;
}
