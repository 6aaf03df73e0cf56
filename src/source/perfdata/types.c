/* An event type for each event that perf recorded. */
#include <inttypes.h>
#include <stdio.h>

#include "kstrace/base/text.h"
#include "kstrace/model/type_builder.h"
#include "source/perfdata/recording.h"
#include "source/tracing_data.h"

#define SOFTWARE_DUMMY 9

/* For a file without names, perf's own for the events that every kernel has. */
static const char *standard_name(const struct ks_perf_attr *attr)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",	"page-faults",
		"context-switches", "cpu-migrations",	"minor-faults",
		"major-faults",	    "alignment-faults", "emulation-faults",
	};

	if (attr->kind == ATTR_HARDWARE && attr->config < KS_COUNT(hardware))
		return hardware[attr->config];
	if (attr->kind == ATTR_SOFTWARE && attr->config < KS_COUNT(software))
		return software[attr->config];
	return NULL;
}

static struct ks_error *add_counter(struct ks_perf_recording *recording, struct ks_perf_attr *attr)
{
	const char *name = attr->name ? attr->name : standard_name(attr);
	char numbered[64];

	if (attr->kind == ATTR_TRACEPOINT)
		snprintf(numbered, sizeof(numbered), "tracepoint-%" PRIu64, attr->config);
	else
		snprintf(numbered, sizeof(numbered), "event-%u-%#" PRIx64, attr->kind,
			 attr->config);
	return ks_build_counter_type(recording->catalog, recording->input, name ? name : numbered,
				     attr->bytes, &attr->type);
}

/* One that is only counted, by `perf stat` or for a group's leader, has no fields to show. */
static bool has_fields(const struct ks_perf_attr *attr)
{
	return attr->kind == ATTR_TRACEPOINT && (attr->parts & SAMPLE_RAW) &&
	       (attr->period || !(attr->parts & SAMPLE_READ));
}

static struct ks_error *describe_tracepoint(struct ks_perf_recording *recording,
					    const struct ks_perf_attr *attr,
					    const struct ks_table *formats,
					    struct ks_event_type *type)
{
	const struct ks_format_text *format = ks_table_find(formats, attr->config);

	if (!format)
		return ks_error_input(
			"the format of tracepoint %" PRIu64 " is missing %s byte %" PRIu64,
			attr->config, recording->has_pipe_format ? "before" : "after",
			recording->has_pipe_format ? recording->data_start : recording->data_end);
	return ks_event_type_parse(type, recording->input, format->system, format->text,
				   &recording->catalog->arena);
}

static struct ks_error *add_type(struct ks_perf_recording *recording, struct ks_perf_attr *attr,
				 const struct ks_table *formats)
{
	struct ks_catalog *catalog = recording->catalog;
	struct ks_event_type type;
	struct ks_error *error;

	if (attr->kind == ATTR_SOFTWARE && attr->config == SOFTWARE_DUMMY)
		return NULL;
	error = has_fields(attr) ? describe_tracepoint(recording, attr, formats, &type) : NULL;
	if (error || !has_fields(attr)) {
		KS_TRY(ks_notes_absorb(
			&catalog->notes, recording->input->path,
			ks_error_wrap(error, "events are delivered without their fields")));
		return add_counter(recording, attr);
	}
	type.attr = attr->bytes;
	return ks_catalog_add_type(catalog, &type, &attr->type);
}

/* Of the sets of registers that --call-graph dwarf samples, these belong to one architecture. */
static const char *guess_architecture(const struct ks_perf_attrs *attrs)
{
	const uint64_t x86_64 = 0xff0fff;
	const uint64_t arm64 = (1ULL << 33) - 1;
	const uint64_t arm64_vector_granule = 1ULL << 46;

	for (size_t i = 0; i < attrs->list.count; i++) {
		uint64_t registers = attrs->list.items[i]->user_registers;

		if (registers == x86_64)
			return "x86_64";
		if ((registers & ~arm64_vector_granule) == arm64)
			return "aarch64";
	}
	return NULL;
}

static uint32_t long_size_of(const char *architecture)
{
	static const char *const narrow[] = { "i386", "i486", "i586", "i686", "armv", "riscv32" };

	if (!architecture)
		return 8;
	for (size_t i = 0; i < KS_COUNT(narrow); i++)
		if (ks_text_starts_with(architecture, narrow[i]))
			return 4;
	return strstr(architecture, "64") || strcmp(architecture, "s390x") == 0 ? 8 : 4;
}

static struct ks_error *parse_tracing_data(struct ks_perf_recording *recording,
					   struct ks_tracing_data *data)
{
	struct ks_cursor cursor = ks_cursor_on_memory(recording->tracing_data.data,
						      recording->tracing_data.size, false);
	struct ks_input *input = recording->input;

	KS_TRY(ks_tracing_data_parse(data, &cursor));
	input->long_size = data->long_size;
	input->page_size = data->page_size;
	KS_TRY_ALLOC(input->printk_formats =
			     ks_arena_string(&recording->catalog->arena, data->printk_formats,
					     strlen(data->printk_formats)));
	return NULL;
}

static struct ks_error *list_recorded_events(struct ks_perf_recording *recording)
{
	size_t count = recording->attrs.list.count;
	struct ks_recorded_event *events =
		ks_arena_alloc(&recording->catalog->arena, count * sizeof(*events));

	KS_TRY_ALLOC(events);
	for (size_t i = 0; i < count; i++) {
		const struct ks_perf_attr *attr = recording->attrs.list.items[i];

		events[i] = (struct ks_recorded_event){ attr->name, attr->bytes, attr->type,
							attr->ids };
		if (!attr->name)
			events[i].name = attr->type ? attr->type->full_name : "dummy";
	}
	recording->source.recorded_events = events;
	recording->source.recorded_event_count = count;
	return NULL;
}

struct ks_error *ks_perf_add_types(struct ks_perf_recording *recording)
{
	KS_CLEANUP(ks_tracing_data_deinit) struct ks_tracing_data data = { 0 };
	KS_CLEANUP(ks_table_deinit) struct ks_table formats = { 0 };

	/* The header names it at the end of the file, which may be lost. */
	if (!recording->input->architecture)
		recording->input->architecture = guess_architecture(&recording->attrs);
	recording->input->long_size = long_size_of(recording->input->architecture);
	if (recording->tracing_data.size)
		KS_TRY(ks_notes_absorb(
			&recording->catalog->notes, recording->input->path,
			ks_error_wrap(parse_tracing_data(recording, &data), "its event formats")));
	for (size_t i = 0; i < data.formats.count; i++) {
		struct ks_format_text *format = &data.formats.items[i];

		KS_TRY_ALLOC(ks_table_set(&formats, ks_format_id((const char *)format->text.data),
					  format));
	}
	for (size_t i = 0; i < recording->attrs.list.count; i++)
		KS_TRY(add_type(recording, recording->attrs.list.items[i], &formats));
	return list_recorded_events(recording);
}
