#include "kstrace/model/printer.h"

#include "kstrace/base/digits.h"

struct ks_printer {
	const struct ks_catalog *catalog;
};

struct ks_error *ks_printer_create(const struct ks_catalog *catalog, struct ks_printer **printer)
{
	KS_TRY_ALLOC(*printer = calloc(1, sizeof(**printer)));
	(*printer)->catalog = catalog;
	return NULL;
}

void ks_printer_destroy(struct ks_printer *printer)
{
	free(printer);
}

static void append_value(struct ks_buffer *out, const struct ks_field *field,
			 const struct ks_record *record)
{
	struct ks_bytes bytes = ks_field_bytes(field, record->payload, record->size);

	if (field->kind == KS_FIELD_TEXT) {
		bytes = ks_field_text(field, record->payload, record->size);
		ks_buffer_append(out, bytes.data, bytes.size);
		return;
	}
	for (size_t done = 0; done < bytes.size; done += field->element_size) {
		uint64_t value = ks_field_element(field, bytes.data + done);

		if (done)
			ks_buffer_putc(out, ',');
		if (field->is_signed)
			ks_buffer_put_signed(out, (int64_t)value);
		else
			ks_buffer_put_number(out, value, 10, 0, ' ');
	}
}

struct ks_error *ks_printer_append_text(struct ks_printer *printer KS_UNUSED,
					const struct ks_record *record, struct ks_buffer *out)
{
	for (size_t i = 0; i < record->type->field_count; i++) {
		ks_buffer_printf(out, "%s%s=", i ? " " : "", record->type->fields[i].name);
		append_value(out, &record->type->fields[i], record);
	}
	return ks_buffer_check(out);
}

struct ks_error *ks_printer_labels(struct ks_printer *printer KS_UNUSED,
				   const struct ks_event_type *type KS_UNUSED,
				   const struct ks_labels **sets, size_t *count)
{
	*sets = NULL;
	*count = 0;
	return NULL;
}
