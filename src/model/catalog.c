#include "kstrace/model/catalog.h"

void ks_catalog_init(struct ks_catalog *catalog)
{
	*catalog = (struct ks_catalog){ 0 };
	ks_names_init(&catalog->names);
	ks_notes_init(&catalog->notes);
}

void ks_catalog_deinit(struct ks_catalog *catalog)
{
	free(catalog->inputs.items);
	free(catalog->instances.items);
	free(catalog->types.items);
	free(catalog->bad_formats.items);
	ks_names_deinit(&catalog->names);
	ks_notes_deinit(&catalog->notes);
	ks_arena_deinit(&catalog->arena);
}

struct ks_error *ks_catalog_add_input(struct ks_catalog *catalog, const char *path,
				      struct ks_input **added)
{
	struct ks_input *input;

	if (catalog->inputs.count == KS_MAX_INPUTS)
		return ks_error_usage("the limit is %d inputs", KS_MAX_INPUTS);
	KS_TRY_ALLOC(input = ks_arena_zalloc(&catalog->arena, sizeof(*input)));
	KS_TRY_ALLOC(input->path = ks_arena_string(&catalog->arena, path, strlen(path)));
	input->index = (uint32_t)catalog->inputs.count;
	KS_TRY_ALLOC(KS_PUSH(&catalog->inputs, input));
	*added = input;
	return NULL;
}

struct ks_error *ks_catalog_add_instance(struct ks_catalog *catalog, const struct ks_input *input,
					 const char *name, const struct ks_instance **added)
{
	struct ks_instance *instance;

	if (catalog->instances.count == KS_MAX_INSTANCES)
		return ks_error_input("the limit is %d instances", KS_MAX_INSTANCES);
	KS_TRY_ALLOC(instance = ks_arena_zalloc(&catalog->arena, sizeof(*instance)));
	KS_TRY_ALLOC(instance->name = ks_arena_string(&catalog->arena, name, strlen(name)));
	instance->index = (uint16_t)catalog->instances.count;
	instance->input = input;
	KS_TRY_ALLOC(KS_PUSH(&catalog->instances, instance));
	*added = instance;
	return NULL;
}

struct ks_error *ks_catalog_add_type(struct ks_catalog *catalog, const struct ks_event_type *type,
				     const struct ks_event_type **added)
{
	struct ks_event_type *copy;

	if (catalog->types.count == KS_MAX_EVENT_TYPES)
		return ks_error_input("the limit is %d event types", KS_MAX_EVENT_TYPES);
	KS_TRY_ALLOC(copy = ks_arena_copy(&catalog->arena, type, sizeof(*type)));
	copy->index = (uint32_t)catalog->types.count;
	KS_TRY_ALLOC(KS_PUSH(&catalog->types, copy));
	*added = copy;
	return NULL;
}
