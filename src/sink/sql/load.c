#include "sink/sql/load.h"

#include <inttypes.h>
#include <stdio.h>

#include "kstrace/stream/time_span.h"
#include "sink/sql/rows.h"

struct pass {
	struct ks_sql_tables *tables;
	struct ks_losses losses;
	struct ks_sql_filler **fillers; /* by table; NULL for those that are not being loaded */
	bool *is_recorded;
	bool has_limits; /* every table needs only its first rows */
	bool is_partial;
};

static void pass_deinit(struct pass *pass)
{
	for (size_t i = 0; pass->fillers && i < pass->tables->list.count; i++) {
		if (!pass->fillers[i])
			continue;
		ks_sql_filler_destroy(pass->fillers[i]);
		if (!pass->tables->list.items[i].is_loaded)
			ks_sql_table_unload(&pass->tables->list.items[i]);
	}
	free(pass->fillers);
}

static struct ks_error *add_event(struct pass *pass, const struct ks_record *event)
{
	const struct ks_sql_table *table = pass->tables->by_type[event->type->index];
	struct ks_sql_filler *own = table ? pass->fillers[table - pass->tables->list.items] : NULL;

	if (own)
		KS_TRY(ks_sql_filler_add(own, event));
	if (event->type->is_span || event->is_callchain_too)
		return NULL;
	for (size_t kind = 0; kind < KS_SQL_OF_TYPE; kind++)
		if (pass->fillers[kind])
			KS_TRY(ks_sql_filler_add(pass->fillers[kind], event));
	return NULL;
}

static struct ks_error *consume(struct pass *pass, const struct ks_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		const struct ks_record *record = &batch->records[i];

		ks_batch_prefetch(batch, i);
		if (record->kind == KS_RECORD_GAP)
			ks_losses_add(&pass->losses, record->gap);
		if (record->kind != KS_RECORD_EVENT)
			continue;
		pass->tables->statistics.events++;
		if (pass->is_recorded)
			pass->is_recorded[record->type->index] = true;
		else
			KS_TRY(add_event(pass, record));
	}
	return NULL;
}

static bool has_enough_rows(const struct pass *pass)
{
	for (size_t i = 0; pass->has_limits && i < pass->tables->list.count; i++) {
		const struct ks_sql_table *table = &pass->tables->list.items[i];

		if (pass->fillers[i] && table->rows < table->needed_rows)
			return false;
	}
	return pass->has_limits;
}

static struct ks_error *run(struct pass *pass, const struct ks_stream_options *options)
{
	struct ks_sql_tables *tables = pass->tables;
	KS_AUTO(ks_stream) *stream = NULL;

	tables->statistics.passes++;
	KS_TRY(ks_stream_create(tables->trace, options, &stream));
	while (!(pass->is_partial = has_enough_rows(pass))) {
		const struct ks_batch *batch;

		KS_TRY(ks_stream_next(stream, &batch));
		if (!batch)
			break;
		KS_TRY(consume(pass, batch));
		KS_TRY(tables->observer->observe(tables->observer, batch));
	}
	if (pass->losses.gaps > tables->losses.gaps)
		tables->losses = pass->losses;
	return tables->observer->observe(tables->observer, NULL);
}

struct ks_error *ks_sql_find_recorded_types(struct ks_sql_tables *tables, bool *is_recorded)
{
	struct ks_stream_options options = { .want_of_all = KS_WANT_FIRST | KS_WANT_ALL_STACKS,
					     .ignores_comms = true };
	struct pass pass = { .tables = tables };

	pass.is_recorded = is_recorded;
	return run(&pass, &options);
}

static bool needs(const struct ks_sql_table *table, enum ks_sql_origin first,
		  enum ks_sql_origin last)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct ks_sql_column *column = &table->columns.items[i];

		if (column->is_needed && column->origin >= first && column->origin <= last)
			return true;
	}
	return false;
}

static void add_wants(const struct ks_sql_table *table, const struct ks_type_list *types,
		      uint8_t *wants)
{
	uint8_t want = KS_WANT_EVENTS | (table->kind == KS_SQL_OF_TYPE ? KS_WANT_ALL_STACKS : 0);

	if (table->kind == KS_SQL_OF_TYPE && table->types.items[0]->is_span)
		want |= KS_WANT_SPANS;
	if (table->kind == KS_SQL_FRAMES)
		want |= KS_WANT_CALLCHAIN | KS_WANT_SAMPLE;
	if (needs(table, KS_SQL_SAMPLE_IP, KS_SQL_SAMPLE_PERIOD) ||
	    needs(table, KS_SQL_TASK_TGID, KS_SQL_TASK_TGID))
		want |= KS_WANT_SAMPLE;
	for (size_t i = 0; i < table->types.count; i++)
		wants[table->types.items[i]->index] |= want;
	for (size_t i = 0; table->kind != KS_SQL_OF_TYPE && i < types->count; i++)
		if (!types->items[i]->is_span)
			wants[i] |= want;
}

struct conditions {
	struct ks_condition items[3];
	char texts[3][48];
	size_t count;
};

static void add_range(struct conditions *conditions, enum ks_criterion criterion, int64_t low,
		      int64_t high)
{
	char *text = conditions->texts[conditions->count];

	snprintf(text, sizeof(conditions->texts[0]), "%" PRIu64 "%c%" PRIu64, (uint64_t)low,
		 criterion == KS_BY_CPU ? '-' : ',', (uint64_t)high);
	conditions->items[conditions->count++] = (struct ks_condition){ criterion, text };
}

/*
 * In SQL, a time of 2^63 or more is negative. Asking for those keeps a source from stopping early,
 * so they are left out if there can be none.
 */
static struct ks_error *add_times(struct conditions *conditions, const struct ks_trace *trace,
				  struct ks_sql_range times)
{
	uint64_t limit = 0;

	if (times.low == INT64_MIN && times.high == INT64_MAX)
		return NULL;
	if (times.low > times.high)
		times = (struct ks_sql_range){ 0, 0 };
	if (times.low < 0 && times.high >= 0) {
		KS_TRY(ks_trace_find_time_limit(trace, &limit));
		if (limit > INT64_MAX)
			add_range(conditions, KS_BY_TIMESTAMP, times.low, -1);
		times.low = 0;
	}
	add_range(conditions, KS_BY_TIMESTAMP, times.low, times.high);
	return NULL;
}

/*
 * It lets a source seek and skip. The pid is left to the fillers, because a filter goes by perf's
 * tid, which is not always common_pid.
 */
static struct ks_error *create_filter(const struct ks_trace *trace,
				      const struct ks_sql_range *bounds, struct ks_filter **filter)
{
	struct ks_sql_range cpus = bounds[KS_SQL_CPU];
	struct conditions conditions = { 0 };

	KS_TRY(add_times(&conditions, trace, bounds[KS_SQL_TS]));
	if (cpus.low >= 0 && cpus.low <= cpus.high)
		add_range(&conditions, KS_BY_CPU, cpus.low, cpus.high);
	return ks_filter_create(&trace->catalog, conditions.items, conditions.count, filter);
}

/* Otherwise a count of 0 would seem to say that the event never happened. */
static void warn_if_unrecorded(const struct ks_sql_table *table, struct ks_notes *notes)
{
	if (table->rows || table->kind != KS_SQL_OF_TYPE)
		return;
	for (size_t i = 0; i < KS_SQL_BOUNDS; i++)
		if (table->loaded[i].low > INT64_MIN || table->loaded[i].high < INT64_MAX)
			return;
	ks_notes_add(notes, KS_NOTE_WARNING,
		     "%s is empty: its events were not recorded, or the filters leave none",
		     table->name);
}

static struct ks_error *finish_table(struct pass *pass, size_t index)
{
	struct ks_sql_table *table = &pass->tables->list.items[index];

	KS_TRY(ks_sql_filler_finish(pass->fillers[index]));
	KS_TRY(ks_notes_check_memory(&pass->tables->trace->catalog.notes));
	memcpy(table->loaded, table->needed, sizeof(table->loaded));
	table->is_loaded = true;
	table->is_partial = pass->is_partial;
	warn_if_unrecorded(table, &pass->tables->trace->catalog.notes);
	for (size_t i = 0; i < table->columns.count; i++)
		pass->tables->statistics.values += table->columns.items[i].values ? table->rows : 0;
	return NULL;
}

struct ks_error *ks_sql_load_needed(struct ks_sql_tables *tables)
{
	const struct ks_catalog *catalog = &tables->trace->catalog;
	KS_CLEANUP(pass_deinit) struct pass pass = { .tables = tables, .has_limits = true };
	KS_AUTOFREE uint8_t *wants = ks_wants_create(catalog, 0);
	KS_AUTO(ks_filter) *filter = NULL;
	struct ks_sql_range hull[KS_SQL_BOUNDS] = { KS_SQL_NOTHING, KS_SQL_NOTHING,
						    KS_SQL_NOTHING };
	bool needs_comms = false;
	bool needs_pass = false;

	KS_TRY_ALLOC(wants && (pass.fillers = calloc(tables->list.count, sizeof(void *))));
	for (size_t i = 0; i < tables->list.count; i++) {
		struct ks_sql_table *table = &tables->list.items[i];

		if (!ks_sql_table_must_load(table))
			continue;
		ks_sql_table_unload(table);
		KS_TRY(ks_sql_filler_create(table, &tables->trace->catalog, &pass.fillers[i]));
		add_wants(table, &catalog->types, wants);
		for (size_t k = 0; k < KS_SQL_BOUNDS; k++)
			hull[k] = ks_sql_range_hull(hull[k], table->needed[k]);
		needs_comms |= needs(table, KS_SQL_COMM, KS_SQL_COMM) ||
			       needs(table, KS_SQL_TASK_COMM, KS_SQL_TASK_COMM);
		pass.has_limits &= table->needed_rows < SIZE_MAX;
		needs_pass = true;
	}
	if (!needs_pass)
		return NULL;
	KS_TRY(create_filter(tables->trace, hull, &filter));
	KS_TRY(run(&pass, &(struct ks_stream_options){ .wants = wants,
						       .ignores_comms = !needs_comms,
						       .warns_of_readings = true,
						       .filter = filter }));
	for (size_t i = 0; i < tables->list.count; i++)
		if (pass.fillers[i])
			KS_TRY(finish_table(&pass, i));
	return NULL;
}
