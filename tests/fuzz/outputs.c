#include "outputs.h"

#include <stdio.h>
#include <sys/mman.h>

#include "exercise.h"
#include "kstrace/base/output.h"
#include "kstrace/sink/aggregation.h"
#include "kstrace/sink/arrow.h"
#include "kstrace/sink/columns.h"
#include "kstrace/sink/ctf.h"
#include "kstrace/sink/dbexport.h"
#include "kstrace/sink/info.h"
#include "kstrace/sink/label_column.h"
#include "kstrace/sink/off_cpu.h"
#include "kstrace/sink/perfetto.h"
#include "kstrace/sink/pprof.h"
#include "kstrace/sink/skeleton.h"
#include "kstrace/sink/sql.h"
#include "kstrace/sink/survey.h"
#include "kstrace/sink/text.h"
#include "kstrace/sink/tracedat.h"

/* Compression can make millions of records of a few bytes, which is slow but no fault. */
#define MAX_RECORDS 10000
#define MAX_SQL_TABLES 3

struct run {
	struct ks_trace *trace;
	uint8_t options;
	int fd;
	struct ks_observer observer;
	size_t records;
};

static const struct ks_time_span windows[] = { { 0, 1010 }, { 1100, 5000000100 } };

static struct ks_error *limit_records(struct ks_observer *observer, const struct ks_batch *batch)
{
	struct run *run = KS_CONTAINER_OF(observer, struct run, observer);

	run->records += batch ? batch->count : 0;
	return run->records > MAX_RECORDS ? ks_error_create(KS_ERROR_INTERRUPTED, "enough") : NULL;
}

static struct ks_error *run_stream(struct run *run, struct ks_stream_options options,
				   ks_batch_sink *consume, void *sink)
{
	return ks_stream_run(run->trace, &options, consume, sink, &run->observer);
}

static struct ks_error *describe(struct run *run)
{
	const struct ks_catalog *catalog = &run->trace->catalog;
	KS_CLEANUP(ks_summary_deinit) struct ks_summary summary = { 0 };
	KS_CLEANUP(ks_survey_deinit) struct ks_survey survey = { 0 };
	KS_AUTOFREE uint8_t *chosen = ks_wants_create(catalog, true);
	KS_AUTOBUFFER out = { 0 };

	KS_TRY(ks_summary_collect(&summary, run->trace, &run->observer));
	KS_TRY(ks_info_as_text(run->trace, &summary, &out));
	KS_TRY(ks_info_as_json(run->trace, &summary, &out));
	KS_TRY(ks_skeleton_write(catalog, (const bool *)chosen, summary.readings, &out));
	return ks_survey_collect(&survey, run->trace, MAX_RECORDS, &run->observer);
}

static struct ks_error *print(struct run *run, const char *layout, struct ks_text_options options)
{
	KS_TRY(ks_text_layout_find(layout, &options.layout));
	return ks_print_trace(run->trace, &options, run->fd, &run->observer);
}

static struct ks_error *print_as_kstrace(struct run *run)
{
	return print(run, "kstrace", (struct ks_text_options){ 0 });
}

static struct ks_error *print_as_perf(struct run *run)
{
	static const char *const fields[] = {
		"+comm",
		"+pid,+misc,+period,+ip,+sym,+dsoff,+srcline,+brstack,+brstacksym",
		"sw:+addr,+data_src,+weight,+ins_lat,+iregs,+uregs,+phys_addr,+code_page_size",
		"+tod",
	};
	struct ks_perf_text_options perf = {
		.has_header = run->options & 4,
		.has_relative_times = (run->options & 24) == 8,
		.has_time_deltas = (run->options & 24) == 16,
		.shows_lost_events = true,
		.sidebands = run->options & 32 ? KS_SIDEBAND_BITS : 0,
		.switch_on = run->options & 64 ? "sched:sched_switch" : NULL,
	};

	if (run->options & 128)
		perf.sidebands &= ~KS_SIDEBAND_BIT(KS_SIDEBAND_ROUNDS);
	KS_TRY(ks_perf_text_choose_fields(&perf, FUZZ_PICK(fields, run->options)));
	return print(run, "perf", (struct ks_text_options){ .perf = perf });
}

static struct ks_error *print_as_trace_cmd(struct run *run)
{
	struct ks_ftrace_text_options ftrace = {
		.has_latency_format = run->options & 1,
		.is_raw = run->options & 2,
		.has_no_plugins = run->options & 4,
		.has_time_deltas = run->options & 8,
		.has_relative_times = run->options & 16,
	};

	if (run->options & 32)
		KS_TRY(ks_ftrace_text_set_options(&ftrace, "parent,indent,offset,tailprint,depth"));
	return print(run, "trace-cmd", (struct ks_text_options){ .ftrace = ftrace });
}

static struct ks_error *print_as_kernel(struct run *run)
{
	struct ks_ftrace_text_options ftrace = { 0 };

	if (run->options & 1)
		KS_TRY(ks_ftrace_text_set_options(&ftrace,
						  "record-tgid,funcgraph-abstime,funcgraph-proc"));
	return print(run, "ftrace", (struct ks_text_options){ .ftrace = ftrace });
}

static struct ks_error *write_ctf(struct run *run)
{
	KS_AUTO(ks_output) *output = NULL;

	KS_TRY(ks_output_create(FUZZ_SCRATCH_PATH, true, false, &output));
	return ks_write_ctf(run->trace, output->fd, &run->observer);
}

/* Whatever kstrace writes, it must read as sound, if it has any event. */
static void read_back(const struct run *run)
{
	KS_CLEANUP(ks_summary_deinit) struct ks_summary summary = { 0 };
	KS_AUTO(ks_trace) *copy = NULL;
	KS_AUTO(ks_error) *error =
		fuzz_open_trace(run->fd, (struct ks_trace_options){ .max_stack = 8 }, &copy);

	if (error && strstr(error->message, "no ftrace events or samples"))
		return;
	if (!error)
		error = ks_summary_collect(&summary, copy, NULL);
	if (error || ks_trace_is_damaged(copy))
		fuzz_fail(error ? error->message
				: ks_notes_get(&copy->catalog.notes, KS_NOTE_DAMAGE, 0));
}

static struct ks_error *write_tracedat(struct run *run)
{
	KS_TRY(ks_write_tracedat(run->trace, run->fd, &run->observer));
	read_back(run);
	return NULL;
}

static struct ks_error *write_perfetto(struct run *run)
{
	KS_TRY(ks_write_perfetto(run->trace, run->fd, &run->observer));
	read_back(run);
	return NULL;
}

static struct ks_error *write_pprof(struct run *run)
{
	return ks_write_pprof(run->trace, run->fd, &run->observer);
}

static struct ks_error *load_batch(void *loader, const struct ks_batch *batch)
{
	return ks_loader_add(loader, batch->records, batch->count, NULL);
}

static void label_columns(const struct ks_catalog *catalog, const struct ks_columns *table)
{
	struct ks_table_types types;

	ks_table_types_init(&types, catalog, table->type);
	for (size_t i = 0; i < table->type->field_count; i++) {
		struct ks_column *labels;

		if (fuzz_succeeds(ks_label_column_create(&types, table->type->fields[i].name,
							 table->columns.items, table->columns.count,
							 "label", &labels)))
			ks_column_release(labels);
	}
}

static struct ks_error *export_columns(const struct ks_columns *table)
{
	struct ArrowArrayStream stream;
	struct ArrowSchema schema;
	struct ArrowArray array;

	KS_TRY(ks_arrow_export(table->columns.items, table->columns.count, &stream));
	if (stream.get_schema(&stream, &schema) || stream.get_next(&stream, &array))
		fuzz_fail("Arrow's stream failed");
	schema.release(&schema);
	array.release(&array);
	stream.release(&stream);
	return NULL;
}

static struct ks_error *load_columns(struct run *run)
{
	static const char *const fields[] = { "common_comm", "common_callchain", "*" };
	bool by_type = !(run->options & 1);
	struct ks_columns_request request = { .catalog = &run->trace->catalog,
					      .by_type = by_type,
					      .fields = fields,
					      .field_count = by_type ? KS_COUNT(fields) : 1 };
	KS_AUTO(ks_loader) *loader = NULL;
	const struct ks_columns *table;

	KS_TRY(ks_loader_create(&request, &loader));
	KS_TRY(run_stream(run, (struct ks_stream_options){ .want_of_all = KS_WANT_EVERYTHING },
			  load_batch, loader));
	for (size_t i = 0; (table = ks_loader_finish_table(loader, i)); i++) {
		KS_TRY(export_columns(table));
		if (table->type)
			label_columns(request.catalog, table);
	}
	return NULL;
}

static struct ks_error *take_row(struct ks_db_writer *writer KS_UNUSED,
				 enum ks_db_table table KS_UNUSED, const struct ks_db_value *values,
				 size_t count)
{
	KS_AUTOBUFFER texts = { 0 };

	for (size_t i = 0; i < count; i++)
		if (values[i].text)
			ks_buffer_puts(&texts, values[i].text);
	return NULL;
}

static struct ks_error *take_fields(struct ks_db_writer *writer KS_UNUSED,
				    uint64_t sample_id KS_UNUSED, uint64_t evsel_id KS_UNUSED,
				    const struct ks_record *event KS_UNUSED)
{
	return NULL;
}

static struct ks_error *export_batch(void *export, const struct ks_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		KS_TRY(ks_db_export_add(export, &batch->records[i]));
	return NULL;
}

static struct ks_error *export_rows(struct run *run)
{
	struct ks_db_options options = { .calls = run->options & 1, .callchains = true };
	struct ks_db_writer writer = { .row = take_row, .fields = take_fields };
	KS_AUTO(ks_db_export) *export = NULL;

	KS_TRY(ks_db_export_create(&run->trace->catalog, options, &writer, &export));
	KS_TRY(run_stream(
		run,
		(struct ks_stream_options){ .want_of_all = KS_WANT_EVERYTHING,
					    .other_kinds = KS_RECORD_BIT(KS_RECORD_SWITCH) },
		export_batch, export));
	return ks_db_export_finish(export);
}

static struct ks_error *sum_stacks(struct run *run)
{
	KS_AUTO(ks_stacks) *stacks = NULL;
	KS_AUTOFREE struct ks_stack_sum *sums = NULL;
	KS_AUTOFREE uint32_t *ranks = NULL;
	size_t count;

	KS_TRY(ks_stacks_create((struct ks_stacks_options){ .keys = run->options & 127 }, &stacks));
	KS_TRY(run_stream(run, (struct ks_stream_options){ .want_of_all = KS_WANT_EVERYTHING },
			  ks_stacks_add_batch, stacks));
	KS_TRY_ALLOC(ranks = calloc(stacks->frames.count + 1, sizeof(*ranks)));
	return ks_stacks_sort(stacks, ranks, &sums, &count);
}

static struct ks_error *add_sleeps(void *off_cpu, const struct ks_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		KS_TRY(ks_off_cpu_add(off_cpu, &batch->records[i]));
	return NULL;
}

static struct ks_error *sum_sleeps(struct run *run)
{
	const struct ks_catalog *catalog = &run->trace->catalog;
	KS_AUTOFREE uint8_t *wants = ks_wants_create(catalog, 0);
	KS_AUTO(ks_stacks) *stacks = NULL;
	struct ks_off_cpu *off_cpu;
	struct ks_error *error;

	for (size_t i = 0; i < catalog->types.count; i++)
		if (strcmp(catalog->types.items[i]->full_name, "span:thread") == 0)
			wants[i] = KS_WANT_EVERYTHING | KS_WANT_SPANS;
	KS_TRY(ks_stacks_create((struct ks_stacks_options){ .keys = KS_STACKS_BY_COMM }, &stacks));
	KS_TRY(ks_off_cpu_create(stacks, windows, KS_COUNT(windows), &off_cpu));
	error = run_stream(run, (struct ks_stream_options){ .wants = wants }, add_sleeps, off_cpu);
	ks_off_cpu_finish(off_cpu);
	ks_off_cpu_destroy(off_cpu);
	return error;
}

static struct ks_error *aggregate_batch(void *aggregation, const struct ks_batch *batch)
{
	return ks_aggregation_add(aggregation, batch);
}

static struct ks_error *fill_aggregation(struct run *run, struct ks_aggregation *aggregation,
					 struct ks_group_reader **reader)
{
	KS_AUTOFREE uint8_t *wants = ks_wants_create(&run->trace->catalog, 0);

	ks_aggregation_want(aggregation, wants);
	KS_TRY(run_stream(run, (struct ks_stream_options){ .wants = wants, .is_sink_quick = true },
			  aggregate_batch, aggregation));
	return ks_aggregation_read(aggregation, reader);
}

static void check_groups(struct ks_group_reader *reader)
{
	struct ks_group *group;

	while (fuzz_succeeds(ks_group_reader_next(reader, &group)) && group) {
		if (group->values.totals.least > group->values.totals.greatest ||
		    (group->worst.count &&
		     group->worst.items[0]->value != group->values.totals.greatest))
			fuzz_fail("a group's extremes contradict each other");
		ks_group_destroy(group);
	}
	ks_group_reader_destroy(reader);
}

static struct ks_error *aggregate(struct run *run)
{
	static const struct {
		const char *event;
		const char *filter;
		const char *columns[5];
	} questions[] = {
		{ "span:*", NULL, { "common_comm", "complete", "duration", "start", "common_ts" } },
		{ "span:thread",
		  "complete == 1 && state != \"running\"",
		  { "state", "waker_comm", "duration", "prio", "blocked_in" } },
		{ "*",
		  "common_pid > 0",
		  { "common_instance", "common_cpu", "common_ts", "common_pid", "common_offset" } },
		{ "sched:*",
		  "prev_comm ~ \"*e*\"",
		  { "next_comm", "prev_pid", "prev_state", "next_prio", "prev_comm" } },
	};
	struct ks_aggregation_request request = {
		.event = FUZZ_PICK(questions, run->options).event,
		.filter = run->options & 4 ? FUZZ_PICK(questions, run->options).filter : NULL,
		.columns = FUZZ_PICK(questions, run->options).columns,
		.key_count = 2,
		.has_value = true,
		.sum_count = 1,
		.kept_count = 1,
		.has_percentiles = run->options & 8,
		.skips_fieldless = true,
		.worst_count = 2,
		.windows = windows,
		.window_count = run->options & 16 ? KS_COUNT(windows) : 0,
		.marks_clipped = run->options & 32,
	};
	struct ks_group_reader *reader = NULL;
	struct ks_aggregation *aggregation;
	struct ks_error *error;

	KS_TRY(ks_aggregation_create(&run->trace->catalog, &request, &aggregation));
	error = fill_aggregation(run, aggregation, &reader);
	ks_aggregation_destroy(aggregation);
	if (!error)
		check_groups(reader);
	return error;
}

static struct ks_error *discard_text(struct ks_sql_output *output KS_UNUSED,
				     struct ks_bytes text KS_UNUSED)
{
	return NULL;
}

static struct ks_error *select_all(struct ks_sql_database *database, const char *table,
				   uint8_t options)
{
	struct ks_sql_output output = { .format = options % 3, .write = discard_text };
	KS_CLEANUP(ks_sql_result_deinit) struct ks_sql_result result = { 0 };
	KS_AUTO(ks_sql_statement) *statement = NULL;
	KS_AUTOBUFFER text = { 0 };
	struct ks_sql_query query;

	ks_buffer_printf(&text, "SELECT * FROM \"%s\"", table);
	query = (struct ks_sql_query){ .text = ks_buffer_string(&text), .is_single = true };
	KS_TRY(ks_sql_statement_create(database, &query, &statement));
	return options & 4 ? ks_sql_collect(statement, &result) : ks_sql_print(statement, &output);
}

static struct ks_error *query_tables(struct run *run)
{
	KS_AUTO(ks_sql_database) *database = NULL;
	size_t count = 0;

	KS_TRY(ks_sql_database_create(run->trace, &run->observer, &database));
	while (ks_sql_table_name(database, count))
		count++;
	for (size_t i = 0; i < KS_MIN(count, MAX_SQL_TABLES); i++)
		KS_TRY(select_all(database,
				  ks_sql_table_name(database, (run->options / 8 + i) % count),
				  run->options));
	return NULL;
}

struct ks_trace_options fuzz_trace_options(struct fuzz_choice choice)
{
	static const struct ks_condition selections[][2] = {
		{ { KS_BY_EVENT, "*" }, { KS_BY_EVENT, "span:*" } },
		{ { KS_BY_EVENT, "*" }, { KS_BY_EVENT, "*" } },
		{ { KS_BY_EVENT, "*" }, { KS_BY_TIME, "20%-70%" } },
		{ { KS_BY_EVENT, "span:*" }, { KS_BY_TIME, "50%/2" } },
		{ { KS_BY_EVENT, "span:*" }, { KS_BY_EXPRESSION, "prev_pid != 1" } },
		{ { KS_BY_EVENT, "span:*" }, { KS_BY_EXPRESSION, "duration > 5" } },
		{ { KS_BY_CPU, "1-2" }, { KS_BY_TIMESTAMP, "1100," } },
		{ { KS_BY_COMM, "ten,worker,sh" }, { KS_BY_PID, "1-10" } },
	};

	return (struct ks_trace_options){
		.conditions = FUZZ_PICK(selections, choice.selection),
		.condition_count = 2,
		.max_stack = choice.selection & 8 ? 1 : KS_DEFAULT_MAX_STACK,
	};
}

void fuzz_run_sink(struct ks_trace *trace, struct fuzz_choice choice)
{
	/* seeds.py has their number. */
	static struct ks_error *(*const sinks[])(struct run *) = {
		describe,    print_as_kstrace, print_as_perf,  print_as_trace_cmd, print_as_kernel,
		write_ctf,   write_tracedat,   write_perfetto, write_pprof,	   load_columns,
		export_rows, sum_stacks,       sum_sleeps,     aggregate,	   query_tables,
	};
	KS_AUTOCLOSE int fd = memfd_create("output", 0);
	struct run run = { trace, choice.options, fd, { limit_records }, 0 };

	fuzz_succeeds(FUZZ_PICK(sinks, choice.sink)(&run));
}
