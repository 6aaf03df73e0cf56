/* The interned callstacks of samples, from their ids to frames with names. */
#pragma once

#include "kstrace/base/protobuf_reader.h"
#include "source/named_frames/symbols.h"

struct ks_callstack {
	size_t number; /* its place in the list */
	size_t depth;
	struct ks_frame running;	 /* see ks_running_frame(); zero if the stack is empty */
	const struct ks_frame *frames[]; /* innermost first */
};

/* Each is kept once, however often it is interned. */
struct ks_callstacks {
	struct ks_text_symbols symbols;
	struct ks_names names;
	struct ks_table by_content; /* frames and callstacks */
	KS_VECTOR(const struct ks_callstack *) list;
	KS_VECTOR(const struct ks_frame *) frames; /* of the one that is being read */
	size_t id_count;			   /* in all tables of ids */
	size_t size;				   /* of what is kept, in bytes */
	bool is_over_limit;
	struct ks_arena arena;
};

struct ks_error *ks_callstacks_init(struct ks_callstacks *self, struct ks_notes *notes);
void ks_callstacks_deinit(struct ks_callstacks *self);

/* Adds an InternedData message to `ids`. An entry that refers to an unknown id is left out. */
struct ks_error *ks_callstacks_intern(struct ks_callstacks *self, struct ks_table *ids,
				      struct ks_bytes interned);
void ks_callstacks_forget(struct ks_callstacks *self, struct ks_table *ids);

/* NULL if the id is unknown. */
const struct ks_callstack *ks_callstack_find(const struct ks_table *ids, uint64_t id);

/* Leaves `chain` alone if it would be empty. `max_depth` does not count inlined frames. */
struct ks_error *ks_callstack_copy(const struct ks_callstack *stack, size_t max_depth,
				   struct ks_arena *arena, const struct ks_callchain **chain);
