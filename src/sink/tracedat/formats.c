#include "sink/tracedat/formats.h"

#define PRINT_LABEL "\nprint fmt: "

void ks_dat_formats_deinit(struct ks_dat_formats *formats)
{
	free(formats->used.items);
}

static bool is_free(const struct ks_dat_formats *formats, uint32_t id)
{
	return id != KS_NO_KERNEL_ID && id < KS_KERNEL_IDS &&
	       !(formats->taken_ids[id / 8] >> id % 8 & 1);
}

/* trace-cmd takes the id after user_stack's for blktrace's, whatever the file says. */
static bool take_for(struct ks_dat_formats *formats, const struct ks_event_type *type, uint32_t id)
{
	uint32_t last = id + (type->stack_kind == KS_STACK_USER);

	if (!is_free(formats, id) || !is_free(formats, last))
		return false;
	formats->taken_ids[id / 8] |= (uint8_t)(1U << id % 8);
	formats->taken_ids[last / 8] |= (uint8_t)(1U << last % 8);
	return true;
}

/* Text from the id on, since two files of one kernel may number their events differently. */
static const char *after_id(const struct ks_event_type *type)
{
	return strstr(type->format_text, "\nformat:\n");
}

struct ks_error *ks_dat_formats_add(struct ks_dat_formats *formats,
				    const struct ks_event_type *type, uint16_t *id)
{
	uint32_t chosen = type->id;

	for (size_t i = 0; formats->catalog->inputs.count > 1 && i < formats->used.count; i++) {
		const struct ks_event_type *other = formats->used.items[i].type;

		if (strcmp(other->full_name, type->full_name) == 0 &&
		    strcmp(after_id(other), after_id(type)) == 0) {
			*id = formats->used.items[i].id;
			return NULL;
		}
	}
	if (!type->common_field_count || type->common_fields[0].offset ||
	    type->common_fields[0].size != 2)
		return ks_error_input("%s does not begin with its id, as events in a trace.dat do",
				      type->full_name);
	if (!type->common_pid)
		return ks_error_input("%s has no common_pid, which events in a trace.dat need",
				      type->full_name);
	while (!take_for(formats, type, chosen)) {
		if (++formats->new_ids >= KS_KERNEL_IDS)
			return ks_error_input("a trace.dat holds at most %d types of events",
					      KS_KERNEL_IDS - 1);
		chosen = KS_KERNEL_IDS - formats->new_ids;
	}
	*id = (uint16_t)chosen;
	KS_TRY_ALLOC(KS_PUSH(&formats->used, (struct ks_dat_format){ type, *id }));
	return NULL;
}

static const char *conversion_of(const struct ks_field *field)
{
	if (field->kind != KS_FIELD_INTEGER)
		return "%s";
	if (field->size == 8)
		return field->is_signed ? "%lld" : "%llu";
	return field->is_signed ? "%d" : "%u";
}

static void put_argument(struct ks_buffer *out, const struct ks_field *field)
{
	bool is_dynamic = field->place == KS_PLACE_DATA_LOC;
	const char *name = field->name;

	if (field->kind == KS_FIELD_INTEGER || field->kind == KS_FIELD_TEXT)
		ks_buffer_printf(out, is_dynamic ? ", __get_str(%s)" : ", REC->%s", name);
	else if (is_dynamic)
		ks_buffer_printf(
			out, ", __print_hex(__get_dynamic_array(%s), __get_dynamic_array_len(%s))",
			name, name);
	else
		ks_buffer_printf(out, ", __print_array(REC->%s, %u, %u)", name,
				 field->size / field->element_size, field->element_size);
}

/* For a type that kstrace built without one: trace-cmd would say that it failed to parse. */
static void put_print_format(struct ks_buffer *out, const struct ks_event_type *type)
{
	ks_buffer_puts(out, PRINT_LABEL "\"");
	for (size_t i = 0; i < type->field_count; i++)
		ks_buffer_printf(out, "%s%s=%s", i ? " " : "", type->fields[i].name,
				 conversion_of(&type->fields[i]));
	ks_buffer_putc(out, '"');
	for (size_t i = 0; i < type->field_count; i++)
		put_argument(out, &type->fields[i]);
	ks_buffer_putc(out, '\n');
}

static void put_format(const struct ks_dat_encoder *encoder, struct ks_buffer *out,
		       struct ks_dat_format format)
{
	const char *rest = after_id(format.type);
	const char *print = strstr(rest, PRINT_LABEL);
	KS_AUTOBUFFER text = { 0 };

	ks_buffer_printf(&text, "name: %s\nID: %u", format.type->name, format.id);
	if (print && strcmp(print, PRINT_LABEL "\n") == 0) {
		ks_buffer_append(&text, rest, (size_t)(print - rest));
		put_print_format(&text, format.type);
	} else {
		ks_buffer_puts(&text, rest);
	}
	ks_dat_put_sized(encoder, out, 8, &text);
}

static int by_system(const void *a, const void *b)
{
	const struct ks_dat_format *first = a;
	const struct ks_dat_format *second = b;
	int order = strcmp(first->type->system, second->type->system);

	return order ? order : first->id - second->id;
}

void ks_dat_formats_put(struct ks_dat_formats *formats, const struct ks_dat_encoder *encoder,
			struct ks_buffer *ftrace_section, struct ks_buffer *events_section)
{
	const struct ks_dat_format *used = formats->used.items;
	size_t count = formats->used.count;
	KS_AUTOBUFFER systems = { 0 };
	size_t system_count = 0;

	if (count)
		qsort(formats->used.items, count, sizeof(*used), by_system);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const char *system = used[first].type->system;
		struct ks_buffer *out = strcmp(system, "ftrace") == 0 ? ftrace_section : &systems;

		while (end < count && strcmp(used[end].type->system, system) == 0)
			end++;
		if (out == &systems) {
			ks_dat_put_string(out, system);
			system_count++;
		}
		ks_dat_put_number(encoder, out, end - first, 4);
		for (size_t i = first; i < end; i++)
			put_format(encoder, out, used[i]);
	}
	if (!ftrace_section->size)
		ks_dat_put_number(encoder, ftrace_section, 0, 4);
	ks_dat_put_number(encoder, events_section, system_count, 4);
	ks_buffer_append(events_section, systems.data, systems.size);
	events_section->failed |= systems.failed;
}
