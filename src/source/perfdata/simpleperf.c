#include "source/perfdata/simpleperf.h"

#include "kstrace/base/protobuf_reader.h"

#define UNKNOWN_OFFSET UINT64_MAX
#define MAX_SPLIT_RECORD (256 << 20)

enum file_type {
	FILE_KERNEL,
	FILE_MODULE,
	FILE_ELF,
	FILE_DEX
};

struct file {
	struct ks_bytes path;
	uint64_t type;
	uint64_t lowest_address; /* of its code */
	uint64_t offset;	 /* of that address, in the file or in a module's mapping */
};

/* The cursors here are on memory. */
static struct ks_bytes rest_of(const struct ks_cursor *cursor)
{
	return (struct ks_bytes){ cursor->memory + cursor->position, ks_cursor_left(cursor) };
}

static struct ks_bytes read_string(struct ks_cursor *cursor)
{
	struct ks_bytes text = rest_of(cursor);

	text.size = strnlen((const char *)text.data, text.size);
	return ks_cursor_skip(cursor, text.size + 1) ? text
						     : (struct ks_bytes){ (const uint8_t *)"", 0 };
}

/* Each line is "NAME,TYPE,CONFIG", and a name may contain commas. */
static struct ks_error *name_events(struct ks_perf_recording *recording, const char *lines)
{
	KS_CLEANUP(ks_table_deinit) struct ks_table names = { 0 };
	char *rest = ks_arena_string(&recording->catalog->arena, lines, strlen(lines));

	KS_TRY_ALLOC(rest);
	while (rest) {
		char *name = strsep(&rest, "\n");
		uint64_t kind_and_config[2];
		size_t missing = KS_COUNT(kind_and_config);

		for (char *comma; missing && (comma = strrchr(name, ',')); *comma = '\0')
			kind_and_config[--missing] = strtoull(comma + 1, NULL, 10);
		if (!missing && *name)
			KS_TRY_ALLOC(ks_table_set(
				&names, ks_hash_bytes(kind_and_config, sizeof(kind_and_config)),
				name));
	}
	for (size_t i = 0; i < recording->attrs.list.count; i++) {
		struct ks_perf_attr *attr = recording->attrs.list.items[i];
		uint64_t kind_and_config[] = { attr->kind, attr->config };

		if (!attr->name)
			attr->name = ks_table_find(
				&names, ks_hash_bytes(kind_and_config, sizeof(kind_and_config)));
	}
	return NULL;
}

struct ks_error *ks_simpleperf_read_meta_info(struct ks_perf_recording *recording,
					      struct ks_cursor *section)
{
	while (ks_cursor_left(section)) {
		const char *key = (const char *)read_string(section).data;
		const char *value = (const char *)read_string(section).data;

		if (strcmp(key, "event_type_info") == 0)
			KS_TRY(name_events(recording, value));
		else if (strcmp(key, "simpleperf_version") == 0)
			KS_TRY(ks_perf_set_recorder(recording, "simpleperf", value));
	}
	return NULL;
}

static struct ks_error *read_plain_file(struct ks_perf_embedded *embedded, struct ks_cursor *entry,
					struct file *file)
{
	file->path = read_string(entry);
	file->type = ks_cursor_number(entry, 4);
	file->lowest_address = ks_cursor_number(entry, 8);
	for (uint64_t left = ks_cursor_number(entry, 4); left && !entry->failed; left--) {
		uint64_t address = ks_cursor_number(entry, 8);
		uint64_t size = ks_cursor_number(entry, 4);

		KS_TRY(ks_perf_embedded_add_symbol(embedded, address, size, read_string(entry)));
	}
	file->offset = file->type != FILE_DEX && ks_cursor_left(entry) ? ks_cursor_number(entry, 8)
								       : UNKNOWN_OFFSET;
	return NULL;
}

static struct ks_error *check_message(const struct ks_protobuf_reader *message)
{
	return message->failed ? ks_error_input("the list of symbols has a malformed entry") : NULL;
}

/* The fields of a message whose numbers go from 1 to `count`, and none of which repeats. */
static struct ks_error *read_fields(struct ks_bytes bytes, struct ks_protobuf_field *fields,
				    size_t count)
{
	struct ks_protobuf_reader message = ks_protobuf_read(bytes);
	struct ks_protobuf_field field;

	memset(fields, 0, count * sizeof(*fields));
	while (ks_protobuf_next(&message, &field))
		if (field.number <= count)
			fields[field.number - 1] = field;
	return check_message(&message);
}

/* The message FileFeature of record_file.proto. */
static struct ks_error *read_protobuf_file(struct ks_perf_embedded *embedded,
					   struct ks_cursor *entry, struct file *file)
{
	enum {
		PATH = 1,
		TYPE,
		MIN_VADDR,
		SYMBOL,
		DEX_FILE,
		ELF_FILE,
		KERNEL_MODULE
	};
	struct ks_protobuf_reader message = ks_protobuf_read(rest_of(entry));
	struct ks_protobuf_field field, inner[3];

	while (ks_protobuf_next(&message, &field)) {
		if (field.number == PATH && field.bytes.data) {
			file->path = field.bytes;
		} else if (field.number == TYPE) {
			file->type = field.value;
		} else if (field.number == MIN_VADDR) {
			file->lowest_address = field.value;
		} else if (field.number == SYMBOL) {
			KS_TRY(read_fields(field.bytes, inner, 3));
			KS_TRY(ks_perf_embedded_add_symbol(embedded, inner[0].value, inner[1].value,
							   inner[2].bytes));
		} else if (field.number == ELF_FILE || field.number == KERNEL_MODULE) {
			KS_TRY(read_fields(field.bytes, inner, 1));
			file->offset = inner[0].value;
		}
	}
	return check_message(&message);
}

static struct ks_error *end_file(struct ks_perf_dsos *dsos, const struct file *file)
{
	const struct ks_name *path =
		ks_names_intern(&dsos->strings, file->path.data, file->path.size);
	struct ks_perf_embedded *embedded = &dsos->embedded;

	KS_TRY_ALLOC(path);
	if (file->type == FILE_DEX)
		return ks_perf_embedded_end_file(embedded, path, KS_PERF_FROM_FILE_START, 0);
	if (file->type != FILE_ELF && file->type != FILE_MODULE)
		return ks_perf_embedded_end_file(embedded, path, KS_PERF_ABSOLUTE, 0);
	if (file->offset == UNKNOWN_OFFSET)
		return ks_perf_embedded_end_file(embedded, path, KS_PERF_FROM_MAPPING_START,
						 file->lowest_address);
	return ks_perf_embedded_end_file(embedded, path, KS_PERF_FROM_FILE_START,
					 file->lowest_address - file->offset);
}

struct ks_error *ks_simpleperf_read_files(struct ks_perf_recording *recording,
					  struct ks_cursor *section, bool is_protobuf)
{
	struct ks_perf_embedded *embedded = &recording->dsos.embedded;

	if (!recording->input->recorder)
		recording->input->recorder = "simpleperf";
	while (ks_cursor_left(section)) {
		struct ks_cursor entry = ks_cursor_slice(section, ks_cursor_number(section, 4));
		struct file file = { .path.data = (const uint8_t *)"", .offset = UNKNOWN_OFFSET };

		KS_TRY((is_protobuf ? read_protobuf_file : read_plain_file)(embedded, &entry,
									    &file));
		KS_TRY(ks_cursor_check(&entry, "the list of symbols"));
		KS_TRY(end_file(&recording->dsos, &file));
	}
	return NULL;
}

/* Unlike perf's record of tracing data, these contain their data. */
static struct ks_error *read_joined_record(struct ks_perf_recording *recording,
					   struct ks_bytes record)
{
	struct ks_cursor body = ks_cursor_on_memory(record.data, record.size, recording->swap);
	uint64_t type = ks_cursor_number(&body, 4);
	struct ks_buffer *target = &recording->tracing_data;
	struct ks_cursor data;

	if (type == RECORD_SIMPLEPERF_KALLSYMS)
		target = &recording->dsos.embedded.kallsyms;
	else if (type != RECORD_SIMPLEPERF_TRACING_DATA && type != RECORD_TRACING_DATA)
		return NULL;
	ks_cursor_skip(&body, 4);
	data = ks_cursor_slice(&body, ks_cursor_number(&body, 4));
	target->size = 0;
	ks_buffer_append(target, rest_of(&data).data, rest_of(&data).size);
	KS_TRY(ks_buffer_check(target));
	return ks_cursor_check(&body, "a record of simpleperf");
}

struct ks_error *ks_simpleperf_read_record(struct ks_perf_recording *recording,
					   struct ks_bytes record)
{
	uint32_t type = record_header_at(record.data, recording->swap).type;
	struct ks_buffer *pieces = &recording->split_record;

	if (type == RECORD_SIMPLEPERF_SPLIT_END) {
		KS_AUTOBUFFER joined = *pieces;

		*pieces = (struct ks_buffer){ 0 };
		return read_joined_record(recording,
					  (struct ks_bytes){ (uint8_t *)joined.data, joined.size });
	}
	if (type != RECORD_SIMPLEPERF_SPLIT)
		return read_joined_record(recording, record);
	if (pieces->size > MAX_SPLIT_RECORD)
		return ks_error_input("a record of simpleperf exceeds the limit of %d MiB",
				      MAX_SPLIT_RECORD >> 20);
	ks_buffer_append(pieces, record.data + RECORD_HEADER_SIZE,
			 record.size - RECORD_HEADER_SIZE);
	return ks_buffer_check(pieces);
}
