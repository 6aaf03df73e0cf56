/*
 * A file has no formats, and a message has the fields of every kernel that ever had the event. So
 * the survey gathers each event's shape, the fields that it really has, and types are made of
 * those.
 */
#pragma once

#include "source/perfetto/bundle.h"

struct ks_slot {
	struct ks_perfetto_field place;
	bool is_present;
	size_t longest;		      /* text */
	uint64_t fallback;	      /* for an integer that the event lacks */
	const struct ks_field *field; /* once there is a type; NULL if it is not present */
};

struct ks_shape {
	uint32_t number;    /* of its message; PF_EVENT_GENERIC if its fields go by name */
	const char *system; /* NULL if the file does not tell */
	const char *name;   /* NULL for a typed message that is not covered */
	const char *format; /* in kstrace's own export; then the slots are the type's fields */
	uint64_t count;
	KS_VECTOR(struct ks_slot) slots;
	uint16_t slot_by_number[KS_PERFETTO_FIELD_NUMBERS]; /* the index plus 1 */

	const struct ks_event_type *type; /* NULL if its events are skipped */
	const struct ks_field *flags;	  /* may be NULL, like the next */
	const struct ks_field *preempt_count;
};

struct ks_shapes {
	struct ks_table by_key;
	KS_VECTOR(struct ks_shape *) all;
	struct ks_table system_by_name; /* from the recording's configuration */
	struct ks_arena arena;
};

void ks_shapes_deinit(struct ks_shapes *shapes);

/* These take a message of the file. */
struct ks_error *ks_shapes_declare(struct ks_shapes *shapes, struct ks_bytes own_type);
struct ks_error *ks_shapes_describe(struct ks_shapes *shapes, struct ks_bytes descriptor);
struct ks_error *ks_shapes_read_config(struct ks_shapes *shapes, struct ks_bytes config);

struct ks_error *ks_shapes_learn(struct ks_shapes *shapes, const struct ks_bundle_item *event);
struct ks_error *ks_shapes_learn_compact(struct ks_shapes *shapes, uint32_t number);

struct ks_error *ks_shape_add_slot(struct ks_shape *shape, struct ks_perfetto_field place);

/* The slot of a generic field. `guess` is an index. NULL if there is none. */
struct ks_slot *ks_shape_slot_named(const struct ks_shape *shape, struct ks_bytes name,
				    size_t guess);

static inline struct ks_slot *ks_shape_slot(const struct ks_shape *shape, uint32_t number)
{
	size_t place = number < KS_PERFETTO_FIELD_NUMBERS ? shape->slot_by_number[number] : 0;

	return place ? &shape->slots.items[place - 1] : NULL;
}

#define KS_DECLARED_SHAPE (1ULL << 32)
#define KS_GENERIC_SHAPE (1ULL << 63)

/* `rest` gets the message, past the id of its type if it has one. */
KS_ALWAYS_INLINE uint64_t ks_shape_key(const struct ks_bundle_item *event,
				       struct ks_protobuf_reader *rest)
{
	struct ks_protobuf_reader reader = ks_protobuf_read(event->bytes);
	struct ks_bytes name;

	*rest = reader;
	if (ks_protobuf_take_varint(&reader) == PF_OWN_MESSAGE_TYPE << 3) {
		uint32_t id = (uint32_t)ks_protobuf_take_varint(&reader);

		*rest = reader;
		return KS_DECLARED_SHAPE | id;
	}
	if (event->number != PF_EVENT_GENERIC)
		return event->number;
	name = ks_protobuf_find(event->bytes, PF_GENERIC_NAME).bytes;
	return KS_GENERIC_SHAPE | ks_hash_bytes(name.data, name.size);
}
