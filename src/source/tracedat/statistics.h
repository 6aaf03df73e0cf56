/* The kernel's statistics of each CPU's buffer, which trace-cmd saves as options. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kstrace/base/arena.h"
#include "kstrace/base/error.h"
#include "kstrace/base/vector.h"

struct ks_cpu_statistics {
	const char *ring_name;
	uint32_t cpu;
	bool has_events;
	int64_t overwritten;
	int64_t dropped; /* never written, for lack of room */
	/* Only in a file that kstrace wrote. */
	uint64_t dropped_until;
	bool is_drop_of_any_cpu;
};

/* Zero it. */
struct ks_statistics {
	KS_VECTOR(const char *) instance_names; /* in the file's order */
	KS_VECTOR(struct ks_cpu_statistics) cpus;
};

void ks_statistics_deinit(struct ks_statistics *statistics);

/* `text` is one CPU's statistics, or the heading "Buffer: NAME" before those of an instance. */
struct ks_error *ks_statistics_parse(struct ks_statistics *statistics, const char *text,
				     struct ks_arena *arena);

void ks_statistics_sort(struct ks_statistics *statistics);

/* After sorting. NULL if there are none for that CPU, or all are 0. */
const struct ks_cpu_statistics *ks_statistics_find(const struct ks_statistics *statistics,
						   const char *ring_name, uint32_t cpu);
