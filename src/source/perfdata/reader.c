#include "source/perfdata/reader.h"

#include "source/perfdata/deferred.h"
#include "source/perfdata/window.h"

/* One call goes through so many bytes at most, which takes milliseconds. */
#define BYTES_PER_CALL (8 << 20)
#define PIPE_TIMEOUT_MS 50

static uint64_t last_event_time(const struct ks_perf_reader *reader, int32_t cpu)
{
	const struct ks_perf_window *window = reader->selection.window;

	return KS_MAX(reader->time_by_cpu[cpu + 1],
		      window ? window->cpus[cpu + 1].skimmed_time : 0);
}

/* No gap that is still to come begins before this: each follows the last event of some CPU. */
static uint64_t earliest_gap_start(const struct ks_perf_reader *reader)
{
	const struct ks_perf_attrs *attrs = &reader->recording->attrs;
	int32_t cpu_count = 0;
	uint64_t earliest = UINT64_MAX;

	for (size_t i = 0; i < attrs->list.count; i++) {
		if (attrs->list.items[i]->in_sample.cpu)
			cpu_count = KS_MAX((int32_t)reader->recording->input->cpus, 1);
		else
			earliest = last_event_time(reader, KS_NO_CPU);
	}
	for (int32_t cpu = 0; cpu < KS_MAX_CPUS; cpu++)
		if (cpu < cpu_count || last_event_time(reader, cpu))
			earliest = KS_MIN(earliest, last_event_time(reader, cpu));
	return earliest;
}

static struct ks_error *add_gap_since(struct ks_perf_reader *reader, struct ks_batch *batch,
				      struct ks_record record, int64_t count, uint64_t since)
{
	struct ks_perf_thread *thread =
		ks_perf_threads_get(&reader->threads, record.pid, record.tid);

	KS_TRY_ALLOC(thread);
	record.comm = thread->comm.name;
	record.ts = KS_MAX(record.ts, reader->time);
	return ks_batch_add_gap(batch, &record, count, since);
}

struct ks_error *ks_perf_add_gap(struct ks_perf_reader *reader, struct ks_batch *batch,
				 struct ks_record record, int64_t count)
{
	return add_gap_since(reader, batch, record, count, last_event_time(reader, record.cpu));
}

static bool has_possible_cpu(const struct ks_perf_entry *entry)
{
	return entry->cpu >= KS_NO_CPU && entry->cpu < KS_MAX_CPUS;
}

static struct ks_error *add_gap_for_damage(struct ks_perf_reader *reader, struct ks_batch *batch,
					   int64_t count)
{
	struct ks_record record = ks_perf_record(reader, KS_RECORD_GAP, -1, -1);

	if (count == KS_UNKNOWN_COUNT || !has_possible_cpu(reader->entry))
		record.cpu = KS_NO_CPU;
	return ks_perf_add_gap(reader, batch, record, count);
}

static struct ks_error *follow_time(struct ks_perf_reader *reader, uint32_t type)
{
	if (reader->entry->time >= reader->time) {
		reader->time = reader->entry->time;
	} else if (type == RECORD_SAMPLE && reader->entry->time &&
		   !reader->scanner.keeps_file_order) {
		/* The warnings of earlier samples come first. */
		KS_TRY(ks_perf_unwind_queue_flush(reader->unwind_queue));
		ks_perf_note(reader->recording, KS_NOTE_WARNING,
			     "some events are out of time order, because perf wrote them late");
	}
	return NULL;
}

static struct ks_error *take_sample(struct ks_perf_reader *reader, struct ks_batch *batch)
{
	struct ks_perf_window *window = reader->selection.window;
	int32_t slot = reader->entry->cpu + 1;

	KS_TRY(ks_perf_take_sample(reader, batch));
	if (window && reader->time_by_cpu[slot] > window->last)
		window->cpus[slot].has_passed = true;
	return NULL;
}

/* Makes `record` the current one, with the time that it has in itself. */
static bool examine(struct ks_perf_reader *reader, const uint8_t *record, uint64_t position)
{
	if (ks_perf_examine(&reader->selection, record, record_header_at(record, reader->swap),
			    &reader->timed_entry) != KS_PERF_KEEP)
		return false;
	reader->timed_entry.position = position;
	reader->entry = &reader->timed_entry;
	reader->record = record;
	return true;
}

/* The first ones were read while the recording was opened. */
static struct ks_error *show_kernel_maps(struct ks_perf_reader *reader, struct ks_batch *batch)
{
	const struct ks_perf_recording *recording = reader->recording;
	size_t *next = &reader->kernel_maps_shown;

	for (; *next < recording->kernel_map_records.count && !ks_batch_is_full(batch); ++*next)
		if (examine(reader, recording->kernel_map_records.items[*next].data, *next))
			KS_TRY(ks_notes_absorb(
				&recording->catalog->notes, recording->input->path,
				ks_error_wrap(ks_perf_show_side_record(reader, batch),
					      "one of the kernel's maps")));
	return NULL;
}

static struct ks_error *take_record(struct ks_perf_reader *reader, struct ks_batch *batch)
{
	uint32_t type = ks_load32(reader->record, reader->swap);
	struct ks_error *error;

	if (KS_UNLIKELY(reader->scanner.keeps_file_order) && type != RECORD_DAMAGE)
		examine(reader, reader->record, reader->entry->position);
	KS_TRY(follow_time(reader, type));
	if (type == RECORD_DAMAGE)
		return add_gap_for_damage(reader, batch, KS_UNKNOWN_COUNT);
	if (KS_UNLIKELY(!has_possible_cpu(reader->entry)))
		error = ks_error_input("names the impossible CPU %d", reader->entry->cpu);
	else if (type == RECORD_SAMPLE)
		error = take_sample(reader, batch);
	else if (type == RECORD_FINISHED_ROUND)
		error = ks_perf_add_round(batch,
					  ks_perf_record(reader, KS_RECORD_SIDEBAND, -1, -1));
	else if (type >= RECORD_FIRST_OF_TOOL)
		error = ks_perf_take_stat_record(reader, batch);
	else
		error = ks_perf_take_side_record(reader, batch);
	if (!error || error->kind != KS_ERROR_INPUT)
		return error;
	ks_perf_scanner_note(&reader->scanner, reader->entry->position, error->message);
	ks_error_destroy(error);
	reader->is_unfinished = false;
	return type == RECORD_SAMPLE ? add_gap_for_damage(reader, batch, 1) : NULL;
}

/* The kernel tells of a loss with the next record, so the last loss is only in perf's sum. */
static struct ks_error *add_last_gap(struct ks_perf_reader *reader, struct ks_batch *batch)
{
	struct ks_perf_entry end = { .time = reader->scanner.latest_time,
				     .position = ks_perf_scanner_position(&reader->scanner),
				     .cpu = KS_NO_CPU };
	uint64_t count = reader->lost_in_all - reader->lost_in_gaps;
	struct ks_record record;

	if (reader->lost_in_all <= reader->lost_in_gaps)
		return NULL;
	reader->lost_in_gaps = reader->lost_in_all;
	reader->entry = &end;
	record = ks_perf_record(reader, KS_RECORD_GAP, -1, -1);
	reader->entry = NULL;
	return add_gap_since(reader, batch, record,
			     count <= INT64_MAX ? (int64_t)count : KS_UNKNOWN_COUNT,
			     earliest_gap_start(reader));
}

static void select_samples(struct ks_perf_reader *reader)
{
	const struct ks_perf_attrs *attrs = &reader->recording->attrs;

	for (size_t i = 0; i < attrs->list.count; i++) {
		const struct ks_perf_attr *attr = attrs->list.items[i];
		uint8_t want = attr->type ? reader->plan->wants[attr->type->index] : 0;

		/* Such a sample has the totals of its whole group, which later periods need. */
		reader->selection.wants_samples[i] =
			attr->parts & SAMPLE_READ ? KS_WANT_EVERYTHING : want;
	}
}

static void select_other_records(struct ks_perf_reader *reader)
{
	bool *wants_type = reader->selection.wants_type;
	unsigned kinds = reader->plan->other_kinds;
	bool wants_maps = false;

	for (size_t i = 0; i < reader->recording->attrs.list.count; i++)
		if (reader->selection.wants_samples[i] & (KS_WANT_CALLCHAIN | KS_WANT_SAMPLE))
			wants_maps = true;
	wants_type[RECORD_COMM] = wants_type[RECORD_FORK] = wants_type[RECORD_EXIT] = true;
	wants_type[RECORD_LOST] = wants_type[RECORD_LOST_SAMPLES] = true;
	wants_type[RECORD_MMAP] = wants_type[RECORD_MMAP2] = wants_type[RECORD_KSYMBOL] =
		wants_maps;
	wants_type[RECORD_CALLCHAIN_DEFERRED] = reader->joins_deferred;
	wants_type[RECORD_SWITCH] = wants_type[RECORD_SWITCH_CPU_WIDE] =
		kinds & KS_RECORD_BIT(KS_RECORD_SWITCH);
	wants_type[RECORD_THROTTLE] = wants_type[RECORD_UNTHROTTLE] =
		kinds & KS_RECORD_BIT(KS_RECORD_THROTTLE);
	wants_type[RECORD_THREAD_MAP] = wants_type[RECORD_STAT_CONFIG] = wants_type[RECORD_STAT] =
		wants_type[RECORD_STAT_ROUND] = reader->plan->warns_of_readings ||
						kinds & (KS_RECORD_BIT(KS_RECORD_STAT) |
							 KS_RECORD_BIT(KS_RECORD_STAT_TOTAL) |
							 KS_RECORD_BIT(KS_RECORD_STAT_INTERVAL));
	ks_perf_select_sidebands(reader);
}

static uint64_t work_done(const struct ks_perf_reader *reader)
{
	return ks_perf_scanner_position(&reader->scanner) + reader->order.bytes_read;
}

static double progress_of(const struct ks_perf_reader *reader)
{
	const struct ks_perf_order *order = &reader->order;
	const struct ks_perf_files *files = &reader->recording->files;
	uint64_t end = files->list.count > 1 ? files->list.items[files->list.count - 1].end
					     : reader->recording->data_end;
	double merged = (double)order->bytes_merged / (double)(order->bytes_added + 1);

	if (reader->recording->is_pipe)
		return -1;
	return KS_MIN(merged, 1) * (double)reader->scanner.input.buffer.position / (double)end;
}

/* Takes released records until the batch is full, enough work is done, or none is left. */
static struct ks_error *take_released(struct ks_perf_reader *reader, struct ks_batch *batch,
				      uint64_t most_work)
{
	do {
		if (!reader->is_unfinished) {
			KS_TRY(ks_perf_order_take(&reader->order, &reader->entry, &reader->record));
			reader->parts_done = 0;
			if (!reader->record)
				return NULL;
		}
		KS_TRY(take_record(reader, batch));
	} while (!ks_batch_is_full(batch) && work_done(reader) < most_work);
	return NULL;
}

/* Whether no record to come can matter to the window. */
static bool is_past_window(const struct ks_perf_reader *reader)
{
	const struct ks_perf_window *window = reader->selection.window;
	const unsigned timeless = KS_RECORD_BIT(KS_RECORD_SWITCH) |
				  KS_RECORD_BIT(KS_RECORD_THROTTLE) | KS_SIDEBAND_BITS;

	/* A pipe is read to its end, or its writer would be killed. */
	if (!window || reader->recording->is_pipe || reader->joins_deferred ||
	    (reader->plan->other_kinds & timeless) || reader->scanner.has_late_samples)
		return false;
	return (reader->record ? reader->time : reader->order.limit) > window->last &&
	       earliest_gap_start(reader) > window->last;
}

static struct ks_error *fill_batch(struct ks_perf_reader *reader, struct ks_batch *batch,
				   bool *ended)
{
	uint64_t most_work = work_done(reader) + BYTES_PER_CALL;
	int timeout = PIPE_TIMEOUT_MS;
	bool has_checked = false;
	bool is_idle = false;

	*ended = false;
	select_samples(reader);
	if (reader->plan->other_kinds & KS_SIDEBAND_BIT(KS_SIDEBAND_MAPS))
		KS_TRY(show_kernel_maps(reader, batch));
	if (ks_batch_is_full(batch))
		return NULL;
	while (!is_idle && work_done(reader) < most_work) {
		KS_TRY(take_released(reader, batch, most_work));
		*ended = !has_checked && is_past_window(reader);
		has_checked = true;
		if (reader->record || *ended)
			break;
		if (reader->scanner.has_ended) {
			*ended = true;
			KS_TRY(add_last_gap(reader, batch));
			break;
		}
		/* The scanner may meet a build id, which the samples so far must not see. */
		KS_TRY(ks_perf_unwind_queue_flush(reader->unwind_queue));
		KS_TRY(ks_perf_scanner_step(&reader->scanner, batch->count ? 0 : timeout,
					    &is_idle));
		KS_TRY(ks_perf_order_release(&reader->order, reader->scanner.complete_until));
		timeout = 0;
	}
	batch->progress = progress_of(reader);
	return NULL;
}

static struct ks_error *read_batch(struct ks_reader *base, struct ks_batch *batch, bool *ended)
{
	struct ks_perf_reader *reader = KS_CONTAINER_OF(base, struct ks_perf_reader, base);
	KS_AUTO(ks_error) *error = fill_batch(reader, batch, ended);

	KS_TRY(ks_perf_unwind_queue_end_batch(reader->unwind_queue));
	return KS_STEAL(error);
}

static void destroy_reader(struct ks_reader *base)
{
	struct ks_perf_reader *reader = KS_CONTAINER_OF(base, struct ks_perf_reader, base);

	ks_perf_unwind_queue_destroy(reader->unwind_queue);
	ks_perf_scanner_deinit(&reader->scanner);
	ks_perf_order_deinit(&reader->order);
	ks_perf_threads_deinit(&reader->threads);
	ks_mapping_pool_deinit(&reader->mappings);
	ks_perf_stat_deinit(&reader->stat);
	ks_table_deinit(&reader->totals);
	ks_arena_deinit(&reader->arena);
	ks_perf_window_destroy(reader->selection.window);
	free(reader->selection.wants_samples);
	free(reader->time_by_cpu);
	free(reader);
}

static struct ks_error *prepare(struct ks_perf_reader *reader)
{
	struct ks_perf_recording *recording = reader->recording;
	struct ks_perf_selection *selection = &reader->selection;
	const struct ks_perf_attrs *attrs = &recording->attrs;
	uint64_t flags = 0;

	KS_TRY(ks_perf_order_init(&reader->order, selection, &recording->files));
	KS_TRY(ks_perf_selection_init(selection, attrs, recording->swap));
	reader->scanner.workers = reader->plan->workers;
	reader->scanner.keeps_file_order =
		reader->plan->other_kinds & KS_SIDEBAND_BIT(KS_SIDEBAND_ROUNDS);
	if (!reader->scanner.keeps_file_order)
		KS_TRY(ks_perf_window_create(&reader->plan->window, &selection->window));
	KS_TRY_ALLOC(reader->time_by_cpu = calloc(KS_MAX_CPUS + 1, sizeof(uint64_t)));
	select_samples(reader);
	for (size_t i = 0; i < attrs->list.count; i++) {
		flags |= attrs->list.items[i]->flags;
		if ((attrs->list.items[i]->flags & ATTR_DEFER_CALLCHAIN) &&
		    (selection->wants_samples[i] & KS_WANT_CALLCHAIN))
			reader->joins_deferred = true;
	}
	select_other_records(reader);
	reader->mappings.maps = &recording->dsos.maps;
	KS_TRY(ks_perf_threads_init(&reader->threads, &recording->catalog->names, &reader->mappings,
				    recording->input->index, flags & ATTR_COMM_EXEC));
	for (size_t i = 0; i < recording->kernel_maps.count; i++)
		KS_TRY(ks_address_space_add(&reader->kernel_space, &reader->mappings,
					    recording->kernel_maps.items[i]));
	return ks_perf_scanner_init(&reader->scanner, recording, selection, &reader->order);
}

struct ks_error *ks_perf_reader_start(struct ks_source *source, const struct ks_plan *plan,
				      struct ks_reader **started)
{
	struct ks_perf_reader *reader = calloc(1, sizeof(*reader));
	struct ks_error *error;

	KS_TRY_ALLOC(reader);
	reader->base = (struct ks_reader){ .read = read_batch, .destroy = destroy_reader };
	reader->recording = KS_CONTAINER_OF(source, struct ks_perf_recording, source);
	reader->plan = plan;
	reader->swap = reader->recording->swap;
	error = prepare(reader);
	if (error)
		destroy_reader(&reader->base);
	else if (reader->joins_deferred)
		error = ks_perf_join_deferred(&reader->base, plan->max_stack, started);
	else
		*started = &reader->base;
	return error;
}
