#include "kstrace/base/arena.h"

#include <stdint.h>
#include <stdlib.h>

#ifndef KS_ARENA_BLOCK_SIZE
#define KS_ARENA_BLOCK_SIZE (64 << 10)
#endif

struct ks_arena_block {
	struct ks_arena_block *next;
	size_t size;
	uint64_t memory[];
};

void *ks_arena_alloc_from_new_block(struct ks_arena *arena, size_t size)
{
	struct ks_arena_block *block = arena->spare_blocks;

	if (size > SIZE_MAX / 2)
		return NULL;
	size = (size + 7) & ~(size_t)7;
	if (block && size <= block->size) {
		arena->spare_blocks = block->next;
	} else {
		block = malloc(sizeof(*block) + KS_MAX(size, KS_ARENA_BLOCK_SIZE));
		if (!block)
			return NULL;
		block->size = KS_MAX(size, KS_ARENA_BLOCK_SIZE);
	}
	block->next = arena->blocks;
	arena->blocks = block;
	arena->next = (char *)block->memory + size;
	arena->room = block->size - size;
	arena->used += size;
	return block->memory;
}

void *ks_arena_zalloc(struct ks_arena *arena, size_t size)
{
	void *memory = ks_arena_alloc(arena, size);

	return memory ? memset(memory, 0, size) : NULL;
}

char *ks_arena_string(struct ks_arena *arena, const void *text, size_t size)
{
	char *copy = ks_arena_alloc(arena, size + 1);

	if (!copy)
		return NULL;
	if (size)
		memcpy(copy, text, size);
	copy[size] = '\0';
	return copy;
}

void ks_arena_reset(struct ks_arena *arena)
{
	struct ks_arena_block *spare = arena->spare_blocks;

	for (struct ks_arena_block *block = arena->blocks, *next; block; block = next) {
		next = block->next;
		if (block->size > KS_ARENA_BLOCK_SIZE) {
			free(block);
		} else {
			block->next = spare;
			spare = block;
		}
	}
	*arena = (struct ks_arena){ .spare_blocks = spare };
}

void ks_arena_deinit(struct ks_arena *arena)
{
	ks_arena_reset(arena);
	for (struct ks_arena_block *block = arena->spare_blocks, *next; block; block = next) {
		next = block->next;
		free(block);
	}
	arena->spare_blocks = NULL;
}
