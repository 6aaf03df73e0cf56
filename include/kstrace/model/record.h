/* Records, the unit that flows from sources to sinks, and the batches that they travel in. */
#pragma once

#include "kstrace/model/event_type.h"
#include "kstrace/model/sample.h"

enum ks_record_kind {
	KS_RECORD_EVENT,
	KS_RECORD_GAP,		 /* has the time, CPU and task of the record after it */
	KS_RECORD_SWITCH,	 /* perf's switch records, not sched_switch */
	KS_RECORD_THROTTLE,	 /* or its end */
	KS_RECORD_STAT,		 /* a counter's reading */
	KS_RECORD_STAT_INTERVAL, /* follows the readings of one interval; has no task */
	KS_RECORD_TICK,		 /* an interval of a live trace has passed; has only a time */
	KS_RECORD_EXIT,		 /* perf's record of a thread's exit */
	KS_RECORD_STAT_TOTAL,	 /* replaces the readings: since the start, and never a sum */
	KS_RECORD_SIDEBAND,	 /* asked for by topic: see sideband.h */
	KS_RECORD_THREAD, /* perf's record of a thread's new name, or with `fork` of its start */
	KS_RECORD_WAIT,	  /* a woken thread's wait for a CPU, which no filter hides */
};

#define KS_RECORD_BIT(kind) (1U << (kind))

#define KS_NO_CPU (-1)
#define KS_UNKNOWN_COUNT (-1)

/* Events were lost, to an overrun or to damage. */
struct ks_gap {
	uint32_t size;
	int64_t count;	/* or KS_UNKNOWN_COUNT */
	uint64_t since; /* the time of the CPU's last record before it; 0 if unknown */
};

/* It ends at the record's time. With the tid 0, lost events have hidden the ends of all waits. */
struct ks_wait {
	uint32_t size;
	bool has_end;
	uint64_t start;
};

/* Why the unwinding of a stack dump stopped. */
enum ks_stack_end {
	KS_STACK_NOT_UNWOUND,
	KS_STACK_COMPLETE, /* or as deep as was wanted */
	KS_STACK_BINARY_MISSING,
	KS_STACK_BUILD_ID_DIFFERS,
	KS_STACK_DUMP_TOO_SMALL,
	KS_STACK_NO_UNWIND_INFO,
	KS_STACK_UNKNOWN_ARCHITECTURE,
	KS_STACK_UNREADABLE,
	KS_STACK_ENDS,
};

struct ks_callchain {
	size_t depth;
	uint32_t kernel_depth; /* so many frames at its start are the kernel's, as the trace says */
	uint32_t unwound;      /* so many frames at its end come from a stack dump */
	enum ks_stack_end end;
	struct ks_frame frames[]; /* innermost first */
};

static inline size_t ks_callchain_size(const struct ks_callchain *callchain)
{
	return callchain ? sizeof(*callchain) + callchain->depth * sizeof(struct ks_frame) : 0;
}

/*
 * The function that ran, into which the innermost frames may be inlined. `depth` is not 0. perf's
 * text marks that function as inlined too, if its name in DWARF is not that of its symbol.
 */
struct ks_frame ks_running_frame(const struct ks_frame *frames, size_t depth);

/* An empty one, with room for so many frames. NULL when memory runs out. */
static inline struct ks_callchain *ks_callchain_create(struct ks_arena *arena, size_t room)
{
	struct ks_callchain *chain =
		ks_arena_alloc(arena, sizeof(*chain) + room * sizeof(struct ks_frame));

	if (chain)
		*chain = (struct ks_callchain){ 0 };
	return chain;
}

/* `payload`, `callchain` and the detail live as long as the batch; the rest as the trace. */
struct ks_record {
	uint64_t ts;
	uint64_t key; /* unique in the trace, and the same at every reading; see ks_record_key() */
	const struct ks_event_type *type; /* of an event or a counter's reading, else NULL */
	const struct ks_name *comm;	  /* never NULL in an event */
	const uint8_t *payload;		  /* never NULL in an event; the common fields come first */
	const struct ks_callchain *callchain; /* NULL if there is none or it was not wanted */
	union {
		const uint32_t *detail_size;	/* every detail begins with its size; may be NULL */
		const struct ks_sample *sample; /* see ks_record_sample() */
		const struct ks_gap *gap;
		const struct ks_switch *task_switch;
		const struct ks_throttle *throttle;
		const struct ks_counter_reading *reading;
		const struct ks_sideband *sideband;
		const struct ks_stat_interval *interval;
		const struct ks_fork *fork;
		const struct ks_wait *wait;
	};
	uint32_t size; /* of the payload */
	int32_t cpu;   /* or KS_NO_CPU */
	int32_t pid;   /* the process; the thread where the input knows no better */
	int32_t tid;
	uint16_t instance;
	uint8_t kind;	       /* enum ks_record_kind */
	bool is_callchain_too; /* a stack record that also became its event's callchain */
	bool lacks_process;    /* in an event: `pid` is only a guess */
};

#define KS_KEY_POSITION_BITS 56

/* `position` is the source's own way to find the record again. */
static inline uint64_t ks_record_key(uint32_t input_index, uint64_t position)
{
	return (uint64_t)input_index << KS_KEY_POSITION_BITS | position;
}

/* When the event began. A span has that in its first field. */
static inline uint64_t ks_record_start(const struct ks_record *record)
{
	return record->type && record->type->is_span
		       ? ks_field_integer(record->type->fields, record->payload)
		       : record->ts;
}

/* The thread as the event's own common_pid field has it, which a pid namespace does not alter. */
static inline int32_t ks_record_common_pid(const struct ks_record *record)
{
	const struct ks_field *field = record->type->common_pid;

	return field ? (int32_t)ks_field_integer(field, record->payload) : record->tid;
}

/*
 * The event's sample, if it was wanted and the input has samples. Otherwise `neutral`, filled in
 * with the values that stand for "not recorded".
 */
const struct ks_sample *ks_record_sample(const struct ks_record *record, struct ks_sample *neutral);

/* The bytes that a copy of the record needs for its payload, callchain and detail. */
size_t ks_record_extra_size(const struct ks_record *record);

/* `extra` has ks_record_extra_size() bytes, aligned to 8. */
void ks_record_copy(struct ks_record *copy, const struct ks_record *record, void *extra);

#ifndef KS_BATCH_RECORDS /* the fuzzers have smaller batches */
#define KS_BATCH_RECORDS 4096
#endif
#define KS_BATCH_BYTES (512 << 10)
#define KS_BATCH_SLACK 8 /* so many records can be added after ks_batch_is_full() said no */

struct ks_batch {
	size_t count;
	double progress; /* the part of the input read so far, 0 to 1; negative if unknown */
	bool has_gaps;	 /* or had, before it was filtered */
	struct ks_arena arena;
	struct ks_record records[KS_BATCH_RECORDS + KS_BATCH_SLACK];
};

struct ks_batch *ks_batch_create(void);
void ks_batch_destroy(struct ks_batch *batch);
void ks_batch_clear(struct ks_batch *batch);

static inline bool ks_batch_is_full(const struct ks_batch *batch)
{
	return batch->count >= KS_BATCH_RECORDS || batch->arena.used >= KS_BATCH_BYTES;
}

/* For a sink that is at record `index`: what follows was written by another processor. */
KS_ALWAYS_INLINE void ks_batch_prefetch(const struct ks_batch *batch, size_t index)
{
	const size_t ahead = 8;

	if (index + 2 * ahead >= batch->count)
		return;
	__builtin_prefetch(&batch->records[index + 2 * ahead]);
	__builtin_prefetch(batch->records[index + ahead].payload);
}

/* For a record that is no gap. The caller sets every member. */
static inline struct ks_record *ks_batch_add(struct ks_batch *batch)
{
	return &batch->records[batch->count++];
}

struct ks_error *ks_batch_add_copy(struct ks_batch *batch, const struct ks_record *record);

/* `next` gives the time, CPU, task and instance. */
struct ks_error *ks_batch_add_gap(struct ks_batch *batch, const struct ks_record *next,
				  int64_t count, uint64_t since);
