#include "stream/spans/types.h"

#include <fnmatch.h>

#include "stream/spans/kinds.h"

static const struct ks_span_kind *const kinds[KS_SPAN_KINDS] = {
	&ks_thread_spans,   &ks_syscall_spans,	&ks_irq_spans,		 &ks_softirq_spans,
	&ks_function_spans, &ks_marker_spans,	&ks_block_spans,	 &ks_lock_spans,
	&ks_work_spans,	    &ks_cpu_idle_spans, &ks_cpu_frequency_spans,
};

/* As in a trace.dat that kstrace wrote with its spans. */
static bool is_recorded(const struct ks_catalog *catalog, const struct ks_span_kind *kind)
{
	for (size_t i = 0; i < catalog->types.count; i++) {
		const struct ks_event_type *type = catalog->types.items[i];

		if (strcmp(type->system, KS_SPAN_SYSTEM) == 0 &&
		    strcmp(type->name, kind->name) == 0)
			return true;
	}
	return false;
}

static struct ks_error *add_type(struct ks_catalog *catalog, const struct ks_input *input,
				 const struct ks_span_kind *kind)
{
	struct ks_field_description fields[KS_SPAN_COMMON_FIELDS + KS_SPAN_VALUES] = {
		[KS_SPAN_START] = { "start", KS_S64, 0 },
		[KS_SPAN_DURATION] = { "duration", KS_S64, 0 },
		[KS_SPAN_COMPLETE] = { "complete", KS_U8, 0 },
		[KS_SPAN_HAS_START] = { "has_start", KS_U8, 0 },
		[KS_SPAN_HAS_END] = { "has_end", KS_U8, 0 },
	};
	struct ks_type_description description = {
		.input = input,
		.system = KS_SPAN_SYSTEM,
		.name = kind->name,
		.fields = fields,
		.field_count = KS_SPAN_COMMON_FIELDS + kind->field_count,
	};
	const struct ks_event_type *type;

	memcpy(fields + KS_SPAN_COMMON_FIELDS, kind->fields, kind->field_count * sizeof(fields[0]));
	KS_TRY(ks_build_event_type(catalog, &description, &type));
	catalog->types.items[type->index]->is_span = true;
	return NULL;
}

struct ks_error *ks_span_types_add(struct ks_catalog *catalog, const struct ks_input *input)
{
	for (size_t i = 0; i < KS_SPAN_KINDS; i++)
		if (!is_recorded(catalog, kinds[i]))
			KS_TRY(add_type(catalog, input, kinds[i]));
	return NULL;
}

const struct ks_span_kind *ks_span_kind_of(const struct ks_event_type *span_type)
{
	size_t i = 0;

	while (i + 1 < KS_SPAN_KINDS && strcmp(kinds[i]->name, span_type->name) != 0)
		i++;
	return kinds[i];
}

const char *ks_span_word(const struct ks_event_type *type, const struct ks_field *field,
			 size_t index)
{
	const struct ks_span_kind *kind = type->is_span ? ks_span_kind_of(type) : NULL;

	for (size_t i = 0; kind && kind->word && i < kind->field_count; i++)
		if (field == &type->fields[KS_SPAN_COMMON_FIELDS + i])
			return kind->word(i, index);
	return NULL;
}

const struct ks_ingredient *ks_ingredient_named(const struct ks_span_kind *kind,
						const char *full_name)
{
	for (const struct ks_ingredient *each = kind->ingredients; each->events; each++)
		if ((each->events[0] == full_name[0] || each->events[0] == '*') &&
		    fnmatch(each->events, full_name, 0) == 0)
			return each;
	return NULL;
}

const char *ks_ingredient_bind(const struct ks_ingredient *ingredient,
			       const struct ks_event_type *type,
			       const struct ks_field *fields[KS_INGREDIENT_FIELDS])
{
	for (size_t i = 0; i < KS_INGREDIENT_FIELDS && ingredient->fields[i]; i++) {
		const char *name = ingredient->fields[i];
		bool is_optional = *name == '?';
		bool is_text = name[is_optional] == '$';

		fields[i] = ks_event_type_field_of_kind(type, name + is_optional + is_text,
							is_text ? KS_FIELD_TEXT : KS_FIELD_INTEGER);
		if (!fields[i] && !is_optional)
			return name + is_text;
	}
	return NULL;
}
