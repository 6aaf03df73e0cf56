/*
 * What is mapped where, in a process or in the kernel. An address space is a copy-on-write AVL
 * tree: a fork takes constant time, and a later change copies one path from the root.
 */
#pragma once

#include "kstrace/symbols/map_set.h"

/* Most mappings are never sampled, so one enters the set of lasting maps only when it is found. */
struct ks_mapping {
	struct ks_map map;		   /* without a dso, a range that was unmapped */
	const struct ks_map *_Atomic kept; /* or NULL */
	union {
		struct ks_map_set *set;
		struct ks_mapping *next_free;
	};
	size_t references;
};

struct ks_mapping_node {
	uint64_t start;
	struct ks_mapping_node *children[2]; /* lower and higher addresses */
	struct ks_mapping *mapping;
	uint32_t references;
	uint32_t height;
};

/* The memory of the address spaces that one thread uses. Zero it, and then set `maps`. */
struct ks_mapping_pool {
	struct ks_map_set *maps;
	struct ks_arena arena;
	struct ks_mapping *free_mappings;
	struct ks_mapping_node *free_nodes;
	size_t free_node_count;
};

/* A zeroed one is empty. */
struct ks_address_space {
	struct ks_mapping_node *root;
};

/* Ends all of the pool's address spaces. */
void ks_mapping_pool_deinit(struct ks_mapping_pool *pool);

/* Empties it, and returns to the pool what no other address space shares. */
void ks_address_space_clear(struct ks_address_space *space, struct ks_mapping_pool *pool);

/*
 * Replaces its content. Later changes to either do not affect the other, so other threads may
 * search the one that does not change.
 */
void ks_address_space_copy(struct ks_address_space *space, struct ks_mapping_pool *pool,
			   const struct ks_address_space *from);

/* The new map replaces what it overlaps. One without a dso only unmaps its range. */
struct ks_error *ks_address_space_add(struct ks_address_space *space, struct ks_mapping_pool *pool,
				      struct ks_map map);

/* The highest address that was ever mapped; 0 if none. */
uint64_t ks_address_space_last(const struct ks_address_space *space);

/* The mapping or unmapped range that holds the address, or NULL. */
static inline struct ks_mapping *ks_address_space_search(const struct ks_address_space *space,
							 uint64_t address)
{
	const struct ks_mapping_node *below = NULL;

	for (const struct ks_mapping_node *node = space->root; node;) {
		bool is_below = node->start <= address;

		below = is_below ? node : below;
		node = node->children[is_below];
	}
	return below && address < below->mapping->map.end ? below->mapping : NULL;
}

/* The result lives as long as the set of maps. NULL if nothing is mapped there. */
static inline const struct ks_map *ks_address_space_find(const struct ks_address_space *space,
							 uint64_t address)
{
	struct ks_mapping *mapping = ks_address_space_search(space, address);
	const struct ks_map *kept;

	if (!mapping)
		return NULL;
	kept = mapping->kept;
	if (KS_UNLIKELY(!kept) && mapping->map.dso)
		mapping->kept = kept = ks_map_set_intern(mapping->set, &mapping->map);
	return kept;
}
