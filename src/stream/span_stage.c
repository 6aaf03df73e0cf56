#include "stream/span_stage.h"

#include "kstrace/model/flags.h"
#include "kstrace/stream/spans/callers.h"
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
};

/* The times of an input's first and last event, which bound its spans. */
struct extent {
	struct ks_time_span span;
	bool has_begun;
	bool is_given; /* by the source; else it is learnt from every event of the pass */
};

struct ks_span_stage {
	struct ks_catalog *catalog;
	struct ks_source *const *sources;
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
		const struct made_type *made = &stage->made[i];
		const struct ks_ingredient *ingredient =
			ks_ingredient_named(made->kind, type->full_name);
		struct use use = { .next = route->uses, .made = i };

		if (!ingredient || !may_use(stage, type))
			continue;
		if (!ks_ingredient_bind(ingredient, type, use.fields)) {
			ks_notes_add(&stage->catalog->notes, KS_NOTE_WARNING,
				     "%s lacks fields that %s needs, so it is not used for that",
				     type->full_name, made->type->full_name);
			continue;
		}
		KS_TRY(check_source(stage, type->input, ingredient, made));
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
			if (stage->pairers[i][made])
				destroy_pairer(stage->pairers[i][made]);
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
	*created = KS_STEAL(stage);
	return NULL;
}

const struct ks_plan *ks_span_stage_plan(const struct ks_span_stage *stage)
{
	return &stage->plan;
}

static struct ks_pairer *create_pairer(struct ks_span_stage *stage, const struct made_type *made,
				       const struct ks_record *record)
{
	const struct ks_instance *instance = stage->catalog->instances.items[record->instance];
	struct ks_pairer *pairer = calloc(1, KS_MAX(made->kind->pairer_size, sizeof(*pairer)));

	if (pairer)
		*pairer = (struct ks_pairer){
			.kind = made->kind,
			.layout = &made->layout,
			.instance = instance,
			.catalog = stage->catalog,
			.output = &stage->output,
			.keeps_callchains =
				stage->sink_plan->wants[made->type->index] & KS_WANT_CALLCHAIN,
		};
	return pairer;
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

	if (KS_UNLIKELY(!*pairer) && !(*pairer = create_pairer(stage, &stage->made[made], record)))
		return NULL;
	/* perf lists the threads that it finds before the recording starts. */
	if (KS_UNLIKELY(record->kind == KS_RECORD_THREAD))
		return *pairer;
	if (KS_UNLIKELY(!(*pairer)->now)) {
		const struct extent *extent = &stage->extents[(*pairer)->instance->input->index];

		(*pairer)->known_since = extent->has_begun ? extent->span.first : record->ts;
	}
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

	if (KS_UNLIKELY(!route->is_bound))
		KS_TRY(bind_route(stage, type));
	if (type->stack_kind == KS_STACK_NONE)
		extend(&stage->extents[type->input->index], event->ts);
	if (want)
		KS_TRY(pass_on(stage, event, want));
	else if (!route->uses && stage->extents[type->input->index].is_given)
		stage->wants[type->index] = 0;
	for (const struct use *use = route->uses; use; use = use->next) {
		struct ks_pairer *pairer = pairer_for(stage, use->made, event);

		KS_TRY_ALLOC(pairer);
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
		KS_TRY(is_gap ? cut(pairer, record) : kind->follow_other(pairer, record));
	}
	return NULL;
}

/* The spans that are still open end with their input. */
static struct ks_error *finish(struct ks_span_stage *stage)
{
	for (size_t i = 0; i < stage->catalog->instances.count; i++) {
		const struct ks_input *input = stage->catalog->instances.items[i]->input;
		uint64_t end = stage->extents[input->index].span.last;

		for (size_t made = 0; made < stage->made_count; made++)
			if (stage->pairers[i][made])
				end = KS_MAX(end, stage->pairers[i][made]->now);
		for (size_t made = 0; made < stage->made_count; made++) {
			struct ks_pairer *pairer = stage->pairers[i][made];

			if (!pairer)
				continue;
			pairer->now = end;
			KS_TRY(cut(pairer, NULL));
		}
	}
	stage->has_finished = true;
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

static struct ks_error *fill(struct ks_span_stage *stage, struct ks_batch *batch, size_t most)
{
	const struct ks_batch *input = stage->input;

	stage->output.batch = batch;
	batch->progress = input->progress;
	while (stage->position < input->count && batch->count < most && !ks_batch_is_full(batch)) {
		const struct ks_record *record = &input->records[stage->position];

		ks_batch_prefetch(input, stage->position++);
		KS_TRY(record->kind == KS_RECORD_EVENT ? follow_event(stage, record)
						       : follow_other(stage, record));
	}
	return stage->position == input->count && stage->has_input_ended ? finish(stage) : NULL;
}

struct ks_error *ks_span_stage_read(struct ks_span_stage *stage, struct ks_batch *batch,
				    size_t most, bool *ended)
{
	if (!ks_span_output_drain(&stage->output, batch))
		KS_TRY(fill(stage, batch, most));
	*ended = stage->has_finished && !stage->output.overflow.count;
	return NULL;
}
