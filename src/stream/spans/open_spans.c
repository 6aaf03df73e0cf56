#include "stream/spans/open_spans.h"

#include "kstrace/base/cleanup.h"

#define MAX_MARKED_KEYS 16384
#define KEYS_IN_WORD 64

static void release_parts(struct ks_open_span *span)
{
	free(KS_STEAL(span->callchain));
	free(KS_STEAL(span->text));
}

void ks_open_spans_clear(struct ks_open_spans *set)
{
	struct ks_arena arena = set->arena;

	for (struct ks_open_span *span = set->oldest; span; span = span->newer)
		release_parts(span);
	ks_table_deinit(&set->innermost);
	ks_table_deinit(&set->past_keys);
	ks_arena_reset(&arena);
	*set = (struct ks_open_spans){ .arena = arena };
}

void ks_open_spans_deinit(struct ks_open_spans *set)
{
	ks_open_spans_clear(set);
	ks_arena_deinit(&set->arena);
}

void ks_open_spans_unpark(struct ks_open_spans *set, struct ks_open_span *span)
{
	span->is_parked = false;
	span->older = set->newest;
	span->newer = NULL;
	*(set->newest ? &set->newest->newer : &set->oldest) = span;
	set->newest = span;
	set->count++;
}

void ks_open_spans_park(struct ks_open_spans *set, struct ks_open_span *span)
{
	release_parts(span);
	span->is_parked = true;
	*(span->older ? &span->older->newer : &set->oldest) = span->newer;
	*(span->newer ? &span->newer->older : &set->newest) = span->older;
	set->count--;
}

static bool nest(struct ks_open_spans *set, struct ks_open_span *span, uint64_t key)
{
	struct ks_open_span *outer = ks_open_spans_find(set, key);

	if (!ks_table_set(&set->innermost, key, span))
		return false;
	span->key = key;
	span->outer = outer;
	span->inner = NULL;
	if (outer)
		outer->inner = span;
	return true;
}

bool ks_open_spans_know(const struct ks_open_spans *set, uint64_t key)
{
	const uint64_t *word = ks_table_find(&set->past_keys, key / KEYS_IN_WORD);

	return (word && *word >> key % KEYS_IN_WORD & 1) || ks_table_find(&set->innermost, key);
}

/* Pids are dense, so a million of them take little room as bits. False if it has not done that. */
static bool remember_as_bit(struct ks_open_spans *set, uint64_t key)
{
	uint64_t *word;

	if (set->innermost.count < MAX_MARKED_KEYS)
		return false;
	word = ks_table_find(&set->past_keys, key / KEYS_IN_WORD);
	if (!word && (!(word = ks_arena_zalloc(&set->arena, sizeof(*word))) ||
		      !ks_table_set(&set->past_keys, key / KEYS_IN_WORD, word)))
		return false;
	*word |= 1ULL << key % KEYS_IN_WORD;
	ks_table_remove(&set->innermost, key);
	return true;
}

static void forget_key(struct ks_open_spans *set, uint64_t key)
{
	uint64_t *word = ks_table_find(&set->past_keys, key / KEYS_IN_WORD);

	if (word)
		*word &= ~(1ULL << key % KEYS_IN_WORD);
	ks_table_remove(&set->innermost, key);
}

/* The set's own address marks a remembered key. Replacing a key's value cannot fail. */
static void unnest(struct ks_open_spans *set, struct ks_open_span *span, bool remembers_key)
{
	if (span->outer)
		span->outer->inner = span->inner;
	if (span->inner)
		span->inner->outer = span->outer;
	else if (span->outer)
		ks_table_replace(&set->innermost, span->key, span->outer);
	else if (!remembers_key)
		forget_key(set, span->key);
	else if (!remember_as_bit(set, span->key))
		ks_table_replace(&set->innermost, span->key, set);
}

struct ks_open_span *ks_open_spans_add(struct ks_open_spans *set, uint64_t key)
{
	struct ks_open_span *span = set->unused;

	if (span)
		set->unused = span->newer;
	else if (!(span = ks_arena_alloc(&set->arena, sizeof(*span))))
		return NULL;
	/* In parts, since compilers clear one large structure with a slow string instruction. */
	memset(&span->start, 0,
	       offsetof(struct ks_open_span, values) - offsetof(struct ks_open_span, start));
	for (size_t i = 0; i < KS_SPAN_VALUES; i++)
		span->values[i].number = 0;
	if (!nest(set, span, key))
		return NULL;
	ks_open_spans_unpark(set, span);
	return span;
}

void ks_open_spans_remove(struct ks_open_spans *set, struct ks_open_span *span, bool remembers_key)
{
	unnest(set, span, remembers_key);
	if (!span->is_parked)
		ks_open_spans_park(set, span);
	span->newer = set->unused;
	set->unused = span;
}

bool ks_open_spans_move(struct ks_open_spans *set, struct ks_open_span *span, uint64_t key)
{
	unnest(set, span, false);
	return nest(set, span, key);
}
