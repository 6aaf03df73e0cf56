#include "kstrace/stream/live_trace.h"

#include "stream/kernel_filter.h"
#include "stream/ranges.h"
#include "stream/spans/types.h"
#include "stream/unused_options.h"

/* The filter's own advice, unless it is a near name, is for files. */
static struct ks_error *advise(const char *tracefs, struct ks_error *error)
{
	KS_AUTO(ks_error) *taken = error;
	const char *advice = taken ? strrchr(taken->message, ';') : NULL;

	if (!advice || strstr(advice, "did you mean"))
		return KS_STEAL(taken);
	return ks_error_usage("%.*s; %s/available_events lists this kernel's events",
			      (int)(advice - taken->message), taken->message, tracefs);
}

/* Whether the filter selects the event, or a span that is made from it. */
static bool must_trace(const struct ks_filter *filter, const struct ks_catalog *catalog,
		       const struct ks_event_type *type)
{
	if (type->is_span || ks_filter_selects_type(filter, type))
		return !type->is_span;
	/* The spans were added last. */
	for (size_t i = catalog->types.count; i-- && catalog->types.items[i]->is_span;) {
		const struct ks_event_type *span = catalog->types.items[i];
		const struct ks_ingredient *ingredient =
			ks_ingredient_named(ks_span_kind_of(span), type->full_name);

		if (ingredient && !(ingredient->traits & KS_IS_ALTERNATIVE) &&
		    ks_filter_selects_type(filter, span))
			return true;
	}
	return false;
}

/* Spans are filtered after pairing, so the kernel must not drop their events. */
static bool makes_spans(const struct ks_filter *filter)
{
	KS_AUTO(ks_error) *needs_spans = ks_filter_check_without_spans(filter);

	return needs_spans || ks_filter_names_spans(filter);
}

static struct ks_error *add_events(struct ks_trace *trace, const struct ks_trace_options *selection)
{
	KS_AUTOFREE struct ks_condition *events =
		calloc(selection->condition_count, sizeof(*events));
	KS_CLEANUP(ks_catalog_deinit) struct ks_catalog offer;
	KS_AUTO(ks_filter) *filter = NULL;
	size_t count = 0;

	ks_catalog_init(&offer);
	KS_TRY_ALLOC(events);
	for (size_t i = 0; i < selection->condition_count; i++)
		if (selection->conditions[i].criterion == KS_BY_EVENT)
			events[count++] = selection->conditions[i];
	KS_TRY(ks_live_list_events(ks_live_of(trace), &offer));
	KS_TRY(ks_span_types_add(&offer, trace->catalog.inputs.items[0]));
	KS_TRY(advise(trace->catalog.inputs.items[0]->path,
		      ks_filter_create(&offer, events, count, &filter)));
	for (size_t i = 0; i < offer.types.count; i++)
		KS_TRY(ks_live_add_event(ks_live_of(trace), offer.types.items[i],
					 must_trace(filter, &offer, offer.types.items[i])));
	return ks_span_types_add(&trace->catalog, trace->catalog.inputs.items[0]);
}

/* The kernel chooses the tasks: it also knows their children, and the switches to them. */
static struct ks_error *select_records(struct ks_trace *trace,
				       const struct ks_trace_options *selection)
{
	KS_AUTOFREE struct ks_condition *kept = calloc(selection->condition_count, sizeof(*kept));
	struct ks_trace_options rest = { .conditions = kept, .max_stack = selection->max_stack };

	KS_TRY_ALLOC(kept);
	for (size_t i = 0; i < selection->condition_count; i++) {
		struct ks_condition condition = selection->conditions[i];

		if (condition.criterion == KS_BY_INSTANCE)
			return ks_error_usage("live mode reads only an instance of its own");
		if (condition.criterion == KS_BY_TIME && selection->has_relative_times)
			return ks_error_usage("--time cannot count from the start of a live trace; "
					      "use --duration");
		if (condition.criterion != KS_BY_PID && condition.criterion != KS_BY_TID)
			kept[rest.condition_count++] = condition;
	}
	return ks_trace_select(trace, &rest);
}

static struct ks_error *collect(const struct ks_trace_options *selection,
				enum ks_criterion criterion, ks_ranges *ranges)
{
	for (size_t i = 0; i < selection->condition_count; i++)
		if (selection->conditions[i].criterion == criterion)
			KS_TRY(ks_ranges_add_list(ranges, selection->conditions[i].text));
	return NULL;
}

static struct ks_error *choose_tasks(const struct ks_trace_options *selection,
				     enum ks_criterion criterion, struct ks_live_selection *chosen)
{
	KS_AUTORANGES ranges = { 0 };

	KS_TRY(collect(selection, criterion, &ranges));
	for (size_t i = 0; i < ranges.count; i++)
		KS_TRY_ALLOC(
			KS_PUSH(&chosen->tasks,
				(struct ks_live_tasks){ ranges.items[i].first, ranges.items[i].last,
							criterion == KS_BY_PID }));
	return NULL;
}

static struct ks_error *choose_cpus(const struct ks_trace_options *selection,
				    struct ks_arena *arena, struct ks_live_selection *chosen)
{
	KS_AUTORANGES ranges = { 0 };
	bool *cpus;

	KS_TRY(collect(selection, KS_BY_CPU, &ranges));
	if (!ranges.count)
		return NULL;
	KS_TRY_ALLOC(cpus = ks_arena_alloc(arena, KS_MAX_CPUS * sizeof(*cpus)));
	for (uint64_t cpu = 0; cpu < KS_MAX_CPUS; cpu++)
		cpus[cpu] = ks_ranges_allow(&ranges, cpu);
	chosen->cpus = cpus;
	return NULL;
}

/* Leaves `filter` NULL if no event of that type can match. */
static struct ks_error *make_filter(const struct ks_trace_options *selection,
				    const struct ks_event_type *type, struct ks_arena *arena,
				    const char **filter)
{
	KS_CLEANUP(ks_arena_deinit) struct ks_arena trees = { 0 };
	KS_AUTOBUFFER text = { 0 };

	for (size_t i = 0; i < selection->condition_count; i++) {
		struct ks_term *root;

		if (selection->conditions[i].criterion != KS_BY_EXPRESSION)
			continue;
		KS_TRY(ks_expression_parse(selection->conditions[i].text, &trees, &root));
		if (!ks_kernel_filter_add(&text, root, type))
			return NULL;
	}
	KS_TRY(ks_buffer_check(&text));
	KS_TRY_ALLOC(*filter = ks_arena_string(arena, text.data, text.size));
	return NULL;
}

static void live_selection_deinit(struct ks_live_selection *selection)
{
	free(selection->tasks.items);
}

static struct ks_error *set_up(struct ks_trace *trace, const struct ks_trace_options *selection,
			       const char *const *command)
{
	KS_CLEANUP(live_selection_deinit) struct ks_live_selection chosen = { 0 };
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };
	bool takes_all = makes_spans(trace->filter);
	size_t count = trace->catalog.types.count;

	KS_TRY_ALLOC(chosen.filters = ks_arena_zalloc(&arena, count * sizeof(*chosen.filters)));
	for (size_t i = 0; i < count; i++) {
		const struct ks_event_type *type = trace->catalog.types.items[i];

		if (!must_trace(trace->filter, &trace->catalog, type))
			continue;
		if (takes_all)
			chosen.filters[i] = "";
		else
			KS_TRY(make_filter(selection, type, &arena, &chosen.filters[i]));
	}
	if (!takes_all)
		KS_TRY(choose_cpus(selection, &arena, &chosen));
	KS_TRY(choose_tasks(selection, KS_BY_PID, &chosen));
	KS_TRY(choose_tasks(selection, KS_BY_TID, &chosen));
	return ks_live_set_up(ks_live_of(trace), command, &chosen);
}

static bool names_events(const struct ks_trace_options *selection)
{
	for (size_t i = 0; i < selection->condition_count; i++)
		if (selection->conditions[i].criterion == KS_BY_EVENT)
			return true;
	return false;
}

struct ks_error *ks_live_open(const struct ks_trace_options *selection,
			      const struct ks_live_options *options, struct ks_trace **opened)
{
	KS_AUTO(ks_trace) *trace = NULL;
	struct ks_source *source;

	if (!names_events(selection))
		return ks_error_usage("live mode needs the events to trace, such as "
				      "-e sched:sched_switch, or -e ftrace:print for markers");
	KS_TRY(ks_trace_create(&trace));
	KS_TRY(ks_live_create(&trace->catalog, options, selection->source.kallsyms, &source));
	KS_TRY(ks_trace_add_source(trace, source));
	ks_warn_of_unused_options(trace, selection);
	KS_TRY(add_events(trace, selection));
	KS_TRY(select_records(trace, selection));
	if (!options->only_describes)
		KS_TRY(set_up(trace, selection, options->command));
	*opened = KS_STEAL(trace);
	return NULL;
}

struct ks_live *ks_live_of(const struct ks_trace *trace)
{
	return ks_live_of_source(trace->sources.items[0]);
}
