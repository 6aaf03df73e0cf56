#include "stream/coverage.h"

KS_DEFINE_AUTO(ks_batch)

struct survey {
	const struct ks_trace *trace;
	struct ks_coverage *coverage;
	struct ks_table series_by_key;
	struct ks_arena arena;
	bool is_after_gap;
	size_t used_instances; /* for uses_several_instances() */
};

/* Sets `*is_done` to stop the reading. */
typedef struct ks_error *batch_taker(struct survey *survey, const struct ks_batch *batch,
				     bool *is_done);

static void survey_deinit(struct survey *survey)
{
	ks_table_deinit(&survey->series_by_key);
	ks_arena_deinit(&survey->arena);
}

static struct ks_error *add_series(struct survey *survey, const struct ks_record *record,
				   uint64_t key, struct ks_series **added)
{
	const struct ks_instance *instance =
		survey->trace->catalog.instances.items[record->instance];
	const struct ks_event_type *type = record->type;
	struct ks_series series = { .type = type,
				    .event = type ? type->full_name : KS_SWITCH_EVENT,
				    .instance = instance,
				    .timeline = survey->trace->timelines[instance->input->index],
				    .cpu = record->cpu,
				    .times = { record->ts, record->ts } };

	if (type && strcmp(type->full_name, KS_SWITCH_EVENT) == 0)
		series.next_pid = ks_event_type_field_of_kind(type, "next_pid", KS_FIELD_INTEGER);
	if (series.next_pid)
		series.prev_pid = ks_event_type_field_of_kind(type, "prev_pid", KS_FIELD_INTEGER);
	if (series.prev_pid)
		series.first_thread = series.last_thread =
			(int32_t)ks_field_integer(series.prev_pid, record->payload);
	KS_TRY_ALLOC(*added = ks_arena_copy(&survey->arena, &series, sizeof(series)));
	KS_TRY_ALLOC(ks_table_set(&survey->series_by_key, key, *added));
	return NULL;
}

static struct ks_error *add_event(struct survey *survey, struct ks_input_coverage *input,
				  const struct ks_record *record)
{
	uint64_t type = record->type ? record->type->index : KS_MAX_EVENT_TYPES;
	uint64_t key = ((uint64_t)record->instance << 20 | type) << 32 | (uint32_t)record->cpu;
	struct ks_series *series = ks_table_find(&survey->series_by_key, key);

	if (!series)
		KS_TRY(add_series(survey, record, key, &series));
	series->times.last = KS_MAX(series->times.last, record->ts);
	series->count++;
	if (series->prev_pid) {
		input->switches++;
		input->broken_switches +=
			series->last_thread !=
			(int32_t)ks_field_integer(series->prev_pid, record->payload);
		series->last_thread = (int32_t)ks_field_integer(series->next_pid, record->payload);
	}
	if (!input->has_events)
		input->times = series->times;
	input->has_events = true;
	if (record->ts > input->times.last && !survey->is_after_gap)
		input->longest_pause = KS_MAX(input->longest_pause, record->ts - input->times.last);
	input->times.last = KS_MAX(input->times.last, record->ts);
	survey->is_after_gap = false;
	return NULL;
}

static struct ks_error *add_batch(struct survey *survey, const struct ks_batch *batch,
				  bool *is_done KS_UNUSED)
{
	struct ks_instance *const *instances = survey->trace->catalog.instances.items;

	for (const struct ks_record *record = batch->records;
	     record < batch->records + batch->count; record++) {
		struct ks_input_coverage *input =
			&survey->coverage->inputs[instances[record->instance]->input->index];

		input->last_record = KS_MAX(input->last_record, record->ts);
		input->has_gaps |= record->kind == KS_RECORD_GAP;
		survey->is_after_gap |= record->kind == KS_RECORD_GAP;
		if (record->kind == KS_RECORD_SWITCH ||
		    (record->kind == KS_RECORD_EVENT && !record->type->stack_kind))
			KS_TRY(add_event(survey, input, record));
	}
	return NULL;
}

static struct ks_error *read_input(struct survey *survey, size_t index, const bool *instances,
				   batch_taker *take)
{
	struct ks_source *source = survey->trace->sources.items[index];
	KS_AUTOFREE uint8_t *wants = ks_wants_create(&survey->trace->catalog, KS_WANT_EVENTS);
	KS_AUTO(ks_batch) *batch = ks_batch_create();
	struct ks_plan plan = { .wants = wants,
				.other_kinds = KS_RECORD_BIT(KS_RECORD_SWITCH) |
					       KS_RECORD_BIT(KS_RECORD_EXIT),
				.ignores_comms = true,
				.window.instances = instances };
	struct ks_error *error = NULL;
	struct ks_reader *reader;

	KS_TRY_ALLOC(wants && batch);
	KS_TRY(source->start(source, &plan, &reader));
	for (bool is_done = false; !is_done && !error;) {
		ks_batch_clear(batch);
		if (!(error = reader->read(reader, batch, &is_done)))
			error = take(survey, batch, &is_done);
	}
	reader->destroy(reader);
	return error;
}

static struct ks_error *note_use(struct survey *survey, const struct ks_batch *batch, bool *is_done)
{
	survey->used_instances += batch->count != 0;
	*is_done |= batch->count != 0;
	return NULL;
}

/* `trace-cmd record -B` leaves the top instance empty, which is no reason for a pass. */
static struct ks_error *uses_several_instances(struct survey *survey, size_t input, bool *uses)
{
	const struct ks_catalog *catalog = &survey->trace->catalog;
	KS_AUTOFREE bool *chosen = calloc(catalog->instances.count + 1, sizeof(*chosen));

	KS_TRY_ALLOC(chosen);
	survey->used_instances = 0;
	for (size_t i = 0; i < catalog->instances.count && survey->used_instances < 2; i++) {
		if (catalog->instances.items[i]->input->index != input)
			continue;
		chosen[i] = true;
		KS_TRY(read_input(survey, input, chosen, note_use));
		chosen[i] = false;
	}
	*uses = survey->used_instances > 1;
	return NULL;
}

static size_t count_instances(const struct ks_catalog *catalog, size_t input)
{
	size_t count = 0;

	for (size_t i = 0; i < catalog->instances.count; i++)
		count += catalog->instances.items[i]->input->index == input;
	return count;
}

bool ks_shares_timeline(const struct ks_trace *trace, size_t input)
{
	for (size_t i = 0; i < trace->sources.count; i++)
		if (i != input && trace->timelines[i] == trace->timelines[input])
			return true;
	return false;
}

static struct ks_error *survey_input(struct survey *survey, size_t input)
{
	const struct ks_trace *trace = survey->trace;
	bool is_needed = ks_shares_timeline(trace, input);

	if (trace->sources.items[input]->is_pipe)
		return NULL;
	if (!is_needed && count_instances(&trace->catalog, input) > 1)
		KS_TRY(uses_several_instances(survey, input, &is_needed));
	return is_needed ? read_input(survey, input, NULL, add_batch) : NULL;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_series(const void *left, const void *right)
{
	const struct ks_series *a = left;
	const struct ks_series *b = right;
	int order = ORDER(a->timeline, b->timeline);

	order = order ? order : strcmp(a->event, b->event);
	order = order ? order : ORDER(a->cpu, b->cpu);
	order = order ? order : ORDER(a->times.first, b->times.first);
	return order ? order : ORDER(a->instance->index, b->instance->index);
}

static struct ks_error *make_coverage(const void *trace, struct ks_arena *arena, const void **made)
{
	KS_CLEANUP(survey_deinit) struct survey survey = { .trace = trace };
	const struct ks_table *table = &survey.series_by_key;
	struct ks_coverage *coverage = ks_arena_zalloc(arena, sizeof(*coverage));
	struct ks_series *series;

	KS_TRY_ALLOC(*made = survey.coverage = coverage);
	for (size_t i = 0; i < survey.trace->sources.count; i++)
		KS_TRY(survey_input(&survey, i));
	KS_TRY_ALLOC(coverage->series = series =
			     ks_arena_alloc(arena, (table->count + 1) * sizeof(*series)));
	for (size_t i = 0; i < table->capacity; i++)
		if (table->slots[i].value)
			series[coverage->count++] = *(struct ks_series *)table->slots[i].value;
	qsort(series, coverage->count, sizeof(*series), compare_series);
	return NULL;
}

struct ks_error *ks_coverage_get(struct ks_trace *trace, const struct ks_coverage **coverage)
{
	static const char key;

	return ks_memo_get(&trace->memo, &key, make_coverage, trace, (const void **)coverage);
}

void ks_coverage_mark_alike(const struct ks_coverage *coverage, size_t input, bool on_same_cpu,
			    bool *is_alike)
{
	const struct ks_series *series = coverage->series;

	for (size_t first = 0, end = 0; first < coverage->count; first = end) {
		struct ks_series model = series[first];
		bool has_input = false;

		for (; end < coverage->count; end++) {
			model.cpu = on_same_cpu ? model.cpu : series[end].cpu;
			if (!ks_series_are_alike(&model, &series[end]))
				break;
			has_input |= series[end].instance->input->index == input;
		}
		for (size_t i = first; has_input && i < end; i++)
			is_alike[series[i].instance->input->index] = true;
	}
}

const struct ks_series *ks_series_find_overlap(const struct ks_series **longest,
					       const struct ks_series *series)
{
	const struct ks_series *earlier =
		*longest && ks_series_are_alike(*longest, series) ? *longest : NULL;

	if (!earlier || series->times.last > earlier->times.last)
		*longest = series;
	return earlier && earlier->instance != series->instance &&
			       series->times.first <= earlier->times.last
		       ? earlier
		       : NULL;
}
