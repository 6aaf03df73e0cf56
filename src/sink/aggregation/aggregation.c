#include "kstrace/sink/aggregation.h"

#include "kstrace/model/counter_fields.h"
#include "kstrace/stream/expression.h"
#include "kstrace/stream/spans/callers.h"
#include "kstrace/stream/spans/clip.h"
#include "sink/aggregation/cells.h"
#include "sink/aggregation/group_runs.h"
#include "sink/aggregation/group_table.h"

#define GROUPS_IN_MEMORY 10000
#define VALUES_IN_MEMORY (128 << 10)
#define VALUES_PER_GROUP 256 /* moving a group costs about as much as adding a few dozen values */

struct binding {
	bool is_made;
	const struct ks_cell_source *sources; /* by column; NULL if the type is not aggregated */
};

struct ks_aggregation {
	const struct ks_catalog *catalog;
	struct ks_aggregation_request request;
	struct ks_filter *events; /* NULL if the trace has none that match */
	struct ks_expression *filter;
	struct ks_arena arena;
	struct binding *bindings; /* by type index */
	size_t taken_types;	  /* among those that are bound */
	bool reads_callers;
	uint64_t position;
	struct ks_buffer clipped;
	struct ks_cell *cells; /* a row for each of the events that are being added */

	struct ks_cell_reader reader;
	struct ks_group_table groups;
	size_t value_count; /* that those have taken for percentiles */
	struct ks_group_runs earlier_groups;
};

KS_DEFINE_AUTO(ks_aggregation)

static size_t first_sum(const struct ks_aggregation_request *request)
{
	return request->key_count + request->has_value;
}

static size_t first_kept(const struct ks_aggregation_request *request)
{
	return first_sum(request) + request->sum_count;
}

static size_t column_count(const struct ks_aggregation_request *request)
{
	return first_kept(request) + request->kept_count;
}

static bool takes(const struct ks_aggregation *self, const struct ks_event_type *type)
{
	return self->events && ks_filter_selects_type(self->events, type);
}

static bool is_excused(const struct ks_aggregation *self, const struct ks_event_type *type)
{
	return self->request.skips_fieldless && !type->field_count;
}

static struct ks_error *bind(struct ks_aggregation *self, const struct ks_event_type *type)
{
	const struct ks_aggregation_request *request = &self->request;
	size_t count = column_count(request);
	struct ks_cell_source *sources = NULL;

	if (takes(self, type))
		KS_TRY_ALLOC(sources =
				     ks_arena_alloc(&self->arena, (count + 1) * sizeof(*sources)));
	for (size_t i = 0; sources && i < count; i++) {
		bool needs_number = i >= request->key_count && i < first_kept(request);
		KS_AUTO(ks_error) *error =
			ks_cell_source_find(type, request->columns[i], needs_number, &sources[i]);

		if (error && !is_excused(self, type))
			return KS_STEAL(error);
		if (error)
			sources = NULL;
	}
	self->bindings[type->index] = (struct binding){ true, sources };
	self->taken_types += sources != NULL;
	return NULL;
}

static struct ks_error *copy_request(struct ks_aggregation *self,
				     const struct ks_aggregation_request *request)
{
	size_t count = column_count(request);
	const char **columns;

	if (count > KS_MAX_AGGREGATED_COLUMNS)
		return ks_error_usage("an aggregation has at most %d columns",
				      KS_MAX_AGGREGATED_COLUMNS);
	self->request = *request;
	self->reads_callers = request->filter && ks_may_name_caller(request->filter);
	for (size_t i = 0; i < count; i++)
		self->reads_callers |= ks_may_name_caller(request->columns[i]);
	self->request.event = self->request.filter = NULL;
	KS_TRY_ALLOC(self->request.columns = columns =
			     ks_arena_alloc(&self->arena, (count + 1) * sizeof(*columns)));
	for (size_t i = 0; i < count; i++)
		KS_TRY_ALLOC(columns[i] = ks_arena_string(&self->arena, request->columns[i],
							  strlen(request->columns[i])));
	if (request->window_count)
		KS_TRY_ALLOC(self->request.windows = ks_arena_copy(
				     &self->arena, request->windows,
				     request->window_count * sizeof(*request->windows)));
	return NULL;
}

static struct ks_error *select_events(struct ks_aggregation *self, const char *pattern)
{
	KS_AUTO(ks_error) *error = ks_filter_create(
		self->catalog, &(struct ks_condition){ KS_BY_EVENT, pattern }, 1, &self->events);

	return error && error->kind == KS_ERROR_USAGE ? NULL : KS_STEAL(error);
}

/* Mistakes are reported before the pass, for the types that are known by then. */
static struct ks_error *bind_known_types(struct ks_aggregation *self)
{
	const struct ks_type_list *types = &self->catalog->types;
	KS_AUTOFREE bool *selected = calloc(types->limit + 1, sizeof(*selected));
	bool has_any = false;

	KS_TRY_ALLOC(selected);
	for (size_t i = 0; i < types->count; i++) {
		KS_TRY(bind(self, types->items[i]));
		has_any |= selected[i] =
			self->bindings[i].sources && !is_excused(self, types->items[i]);
	}
	if (!self->filter || !has_any)
		return NULL;
	KS_TRY(ks_expression_check(self->filter, selected));
	return ks_expression_check_words(self->filter, selected);
}

struct ks_error *ks_aggregation_create(const struct ks_catalog *catalog,
				       const struct ks_aggregation_request *request,
				       struct ks_aggregation **created)
{
	KS_AUTO(ks_aggregation) *self = calloc(1, sizeof(*self));

	KS_TRY_ALLOC(self);
	self->catalog = catalog;
	self->groups.request = &self->request;
	ks_cell_reader_init(&self->reader, catalog);
	KS_TRY_ALLOC(self->bindings = calloc(catalog->types.limit + 1, sizeof(*self->bindings)));
	KS_TRY(copy_request(self, request));
	KS_TRY_ALLOC(self->cells = ks_arena_alloc(&self->arena, (first_kept(request) + 1) *
									KS_MAX_SELECTED *
									sizeof(*self->cells)));
	KS_TRY(select_events(self, request->event));
	if (request->filter)
		KS_TRY(ks_expression_create(request->filter, catalog, &self->filter));
	KS_TRY(bind_known_types(self));
	*created = KS_STEAL(self);
	return NULL;
}

static void forget_groups_in_memory(struct ks_aggregation *self)
{
	ks_group_table_clear(&self->groups);
	self->value_count = 0;
	ks_cell_reader_deinit(&self->reader);
	ks_cell_reader_init(&self->reader, self->catalog);
}

void ks_aggregation_clear(struct ks_aggregation *self)
{
	forget_groups_in_memory(self);
	ks_group_runs_clear(&self->earlier_groups);
}

void ks_aggregation_destroy(struct ks_aggregation *self)
{
	ks_aggregation_clear(self);
	ks_cell_reader_deinit(&self->reader);
	if (self->events)
		ks_filter_destroy(self->events);
	ks_expression_destroy(self->filter);
	ks_arena_deinit(&self->arena);
	ks_group_table_deinit(&self->groups);
	ks_buffer_deinit(&self->clipped);
	free(self->bindings);
	free(self);
}

static bool reads_samples(const struct ks_aggregation *self)
{
	for (size_t i = 0; i < column_count(&self->request); i++)
		if (ks_counter_field(self->request.columns[i]))
			return true;
	return self->filter && ks_expression_reads_samples(self->filter);
}

void ks_aggregation_want(const struct ks_aggregation *self, uint8_t *wants)
{
	const struct ks_type_list *types = &self->catalog->types;

	for (size_t i = 0; i < types->count; i++) {
		if (!takes(self, types->items[i]))
			continue;
		if (!types->items[i]->is_tracepoint && reads_samples(self))
			wants[i] |= KS_WANT_SAMPLE;
		if (self->reads_callers)
			wants[i] &= ~KS_WANT_NO_CALLERS;
		else if (types->items[i]->is_span && !(wants[i] & KS_WANT_EVENTS))
			wants[i] |= KS_WANT_NO_CALLERS;
		wants[i] = (wants[i] & ~KS_WANT_FIRST) | KS_WANT_EVENTS | KS_WANT_SPANS;
	}
}

struct ks_error *ks_aggregation_read(struct ks_aggregation *self, struct ks_group_reader **reader)
{
	return ks_group_reader_create(&self->earlier_groups, &self->request, self->groups.all.items,
				      self->groups.all.count, reader);
}

static struct ks_error *keep(struct ks_aggregation *self, struct ks_group *group, uint64_t value,
			     const struct ks_cell_source *sources, const struct ks_record *event)
{
	size_t count = self->request.kept_count;
	struct ks_kept_event *kept;

	KS_TRY(ks_group_table_keep(&self->groups, group, value, &kept));
	for (size_t i = 0; kept && i < count; i++)
		KS_TRY_ALLOC(
			ks_cells_read(&self->reader, &sources[i], &event, 1, &kept->cells[i], 0));
	return NULL;
}

/* This comes before any group is made, so that an error leaves no empty one. */
static struct ks_error *check_values(const struct ks_aggregation *self,
				     const struct ks_event_type *type, size_t count)
{
	const struct ks_aggregation_request *request = &self->request;
	const struct ks_cell *values = &self->cells[request->key_count];
	size_t width = first_kept(request);

	for (size_t i = 0; i < count; i++)
		if (KS_UNLIKELY(values[i * width].kind == KS_CELL_NEGATIVE))
			return ks_error_usage(
				"%s has a negative '%s', which cannot be an aggregation's "
				"value; filter such events out, or name the field in `sums`",
				type->full_name, request->columns[request->key_count]);
	return NULL;
}

static inline struct ks_error *add_event(const struct ks_aggregation_request *request,
					 struct ks_group *group, const struct ks_cell *cells,
					 uint64_t position)
{
	const struct ks_cell *summed = &cells[first_sum(request)];
	uint64_t value = request->has_value ? cells[request->key_count].number : 0;

	if (KS_UNLIKELY(!group->values.totals.count))
		group->first_position = position;
	group->last_position = position;
	if (request->has_percentiles)
		KS_TRY(ks_distribution_add(&group->values, value));
	else
		ks_totals_add(&group->values.totals, value);
	for (size_t i = 0; i < request->sum_count; i++)
		ks_sum_add(&group->sums[i], summed[i].number, summed[i].kind == KS_CELL_NEGATIVE);
	return NULL;
}

/*
 * The events are of one type, and lie in an array whose first is at the aggregation's position.
 * Taking one condition or column at a time for all of them makes for short, predictable loops.
 */
static struct ks_error *add_events(struct ks_aggregation *self,
				   const struct ks_cell_source *sources,
				   const struct ks_record *array, const struct ks_record **events,
				   size_t count)
{
	const struct ks_aggregation_request request = self->request; /* stays in registers */
	size_t width = first_kept(&request);
	struct ks_group *groups[KS_MAX_SELECTED];

	if (self->filter)
		count = ks_expression_select(self->filter, events, count);
	for (size_t i = 0; count && i < width; i++)
		KS_TRY_ALLOC(ks_cells_read(&self->reader, &sources[i], events, count,
					   self->cells + i, width));
	if (request.has_value)
		KS_TRY(check_values(self, array->type, count));
	KS_TRY_ALLOC(ks_group_table_find(&self->groups, self->cells, width, count, groups));
	self->value_count += request.has_percentiles ? count : 0;
	for (size_t i = 0; i < count; i++) {
		const struct ks_cell *cells = self->cells + i * width;

		KS_TRY(add_event(&request, groups[i], cells,
				 self->position + (uint64_t)(events[i] - array)));
		if (request.worst_count)
			KS_TRY(keep(self, groups[i], cells[request.key_count].number,
				    sources + width, events[i]));
	}
	return NULL;
}

static struct ks_error *add_clipped(struct ks_aggregation *self,
				    const struct ks_cell_source *sources,
				    const struct ks_record *span)
{
	for (size_t i = 0; i < self->request.window_count; i++) {
		struct ks_record part = *span;
		const struct ks_record *event = &part;

		if (ks_span_clip(&part, self->request.windows[i], self->request.marks_clipped,
				 &self->clipped))
			KS_TRY(add_events(self, sources, &part, &event, 1));
	}
	return ks_buffer_check(&self->clipped);
}

static bool may_take(const struct ks_aggregation *self, const struct ks_record *record)
{
	const struct binding *binding =
		record->kind == KS_RECORD_EVENT ? &self->bindings[record->type->index] : NULL;

	return binding && (binding->sources || !binding->is_made);
}

/* Finds the event at `*position` and later ones of its type, and moves past them. */
static size_t gather(const struct ks_aggregation *self, const struct ks_batch *batch,
		     size_t *position, const struct ks_record **events)
{
	const struct ks_record *record = &batch->records[*position];
	const struct ks_record *end = &batch->records[batch->count];
	const struct ks_event_type *type = record->type;
	size_t count = 0;

	if (self->taken_types == 1 && !self->catalog->grows) {
		for (end = KS_MIN(end - record, KS_MAX_SELECTED) + record; record < end; record++) {
			events[count] = record;
			count += (record->type == type) & (record->kind == KS_RECORD_EVENT);
		}
	} else {
		for (; record < end && count < KS_MAX_SELECTED; record++)
			if (record->type == type && record->kind == KS_RECORD_EVENT)
				events[count++] = record;
			else if (may_take(self, record))
				break;
	}
	*position = (size_t)(record - batch->records);
	return count;
}

/* Adds the record at `start` and later ones like it. `end` is where it has stopped. */
static struct ks_error *add_some(struct ks_aggregation *self, const struct ks_batch *batch,
				 size_t start, size_t *end)
{
	const struct ks_record *events[KS_MAX_SELECTED];
	const struct ks_record *first = &batch->records[start];
	const struct ks_event_type *type = first->type;
	const struct ks_cell_source *sources;

	*end = start + 1;
	if (KS_UNLIKELY(!self->bindings[type->index].is_made))
		KS_TRY(bind(self, type));
	if (!(sources = self->bindings[type->index].sources))
		return NULL;
	if (self->request.window_count && type->is_span)
		return add_clipped(self, sources, first);
	*end = start;
	return add_events(self, sources, first, events, gather(self, batch, end, events));
}

static struct ks_error *limit_memory(struct ks_aggregation *self)
{
	size_t count = self->groups.all.count;
	bool has_many_values =
		self->value_count >= KS_MAX((size_t)VALUES_IN_MEMORY, count * VALUES_PER_GROUP);

	if (count < GROUPS_IN_MEMORY && !has_many_values)
		return NULL;
	KS_TRY(ks_group_runs_add(&self->earlier_groups, &self->request, self->groups.all.items,
				 count));
	forget_groups_in_memory(self);
	return has_many_values ? ks_group_runs_compact(&self->earlier_groups, &self->request)
			       : NULL;
}

struct ks_error *ks_aggregation_add(struct ks_aggregation *self, const struct ks_batch *batch)
{
	for (size_t start = 0, end; start < batch->count; start = end) {
		end = start;
		while (end < batch->count && !may_take(self, &batch->records[end]))
			end++;
		if (end == start)
			KS_TRY(add_some(self, batch, start, &end));
		self->position += end - start;
	}
	return limit_memory(self);
}
