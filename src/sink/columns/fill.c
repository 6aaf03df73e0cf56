/* Decodes records into columns, one column at a time. */
#include "sink/columns/schema.h"

struct rows {
	const struct ks_record *const *records;
	size_t count;
};

static struct ks_error *fill_leading(struct ks_column *const *columns, struct rows rows)
{
	int64_t *ts = ks_column_extend(columns[KS_FROM_TS], rows.count);
	int16_t *cpu = ks_column_extend(columns[KS_FROM_CPU], rows.count);
	int32_t *pid = ks_column_extend(columns[KS_FROM_PID], rows.count);
	int32_t *event = ks_column_extend(columns[KS_FROM_EVENT], rows.count);
	int64_t *offset = ks_column_extend(columns[KS_FROM_OFFSET], rows.count);

	KS_TRY_ALLOC(ts && cpu && pid && event && offset);
	for (size_t i = 0; i < rows.count; i++) {
		const struct ks_record *record = rows.records[i];
		bool is_gap = record->kind == KS_RECORD_GAP;

		ts[i] = (int64_t)record->ts;
		cpu[i] = (int16_t)record->cpu;
		pid[i] = is_gap ? record->tid : ks_record_common_pid(record);
		event[i] = is_gap ? KS_EVENT_OVERFLOW : record->type->number;
		offset[i] = is_gap ? KS_NO_OFFSET : (int64_t)record->key;
	}
	return NULL;
}

static struct ks_error *fill_integers(struct ks_column *column, const struct ks_field *field,
				      struct rows rows)
{
	void *values = ks_column_extend(column, rows.count);
	const struct ks_field copy = *field; /* which the stores below cannot alter */

	KS_TRY_ALLOC(values);
	for (size_t i = 0; i < rows.count; i++) {
		uint64_t value = ks_field_integer(&copy, rows.records[i]->payload);

		if (copy.element_size == 4)
			((uint32_t *)values)[i] = (uint32_t)value;
		else if (copy.element_size == 8)
			((uint64_t *)values)[i] = value;
		else if (copy.element_size == 2)
			((uint16_t *)values)[i] = (uint16_t)value;
		else
			((uint8_t *)values)[i] = (uint8_t)value;
	}
	return NULL;
}

static struct ks_error *fill_field(struct ks_column *column, const struct ks_field *field,
				   struct rows rows)
{
	if (field->kind == KS_FIELD_INTEGER)
		return fill_integers(column, field, rows);
	for (size_t i = 0; i < rows.count; i++) {
		const uint8_t *payload = rows.records[i]->payload;
		size_t size = rows.records[i]->size;

		if (field->kind == KS_FIELD_TEXT)
			KS_TRY(ks_column_add_text(column, ks_field_text(field, payload, size)));
		else
			KS_TRY(ks_column_add_elements(column, ks_field_bytes(field, payload, size),
						      field->swap));
	}
	return NULL;
}

static struct ks_error *fill_names(struct ks_column *column, const struct ks_catalog *catalog,
				   enum ks_origin origin, struct rows rows)
{
	for (size_t i = 0; i < rows.count; i++) {
		const struct ks_record *record = rows.records[i];
		const char *name = record->comm ? record->comm->text : "";

		if (origin == KS_FROM_INSTANCE)
			name = catalog->instances.items[record->instance]->name;
		KS_TRY(ks_column_add_text(
			column, (struct ks_bytes){ (const uint8_t *)name, strlen(name) }));
	}
	return NULL;
}

static struct ks_error *fill_callchains(struct ks_column *column, struct rows rows)
{
	KS_AUTOBUFFER ips = { 0 };

	for (size_t i = 0; i < rows.count; i++) {
		const struct ks_callchain *chain = rows.records[i]->callchain;

		ips.size = 0;
		for (size_t depth = 0; chain && depth < chain->depth; depth++)
			ks_buffer_append(&ips, &chain->frames[depth].ip, sizeof(uint64_t));
		KS_TRY(ks_buffer_check(&ips));
		KS_TRY(ks_column_add_elements(
			column, (struct ks_bytes){ (uint8_t *)ips.data, ips.size }, false));
	}
	return NULL;
}

static struct ks_error *fill_from_samples(struct ks_column *column, enum ks_origin origin,
					  struct rows rows)
{
	uint64_t *values = ks_column_extend(column, rows.count);

	KS_TRY_ALLOC(values);
	for (size_t i = 0; i < rows.count; i++) {
		struct ks_sample neutral;
		const struct ks_sample *sample = ks_record_sample(rows.records[i], &neutral);

		if (origin == KS_FROM_IP)
			values[i] = sample->at.ip;
		else
			values[i] = origin == KS_FROM_ADDRESS ? sample->address : sample->period;
	}
	return NULL;
}

static struct ks_error *fill(struct ks_column *column, struct ks_column_spec spec,
			     const struct ks_catalog *catalog, struct rows rows)
{
	switch (spec.origin) {
	case KS_FROM_FIELD:
		return fill_field(column, spec.field, rows);
	case KS_FROM_INSTANCE:
	case KS_FROM_COMM:
		return fill_names(column, catalog, spec.origin, rows);
	case KS_FROM_CALLCHAIN:
		return fill_callchains(column, rows);
	default:
		return fill_from_samples(column, spec.origin, rows);
	}
}

struct ks_error *ks_table_schema_fill(const struct ks_table_schema *schema, size_t part,
				      const struct ks_catalog *catalog,
				      struct ks_column *const *columns,
				      const struct ks_record *const *records, size_t count)
{
	struct rows rows = { records, count };
	size_t index = KS_LEADING_COLUMNS + part - 1;

	return part ? fill(columns[index], schema->specs.items[index], catalog, rows)
		    : fill_leading(columns, rows);
}
