/* The groups that an aggregation has in memory, by key. */
#pragma once

#include "kstrace/sink/aggregation.h"

#define KS_RECENT_GROUP_BITS 11

/* Zero it, and set `request`. */
struct ks_group_table {
	const struct ks_aggregation_request *request;
	KS_VECTOR(struct ks_group *) all;
	struct ks_table by_hash;
	struct ks_table_slot recent[1 << KS_RECENT_GROUP_BITS]; /* found without probing */
	struct ks_arena arena;
};

void ks_group_table_clear(struct ks_group_table *table);
void ks_group_table_deinit(struct ks_group_table *table);

/*
 * Finds or adds the group of each row, which has `width` cells and begins with its key. False when
 * memory runs out.
 */
bool ks_group_table_find(struct ks_group_table *table, const struct ks_cell *rows, size_t width,
			 size_t count, struct ks_group **groups);

/* If the group's last event is among its worst, the caller fills `kept`. Otherwise that is NULL. */
struct ks_error *ks_group_table_keep(struct ks_group_table *table, struct ks_group *group,
				     uint64_t value, struct ks_kept_event **kept);
