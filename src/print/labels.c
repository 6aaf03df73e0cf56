#include "kstrace/print/labels.h"

#include <errno.h>

#include "kstrace/base/memo.h"
#include "kstrace/model/dso.h"
#include "kstrace/print/errnos.h"
#include "kstrace/print/syscalls.h"
#include "kstrace/model/payload_builder.h"
#include "print/label_pieces.h"
#include "print/render.h"

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

static bool is_syscall_number(const struct ks_event_type *type, const struct ks_field *field)
{
	if (strcmp(type->system, "raw_syscalls") == 0)
		return strcmp(field->name, "id") == 0;
	/* It was "nr" before Linux 4.6. An argument may be called that too, but is never first. */
	return strcmp(type->system, "syscalls") == 0 && field == type->fields &&
	       is_among(field->name, (const char *const[]){ "__syscall_nr", "nr", NULL });
}

/* Nothing but its name tells that a field holds a result by the kernel's convention. */
static bool is_result(const struct ks_field *field)
{
	static const char *const names[] = { "ret",    "retval", "rc",	  "res",
					     "result", "err",	 "error", NULL };

	return field->is_signed && field->size > 1 && is_among(field->name, names);
}

/* The kernel's own text has a function for these, but their formats have, or had, %lx. */
static bool is_code_address(const struct ks_event_type *type, const struct ks_field *field)
{
	static const char *const anywhere[] = { "__probe_ip", "__probe_func", "__probe_ret_ip",
						"call_site", NULL };
	static const char *const in_ftrace[] = { "ip", "parent_ip", "func", NULL };

	return is_among(field->name, anywhere) ||
	       (strcmp(type->system, "ftrace") == 0 && is_among(field->name, in_ftrace));
}

/* libseccomp searches its whole list for each number. */
static struct ks_error *list_syscalls(const void *architecture, struct ks_arena *arena,
				      const void **made)
{
	const char **names = ks_arena_zalloc(arena, KS_LISTED_SYSCALLS * sizeof(*names));

	KS_TRY_ALLOC(*made = names);
	for (int number = 0; number < KS_LISTED_SYSCALLS; number++) {
		KS_AUTOFREE char *name = NULL;

		errno = 0;
		name = ks_syscall_name(architecture, number);
		KS_TRY_ALLOC(name || errno != ENOMEM);
		KS_TRY_ALLOC(!name || (names[number] = ks_arena_string(arena, name, strlen(name))));
	}
	return NULL;
}

static struct ks_error *init_labeler(struct ks_labeler *labeler, const struct ks_field *field,
				     struct ks_arena *arena)
{
	const struct ks_event_type *type = labeler->type;
	const struct ks_input *input = type->input;
	const void *syscalls;

	if (field->kind != KS_FIELD_INTEGER)
		return NULL;
	KS_TRY(ks_choose_label_pieces(labeler, field, arena));
	if (labeler->field_count)
		return NULL;
	if (is_syscall_number(type, field)) {
		KS_TRY(ks_memo_get(input->memo, &input->architecture, list_syscalls,
				   input->architecture, &syscalls));
		labeler->syscalls = syscalls;
		labeler->source = KS_LABEL_FROM_SYSCALLS;
	} else if (is_result(field)) {
		labeler->source = KS_LABEL_FROM_ERRNOS;
	} else if (is_code_address(type, field)) {
		labeler->source = KS_LABEL_FROM_FUNCTIONS;
	} else {
		return NULL;
	}
	labeler->fields[labeler->field_count++] = field;
	return NULL;
}

static struct ks_error *make_labelers(const void *subject, struct ks_arena *arena,
				      const void **made)
{
	const struct ks_event_type *type = subject;
	struct ks_labeler *labelers = ks_arena_zalloc(arena, type->field_count * sizeof(*labelers));

	KS_TRY_ALLOC(*made = labelers);
	for (size_t i = 0; i < type->field_count; i++) {
		labelers[i].type = type;
		KS_TRY(init_labeler(&labelers[i], &type->fields[i], arena));
	}
	return NULL;
}

struct ks_error *ks_labeler_find(const struct ks_event_type *type, const struct ks_field *field,
				 const struct ks_labeler **found)
{
	const struct ks_labeler *labeler;
	const void *labelers;

	*found = NULL;
	if (!ks_event_type_owns(type, field))
		return NULL;
	KS_TRY(ks_memo_get(type->input->memo, &type->fields, make_labelers, type, &labelers));
	labeler = (const struct ks_labeler *)labelers + (field - type->fields);
	*found = labeler->field_count ? labeler : NULL;
	return NULL;
}

static void trim_spaces(struct ks_buffer *out, size_t start)
{
	size_t first = start;

	while (out->size > start && out->data[out->size - 1] == ' ')
		out->size--;
	while (first < out->size && out->data[first] == ' ')
		first++;
	if (first > start)
		memmove(out->data + start, out->data + first, out->size - first);
	out->size -= first - start;
}

static bool append_pieces(const struct ks_labeler *labeler, const uint8_t *payload,
			  struct ks_buffer *out)
{
	struct ks_record record = { .type = labeler->type,
				    .payload = payload,
				    .size = labeler->type->least_size };
	struct ks_rendering rendering = { .state.record = &record,
					  .out = out,
					  .strings = labeler->strings };
	size_t start = out->size;

	for (size_t i = 0; i < labeler->piece_count; i++) {
		ks_buffer_append(out, labeler->pieces[i].literal.data,
				 labeler->pieces[i].literal.size);
		ks_render_value(&labeler->pieces[i], &rendering);
	}
	if (rendering.state.failed)
		out->size = start;
	trim_spaces(out, start);
	return !rendering.state.failed;
}

bool ks_labeler_append(const struct ks_labeler *labeler, const uint8_t *payload,
		       struct ks_buffer *out)
{
	const struct ks_input *input = labeler->type->input;
	uint64_t value = ks_field_integer(labeler->fields[0], payload);
	KS_AUTOFREE char *unlisted = NULL;
	const struct ks_symbol *symbol;
	const char *name;

	switch (labeler->source) {
	case KS_LABEL_FROM_FORMAT:
		return append_pieces(labeler, payload, out);
	case KS_LABEL_FROM_SYSCALLS:
		if (value < KS_LISTED_SYSCALLS)
			name = labeler->syscalls[value];
		else
			name = unlisted = ks_syscall_name(input->architecture, (int64_t)value);
		break;
	case KS_LABEL_FROM_ERRNOS:
		name = ks_errno_name(input->architecture, (int64_t)-value);
		break;
	default:
		symbol = ks_frame_symbol(
			(struct ks_frame){ .ip = ks_low_bytes(value, labeler->fields[0]->size),
					   .map = input->kernel_map });
		name = symbol ? symbol->name : NULL;
	}
	if (name)
		ks_buffer_puts(out, name);
	return name;
}

size_t ks_labeler_fields(const struct ks_labeler *labeler, const struct ks_field *const **fields)
{
	*fields = labeler->fields;
	return labeler->field_count;
}

bool ks_labeler_reads_input(const struct ks_labeler *labeler)
{
	for (size_t i = 0; i < labeler->piece_count; i++)
		if (labeler->pieces[i].conversion.letter == 'p')
			return true;
	return labeler->strings || labeler->source == KS_LABEL_FROM_FUNCTIONS;
}

bool ks_labeler_append_for(const struct ks_labeler *labeler, const uint64_t *values,
			   struct ks_buffer *out)
{
	KS_AUTOFREE uint8_t *payload = calloc(1, labeler->type->least_size);

	out->failed |= !payload;
	for (size_t i = 0; payload && i < labeler->field_count; i++)
		ks_field_store(labeler->fields[i], payload, values[i]);
	return payload && ks_labeler_append(labeler, payload, out);
}
