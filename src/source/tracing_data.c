#include "source/tracing_data.h"

#include <inttypes.h>

#include "kstrace/model/catalog.h"

void ks_tracing_data_deinit(struct ks_tracing_data *data)
{
	free(data->formats.items);
	ks_arena_deinit(&data->arena);
}

static const char *read_sized_text(struct ks_tracing_data *data, struct ks_cursor *cursor,
				   size_t size_of_size)
{
	return ks_cursor_text(cursor, ks_cursor_number(cursor, size_of_size), &data->arena);
}

struct ks_error *ks_tracing_data_parse_start(struct ks_tracing_data *data, struct ks_cursor *cursor)
{
	char magic[sizeof(KS_TRACING_MAGIC) - 1];
	uint64_t byte_order;

	if (ks_cursor_read(cursor, magic, sizeof(magic)) &&
	    memcmp(magic, KS_TRACING_MAGIC, sizeof(magic)) != 0)
		return ks_error_input("the tracing data does not begin with its magic number");
	data->version = ks_cursor_string(cursor, &data->arena);
	byte_order = ks_cursor_number(cursor, 1);
	data->big_endian = byte_order;
	cursor->swap = data->big_endian != KS_HOST_IS_BIG_ENDIAN;
	data->long_size = (uint32_t)ks_cursor_number(cursor, 1);
	data->page_size = (uint32_t)ks_cursor_number(cursor, 4);
	data->printk_formats = "";
	data->saved_names = "";
	KS_TRY(ks_cursor_check(cursor, "the header"));
	if (byte_order > 1 || (data->long_size != 4 && data->long_size != 8))
		return ks_error_input("the header is damaged: byte order %" PRIu64 ", word size %u",
				      byte_order, data->long_size);
	return NULL;
}

static struct ks_error *read_labelled_text(struct ks_tracing_data *data, struct ks_cursor *cursor,
					   const char *label, const char **text)
{
	uint64_t position = cursor->position;

	if (strcmp(ks_cursor_string(cursor, &data->arena), label) != 0 && !cursor->failed)
		return ks_error_input("%s is missing at byte %" PRIu64, label, position);
	*text = read_sized_text(data, cursor, 8);
	return NULL;
}

uint32_t ks_page_header_field_size(const char *header_page, const char *ending)
{
	const char *line = strstr(header_page, ending);
	const char *label = line ? strstr(line, "size:") : NULL;
	unsigned long size;
	char *end;

	if (!label)
		return 0;
	size = strtoul(label + strlen("size:"), &end, 10);
	return *end == ';' && size <= KS_MAX_PAGE_SIZE ? (uint32_t)size : 0;
}

static struct ks_error *parse_headers(struct ks_tracing_data *data, struct ks_cursor *cursor)
{
	const char *header_page = "";
	const char *header_event;
	uint32_t commit_size;

	KS_TRY(read_labelled_text(data, cursor, "header_page", &header_page));
	KS_TRY(read_labelled_text(data, cursor, "header_event", &header_event));
	commit_size = ks_page_header_field_size(header_page, " commit;");
	data->describes_pages = commit_size == 4 || commit_size == 8;
	if (data->describes_pages)
		data->long_size = commit_size;
	return NULL;
}

static struct ks_error *parse_formats(struct ks_tracing_data *data, struct ks_cursor *cursor,
				      const char *system)
{
	for (uint64_t left = ks_cursor_number(cursor, 4); left && !cursor->failed; left--) {
		uint64_t size = ks_cursor_number(cursor, 8);
		const char *text = ks_cursor_text(cursor, size, &data->arena);
		struct ks_format_text format = { system, { (const uint8_t *)text, (size_t)size } };

		if (data->formats.count == KS_MAX_EVENT_TYPES)
			return ks_error_input("the limit is %d event types", KS_MAX_EVENT_TYPES);
		KS_TRY_ALLOC(cursor->failed || KS_PUSH(&data->formats, format));
	}
	return NULL;
}

static struct ks_error *parse_systems(struct ks_tracing_data *data, struct ks_cursor *cursor)
{
	for (uint64_t left = ks_cursor_number(cursor, 4); left && !cursor->failed; left--)
		KS_TRY(parse_formats(data, cursor, ks_cursor_string(cursor, &data->arena)));
	return NULL;
}

const char *ks_tracing_part_name(enum ks_tracing_part part)
{
	static const char *const names[] = {
		[KS_PART_HEADERS] = "the description of the ring buffer",
		[KS_PART_FTRACE_FORMATS] = "the list of ftrace's formats",
		[KS_PART_EVENT_FORMATS] = "the list of event formats",
		[KS_PART_KALLSYMS] = "the list of kernel symbols",
		[KS_PART_PRINTK_FORMATS] = "the list of printk formats",
		[KS_PART_SAVED_NAMES] = "the list of task names",
	};

	return names[part];
}

struct ks_error *ks_tracing_data_parse_part(struct ks_tracing_data *data, enum ks_tracing_part part,
					    struct ks_cursor *cursor)
{
	switch (part) {
	case KS_PART_HEADERS:
		KS_TRY(parse_headers(data, cursor));
		break;
	case KS_PART_FTRACE_FORMATS:
		KS_TRY(parse_formats(data, cursor, "ftrace"));
		break;
	case KS_PART_EVENT_FORMATS:
		KS_TRY(parse_systems(data, cursor));
		break;
	case KS_PART_KALLSYMS:
		data->kallsyms = ks_cursor_slice(cursor, ks_cursor_number(cursor, 4));
		break;
	case KS_PART_PRINTK_FORMATS:
		data->printk_formats = read_sized_text(data, cursor, 4);
		break;
	default:
		data->saved_names = read_sized_text(data, cursor, 8);
	}
	return ks_cursor_check(cursor, ks_tracing_part_name(part));
}

struct ks_error *ks_tracing_data_parse_rest(struct ks_tracing_data *data, struct ks_cursor *cursor)
{
	/* perf wrote no task names before its version 0.6. */
	int parts = strcmp(data->version, "0.5") == 0 ? KS_PART_SAVED_NAMES : KS_TRACING_PARTS;

	for (int part = 0; part < parts; part++)
		KS_TRY(ks_tracing_data_parse_part(data, part, cursor));
	return NULL;
}

struct ks_error *ks_tracing_data_parse(struct ks_tracing_data *data, struct ks_cursor *cursor)
{
	KS_TRY(ks_tracing_data_parse_start(data, cursor));
	return ks_tracing_data_parse_rest(data, cursor);
}
