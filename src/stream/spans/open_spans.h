/* The spans that have begun and not yet ended, by key. Spans with one key nest. */
#pragma once

#include "kstrace/base/table.h"
#include "kstrace/model/record.h"

#define KS_SPAN_VALUES 13

/* Whose span it is. */
struct ks_span_owner {
	const struct ks_name *comm;
	int32_t cpu;
	int32_t pid;
	int32_t tid;
	int32_t common_pid;
};

union ks_span_value {
	int64_t number;
	const char *text; /* NULL stands for "". The span's own `text`, or constant in the pass */
};

struct ks_open_span {
	uint64_t key;
	struct ks_open_span *outer; /* with the same key */
	struct ks_open_span *inner;
	struct ks_open_span *older; /* among all that are not parked */
	struct ks_open_span *newer;

	uint64_t start;
	uint64_t record_key;		/* of the event that began it */
	struct ks_callchain *callchain; /* owned; may be NULL */
	char *text;			/* owned, for a value to point to; may be NULL */
	struct ks_span_owner owner;
	bool lacks_start; /* the trace does not show it */
	bool lacks_end;
	bool is_parked;
	uint8_t verdict; /* an enum ks_verdict, on the event that began it */
	uint16_t flags;	 /* that event's common_flags and common_preempt_count, as two bytes */
	/* The type's own fields, in order. Any after those are the pairer's to use. */
	union ks_span_value values[KS_SPAN_VALUES];
};

static inline bool ks_span_is_complete(const struct ks_open_span *span)
{
	return !span->lacks_start && !span->lacks_end;
}

/* A zeroed set is empty. */
struct ks_open_spans {
	struct ks_table innermost;
	struct ks_table past_keys; /* bit sets of remembered keys, once `innermost` is large */
	struct ks_open_span *oldest;
	struct ks_open_span *newest;
	struct ks_open_span *unused;
	size_t count; /* without the parked ones */
	struct ks_arena arena;
};

void ks_open_spans_deinit(struct ks_open_spans *set);

/* The innermost span with that key, or NULL. */
static inline struct ks_open_span *ks_open_spans_find(const struct ks_open_spans *set, uint64_t key)
{
	void *found = ks_table_find(&set->innermost, key);

	return found == set ? NULL : found;
}

/* Whether the key has a span, or had one that was removed with `remembers_key`. */
bool ks_open_spans_know(const struct ks_open_spans *set, uint64_t key);

/* Adds a zeroed span inside those with the same key. NULL when memory runs out. */
struct ks_open_span *ks_open_spans_add(struct ks_open_spans *set, uint64_t key);
void ks_open_spans_remove(struct ks_open_spans *set, struct ks_open_span *span, bool remembers_key);

/* Gives the span another key. False when memory runs out. */
bool ks_open_spans_move(struct ks_open_spans *set, struct ks_open_span *span, uint64_t key);

/* A parked span is found by its key, but is not among those from `oldest` to `newest`. */
void ks_open_spans_park(struct ks_open_spans *set, struct ks_open_span *span);
void ks_open_spans_unpark(struct ks_open_spans *set, struct ks_open_span *span);

/* Removes every span, and forgets every key. */
void ks_open_spans_clear(struct ks_open_spans *set);
