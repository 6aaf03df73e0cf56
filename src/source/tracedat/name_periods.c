#include "source/tracedat/name_periods.h"

static int by_thread_and_time(const void *a, const void *b)
{
	const struct ks_name_period *first = a;
	const struct ks_name_period *second = b;

	if (first->tid != second->tid)
		return first->tid < second->tid ? -1 : 1;
	if (first->first != second->first)
		return first->first < second->first ? -1 : 1;
	return (first->last > second->last) - (first->last < second->last);
}

struct ks_error *ks_name_periods_parse(ks_name_periods *periods, struct ks_cursor option,
				       struct ks_names *names)
{
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };

	while (ks_cursor_left(&option)) {
		struct ks_name_period period;
		const char *name;

		if (periods->count == KS_MAX_NAME_PERIODS)
			return ks_error_input("the limit is %d earlier names of tasks",
					      KS_MAX_NAME_PERIODS);
		period.tid = (int32_t)ks_cursor_number(&option, 4);
		period.first = ks_cursor_number(&option, 8);
		period.last = ks_cursor_number(&option, 8);
		name = ks_cursor_string(&option, &arena);
		KS_TRY(ks_cursor_check(&option, "the earlier names of tasks"));
		KS_TRY_ALLOC(period.name = ks_names_intern(names, name, strlen(name)));
		KS_TRY_ALLOC(KS_PUSH(periods, period));
	}
	if (periods->count)
		qsort(periods->items, periods->count, sizeof(periods->items[0]),
		      by_thread_and_time);
	return NULL;
}

static int locate(const void *key, const void *item)
{
	const struct ks_record *record = key;
	const struct ks_name_period *period = item;

	if (record->tid != period->tid)
		return record->tid < period->tid ? -1 : 1;
	return (record->ts > period->last) - (record->ts < period->first);
}

void ks_name_periods_apply(const ks_name_periods *periods, struct ks_record *records, size_t count)
{
	for (size_t i = 0; periods->count && i < count; i++) {
		const struct ks_name_period *period = bsearch(
			&records[i], periods->items, periods->count, sizeof(*period), locate);

		if (period)
			records[i].comm = period->name;
	}
}
