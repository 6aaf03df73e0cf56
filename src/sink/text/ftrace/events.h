/* The events of ftrace's own that the layouts print in their own way. */
#pragma once

#include "kstrace/model/flags.h"
#include "kstrace/model/input.h"
#include "kstrace/model/record.h"

#define KS_GRAPH_INDENT 2

enum ks_ftrace_role {
	KS_ROLE_EVENT,
	KS_ROLE_SAMPLE,
	KS_ROLE_MESSAGE, /* a marker, or trace_printk() */
	KS_ROLE_FUNCTION,
	KS_ROLE_GRAPH_ENTRY,
	KS_ROLE_GRAPH_EXIT,
	KS_ROLE_STACK,
};

/* It has the fields that its role needs. */
struct ks_ftrace_type {
	enum ks_ftrace_role role;
	bool has_flags;
	const struct ks_field *function;
	const struct ks_field *parent;
	const struct ks_field *depth;
	const struct ks_field *call_time;
	const struct ks_field *return_time;
	const struct ks_field *callers;
	struct ks_bytes name; /* as the layout prints it */
};

/* Sets all but the name. */
void ks_ftrace_type_init(struct ks_ftrace_type *described, const struct ks_event_type *type);

struct ks_ftrace_event {
	const struct ks_record *record;
	const struct ks_ftrace_type *type; /* NULL for a gap */
	bool is_leaf;	   /* a call whose return follows at once, and is left out */
	uint64_t duration; /* of a leaf or a return */
};

static inline uint8_t ks_ftrace_flags(const struct ks_ftrace_event *event)
{
	return event->type->has_flags ? event->record->payload[KS_FLAGS_OFFSET] : 0;
}

static inline uint8_t ks_ftrace_preempt_count(const struct ks_ftrace_event *event)
{
	return event->type->has_flags ? event->record->payload[KS_PREEMPT_COUNT_OFFSET] : 0;
}

/* Stands for the record's CPU in its instance. */
static inline uint64_t ks_ftrace_cpu_key(const struct ks_record *record)
{
	return (uint64_t)record->instance << 32 | (uint32_t)record->cpu;
}

/* The kernel's code at the address in a field. */
static inline struct ks_frame ks_ftrace_frame(const struct ks_ftrace_event *event,
					      const struct ks_field *field)
{
	return (struct ks_frame){
		.ip = ks_low_bytes(ks_field_integer(field, event->record->payload), field->size),
		.map = event->record->type->input->kernel_map,
	};
}

/* Of a call or a return, clamped so that a corrupt one cannot make a huge indent. */
unsigned ks_ftrace_depth(const struct ks_ftrace_event *event);

typedef KS_VECTOR(struct ks_frame) ks_ftrace_frames;

/* Replaces `frames` with those of a stack record. */
struct ks_error *ks_ftrace_read_stack(const struct ks_ftrace_event *event, uint32_t max_stack,
				      ks_ftrace_frames *frames);
