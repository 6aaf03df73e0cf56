#include "exercise.h"

#include <stdio.h>
#include <sys/mman.h>

#include "kstrace/base/file.h"
#include "kstrace/base/text.h"
#include "kstrace/print/label_lookup.h"
#include "kstrace/print/label_sets.h"
#include "kstrace/print/sample_text.h"

/* Compression can make millions of records of a few bytes, which is slow but no fault. */
#define MAX_BATCHES 100

/* No path under a file exists, so none of this machine's binaries is opened. */
static const struct ks_source_options without_binaries = { .symfs = "/dev/null" };

void fuzz_fail(const char *reason)
{
	fprintf(stderr, "broken promise: %s\n", reason);
	abort();
}

bool fuzz_succeeds(struct ks_error *error)
{
	if (error && !*error->message)
		abort();
	ks_error_destroy(error);
	return !error;
}

static void exercise_fields(struct ks_buffer *out, const struct ks_field *fields, size_t count,
			    const struct ks_record *record)
{
	for (size_t i = 0; i < count; i++) {
		const struct ks_field *field = &fields[i];
		struct ks_bytes bytes = ks_field_bytes(field, record->payload, record->size);

		if (!bytes.data || bytes.size % field->element_size)
			abort();
		if (field->kind == KS_FIELD_TEXT) {
			bytes = ks_field_text(field, record->payload, record->size);
			ks_text_append(out, bytes.data, bytes.size, KS_TEXT_QUOTED);
		} else if (field->kind == KS_FIELD_INTEGER) {
			ks_buffer_putc(out, (char)ks_field_integer(field, record->payload));
		} else {
			ks_buffer_append(out, bytes.data, bytes.size);
		}
	}
}

static void exercise_frame(struct ks_buffer *out, struct ks_frame frame)
{
	const struct ks_symbol *symbol = ks_frame_symbol(frame);

	if (symbol)
		ks_buffer_puts(out, symbol->name);
	if (frame.map)
		ks_buffer_puts(out, ks_frame_dso_name(frame, symbol));
}

static void exercise_sample(struct ks_buffer *out, const struct ks_record *record)
{
	struct ks_sample neutral;
	const struct ks_sample *sample = ks_record_sample(record, &neutral);

	exercise_frame(out, sample->at);
	for (size_t i = 0; record->callchain && i < record->callchain->depth; i++)
		exercise_frame(out, record->callchain->frames[i]);
	if (!record->sample)
		return;
	for (int set = 0; set < 2; set++)
		ks_describe_registers(out, sample, set, record->type->input->architecture);
	ks_describe_data_source(out, sample->data_source);
}

static void exercise_label(const struct ks_field *field, const struct ks_record *record)
{
	const struct ks_labeler *labeler;
	KS_AUTOBUFFER label = { 0 };
	uint64_t value;

	if (!fuzz_succeeds(ks_labeler_find(record->type, field, &labeler)) || !labeler ||
	    !ks_labeler_append(labeler, record->payload, &label))
		return;
	ks_labeler_knows(labeler, ks_buffer_string(&label));
	ks_labeler_find_value(labeler, ks_buffer_string(&label), &value);
	ks_labeler_find_flag(labeler, ks_buffer_string(&label));
}

void fuzz_exercise_event(struct ks_printer *printer, const struct ks_record *record)
{
	const struct ks_event_type *type = record->type;
	KS_AUTOBUFFER out = { 0 };
	const struct ks_label_set *set;

	ks_buffer_append(&out, record->comm->text, record->comm->size);
	exercise_fields(&out, type->common_fields, type->common_field_count, record);
	exercise_fields(&out, type->fields, type->field_count, record);
	exercise_sample(&out, record);
	for (size_t i = 0; i < type->field_count; i++)
		exercise_label(&type->fields[i], record);
	if (!fuzz_succeeds(ks_printer_append_text(printer, record, &out)) ||
	    !fuzz_succeeds(ks_label_sets_get(type, &set)))
		abort();
	for (; set->field; set++)
		for (size_t i = 0; i < set->count; i++)
			ks_buffer_puts(&out, set->labels[i].text);
}

/* The payload gets memory of its exact size, so that one byte too far is seen. */
static void exercise_record(struct ks_printer *printer, struct ks_record record)
{
	KS_AUTOFREE void *extra = malloc(ks_record_extra_size(&record) + 1);
	KS_AUTOFREE uint8_t *payload = malloc(record.size);

	ks_record_copy(&record, &record, extra);
	if (record.kind != KS_RECORD_EVENT)
		return;
	record.payload = memcpy(payload, record.payload, record.size);
	fuzz_exercise_event(printer, &record);
}

static void exercise_source(struct ks_catalog *catalog, struct ks_source *source)
{
	static struct ks_batch batch; /* too large to allocate for each input */
	KS_AUTOFREE uint8_t *wants = malloc(catalog->types.limit + 1);
	struct ks_plan plan = { wants, ~0U, .max_stack = KS_DEFAULT_MAX_STACK };
	KS_AUTO(ks_printer) *printer = NULL;
	struct ks_reader *reader;
	bool ended = false;

	memset(wants, KS_WANT_EVERYTHING | KS_WANT_ALL_STACKS, catalog->types.limit);
	if (!fuzz_succeeds(ks_printer_create(catalog, &printer)) ||
	    !fuzz_succeeds(source->start(source, &plan, &reader)))
		return;
	for (int batches = 0; !ended && batches < MAX_BATCHES; batches += batch.count != 0) {
		ks_batch_clear(&batch);
		if (!fuzz_succeeds(reader->read(reader, &batch, &ended)))
			break;
		for (size_t i = 0; i < batch.count; i++)
			exercise_record(printer, batch.records[i]);
	}
	ks_arena_deinit(&batch.arena);
	reader->destroy(reader);
}

int fuzz_file(struct ks_bytes content)
{
	int fd = memfd_create("input", 0);

	if (!fuzz_succeeds(ks_file_write(fd, content.data, content.size)) || lseek(fd, 0, SEEK_SET))
		fuzz_fail("cannot write a file");
	return fd;
}

void fuzz_exercise_path(const char *path)
{
	KS_CLEANUP(ks_catalog_deinit) struct ks_catalog catalog;
	struct ks_source *source;

	ks_catalog_init(&catalog);
	if (!fuzz_succeeds(ks_source_open(&catalog, path, &without_binaries, &source)))
		return;
	exercise_source(&catalog, source);
	source->destroy(source);
}

void fuzz_exercise_trace(const uint8_t *data, size_t size)
{
	KS_AUTOCLOSE int fd = fuzz_file((struct ks_bytes){ data, size });
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fuzz_exercise_path(path);
}

struct ks_error *fuzz_open_trace(int fd, struct ks_trace_options options, struct ks_trace **trace)
{
	static char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	options.paths = (const char *[]){ path };
	options.path_count = 1;
	options.source = without_binaries;
	return ks_trace_open(&options, trace);
}

const struct ks_event_type *fuzz_add_format(struct ks_catalog *catalog, struct ks_input machine,
					    const char *system, struct ks_bytes text)
{
	const struct ks_event_type *added = NULL;
	const struct ks_instance *instance;
	struct ks_event_type type;
	struct ks_input *input;

	if (!fuzz_succeeds(ks_catalog_add_input(catalog, "input", &input)) ||
	    !fuzz_succeeds(ks_catalog_add_instance(catalog, input, "", &instance)))
		abort();
	machine.path = input->path;
	machine.memo = input->memo;
	*input = machine;
	if (fuzz_succeeds(ks_event_type_parse(&type, input, system, text, &catalog->arena)))
		fuzz_succeeds(ks_catalog_add_type(catalog, &type, &added));
	return added;
}

struct ks_record fuzz_event(struct ks_catalog *catalog, const struct ks_event_type *type,
			    struct ks_bytes payload)
{
	return (struct ks_record){ .kind = KS_RECORD_EVENT,
				   .type = type,
				   .comm = ks_names_intern(&catalog->names, "task", 4),
				   .payload = payload.data,
				   .size = (uint32_t)payload.size };
}
