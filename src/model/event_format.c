/* From a kernel's format file to an event type. */
#include <event-parse.h>

#include "kstrace/base/buffer.h"
#include "kstrace/base/text.h"
#include "kstrace/model/event_type.h"
#include "kstrace/model/tep.h"

#define MAX_FIELDS 1024
#define MAX_FIELD_END (1 << 24)

static bool is_integer_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool has_word(const char *c_type, const char *word)
{
	static const char separators[] = " []*";

	for (const char *rest = c_type; *rest; rest += strspn(rest, separators)) {
		size_t size = strcspn(rest, separators);

		if (size == strlen(word) && memcmp(rest, word, size) == 0)
			return true;
		rest += size;
	}
	return false;
}

/* The size of an array's elements going by their type's name; 0 if the name is unknown. */
static uint32_t element_size_by_name(const char *c_type, uint32_t long_size)
{
	static const struct {
		const char *words[12];
		uint32_t size;
	} sizes[] = {
		{ { "char", "bool", "u8", "s8", "__u8", "__s8", "uint8_t", "int8_t" }, 1 },
		{ { "short", "u16", "s16", "__u16", "__s16", "uint16_t", "int16_t", "__le16",
		    "__be16" },
		  2 },
		{ { "u64", "s64", "__u64", "__s64", "uint64_t", "int64_t", "__le64", "__be64" },
		  8 },
		{ { "int", "unsigned", "u32", "s32", "__u32", "__s32", "uint32_t", "int32_t",
		    "__le32", "__be32", "pid_t" },
		  4 },
	};

	if (strstr(c_type, "long long") && !strchr(c_type, '*'))
		return 8;
	if (strchr(c_type, '*') || has_word(c_type, "long") || has_word(c_type, "size_t"))
		return long_size;
	for (size_t i = 0; i < KS_COUNT(sizes); i++)
		for (const char *const *word = sizes[i].words; *word; word++)
			if (has_word(c_type, *word))
				return sizes[i].size;
	return 0;
}

static enum ks_field_place place_of(const struct tep_format_field *parsed)
{
	if (ks_text_starts_with(parsed->type, "__rel_loc"))
		return KS_PLACE_REL_LOC;
	if (ks_text_starts_with(parsed->type, "__data_loc"))
		return KS_PLACE_DATA_LOC;
	return parsed->size ? KS_PLACE_FIXED : KS_PLACE_TRAILING;
}

static uint32_t array_element_size(const struct tep_format_field *parsed, uint32_t long_size)
{
	uint32_t size = element_size_by_name(parsed->type, long_size);

	if (place_of(parsed) != KS_PLACE_FIXED)
		return size;
	if (!size && parsed->arraylen)
		size = (uint32_t)parsed->size / parsed->arraylen;
	return is_integer_size(size) && parsed->size % size == 0 ? size : 0;
}

static void classify(struct ks_field *field, const struct tep_format_field *parsed,
		     uint32_t long_size)
{
	const char *c_type = parsed->type;
	bool is_array = field->place != KS_PLACE_FIXED || (parsed->flags & TEP_FIELD_IS_ARRAY);
	bool is_pointer = strchr(c_type, '*');
	uint32_t size = is_array ? array_element_size(parsed, long_size) : field->size;

	field->kind = KS_FIELD_BYTES;
	field->element_size = 1;
	if (!is_integer_size(size) ||
	    (!is_pointer && (has_word(c_type, "struct") || has_word(c_type, "union"))))
		return;
	if (!is_array || size > 1 || has_word(c_type, "bool")) {
		field->kind = is_array ? KS_FIELD_ARRAY : KS_FIELD_INTEGER;
		field->element_size = size;
	} else if (has_word(c_type, "char") && !has_word(c_type, "unsigned") &&
		   !has_word(c_type, "signed")) {
		field->kind = KS_FIELD_TEXT;
	}
}

static struct ks_error *convert_field(struct ks_event_type *type, struct ks_field *field,
				      const struct tep_format_field *parsed, struct ks_arena *arena)
{
	if (!parsed->name || !parsed->type)
		return ks_error_input("a field has no name");
	if (parsed->offset < 0 || parsed->size < 0 || parsed->size > MAX_FIELD_END ||
	    parsed->offset > MAX_FIELD_END - parsed->size)
		return ks_error_input("field %s has an impossible offset or size", parsed->name);
	*field = (struct ks_field){
		.name = ks_arena_string(arena, parsed->name, strlen(parsed->name)),
		.c_type = ks_arena_string(arena, parsed->type, strlen(parsed->type)),
		.offset = (uint32_t)parsed->offset,
		.size = (uint32_t)parsed->size,
		.place = place_of(parsed),
		.is_signed = parsed->flags & TEP_FIELD_IS_SIGNED,
		.swap = ks_input_swaps(type->input),
	};
	KS_TRY_ALLOC(field->name && field->c_type);
	classify(field, parsed, type->input->long_size);
	if (field->place == KS_PLACE_DATA_LOC || field->place == KS_PLACE_REL_LOC) {
		if (field->size != 2 && field->size != 4)
			return ks_error_input("dynamic field %s has %u bytes", field->name,
					      field->size);
		type->has_dynamic_fields = true;
	}
	/* A stack declares eight callers and holds as many as it has. */
	if (type->stack_kind && field->kind == KS_FIELD_ARRAY) {
		field->place = KS_PLACE_TRAILING;
		field->size = 0;
	}
	type->least_size = KS_MAX(type->least_size, field->offset + field->size);
	return NULL;
}

static struct ks_error *convert_fields(struct ks_event_type *type,
				       const struct tep_format_field *parsed,
				       struct ks_field **fields, size_t *count,
				       struct ks_arena *arena)
{
	for (const struct tep_format_field *field = parsed; field; field = field->next)
		++*count;
	if (*count > MAX_FIELDS)
		return ks_error_input("it has more than %d fields", MAX_FIELDS);
	KS_TRY_ALLOC(*fields = ks_arena_alloc(arena, *count * sizeof(**fields)));
	for (size_t i = 0; parsed; parsed = parsed->next)
		KS_TRY(convert_field(type, &(*fields)[i++], parsed, arena));
	return NULL;
}

static enum ks_stack_kind stack_kind_of(const struct ks_event_type *type)
{
	if (strcmp(type->full_name, "ftrace:kernel_stack") == 0)
		return KS_STACK_KERNEL;
	return strcmp(type->full_name, "ftrace:user_stack") == 0 ? KS_STACK_USER : KS_STACK_NONE;
}

static struct ks_error *convert_event(struct ks_event_type *type, const struct tep_event *event,
				      struct ks_arena *arena)
{
	struct ks_field *common = NULL;
	struct ks_field *fields = NULL;

	type->id = (uint32_t)event->id;
	KS_TRY(ks_event_type_set_names(type, event->system, event->name, arena));
	type->stack_kind = stack_kind_of(type);
	KS_TRY(convert_fields(type, event->format.common_fields, &common, &type->common_field_count,
			      arena));
	if (type->has_dynamic_fields)
		return ks_error_input("a common field is dynamic");
	KS_TRY(convert_fields(type, event->format.fields, &fields, &type->field_count, arena));
	type->common_fields = common;
	type->fields = fields;
	type->common_pid = ks_event_type_field_of_kind(type, "common_pid", KS_FIELD_INTEGER);
	for (size_t i = 0; type->stack_kind == KS_STACK_KERNEL && i < type->field_count; i++)
		if (fields[i].place == KS_PLACE_TRAILING)
			fields[i].counted_by =
				ks_event_type_field_of_kind(type, "size", KS_FIELD_INTEGER);
	return NULL;
}

/*
 * The library gets the fields with an empty print format. The real one is most of the cost and of
 * the risk of parsing, and few runs need it: see printer.h.
 */
static struct ks_error *parse_fields(struct ks_event_type *type, const char *system,
				     struct ks_arena *arena)
{
	const char *text = type->format_text;
	const char *print_format = strstr(text, "\nprint fmt:");
	KS_AUTOBUFFER fields = { 0 };
	struct tep_event *event = NULL;
	struct tep_handle *tep;
	struct ks_error *error;
	enum tep_errno status;

	if (!print_format)
		return ks_error_input("its list of fields has no end");
	ks_buffer_append(&fields, text, (size_t)(print_format - text));
	ks_buffer_puts(&fields, "\nprint fmt: \"\"\n");
	KS_TRY(ks_buffer_check(&fields));
	KS_TRY_ALLOC(tep = ks_tep_create(type->input));
	ks_tep_lock();
	status = tep_parse_format(tep, &event, fields.data, fields.size, system);
	ks_tep_unlock();
	if (status == TEP_ERRNO__SUCCESS)
		error = convert_event(type, event, arena);
	else
		error = ks_error_input("its name, id or fields cannot be parsed");
	tep_free(tep);
	return error;
}

struct ks_error *ks_event_type_parse(struct ks_event_type *type, const struct ks_input *input,
				     const char *system, struct ks_bytes format_text,
				     struct ks_arena *arena)
{
	char *text = ks_arena_string(arena, format_text.data, format_text.size);
	const char *name;

	KS_TRY_ALLOC(text);
	*type = (struct ks_event_type){ .is_tracepoint = true,
					.format_text = text,
					.input = input };
	name = ks_text_starts_with(text, "name: ") ? text + strlen("name: ") : "?";
	return ks_error_wrap(parse_fields(type, system, arena), "the format of %s:%.*s", system,
			     (int)KS_MIN(strcspn(name, "\n"), 64), name);
}
