/* A trace repeats its short texts, so most are found without a lock or a search for their ends. */
#pragma once

#include "kstrace/model/names.h"
#include "kstrace/model/record.h"

#define KS_NAME_CACHE_BITS 8

/* A field of up to 24 bytes, and its text. */
struct ks_cached_name {
	uint64_t words[3];
	size_t size;
	const struct ks_name *name; /* NULL in a free slot */
};

/* For one thread and one set of names. A zeroed one is empty. */
struct ks_name_cache {
	struct ks_cached_name slots[1 << KS_NAME_CACHE_BITS];
};

/* The words overlap so that they cover all bytes, and no others. */
KS_ALWAYS_INLINE struct ks_cached_name ks_name_cache_key(struct ks_bytes bytes)
{
	struct ks_cached_name key = { .size = bytes.size };
	const uint8_t *data = bytes.data;

	if (key.size >= 8) {
		key.words[0] = ks_load64(data, false);
		key.words[1] = ks_load64(data + key.size / 2 - 4, false);
		key.words[2] = ks_load64(data + key.size - 8, false);
	} else if (key.size >= 4) {
		key.words[0] = ks_load32(data, false);
		key.words[1] = ks_load32(data + key.size - 4, false);
	} else if (key.size) {
		key.words[0] = data[0];
		key.words[1] = data[key.size / 2];
		key.words[2] = data[key.size - 1];
	}
	return key;
}

static inline const struct ks_name *ks_names_intern_field(struct ks_names *names,
							  const struct ks_field *field,
							  const struct ks_record *event)
{
	struct ks_bytes text = ks_field_text(field, event->payload, event->size);

	return ks_names_intern(names, text.data, text.size);
}

/* As ks_names_intern(), for the text of an event's field. */
KS_ALWAYS_INLINE const struct ks_name *ks_name_cache_intern(struct ks_name_cache *cache,
							    struct ks_names *names,
							    const struct ks_field *field,
							    const struct ks_record *event)
{
	struct ks_bytes bytes = ks_field_bytes(field, event->payload, event->size);
	struct ks_cached_name *slot;
	struct ks_cached_name key;
	uint64_t hash;

	if (KS_UNLIKELY(bytes.size > sizeof(key.words) || field->is_binary))
		return ks_names_intern_field(names, field, event);
	key = ks_name_cache_key(bytes);
	hash = (key.words[0] + 31 * key.words[1] + 961 * key.words[2]) * 0x9e3779b97f4a7c15ULL;
	slot = &cache->slots[hash >> (64 - KS_NAME_CACHE_BITS)];
	if (KS_LIKELY(slot->name && slot->size == key.size && slot->words[0] == key.words[0] &&
		      slot->words[1] == key.words[1] && slot->words[2] == key.words[2]))
		return slot->name;
	key.name = ks_names_intern_field(names, field, event);
	*slot = key;
	return key.name;
}
