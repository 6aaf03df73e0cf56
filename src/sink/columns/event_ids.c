#include "kstrace/sink/columns.h"

#define KERNEL_IDS 65536

struct numbering {
	struct ks_table by_name; /* the first type of each name */
	bool is_taken[KERNEL_IDS];
};

static struct ks_error *number(struct numbering *numbering, const struct ks_event_type *type,
			       int32_t *ids)
{
	uint64_t key = ks_hash_bytes(type->full_name, strlen(type->full_name));

	for (const struct ks_event_type *first; (first = ks_table_find(&numbering->by_name, key));
	     key++) {
		if (strcmp(first->full_name, type->full_name) == 0) {
			ids[type->index] = ids[first->index];
			return NULL;
		}
	}
	if (type->is_tracepoint && type->id < KERNEL_IDS && !numbering->is_taken[type->id]) {
		numbering->is_taken[type->id] = true;
		ids[type->index] = (int32_t)type->id;
	} else {
		ids[type->index] = (int32_t)(KERNEL_IDS + type->index);
	}
	KS_TRY_ALLOC(ks_table_set(&numbering->by_name, key, (void *)type));
	return NULL;
}

struct ks_error *ks_event_ids_create(const struct ks_catalog *catalog, int32_t **created)
{
	KS_AUTOFREE int32_t *ids = calloc(catalog->types.count + 1, sizeof(*ids));
	KS_AUTOFREE struct numbering *numbering = calloc(1, sizeof(*numbering));
	struct ks_error *error = NULL;

	KS_TRY_ALLOC(ids && numbering);
	for (size_t i = 0; !error && i < catalog->types.count; i++)
		error = number(numbering, catalog->types.items[i], ids);
	ks_table_deinit(&numbering->by_name);
	if (!error)
		*created = KS_STEAL(ids);
	return error;
}
