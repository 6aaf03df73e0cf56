#include "kstrace/stream/stream.h"

#include "kstrace/base/clock.h"
#include "kstrace/base/thread.h"
#include "kstrace/base/workers.h"
#include "stream/coverage.h"
#include "stream/span_stage.h"
#include "stream/task_ids.h"

#define QUEUE_SIZE 16
#define MAX_WAIT (100 * KS_NSEC_PER_MSEC)
#define MAX_FILTERS 2
/* So many stay in the processor's cache until the sink has them. */
#define CACHED_RECORDS (KS_BATCH_RECORDS / 8)

struct ks_stream {
	struct ks_catalog *catalog;
	struct ks_workers *workers; /* or NULL */

	/* Owned by the reader thread. */
	struct ks_reader *reader;
	struct ks_plan source_plan; /* if the sink pairs */
	uint8_t *source_wants;
	struct ks_task_id_check id_check;

	/* Owned by the thread that pairs and filters. */
	struct ks_span_stage *spans;  /* NULL unless some are wanted */
	struct ks_batch *stage_batch; /* the stage's input or output, whichever is not queued */
	bool sink_pairs;	      /* and the reader thread only reads; never changes */
	bool has_paired_all;
	struct ks_plan plan;
	struct ks_arena arena; /* for the plan's window */
	uint8_t *wants;
	const struct ks_filter *type_filters[MAX_FILTERS + 1]; /* up to a NULL */
	size_t filtered_type_count;
	const struct ks_filter *filters[MAX_FILTERS]; /* those that look at each record */
	size_t filter_count;
	bool wants_firsts;
	bool wants_callchains;
	struct ks_callchain_stage callchains;

	/* A ring: the batches from `released` up to `filled` are the sink's. */
	struct ks_batch *queue[QUEUE_SIZE];
	uint8_t *queued_wants; /* if the sink pairs: for each batch, what to fill it with next */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t filled;
	size_t released;
	bool has_ended;
	bool must_stop;
	struct ks_error *error;

	/* Owned by the sink's thread. */
	struct ks_trace *trace;
	struct ks_coverage_pass *coverage_pass; /* the stream starts when that has ended */
	bool is_sink_quick;
	bool has_lent;
	bool has_thread;
	pthread_t thread;
	struct ks_batch *empty_batch;
};

/* Somebody must ask for a span by name, and no filter may name only others. */
static bool selects_span(const struct ks_stream *stream, const struct ks_event_type *type)
{
	bool is_named = stream->wants[type->index] & KS_WANT_SPANS;

	for (const struct ks_filter *const *filter = stream->type_filters; *filter; filter++) {
		if (ks_filter_selects_type(*filter, type))
			is_named = true;
		else if (ks_filter_names_spans(*filter))
			return false;
	}
	return is_named;
}

static bool selects(const struct ks_stream *stream, const struct ks_event_type *type)
{
	if (type->is_span)
		return selects_span(stream, type);
	for (const struct ks_filter *const *filter = stream->type_filters; *filter; filter++)
		if (!ks_filter_selects_type(*filter, type))
			return false;
	return true;
}

/* Drops the wants for the new types that a filter does not select. */
static void filter_new_types(struct ks_stream *stream)
{
	const struct ks_type_list *types = &stream->catalog->types;
	size_t first = stream->filtered_type_count;

	stream->filtered_type_count = types->count;
	for (size_t i = first; i < stream->filtered_type_count; i++)
		if (!selects(stream, types->items[i]))
			stream->wants[i] = 0;
}

/* What a filter names could not be checked beforehand. */
static void warn_of_unknown_names(struct ks_stream *stream)
{
	for (size_t f = 0; stream->type_filters[f]; f++) {
		KS_AUTO(ks_error) *error = ks_filter_check_names(stream->type_filters[f]);

		if (error)
			ks_notes_add(&stream->catalog->notes, KS_NOTE_WARNING, "%s",
				     error->message);
	}
}

static bool passes(struct ks_stream *stream, const struct ks_record *record)
{
	uint8_t *want =
		record->kind == KS_RECORD_EVENT ? &stream->wants[record->type->index] : NULL;

	if (want && !*want)
		return false;
	for (size_t i = 0; i < stream->filter_count; i++)
		if (!ks_filter_accepts(stream->filters[i], record))
			return false;
	if (want && !(*want & KS_WANT_EVENTS))
		*want = 0;
	return true;
}

static void apply_filters(struct ks_stream *stream, struct ks_batch *batch)
{
	size_t kept = 0;

	filter_new_types(stream);
	if (!stream->filter_count && !stream->wants_firsts && !stream->catalog->grows)
		return;
	for (size_t i = 0; i < batch->count; i++) {
		if (!passes(stream, &batch->records[i]))
			continue;
		if (kept != i)
			batch->records[kept] = batch->records[i];
		kept++;
	}
	batch->count = kept;
}

static struct ks_error *read_source(struct ks_stream *stream, struct ks_batch *batch, bool *ended)
{
	ks_batch_clear(batch);
	KS_TRY(stream->reader->read(stream->reader, batch, ended));
	ks_task_id_check_run(&stream->id_check, batch);
	return NULL;
}

static struct ks_error *read_with_spans(struct ks_stream *stream, struct ks_batch *batch,
					bool *ended)
{
	if (ks_span_stage_needs_input(stream->spans)) {
		KS_TRY(read_source(stream, stream->stage_batch, ended));
		ks_span_stage_feed(stream->spans, stream->stage_batch, *ended);
	}
	ks_batch_clear(batch);
	return ks_span_stage_read(stream->spans, batch, KS_BATCH_RECORDS, ended);
}

/* `number` counts the batches. Wants that travel with them take effect alike in every run. */
static uint8_t *wants_of_batch(const struct ks_stream *stream, size_t number)
{
	return stream->queued_wants + number % QUEUE_SIZE * stream->catalog->types.limit;
}

static void copy_wants(const struct ks_stream *stream, uint8_t *to, const uint8_t *from)
{
	memcpy(to, from, stream->catalog->types.limit);
}

static struct ks_error *fill(struct ks_stream *stream, struct ks_batch *batch, bool *ended)
{
	if (stream->sink_pairs) {
		copy_wants(stream, stream->source_wants, wants_of_batch(stream, stream->filled));
		return read_source(stream, batch, ended);
	}
	KS_TRY(stream->spans ? read_with_spans(stream, batch, ended)
			     : read_source(stream, batch, ended));
	if (*ended && stream->catalog->grows)
		warn_of_unknown_names(stream);
	apply_filters(stream, batch);
	if (stream->wants_callchains || stream->spans)
		KS_TRY(ks_callchain_stage_run(&stream->callchains, batch));
	return NULL;
}

/* NULL if the stream must stop. */
static struct ks_batch *wait_for_room(struct ks_stream *stream)
{
	KS_LOCKED_IN_PROCESS(&stream->lock);

	while (stream->filled - stream->released == QUEUE_SIZE && !stream->must_stop)
		pthread_cond_wait(&stream->changed, &stream->lock);
	return stream->must_stop ? NULL : stream->queue[stream->filled % QUEUE_SIZE];
}

static void publish(struct ks_stream *stream, bool is_end, struct ks_error *error)
{
	KS_LOCKED_IN_PROCESS(&stream->lock);

	stream->filled += !is_end;
	stream->has_ended = is_end;
	stream->error = error;
	pthread_cond_broadcast(&stream->changed);
}

static void *read_ahead(void *argument)
{
	struct ks_stream *stream = argument;
	struct ks_error *error = NULL;
	struct ks_batch *batch;
	bool ended = false;

	while (!ended && (batch = wait_for_room(stream)) && !(error = fill(stream, batch, &ended)))
		publish(stream, false, NULL);
	/* A reader may add notes as it is destroyed, which must precede the end. */
	stream->reader->destroy(stream->reader);
	stream->reader = NULL;
	publish(stream, true, error);
	return NULL;
}

static bool selects_processes(const struct ks_stream *stream)
{
	for (size_t i = 0; i < stream->filter_count; i++)
		if (ks_filter_has(stream->filters[i], KS_BY_PID))
			return true;
	return false;
}

static struct ks_error *start_readers(struct ks_stream *stream, struct ks_trace *trace)
{
	struct ks_reader *readers[KS_MAX_INPUTS];
	const struct ks_plan *plan =
		stream->spans ? ks_span_stage_plan(stream->spans) : &stream->plan;
	size_t count = trace->sources.count;

	if (stream->sink_pairs)
		plan = &stream->source_plan;
	if (ks_window_first(&plan->window) || ks_window_last(&plan->window) != UINT64_MAX)
		KS_TRY(ks_trace_require_times(trace));
	KS_TRY(ks_task_id_check_init(&stream->id_check, trace, plan->wants,
				     selects_processes(stream)));
	for (size_t i = 0; i < count; i++) {
		struct ks_source *source = trace->sources.items[i];
		struct ks_error *error = source->start(source, plan, &readers[i]);

		if (!error)
			continue;
		while (i--)
			readers[i]->destroy(readers[i]);
		return error;
	}
	if (count != 1)
		return ks_merge_readers(readers, count, &stream->reader);
	stream->reader = readers[0];
	return NULL;
}

static struct ks_error *make_plan(struct ks_stream *stream, const struct ks_trace *trace,
				  const struct ks_stream_options *options)
{
	const struct ks_filter *filters[MAX_FILTERS] = { trace->filter, options->filter };
	size_t type_count = trace->catalog.types.limit;
	uint8_t filter_wants = 0;

	if (options->base_filter)
		filters[0] = options->base_filter;
	for (size_t f = 0; f < MAX_FILTERS && filters[f]; f++)
		filter_wants |= ks_filter_wants(filters[f]);
	KS_TRY_ALLOC(stream->wants = malloc(type_count + 1));
	for (size_t i = 0; i < type_count; i++) {
		stream->wants[i] = options->wants ? options->wants[i] : options->want_of_all;
		stream->wants_firsts |= stream->wants[i] & KS_WANT_FIRST;
		if (stream->wants[i])
			stream->wants[i] |= filter_wants;
		if (!trace->max_stack)
			stream->wants[i] &= ~KS_WANT_CALLCHAIN;
		stream->wants_callchains |= stream->wants[i] & KS_WANT_CALLCHAIN;
	}
	stream->plan = (struct ks_plan){ .wants = stream->wants,
					 .other_kinds = options->other_kinds,
					 .max_stack = trace->max_stack,
					 .warns_of_readings = options->warns_of_readings,
					 .forgets_exited_names = trace->forgets_exited_names,
					 .ignores_comms = options->ignores_comms,
					 .workers = stream->workers };
	for (size_t f = 0; f < MAX_FILTERS && filters[f]; f++) {
		stream->type_filters[f] = filters[f];
		if (options->filters_only_types)
			continue;
		if (!ks_filter_accepts_all(filters[f]))
			stream->filters[stream->filter_count++] = filters[f];
		if (ks_filter_reads_comms(filters[f]))
			stream->plan.ignores_comms = false;
		KS_TRY(ks_filter_narrow_window(filters[f], &stream->plan.window, &stream->arena));
	}
	filter_new_types(stream);
	return NULL;
}

/* A pass that takes no events leaves the filters to a script's own passes. */
static struct ks_error *add_spans(struct ks_stream *stream, struct ks_trace *trace)
{
	bool takes_events = false;

	KS_TRY(ks_span_stage_create(trace, &stream->plan, stream->type_filters, &stream->spans));
	for (size_t i = 0; stream->spans && i < stream->filter_count; i++)
		KS_TRY(ks_filter_check_with_spans(stream->filters[i], stream->wants));
	if (stream->spans || trace->catalog.grows)
		return NULL;
	for (size_t i = 0; i < trace->catalog.types.count; i++)
		takes_events |= stream->wants[i] & KS_WANT_EVENTS;
	for (size_t i = 0; takes_events && i < stream->filter_count; i++)
		KS_TRY(ks_filter_check_without_spans(stream->filters[i]));
	return NULL;
}

/* New types and callchains need more work, which only the reader thread may do. */
static bool can_sink_pair(const struct ks_stream *stream)
{
	for (size_t i = 0; i < stream->catalog->types.count; i++)
		if (stream->wants[i] & KS_WANT_CALLCHAIN)
			return false;
	return !stream->catalog->grows;
}

static struct ks_error *divide_work(struct ks_stream *stream)
{
	const struct ks_plan *plan = ks_span_stage_plan(stream->spans);

	KS_TRY_ALLOC(stream->stage_batch = ks_batch_create());
	if (!stream->is_sink_quick || !can_sink_pair(stream))
		return NULL;
	stream->sink_pairs = true;
	stream->source_plan = *plan;
	KS_TRY_ALLOC(stream->source_plan.wants = stream->source_wants =
			     ks_wants_create(stream->catalog, 0));
	KS_TRY_ALLOC(stream->queued_wants = calloc(QUEUE_SIZE, stream->catalog->types.limit));
	copy_wants(stream, stream->source_wants, plan->wants);
	for (size_t i = 0; i < QUEUE_SIZE; i++)
		copy_wants(stream, wants_of_batch(stream, i), plan->wants);
	return NULL;
}

static struct ks_error *start(struct ks_stream *stream)
{
	KS_TRY(add_spans(stream, stream->trace));
	if (stream->spans)
		KS_TRY(divide_work(stream));
	KS_TRY(start_readers(stream, stream->trace));
	KS_TRY(ks_thread_start(&stream->thread, read_ahead, stream));
	stream->has_thread = true;
	return NULL;
}

struct ks_error *ks_stream_create(struct ks_trace *trace, const struct ks_stream_options *options,
				  struct ks_stream **created)
{
	KS_AUTO(ks_stream) *stream = calloc(1, sizeof(*stream));

	KS_TRY_ALLOC(stream);
	stream->trace = trace;
	stream->catalog = &trace->catalog;
	stream->is_sink_quick = options->is_sink_quick;
	stream->callchains.options = trace->frames;
	stream->callchains.options.has_source_lines |= options->needs_source_lines;
	pthread_mutex_init(&stream->lock, NULL);
	pthread_cond_init(&stream->changed, NULL);
	for (size_t i = 0; i < QUEUE_SIZE; i++)
		KS_TRY_ALLOC(stream->queue[i] = ks_batch_create());
	KS_TRY_ALLOC(stream->empty_batch = ks_batch_create());
	ks_batch_clear(stream->empty_batch);
	KS_TRY(ks_workers_create(&stream->workers));
	KS_TRY(make_plan(stream, trace, options));
	if (ks_span_stage_needs_coverage(&trace->catalog, &stream->plan))
		KS_TRY(ks_coverage_pass_create(trace, &stream->coverage_pass));
	if (!stream->coverage_pass)
		KS_TRY(start(stream));
	*created = KS_STEAL(stream);
	return NULL;
}

void ks_stream_destroy(struct ks_stream *stream)
{
	if (stream->has_thread) {
		pthread_mutex_lock(&stream->lock);
		stream->must_stop = true;
		pthread_cond_broadcast(&stream->changed);
		pthread_mutex_unlock(&stream->lock);
		pthread_join(stream->thread, NULL);
	}
	if (stream->reader)
		stream->reader->destroy(stream->reader);
	if (stream->coverage_pass)
		ks_coverage_pass_destroy(stream->coverage_pass);
	ks_workers_destroy(stream->workers);
	if (stream->spans)
		ks_span_stage_destroy(stream->spans);
	for (size_t i = 0; i < QUEUE_SIZE; i++)
		ks_batch_destroy(stream->queue[i]);
	ks_batch_destroy(stream->empty_batch);
	ks_error_destroy(stream->error);
	ks_callchain_stage_deinit(&stream->callchains);
	ks_task_id_check_deinit(&stream->id_check);
	ks_arena_deinit(&stream->arena);
	ks_batch_destroy(stream->stage_batch);
	free(stream->queued_wants);
	free(stream->source_wants);
	free(stream->wants);
	free(stream);
}

struct ks_workers *ks_stream_borrow_workers(const struct ks_stream *stream)
{
	return stream->workers;
}

static void wait_briefly(struct ks_stream *stream)
{
	struct timespec deadline = ks_clock_timespec(ks_clock_now() + MAX_WAIT);

	pthread_cond_clockwait(&stream->changed, &stream->lock, CLOCK_MONOTONIC, &deadline);
}

static struct ks_error *take_queued(struct ks_stream *stream, const struct ks_batch **batch)
{
	KS_LOCKED_IN_PROCESS(&stream->lock);

	stream->released += stream->has_lent;
	/* The reader is woken for half a queue at a time, which saves most of the wakeups. */
	if (stream->filled - stream->released == QUEUE_SIZE / 2)
		pthread_cond_broadcast(&stream->changed);
	if (stream->filled == stream->released && !stream->has_ended)
		wait_briefly(stream);
	stream->has_lent = stream->filled != stream->released;
	if (stream->has_lent)
		*batch = stream->queue[stream->released % QUEUE_SIZE];
	else
		*batch = stream->has_ended ? NULL : stream->empty_batch;
	if (!*batch && stream->error)
		return KS_STEAL(stream->error);
	/* On this thread, the note always follows those that the sink has caused. */
	if (!*batch)
		ks_callchain_stage_report(&stream->callchains, &stream->catalog->notes);
	return ks_notes_check_memory(&stream->catalog->notes);
}

static struct ks_error *feed_stage(struct ks_stream *stream)
{
	const struct ks_batch *input;

	if (stream->has_lent)
		copy_wants(stream, wants_of_batch(stream, stream->released),
			   ks_span_stage_plan(stream->spans)->wants);
	KS_TRY(take_queued(stream, &input));
	ks_span_stage_feed(stream->spans, input ? input : stream->empty_batch, !input);
	return NULL;
}

static struct ks_error *continue_coverage(struct ks_stream *stream, const struct ks_batch **batch)
{
	KS_TRY(ks_coverage_pass_step(stream->coverage_pass, batch));
	if (*batch)
		return NULL;
	ks_coverage_pass_destroy(KS_STEAL(stream->coverage_pass));
	*batch = stream->empty_batch;
	return start(stream);
}

struct ks_error *ks_stream_next(struct ks_stream *stream, const struct ks_batch **batch)
{
	if (stream->coverage_pass)
		return continue_coverage(stream, batch);
	if (!stream->sink_pairs)
		return take_queued(stream, batch);
	*batch = NULL;
	if (stream->has_paired_all)
		return ks_notes_check_memory(&stream->catalog->notes);
	if (ks_span_stage_needs_input(stream->spans))
		KS_TRY(feed_stage(stream));
	ks_batch_clear(stream->stage_batch);
	KS_TRY(ks_span_stage_read(stream->spans, stream->stage_batch, CACHED_RECORDS,
				  &stream->has_paired_all));
	apply_filters(stream, stream->stage_batch);
	*batch = stream->stage_batch;
	return NULL;
}

struct ks_error *ks_stream_run(struct ks_trace *trace, const struct ks_stream_options *options,
			       ks_batch_sink *consume, void *sink, struct ks_observer *observer)
{
	KS_AUTO(ks_stream) *stream = NULL;
	struct ks_error *error = ks_stream_create(trace, options, &stream);

	if (!stream)
		return error;
	for (;;) {
		const struct ks_batch *batch;

		KS_TRY(ks_stream_next(stream, &batch));
		if (!batch)
			return NULL;
		KS_TRY(consume(sink, batch));
		if (observer)
			KS_TRY(observer->observe(observer, batch));
	}
}
