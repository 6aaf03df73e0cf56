#include "stream/span_stage.h"

#include "kstrace/model/flags.h"
#include "kstrace/stream/spans/callers.h"
#include "stream/pairing_groups.h"
#include "stream/pid_namespace.h"
#include "stream/spans/types.h"

/* The part that one event type plays in one kind of span. */
struct use {
	const struct use *next;
	size_t made; /* an index into the stage's */
	ks_span_follower *follow;
	const struct ks_field *fields[KS_INGREDIENT_FIELDS];
};

struct route {
	const struct use *uses;
	bool is_bound;
	bool has_flags;
};

struct made_type {
	const struct ks_event_type *type;
	const struct ks_span_kind *kind;
	struct ks_span_layout layout;
	uint16_t *leaders;	/* by instance: the one that owns the pairer that it uses */
	struct ks_table copies; /* the events that it leaves out, by ks_copy_key() */
	bool uses_events;	/* and not only perf's other records */
};

/* The times of an input's first and last event, which bound its recording's spans. */
struct extent {
	struct ks_time_span span;
	bool has_begun;
	bool is_given; /* by the source; else it is learnt from every event of the pass */
	bool has_finished;
	uint64_t finish_after; /* the last record of its recording; UINT64_MAX if unknown */
};

struct ks_span_stage {
	struct ks_catalog *catalog;
	struct ks_source *const *sources;
	atomic_bool *is_unpairable; /* the trace's */
	const struct ks_plan *sink_plan;
	const struct ks_filter *const *filters;
	bool has_expressions;
	struct ks_plan plan;
	uint8_t *wants;
	struct route *routes; /* by type index */
	struct made_type made[KS_SPAN_KINDS];
	size_t made_count;
	struct ks_pairer *(*pairers)[KS_SPAN_KINDS]; /* by instance, then as `made` */
	struct extent extents[KS_MAX_INPUTS];
	uint64_t next_finish; /* the earliest `finish_after` that is still to come */
	struct ks_pid_namespace *pid_namespace; /* NULL unless an input is from one */
	struct ks_arena arena;

	const struct ks_batch *input;
	size_t position; /* in `input` */
	bool has_input_ended;
	bool has_finished;
	struct ks_span_output output;
};

/* A choice of events that names no span says which events the spans are made from. */
static bool may_use(const struct ks_span_stage *stage, const struct ks_event_type *type)
{
	for (const struct ks_filter *const *filter = stage->filters; *filter; filter++)
		if (!ks_filter_names_spans(*filter) && !ks_filter_selects_type(*filter, type))
			return false;
	return type->is_tracepoint && !type->is_span;
}

static uint8_t want_for(const struct ks_span_stage *stage, const struct ks_ingredient *ingredient,
			const struct made_type *made)
{
	bool is_lent = ingredient->traits & KS_LENDS_CALLCHAIN &&
		       stage->sink_plan->wants[made->type->index] & KS_WANT_CALLCHAIN;
	bool is_read = ingredient->traits & KS_READS_CALLCHAIN && stage->plan.max_stack &&
		       (stage->has_expressions ||
			!(stage->sink_plan->wants[made->type->index] & KS_WANT_NO_CALLERS));

	return KS_WANT_EVENTS | (is_lent || is_read ? KS_WANT_CALLCHAIN : 0);
}

static bool uses_wakings(const struct ks_span_stage *stage, const struct ks_input *input,
			 const struct made_type *made)
{
	const struct ks_type_list *types = &stage->catalog->types;

	for (size_t i = 0; i < types->count; i++) {
		const struct ks_event_type *type = types->items[i];

		if (type->input == input && strcmp(type->full_name, "sched:sched_waking") == 0)
			return may_use(stage, type) &&
			       ks_ingredient_named(made->kind, type->full_name);
	}
	return false;
}

static bool hides_interrupts(const struct ks_span_stage *stage, const struct ks_input *input,
			     const struct made_type *made)
{
	return stage->sources[input->index]->hides_interrupts ||
	       (input->flags == KS_FLAGS_OF_WAKINGS && !uses_wakings(stage, input, made));
}

static struct ks_error *check_source(const struct ks_span_stage *stage,
				     const struct ks_input *input,
				     const struct ks_ingredient *ingredient,
				     const struct made_type *made)
{
	if (stage->sources[input->index]->lacks_times)
		return ks_error_input("%s has no timestamps, which %s needs", input->path,
				      made->type->full_name);
	if (ingredient->traits & KS_READS_CONTEXT && hides_interrupts(stage, input, made))
		ks_notes_add(&stage->catalog->notes, KS_NOTE_WARNING,
			     "%s has no flags that tell which events ran in an interrupt, so an "
			     "interrupt's wakeups and calls look like those of the task that it "
			     "interrupted",
			     input->path);
	return NULL;
}

static struct ks_error *bind_route(struct ks_span_stage *stage, const struct ks_event_type *type)
{
	struct route *route = &stage->routes[type->index];
	uint8_t want = stage->sink_plan->wants[type->index];

	route->is_bound = true;
	route->has_flags = ks_has_flags(type->common_fields, type->common_field_count);
	for (size_t i = stage->made_count; i--;) {
		struct made_type *made = &stage->made[i];
		const struct ks_ingredient *ingredient =
			ks_ingredient_named(made->kind, type->full_name);
		struct use use = { .next = route->uses, .made = i };
		const char *lacking;

		if (!ingredient || !may_use(stage, type))
			continue;
		if ((lacking = ks_ingredient_bind(ingredient, type, use.fields))) {
			stage->is_unpairable[type->index] = true;
			ks_notes_add(&stage->catalog->notes, KS_NOTE_WARNING,
				     "%s lacks fields that %s needs, such as %s, so it is not used "
				     "for that",
				     type->full_name, made->type->full_name, lacking);
			continue;
		}
		KS_TRY(check_source(stage, type->input, ingredient, made));
		made->uses_events = true;
		use.follow = ingredient->follow;
		KS_TRY_ALLOC(route->uses = ks_arena_copy(&stage->arena, &use, sizeof(use)));
		want |= want_for(stage, ingredient, made);
	}
	if (!stage->extents[type->input->index].is_given && type->stack_kind == KS_STACK_NONE)
		want |= KS_WANT_EVENTS;
	stage->wants[type->index] = want;
	return NULL;
}

static struct ks_error *make_plan(struct ks_span_stage *stage, const struct ks_trace *trace)
{
	const struct ks_type_list *types = &stage->catalog->types;

	for (size_t i = 0; i < trace->sources.count; i++) {
		struct ks_source *source = trace->sources.items[i];
		struct extent *extent = &stage->extents[i];

		if (source->find_time_span)
			KS_TRY(source->find_time_span(source, &extent->span, &extent->is_given));
		extent->has_begun = extent->is_given;
		extent->finish_after = UINT64_MAX;
	}
	for (const struct ks_filter *const *filter = stage->filters; *filter; filter++)
		stage->has_expressions |= ks_filter_has(*filter, KS_BY_EXPRESSION);
	stage->plan = *stage->sink_plan;
	stage->plan.ignores_comms = false; /* a waker's is a field */
	stage->plan.window = (struct ks_window){ .instances = stage->plan.window.instances };
	for (size_t i = 0; i < stage->made_count; i++)
		stage->plan.other_kinds |= stage->made[i].kind->other_kinds;
	KS_TRY_ALLOC(stage->routes = calloc(types->limit, sizeof(*stage->routes)));
	KS_TRY_ALLOC(stage->plan.wants = stage->wants = malloc(types->limit));
	memset(stage->wants, KS_WANT_EVERYTHING & ~(trace->max_stack ? 0 : KS_WANT_CALLCHAIN),
	       types->limit);
	for (size_t i = 0; i < types->count; i++)
		KS_TRY(bind_route(stage, types->items[i]));
	return NULL;
}

static struct ks_error *group_instances(struct ks_span_stage *stage, struct ks_trace *trace,
					const struct ks_part *parts, size_t index)
{
	struct made_type *made = &stage->made[index];
	size_t type_count = stage->catalog->types.limit;
	KS_AUTOFREE bool *uses_type = calloc(type_count, sizeof(*uses_type));
	struct ks_pairing_request request = {
		.span = made->type->full_name,
		.uses_type = uses_type,
		.uses_switch_records = made->kind->other_kinds & KS_RECORD_BIT(KS_RECORD_SWITCH),
		.window = &stage->plan.window,
		.copies = made->kind->skips_copies ? &made->copies : NULL,
	};

	KS_TRY_ALLOC(uses_type);
	for (size_t i = 0; i < type_count; i++)
		for (const struct use *use = stage->routes[i].uses; use; use = use->next)
			uses_type[i] |= use->made == index;
	return ks_group_instances(trace, parts, request, made->leaders);
}

bool ks_span_stage_needs_coverage(const struct ks_catalog *catalog, const struct ks_plan *plan)
{
	size_t instances = 0;

	for (size_t i = 0; i < catalog->instances.count; i++)
		instances += ks_window_has_instance(&plan->window, (uint16_t)i);
	for (size_t i = 0; instances > 1 && i < catalog->types.count; i++)
		if (catalog->types.items[i]->is_span && plan->wants[i])
			return true;
	return false;
}

static struct ks_error *join_parts(struct ks_span_stage *stage, struct ks_trace *trace)
{
	struct ks_part parts[KS_MAX_INPUTS];
	uint64_t ends[KS_MAX_INPUTS] = { 0 }; /* by recording */
	const struct ks_coverage *coverage;

	KS_TRY(ks_coverage_get(trace, NULL, &coverage));
	KS_TRY(ks_find_recordings(trace, parts));
	ks_warn_of_seams(trace, parts);
	for (size_t i = 0; i < trace->catalog.types.count; i++)
		if (!stage->routes[i].is_bound) /* the coverage's pass has found it */
			KS_TRY(bind_route(stage, trace->catalog.types.items[i]));
	for (size_t i = 0; i < stage->made_count; i++)
		KS_TRY(group_instances(stage, trace, parts, i));
	for (size_t i = 0; i < trace->sources.count; i++)
		ends[parts[i].recording] =
			KS_MAX(ends[parts[i].recording], coverage->inputs[i].last_record);
	for (size_t i = 0; i < trace->sources.count; i++) {
		if (!ends[parts[i].recording])
			continue;
		stage->extents[i].finish_after = ends[parts[i].recording];
		stage->next_finish = KS_MIN(stage->next_finish, ends[parts[i].recording]);
	}
	return NULL;
}

static struct ks_error *choose_leaders(struct ks_span_stage *stage, struct ks_trace *trace)
{
	size_t count = stage->catalog->instances.count;

	for (struct made_type *made = stage->made; made < stage->made + stage->made_count; made++) {
		KS_TRY_ALLOC(made->leaders =
				     ks_arena_alloc(&stage->arena, (count + 1) * sizeof(uint16_t)));
		for (size_t i = 0; i < count; i++)
			made->leaders[i] = (uint16_t)i;
	}
	stage->next_finish = UINT64_MAX;
	return ks_span_stage_needs_coverage(stage->catalog, stage->sink_plan)
		       ? join_parts(stage, trace)
		       : NULL;
}

/* NULL unless the instance owns one. */
static struct ks_pairer *own_pairer(const struct ks_span_stage *stage, size_t instance, size_t made)
{
	struct ks_pairer *pairer = stage->pairers[instance][made];

	return pairer && stage->made[made].leaders[instance] == instance ? pairer : NULL;
}

static void destroy_pairer(struct ks_pairer *pairer)
{
	if (pairer->kind->deinit)
		pairer->kind->deinit(pairer);
	ks_open_spans_deinit(&pairer->open);
	ks_open_spans_deinit(&pairer->queued);
	free(pairer);
}

void ks_span_stage_destroy(struct ks_span_stage *stage)
{
	for (size_t i = 0; stage->pairers && i < stage->catalog->instances.count; i++)
		for (size_t made = 0; made < stage->made_count; made++)
			if (own_pairer(stage, i, made))
				destroy_pairer(stage->pairers[i][made]);
	for (size_t made = 0; made < stage->made_count; made++)
		ks_table_deinit(&stage->made[made].copies);
	ks_pid_namespace_destroy(stage->pid_namespace);
	free(stage->pairers);
	free(stage->routes);
	free(stage->wants);
	ks_arena_deinit(&stage->arena);
	ks_span_output_deinit(&stage->output);
	free(stage);
}

KS_DEFINE_AUTO(ks_span_stage)

struct ks_error *ks_span_stage_create(struct ks_trace *trace, const struct ks_plan *plan,
				      const struct ks_filter *const *filters,
				      struct ks_span_stage **created)
{
	KS_AUTO(ks_span_stage) *stage = calloc(1, sizeof(*stage));
	struct ks_catalog *catalog = &trace->catalog;

	KS_TRY_ALLOC(stage);
	stage->catalog = catalog;
	stage->sources = trace->sources.items;
	stage->is_unpairable = trace->is_unpairable;
	stage->sink_plan = plan;
	stage->filters = filters;
	for (size_t i = 0; i < catalog->types.count; i++) {
		const struct ks_event_type *type = catalog->types.items[i];
		struct made_type *made;

		if (!type->is_span || !plan->wants[i])
			continue;
		made = &stage->made[stage->made_count++];
		made->type = type;
		made->kind = ks_span_kind_of(type);
		ks_span_layout_init(&made->layout, type);
	}
	if (!stage->made_count)
		return NULL;
	KS_TRY_ALLOC(stage->pairers =
			     calloc(catalog->instances.count + 1, sizeof(*stage->pairers)));
	KS_TRY(make_plan(stage, trace));
	KS_TRY(choose_leaders(stage, trace));
	*created = KS_STEAL(stage);
	return NULL;
}

const struct ks_plan *ks_span_stage_plan(const struct ks_span_stage *stage)
{
	return &stage->plan;
}

bool ks_span_stage_uses(const struct ks_span_stage *stage, const struct ks_event_type *type)
{
	return type ? stage->routes[type->index].uses != NULL
		    : stage->made[0].kind->other_kinds & KS_RECORD_BIT(KS_RECORD_SWITCH);
}

bool ks_span_stage_skips(const struct ks_span_stage *stage, uint16_t instance,
			 const struct ks_event_type *type)
{
	return type && ks_table_find(&stage->made[0].copies, ks_copy_key(instance, type));
}

uint16_t ks_span_stage_leader(const struct ks_span_stage *stage, size_t instance)
{
	return stage->made[0].leaders[instance];
}

/* For the instance and all that have its leader. */
static struct ks_pairer *create_pairer(struct ks_span_stage *stage, size_t index, uint16_t instance)
{
	struct ks_instance *const *instances = stage->catalog->instances.items;
	const struct made_type *made = &stage->made[index];
	struct ks_pairer *pairer = calloc(1, KS_MAX(made->kind->pairer_size, sizeof(*pairer)));

	if (!pairer)
		return NULL;
	*pairer = (struct ks_pairer){
		.kind = made->kind,
		.layout = &made->layout,
		.instance = instances[made->leaders[instance]],
		.catalog = stage->catalog,
		.output = &stage->output,
		.sources = stage->sources,
		.reports_waits = stage->sink_plan->other_kinds & KS_RECORD_BIT(KS_RECORD_WAIT),
		.keeps_callchains = stage->sink_plan->wants[made->type->index] & KS_WANT_CALLCHAIN,
	};
	for (size_t i = 0; i < stage->catalog->instances.count; i++) {
		if (made->leaders[i] != made->leaders[instance])
			continue;
		stage->pairers[i][index] = pairer;
		pairer->has_input[instances[i]->input->index] = true;
	}
	return pairer;
}

/* From the first event of the pairer's inputs to their last, or to `ts` if that is later. */
static struct ks_time_span extent_of(const struct ks_span_stage *stage,
				     const struct ks_pairer *pairer, uint64_t ts)
{
	struct ks_time_span span = { UINT64_MAX, ts };

	for (size_t i = 0; i < stage->catalog->inputs.count; i++) {
		if (!pairer->has_input[i] || !stage->extents[i].has_begun)
			continue;
		span.first = KS_MIN(span.first, stage->extents[i].span.first);
		span.last = KS_MAX(span.last, stage->extents[i].span.last);
	}
	return span.first == UINT64_MAX ? (struct ks_time_span){ ts, ts } : span;
}

static enum ks_verdict judge(const struct ks_span_stage *stage, const struct ks_record *record)
{
	enum ks_verdict verdict = KS_ACCEPTED;

	for (const struct ks_filter *const *filter = stage->filters; *filter; filter++) {
		enum ks_verdict own = ks_filter_judge_ingredient(*filter, record);

		verdict = KS_MAX(verdict, own);
	}
	return verdict;
}

/* The one for the record's instance, at the record's time. NULL when memory runs out. */
KS_ALWAYS_INLINE struct ks_pairer *pairer_for(struct ks_span_stage *stage, size_t made,
					      const struct ks_record *record)
{
	struct ks_pairer **pairer = &stage->pairers[record->instance][made];

	if (KS_UNLIKELY(!*pairer) && !(*pairer = create_pairer(stage, made, record->instance)))
		return NULL;
	/* perf lists the threads that it finds before the recording starts. */
	if (KS_UNLIKELY(record->kind == KS_RECORD_THREAD))
		return *pairer;
	if (KS_UNLIKELY(!(*pairer)->now))
		(*pairer)->known_since = extent_of(stage, *pairer, record->ts).first;
	(*pairer)->now = record->ts;
	if (KS_UNLIKELY(stage->has_expressions))
		(*pairer)->verdict = judge(stage, record);
	return *pairer;
}

static void extend(struct extent *extent, uint64_t ts)
{
	if (KS_UNLIKELY(!extent->has_begun))
		*extent = (struct extent){ { ts, ts }, .has_begun = true };
	extent->span.last = KS_MAX(extent->span.last, ts);
}

static struct ks_error *pass_on(struct ks_span_stage *stage, const struct ks_record *event,
				uint8_t want)
{
	struct ks_record record = *event;

	if (!(want & KS_WANT_CALLCHAIN))
		record.callchain = NULL;
	if (!(want & KS_WANT_SAMPLE))
		record.sample = NULL;
	return ks_span_output_add_copy(&stage->output, &record);
}

static struct ks_error *follow_event(struct ks_span_stage *stage, const struct ks_record *event)
{
	const struct ks_event_type *type = event->type;
	struct route *route = &stage->routes[type->index];
	uint8_t want = stage->sink_plan->wants[type->index];
	struct ks_record translated;

	if (KS_UNLIKELY(!route->is_bound))
		KS_TRY(bind_route(stage, type));
	if (type->stack_kind == KS_STACK_NONE)
		extend(&stage->extents[type->input->index], event->ts);
	if (want)
		KS_TRY(pass_on(stage, event, want));
	else if (!route->uses && stage->extents[type->input->index].is_given)
		stage->wants[type->index] = 0;
	if (KS_UNLIKELY(stage->pid_namespace)) {
		translated = *event;
		event = &translated;
		KS_TRY(ks_pid_namespace_translate_event(stage->pid_namespace, &translated));
	}
	for (const struct use *use = route->uses; use; use = use->next) {
		const struct ks_table *copies = &stage->made[use->made].copies;
		struct ks_pairer *pairer;

		if (KS_UNLIKELY(copies->count) &&
		    ks_table_find(copies, ks_copy_key(event->instance, type)))
			continue;
		KS_TRY_ALLOC(pairer = pairer_for(stage, use->made, event));
		pairer->flags =
			route->has_flags ? ks_load16(event->payload + KS_FLAGS_OFFSET, false) : 0;
		KS_TRY(use->follow(pairer, (struct ks_span_event){ event, use->fields }));
	}
	return NULL;
}

static struct ks_error *cut(struct ks_pairer *pairer, const struct ks_record *gap)
{
	KS_TRY(pairer->kind->cut ? pairer->kind->cut(pairer, gap) : ks_pairer_cut(pairer, gap));
	pairer->known_since = pairer->now;
	return NULL;
}

static struct ks_doubt_scope scope_of(const struct ks_span_stage *stage,
				      const struct ks_pairer *pairer)
{
	return (struct ks_doubt_scope){ extent_of(stage, pairer, pairer->now).first,
					&stage->sink_plan->window };
}

static struct ks_error *hand_over(const struct ks_span_stage *stage, const struct made_type *made,
				  struct ks_pairer *pairer, const struct ks_record *record)
{
	struct ks_record translated;

	if (KS_LIKELY(!stage->pid_namespace) || !made->uses_events)
		return made->kind->follow_other(pairer, record);
	translated = *record;
	return ks_pid_namespace_translate_record(stage->pid_namespace, &translated)
		       ? made->kind->follow_other(pairer, &translated)
		       : NULL;
}

static struct ks_error *follow_other(struct ks_span_stage *stage, const struct ks_record *record)
{
	unsigned bit = KS_RECORD_BIT(record->kind);
	bool is_gap = record->kind == KS_RECORD_GAP;

	if (is_gap || record->kind == KS_RECORD_SIDEBAND || stage->sink_plan->other_kinds & bit)
		KS_TRY(ks_span_output_add_copy(&stage->output, record));
	for (size_t i = 0; i < stage->made_count; i++) {
		const struct ks_span_kind *kind = stage->made[i].kind;
		struct ks_pairer *pairer;

		if (!is_gap && !(kind->other_kinds & bit))
			continue;
		KS_TRY_ALLOC(pairer = pairer_for(stage, i, record));
		pairer->flags = 0;
		if (is_gap)
			ks_doubts_add_gap(&pairer->doubts, scope_of(stage, pairer), record);
		if (ks_is_final_sum(record))
			pairer->ends_in_gap = true;
		else
			KS_TRY(is_gap ? cut(pairer, record)
				      : hand_over(stage, &stage->made[i], pairer, record));
	}
	return NULL;
}

static struct ks_error *finish_instance(struct ks_span_stage *stage, size_t instance)
{
	uint64_t latest = 0;

	for (size_t made = 0; made < stage->made_count; made++)
		if (stage->pairers[instance][made])
			latest = KS_MAX(latest, stage->pairers[instance][made]->now);
	for (size_t made = 0; made < stage->made_count; made++) {
		struct ks_pairer *pairer = own_pairer(stage, instance, made);

		if (!pairer)
			continue;
		ks_doubts_report(&pairer->doubts, scope_of(stage, pairer), pairer->instance->input);
		pairer->now = extent_of(stage, pairer, latest).last;
		if (pairer->ends_in_gap)
			KS_TRY(cut(pairer, &(struct ks_record){ .kind = KS_RECORD_GAP,
								.ts = pairer->now,
								.cpu = KS_NO_CPU }));
		KS_TRY(cut(pairer, NULL));
	}
	return NULL;
}

/* The spans that are still open end with their recording. This is for those over by `ts`. */
static struct ks_error *finish(struct ks_span_stage *stage, uint64_t ts)
{
	for (size_t i = 0; i < stage->catalog->instances.count; i++) {
		const struct extent *extent =
			&stage->extents[stage->catalog->instances.items[i]->input->index];

		if (!extent->has_finished && extent->finish_after <= ts)
			KS_TRY(finish_instance(stage, i));
	}
	stage->next_finish = UINT64_MAX;
	for (size_t i = 0; i < stage->catalog->inputs.count; i++) {
		struct extent *extent = &stage->extents[i];

		extent->has_finished |= extent->finish_after <= ts;
		if (!extent->has_finished)
			stage->next_finish = KS_MIN(stage->next_finish, extent->finish_after);
	}
	return NULL;
}

bool ks_span_stage_needs_input(const struct ks_span_stage *stage)
{
	return !stage->has_input_ended && (!stage->input || stage->position == stage->input->count);
}

void ks_span_stage_feed(struct ks_span_stage *stage, const struct ks_batch *input, bool is_last)
{
	stage->input = input;
	stage->position = 0;
	stage->has_input_ended = is_last;
}

/* The position of the first record that follows the end of a recording, or the input's count. */
static size_t find_finish(const struct ks_span_stage *stage)
{
	const struct ks_batch *input = stage->input;
	size_t position = stage->position;

	if (position == input->count || input->records[input->count - 1].ts <= stage->next_finish)
		return input->count;
	while (input->records[position].ts <= stage->next_finish)
		position++;
	return position;
}

/* A batch at a time, because a thread's first wait precedes the event that tells its ids. */
static struct ks_error *learn_ids(struct ks_span_stage *stage)
{
	for (size_t i = 0; !stage->pid_namespace && i < stage->catalog->inputs.count; i++)
		if (stage->sources[i]->is_in_pid_namespace)
			KS_TRY(ks_pid_namespace_create(stage->catalog, stage->sources,
						       &stage->pid_namespace));
	return stage->pid_namespace ? ks_pid_namespace_learn(stage->pid_namespace, stage->input)
				    : NULL;
}

static void translate_spans(const struct ks_span_stage *stage, struct ks_batch *batch)
{
	for (size_t made = 0; made < stage->made_count; made++)
		for (size_t i = 0; stage->made[made].uses_events && i < batch->count; i++)
			if (batch->records[i].type == stage->made[made].type)
				ks_pid_namespace_translate_span(stage->pid_namespace,
								&batch->records[i]);
}

static struct ks_error *fill(struct ks_span_stage *stage, struct ks_batch *batch, size_t most)
{
	const struct ks_batch *input = stage->input;
	size_t end = find_finish(stage);

	if (!stage->position)
		KS_TRY(learn_ids(stage));
	stage->output.batch = batch;
	batch->progress = input->progress;
	while (stage->position < end && batch->count < most && !ks_batch_is_full(batch)) {
		const struct ks_record *record = &input->records[stage->position];

		ks_batch_prefetch(input, stage->position++);
		KS_TRY(record->kind == KS_RECORD_EVENT ? follow_event(stage, record)
						       : follow_other(stage, record));
	}
	if (stage->position < end)
		return NULL;
	if (end < input->count)
		return finish(stage, stage->next_finish);
	stage->has_finished = stage->has_input_ended;
	return stage->has_finished ? finish(stage, UINT64_MAX) : NULL;
}

struct ks_error *ks_span_stage_read(struct ks_span_stage *stage, struct ks_batch *batch,
				    size_t most, bool *ended)
{
	if (!ks_span_output_drain(&stage->output, batch))
		KS_TRY(fill(stage, batch, most));
	if (stage->pid_namespace)
		translate_spans(stage, batch);
	*ended = stage->has_finished && !stage->output.overflow.count;
	return NULL;
}
