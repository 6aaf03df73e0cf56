/* The parts of the kernel's own text, as tracefs's `trace` file has it. */
#pragma once

#include "kstrace/print/kernel_text.h"
#include "sink/text/ftrace/walk.h"

/* What the lines of one CPU's buffer depend on. */
struct ks_kernel_cpu {
	bool has_events;
	bool starts_late; /* its oldest events were overwritten, which its first line will say */

	/* For a function graph. */
	const struct ks_name *comm; /* of its last line; NULL before the first */
	int32_t tid;
	unsigned depth;		       /* of the calls that are open */
	KS_VECTOR(uint64_t) functions; /* those calls, by depth; 0 if unknown */
};

/* What the header says. It takes a pass of its own. */
struct ks_kernel_survey {
	bool is_done; /* false for a live trace */
	bool has_functions;
	bool has_graph;
	bool has_processes; /* some thread's id is not its process's */
	bool has_several_instances;
	bool starts_with_loss; /* if not, nothing would tell that the first line's CPU is whole */
	uint64_t entries;
	uint64_t overwritten;
	uint32_t cpus;
};

struct ks_kernel_text {
	struct ks_ftrace_walk walk;
	struct ks_kernel_survey survey;
	struct ks_table cpus;
	bool has_events;
	size_t prefix_width;
};

struct ks_error *ks_kernel_survey_run(struct ks_kernel_survey *survey, struct ks_text_sink *sink);
void ks_kernel_append_header(struct ks_kernel_text *text);

/* Whether the header counts the gap, if it comes before its CPU's first event. */
static inline bool ks_kernel_counts_overwritten(const struct ks_kernel_survey *survey)
{
	return survey->starts_with_loss && !survey->has_graph && !survey->has_several_instances;
}

/* The kernel has a file for each instance. Here they get trace-cmd's prefix if they are mixed. */
static inline void ks_kernel_append_instance(struct ks_kernel_text *text,
					     const struct ks_record *record)
{
	struct ks_text_sink *sink = text->walk.sink;
	const char *name = sink->trace->catalog.instances.items[record->instance]->name;

	if (text->prefix_width)
		ks_buffer_printf(&sink->out, "%*s%s ", (int)text->prefix_width, name,
				 *name ? ":" : " ");
}

/* Any event but a stack or the function tracer's, in a function graph. */
struct ks_error *ks_kernel_append_graph_line(struct ks_kernel_text *text, struct ks_kernel_cpu *cpu,
					     const struct ks_ftrace_event *event);
