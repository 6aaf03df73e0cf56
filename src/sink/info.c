#include "kstrace/sink/info.h"

#include <inttypes.h>

#include "kstrace/base/text.h"
#include "kstrace/model/properties.h"

struct event_count {
	const char *name;
	uint64_t count;
};

typedef KS_VECTOR(struct event_count) event_counts;

static void event_counts_deinit(event_counts *counts)
{
	free(counts->items);
}

static int compare_counts(const void *left, const void *right)
{
	const struct event_count *a = left;
	const struct event_count *b = right;

	return a->count == b->count ? strcmp(a->name, b->name) : a->count < b->count ? 1 : -1;
}

/* By name, over all inputs; the most frequent first. */
static struct ks_error *list_counts(const struct ks_catalog *catalog, const uint64_t *by_type,
				    event_counts *counts)
{
	KS_CLEANUP(ks_table_deinit) struct ks_table places = { 0 }; /* by number, plus one */

	for (size_t i = 0; i < catalog->types.count; i++) {
		const struct ks_event_type *type = catalog->types.items[i];
		uintptr_t place = (uintptr_t)ks_table_find(&places, (uint32_t)type->number);

		if (!by_type[i])
			continue;
		if (!place) {
			KS_TRY_ALLOC(KS_PUSH(counts, (struct event_count){ type->full_name, 0 }));
			place = counts->count;
			KS_TRY_ALLOC(ks_table_set(&places, (uint32_t)type->number, (void *)place));
		}
		counts->items[place - 1].count += by_type[i];
	}
	if (counts->count)
		qsort(counts->items, counts->count, sizeof(*counts->items), compare_counts);
	return NULL;
}

static void put_label(struct ks_buffer *out, const char *label)
{
	ks_buffer_printf(out, "%-14s", label);
}

static void put_line(struct ks_buffer *out, const char *label, const char *text, const char *more)
{
	put_label(out, label);
	ks_text_puts(out, text ? text : "not recorded", KS_TEXT_TERMINAL);
	ks_buffer_printf(out, "%s\n", more);
}

static void put_instances(struct ks_buffer *out, const struct ks_catalog *catalog,
			  const struct ks_input *input, bool as_json)
{
	const char *separator = "";

	for (size_t i = 0; i < catalog->instances.count; i++) {
		const struct ks_instance *instance = catalog->instances.items[i];

		if (instance->input != input)
			continue;
		ks_buffer_puts(out, separator);
		ks_text_puts(out, *instance->name || as_json ? instance->name : "top",
			     as_json ? KS_TEXT_QUOTED : KS_TEXT_TERMINAL);
		separator = ", ";
	}
}

static void put_input(struct ks_buffer *out, const struct ks_catalog *catalog,
		      const struct ks_input *input)
{
	put_line(out, "file", input->path, "");
	put_label(out, "format");
	ks_buffer_puts(out, input->format);
	/* A format without versions, such as text, does not tell the rest either. */
	if (input->version)
		ks_buffer_printf(out, " version %u, %s, %u-bit, %s-endian", input->version,
				 input->compression ? input->compression : "not compressed",
				 8 * input->long_size, input->big_endian ? "big" : "little");
	ks_buffer_putc(out, '\n');
	put_line(out, "recorder", input->recorder, "");
	put_line(out, "host", input->host, "");
	put_line(out, "kernel", input->kernel, "");
	put_line(out, "architecture", input->architecture, "");
	put_line(out, "clock", input->clock, input->clock_is_time ? "" : " (counts, not time)");
	put_label(out, "CPUs");
	ks_buffer_printf(out, "%u\n", input->cpus);
	if (catalog->instances.count > catalog->inputs.count) {
		put_label(out, "instances");
		put_instances(out, catalog, input, false);
		ks_buffer_putc(out, '\n');
	}
}

static void put_counts(struct ks_buffer *out, const char *heading, const event_counts *counts)
{
	for (size_t i = 0; i < counts->count; i++) {
		ks_buffer_printf(out, "%s%12" PRIu64 "  ", i ? "" : heading,
				 counts->items[i].count);
		ks_text_puts(out, counts->items[i].name, KS_TEXT_TERMINAL);
		ks_buffer_putc(out, '\n');
	}
}

struct ks_error *ks_info_as_text(struct ks_trace *trace, const struct ks_summary *summary,
				 struct ks_buffer *out)
{
	const struct ks_catalog *catalog = &trace->catalog;
	const struct ks_input *first = catalog->inputs.items[0];
	KS_CLEANUP(event_counts_deinit) event_counts counts = { 0 };
	KS_CLEANUP(event_counts_deinit) event_counts readings = { 0 };

	KS_TRY(list_counts(catalog, summary->counts, &counts));
	KS_TRY(list_counts(catalog, summary->readings, &readings));
	for (size_t i = 0; i < catalog->inputs.count; i++) {
		put_input(out, catalog, catalog->inputs.items[i]);
		ks_buffer_puts(out, catalog->inputs.count > 1 ? "\n" : "");
	}
	if (summary->events) {
		put_label(out, "span");
		ks_buffer_printf(out, "%s %s, from %s to %s\n",
				 ks_input_time(first, summary->last_ts - summary->first_ts).text,
				 first->clock_is_time ? "s" : "counts",
				 ks_input_time(first, summary->first_ts).text,
				 ks_input_time(first, summary->last_ts).text);
	}
	put_label(out, "lost");
	ks_losses_describe(&summary->losses, out);
	ks_buffer_putc(out, '\n');
	put_label(out, "events");
	ks_buffer_printf(out, "%" PRIu64 "\n", summary->events);
	put_counts(out, "\n", &counts);
	put_counts(out, "\ncounter readings\n", &readings);
	return ks_buffer_check(out);
}

/* Members of an object, without a comma after the last. */
static void put_json_input(struct ks_buffer *out, const struct ks_catalog *catalog,
			   const struct ks_input *input, const char *indent)
{
	struct ks_properties properties = ks_input_properties(input);

	for (const struct ks_property *property = properties.items;
	     property < properties.items + KS_PROPERTY_COUNT; property++) {
		ks_buffer_printf(out, "%s\"%s\": ", indent, property->key);
		if (property->kind == KS_PROPERTY_TEXT)
			ks_text_puts(out, property->text, KS_TEXT_QUOTED);
		else if (property->kind == KS_PROPERTY_NUMBER)
			ks_buffer_printf(out, "%" PRId64, property->number);
		else if (property->kind == KS_PROPERTY_BOOLEAN)
			ks_buffer_puts(out, property->number ? "true" : "false");
		else
			ks_buffer_puts(out, "null");
		ks_buffer_puts(out, ",\n");
	}
	ks_buffer_printf(out, "%s\"instances\": [", indent);
	put_instances(out, catalog, input, true);
	ks_buffer_putc(out, ']');
}

static void put_json_counts(struct ks_buffer *out, const char *key, const event_counts *counts)
{
	ks_buffer_printf(out, "  \"%s\": {", key);
	for (size_t i = 0; i < counts->count; i++) {
		ks_buffer_puts(out, i ? ",\n    " : "\n    ");
		ks_text_puts(out, counts->items[i].name, KS_TEXT_QUOTED);
		ks_buffer_printf(out, ": %" PRIu64, counts->items[i].count);
	}
	ks_buffer_puts(out, counts->count ? "\n  },\n" : "},\n");
}

struct ks_error *ks_info_as_json(struct ks_trace *trace, const struct ks_summary *summary,
				 struct ks_buffer *out)
{
	const struct ks_catalog *catalog = &trace->catalog;
	KS_CLEANUP(event_counts_deinit) event_counts counts = { 0 };
	KS_CLEANUP(event_counts_deinit) event_counts readings = { 0 };

	KS_TRY(list_counts(catalog, summary->counts, &counts));
	KS_TRY(list_counts(catalog, summary->readings, &readings));
	ks_buffer_puts(out, "{\n");
	put_json_input(out, catalog, catalog->inputs.items[0], "  ");
	ks_buffer_puts(out, ",\n  \"inputs\": [");
	for (size_t i = 0; i < catalog->inputs.count; i++) {
		ks_buffer_puts(out, i ? ", {\n" : "{\n");
		put_json_input(out, catalog, catalog->inputs.items[i], "    ");
		ks_buffer_puts(out, "\n  }");
	}
	ks_buffer_printf(out, "],\n  \"events\": %" PRIu64 ",\n", summary->events);
	if (summary->events)
		ks_buffer_printf(out, "  \"first_ts\": %" PRIu64 ",\n  \"last_ts\": %" PRIu64 ",\n",
				 summary->first_ts, summary->last_ts);
	else
		ks_buffer_puts(out, "  \"first_ts\": null,\n  \"last_ts\": null,\n");
	put_json_counts(out, "event_counts", &counts);
	put_json_counts(out, "reading_counts", &readings);
	ks_buffer_printf(out,
			 "  \"lost\": {\"gaps\": %" PRIu64 ", \"events\": %" PRIu64
			 ", \"gaps_of_unknown_size\": %" PRIu64 "},\n  \"damaged\": %s\n}\n",
			 summary->losses.gaps, summary->losses.events,
			 summary->losses.gaps_of_unknown_size,
			 ks_trace_is_damaged(trace) ? "true" : "false");
	return ks_buffer_check(out);
}
