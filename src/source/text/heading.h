/* The columns before an event's name: task, CPU, flags and time, as each tool prints them. */
#pragma once

#include "kstrace/base/slice.h"

/* The kernel and trace-cmd align a task's name to the right, in so many columns. */
#define KS_COMM_COLUMNS 16

struct ks_heading {
	struct ks_slice instance;
	struct ks_slice comm;
	uint64_t ts;
	uint32_t size; /* of its text, up to the colon */
	int32_t tid;
	int32_t pid;	    /* the tid, if the text has no better */
	int32_t cpu;	    /* or KS_NO_CPU */
	uint8_t flag_bytes; /* how many of the next two the line shows */
	uint8_t flags;
	uint8_t preempt_count;
	uint8_t time_places; /* the digits after the point */
	bool is_count;	     /* `ts` is not time */
	bool is_timeless;    /* the line has no timestamp */
	bool has_pid;
	bool is_perf;
	bool is_comm_exact; /* as the task was named then, not as the kernel remembered it later */
};

/* Takes off what dmesg, syslog or a quoting mail put in front of a line. */
void ks_strip_line_prefix(struct ks_slice *line);

/* Takes the heading off `line`, with the blanks after it. */
bool ks_take_heading(struct ks_slice *line, struct ks_heading *heading);

/* What `perf script` prints if the samples have no times. */
enum ks_timing {
	KS_TIMED,
	KS_UNTIMED,
	KS_UNTIMED_SQUEEZED, /* and its columns have lost their padding */
};

/* For a line that ks_take_heading() does not take. It leaves the period and the event's name. */
bool ks_take_untimed_heading(struct ks_slice *line, enum ks_timing timing,
			     struct ks_heading *heading);

/* "d.h1.": false if `word` is something else. */
bool ks_parse_latency_flags(struct ks_slice word, struct ks_heading *heading);

/* "bash-177", with any padding. */
bool ks_parse_task(struct ks_slice text, struct ks_heading *heading);
