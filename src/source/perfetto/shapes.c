#include "source/perfetto/shapes.h"

enum {
	DESCRIPTOR_NUMBER = 1,
	DESCRIPTOR_MESSAGE = 2,
	DESCRIPTOR_SYSTEM = 3,
	/* Those of Protocol Buffers' own DescriptorProto and FieldDescriptorProto. */
	MESSAGE_NAME = 1,
	MESSAGE_FIELD = 2,
	FIELD_NAME = 1,
	FIELD_NUMBER = 3,
	FIELD_TYPE = 5,
	TYPE_INT64 = 3,
	TYPE_UINT64 = 4,
	TYPE_INT32 = 5,
	TYPE_STRING = 9,
	TYPE_UINT32 = 13,

	CONFIG_SOURCE = 2,
	SOURCE_CONFIG = 1,
	SOURCE_FTRACE = 100,
	FTRACE_EVENT = 1,
};

void ks_shapes_deinit(struct ks_shapes *shapes)
{
	for (size_t i = 0; i < shapes->all.count; i++)
		free(shapes->all.items[i]->slots.items);
	free(shapes->all.items);
	ks_table_deinit(&shapes->by_key);
	ks_table_deinit(&shapes->system_by_name);
	ks_arena_deinit(&shapes->arena);
}

static struct ks_error *copy_name(struct ks_shapes *shapes, struct ks_bytes name, const char **copy)
{
	if (!name.size || name.size > KS_PERFETTO_MAX_NAME || memchr(name.data, 0, name.size))
		return ks_error_input("a name is empty, has a NUL or is longer than %d bytes",
				      KS_PERFETTO_MAX_NAME);
	KS_TRY_ALLOC(*copy = ks_arena_string(&shapes->arena, name.data, name.size));
	return NULL;
}

static struct ks_error *add_shape(struct ks_shapes *shapes, uint64_t key, uint32_t number,
				  struct ks_shape **shape)
{
	KS_TRY_ALLOC(*shape = ks_arena_zalloc(&shapes->arena, sizeof(**shape)));
	if (shapes->all.count == KS_PERFETTO_MAX_TYPES)
		return ks_error_input("the limit is %d types of events", KS_PERFETTO_MAX_TYPES);
	KS_TRY_ALLOC(KS_PUSH(&shapes->all, *shape));
	KS_TRY_ALLOC(ks_table_set(&shapes->by_key, key, *shape));
	KS_TRY_ALLOC(KS_RESERVE(&(*shape)->slots, 1)); /* so that `items` is never NULL */
	(*shape)->number = number;
	return NULL;
}

struct ks_error *ks_shape_add_slot(struct ks_shape *shape, struct ks_perfetto_field place)
{
	if (shape->slots.count == KS_MAX_FIELDS)
		return ks_error_input("an event has more than %d fields", KS_MAX_FIELDS);
	KS_TRY_ALLOC(KS_PUSH(&shape->slots, (struct ks_slot){ .place = place }));
	if (place.number && place.number < KS_PERFETTO_FIELD_NUMBERS)
		shape->slot_by_number[place.number] = (uint16_t)shape->slots.count;
	return NULL;
}

static struct ks_error *find_typed(struct ks_shapes *shapes, uint32_t number,
				   struct ks_shape **shape)
{
	const struct ks_perfetto_message *message;

	*shape = ks_table_find(&shapes->by_key, number);
	if (*shape)
		return NULL;
	KS_TRY(add_shape(shapes, number, number, shape));
	message = ks_perfetto_message_numbered(number);
	if (!message)
		return NULL;
	(*shape)->system = message->system;
	(*shape)->name = message->name;
	for (const struct ks_perfetto_field *place = message->fields; place->number; place++)
		KS_TRY(ks_shape_add_slot(*shape, *place));
	return NULL;
}

static void see(struct ks_slot *slot, size_t text_size)
{
	if (!slot)
		return;
	slot->is_present = true;
	slot->longest = KS_MAX(slot->longest, text_size);
}

static bool has_name(const struct ks_slot *slot, struct ks_bytes name)
{
	const char *own = slot->place.description.name;

	return name.size && strlen(own) == name.size && memcmp(own, name.data, name.size) == 0;
}

struct ks_slot *ks_shape_slot_named(const struct ks_shape *shape, struct ks_bytes name,
				    size_t guess)
{
	if (guess < shape->slots.count && has_name(&shape->slots.items[guess], name))
		return &shape->slots.items[guess];
	for (size_t i = 0; i < shape->slots.count; i++)
		if (has_name(&shape->slots.items[i], name))
			return &shape->slots.items[i];
	return NULL;
}

static struct ks_error *add_named_slot(struct ks_shapes *shapes, struct ks_shape *shape,
				       struct ks_bytes name, uint32_t number,
				       enum ks_element_type element)
{
	struct ks_perfetto_field place = {
		.number = number,
		.description = { NULL, element, element == KS_CHAR ? KS_DYNAMIC_LENGTH : 0 },
	};

	KS_TRY(copy_name(shapes, name, &place.description.name));
	KS_TRY(ks_shape_add_slot(shape, place));
	see(&shape->slots.items[shape->slots.count - 1], 0);
	return NULL;
}

static struct ks_error *learn_generic_field(struct ks_shapes *shapes, struct ks_shape *shape,
					    struct ks_bytes entry, size_t index)
{
	struct ks_bytes name = ks_protobuf_find(entry, PF_FIELD_NAME).bytes;
	struct ks_bytes text = ks_protobuf_find(entry, PF_FIELD_TEXT).bytes;
	struct ks_slot *slot = ks_shape_slot_named(shape, name, index);
	enum ks_element_type element = KS_CHAR;

	if (!slot) {
		if (!text.data)
			element = ks_protobuf_find(entry, PF_FIELD_SIGNED).number ? KS_S64 : KS_U64;
		KS_TRY(add_named_slot(shapes, shape, name, 0, element));
		slot = &shape->slots.items[shape->slots.count - 1];
	}
	see(slot, text.size);
	return NULL;
}

static struct ks_error *add_generic(struct ks_shapes *shapes, uint64_t key, struct ks_bytes message,
				    struct ks_shape **shape)
{
	const char *name = NULL;

	KS_TRY(copy_name(shapes, ks_protobuf_find(message, PF_GENERIC_NAME).bytes, &name));
	KS_TRY(add_shape(shapes, key, PF_EVENT_GENERIC, shape));
	(*shape)->name = name;
	return NULL;
}

struct ks_error *ks_shapes_learn(struct ks_shapes *shapes, const struct ks_bundle_item *event)
{
	struct ks_protobuf_reader reader;
	uint64_t key = ks_shape_key(event, &reader);
	struct ks_shape *shape = ks_table_find(&shapes->by_key, key);
	struct ks_protobuf_field field;
	size_t index = 0;

	if (KS_UNLIKELY(!shape)) {
		if (key & KS_GENERIC_SHAPE)
			KS_TRY(add_generic(shapes, key, event->bytes, &shape));
		else if (key & KS_DECLARED_SHAPE)
			return ks_error_input("an event is of a type that was not declared");
		else
			KS_TRY(find_typed(shapes, event->number, &shape));
	}
	shape->count++;
	if (shape->format)
		return NULL;
	while (ks_protobuf_next(&reader, &field)) {
		if (shape->number != PF_EVENT_GENERIC)
			see(ks_shape_slot(shape, field.number), field.bytes.size);
		else if (field.number == PF_GENERIC_FIELD)
			KS_TRY(learn_generic_field(shapes, shape, field.bytes, index++));
	}
	return reader.failed ? ks_error_input("an event is malformed") : NULL;
}

struct ks_error *ks_shapes_learn_compact(struct ks_shapes *shapes, uint32_t number)
{
	struct ks_shape *shape;

	KS_TRY(find_typed(shapes, number, &shape));
	shape->count++;
	for (size_t i = 0; i < shape->slots.count; i++)
		if (strcmp(shape->slots.items[i].place.description.name, "success") != 0)
			see(&shape->slots.items[i], 0);
	return NULL;
}

struct ks_error *ks_shapes_declare(struct ks_shapes *shapes, struct ks_bytes own_type)
{
	uint64_t key =
		KS_DECLARED_SHAPE | (uint32_t)ks_protobuf_find(own_type, PF_OWN_TYPE_ID).value;
	struct ks_bytes format = ks_protobuf_find(own_type, PF_OWN_TYPE_FORMAT).bytes;
	struct ks_shape *shape = ks_table_find(&shapes->by_key, key);
	const char *system = NULL;

	if (!format.size || format.size > KS_PERFETTO_MAX_FORMAT)
		return ks_error_input("an event's format is missing or too large");
	if (shape && strlen(shape->format) == format.size &&
	    memcmp(shape->format, format.data, format.size) == 0)
		return NULL;
	if (shape)
		return ks_error_usage("this is several exports joined into one file; give them to "
				      "kstrace separately, each with -i");
	KS_TRY(copy_name(shapes, ks_protobuf_find(own_type, PF_OWN_TYPE_SYSTEM).bytes, &system));
	KS_TRY(add_shape(shapes, key, (uint32_t)ks_protobuf_find(own_type, PF_OWN_TYPE_EVENT).value,
			 &shape));
	shape->system = system;
	KS_TRY_ALLOC(shape->format = ks_arena_string(&shapes->arena, format.data, format.size));
	return NULL;
}

static struct ks_error *describe_field(struct ks_shapes *shapes, struct ks_shape *shape,
				       struct ks_bytes descriptor)
{
	uint64_t number = ks_protobuf_find(descriptor, FIELD_NUMBER).value;
	uint64_t type = ks_protobuf_find(descriptor, FIELD_TYPE).value;
	bool is_signed = type == TYPE_INT64 || type == TYPE_INT32;
	enum ks_element_type integer = is_signed ? KS_S64 : KS_U64;

	if (number >= KS_PERFETTO_FIELD_NUMBERS ||
	    (!is_signed && type != TYPE_UINT64 && type != TYPE_UINT32 && type != TYPE_STRING)) {
		shape->name = NULL; /* so it is counted among those that are not covered */
		return NULL;
	}
	return add_named_slot(shapes, shape, ks_protobuf_find(descriptor, FIELD_NAME).bytes,
			      (uint32_t)number, type == TYPE_STRING ? KS_CHAR : integer);
}

struct ks_error *ks_shapes_describe(struct ks_shapes *shapes, struct ks_bytes descriptor)
{
	struct ks_bytes message = ks_protobuf_find(descriptor, DESCRIPTOR_MESSAGE).bytes;
	struct ks_bytes system = ks_protobuf_find(descriptor, DESCRIPTOR_SYSTEM).bytes;
	struct ks_protobuf_reader reader = ks_protobuf_read(message);
	struct ks_protobuf_field field;
	struct ks_shape *shape;

	KS_TRY(find_typed(shapes, (uint32_t)ks_protobuf_find(descriptor, DESCRIPTOR_NUMBER).value,
			  &shape));
	if (shape->name || shape->slots.count)
		return NULL;
	if (system.size)
		KS_TRY(copy_name(shapes, system, &shape->system));
	KS_TRY(copy_name(shapes, ks_protobuf_find(message, MESSAGE_NAME).bytes, &shape->name));
	while (ks_protobuf_next(&reader, &field))
		if (field.number == MESSAGE_FIELD)
			KS_TRY(describe_field(shapes, shape, field.bytes));
	return reader.failed ? ks_error_input("an event's descriptor is malformed") : NULL;
}

/* "sched/sched_switch". For all of a system, the system's own name stands in. */
static struct ks_error *read_enabled_event(struct ks_shapes *shapes, struct ks_bytes text)
{
	const uint8_t *slash = text.size ? memchr(text.data, '/', text.size) : NULL;
	size_t size = slash ? (size_t)(slash - text.data) : 0;
	char *system;

	if (!size || size > KS_PERFETTO_MAX_NAME ||
	    shapes->system_by_name.count == KS_PERFETTO_MAX_TYPES)
		return NULL;
	KS_TRY_ALLOC(system = ks_arena_string(&shapes->arena, text.data, size));
	if (text.data[text.size - 1] != '*')
		text = (struct ks_bytes){ slash + 1, text.size - size - 1 };
	else
		text.size = size;
	KS_TRY_ALLOC(
		ks_table_set(&shapes->system_by_name, ks_hash_bytes(text.data, text.size), system));
	return NULL;
}

struct ks_error *ks_shapes_read_config(struct ks_shapes *shapes, struct ks_bytes config)
{
	struct ks_protobuf_reader sources = ks_protobuf_read(config);
	struct ks_protobuf_field field;

	while (ks_protobuf_next(&sources, &field)) {
		struct ks_bytes source = ks_protobuf_find(field.bytes, SOURCE_CONFIG).bytes;
		struct ks_protobuf_reader events =
			ks_protobuf_read(ks_protobuf_find(source, SOURCE_FTRACE).bytes);

		if (field.number != CONFIG_SOURCE)
			continue;
		while (ks_protobuf_next(&events, &field))
			if (field.number == FTRACE_EVENT)
				KS_TRY(read_enabled_event(shapes, field.bytes));
	}
	return NULL;
}
