#include "sink/aggregation/group_table.h"

void ks_group_table_clear(struct ks_group_table *self)
{
	bool groups_own_memory = self->request->has_percentiles || self->request->worst_count;

	for (size_t i = 0; groups_own_memory && i < self->all.count; i++) {
		ks_distribution_deinit(&self->all.items[i]->values);
		free(self->all.items[i]->worst.items);
	}
	self->all.count = 0;
	memset(self->recent, 0, sizeof(self->recent));
	ks_table_deinit(&self->by_hash);
	ks_arena_reset(&self->arena);
}

void ks_group_table_deinit(struct ks_group_table *self)
{
	ks_group_table_clear(self);
	ks_arena_deinit(&self->arena);
	free(self->all.items);
}

static struct ks_group *add_group(struct ks_group_table *self, const struct ks_cell *key,
				  uint64_t hash)
{
	size_t key_count = self->request->key_count;
	struct ks_group *group = ks_arena_zalloc(
		&self->arena, sizeof(*group) + key_count * sizeof(*key) +
				      self->request->sum_count * sizeof(*group->sums));

	if (!group || !KS_RESERVE(&self->all, self->all.count + 1) ||
	    !ks_table_set(&self->by_hash, hash, group))
		return NULL;
	memcpy(group->key, key, key_count * sizeof(*key));
	group->sums = (struct ks_sum *)(group->key + key_count);
	return self->all.items[self->all.count++] = group;
}

KS_ALWAYS_INLINE bool has_key(const struct ks_group *group, const struct ks_cell *key, size_t count)
{
	uint64_t differences = 0;

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		differences |=
			(group->key[i].number ^ key[i].number) | (group->key[i].kind ^ key[i].kind);
	return !differences;
}

/* Groups with the same hash take the following keys of the table. NULL when memory runs out. */
static struct ks_group *look_up_group(struct ks_group_table *self, const struct ks_cell *key,
				      uint64_t hash)
{
	struct ks_group *group;

	for (; (group = ks_table_find(&self->by_hash, hash)); hash++)
		if (has_key(group, key, self->request->key_count))
			return group;
	return add_group(self, key, hash);
}

KS_ALWAYS_INLINE bool find_groups_by(struct ks_group_table *self, size_t key_count,
				     const struct ks_cell *key, size_t width, size_t count,
				     struct ks_group **groups)
{
	for (size_t i = 0; i < count; i++, key += width) {
		struct ks_table_slot *recent;
		uint64_t hash = 0;

#pragma GCC unroll 8
		for (size_t k = 0; k < key_count; k++)
			hash = (hash << 23 | hash >> 41) + key[k].number * 0xc2b2ae3d27d4eb4fULL;
		recent = &self->recent[hash >> (64 - KS_RECENT_GROUP_BITS)];
		if (KS_UNLIKELY(recent->key != hash || !recent->value ||
				!has_key(recent->value, key, key_count)))
			*recent = (struct ks_table_slot){ hash, look_up_group(self, key, hash) };
		if (KS_UNLIKELY(!(groups[i] = recent->value)))
			return false;
	}
	return true;
}

/* A constant number of keys unrolls the loops. */
bool ks_group_table_find(struct ks_group_table *self, const struct ks_cell *rows, size_t width,
			 size_t count, struct ks_group **groups)
{
	switch (self->request->key_count) {
	case 0:
		return find_groups_by(self, 0, rows, width, count, groups);
	case 1:
		return find_groups_by(self, 1, rows, width, count, groups);
	case 2:
		return find_groups_by(self, 2, rows, width, count, groups);
	case 3:
		return find_groups_by(self, 3, rows, width, count, groups);
	case 4:
		return find_groups_by(self, 4, rows, width, count, groups);
	case 5:
		return find_groups_by(self, 5, rows, width, count, groups);
	case 6:
		return find_groups_by(self, 6, rows, width, count, groups);
	case 7:
		return find_groups_by(self, 7, rows, width, count, groups);
	default:
		return find_groups_by(self, self->request->key_count, rows, width, count, groups);
	}
}

/* The kept events are a heap, with the mildest on top. */
static void sift(struct ks_kept_event **heap, size_t count, size_t place)
{
	struct ks_kept_event *event = heap[place];

	for (; place && ks_is_milder(event, heap[(place - 1) / 2]); place = (place - 1) / 2)
		heap[place] = heap[(place - 1) / 2];
	for (size_t child; (child = 2 * place + 1) < count; place = child) {
		child += child + 1 < count && ks_is_milder(heap[child + 1], heap[child]);
		if (!ks_is_milder(heap[child], event))
			break;
		heap[place] = heap[child];
	}
	heap[place] = event;
}

struct ks_error *ks_group_table_keep(struct ks_group_table *self, struct ks_group *group,
				     uint64_t value, struct ks_kept_event **kept)
{
	size_t size = sizeof(**kept) + self->request->kept_count * sizeof(struct ks_cell);
	size_t place = 0;

	*kept = NULL;
	if (group->worst.count < self->request->worst_count) {
		place = group->worst.count;
		KS_TRY_ALLOC(*kept = ks_arena_zalloc(&self->arena, size));
		KS_TRY_ALLOC(KS_PUSH(&group->worst, *kept));
	} else if (value <= group->worst.items[0]->value) {
		return NULL;
	}
	*kept = group->worst.items[place];
	(*kept)->value = value;
	(*kept)->position = group->last_position;
	sift(group->worst.items, group->worst.count, place);
	return NULL;
}
