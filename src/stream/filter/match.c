/* Applies a filter to records, and tells a pass what it can skip. */
#include "kstrace/source/source.h"
#include "stream/filter/parts.h"

static bool accepts_comm(const struct ks_filter *filter, const struct ks_record *event)
{
	for (size_t i = 0; i < filter->comms.count; i++)
		if (strcmp(filter->comms.items[i], event->comm->text) == 0)
			return true;
	return !filter->comms.count ||
	       (filter->aliased.count &&
		ks_table_find(&filter->aliased,
			      ks_alias_key(filter->catalog->instances.items[event->instance]->input,
					   event->tid)));
}

static bool accepts_time(const struct ks_filter *filter, const struct ks_record *record)
{
	return !filter->times.count ||
	       ks_ranges_overlap(&filter->times, ks_record_start(record), record->ts);
}

static bool accepts_time_and_task(const struct ks_filter *filter, const struct ks_record *record)
{
	return accepts_time(filter, record) &&
	       ks_ranges_allow(&filter->pids, (uint32_t)record->pid) &&
	       ks_ranges_allow(&filter->tids, (uint32_t)record->tid);
}

static bool matches_expressions(const struct ks_filter *filter, const struct ks_record *event)
{
	for (size_t i = 0; i < filter->expressions.count; i++)
		if (!(event->type->is_span && filter->is_about_events[i]) &&
		    !ks_expression_matches(filter->expressions.items[i], event))
			return false;
	return true;
}

enum ks_verdict ks_filter_judge_ingredient(const struct ks_filter *filter,
					   const struct ks_record *record)
{
	enum ks_verdict verdict = KS_ACCEPTED;

	for (size_t i = 0; i < filter->expressions.count; i++) {
		const struct ks_expression *expression = filter->expressions.items[i];

		if (!filter->is_about_events[i])
			continue;
		if (record->kind != KS_RECORD_EVENT ||
		    !ks_expression_concerns(expression, record->type))
			verdict = KS_UNDECIDED;
		else if (!ks_expression_matches(expression, record))
			return KS_REJECTED;
	}
	return verdict;
}

static bool accepts_event(const struct ks_filter *filter, const struct ks_record *event)
{
	return accepts_time_and_task(filter, event) && accepts_comm(filter, event) &&
	       matches_expressions(filter, event) && ks_is_in_dsos(&filter->dsos, event) &&
	       ks_is_in_functions(&filter->functions, event);
}

unsigned ks_filter_rejections(const struct ks_filter *filter, const struct ks_record *record)
{
	bool is_event = record->kind == KS_RECORD_EVENT;

	return !ks_ranges_allow(&filter->cpus, (uint32_t)record->cpu) << KS_BY_CPU |
	       !ks_ranges_allow(&filter->pids, (uint32_t)record->pid) << KS_BY_PID |
	       !ks_ranges_allow(&filter->tids, (uint32_t)record->tid) << KS_BY_TID |
	       !accepts_time(filter, record) * (1 << KS_BY_TIME | 1 << KS_BY_TIMESTAMP) |
	       (is_event && !filter->instances[record->instance]) << KS_BY_INSTANCE |
	       (is_event && !accepts_comm(filter, record)) << KS_BY_COMM |
	       (is_event && !ks_is_in_functions(&filter->functions, record)) << KS_BY_SYMBOL |
	       (is_event && !ks_is_in_dsos(&filter->dsos, record)) << KS_BY_DSO |
	       (is_event && !matches_expressions(filter, record)) << KS_BY_EXPRESSION;
}

bool ks_filter_accepts(const struct ks_filter *filter, const struct ks_record *record)
{
	bool is_on_cpu = ks_ranges_allow(&filter->cpus, (uint32_t)record->cpu);

	switch (record->kind) {
	case KS_RECORD_EVENT:
		return is_on_cpu && filter->instances[record->instance] &&
		       accepts_event(filter, record);
	case KS_RECORD_GAP:
		return (is_on_cpu || record->cpu == KS_NO_CPU) &&
		       filter->instances[record->instance] &&
		       ks_ranges_overlap(&filter->times, record->gap->since, record->ts);
	case KS_RECORD_SWITCH:
		return is_on_cpu;
	case KS_RECORD_SIDEBAND:
		return is_on_cpu || record->cpu == KS_NO_CPU;
	case KS_RECORD_STAT:
	case KS_RECORD_STAT_TOTAL:
		return is_on_cpu && accepts_time_and_task(filter, record);
	case KS_RECORD_STAT_INTERVAL:
		return ks_ranges_allow(&filter->times, record->ts);
	default:
		return true;
	}
}

struct ks_error *ks_filter_narrow_window(const struct ks_filter *filter, struct ks_window *window,
					 struct ks_arena *arena)
{
	size_t instance_count = filter->catalog->instances.count;
	bool *flags;

	if (filter->times.count) {
		struct ks_range hull = ks_ranges_hull(&filter->times);

		window->span = (struct ks_time_span){ KS_MAX(ks_window_first(window), hull.first),
						      KS_MIN(ks_window_last(window), hull.last) };
		window->has_span = true;
	}
	if (ks_filter_has(filter, KS_BY_CPU)) {
		KS_TRY_ALLOC(flags = ks_arena_alloc(arena, KS_MAX_CPUS));
		for (int32_t cpu = 0; cpu < KS_MAX_CPUS; cpu++)
			flags[cpu] = ks_window_has_cpu(window, cpu) &&
				     ks_ranges_allow(&filter->cpus, (uint64_t)cpu);
		window->cpus = flags;
	}
	if (ks_filter_has(filter, KS_BY_INSTANCE)) {
		KS_TRY_ALLOC(flags = ks_arena_alloc(arena, instance_count));
		for (size_t i = 0; i < instance_count; i++)
			flags[i] =
				ks_window_has_instance(window, (uint16_t)i) && filter->instances[i];
		window->instances = flags;
	}
	return NULL;
}

bool ks_filter_reads_comms(const struct ks_filter *filter)
{
	return ks_filter_has(filter, KS_BY_COMM) || ks_filter_has(filter, KS_BY_EXPRESSION);
}

uint8_t ks_filter_wants(const struct ks_filter *filter)
{
	if (filter->functions.count || filter->dsos.count)
		return KS_WANT_SAMPLE | KS_WANT_CALLCHAIN;
	for (size_t i = 0; i < filter->expressions.count; i++)
		if (ks_expression_reads_samples(filter->expressions.items[i]))
			return KS_WANT_SAMPLE;
	return 0;
}

bool ks_filter_accepts_all(const struct ks_filter *filter)
{
	return !(filter->criteria & ~(1U << KS_BY_EVENT));
}
