/* What the layouts of trace-cmd and of the kernel share: the way from records to lines. */
#pragma once

#include "kstrace/model/tasks.h"
#include "sink/text/ftrace/leaves.h"
#include "sink/text/ftrace/trace_options.h"
#include "sink/text/layout.h"

struct ks_ftrace_walk;

struct ks_ftrace_stack {
	enum ks_stack_kind kind;
	const struct ks_frame *frames;
	size_t depth;
};

struct ks_ftrace_lines {
	void (*append_name)(struct ks_buffer *out, const struct ks_event_type *type,
			    enum ks_ftrace_role role);
	struct ks_error *(*append_event)(struct ks_ftrace_walk *walk,
					 const struct ks_ftrace_event *event);
	/* `event` is the stack's own record, or the event that has it as its callchain. */
	struct ks_error *(*append_stack)(struct ks_ftrace_walk *walk,
					 const struct ks_ftrace_event *event,
					 struct ks_ftrace_stack stack);
	struct ks_error *(*append_gap)(struct ks_ftrace_walk *walk, const struct ks_record *gap);
};

/* The first member of a layout's state. */
struct ks_ftrace_walk {
	const struct ks_ftrace_lines *lines;
	uint32_t shown;
	bool pairs_leaves;
	struct ks_leaf_queue leaves;

	struct ks_text_sink *sink;
	const struct ks_ftrace_text_options *options;
	struct ks_ftrace_type **types;	       /* by index; made at first use */
	struct ks_tasks *saved[KS_MAX_INPUTS]; /* NULL if an input has no saved names */
	const struct ks_name *idle_name;
	ks_ftrace_frames frames;
};

/* The layout sets the first four members before. */
struct ks_error *ks_ftrace_walk_begin(struct ks_text_sink *sink);
struct ks_error *ks_ftrace_walk_append(struct ks_text_sink *sink, const struct ks_record *record);
struct ks_error *ks_ftrace_walk_end(struct ks_text_sink *sink);
void ks_ftrace_walk_deinit(struct ks_ftrace_walk *walk);

/* Both tools give a thread its last name on all its lines. */
static inline const struct ks_name *ks_ftrace_task_name(const struct ks_ftrace_walk *walk,
							const struct ks_record *record)
{
	struct ks_tasks *saved = walk->saved[record->type->input->index];
	const struct ks_name *name;

	if (!record->tid)
		return walk->idle_name;
	if (!saved)
		return record->comm;
	name = ks_tasks_name(saved, record->tid);
	return name == saved->unknown_name ? record->comm : name;
}

/* "    bash-177  ", with so many columns for each. */
void ks_ftrace_append_task(struct ks_buffer *out, struct ks_bytes name, size_t name_width,
			   int32_t tid, size_t tid_width);

/* " [001]" */
void ks_ftrace_append_cpu(struct ks_buffer *out, int32_t cpu);

/* "   12.253968", rounded unless it has nanoseconds. */
void ks_ftrace_append_seconds(struct ks_buffer *out, uint64_t ts, bool has_nanoseconds);

/* The last two columns of the flags: the depth of preemption, and of disabled migration. */
void ks_ftrace_append_depths(struct ks_buffer *out, uint8_t preempt_count);

/* What follows the event's name. */
struct ks_error *ks_ftrace_append_text(struct ks_ftrace_walk *walk,
				       const struct ks_ftrace_event *event);
