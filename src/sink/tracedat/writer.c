/* Leads each record of a pass to its CPU's pages. */
#include "kstrace/base/file.h"
#include "kstrace/sink/tracedat.h"
#include "kstrace/stream/recordings.h"
#include "sink/tracedat/file.h"
#include "sink/tracedat/synthetic.h"
#include "source/tracing_data.h"
#include "sink/unrecorded_flags.h"

/* Whatever the input's pages are, this holds the largest payload that perf can record. */
#define LEAST_PAGE_SIZE (64U << 10)

struct route {
	const struct ks_event_type *type; /* as it is written; NULL before its first event */
	uint16_t id;
};

struct writer {
	uint64_t latest_ts;
	int64_t final_sum; /* of lost events, which belongs after the last record */
	uint16_t final_sum_instance;
	struct ks_dat_contents contents;
	struct ks_synthetic_events synthetic;
	struct route *routes;		       /* by type index */
	uint16_t stack_ids[KS_STACK_USER + 1]; /* of the synthetic events */
	size_t *instance_of;		       /* by the catalog's index */
	bool copies_stacks[KS_MAX_INPUTS];     /* else they are made from callchains */
};

static void writer_deinit(struct writer *writer)
{
	struct ks_dat_contents *contents = &writer->contents;

	for (size_t i = 0; i < contents->instances.count; i++) {
		struct ks_dat_instance *instance = &contents->instances.items[i];

		for (size_t cpu = 0; cpu < instance->cpus.count; cpu++)
			ks_dat_cpu_buffer_deinit(&instance->cpus.items[cpu]);
		free(instance->cpus.items);
	}
	free(contents->instances.items);
	ZSTD_freeCCtx(contents->encoder.zstd);
	ks_close_descriptor(&contents->spool.fd);
	ks_buffer_deinit(&contents->spool.chunk);
	ks_heartbeat_deinit(&contents->spool.heartbeat);
	ks_dat_formats_deinit(&contents->formats);
	ks_saved_names_deinit(&contents->names);
	ks_frame_symbols_deinit(&contents->frame_symbols);
	ks_synthetic_events_deinit(&writer->synthetic);
	free(writer->routes);
	free(writer->instance_of);
}

static struct ks_error *choose_page_format(const struct ks_catalog *catalog,
					   struct ks_page_format *format)
{
	const struct ks_input *first = catalog->inputs.items[0];

	*format = (struct ks_page_format){ LEAST_PAGE_SIZE, first->long_size == 4 ? 4 : 8,
					   first->big_endian };
	for (size_t i = 0; i < catalog->inputs.count; i++) {
		const struct ks_input *input = catalog->inputs.items[i];

		if (input->big_endian != format->big_endian ||
		    (input->long_size == 4) != (format->long_size == 4))
			return ks_error_input("%s and %s differ in byte order or word size, so one "
					      "trace.dat cannot hold both",
					      first->path, input->path);
		/* The size that an input mentions need not be one that a reader accepts. */
		while (format->size < KS_MIN(input->page_size, KS_MAX_PAGE_SIZE))
			format->size *= 2;
	}
	return NULL;
}

static struct ks_error *add_instance(struct ks_dat_contents *contents, const char *name,
				     size_t *index)
{
	for (*index = 0; *index < contents->instances.count; ++*index)
		if (strcmp(contents->instances.items[*index].name, name) == 0)
			return NULL;
	KS_TRY_ALLOC(KS_PUSH(&contents->instances, (struct ks_dat_instance){ .name = name }));
	return NULL;
}

static struct ks_error *prepare(struct writer *writer, struct ks_catalog *catalog)
{
	struct ks_dat_contents *contents = &writer->contents;
	size_t top;

	contents->formats.catalog = contents->catalog = catalog;
	contents->spool.encoder = &contents->encoder;
	writer->synthetic.input = catalog->inputs.items[0];
	KS_TRY(choose_page_format(catalog, &contents->encoder.format));
	KS_TRY_ALLOC(contents->encoder.zstd = ZSTD_createCCtx());
	KS_TRY_ALLOC(writer->routes = calloc(catalog->types.limit + 1, sizeof(*writer->routes)));
	KS_TRY_ALLOC(writer->instance_of = calloc(catalog->instances.count + 1, sizeof(size_t)));
	KS_TRY(add_instance(contents, "", &top));
	for (size_t i = 0; i < catalog->instances.count; i++)
		KS_TRY(add_instance(contents, catalog->instances.items[i]->name,
				    &writer->instance_of[i]));
	KS_TRY(ks_tasks_create(catalog, true, &contents->names.learnt));
	return ks_file_create_temporary(&contents->spool.fd);
}

/* These filters would part stack records from their events, and a copy cannot be shortened. */
static bool can_copy_stacks(const struct ks_trace *trace)
{
	static const enum ks_criterion parting[] = { KS_BY_EVENT, KS_BY_EXPRESSION, KS_BY_SYMBOL,
						     KS_BY_DSO };

	for (size_t i = 0; i < KS_COUNT(parting); i++)
		if (ks_filter_has(trace->filter, parting[i]))
			return false;
	return trace->max_stack >= KS_DEFAULT_MAX_STACK;
}

static void plan_stacks(struct writer *writer, const struct ks_trace *trace, uint8_t *wants)
{
	const struct ks_type_list *types = &trace->catalog.types;

	for (size_t i = 0; i < types->count; i++) {
		if (types->items[i]->stack_kind == KS_STACK_NONE)
			continue;
		wants[i] |= KS_WANT_ALL_STACKS;
		writer->copies_stacks[types->items[i]->input->index] = true;
	}
}

/* A record without a CPU goes to CPU 0. NULL when memory runs out. */
static struct ks_dat_cpu_buffer *buffer_for(struct writer *writer, const struct ks_record *record)
{
	struct ks_dat_instance *instance =
		&writer->contents.instances.items[writer->instance_of[record->instance]];
	size_t cpu = (uint32_t)record->cpu < KS_MAX_CPUS ? (size_t)record->cpu : 0;

	while (KS_UNLIKELY(cpu >= instance->cpus.count))
		if (!KS_PUSH(&instance->cpus, (struct ks_dat_cpu_buffer){ 0 }))
			return NULL;
	return &instance->cpus.items[cpu];
}

static struct ks_error *put(struct writer *writer, struct ks_dat_cpu_buffer *buffer, uint16_t id,
			    const struct ks_record *record)
{
	return ks_dat_cpu_buffer_add(buffer, &writer->contents.spool, record->ts, id,
				     (struct ks_bytes){ record->payload, record->size });
}

static struct ks_error *bind_route(struct writer *writer, const struct ks_event_type *type,
				   struct route *route)
{
	const struct ks_event_type *written = type;

	if (!type->is_tracepoint)
		KS_TRY(ks_synthesize_counter_type(&writer->synthetic, type, &written));
	KS_TRY(ks_tasks_add_type(writer->contents.names.learnt, type));
	KS_TRY(ks_dat_formats_add(&writer->contents.formats, written, &route->id));
	route->type = written;
	return NULL;
}

static struct ks_error *put_callchain(struct writer *writer, struct ks_dat_cpu_buffer *buffer,
				      const struct ks_record *event)
{
	for (enum ks_stack_kind kind = KS_STACK_KERNEL; kind <= KS_STACK_USER; kind++) {
		struct ks_record stack = *event;

		KS_TRY(ks_synthesize_stack(&writer->synthetic, kind, &stack));
		if (!stack.type)
			continue;
		if (!writer->stack_ids[kind])
			KS_TRY(ks_dat_formats_add(&writer->contents.formats, stack.type,
						  &writer->stack_ids[kind]));
		KS_TRY(put(writer, buffer, writer->stack_ids[kind], &stack));
	}
	return NULL;
}

static struct ks_error *put_event(struct writer *writer, struct ks_dat_cpu_buffer *buffer,
				  const struct ks_record *event)
{
	const struct ks_event_type *type = event->type;
	struct route *route = &writer->routes[type->index];

	if (KS_UNLIKELY(!route->type))
		KS_TRY(bind_route(writer, type, route));
	KS_TRY(ks_saved_names_follow(&writer->contents.names, event));
	if (event->callchain || event->sample)
		KS_TRY(ks_frame_symbols_follow(&writer->contents.frame_symbols, event));
	if (type->is_tracepoint) {
		KS_TRY(put(writer, buffer, route->id, event));
	} else {
		struct ks_record sample = *event;

		KS_TRY(ks_synthesize_sample(&writer->synthetic, route->type, &sample));
		KS_TRY(put(writer, buffer, route->id, &sample));
	}
	if (event->callchain && !type->stack_kind && !writer->copies_stacks[type->input->index])
		KS_TRY(put_callchain(writer, buffer, event));
	return NULL;
}

static void add_loss(struct ks_dat_cpu_buffer *buffer, int64_t count, uint64_t until, int32_t cpu)
{
	buffer->lost = ks_lost_sum(buffer->lost, count);
	buffer->lost_until = until;
	buffer->is_loss_of_any_cpu |= cpu == KS_NO_CPU;
}

static void put_gap(struct writer *writer, struct ks_dat_cpu_buffer *buffer,
		    const struct ks_record *gap)
{
	if (!ks_is_final_sum(gap)) {
		add_loss(buffer, gap->gap->count, gap->ts, gap->cpu);
		return;
	}
	writer->final_sum = ks_lost_sum(writer->final_sum, gap->gap->count);
	writer->final_sum_instance = gap->instance;
}

static struct ks_error *put_final_sum(struct writer *writer)
{
	struct ks_record gap = { .instance = writer->final_sum_instance, .cpu = KS_NO_CPU };
	struct ks_dat_cpu_buffer *buffer = buffer_for(writer, &gap);

	KS_TRY_ALLOC(buffer);
	add_loss(buffer, writer->final_sum, writer->latest_ts, KS_NO_CPU);
	return NULL;
}

static struct ks_error *write_batch(void *sink, const struct ks_batch *batch)
{
	struct writer *writer = sink;

	ks_arena_reset(&writer->synthetic.arena);
	for (size_t i = 0; i < batch->count; i++) {
		const struct ks_record *record = &batch->records[i];
		struct ks_dat_cpu_buffer *buffer = buffer_for(writer, record);

		ks_batch_prefetch(batch, i);
		KS_TRY_ALLOC(buffer);
		writer->latest_ts = KS_MAX(writer->latest_ts, record->ts);
		if (record->kind == KS_RECORD_GAP)
			put_gap(writer, buffer, record);
		else
			KS_TRY(put_event(writer, buffer, record));
	}
	return NULL;
}

struct ks_error *ks_write_tracedat(struct ks_trace *trace, int fd, struct ks_observer *observer)
{
	KS_CLEANUP(writer_deinit)
	struct writer writer = { .contents.spool = { .fd = -1, .heartbeat.observer = observer } };
	KS_AUTOFREE uint8_t *wants = ks_wants_create(&trace->catalog, KS_WANT_EVERYTHING);
	struct ks_stream_options options = { .wants = wants, .warns_of_readings = true };
	struct ks_dat_contents *contents = &writer.contents;

	ks_catalog_init(&writer.synthetic.catalog);
	KS_TRY_ALLOC(wants);
	for (size_t i = 0; i < trace->catalog.types.count; i++)
		if (trace->catalog.types.items[i]->is_tracepoint)
			wants[i] &= ~KS_WANT_SAMPLE;
	ks_warn_of_writing_unrecorded_flags(trace);
	KS_TRY(prepare(&writer, &trace->catalog));
	KS_TRY(ks_warn_of_joining_inputs(trace, observer));
	if (can_copy_stacks(trace))
		plan_stacks(&writer, trace, wants);
	KS_TRY(ks_stream_run(trace, &options, write_batch, &writer, observer));
	KS_TRY(ks_saved_names_finish(&contents->names, &trace->catalog.notes));
	if (writer.final_sum)
		KS_TRY(put_final_sum(&writer));
	for (size_t i = 0; i < contents->instances.count; i++)
		for (size_t cpu = 0; cpu < contents->instances.items[i].cpus.count; cpu++)
			KS_TRY(ks_dat_cpu_buffer_flush(
				&contents->instances.items[i].cpus.items[cpu], &contents->spool));
	return ks_dat_file_write(contents, fd);
}
