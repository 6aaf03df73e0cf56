/* Values that are worked out once, when some thread first needs them, and then never change. */
#pragma once

#include <pthread.h>

#include "kstrace/base/arena.h"
#include "kstrace/base/error.h"
#include "kstrace/base/table.h"

struct ks_memo {
	pthread_mutex_t lock;
	struct ks_table values;
	struct ks_arena arena;
};

void ks_memo_init(struct ks_memo *memo);
void ks_memo_deinit(struct ks_memo *memo);

/* Makes a value, other than NULL, in `arena`. It may get other values from the same memo. */
typedef struct ks_error *ks_memo_maker(const void *subject, struct ks_arena *arena,
				       const void **value);

/* `key` is an address that stands for this value alone. The value lives as long as the memo. */
struct ks_error *ks_memo_get(struct ks_memo *memo, const void *key, ks_memo_maker *make,
			     const void *subject, const void **value);

/* NULL if it has not been made yet. */
const void *ks_memo_find(struct ks_memo *memo, const void *key);
