#include "kstrace/model/catalog.h"

#include "kstrace/base/thread.h"

void ks_catalog_init(struct ks_catalog *catalog)
{
	*catalog = (struct ks_catalog){ 0 };
	pthread_mutex_init(&catalog->type_lock, NULL);
	ks_names_init(&catalog->names);
	ks_notes_init(&catalog->notes);
	ks_memo_init(&catalog->memo);
}

void ks_catalog_deinit(struct ks_catalog *catalog)
{
	free(catalog->inputs.items);
	free(catalog->instances.items);
	free(catalog->types.items);
	free(catalog->bad_formats.items);
	ks_names_deinit(&catalog->names);
	ks_notes_deinit(&catalog->notes);
	ks_memo_deinit(&catalog->memo);
	ks_arena_deinit(&catalog->arena);
	ks_arena_deinit(&catalog->type_arena);
	ks_table_deinit(&catalog->first_type_by_name);
}

struct ks_error *ks_catalog_add_input(struct ks_catalog *catalog, const char *path,
				      struct ks_input **added)
{
	struct ks_input *input;

	if (catalog->inputs.count == KS_MAX_INPUTS)
		return ks_error_usage("the limit is %d inputs", KS_MAX_INPUTS);
	KS_TRY_ALLOC(input = ks_arena_zalloc(&catalog->arena, sizeof(*input)));
	KS_TRY_ALLOC(input->path = ks_arena_string(&catalog->arena, path, strlen(path)));
	input->memo = &catalog->memo;
	input->notes = &catalog->notes;
	input->index = (uint32_t)catalog->inputs.count;
	KS_TRY_ALLOC(KS_PUSH(&catalog->inputs, input));
	if (input->index)
		catalog->inputs.items[input->index - 1]->next = input;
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

static struct ks_error *raise_type_limit(struct ks_type_list *types, size_t more)
{
	if (more > KS_MAX_EVENT_TYPES - types->limit)
		return ks_error_input("the limit is %d event types", KS_MAX_EVENT_TYPES);
	KS_TRY_ALLOC(KS_RESERVE(types, types->limit + more));
	types->limit += more;
	return NULL;
}

struct ks_error *ks_catalog_reserve_types(struct ks_catalog *catalog, size_t count)
{
	if (catalog->is_sealed)
		return ks_error_usage("room for event types must be reserved while a trace opens");
	catalog->grows = true;
	return raise_type_limit(&catalog->types, count);
}

void ks_catalog_seal(struct ks_catalog *catalog)
{
	catalog->is_sealed = true;
}

/* `key` gets the name's place in the table, or the free one that it would take. */
static const struct ks_event_type *first_of_name(const struct ks_catalog *catalog, const char *name,
						 uint64_t *key)
{
	const struct ks_event_type *first;

	*key = ks_hash_bytes(name, strlen(name));
	while ((first = ks_table_find(&catalog->first_type_by_name, *key)) &&
	       strcmp(first->full_name, name) != 0)
		++*key;
	return first;
}

static bool take_kernel_id(struct ks_catalog *catalog, uint32_t id)
{
	uint8_t bit = (uint8_t)(1U << id % 8);

	if (id == KS_NO_KERNEL_ID || id >= KS_KERNEL_IDS || catalog->taken_kernel_ids[id / 8] & bit)
		return false;
	catalog->taken_kernel_ids[id / 8] |= bit;
	return true;
}

static struct ks_error *give_number(struct ks_catalog *catalog, struct ks_event_type *type)
{
	uint64_t key;
	const struct ks_event_type *first = first_of_name(catalog, type->full_name, &key);

	if (first) {
		type->number = first->number;
		return NULL;
	}
	KS_TRY_ALLOC(ks_table_set(&catalog->first_type_by_name, key, type));
	type->number = (int32_t)(take_kernel_id(catalog, type->id) ? type->id
								   : KS_KERNEL_IDS + type->index);
	return NULL;
}

static struct ks_error *append_type(struct ks_catalog *catalog, const struct ks_event_type *type,
				    const struct ks_event_type **added)
{
	struct ks_type_list *types = &catalog->types;
	struct ks_event_type *copy;

	if (!catalog->is_sealed)
		KS_TRY(raise_type_limit(types, 1));
	if (types->count == types->limit)
		return ks_error_input("the limit is %zu event types", types->limit);
	KS_TRY_ALLOC(copy = ks_arena_copy(&catalog->type_arena, type, sizeof(*type)));
	copy->index = (uint32_t)types->count;
	if (catalog->complete_type)
		KS_TRY(catalog->complete_type(copy));
	KS_TRY(give_number(catalog, copy));
	*added = types->items[copy->index] = copy;
	types->count++; /* only now can other threads see it */
	return NULL;
}

struct ks_error *ks_catalog_add_type(struct ks_catalog *catalog, const struct ks_event_type *type,
				     const struct ks_event_type **added)
{
	KS_LOCKED(&catalog->type_lock);

	return append_type(catalog, type, added);
}

static const struct ks_event_type *find_same(const struct ks_catalog *catalog,
					     const struct ks_event_type *type)
{
	uint64_t key;
	const struct ks_event_type *first = first_of_name(catalog, type->full_name, &key);

	if (!first)
		return NULL;
	for (size_t i = first->index; i < catalog->types.count; i++) {
		const struct ks_event_type *other = catalog->types.items[i];

		if (other->number == first->number && other->input == type->input &&
		    other->format_text && strcmp(other->format_text, type->format_text) == 0)
			return other;
	}
	return NULL;
}

struct ks_error *ks_catalog_add_format(struct ks_catalog *catalog, const struct ks_input *input,
				       const char *system, struct ks_bytes format_text,
				       const struct ks_event_type **added)
{
	KS_CLEANUP(ks_arena_deinit) struct ks_arena trial = { 0 };
	struct ks_event_type type;
	KS_LOCKED(&catalog->type_lock);

	/* A format that is known or unusable must leave nothing in the catalog's arena. */
	KS_TRY(ks_event_type_parse(&type, input, system, format_text, &trial));
	if ((*added = find_same(catalog, &type)))
		return NULL;
	KS_TRY(ks_event_type_parse(&type, input, system, format_text, &catalog->type_arena));
	return append_type(catalog, &type, added);
}
