#include "sink/aggregation/cells.h"

#include "kstrace/model/counter_fields.h"

static const char *const common_names[] = {
	[KS_CELL_FROM_TS] = "common_ts",	 [KS_CELL_FROM_CPU] = "common_cpu",
	[KS_CELL_FROM_PID] = "common_pid",	 [KS_CELL_FROM_COMM] = "common_comm",
	[KS_CELL_FROM_OFFSET] = "common_offset", [KS_CELL_FROM_INSTANCE] = "common_instance",
};

static struct ks_error *locate(const struct ks_event_type *type, const char *name,
			       struct ks_cell_source *source)
{
	const struct ks_field *field = ks_event_type_field(type, name);

	*source = (struct ks_cell_source){ .field = field };
	if (field && field->kind != KS_FIELD_INTEGER && field->kind != KS_FIELD_TEXT)
		return ks_error_usage("the field '%s' of %s is neither a number nor text", name,
				      type->full_name);
	if (field) {
		source->origin =
			field->kind == KS_FIELD_TEXT ? KS_CELL_FROM_TEXT : KS_CELL_FROM_INTEGER;
		return NULL;
	}
	if (!type->is_tracepoint && (field = ks_counter_field(name))) {
		*source = (struct ks_cell_source){ KS_CELL_FROM_SAMPLE, field };
		return NULL;
	}
	for (source->origin = KS_CELL_FROM_TS; source->origin < KS_COUNT(common_names);
	     source->origin++)
		if (strcmp(name, common_names[source->origin]) == 0)
			return NULL;
	return ks_error_usage("%s has no field '%s'", type->full_name, name);
}

struct ks_error *ks_cell_source_find(const struct ks_event_type *type, const char *name,
				     bool needs_number, struct ks_cell_source *source)
{
	KS_TRY(locate(type, name, source));
	if (needs_number &&
	    (source->origin == KS_CELL_FROM_TEXT || source->origin == KS_CELL_FROM_COMM ||
	     source->origin == KS_CELL_FROM_INSTANCE))
		return ks_error_usage("'%s' of %s is text, so it cannot be summed", name,
				      type->full_name);
	return NULL;
}

void ks_cell_reader_init(struct ks_cell_reader *reader, const struct ks_catalog *catalog)
{
	*reader = (struct ks_cell_reader){ .catalog = catalog };
	ks_names_init(&reader->texts);
}

void ks_cell_reader_deinit(struct ks_cell_reader *reader)
{
	ks_names_deinit(&reader->texts);
}

static struct ks_cell number_cell(uint64_t number, bool is_signed)
{
	bool is_negative = is_signed && (int64_t)number < 0;

	return (struct ks_cell){ { number }, is_negative ? KS_CELL_NEGATIVE : KS_CELL_NUMBER };
}

/* `text` is NULL when memory has run out. */
static struct ks_cell text_cell(const struct ks_name *text)
{
	struct ks_cell cell = { .kind = KS_CELL_TEXT };

	cell.text = text;
	return cell;
}

static struct ks_cell common_cell(struct ks_cell_reader *reader, enum ks_cell_origin origin,
				  const struct ks_record *event)
{
	const char *name;

	switch (origin) {
	case KS_CELL_FROM_TS:
		return number_cell(event->ts, false);
	case KS_CELL_FROM_CPU:
		return number_cell((uint64_t)event->cpu, true);
	case KS_CELL_FROM_PID:
		return number_cell((uint64_t)ks_record_common_pid(event), true);
	case KS_CELL_FROM_OFFSET:
		return number_cell(event->key, false);
	default:
		name = reader->catalog->instances.items[event->instance]->name;
		return text_cell(ks_names_intern_unshared(&reader->texts, name, strlen(name)));
	}
}

/* For a field of that size in the host's byte order, which then needs no decisions in the loop. */
KS_ALWAYS_INLINE void read_plain_integers(uint32_t offset, uint32_t size, bool is_signed,
					  const struct ks_record *const *events, size_t count,
					  struct ks_cell *cells, size_t stride)
{
	const struct ks_field field = { .offset = offset,
					.element_size = size,
					.is_signed = is_signed };

	for (size_t i = 0; i < count; i++, cells += stride)
		*cells = number_cell(ks_field_integer(&field, events[i]->payload), is_signed);
}

static void read_integers(const struct ks_field *field, const struct ks_record *const *events,
			  size_t count, struct ks_cell *cells, size_t stride)
{
	uint32_t plain_size = field->mask || field->swap ? 0 : field->element_size;

	if (plain_size == 1 && !field->is_signed)
		read_plain_integers(field->offset, 1, false, events, count, cells, stride);
	else if (plain_size == 4 && field->is_signed)
		read_plain_integers(field->offset, 4, true, events, count, cells, stride);
	else if (plain_size == 8)
		read_plain_integers(field->offset, 8, field->is_signed, events, count, cells,
				    stride);
	else
		for (size_t i = 0; i < count; i++, cells += stride)
			*cells = number_cell(ks_field_integer(field, events[i]->payload),
					     field->is_signed);
}

/* The field is a copy, so that the compiler knows that writing the cells does not change it. */
static bool read_texts(struct ks_cell_reader *reader, struct ks_field field,
		       const struct ks_record *const *events, size_t count, struct ks_cell *cells,
		       size_t stride)
{
	for (size_t i = 0; i < count; i++, cells += stride) {
		*cells = text_cell(
			ks_name_cache_intern(&reader->recent, &reader->texts, &field, events[i]));
		if (KS_UNLIKELY(!cells->text))
			return false;
	}
	return true;
}

bool ks_cells_read(struct ks_cell_reader *reader, const struct ks_cell_source *source,
		   const struct ks_record *const *events, size_t count, struct ks_cell *cells,
		   size_t stride)
{
	enum ks_cell_origin origin = source->origin;
	const struct ks_field *field = source->field;

	if (origin == KS_CELL_FROM_TEXT)
		return read_texts(reader, *field, events, count, cells, stride);
	if (origin == KS_CELL_FROM_INTEGER) {
		read_integers(field, events, count, cells, stride);
	} else if (origin == KS_CELL_FROM_SAMPLE) {
		for (size_t i = 0; i < count; i++, cells += stride)
			*cells = number_cell(ks_counter_field_value(field, events[i]), false);
	} else if (origin == KS_CELL_FROM_COMM) {
		for (size_t i = 0; i < count; i++, cells += stride)
			*cells = text_cell(events[i]->comm);
	} else {
		for (size_t i = 0; i < count; i++, cells += stride) {
			*cells = common_cell(reader, origin, events[i]);
			if (KS_UNLIKELY(cells->kind == KS_CELL_TEXT && !cells->text))
				return false;
		}
	}
	return true;
}
