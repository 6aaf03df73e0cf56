/* perf script's text. */
#include <inttypes.h>

#include "kstrace/base/digits.h"
#include "sink/text/layout.h"
#include "sink/text/perf/dumps.h"
#include "sink/text/perf/line.h"
#include "sink/text/perf/switches.h"

#define PERIOD_WIDTH 10

/* These need nothing of an event's sample. */
#define FIELDS_OF_RECORD (FIELDS_OF_HEADING | FIELD_PID | FIELD_TOD | FIELD_TRACE)

struct state {
	struct ks_perf_styles styles;
	struct ks_perf_line line;
	struct ks_perf_dumps dumps;
	bool adds_source_lines; /* by --srcline, wherever there is an address */
	bool is_switched_off;
	bool has_titled_counters;
};

static struct ks_error *put_sample(struct ks_perf_line *line, const struct ks_perf_style *style,
				   const struct ks_sample *sample)
{
	if (!style->is_branch_trace)
		ks_perf_put_memory_access(line, sample);
	if (line->fields & FIELD_IP)
		KS_TRY(ks_perf_put_location(line, sample));
	if (!style->is_branch_trace) {
		ks_perf_put_machine_state(line, sample);
	} else if (line->fields & FIELD_ADDR) {
		ks_buffer_puts(line->out, " => ");
		ks_perf_put_address(line, sample);
	}
	return NULL;
}

static struct ks_error *put_event(struct ks_text_sink *sink, struct ks_perf_line *line,
				  const struct ks_perf_style *style)
{
	struct ks_sample neutral;
	const struct ks_sample *sample =
		line->fields & ~FIELDS_OF_RECORD ? ks_record_sample(line->record, &neutral) : NULL;

	ks_perf_put_heading(line, sample ? sample->cpu_mode : 0, "");
	if (sample && (line->fields & FIELD_PERIOD)) {
		ks_buffer_put_number(line->out, sample->period, 10, PERIOD_WIDTH, ' ');
		ks_buffer_putc(line->out, ' ');
	}
	if (line->fields & FIELD_EVENT)
		ks_buffer_append(line->out, style->label.data, style->label.size);
	if (line->fields & FIELD_TRACE)
		KS_TRY(ks_printer_append_text(sink->printer, line->record, line->out));
	if (sample)
		KS_TRY(put_sample(line, style, sample));
	ks_buffer_putc(line->out, '\n');
	return NULL;
}

static struct ks_error *append_event(struct ks_text_sink *sink, const struct ks_record *record)
{
	struct state *state = sink->state;
	struct ks_perf_line *line = &state->line;
	bool has_frames = record->callchain && record->callchain->depth;
	const struct ks_perf_style *style;
	struct ks_perf_dump *dump;

	if (!state->styles.by_type[record->type->index])
		KS_TRY(ks_perf_styles_add(&state->styles, record->type));
	style = state->styles.by_type[record->type->index];
	line->fields = has_frames ? style->fields_with_callchain : style->fields;
	if (!ks_perf_passes_switches(line->options, style->name, &state->is_switched_off) ||
	    !line->fields)
		return NULL;
	/* Samples from an input that is not perf's may lack their CPU. */
	if (record->cpu == KS_NO_CPU && !record->type->attr.size)
		line->fields &= ~FIELD_CPU;
	if (state->adds_source_lines && (line->fields & FIELD_IP))
		line->fields |= FIELD_SRCLINE;
	line->has_callchain =
		(line->fields & FIELD_IP) && (has_frames || style->always_has_callchain);
	if (!line->options->dumps_per_event)
		return put_event(sink, line, style);
	KS_TRY(ks_perf_dumps_get(&state->dumps, record->type, style->name, &dump));
	line->out = &dump->text;
	KS_TRY(put_event(sink, line, style));
	return ks_perf_dump_end_sample(dump);
}

static void put_sideband_heading(struct state *state, const struct ks_recorded_event *event,
				 unsigned cpu_mode, const char *flags)
{
	struct ks_perf_style style = ks_perf_sideband_style(&state->styles, event);

	state->line.fields = style.fields;
	state->line.has_callchain = (style.fields & FIELD_IP) && style.always_has_callchain;
	ks_perf_put_heading(&state->line, cpu_mode, flags);
}

static void append_sideband(struct ks_text_sink *sink, const struct ks_sideband *sideband)
{
	if (sideband->event)
		put_sideband_heading(sink->state, sideband->event, sideband->cpu_mode,
				     sideband->flags);
	ks_buffer_puts(&sink->out, sideband->text);
}

static void append_gap(struct ks_text_sink *sink, const struct ks_gap *gap)
{
	struct state *state = sink->state;
	const struct ks_source *source = sink->trace->sources.items[state->line.input->index];

	put_sideband_heading(state, source->recorded_events, 0, "");
	if (gap->count == KS_UNKNOWN_COUNT)
		ks_buffer_puts(&sink->out, "PERF_RECORD_LOST lost ?\n");
	else
		ks_buffer_printf(&sink->out, "PERF_RECORD_LOST lost %" PRId64 "\n", gap->count);
}

static void append_counter(struct ks_text_sink *sink, const struct ks_record *record)
{
	const struct ks_counter_reading *increase = record->reading;
	struct state *state = sink->state;

	if (!state->has_titled_counters)
		ks_buffer_printf(&sink->out, "CPU %8s %15s %15s %15s %15s EVENT\n", "THREAD", "VAL",
				 "ENA", "RUN", "TIME");
	state->has_titled_counters = true;
	ks_buffer_printf(&sink->out,
			 "%3d %8d %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " %s\n",
			 record->cpu, record->tid, increase->value, increase->time_enabled,
			 increase->time_running, record->ts, record->type->full_name);
}

static struct ks_error *append(struct ks_text_sink *sink, const struct ks_record *record)
{
	struct state *state = sink->state;

	state->line.out = &sink->out;
	state->line.record = record;
	state->line.input = sink->trace->catalog.instances.items[record->instance]->input;
	if (record->kind == KS_RECORD_EVENT)
		return append_event(sink, record);
	if (record->kind == KS_RECORD_SIDEBAND)
		append_sideband(sink, record->sideband);
	else if (record->kind == KS_RECORD_GAP && state->line.options->shows_lost_events)
		append_gap(sink, record->gap);
	else if (record->kind == KS_RECORD_STAT)
		append_counter(sink, record);
	return NULL;
}

static void put_property(struct ks_buffer *out, const char *name, const char *value)
{
	if (value)
		ks_buffer_printf(out, "# %s : %s\n", name, value);
}

static struct ks_error *put_header(struct ks_source *source, const struct ks_input *input,
				   struct ks_buffer *out)
{
	if (source->describe_header)
		return source->describe_header(source, out);
	ks_buffer_puts(out, "# ========\n");
	put_property(out, "hostname", input->host);
	put_property(out, "os release", input->kernel);
	put_property(out, "arch", input->architecture);
	if (input->cpus)
		ks_buffer_printf(out, "# nrcpus avail : %u\n", input->cpus);
	ks_buffer_puts(out, "# ========\n#\n");
	return NULL;
}

static struct ks_error *check_clock(struct ks_text_sink *sink, const struct ks_input *input,
				    uint32_t fields)
{
	if ((fields & FIELD_TOD) && !input->has_wall_clock)
		return ks_error_input(
			"-F tod: %s does not relate its clock to the time of day; use "
			"perf record -k mono, or trace-cmd record --date",
			input->path);
	if ((fields & FIELD_TIME) && !input->clock_is_time)
		ks_notes_add(&sink->trace->catalog.notes, KS_NOTE_WARNING,
			     "%s: its clock does not count time, but is printed as if it counted "
			     "nanoseconds; --ns shows every digit",
			     input->path);
	return NULL;
}

static void warn_of_unused_options(const struct ks_perf_text_options *options,
				   struct ks_trace *trace)
{
	struct ks_notes *notes = &trace->catalog.notes;
	bool has_sidebands = false;

	for (size_t i = 0; i < trace->sources.count; i++)
		has_sidebands |= trace->sources.items[i]->recorded_events != NULL;
	if (options->sidebands && !has_sidebands)
		ks_notes_add(
			notes, KS_NOTE_WARNING,
			"only a perf.data has the records for --show-task-events and the like");
	if (options->shows_on_off_events && !options->switch_on && !options->switch_off)
		ks_notes_add(
			notes, KS_NOTE_WARNING,
			"--show-on-off-events has no effect without --switch-on or --switch-off");
	if (options->has_full_source_paths && !trace->frames.has_source_lines)
		ks_notes_add(notes, KS_NOTE_WARNING,
			     "--full-source-path has no effect without --srcline or -F +srcline");
}

static struct ks_error *begin_inputs(struct ks_text_sink *sink)
{
	const struct ks_perf_text_options *options = &sink->options->perf;
	struct ks_trace *trace = sink->trace;
	uint32_t fields = 0;

	for (enum ks_perf_event_class i = 0; i < KS_PERF_EVENT_CLASSES; i++)
		fields |= ks_perf_chosen_fields(options, i);
	trace->frames.has_source_lines |= (fields & FIELD_SRCLINE) != 0;
	trace->frames.has_lines_of_return_addresses = true;
	warn_of_unused_options(options, trace);
	for (size_t i = 0; i < trace->sources.count; i++) {
		const struct ks_input *input = trace->catalog.inputs.items[i];

		KS_TRY(check_clock(sink, input, fields));
		if (options->has_header)
			KS_TRY(put_header(trace->sources.items[i], input, &sink->out));
	}
	return NULL;
}

/* For a recorded event, whose file appears even if it stays empty. */
static struct ks_error *plan_type(struct ks_text_sink *sink, const struct ks_event_type *type,
				  const struct ks_perf_style *style)
{
	struct state *state = sink->state;
	struct ks_perf_dump *dump;

	if (!(style->fields & FIELD_IP))
		sink->wants[type->index] &= ~KS_WANT_CALLCHAIN;
	if (!(style->fields & ~FIELDS_OF_RECORD))
		sink->wants[type->index] &= ~KS_WANT_SAMPLE;
	if (!sink->options->perf.dumps_per_event ||
	    !ks_filter_selects_type(sink->trace->filter, type))
		return NULL;
	return ks_perf_dumps_get(&state->dumps, type, style->name, &dump);
}

static struct ks_error *begin(struct ks_text_sink *sink)
{
	const struct ks_perf_text_options *options = &sink->options->perf;
	const struct ks_type_list *types = &sink->trace->catalog.types;
	struct state *state = sink->state;

	state->adds_source_lines = sink->trace->frames.has_source_lines;
	KS_TRY(begin_inputs(sink));
	sink->skips_records = options->has_only_header;
	if (sink->skips_records)
		return NULL;
	state->styles = (struct ks_perf_styles){ .trace = sink->trace,
						 .options = options,
						 .arena = &sink->arena };
	state->line = (struct ks_perf_line){ .options = options, .arena = &sink->arena };
	state->dumps.replaces = options->replaces_dumps;
	state->is_switched_off = options->switch_on != NULL;
	/* Together, these two give each CPU's and thread's increase in an interval. */
	sink->plan.other_kinds = options->sidebands | KS_RECORD_BIT(KS_RECORD_STAT) |
				 KS_RECORD_BIT(KS_RECORD_STAT_TOTAL);
	sink->trace->forgets_exited_names = true;
	memset(sink->wants, KS_WANT_EVERYTHING, types->limit);
	KS_TRY(ks_perf_styles_prepare(&state->styles));
	KS_TRY(ks_perf_check_switches(&state->styles));
	for (size_t i = 0; i < types->count; i++)
		if (state->styles.by_type[i])
			KS_TRY(plan_type(sink, types->items[i], state->styles.by_type[i]));
	return NULL;
}

static struct ks_error *end(struct ks_text_sink *sink)
{
	struct state *state = sink->state;

	KS_TRY(ks_notes_check_memory(&sink->trace->catalog.notes));
	return ks_perf_dumps_commit(&state->dumps, &sink->out);
}

static void deinit(void *context)
{
	struct state *state = context;

	ks_perf_dumps_deinit(&state->dumps);
	ks_table_deinit(&state->line.signatures);
}

const struct ks_text_layout ks_perf_layout = {
	.name = "perf",
	.state_size = sizeof(struct state),
	.begin = begin,
	.append = append,
	.end = end,
	.deinit = deinit,
};
