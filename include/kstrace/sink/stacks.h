/* Adds up the events that have the same stack. Memory grows only with the distinct stacks. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/stream/stream.h"

/* What tells two stacks apart, besides their events and frames. */
enum ks_stack_key {
	KS_STACKS_BY_COMM = 1 << 0,
	KS_STACKS_BY_PID = 1 << 1,
	KS_STACKS_BY_TID = 1 << 2,
	KS_STACKS_BY_CPU = 1 << 3,
	KS_STACKS_BY_SAMPLED = 1 << 4, /* the sample's own place, which a callchain may lack */
	KS_STACKS_BY_LINE = 1 << 5,    /* of each frame; by default only its function counts */
	KS_STACKS_BY_ADDRESS = 1 << 6, /* likewise */
};

struct ks_stacks_options {
	unsigned keys;	    /* enum ks_stack_key */
	const char *weight; /* an integer field to add up instead of the periods, or NULL */
	/* Otherwise a tracepoint's sample without a callchain has one frame, as a counter's has. */
	bool tracepoints_need_callchains;
};

/* Two of them can have equal texts. The parts that were not asked for are 0. */
struct ks_stack_frame {
	const char *symbol; /* NULL if unknown, as are the next two */
	const char *dso;
	const char *path;
	const struct ks_map *map;
	uint64_t ip;
	uint32_t line;
	uint16_t is_kernel;
	uint16_t is_inlined;
};

/* Frames are given by their indexes. The parts that were not asked for are 0. */
struct ks_stack {
	const struct ks_event_type *type;
	const struct ks_name *comm;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	uint32_t sampled;
	uint32_t depth;
	uint32_t frames[]; /* outermost first */
};

struct ks_stack_sum {
	const struct ks_stack *stack; /* lives as long as the collection */
	uint64_t count;
	uint64_t period;
};

struct ks_stacks {
	struct ks_stacks_options options;
	KS_VECTOR(const struct ks_stack_frame *) frames;
	KS_VECTOR(struct ks_stack_sum) sums; /* in the order of their first events */

	struct ks_names known_frames;
	struct ks_names known_stacks;
	struct ks_table stripped_by_frame; /* the dso, if that is why a frame has no symbol */
	struct ks_recent_frame *recent;
	struct ks_buffer key;
	const struct ks_event_type *latest_type;
	const struct ks_field *weight; /* of that type; NULL to add up the periods */
	const struct ks_field *ip;     /* of that type, if it is a converted counter */
};

struct ks_error *ks_stacks_create(struct ks_stacks_options options, struct ks_stacks **stacks);
void ks_stacks_destroy(struct ks_stacks *stacks);
KS_DEFINE_AUTO(ks_stacks)

/* The stream must want KS_WANT_EVERYTHING. A record that has no stack is ignored. */
struct ks_error *ks_stacks_add(struct ks_stacks *stacks, const struct ks_record *record);
struct ks_error *ks_stacks_add_batch(void *stacks, const struct ks_batch *batch);

/* The index of the sum for a record that has a stack. A new sum counts nothing yet. */
struct ks_error *ks_stacks_find(struct ks_stacks *stacks, const struct ks_record *record,
				size_t *index);

/*
 * A copy of the sums that count something, for the caller to free, sorted by event, comm, pid, tid,
 * CPU, frames and sampled frame. `ranks` orders the frames by index. Stacks that come out equal are
 * merged.
 */
struct ks_error *ks_stacks_sort(const struct ks_stacks *stacks, const uint32_t *ranks,
				struct ks_stack_sum **sums, size_t *count);

/* Adds a warning for each stripped binary that leaves 1% of the stacks' ends without a name. */
struct ks_error *ks_stacks_note_stripped(const struct ks_stacks *stacks);

/* False for a counter, also for the event that stands for it in a converted trace.dat. */
bool ks_counts_as_tracepoint(const struct ks_event_type *type);

/* Whether the periods of the event with this name are nanoseconds. */
bool ks_period_is_time(const char *event);
