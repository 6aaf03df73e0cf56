#include "kstrace/model/event_type.h"

#include <stdio.h>

#include "kstrace/base/notes.h"
#include "kstrace/base/text.h"
#include "kstrace/model/flags.h"
#include "kstrace/model/input.h"

static char *join(struct ks_arena *arena, const char *system, const char *joint, const char *name)
{
	size_t size = strlen(system) + strlen(joint) + strlen(name) + 1;
	char *joined = ks_arena_alloc(arena, size);

	if (joined)
		snprintf(joined, size, "%s%s%s", system, *system ? joint : "", name);
	return joined;
}

struct ks_error *ks_event_type_set_names(struct ks_event_type *type, const char *system,
					 const char *name, struct ks_arena *arena)
{
	char *handler_name = join(arena, system, "__", name);

	type->system = ks_arena_string(arena, system, strlen(system));
	type->name = ks_arena_string(arena, name, strlen(name));
	type->full_name = join(arena, system, ":", name);
	KS_TRY_ALLOC(handler_name && type->system && type->name && type->full_name);
	ks_text_make_identifier(handler_name);
	type->handler_name = handler_name;
	return NULL;
}

static const struct ks_field *find_field(const struct ks_field *fields, size_t count,
					 const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(fields[i].name, name) == 0)
			return &fields[i];
	return NULL;
}

static bool is_flag(const struct ks_event_type *type, const struct ks_field *field)
{
	return field->mask ||
	       (ks_has_flags(type->common_fields, type->common_field_count) &&
		(field == &type->common_fields[1] || field == &type->common_fields[2]));
}

static void warn_of_flag_in(const struct ks_input *input, const struct ks_event_type *type,
			    const struct ks_field *field)
{
	if (input->flags == KS_FLAGS_AND_PREEMPT_COUNT)
		return;
	if (input->flags == KS_FLAGS_NONE)
		ks_notes_add(input->notes, KS_NOTE_WARNING,
			     "%s has no flags, so %s is 0 or inferred", input->path, field->name);
	else if (field->offset == KS_PREEMPT_COUNT_OFFSET)
		ks_notes_add(input->notes, KS_NOTE_WARNING, "%s has no preempt counts, so %s is 0",
			     input->path, field->name);
	else if (input->flags == KS_FLAGS_OF_WAKINGS && strcmp(type->name, "sched_waking") != 0)
		ks_notes_add(input->notes, KS_NOTE_WARNING,
			     "%s has flags only in sched_waking, so %s is 0 in other events",
			     input->path, field->name);
}

void ks_warn_of_unrecorded_flag(const struct ks_event_type *type, const struct ks_field *field)
{
	if (!field || !type->input || !is_flag(type, field))
		return;
	/* A span's type belongs to the first input, but its events come from all. */
	for (const struct ks_input *input = type->input; input;
	     input = type->is_span ? input->next : NULL)
		warn_of_flag_in(input, type, field);
}

static const struct ks_field *find_any_field(const struct ks_event_type *type, const char *name)
{
	const struct ks_field *field = find_field(type->fields, type->field_count, name);

	if (!field)
		field = find_field(type->common_fields, type->common_field_count, name);
	if (!field && ks_has_flags(type->common_fields, type->common_field_count))
		field = find_field(ks_flag_fields, KS_FLAG_FIELDS, name);
	return field;
}

const struct ks_field *ks_event_type_field(const struct ks_event_type *type, const char *name)
{
	const struct ks_field *field = find_any_field(type, name);

	ks_warn_of_unrecorded_flag(type, field);
	return field;
}

const struct ks_field *ks_event_type_field_of_kind(const struct ks_event_type *type,
						   const char *name, enum ks_field_kind kind)
{
	const struct ks_field *field = find_any_field(type, name);

	return field && field->kind == kind ? field : NULL;
}

static bool field_is_like(const struct ks_field *a, const struct ks_field *b)
{
	return strcmp(a->name, b->name) == 0 && a->kind == b->kind && a->place == b->place &&
	       a->is_binary == b->is_binary && a->size == b->size &&
	       a->element_size == b->element_size &&
	       (a->is_signed == b->is_signed || a->kind == KS_FIELD_TEXT);
}

bool ks_event_type_is_like(const struct ks_event_type *a, const struct ks_event_type *b)
{
	if (strcmp(a->full_name, b->full_name) != 0 || a->field_count != b->field_count)
		return false;
	for (size_t i = 0; i < a->field_count; i++)
		if (!field_is_like(&a->fields[i], &b->fields[i]))
			return false;
	return true;
}

size_t ks_event_type_used_size(const struct ks_event_type *type, const uint8_t *payload,
			       size_t size)
{
	size_t used = type->least_size;

	for (size_t i = 0; i < type->field_count; i++) {
		struct ks_bytes bytes;

		if (type->fields[i].place == KS_PLACE_FIXED)
			continue;
		bytes = ks_field_locate(&type->fields[i], payload, size);
		if (!bytes.data)
			return SIZE_MAX;
		used = KS_MAX(used, (size_t)(bytes.data - payload) + bytes.size);
	}
	return used;
}
