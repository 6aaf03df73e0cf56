/* Makes event types of shapes, with the layouts and print formats of common events. */
#include <inttypes.h>

#include "source/perfetto/file.h"
#include "source/known_events/layouts.h"
#include "kstrace/base/name_list.h"

#define MAX_LISTED_NUMBERS 20

static bool is_text(const struct ks_slot *slot)
{
	return slot->place.description.element == KS_CHAR;
}

static const struct ks_field *field_for(const struct ks_event_type *type,
					const struct ks_slot *slot)
{
	const struct ks_field *field = ks_event_type_field(type, slot->place.description.name);

	if (!ks_event_type_owns(type, field))
		return NULL;
	if (is_text(slot))
		return field->kind == KS_FIELD_TEXT && (field->place != KS_PLACE_FIXED ||
							slot->longest < field->size)
			       ? field
			       : NULL;
	return field->kind == (slot->place.description.length ? KS_FIELD_ARRAY : KS_FIELD_INTEGER)
		       ? field
		       : NULL;
}

/* A field that the file lacks must not appear as 0. */
static bool has_same_fields(const struct ks_event_type *type, const struct ks_shape *shape)
{
	size_t count = 0;

	for (size_t i = 0; i < shape->slots.count; i++) {
		if (shape->slots.items[i].is_present && !field_for(type, &shape->slots.items[i]))
			return false;
		count += shape->slots.items[i].is_present;
	}
	return count == type->field_count;
}

/* NULL if none suits. Of sched_switch's layouts, the second has the states of old kernels. */
static struct ks_error *find_layout(const struct ks_input *input, const struct ks_shape *shape,
				    struct ks_catalog *trial, const struct ks_layout_row **found)
{
	const struct ks_layout_row *row = ks_next_layout(NULL, shape->name);

	if (row && shape->number == PF_EVENT_SCHED_SWITCH &&
	    ks_input_kernel_is_before(input, 4, 14))
		row = ks_next_layout(row, shape->name);
	for (; row; row = ks_next_layout(row, shape->name)) {
		const struct ks_event_type *type;

		if (!row->fields)
			continue;
		KS_TRY(ks_layout_build(row, trial, input, shape->system, shape->name, &type));
		if (has_same_fields(type, shape))
			break;
	}
	*found = row;
	return NULL;
}

static void put_print_format(const struct ks_shape *shape, struct ks_buffer *out)
{
	const struct ks_slot *end = shape->slots.items + shape->slots.count;

	ks_buffer_putc(out, '"');
	for (const struct ks_slot *slot = shape->slots.items; slot < end; slot++) {
		enum ks_element_type element = slot->place.description.element;
		const char *conversion = element == KS_S32 || element == KS_S64 ? "lld" : "llu";

		if (is_text(slot))
			conversion = "s";
		if (slot->place.coding == KS_PERFETTO_SYMBOL)
			conversion = "ps";
		if (slot->is_present)
			ks_buffer_printf(out, "%s%s=%%%s", out->size > 1 ? " " : "",
					 slot->place.description.name, conversion);
	}
	ks_buffer_putc(out, '"');
	for (const struct ks_slot *slot = shape->slots.items; slot < end; slot++)
		if (slot->is_present)
			ks_buffer_printf(out, is_text(slot) ? ", __get_str(%s)" : ", REC->%s",
					 slot->place.description.name);
}

static struct ks_error *build_plainly(struct ks_perfetto_file *file, struct ks_shape *shape)
{
	KS_AUTOFREE struct ks_field_description *fields =
		calloc(shape->slots.count + 1, sizeof(*fields));
	struct ks_type_description description = { file->input, shape->system, shape->name,
						   .fields = fields };
	KS_AUTOBUFFER format = { 0 };
	bool has_symbols = false;

	KS_TRY_ALLOC(fields);
	for (size_t i = 0; i < shape->slots.count; i++) {
		const struct ks_slot *slot = &shape->slots.items[i];

		if (slot->is_present)
			fields[description.field_count++] = slot->place.description;
		has_symbols |= slot->is_present && slot->place.coding == KS_PERFETTO_SYMBOL;
	}
	/* Only a print format can ask for a function's name. */
	if (has_symbols) {
		put_print_format(shape, &format);
		description.print_format = ks_buffer_string(&format);
	}
	KS_TRY(ks_buffer_check(&format));
	return ks_build_event_type(file->catalog, &description, &shape->type);
}

/* The recorder leaves out a marker's ip, which handlers expect, as it is always the same. */
static struct ks_error *restore_marker_address(struct ks_perfetto_file *file,
					       struct ks_shape *shape)
{
	static const char name[] = "tracing_mark_write";
	struct ks_slot *ip = shape->slots.items;

	if (shape->number != PF_EVENT_PRINT || ip->is_present)
		return NULL;
	ip->is_present = true;
	return ks_perfetto_symbols_make_up(&file->symbols,
					   (struct ks_bytes){ (const uint8_t *)name, strlen(name) },
					   &ip->fallback);
}

/* A generic event does not name its system, but often begins with it. */
static const char *find_system(const struct ks_shapes *shapes, const char *name)
{
	const struct ks_table *enabled = &shapes->system_by_name;
	const char *system = ks_table_find(enabled, ks_hash_bytes(name, strlen(name)));
	size_t size = strcspn(name, "_");

	if (system)
		return system;
	system = ks_table_find(enabled, ks_hash_bytes(name, size));
	return system && strncmp(system, name, size) == 0 ? system : ks_system_of_event(name);
}

static struct ks_error *build(struct ks_perfetto_file *file, struct ks_shape *shape,
			      struct ks_catalog *trial)
{
	const struct ks_layout_row *row;

	if (!shape->system)
		shape->system = find_system(&file->shapes, shape->name);
	KS_TRY(restore_marker_address(file, shape));
	KS_TRY(find_layout(file->input, shape, trial, &row));
	KS_TRY(row ? ks_layout_build(row, file->catalog, file->input, shape->system, shape->name,
				     &shape->type)
		   : build_plainly(file, shape));
	for (struct ks_slot *slot = shape->slots.items;
	     slot < shape->slots.items + shape->slots.count; slot++)
		slot->field = slot->is_present ? field_for(shape->type, slot) : NULL;
	return NULL;
}

/* The sink placed the fields in the same way. */
static struct ks_error *add_declared(struct ks_perfetto_file *file, struct ks_shape *shape)
{
	const struct ks_perfetto_message *message = ks_perfetto_message_numbered(shape->number);
	struct ks_bytes format = { (const uint8_t *)shape->format, strlen(shape->format) };
	const struct ks_event_type *type;

	KS_TRY(ks_catalog_add_format(file->catalog, file->input, shape->system, format, &type));
	for (size_t i = 0; i < type->field_count; i++) {
		const struct ks_field *field = &type->fields[i];
		const struct ks_perfetto_field *place =
			message ? ks_perfetto_place_of(message, field) : NULL;

		KS_TRY(ks_shape_add_slot(
			shape, (struct ks_perfetto_field){ .number = place ? place->number : 0,
							   .description.name = field->name }));
		shape->slots.items[i].field = field;
	}
	shape->type = type;
	return NULL;
}

static struct ks_error *add_type(struct ks_perfetto_file *file, struct ks_shape *shape,
				 struct ks_catalog *trial)
{
	KS_AUTO(ks_error) *error =
		shape->format ? add_declared(file, shape) : build(file, shape, trial);

	if (error && error->kind != KS_ERROR_INPUT)
		return KS_STEAL(error);
	if (error) {
		ks_notes_add(&file->catalog->notes,
			     shape->format ? KS_NOTE_DAMAGE : KS_NOTE_WARNING,
			     "%s: %" PRIu64 " events are skipped: %s", file->input->path,
			     shape->count, error->message);
		return NULL;
	}
	shape->flags = ks_event_type_field_of_kind(shape->type, "common_flags", KS_FIELD_INTEGER);
	shape->preempt_count =
		ks_event_type_field_of_kind(shape->type, "common_preempt_count", KS_FIELD_INTEGER);
	return NULL;
}

static struct ks_error *report_uncovered(struct ks_perfetto_file *file)
{
	KS_AUTONAMELIST numbers = { .limit = MAX_LISTED_NUMBERS };
	KS_AUTOBUFFER list = { 0 };
	uint64_t total = 0;

	for (size_t i = 0; i < file->shapes.all.count; i++) {
		const struct ks_shape *shape = file->shapes.all.items[i];

		if (shape->name || shape->format || !shape->count)
			continue;
		total += shape->count;
		ks_name_list_add(&numbers, "%" PRIu64 " of number %" PRIu32, shape->count,
				 shape->number);
	}
	ks_name_list_write(&numbers, &list);
	if (total)
		ks_notes_add(&file->catalog->notes, KS_NOTE_WARNING,
			     "%s: kstrace does not know the types of %" PRIu64
			     " events, and skips them: %s (see Perfetto's ftrace_event.proto)",
			     file->input->path, total, ks_buffer_string(&list));
	return ks_buffer_check(&list);
}

struct ks_error *ks_perfetto_add_types(struct ks_perfetto_file *file)
{
	KS_CLEANUP(ks_catalog_deinit) struct ks_catalog trial;

	ks_catalog_init(&trial);
	for (size_t i = 0; i < file->shapes.all.count; i++) {
		struct ks_shape *shape = file->shapes.all.items[i];

		if (shape->name || shape->format)
			KS_TRY(add_type(file, shape, &trial));
	}
	return report_uncovered(file);
}
