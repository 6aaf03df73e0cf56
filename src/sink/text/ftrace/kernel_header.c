/* The header of the kernel's text: the tracer, the number of entries, and the columns. */
#include <inttypes.h>

#include "sink/text/ftrace/kernel_layout.h"

struct surveyor {
	struct ks_kernel_survey *survey;
	struct ks_table started_cpus;
	uint8_t *has_seen; /* by type index */
	uint16_t instance; /* of the last event */
};

static void surveyor_deinit(struct surveyor *surveyor)
{
	ks_table_deinit(&surveyor->started_cpus);
	free(surveyor->has_seen);
}

static void add_event(struct surveyor *surveyor, const struct ks_record *record)
{
	struct ks_kernel_survey *survey = surveyor->survey;
	struct ks_ftrace_type type;

	survey->has_several_instances |= survey->entries && record->instance != surveyor->instance;
	survey->has_processes |= record->pid != record->tid;
	survey->cpus = KS_MAX(survey->cpus, (uint32_t)(record->cpu + 1));
	if (!survey->entries++)
		survey->starts_with_loss = survey->overwritten != 0;
	surveyor->instance = record->instance;
	if (surveyor->has_seen[record->type->index])
		return;
	surveyor->has_seen[record->type->index] = true;
	ks_ftrace_type_init(&type, record->type);
	survey->has_functions |= type.role == KS_ROLE_FUNCTION;
	survey->has_graph |= type.role == KS_ROLE_GRAPH_ENTRY || type.role == KS_ROLE_GRAPH_EXIT;
}

static struct ks_error *add_batch(void *context, const struct ks_batch *batch)
{
	struct surveyor *surveyor = context;

	for (size_t i = 0; i < batch->count; i++) {
		const struct ks_record *record = &batch->records[i];
		uint64_t key = ks_ftrace_cpu_key(record);
		bool has_started = ks_table_find(&surveyor->started_cpus, key);

		if (record->kind == KS_RECORD_GAP && !has_started && record->gap->count > 0)
			surveyor->survey->overwritten += (uint64_t)record->gap->count;
		if (record->kind != KS_RECORD_EVENT)
			continue;
		add_event(surveyor, record);
		if (!has_started)
			KS_TRY_ALLOC(ks_table_set(&surveyor->started_cpus, key, surveyor));
	}
	return NULL;
}

struct ks_error *ks_kernel_survey_run(struct ks_kernel_survey *survey, struct ks_text_sink *sink)
{
	const struct ks_catalog *catalog = &sink->trace->catalog;
	KS_CLEANUP(surveyor_deinit) struct surveyor surveyor = { .survey = survey };
	KS_AUTOFREE uint8_t *wants = ks_wants_create(catalog, 0);

	if (!sink->options->ftrace.is_live) {
		KS_TRY_ALLOC(wants && (surveyor.has_seen = calloc(catalog->types.limit + 1, 1)));
		for (size_t i = 0; i < catalog->types.limit; i++)
			wants[i] = sink->wants[i] & (KS_WANT_EVENTS | KS_WANT_ALL_STACKS);
		KS_TRY(ks_stream_run(sink->trace,
				     &(struct ks_stream_options){ wants, .ignores_comms = true },
				     add_batch, &surveyor, sink->observer));
		survey->is_done = true;
	}
	for (size_t i = 0; i < catalog->inputs.count; i++)
		survey->cpus = KS_MAX(survey->cpus, catalog->inputs.items[i]->cpus);
	return NULL;
}

static void append_graph_columns(struct ks_buffer *out, uint32_t shown)
{
	bool has_time = shown & KS_SHOWS_GRAPH_TIME;
	bool has_task = shown & KS_SHOWS_GRAPH_TASK;

	ks_buffer_printf(out, "#%s CPU%s  DURATION                  FUNCTION CALLS\n",
			 has_time ? "     TIME       " : "", has_task ? "  TASK/PID       " : "");
	ks_buffer_printf(out, "#%s |  %s   |   |                     |   |   |   |\n",
			 has_time ? "      |         " : "", has_task ? "   |    |        " : "");
}

static void append_columns(struct ks_buffer *out, uint32_t shown)
{
	static const char *const legend[] = {
		"  _-----=> irqs-off/BH-disabled", " / _----=> need-resched",
		"| / _---=> hardirq/softirq",	   "|| / _--=> preempt-depth",
		"||| / _-=> migrate-disable",	   "|||| /     delay",
	};
	bool has_flags = shown & KS_SHOWS_FLAGS;
	bool has_tgid = shown & KS_SHOWS_TGID;

	if (!has_flags) {
		ks_buffer_printf(out, "#           TASK-PID    %s CPU#     TIMESTAMP  FUNCTION\n",
				 has_tgid ? "   TGID   " : "");
		ks_buffer_printf(out, "#              | |      %s   |         |         |\n",
				 has_tgid ? "     |    " : "");
		return;
	}
	for (size_t i = 0; i < KS_COUNT(legend); i++)
		ks_buffer_printf(out, "#%*s%s\n", has_tgid ? 40 : 30, "", legend[i]);
	ks_buffer_printf(out, "#           TASK-PID   %s  CPU#  |||||  TIMESTAMP  FUNCTION\n",
			 has_tgid ? "    TGID  " : "");
	ks_buffer_printf(out, "#              | |     %s    |   |||||     |         |\n",
			 has_tgid ? "      |   " : "");
}

void ks_kernel_append_header(struct ks_kernel_text *text)
{
	const struct ks_kernel_survey *survey = &text->survey;
	struct ks_buffer *out = &text->walk.sink->out;
	uint64_t overwritten = ks_kernel_counts_overwritten(survey) ? survey->overwritten : 0;

	if (survey->has_graph) {
		ks_buffer_puts(out, "# tracer: function_graph\n#\n");
		append_graph_columns(out, text->walk.shown);
		return;
	}
	ks_buffer_printf(out, "# tracer: %s\n#\n", survey->has_functions ? "function" : "nop");
	if (survey->is_done)
		ks_buffer_printf(out,
				 "# entries-in-buffer/entries-written: %" PRIu64 "/%" PRIu64
				 "   #P:%u\n#\n",
				 survey->entries, survey->entries + overwritten, survey->cpus);
	append_columns(out, text->walk.shown);
}
