#include "kstrace/stream/span_times.h"

#include "kstrace/stream/filter.h"
#include "stream/coverage.h"
#include "stream/span_stage.h"

KS_DEFINE_AUTO(ks_span_stage)

static bool is_selected(const struct ks_span_stage *stage, size_t instance)
{
	return ks_window_has_instance(&ks_span_stage_plan(stage)->window, (uint16_t)instance);
}

static bool uses_input(const struct ks_span_stage *stage, const struct ks_catalog *catalog,
		       const struct ks_input *input)
{
	for (size_t i = 0; i < catalog->types.count; i++)
		if (catalog->types.items[i]->input == input &&
		    ks_span_stage_uses(stage, catalog->types.items[i]))
			return true;
	return false;
}

/* The time of the inputs that share the leader's pairer. It ends before it begins if none do. */
static struct ks_time_span time_of(const struct ks_span_stage *stage,
				   const struct ks_catalog *catalog,
				   const struct ks_coverage *coverage, size_t leader)
{
	struct ks_time_span span = { UINT64_MAX, 0 };
	bool has_ingredient = false;

	for (size_t i = 0; i < coverage->count && !has_ingredient; i++) {
		const struct ks_series *series = &coverage->series[i];

		has_ingredient =
			is_selected(stage, series->instance->index) &&
			!ks_span_stage_skips(stage, series->instance->index, series->type) &&
			ks_span_stage_leader(stage, series->instance->index) == leader &&
			ks_span_stage_uses(stage, series->type) && !ks_series_is_incidental(series);
	}
	for (size_t i = 0; has_ingredient && i < catalog->instances.count; i++) {
		const struct ks_input_coverage *input =
			&coverage->inputs[catalog->instances.items[i]->input->index];

		if (ks_span_stage_leader(stage, i) != leader || !input->has_events)
			continue;
		span.first = KS_MIN(span.first, input->times.first);
		span.last = KS_MAX(span.last, input->times.last);
	}
	return span;
}

static struct ks_error *add_times(const struct ks_span_stage *stage, struct ks_trace *trace,
				  const struct ks_coverage *coverage, struct ks_observer *observer,
				  ks_time_spans *times)
{
	const struct ks_catalog *catalog = &trace->catalog;

	for (size_t i = 0; i < catalog->instances.count; i++) {
		const struct ks_input *input = catalog->instances.items[i]->input;
		struct ks_time_span span =
			time_of(stage, catalog, coverage, ks_span_stage_leader(stage, i));

		/* The coverage leaves out an input that has nothing to be compared with. */
		if (!coverage->inputs[input->index].has_events &&
		    !ks_shares_timeline(trace, input->index) && is_selected(stage, i) &&
		    uses_input(stage, catalog, input))
			KS_TRY(ks_input_widen_time_span(trace, input->index, observer, &span));
		KS_TRY_ALLOC(KS_PUSH(times, span));
	}
	return NULL;
}

struct ks_error *ks_find_span_times(struct ks_trace *trace, const struct ks_event_type *span,
				    struct ks_observer *observer, ks_time_spans *times)
{
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };
	KS_AUTOFREE uint8_t *wants = ks_wants_create(&trace->catalog, 0);
	const struct ks_filter *filters[] = { trace->filter, NULL };
	struct ks_plan plan = { .wants = wants };
	KS_AUTO(ks_span_stage) *stage = NULL;
	const struct ks_coverage *coverage;

	KS_TRY_ALLOC(wants);
	for (size_t i = 0; i < trace->sources.count; i++)
		if (trace->sources.items[i]->is_pipe)
			return ks_error_usage("%s can be read only once; save it to a file",
					      trace->catalog.inputs.items[i]->path);
	wants[span->index] = KS_WANT_EVENTS;
	KS_TRY(ks_filter_narrow_window(trace->filter, &plan.window, &arena));
	KS_TRY(ks_coverage_get(trace, observer, &coverage));
	KS_TRY(ks_span_stage_create(trace, &plan, filters, &stage));
	return stage ? add_times(stage, trace, coverage, observer, times) : NULL;
}
