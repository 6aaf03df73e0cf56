#include "sink/perfetto/encoding.h"

#include "kstrace/base/digits.h"

/* Perfetto 47's last. A viewer drops the typed messages that it does not know. */
#define LAST_WIDELY_KNOWN_MESSAGE 537
#define MAX_NAMED_ADDRESSES (1 << 18)

/* A typed message hides the fields that it lacks, which is a fair price only for a track. */
static const struct ks_perfetto_message *choose_message(const struct ks_event_type *type)
{
	const struct ks_perfetto_message *message = ks_perfetto_message_of(type);

	if (!message || message->number > LAST_WIDELY_KNOWN_MESSAGE)
		return NULL;
	for (size_t i = 0; i < type->field_count && !message->is_drawn; i++)
		if (!ks_perfetto_place_of(message, &type->fields[i]))
			return NULL;
	return message;
}

static bool prints_functions(const struct ks_event_type *type)
{
	for (const char *at = type->format_text; (at = strstr(at, "%p")); at += 2)
		if (at[2] && strchr("sSfF", at[2]))
			return true;
	return false;
}

static struct ks_error *encode_name(const char *name, struct ks_arena *arena,
				    struct ks_bytes *encoded)
{
	KS_AUTOBUFFER out = { 0 };

	ks_protobuf_string(&out, PF_FIELD_NAME, name);
	KS_TRY(ks_buffer_check(&out));
	KS_TRY_ALLOC(encoded->data = ks_arena_copy(arena, out.data, out.size));
	encoded->size = out.size;
	return NULL;
}

static bool name_fits(const char *name)
{
	return *name && strlen(name) <= KS_PERFETTO_MAX_NAME;
}

static struct ks_error *check_limits(const struct ks_event_type *type)
{
	bool names_fit = name_fits(type->system) && name_fits(type->name);

	for (size_t i = 0; i < type->field_count; i++) {
		const struct ks_field *field = &type->fields[i];

		/* Both would claim the end of the rebuilt payload. No kernel does that. */
		if (field->place == KS_PLACE_TRAILING && type->has_dynamic_fields)
			return ks_error_input("cannot export %s to Perfetto: it has dynamic "
					      "fields, and %s has no size",
					      type->full_name, field->name);
		names_fit = names_fit && name_fits(field->name);
	}
	if (!names_fit)
		return ks_error_input("cannot export %s to Perfetto: a name in its format is empty "
				      "or longer than %d bytes",
				      type->full_name, KS_PERFETTO_MAX_NAME);
	if (strlen(type->format_text) > KS_PERFETTO_MAX_FORMAT)
		return ks_error_input(
			"cannot export %s to Perfetto: its format is longer than %d bytes",
			type->full_name, KS_PERFETTO_MAX_FORMAT);
	return NULL;
}

static void declare(const struct ks_event_encoding *encoding, struct ks_buffer *out)
{
	size_t packet = ks_packet_begin(out, KS_SEQUENCE_EVENTS);
	size_t start = ks_protobuf_begin(out, PF_OWN_PACKET_TYPE);

	ks_protobuf_integer(out, PF_OWN_TYPE_ID, encoding->id);
	ks_protobuf_integer(out, PF_OWN_TYPE_EVENT, encoding->number);
	ks_protobuf_string(out, PF_OWN_TYPE_SYSTEM, encoding->type->system);
	ks_protobuf_string(out, PF_OWN_TYPE_FORMAT, encoding->type->format_text);
	ks_protobuf_end(out, start);
	ks_protobuf_end(out, packet);
}

struct ks_error *ks_event_encoding_init(struct ks_event_encoding *encoding,
					const struct ks_event_type *type, bool is_second,
					struct ks_arena *arena, struct ks_buffer *out)
{
	const struct ks_perfetto_message *message = is_second ? NULL : choose_message(type);
	bool has_functions = prints_functions(type);

	*encoding = (struct ks_event_encoding){
		.type = type,
		.id = 2 * type->index + is_second,
		.number = message ? message->number : PF_EVENT_GENERIC,
		.flags = ks_event_type_field_of_kind(type, "common_flags", KS_FIELD_INTEGER),
		.preempt_count =
			ks_event_type_field_of_kind(type, "common_preempt_count", KS_FIELD_INTEGER),
		.fields = ks_arena_zalloc(arena, type->field_count * sizeof(*encoding->fields)),
	};
	KS_TRY_ALLOC(encoding->fields);
	KS_TRY(check_limits(type));
	KS_TRY(encode_name(type->name, arena, &encoding->name));
	for (uint32_t i = 0; i < type->field_count; i++) {
		const struct ks_field *field = &type->fields[i];
		const struct ks_perfetto_field *place =
			message ? ks_perfetto_place_of(message, field) : NULL;
		struct ks_field_encoding *each = &encoding->fields[i];

		each->field = field;
		each->number = place ? place->number : PF_OWN_MESSAGE_FIELDS + i;
		each->is_address = type->input->kernel_map && field->kind == KS_FIELD_INTEGER &&
				   ((place && place->coding == KS_PERFETTO_SYMBOL) ||
				    (has_functions && field->size >= type->input->long_size));
		encoding->has_addresses |= each->is_address;
		KS_TRY(encode_name(field->name, arena, &each->name));
	}
	declare(encoding, out);
	return NULL;
}

static bool is_string(const struct ks_field *field)
{
	return field->kind == KS_FIELD_TEXT && !field->is_binary;
}

/* Bytes as they are, and an array as a packed list. */
static void put_exactly(struct ks_buffer *out, unsigned number, const struct ks_field *field,
			const struct ks_record *record)
{
	struct ks_bytes bytes = field->kind == KS_FIELD_TEXT
					? ks_field_text(field, record->payload, record->size)
					: ks_field_bytes(field, record->payload, record->size);
	size_t start;

	if (field->kind != KS_FIELD_ARRAY) {
		ks_protobuf_bytes(out, number, bytes.data, bytes.size);
		return;
	}
	start = ks_protobuf_begin(out, number);
	for (size_t at = 0; at < bytes.size; at += field->element_size)
		ks_protobuf_varint(out, ks_field_element(field, bytes.data + at));
	ks_protobuf_end(out, start);
}

static void put_typed(struct ks_buffer *out, const struct ks_field_encoding *encoding,
		      const struct ks_record *record)
{
	const struct ks_field *field = encoding->field;

	if (field->kind == KS_FIELD_INTEGER) {
		ks_protobuf_integer(out, encoding->number,
				    ks_field_integer(field, record->payload));
	} else if (field->kind == KS_FIELD_ARRAY && encoding->number < PF_OWN_MESSAGE_FIELDS) {
		for (size_t at = 0; at < field->size; at += field->element_size)
			ks_protobuf_integer(
				out, encoding->number,
				ks_field_element(field, record->payload + field->offset + at));
	} else {
		put_exactly(out, encoding->number, field, record);
	}
}

/* A generic field has no arrays, so the viewer gets "1,2,3". */
static void put_list_text(struct ks_buffer *out, const struct ks_field *field,
			  const struct ks_record *record)
{
	struct ks_bytes bytes = ks_field_bytes(field, record->payload, record->size);
	size_t start = ks_protobuf_begin(out, PF_FIELD_TEXT);
	bool is_array = field->kind == KS_FIELD_ARRAY;

	for (size_t at = 0; at < bytes.size; at += field->element_size) {
		uint64_t value =
			is_array ? ks_field_element(field, bytes.data + at) : bytes.data[at];

		if (at)
			ks_buffer_putc(out, ',');
		if (is_array && field->is_signed)
			ks_buffer_put_signed(out, (int64_t)value);
		else
			ks_buffer_put_number(out, value, 10, 0, ' ');
	}
	ks_protobuf_end(out, start);
}

static void put_generic(struct ks_buffer *out, const struct ks_field_encoding *encoding,
			const struct ks_record *record)
{
	const struct ks_field *field = encoding->field;
	size_t start = ks_protobuf_begin(out, PF_GENERIC_FIELD);

	ks_buffer_append(out, encoding->name.data, encoding->name.size);
	if (field->kind == KS_FIELD_INTEGER) {
		ks_protobuf_integer(out, field->is_signed ? PF_FIELD_SIGNED : PF_FIELD_UNSIGNED,
				    ks_field_integer(field, record->payload));
	} else if (is_string(field)) {
		put_exactly(out, PF_FIELD_TEXT, field, record);
	} else {
		put_list_text(out, field, record);
		put_exactly(out, PF_OWN_FIELD_VALUE, field, record);
	}
	ks_protobuf_end(out, start);
}

static uint64_t low_byte(const struct ks_field *field, const struct ks_record *record)
{
	return field ? ks_field_integer(field, record->payload) & UINT8_MAX : 0;
}

void ks_event_encode(const struct ks_event_encoding *encoding, const struct ks_record *record,
		     bool is_task_new, uint64_t callstack, struct ks_buffer *out)
{
	uint64_t flags =
		low_byte(encoding->flags, record) | low_byte(encoding->preempt_count, record) << 8;
	size_t count = encoding->type->field_count;
	size_t event = ks_protobuf_begin(out, PF_BUNDLE_EVENT);
	size_t message;

	ks_protobuf_integer(out, PF_EVENT_TIMESTAMP, record->ts);
	ks_protobuf_integer(out, PF_EVENT_PID, (uint32_t)record->tid);
	message = ks_protobuf_begin(out, encoding->number);
	ks_protobuf_integer(out, PF_OWN_MESSAGE_TYPE, encoding->id);
	if (is_task_new) {
		ks_protobuf_bytes(out, PF_OWN_MESSAGE_COMM, record->comm->text, record->comm->size);
		ks_protobuf_integer(out, PF_OWN_MESSAGE_PID, (uint32_t)record->pid);
	}
	if (flags)
		ks_protobuf_integer(out, PF_OWN_MESSAGE_FLAGS, flags);
	if (callstack)
		ks_protobuf_integer(out, PF_OWN_MESSAGE_CALLSTACK, callstack);
	if (encoding->number == PF_EVENT_GENERIC) {
		ks_buffer_append(out, encoding->name.data, encoding->name.size);
		for (size_t i = 0; i < count; i++)
			put_generic(out, &encoding->fields[i], record);
	} else {
		for (size_t i = 0; i < count; i++)
			put_typed(out, &encoding->fields[i], record);
	}
	ks_protobuf_end(out, message);
	ks_protobuf_end(out, event);
}

/* The address serves as the id of the interned name. */
static void put_symbol(struct ks_buffer *out, struct ks_frame frame, const struct ks_symbol *symbol)
{
	size_t packet = ks_packet_begin(out, KS_SEQUENCE_EVENTS);
	size_t interned = ks_protobuf_begin(out, PF_PACKET_INTERNED);
	size_t entry = ks_protobuf_begin(out, PF_INTERNED_KERNEL_SYMBOL);

	ks_protobuf_integer(out, PF_STRING_ID, frame.ip);
	ks_protobuf_string(out, PF_STRING_TEXT, symbol->name);
	ks_protobuf_integer(out, PF_OWN_SYMBOL_START, symbol->start + frame.map->bias);
	ks_protobuf_integer(out, PF_OWN_SYMBOL_END, symbol->end + frame.map->bias);
	ks_protobuf_end(out, entry);
	ks_protobuf_end(out, interned);
	ks_protobuf_end(out, packet);
}

struct ks_error *ks_event_name_addresses(const struct ks_event_encoding *encoding,
					 const struct ks_record *record, struct ks_table *named,
					 struct ks_buffer *out)
{
	for (size_t i = 0; i < encoding->type->field_count; i++) {
		struct ks_frame frame = { .map = encoding->type->input->kernel_map };
		const struct ks_symbol *symbol;

		if (!encoding->fields[i].is_address)
			continue;
		frame.ip = ks_field_integer(encoding->fields[i].field, record->payload);
		if (!frame.ip || ks_table_find(named, frame.ip) ||
		    !(symbol = ks_frame_symbol(frame)))
			continue;
		if (named->count < MAX_NAMED_ADDRESSES)
			KS_TRY_ALLOC(ks_table_set(named, frame.ip, (void *)symbol));
		put_symbol(out, frame, symbol);
	}
	return NULL;
}
