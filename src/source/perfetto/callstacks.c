#include "source/perfetto/callstacks.h"

#include "kstrace/source/perfetto_schema.h"

#define MAX_IDS (1 << 22)
#define MAX_SIZE (256 << 20)
#define MAX_DEPTH 8192
#define MAX_NAME_SIZE 4096
#define KINDS 32 /* more than the number of any kind of entry */

struct ks_error *ks_callstacks_init(struct ks_callstacks *self, struct ks_notes *notes)
{
	ks_names_init(&self->names);
	return ks_text_symbols_init(&self->symbols, sizeof(uint64_t), notes);
}

void ks_callstacks_deinit(struct ks_callstacks *self)
{
	ks_text_symbols_deinit(&self->symbols);
	ks_names_deinit(&self->names);
	ks_table_deinit(&self->by_content);
	free(self->list.items);
	free(self->frames.items);
	ks_arena_deinit(&self->arena);
}

static const void *find(const struct ks_table *ids, unsigned kind, uint64_t id)
{
	return ks_table_find(ids, id * KINDS + kind);
}

const struct ks_callstack *ks_callstack_find(const struct ks_table *ids, uint64_t id)
{
	return find(ids, PF_INTERNED_CALLSTACK, id);
}

void ks_callstacks_forget(struct ks_callstacks *self, struct ks_table *ids)
{
	self->id_count -= ids->count;
	ks_table_deinit(ids);
}

/* The id 0 stands for an empty string. False if it is unknown. */
static bool find_text(const struct ks_table *ids, unsigned kind, uint64_t id, struct ks_slice *text)
{
	const struct ks_name *name = find(ids, kind, id);

	*text = ks_slice_of(name ? name->text : "");
	return name || !id;
}

static struct ks_error *keep_name(struct ks_callstacks *self, const void *text, size_t size,
				  const void **kept)
{
	size_t used = self->names.arena.used;

	KS_TRY_ALLOC(*kept = ks_names_intern(&self->names, size ? text : "",
					     KS_MIN(size, MAX_NAME_SIZE)));
	self->size += self->names.arena.used - used;
	return NULL;
}

/* A list of ids, which come packed or as one field after another. */
struct id_list {
	struct ks_protobuf_reader message;
	uint32_t number;
	struct ks_protobuf_reader packed;
};

static bool take_id(struct id_list *list, uint64_t *id)
{
	struct ks_protobuf_field field;

	while (list->packed.at == list->packed.end) {
		if (!ks_protobuf_next(&list->message, &field))
			return false;
		if (field.number != list->number)
			continue;
		*id = field.value;
		if (!field.bytes.data)
			return true;
		list->packed = ks_protobuf_read(field.bytes);
	}
	*id = ks_protobuf_take_varint(&list->packed);
	return !list->packed.failed || ks_protobuf_fail(&list->message);
}

/* Only its path is kept, which is split at its slashes. */
static struct ks_error *read_mapping(struct ks_callstacks *self, const struct ks_table *ids,
				     struct ks_bytes entry, const void **kept)
{
	struct id_list parts = { ks_protobuf_read(entry), .number = PF_MAPPING_PATH };
	KS_AUTOBUFFER path = { 0 };
	struct ks_slice part;
	uint64_t id;

	while (path.size < MAX_NAME_SIZE && take_id(&parts, &id)) {
		if (!find_text(ids, PF_INTERNED_PATH, id, &part))
			return NULL;
		if (path.size || !ks_slice_starts_with(part, "["))
			ks_buffer_putc(&path, '/');
		ks_buffer_append(&path, part.start, ks_slice_size(part));
	}
	if (strcmp(ks_buffer_string(&path), "/kernel") == 0)
		return keep_name(self, KS_KERNEL_NAME, strlen(KS_KERNEL_NAME), kept);
	KS_TRY(ks_buffer_check(&path));
	return parts.message.failed ? NULL : keep_name(self, path.data, path.size, kept);
}

static struct ks_error *read_frame(struct ks_callstacks *self, const struct ks_table *ids,
				   struct ks_bytes entry, const void **kept)
{
	struct ks_protobuf_field ip = ks_protobuf_find(entry, PF_OWN_FRAME_IP);
	struct ks_frame_text text = {
		.symbol = { .module = ks_slice_of(""),
			    .offset = ks_protobuf_find(entry, PF_OWN_FRAME_OFFSET).value },
		.address = ip.number ? ip.value : ks_protobuf_find(entry, PF_FRAME_ADDRESS).value,
		.has_address = true,
		.is_from_perf = true,
		.is_inlined = ks_protobuf_find(entry, PF_OWN_FRAME_INLINED).value,
	};
	struct ks_frame frame;
	uint64_t key;

	if (!find_text(ids, PF_INTERNED_FUNCTION, ks_protobuf_find(entry, PF_FRAME_FUNCTION).value,
		       &text.symbol.name) ||
	    !find_text(ids, PF_INTERNED_MAPPING, ks_protobuf_find(entry, PF_FRAME_MAPPING).value,
		       &text.dso))
		return NULL;
	if (ks_slice_is(text.symbol.name, "[unknown]"))
		text.symbol.name.end = text.symbol.name.start;
	frame = ks_text_symbols_frame(&self->symbols, &text, false);
	key = ks_hash_bytes(&frame, sizeof(frame)) << 1;
	*kept = ks_table_find(&self->by_content, key);
	if (*kept)
		return NULL;
	self->size += sizeof(frame);
	KS_TRY_ALLOC(*kept = ks_arena_copy(&self->arena, &frame, sizeof(frame)));
	KS_TRY_ALLOC(ks_table_set(&self->by_content, key, (void *)*kept));
	return NULL;
}

static struct ks_frame find_running(const struct ks_callstack *stack)
{
	size_t i = 0;

	while (i + 1 < stack->depth && ks_frame_is_inlined(*stack->frames[i]) &&
	       stack->frames[i + 1]->ip == stack->frames[i]->ip)
		i++;
	return stack->depth ? ks_running_frame(stack->frames[i], 1) : (struct ks_frame){ 0 };
}

static struct ks_error *keep_callstack(struct ks_callstacks *self, const void **kept)
{
	size_t count = self->frames.count;
	size_t depth = KS_MIN(count, MAX_DEPTH);
	size_t size = sizeof(struct ks_callstack) + depth * sizeof(void *);
	uint64_t key = count ? ks_hash_bytes(self->frames.items, count * sizeof(void *)) | 1 : 1;
	struct ks_callstack *stack;

	*kept = ks_table_find(&self->by_content, key);
	if (*kept)
		return NULL;
	self->size += size;
	KS_TRY_ALLOC(*kept = stack = ks_arena_alloc(&self->arena, size));
	stack->number = self->list.count;
	stack->depth = depth;
	for (size_t i = 0; i < depth; i++)
		stack->frames[i] = self->frames.items[count - 1 - i];
	stack->running = find_running(stack);
	KS_TRY_ALLOC(KS_PUSH(&self->list, stack) && ks_table_set(&self->by_content, key, stack));
	return NULL;
}

static struct ks_error *read_callstack(struct ks_callstacks *self, const struct ks_table *ids,
				       struct ks_bytes entry, const void **kept)
{
	struct id_list frames = { ks_protobuf_read(entry), .number = PF_CALLSTACK_FRAME };
	uint64_t id;

	for (self->frames.count = 0; take_id(&frames, &id);) {
		const struct ks_frame *frame = find(ids, PF_INTERNED_FRAME, id);

		if (!frame)
			return NULL;
		KS_TRY_ALLOC(KS_PUSH(&self->frames, frame));
	}
	return frames.message.failed ? NULL : keep_callstack(self, kept);
}

static struct ks_error *add_entry(struct ks_callstacks *self, struct ks_table *ids, unsigned kind,
				  struct ks_bytes entry)
{
	uint64_t key = ks_protobuf_find(entry, PF_STRING_ID).value * KINDS + kind;
	size_t count = ids->count;
	const void *kept = NULL;

	self->is_over_limit |= self->id_count >= MAX_IDS || self->size >= MAX_SIZE;
	if (self->is_over_limit)
		return NULL;
	if (kind == PF_INTERNED_CALLSTACK) {
		KS_TRY(read_callstack(self, ids, entry, &kept));
	} else if (kind == PF_INTERNED_FRAME) {
		KS_TRY(read_frame(self, ids, entry, &kept));
	} else if (kind == PF_INTERNED_MAPPING) {
		KS_TRY(read_mapping(self, ids, entry, &kept));
	} else {
		struct ks_bytes text = ks_protobuf_find(entry, PF_STRING_TEXT).bytes;

		KS_TRY(keep_name(self, text.data, text.size, &kept));
	}
	KS_TRY_ALLOC(!kept || ks_table_set(ids, key, (void *)kept));
	self->id_count += ids->count - count;
	return NULL;
}

struct ks_error *ks_callstacks_intern(struct ks_callstacks *self, struct ks_table *ids,
				      struct ks_bytes interned)
{
	/* Each refers to those before it, whatever their order in the message. */
	static const unsigned kinds[] = { PF_INTERNED_FUNCTION, PF_INTERNED_PATH,
					  PF_INTERNED_MAPPING, PF_INTERNED_FRAME,
					  PF_INTERNED_CALLSTACK };

	for (size_t i = 0; interned.size && i < KS_COUNT(kinds); i++) {
		struct ks_protobuf_reader reader = ks_protobuf_read(interned);
		struct ks_protobuf_field field;

		while (ks_protobuf_next(&reader, &field))
			if (field.number == kinds[i])
				KS_TRY(add_entry(self, ids, kinds[i], field.bytes));
		if (reader.failed)
			return ks_error_input("its interned callstacks are malformed");
	}
	return NULL;
}

struct ks_error *ks_callstack_copy(const struct ks_callstack *stack, size_t max_depth,
				   struct ks_arena *arena, const struct ks_callchain **chain)
{
	struct ks_callchain *copy;
	size_t depth = 0;

	for (size_t real = 0; depth < stack->depth && real < max_depth; depth++)
		real += !ks_frame_is_inlined(*stack->frames[depth]);
	if (!depth)
		return NULL;
	KS_TRY_ALLOC(*chain = copy = ks_callchain_create(arena, depth));
	for (; copy->depth < depth; copy->depth++)
		copy->frames[copy->depth] = *stack->frames[copy->depth];
	ks_find_kernel_depth(copy);
	return NULL;
}
