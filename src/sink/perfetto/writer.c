/* Sends each record to the part of a Perfetto trace that shows it. */
#include <inttypes.h>

#include "kstrace/sink/perfetto.h"
#include "kstrace/stream/recordings.h"
#include "sink/perfetto/encoding.h"
#include "sink/perfetto/machine.h"
#include "sink/perfetto/samples.h"
#include "sink/perfetto/slices.h"
#include "sink/perfetto/bundles.h"
#include "sink/unrecorded_flags.h"

/* What is kept for each type of event. */
struct route {
	struct ks_event_encoding encoding;
	struct ks_event_encoding free_text_encoding; /* of markers */
	struct ks_thread_fields thread_fields;
	bool has_thread_fields;
	struct ks_switch_fields switch_fields;
	bool is_switch;
	struct ks_slice_style style;
	struct ks_perfetto_samples samples;
};

struct writer {
	struct ks_catalog *catalog;
	struct ks_source *const *sources;
	struct ks_packets packets;
	struct ks_bundles bundles;
	struct ks_perfetto_threads threads;
	struct ks_perfetto_slices slices;
	struct ks_sample_writer samples;
	struct ks_table named_addresses;
	const struct ks_filter *filter;
	struct ks_window window;
	uint64_t broken_chains;
	size_t declared_types;
	struct route **routes; /* by type index */
	struct ks_arena arena;
};

static void writer_deinit(struct writer *writer)
{
	for (size_t i = 0; writer->routes && i < writer->catalog->types.count; i++)
		if (writer->routes[i])
			ks_perfetto_samples_deinit(&writer->routes[i]->samples);
	ks_buffer_deinit(&writer->packets.out);
	ks_bundles_deinit(&writer->bundles);
	ks_perfetto_threads_deinit(&writer->threads);
	ks_perfetto_slices_deinit(&writer->slices);
	ks_sample_writer_deinit(&writer->samples);
	ks_table_deinit(&writer->named_addresses);
	ks_arena_deinit(&writer->arena);
}

static struct ks_error *add_route(struct writer *writer, const struct ks_event_type *type)
{
	struct route *route = ks_arena_zalloc(&writer->arena, sizeof(*route));

	KS_TRY_ALLOC(writer->routes[type->index] = route);
	if (type->is_span)
		route->style = ks_slice_style_of(type);
	if (type->is_span || !type->format_text)
		return NULL;
	route->is_switch = ks_switch_fields_find(type, &route->switch_fields);
	route->has_thread_fields = ks_thread_fields_find(type, &route->thread_fields);
	writer->declared_types += route->thread_fields.marker ? 2 : 1;
	if (writer->declared_types > KS_PERFETTO_MAX_TYPES)
		return ks_error_input(
			"the limit is %d types of events in a Perfetto export; choose some with -e",
			KS_PERFETTO_MAX_TYPES);
	if (route->thread_fields.marker)
		KS_TRY(ks_event_encoding_init(&route->free_text_encoding, type, true,
					      &writer->arena, &writer->packets.out));
	return ks_event_encoding_init(&route->encoding, type, false, &writer->arena,
				      &writer->packets.out);
}

/* Perfetto counts a typed marker as an error unless it has atrace's syntax. */
static const struct ks_event_encoding *encoding_for(const struct route *route,
						    const struct ks_record *record)
{
	struct ks_bytes text;

	if (!route->thread_fields.marker)
		return &route->encoding;
	text = ks_field_text(route->thread_fields.marker, record->payload, record->size);
	if (text.size > 1 && text.data[1] == '|' && strchr("BCEFGHINST", *text.data))
		return &route->encoding;
	if (text.size && *text.data == 'E' && (text.size == 1 || text.data[1] == '\n'))
		return &route->encoding;
	return &route->free_text_encoding;
}

static struct ks_error *write_ftrace_event(struct writer *writer, const struct route *route,
					   const struct ks_record *record,
					   struct ks_perfetto_thread *thread, uint64_t callstack)
{
	bool is_task_new = thread->event_name != record->comm || thread->event_pid != record->pid;
	struct ks_bundle *bundle;

	thread->event_name = record->comm;
	thread->event_pid = record->pid;
	if (route->encoding.has_addresses)
		KS_TRY(ks_event_name_addresses(&route->encoding, record, &writer->named_addresses,
					       &writer->packets.out));
	KS_TRY(ks_bundles_find(&writer->bundles, record, &bundle));
	ks_event_encode(encoding_for(route, record), record, is_task_new, callstack,
			&bundle->events);
	ks_cpu_track_see(&bundle->track, ks_record_common_pid(record), record->ts);
	if (route->is_switch)
		writer->broken_chains += ks_cpu_track_follow(&bundle->track, &route->switch_fields,
							     record, &bundle->derived_events);
	if (route->has_thread_fields)
		KS_TRY(ks_perfetto_threads_learn(&writer->threads, &route->thread_fields, record,
						 thread));
	return ks_bundles_flush_if_full(&writer->bundles, bundle);
}

static struct ks_error *write_event(struct writer *writer, const struct ks_record *record)
{
	const struct ks_event_type *type = record->type;
	struct ks_perfetto_thread *thread;
	uint64_t callstack = 0;
	struct ks_record span;
	struct route *route;

	/* A PID namespace has no ids for the tasks outside it, and each needs its own tracks. */
	if (type->is_span && ks_is_from_pid_namespace(writer->catalog, writer->sources, record)) {
		span = *record;
		span.pid = span.tid = ks_record_common_pid(record);
		record = &span;
	}
	if (KS_UNLIKELY(!writer->routes[type->index]))
		KS_TRY(add_route(writer, type));
	route = writer->routes[type->index];
	KS_TRY(ks_perfetto_threads_meet(&writer->threads, record, &thread));
	if (type->is_span)
		return ks_perfetto_slices_add(&writer->slices, &route->style, record, thread);
	if (!type->format_text || (record->callchain && record->callchain->depth))
		KS_TRY(ks_perfetto_samples_add(&writer->samples, &route->samples, record,
					       thread->pid, &callstack));
	return type->format_text ? write_ftrace_event(writer, route, record, thread, callstack)
				 : NULL;
}

/* Whether --time selects that time. `latest_end` is that of the windows before it, or 0. */
static bool is_in_window(const struct ks_filter *filter, uint64_t time, uint64_t *latest_end)
{
	struct ks_time_span window;
	size_t count = 0;

	*latest_end = 0;
	for (; ks_filter_time_span(filter, count, &window); count++) {
		if (window.first <= time && time <= window.last)
			return true;
		if (window.last < time)
			*latest_end = KS_MAX(*latest_end, window.last);
	}
	return !count;
}

static struct ks_error *write_switch(struct writer *writer, const struct ks_record *record)
{
	uint64_t latest_end;
	bool is_selected = is_in_window(writer->filter, record->ts, &latest_end);
	struct ks_perfetto_thread *thread;
	struct ks_bundle *bundle;

	/* The filter lets switch records of any time pass. */
	if (record->ts < ks_window_first(&writer->window) ||
	    record->ts > ks_window_last(&writer->window))
		return NULL;
	if (record->cpu == KS_NO_CPU) {
		ks_notes_add(&writer->catalog->notes, KS_NOTE_WARNING,
			     "the switch records name no CPU, so there are no CPU tracks; record "
			     "with --sample-cpu, or export span:thread");
		return NULL;
	}
	KS_TRY(ks_bundles_find(&writer->bundles, record, &bundle));
	if (is_selected) {
		KS_TRY(ks_perfetto_threads_meet(&writer->threads, record, &thread));
		ks_cpu_track_add_record(&bundle->track, record, &bundle->derived_events);
	} else {
		/* Or its task would seem to run on into the next window. */
		ks_cpu_track_pause(&bundle->track, latest_end, &bundle->derived_events);
	}
	return ks_bundles_flush_if_full(&writer->bundles, bundle);
}

static struct ks_error *write_batch(void *context, const struct ks_batch *batch)
{
	struct writer *writer = context;

	for (size_t i = 0; i < batch->count; i++) {
		const struct ks_record *record = &batch->records[i];

		ks_batch_prefetch(batch, i);
		if (record->kind == KS_RECORD_EVENT)
			KS_TRY(write_event(writer, record));
		else if (record->kind == KS_RECORD_GAP)
			KS_TRY(ks_bundles_add_gap(&writer->bundles, record));
		else
			KS_TRY(write_switch(writer, record));
	}
	return ks_packets_flush_if_full(&writer->packets);
}

struct ks_error *ks_write_perfetto(struct ks_trace *trace, int fd, struct ks_observer *observer)
{
	struct ks_catalog *catalog = &trace->catalog;
	struct ks_stream_options options = { .want_of_all = KS_WANT_EVERYTHING,
					     .warns_of_readings = true };
	KS_CLEANUP(writer_deinit)
	struct writer writer = {
		.catalog = catalog,
		.sources = trace->sources.items,
		.filter = trace->filter,
		.packets.fd = fd,
		.bundles = { .packets = &writer.packets, .catalog = catalog },
		.threads.packets = &writer.packets,
		.slices = { .out = &writer.packets.out, .notes = &catalog->notes },
		.samples.out = &writer.packets.out,
	};

	KS_TRY_ALLOC(writer.routes =
			     ks_arena_zalloc(&writer.arena, catalog->types.limit * sizeof(void *)));
	KS_TRY(ks_filter_narrow_window(trace->filter, &writer.window, &writer.arena));
	for (size_t i = 0; i < trace->sources.count; i++)
		if (trace->sources.items[i]->lacks_times)
			ks_notes_add(&catalog->notes, KS_NOTE_WARNING,
				     "%s has no timestamps, so all its events are at the time 0",
				     catalog->inputs.items[i]->path);
	ks_warn_of_writing_unrecorded_flags(trace);
	if (ks_perfetto_needs_switch_records(catalog))
		options.other_kinds = KS_RECORD_BIT(KS_RECORD_SWITCH);
	KS_TRY(ks_warn_of_joining_inputs(trace, observer));
	KS_TRY(ks_bundles_join_inputs(&writer.bundles, trace->timelines));
	ks_perfetto_describe_machine(catalog, &writer.packets.out);
	KS_TRY(ks_stream_run(trace, &options, write_batch, &writer, observer));
	KS_TRY(ks_bundles_finish(&writer.bundles));
	KS_TRY(ks_perfetto_threads_finish(&writer.threads));
	if (writer.broken_chains)
		ks_notes_add(&catalog->notes, KS_NOTE_WARNING,
			     "sched_switch events are missing in %" PRIu64 " places; there the CPU "
			     "shows as idle, and its last task as asleep",
			     writer.broken_chains);
	return ks_packets_flush(&writer.packets);
}
