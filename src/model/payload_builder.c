#include "kstrace/model/payload_builder.h"

void ks_payload_builder_deinit(struct ks_payload_builder *builder)
{
	ks_buffer_deinit(&builder->bytes);
}

static uint8_t *at(const struct ks_payload_builder *builder, size_t offset)
{
	return (uint8_t *)builder->bytes.data + offset;
}

static void store_element(struct ks_payload_builder *builder, const struct ks_field *field,
			  uint8_t *place, uint64_t value)
{
	size_t size = field->element_size;

	if (ks_low_bytes(value, size) != value && (uint64_t)ks_sign_extend(value, size) != value)
		builder->misfit = field;
	ks_store(place, value, size, field->swap);
}

void ks_payload_set_integer(struct ks_payload_builder *builder, const struct ks_field *field,
			    uint64_t value)
{
	if (field->kind != KS_FIELD_INTEGER)
		builder->misfit = field;
	else if (!builder->bytes.failed)
		store_element(builder, field, at(builder, field->offset), value);
}

void ks_payload_begin(struct ks_payload_builder *builder, const struct ks_event_type *type,
		      int32_t tid)
{
	builder->type = type;
	builder->misfit = NULL;
	builder->bytes.size = 0;
	ks_buffer_fill(&builder->bytes, 0, type->least_size);
	if (type->id && type->common_field_count &&
	    strcmp(type->common_fields[0].name, "common_type") == 0)
		ks_payload_set_integer(builder, &type->common_fields[0], type->id);
	if (type->common_pid)
		ks_payload_set_integer(builder, type->common_pid, (uint64_t)tid);
}

/* Adds zeroes from `start` on, which lies at or after the payload's end. */
static uint8_t *extend(struct ks_payload_builder *builder, size_t start, size_t size)
{
	ks_buffer_fill(&builder->bytes, 0, start + size - builder->bytes.size);
	return builder->bytes.failed ? NULL : at(builder, start);
}

/* The zeroed place for the field's content; NULL if there is none of that size. */
static uint8_t *make_room(struct ks_payload_builder *builder, const struct ks_field *field,
			  size_t size)
{
	size_t end = builder->bytes.size;
	size_t origin = field->place == KS_PLACE_REL_LOC ? field->offset + field->size : 0;

	if (builder->bytes.failed)
		return NULL;
	if (field->place == KS_PLACE_FIXED) {
		if (size <= field->size)
			return at(builder, field->offset);
	} else if (field->place == KS_PLACE_TRAILING) {
		if (field->offset == end && size <= UINT32_MAX - end)
			return extend(builder, end, size);
		/* A format may let it overlap the fixed fields, whose bytes it then repeats. */
		if (field->offset < end && !builder->type->has_dynamic_fields &&
		    size <= UINT32_MAX - end)
			return extend(builder, end, KS_MAX(field->offset + size, end) - end)
				       ? at(builder, field->offset)
				       : NULL;
	} else if (size <= UINT16_MAX && end - origin <= UINT16_MAX) {
		ks_store(at(builder, field->offset), size << 16 | (end - origin), field->size,
			 field->swap);
		return extend(builder, end, size);
	}
	builder->misfit = field;
	return NULL;
}

void ks_payload_set_bytes(struct ks_payload_builder *builder, const struct ks_field *field,
			  const void *bytes, size_t size)
{
	bool has_nul = field->kind == KS_FIELD_TEXT && field->place != KS_PLACE_FIXED;
	uint8_t *place;

	if (field->kind != KS_FIELD_TEXT && field->kind != KS_FIELD_BYTES)
		builder->misfit = field;
	else if ((place = make_room(builder, field, size + has_nul)) && size)
		memcpy(place, bytes, size);
}

void ks_payload_set_raw(struct ks_payload_builder *builder, const struct ks_field *field,
			const void *bytes, size_t size)
{
	uint8_t *place = make_room(builder, field, size);

	if (place && size)
		memcpy(place, bytes, size);
}

void ks_payload_add_bits(struct ks_payload_builder *builder, const struct ks_field *field,
			 size_t offset, size_t size, uint64_t bits)
{
	uint8_t *place;

	if (builder->bytes.failed)
		return;
	place = at(builder, field->offset + offset);
	ks_store(place, ks_load(place, size, field->swap) | bits, size, field->swap);
}

void ks_payload_set_array(struct ks_payload_builder *builder, const struct ks_field *field,
			  const uint64_t *values, size_t count)
{
	uint8_t *place;

	if (field->kind != KS_FIELD_ARRAY && field->kind != KS_FIELD_BYTES) {
		builder->misfit = field;
		return;
	}
	place = make_room(builder, field, count * field->element_size);
	for (size_t i = 0; place && i < count; i++)
		store_element(builder, field, place + i * field->element_size, values[i]);
	if (field->counted_by)
		ks_payload_set_integer(builder, field->counted_by, count);
}

struct ks_error *ks_payload_finish(struct ks_payload_builder *builder, struct ks_arena *arena,
				   struct ks_record *record)
{
	const struct ks_field *misfit = builder->misfit;
	const struct ks_buffer *bytes = &builder->bytes;

	KS_TRY(ks_buffer_check(bytes));
	if (misfit)
		return ks_error_input("a value does not fit the field %s (%s) of %s", misfit->name,
				      misfit->c_type, builder->type->full_name);
	KS_TRY_ALLOC(record->payload = ks_arena_copy(arena, bytes->data, bytes->size));
	record->kind = KS_RECORD_EVENT;
	record->type = builder->type;
	record->size = (uint32_t)bytes->size;
	return NULL;
}
