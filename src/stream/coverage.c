#include "stream/coverage.h"

static const char memo_key;

struct ks_coverage_pass {
	struct ks_trace *trace;
	struct ks_input_coverage inputs[KS_MAX_INPUTS];
	struct ks_table series_by_key;
	struct ks_arena arena;
	bool is_after_gap;

	size_t input;
	struct ks_reader *reader; /* of that input; NULL before it is started */
	struct ks_plan plan;
	uint8_t *wants;
	struct ks_batch *batch;
};

struct ks_error *ks_coverage_pass_create(struct ks_trace *trace, struct ks_coverage_pass **created)
{
	KS_AUTO(ks_coverage_pass) *pass = NULL;

	*created = NULL;
	if (ks_memo_find(&trace->memo, &memo_key))
		return NULL;
	KS_TRY_ALLOC(pass = calloc(1, sizeof(*pass)));
	KS_TRY_ALLOC(pass->wants = ks_wants_create(&trace->catalog, KS_WANT_EVENTS));
	KS_TRY_ALLOC(pass->batch = ks_batch_create());
	pass->trace = trace;
	pass->plan = (struct ks_plan){ .wants = pass->wants,
				       .other_kinds = KS_RECORD_BIT(KS_RECORD_SWITCH) |
						      KS_RECORD_BIT(KS_RECORD_EXIT),
				       .ignores_comms = true };
	*created = KS_STEAL(pass);
	return NULL;
}

void ks_coverage_pass_destroy(struct ks_coverage_pass *pass)
{
	if (pass->reader)
		pass->reader->destroy(pass->reader);
	ks_batch_destroy(pass->batch);
	free(pass->wants);
	ks_table_deinit(&pass->series_by_key);
	ks_arena_deinit(&pass->arena);
	free(pass);
}

static struct ks_error *add_series(struct ks_coverage_pass *pass, const struct ks_record *record,
				   uint64_t key, struct ks_series **added)
{
	const struct ks_instance *instance = pass->trace->catalog.instances.items[record->instance];
	const struct ks_event_type *type = record->type;
	struct ks_series series = { .type = type,
				    .event = type ? type->full_name : KS_SWITCH_EVENT,
				    .instance = instance,
				    .timeline = pass->trace->timelines[instance->input->index],
				    .cpu = record->cpu,
				    .times = { record->ts, record->ts } };

	if (type && strcmp(type->full_name, KS_SWITCH_EVENT) == 0)
		series.next_pid = ks_event_type_field_of_kind(type, "next_pid", KS_FIELD_INTEGER);
	if (series.next_pid)
		series.prev_pid = ks_event_type_field_of_kind(type, "prev_pid", KS_FIELD_INTEGER);
	if (series.prev_pid)
		series.first_thread = series.last_thread =
			(int32_t)ks_field_integer(series.prev_pid, record->payload);
	KS_TRY_ALLOC(*added = ks_arena_copy(&pass->arena, &series, sizeof(series)));
	KS_TRY_ALLOC(ks_table_set(&pass->series_by_key, key, *added));
	return NULL;
}

static struct ks_error *add_event(struct ks_coverage_pass *pass, struct ks_input_coverage *input,
				  const struct ks_record *record)
{
	uint64_t type = record->type ? record->type->index : KS_MAX_EVENT_TYPES;
	uint64_t key = ((uint64_t)record->instance << 20 | type) << 32 | (uint32_t)record->cpu;
	struct ks_series *series = ks_table_find(&pass->series_by_key, key);

	if (!series)
		KS_TRY(add_series(pass, record, key, &series));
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
	if (record->ts > input->times.last && !pass->is_after_gap)
		input->longest_pause = KS_MAX(input->longest_pause, record->ts - input->times.last);
	input->times.last = KS_MAX(input->times.last, record->ts);
	pass->is_after_gap = false;
	return NULL;
}

static struct ks_error *add_batch(struct ks_coverage_pass *pass, const struct ks_batch *batch)
{
	struct ks_instance *const *instances = pass->trace->catalog.instances.items;

	for (const struct ks_record *record = batch->records;
	     record < batch->records + batch->count; record++) {
		struct ks_input_coverage *input =
			&pass->inputs[instances[record->instance]->input->index];

		input->last_record = KS_MAX(input->last_record, record->ts);
		input->has_gaps |= record->kind == KS_RECORD_GAP;
		pass->is_after_gap |= record->kind == KS_RECORD_GAP;
		if (record->kind == KS_RECORD_SWITCH ||
		    (record->kind == KS_RECORD_EVENT && !record->type->stack_kind))
			KS_TRY(add_event(pass, input, record));
	}
	return NULL;
}

static struct ks_error *has_records(struct ks_coverage_pass *pass, const bool *instances, bool *has)
{
	struct ks_source *source = pass->trace->sources.items[pass->input];
	struct ks_plan plan = pass->plan;
	struct ks_error *error = NULL;
	struct ks_reader *reader;

	plan.window.instances = instances;
	KS_TRY(source->start(source, &plan, &reader));
	ks_batch_clear(pass->batch);
	for (bool ended = false; !ended && !error && !pass->batch->count;)
		error = reader->read(reader, pass->batch, &ended);
	*has = pass->batch->count;
	reader->destroy(reader);
	return error;
}

/* `trace-cmd record -B` leaves the top instance empty, which is no reason for a pass. */
static struct ks_error *uses_several_instances(struct ks_coverage_pass *pass, bool *uses)
{
	const struct ks_catalog *catalog = &pass->trace->catalog;
	KS_AUTOFREE bool *chosen = calloc(catalog->instances.count + 1, sizeof(*chosen));
	size_t used = 0;

	KS_TRY_ALLOC(chosen);
	for (size_t i = 0; i < catalog->instances.count && used < 2; i++) {
		bool is_used = false;

		if (catalog->instances.items[i]->input->index != pass->input)
			continue;
		chosen[i] = true;
		KS_TRY(has_records(pass, chosen, &is_used));
		chosen[i] = false;
		used += is_used;
	}
	*uses = used > 1;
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

static struct ks_error *start_input_if_needed(struct ks_coverage_pass *pass)
{
	struct ks_source *source = pass->trace->sources.items[pass->input];
	bool is_needed = ks_shares_timeline(pass->trace, pass->input);
	struct ks_reader *reader;

	if (source->is_pipe)
		return NULL;
	if (!is_needed && count_instances(&pass->trace->catalog, pass->input) > 1)
		KS_TRY(uses_several_instances(pass, &is_needed));
	if (!is_needed)
		return NULL;
	KS_TRY(source->start(source, &pass->plan, &reader));
	pass->reader = reader;
	return NULL;
}

/* It leaves the batch empty, with the progress over all inputs. */
static struct ks_error *read_batch(struct ks_coverage_pass *pass)
{
	struct ks_batch *batch = pass->batch;
	bool ended = false;
	double inputs_read;

	ks_batch_clear(batch);
	KS_TRY(pass->reader->read(pass->reader, batch, &ended));
	KS_TRY(add_batch(pass, batch));
	inputs_read = (double)pass->input + KS_MAX(batch->progress, 0);
	ks_batch_clear(batch);
	batch->progress = inputs_read / (double)pass->trace->sources.count;
	if (ended) {
		pass->reader->destroy(pass->reader);
		pass->reader = NULL;
		pass->input++;
	}
	return NULL;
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

static struct ks_error *make_coverage(const void *subject, struct ks_arena *arena,
				      const void **made)
{
	const struct ks_coverage_pass *pass = subject;
	const struct ks_table *table = &pass->series_by_key;
	struct ks_coverage *coverage = ks_arena_zalloc(arena, sizeof(*coverage));
	struct ks_series *series;

	KS_TRY_ALLOC(*made = coverage);
	memcpy(coverage->inputs, pass->inputs, sizeof(coverage->inputs));
	KS_TRY_ALLOC(coverage->series = series =
			     ks_arena_alloc(arena, (table->count + 1) * sizeof(*series)));
	for (size_t i = 0; i < table->capacity; i++)
		if (table->slots[i].value)
			series[coverage->count++] = *(struct ks_series *)table->slots[i].value;
	qsort(series, coverage->count, sizeof(*series), compare_series);
	return NULL;
}

struct ks_error *ks_coverage_pass_step(struct ks_coverage_pass *pass, const struct ks_batch **empty)
{
	const void *coverage;

	*empty = pass->batch;
	for (; pass->input < pass->trace->sources.count; pass->input++) {
		if (!pass->reader)
			KS_TRY(start_input_if_needed(pass));
		if (pass->reader)
			return read_batch(pass);
	}
	*empty = NULL;
	return ks_memo_get(&pass->trace->memo, &memo_key, make_coverage, pass, &coverage);
}

struct ks_error *ks_coverage_get(struct ks_trace *trace, struct ks_observer *observer,
				 const struct ks_coverage **coverage)
{
	KS_AUTO(ks_coverage_pass) *pass = NULL;

	KS_TRY(ks_coverage_pass_create(trace, &pass));
	while (pass) {
		const struct ks_batch *empty;

		KS_TRY(ks_coverage_pass_step(pass, &empty));
		if (!empty)
			break;
		if (observer)
			KS_TRY(observer->observe(observer, empty));
	}
	*coverage = ks_memo_find(&trace->memo, &memo_key);
	return NULL;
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
