/* A tree of call paths: each is its parent and one more function. A zeroed tree is empty. */
#pragma once

#include "kstrace/base/arena.h"
#include "kstrace/base/error.h"
#include "kstrace/base/table.h"

/* The last step of a path. All zeros make the root. */
struct ks_call_step {
	uint64_t parent_id;
	uint64_t symbol_id;
	uint64_t ip; /* 0 if there is a symbol */
};

struct ks_call_paths {
	struct ks_table by_hash;
	struct ks_arena arena;
};

void ks_call_paths_deinit(struct ks_call_paths *paths);

/* Finds the path or adds it. Ids count from 1. */
struct ks_error *ks_call_paths_intern(struct ks_call_paths *paths, struct ks_call_step step,
				      uint64_t *id, bool *is_new);
