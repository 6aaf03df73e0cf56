/*
 * function_graph's indented calls, turned into the events that the tracer recorded. Their bodies
 * are written as those events' print formats would show them.
 */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/base/vector.h"
#include "kstrace/model/names.h"
#include "source/text/item.h"

#define KS_MAX_GRAPH_DEPTH 4096

struct ks_graph_task_name {
	const struct ks_name *comm; /* NULL if unknown */
	int32_t tid;
};

struct ks_graph_cpus {
	struct ks_graph_task_name *items;
	size_t count;
	size_t capacity;
};

/* The return of a call that was printed on one line. */
struct ks_leaf_return {
	struct ks_heading heading;
	struct ks_line_position position;
	const struct ks_name *function;
	uint64_t duration;
	size_t depth;
};

/* Zero it and set `names`. */
struct ks_graph {
	struct ks_names *names;
	struct ks_table stacks;
	struct ks_graph_cpus running; /* for text without the task column */
	struct ks_graph_cpus first;   /* who ran before each CPU's first task switch */
	/* The latest first; at most one for each buffer. */
	KS_VECTOR(struct ks_leaf_return) returns;
	uint64_t last_return;
	struct ks_buffer body;
};

void ks_graph_deinit(struct ks_graph *graph);

/* Takes the columns before the duration off a line of the kernel's graph. */
bool ks_take_graph_heading(struct ks_slice *line, struct ks_heading *heading);

/* For a line with such a heading: if it tells of a task switch, notes that and sets `is_switch`. */
struct ks_error *ks_graph_read_switch(struct ks_graph *graph, struct ks_slice line, int32_t cpu,
				      bool *is_switch);

/* Makes `item` a return that is due before `next`, which is NULL at the end. False if none is. */
bool ks_graph_take_return(struct ks_graph *graph, const struct ks_heading *next,
			  struct ks_text_item *item);

/* Fills in what the graph knows better than the line: the task and the time. */
void ks_graph_complete_heading(struct ks_graph *graph, struct ks_heading *heading);

/*
 * `text` is "  1.250 us |    read();". The item becomes an event, a comment whose body is what
 * stood between the comment's marks, or a stray line.
 */
struct ks_error *ks_graph_read_call(struct ks_graph *graph, struct ks_slice text,
				    struct ks_text_item *item);
