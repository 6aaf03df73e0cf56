/* Task names, each kept once: equal names are the same pointer. Any thread may add names. */
#pragma once

#include <pthread.h>

#include "kstrace/base/arena.h"
#include "kstrace/base/table.h"

struct ks_name {
	uint32_t index; /* dense, so that a sink can cache what it makes of a name */
	uint32_t size;
	char text[]; /* the bytes as recorded, and a NUL */
};

struct ks_names {
	pthread_mutex_t lock;
	struct ks_table by_hash;
	struct ks_arena arena;
};

void ks_names_init(struct ks_names *names);
void ks_names_deinit(struct ks_names *names);

/* The name lives as long as `names`. NULL when memory runs out. */
const struct ks_name *ks_names_intern(struct ks_names *names, const void *text, size_t size);
/* The same without the lock, for names that only one thread uses at a time. */
const struct ks_name *ks_names_intern_unshared(struct ks_names *names, const void *text,
					       size_t size);
