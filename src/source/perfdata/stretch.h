/* What the survey knows of a stretch of samples, and what a pass needs of it. */
#pragma once

#include "source/perfdata/entry.h"

/* A stretch's samples of one event. */
struct ks_perf_series {
	struct ks_perf_entry first;
	struct ks_perf_entry last;
};

/* Intact samples of one CPU, in time order, with nothing between them. */
struct ks_perf_stretch {
	uint64_t start;
	uint64_t end;
	const struct ks_perf_series *series;
	uint32_t series_count;
	bool has_new_task; /* a sample may be the earliest so far of its task and event */
};

struct ks_perf_wanted_samples {
	const struct ks_perf_entry *first; /* NULL if it wants none */
	const struct ks_perf_entry *last;
	bool are_some_skimmed;
	bool are_all_needless;
};

struct ks_perf_wanted_samples ks_perf_stretch_find_wanted(const struct ks_perf_selection *selection,
							  const struct ks_perf_stretch *stretch);
