/* Sorted runs of groups, which wait in a file and are merged in the order of their keys. */
#pragma once

#include "kstrace/sink/aggregation.h"

/* Runs of encoded groups, each sorted by key. A zeroed one is empty. */
struct ks_group_runs {
	int fd; /* open if there are any */
	KS_VECTOR(uint64_t) ends;
};

void ks_group_runs_clear(struct ks_group_runs *runs);

/* Merges the runs into one if they are many, so that the file grows only with the groups. */
struct ks_error *ks_group_runs_compact(struct ks_group_runs *runs,
				       const struct ks_aggregation_request *request);

/* Both sort `groups`. The reader has the runs' groups and these, and needs none of them later. */
struct ks_error *ks_group_runs_add(struct ks_group_runs *runs,
				   const struct ks_aggregation_request *request,
				   struct ks_group **groups, size_t count);
struct ks_error *ks_group_reader_create(const struct ks_group_runs *runs,
					const struct ks_aggregation_request *request,
					struct ks_group **groups, size_t count,
					struct ks_group_reader **reader);
