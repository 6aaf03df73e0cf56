/*
 * A dict that is filled for one event after another, with the same keys in the same order. Most
 * handlers only read it, and then only the values that differ need to be set again. One that was
 * kept or changed is left to its owner, and another takes its place.
 */
#pragma once

#include "python/py.h"

#define KS_REUSED_DICT_KEYS 32

/* A zeroed one is empty. Its first filling decides the keys. */
struct ks_reused_dict {
	PyObject *dict;
	uint64_t version; /* CPython's, when it was last filled */
	size_t count;
	size_t next;
	uint64_t tags[KS_REUSED_DICT_KEYS]; /* what each value was made from */
	PyObject *keys[KS_REUSED_DICT_KEYS];
	PyObject *values[KS_REUSED_DICT_KEYS];
};

void ks_reused_dict_deinit(struct ks_reused_dict *reused);

/* `is_nested` tells that it is a value in another reused dict, whose filling has begun. */
bool ks_reused_dict_begin(struct ks_reused_dict *reused, bool is_nested);

/* Sets the next value. Takes over `value`, which may be NULL. */
bool ks_reused_dict_put(struct ks_reused_dict *reused, const char *key, uint64_t tag,
			PyObject *value);

static inline bool ks_reused_dict_pass_if(struct ks_reused_dict *reused, bool condition)
{
	reused->next += condition;
	return condition;
}

/* Sets the next value, an immutable one. `make` is evaluated only if `tag` has changed. */
#define KS_REUSED_DICT_SET(reused, key, tag, make)                                            \
	(ks_reused_dict_pass_if(reused,                                                       \
				(reused)->next < (reused)->count &&                           \
					(reused)->tags[(reused)->next] == (uint64_t)(tag)) || \
	 ks_reused_dict_put(reused, key, (uint64_t)(tag), make))

/* Sets the next value to a list that is empty, or holds just the immutable `item`. */
bool ks_reused_dict_put_list(struct ks_reused_dict *reused, const char *key, PyObject *item);

PyObject *ks_reused_dict_finish(struct ks_reused_dict *reused);
