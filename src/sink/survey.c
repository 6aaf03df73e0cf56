#include "kstrace/sink/survey.h"

static bool count(struct ks_survey *survey, struct ks_tally *tally, uint64_t key,
		  const struct ks_name *comm)
{
	struct ks_tally_entry *entry = ks_table_find(&tally->by_key, key);

	if (!entry) {
		entry = ks_arena_alloc(&survey->arena, sizeof(*entry));
		if (!entry || !ks_table_set(&tally->by_key, key, entry) ||
		    !KS_PUSH(&tally->entries, entry))
			return false;
		*entry = (struct ks_tally_entry){ .key = key };
	}
	entry->events++;
	entry->comm = comm;
	return true;
}

/* A negative CPU or task was not recorded. */
static bool count_number(struct ks_survey *survey, struct ks_tally *tally, int32_t number,
			 const struct ks_name *comm)
{
	return number < 0 || count(survey, tally, (uint64_t)number, comm);
}

/* The name outlives the survey, and its address is the key. */
static bool count_name(struct ks_survey *survey, struct ks_tally *tally, const char *name)
{
	if (!count(survey, tally, (uintptr_t)name, NULL))
		return false;
	((struct ks_tally_entry *)ks_table_find(&tally->by_key, (uintptr_t)name))->name = name;
	return true;
}

static bool count_place(struct ks_survey *survey, const struct ks_record *event)
{
	const struct ks_symbol *symbol;
	struct ks_sample neutral;
	struct ks_frame frame = ks_record_sample(event, &neutral)->at;

	if (!frame.map)
		return true;
	if (ks_filter_has(survey->filter, KS_BY_DSO) &&
	    !count_name(survey, &survey->dsos,
			frame.map->dso->is_kernel ? ks_frame_dso_name(frame, ks_frame_symbol(frame))
						  : frame.map->dso->short_name))
		return false;
	symbol = ks_filter_has(survey->filter, KS_BY_SYMBOL) ? ks_frame_symbol(frame) : NULL;
	return !symbol || count_name(survey, &survey->functions, symbol->name);
}

static bool add_record(struct ks_survey *survey, const struct ks_record *record)
{
	const struct ks_name *comm = record->kind == KS_RECORD_EVENT ? record->comm : NULL;
	unsigned rejections = ks_filter_rejections(survey->filter, record);

	if (!survey->events++ || record->ts < survey->span.first)
		survey->span.first = record->ts;
	survey->span.last = KS_MAX(survey->span.last, record->ts);
	survey->matched_criteria |= ~rejections;
	survey->has_match |= !rejections;
	return count_number(survey, &survey->cpus, record->cpu, NULL) &&
	       count_number(survey, &survey->processes, record->pid, comm) &&
	       count_number(survey, &survey->threads, record->tid, comm) &&
	       (!comm ||
		(count(survey, &survey->comms, comm->index, comm) && count_place(survey, record)));
}

struct ks_error *ks_survey_collect(struct ks_survey *survey, struct ks_trace *trace,
				   uint64_t max_events, struct ks_observer *observer)
{
	struct ks_stream_options options = { .want_of_all = KS_WANT_EVENTS,
					     .other_kinds = KS_RECORD_BIT(KS_RECORD_STAT),
					     .filters_only_types = true };
	KS_AUTO(ks_stream) *stream = NULL;

	survey->filter = trace->filter;
	KS_TRY(ks_stream_create(trace, &options, &stream));
	while (survey->events < max_events) {
		const struct ks_batch *batch;

		KS_TRY(ks_stream_next(stream, &batch));
		survey->is_complete = !batch;
		if (!batch)
			break;
		for (size_t i = 0; i < batch->count; i++)
			if (batch->records[i].type)
				KS_TRY_ALLOC(add_record(survey, &batch->records[i]));
		KS_TRY(observer->observe(observer, batch));
	}
	return NULL;
}

static void tally_deinit(struct ks_tally *tally)
{
	free(tally->entries.items);
	ks_table_deinit(&tally->by_key);
}

void ks_survey_deinit(struct ks_survey *survey)
{
	tally_deinit(&survey->cpus);
	tally_deinit(&survey->processes);
	tally_deinit(&survey->threads);
	tally_deinit(&survey->comms);
	tally_deinit(&survey->functions);
	tally_deinit(&survey->dsos);
	ks_arena_deinit(&survey->arena);
}
