#include "stream/predicate.h"

#include "kstrace/model/counter_fields.h"
#include "kstrace/model/cpumask.h"
#include "kstrace/model/dso.h"
#include "kstrace/model/payload_builder.h"
#include "kstrace/print/label_lookup.h"
#include "stream/glob.h"

const struct ks_field ks_cpu_field = { .kind = KS_FIELD_INTEGER,
				       .element_size = 4,
				       .is_signed = true };
const struct ks_field ks_comm_field = { .kind = KS_FIELD_TEXT };

static const struct ks_field *find_field(const struct ks_event_type *type, const char *name)
{
	/* Not every type that is checked will be read, so this must not warn of missing flags. */
	const struct ks_field *field = ks_event_type_field_of_kind(type, name, KS_FIELD_INTEGER);

	if (field || (field = ks_event_type_field(type, name)))
		return field;
	if (!strcmp(name, "CPU") || !strcmp(name, "cpu") || !strcmp(name, "common_cpu"))
		return &ks_cpu_field;
	if (!strcmp(name, "COMM") || !strcmp(name, "comm") || !strcmp(name, "common_comm"))
		return &ks_comm_field;
	return type->is_tracepoint ? NULL : ks_counter_field(name);
}

static bool is_text_relation(enum ks_relation relation)
{
	return relation == KS_EQUAL || relation == KS_UNEQUAL || relation == KS_MATCHES_GLOB;
}

static bool is_named_function(const struct ks_comparison *comparison,
			      const struct ks_symbol *symbol, struct ks_range range)
{
	if (comparison->is_number)
		return comparison->number >= range.first && comparison->number <= range.last;
	return strcmp(symbol->name, comparison->value) == 0;
}

/* Several static functions can have one name. */
static struct ks_error *find_functions(struct ks_comparison *comparison,
				       const struct ks_map *kernel, ks_ranges *found)
{
	struct ks_dso *dso = kernel->dso;

	ks_dso_load(dso);
	for (size_t i = 0; i < dso->symbols.count; i++) {
		const struct ks_symbol *symbol = &dso->symbols.items[i];
		uint64_t end = i + 1 < dso->symbols.count ? KS_MIN(symbol->end, symbol[1].start)
							  : symbol->end;
		struct ks_range range = { symbol->start + kernel->bias, end - 1 + kernel->bias };

		if (end > symbol->start && is_named_function(comparison, symbol, range))
			KS_TRY_ALLOC(KS_PUSH(found, range));
	}
	return NULL;
}

static struct ks_error *bind_function(struct ks_predicate *predicate, const struct ks_input *input,
				      struct ks_arena *arena)
{
	KS_AUTORANGES found = { 0 };

	if (!ks_field_holds_address(predicate->field, input) || !input->kernel_map)
		return NULL;
	KS_TRY(find_functions(&predicate->comparison, input->kernel_map, &found));
	if (found.count)
		predicate->kind = KS_PREDICATE_RANGES;
	return ks_comparison_set_ranges(&predicate->comparison, &found, arena);
}

static void bind_cpus(struct ks_predicate *predicate)
{
	struct ks_comparison *comparison = &predicate->comparison;
	const struct ks_field *field = predicate->field;

	if (field->kind == KS_FIELD_INTEGER) {
		predicate->kind = KS_PREDICATE_RANGES;
		/* As in the kernel, one CPU never equals a set of several. */
		for (size_t i = 0;
		     comparison->relation != KS_SHARES_BITS && i < comparison->range_count; i++)
			if (comparison->ranges[i].first != comparison->ranges[0].first ||
			    comparison->ranges[i].last != comparison->ranges[0].first)
				comparison->range_count = 0;
	} else if (strstr(field->c_type, "cpumask_t") ||
		   (field->kind == KS_FIELD_ARRAY && strstr(field->c_type, "unsigned long[]"))) {
		predicate->kind = KS_PREDICATE_CPUMASK;
	}
}

static struct ks_error *bind_label(struct ks_predicate *predicate, const struct ks_event_type *type)
{
	struct ks_comparison *comparison = &predicate->comparison;
	bool is_equality = comparison->relation == KS_EQUAL || comparison->relation == KS_UNEQUAL;

	KS_TRY(ks_labeler_find(type, predicate->field, &predicate->labeler));
	if (!predicate->labeler)
		return NULL;
	if (comparison->relation == KS_SHARES_BITS) {
		comparison->number = ks_labeler_find_flag(predicate->labeler, comparison->value);
		predicate->kind = comparison->number ? KS_PREDICATE_FLAG : KS_PREDICATE_FALSE;
	} else if (is_equality && ks_labeler_find_value(predicate->labeler, comparison->value,
							&comparison->number)) {
		comparison->is_number = true;
		comparison->is_negative =
			predicate->field->is_signed && (int64_t)comparison->number < 0;
		predicate->kind = KS_PREDICATE_NUMBER;
	} else if (comparison->relation == KS_MATCHES_GLOB ||
		   (is_equality && ks_labeler_knows(predicate->labeler, comparison->value))) {
		predicate->kind = KS_PREDICATE_LABEL;
	}
	return NULL;
}

static struct ks_error *bind(struct ks_predicate *predicate, const struct ks_comparison *comparison,
			     const struct ks_event_type *type, struct ks_arena *arena)
{
	const struct ks_field *field = find_field(type, comparison->field_name);

	*predicate = (struct ks_predicate){ .field = field, .comparison = *comparison };
	if (!field)
		return NULL;
	if (comparison->is_function)
		return bind_function(predicate, type->input, arena);
	if (comparison->range_count) {
		if (field->kind != KS_FIELD_TEXT)
			bind_cpus(predicate);
	} else if (field->kind == KS_FIELD_INTEGER) {
		if (!comparison->is_number || comparison->relation == KS_MATCHES_GLOB)
			return bind_label(predicate, type);
		predicate->kind = KS_PREDICATE_NUMBER;
	}
	if (field->kind == KS_FIELD_TEXT && is_text_relation(comparison->relation))
		predicate->kind = KS_PREDICATE_TEXT;
	return NULL;
}

/* As in the kernel, -1 and 0xffffffff are one value to a field of 32 bits. */
static bool has_same_bits(const struct ks_comparison *comparison, const struct ks_field *field,
			  uint64_t value)
{
	uint64_t mask = ks_low_bytes(UINT64_MAX, field->element_size);
	uint64_t number = comparison->number;
	bool fits = comparison->is_negative ? ~number <= mask >> 1 : number <= mask;

	return fits && !((value ^ number) & mask);
}

/* A word that would reach beyond the shortest payload begins earlier. */
static void set_pattern(struct ks_pattern *pattern, const void *bytes, size_t size, size_t offset,
			size_t least_size)
{
	if (size > sizeof(uint64_t) * KS_COUNT(pattern->words) || least_size < sizeof(uint64_t) ||
	    offset + size > least_size)
		return;
	for (size_t done = 0; done < size; done += sizeof(uint64_t), pattern->count++) {
		__auto_type word = &pattern->words[pattern->count];
		size_t length = KS_MIN(size - done, sizeof(uint64_t));
		size_t lead;

		word->offset = KS_MIN(offset + done, least_size - sizeof(uint64_t));
		lead = offset + done - word->offset;
		memset((char *)&word->mask + lead, 0xff, length);
		memcpy((char *)&word->bits + lead, (const char *)bytes + done, length);
	}
}

static void find_pattern(struct ks_predicate *predicate, size_t least_size)
{
	const struct ks_comparison *comparison = &predicate->comparison;
	const struct ks_field *field = predicate->field;
	uint8_t number[sizeof(uint64_t)];

	if (!field || field == &ks_cpu_field || field == &ks_comm_field ||
	    ks_is_counter_field(field) || field->place != KS_PLACE_FIXED ||
	    (comparison->relation != KS_EQUAL && comparison->relation != KS_UNEQUAL))
		return;
	if (predicate->kind == KS_PREDICATE_NUMBER &&
	    has_same_bits(comparison, field, comparison->number)) {
		ks_store(number, comparison->number, field->element_size, field->swap);
		set_pattern(&predicate->pattern, number, field->element_size, field->offset,
			    least_size);
	} else if (predicate->kind == KS_PREDICATE_TEXT && !field->is_binary &&
		   comparison->value_size < field->size) {
		set_pattern(&predicate->pattern, comparison->value, comparison->value_size + 1,
			    field->offset, least_size);
	}
}

struct ks_error *ks_predicate_init(struct ks_predicate *predicate,
				   const struct ks_comparison *comparison,
				   const struct ks_event_type *type, struct ks_arena *arena)
{
	KS_TRY(bind(predicate, comparison, type, arena));
	find_pattern(predicate, type->least_size);
	return NULL;
}

static bool compare_text(const struct ks_comparison *comparison, struct ks_bytes text)
{
	const char *value = comparison->value;
	bool is_inverted = *value == '!';

	if (comparison->relation == KS_MATCHES_GLOB)
		return ks_glob_matches(value + is_inverted, text) != is_inverted;
	return (text.size == comparison->value_size && memcmp(text.data, value, text.size) == 0) ==
	       (comparison->relation == KS_EQUAL);
}

static inline bool compare_number(const struct ks_comparison *comparison,
				  const struct ks_field *field, uint64_t value)
{
	bool is_negative = field->is_signed && (int64_t)value < 0;
	int order = is_negative != comparison->is_negative
			    ? comparison->is_negative - is_negative
			    : (value > comparison->number) - (value < comparison->number);

	switch (comparison->relation) {
	case KS_EQUAL:
		return has_same_bits(comparison, field, value);
	case KS_UNEQUAL:
		return !has_same_bits(comparison, field, value);
	case KS_AT_MOST:
		return order <= 0;
	case KS_AT_LEAST:
		return order >= 0;
	case KS_LESS:
		return order < 0;
	case KS_GREATER:
		return order > 0;
	default:
		return value & comparison->number;
	}
}

static bool is_in_ranges(const struct ks_comparison *comparison, uint64_t value)
{
	for (size_t i = 0; i < comparison->range_count; i++)
		if (value >= comparison->ranges[i].first && value <= comparison->ranges[i].last)
			return true;
	return false;
}

static bool compare_cpumask(const struct ks_comparison *comparison, struct ks_bytes mask,
			    const struct ks_input *input)
{
	bool intersects = false;
	bool is_equal = true;

	for (size_t cpu = 0; cpu < mask.size * 8; cpu++) {
		bool is_set = ks_mask_has(mask, cpu, input);
		bool is_listed = is_in_ranges(comparison, cpu);

		intersects |= is_set && is_listed;
		is_equal &= is_set == is_listed;
	}
	for (size_t i = 0; i < comparison->range_count; i++)
		is_equal &= comparison->ranges[i].last < mask.size * 8;
	if (comparison->relation == KS_SHARES_BITS)
		return intersects;
	return is_equal == (comparison->relation == KS_EQUAL);
}

/* A value without a label differs from every label, and matches no glob. */
static bool compare_label(const struct ks_predicate *predicate, const struct ks_record *event,
			  struct ks_notes *notes)
{
	const struct ks_comparison *comparison = &predicate->comparison;
	KS_AUTOBUFFER label = { 0 };

	if (!ks_labeler_append(predicate->labeler, event->payload, &label))
		return comparison->relation == KS_UNEQUAL ||
		       (comparison->relation == KS_MATCHES_GLOB && *comparison->value == '!');
	if (label.failed)
		ks_notes_lack_memory(notes);
	return compare_text(
		comparison,
		(struct ks_bytes){ (const uint8_t *)ks_buffer_string(&label), label.size });
}

static bool compare_integer(const struct ks_predicate *predicate, uint64_t value)
{
	const struct ks_comparison *comparison = &predicate->comparison;

	if (predicate->kind == KS_PREDICATE_NUMBER)
		return compare_number(comparison, predicate->field, value);
	if (predicate->kind == KS_PREDICATE_FLAG)
		return (value & comparison->number) == comparison->number;
	if (comparison->is_function)
		value = ks_low_bytes(value, predicate->field->size);
	return is_in_ranges(comparison, value) != (comparison->relation == KS_UNEQUAL);
}

bool ks_predicate_holds(const struct ks_predicate *predicate, const struct ks_record *event,
			struct ks_notes *notes)
{
	const struct ks_comparison *comparison = &predicate->comparison;
	const struct ks_field *field = predicate->field;

	switch (predicate->kind) {
	case KS_PREDICATE_FALSE:
		return false;
	case KS_PREDICATE_TEXT:
		if (field == &ks_comm_field)
			return compare_text(comparison,
					    (struct ks_bytes){ (const uint8_t *)event->comm->text,
							       event->comm->size });
		return compare_text(comparison, ks_field_text(field, event->payload, event->size));
	case KS_PREDICATE_LABEL:
		return compare_label(predicate, event, notes);
	case KS_PREDICATE_CPUMASK:
		return compare_cpumask(comparison,
				       ks_field_bytes(field, event->payload, event->size),
				       event->type->input);
	default:
		if (field == &ks_cpu_field)
			return event->cpu != KS_NO_CPU &&
			       compare_integer(predicate, (uint64_t)event->cpu);
		if (KS_UNLIKELY(ks_is_counter_field(field)))
			return compare_integer(predicate, ks_counter_field_value(field, event));
		return compare_integer(predicate, ks_field_integer(field, event->payload));
	}
}

/* These loops have no branch that depends on the events. */
KS_ALWAYS_INLINE size_t select_by_pattern(struct ks_pattern pattern, size_t word_count,
					  bool is_unequal, const struct ks_record **events,
					  size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct ks_record *event = events[i];
		uint64_t differences = 0;

		for (size_t w = 0; w < word_count; w++)
			differences |= (ks_load64(event->payload + pattern.words[w].offset, false) ^
					pattern.words[w].bits) &
				       pattern.words[w].mask;
		events[kept] = event;
		kept += (differences != 0) == is_unequal;
	}
	return kept;
}

static size_t select_by_number(struct ks_comparison comparison, struct ks_field field,
			       const struct ks_record **events, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct ks_record *event = events[i];

		events[kept] = event;
		kept += compare_number(&comparison, &field,
				       ks_field_integer(&field, event->payload));
	}
	return kept;
}

/* It need not look for the end of each text. */
static size_t select_by_text(const struct ks_comparison *comparison, const struct ks_field *field,
			     const struct ks_record **events, size_t count)
{
	bool wants_equal = comparison->relation == KS_EQUAL;
	size_t size = comparison->value_size;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct ks_record *event = events[i];
		struct ks_bytes text = ks_field_bytes(field, event->payload, event->size);
		bool is_equal = (text.size == size || (text.size > size && !text.data[size])) &&
				(!size || memcmp(text.data, comparison->value, size) == 0);

		events[kept] = event;
		kept += is_equal == wants_equal;
	}
	return kept;
}

size_t ks_predicate_select(const struct ks_predicate *predicate, const struct ks_record **events,
			   size_t count, struct ks_notes *notes)
{
	const struct ks_pattern *pattern = &predicate->pattern;
	bool is_unequal = predicate->comparison.relation == KS_UNEQUAL;
	size_t kept = 0;

	if (pattern->count == 1)
		return select_by_pattern(*pattern, 1, is_unequal, events, count);
	if (pattern->count == 2)
		return select_by_pattern(*pattern, 2, is_unequal, events, count);
	if (pattern->count)
		return select_by_pattern(*pattern, pattern->count, is_unequal, events, count);
	if (predicate->kind == KS_PREDICATE_NUMBER && predicate->field != &ks_cpu_field &&
	    !ks_is_counter_field(predicate->field))
		return select_by_number(predicate->comparison, *predicate->field, events, count);
	if (predicate->kind == KS_PREDICATE_TEXT && predicate->field != &ks_comm_field &&
	    !predicate->field->is_binary && predicate->comparison.relation != KS_MATCHES_GLOB)
		return select_by_text(&predicate->comparison, predicate->field, events, count);
	for (size_t i = 0; i < count; i++)
		if (ks_predicate_holds(predicate, events[i], notes))
			events[kept++] = events[i];
	return kept;
}
