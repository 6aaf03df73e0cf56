/* Makes a filter from the user's conditions, and checks them against the catalog. */
#include "kstrace/base/buffer.h"
#include "kstrace/source/source.h"
#include "stream/filter/parts.h"

bool ks_filter_has(const struct ks_filter *filter, enum ks_criterion criterion)
{
	return filter->criteria & 1U << criterion;
}

bool ks_filter_time_span(const struct ks_filter *filter, size_t index, struct ks_time_span *span)
{
	if (index >= filter->times.count)
		return false;
	*span = (struct ks_time_span){ filter->times.items[index].first,
				       filter->times.items[index].last };
	return true;
}

const struct ks_condition *ks_filter_condition(const struct ks_filter *filter, size_t index)
{
	return index < filter->conditions.count ? &filter->conditions.items[index] : NULL;
}

bool ks_filter_selects_type(const struct ks_filter *filter, const struct ks_event_type *type)
{
	for (size_t i = 0; i < filter->events.count; i++)
		if (ks_event_pattern_matches(&filter->events.items[i], type))
			return true;
	return !filter->events.count && !type->is_span;
}

bool ks_filter_names_spans(const struct ks_filter *filter)
{
	for (size_t i = 0; i < filter->events.count; i++)
		if (filter->events.items[i].names_spans)
			return true;
	return false;
}

static struct ks_error *add_event(struct ks_filter *filter, const char *text)
{
	struct ks_event_pattern pattern;

	KS_TRY(ks_event_pattern_init(&pattern, text, &filter->arena));
	KS_TRY_ALLOC(KS_PUSH(&filter->events, pattern));
	return NULL;
}

static struct ks_error *check_expressions(const struct ks_filter *filter, bool with_all_spans)
{
	const struct ks_type_list *types = &filter->catalog->types;
	KS_AUTOFREE bool *selected = NULL;

	if (!filter->expressions.count)
		return NULL;
	KS_TRY_ALLOC(selected = calloc(types->limit + 1, sizeof(*selected)));
	for (size_t i = 0; i < types->count; i++)
		selected[i] = ks_filter_selects_type(filter, types->items[i]) ||
			      (with_all_spans && types->items[i]->is_span);
	for (size_t i = 0; i < filter->expressions.count; i++)
		KS_TRY(ks_expression_check(filter->expressions.items[i], selected));
	return NULL;
}

struct ks_error *ks_filter_check_without_spans(const struct ks_filter *filter)
{
	return check_expressions(filter, false);
}

struct ks_error *ks_filter_check_with_spans(const struct ks_filter *filter, const uint8_t *wants)
{
	const struct ks_type_list *types = &filter->catalog->types;
	KS_AUTOFREE bool *is_wanted = calloc(types->limit + 1, sizeof(*is_wanted));
	KS_AUTOFREE bool *is_event = calloc(types->limit + 1, sizeof(*is_event));

	KS_TRY_ALLOC(is_wanted && is_event);
	for (size_t i = 0; i < types->count; i++) {
		is_wanted[i] = wants[i] & KS_WANT_EVENTS;
		is_event[i] = !types->items[i]->is_span;
	}
	for (size_t i = 0; i < filter->expressions.count; i++) {
		const struct ks_expression *expression = filter->expressions.items[i];
		KS_AUTO(ks_error) *error = NULL;

		KS_TRY(ks_expression_check_words(expression, is_wanted));
		if (filter->is_about_events[i] && !filter->catalog->grows &&
		    (error = ks_expression_check(expression, is_event)))
			return ks_error_usage("filter: one expression cannot name fields of both "
					      "spans and events; give each its own --filter");
	}
	return NULL;
}

struct ks_error *ks_filter_check_names(const struct ks_filter *filter)
{
	KS_AUTO(ks_error) *with_spans = NULL;
	KS_AUTO(ks_error) *error = NULL;

	for (size_t i = 0; i < filter->events.count; i++)
		KS_TRY(ks_event_pattern_check(&filter->events.items[i], filter->catalog));
	error = check_expressions(filter, false);
	if (error && !ks_filter_names_spans(filter) &&
	    !(with_spans = check_expressions(filter, true)))
		return NULL;
	return KS_STEAL(error);
}

static struct ks_error *add_comm(struct ks_filter *filter, const char *comm)
{
	KS_TRY_ALLOC(KS_PUSH(&filter->comms, comm));
	for (size_t i = 0; i < filter->catalog->inputs.count; i++) {
		const struct ks_input *input = filter->catalog->inputs.items[i];

		for (const struct ks_task_alias *alias = input->aliases; alias; alias = alias->next)
			if (strcmp(alias->name, comm) == 0)
				KS_TRY_ALLOC(ks_table_set(&filter->aliased,
							  ks_alias_key(input, alias->tid),
							  (void *)alias));
	}
	return NULL;
}

static struct ks_error *add_instance(struct ks_filter *filter, const char *name)
{
	const struct ks_catalog *catalog = filter->catalog;
	KS_AUTOBUFFER known = { 0 };
	bool has_matched = false;

	for (size_t i = 0; i < catalog->instances.count; i++) {
		const char *own = catalog->instances.items[i]->name;
		const char *shown = *own ? own : "top";

		if (strcmp(name, own) == 0 || strcmp(name, shown) == 0)
			filter->instances[i] = has_matched = true;
		ks_buffer_printf(&known, "%s%s", i ? ", " : "", shown);
	}
	if (has_matched)
		return NULL;
	return ks_error_usage("the trace has no instance '%s', only: %s", name,
			      ks_buffer_string(&known));
}

static char *trim(char *text)
{
	size_t size = strlen(text);

	while (size && text[size - 1] == ' ')
		text[--size] = '\0';
	return text + strspn(text, " ");
}

static struct ks_error *add_each(struct ks_filter *filter, const char *list,
				 struct ks_error *(*add)(struct ks_filter *, const char *))
{
	char *rest = ks_arena_string(&filter->arena, list, strlen(list));

	KS_TRY_ALLOC(rest);
	while (rest)
		KS_TRY(add(filter, trim(strsep(&rest, ","))));
	return NULL;
}

/* The spaces around an item may be part of a task's name. */
static struct ks_error *add_untrimmed_comms(struct ks_filter *filter, const char *list)
{
	char *rest = ks_arena_string(&filter->arena, list, strlen(list));

	KS_TRY_ALLOC(rest);
	while (rest && strchr(list, ' '))
		KS_TRY(add_comm(filter, strsep(&rest, ",")));
	return NULL;
}

static bool has_event_named(const struct ks_catalog *catalog, const char *name)
{
	for (size_t i = 0; i < catalog->types.count; i++)
		if (strcmp(catalog->types.items[i]->full_name, name) == 0)
			return true;
	return false;
}

static struct ks_error *add_expression(struct ks_filter *filter, const char *text)
{
	size_t count = filter->expressions.count;

	KS_TRY_ALLOC(KS_RESERVE(&filter->expressions, count + 1));
	KS_TRY(ks_expression_create(text, filter->catalog, &filter->expressions.items[count]));
	filter->expressions.count++;
	return NULL;
}

static struct ks_error *add_condition(struct ks_filter *filter, struct ks_condition condition)
{
	const struct ks_catalog *catalog = filter->catalog;
	const char *text = ks_arena_string(&filter->arena, condition.text, strlen(condition.text));

	KS_TRY_ALLOC(text && KS_PUSH(&filter->conditions,
				     (struct ks_condition){ condition.criterion, text }));
	/* Names may have commas of their own: "cpu/event=60,umask=1/". */
	switch (condition.criterion) {
	case KS_BY_EVENT:
		return has_event_named(catalog, text) ? add_event(filter, text)
						      : add_each(filter, text, add_event);
	case KS_BY_COMM:
		KS_TRY(add_comm(filter, text));
		KS_TRY(add_untrimmed_comms(filter, text));
		return add_each(filter, text, add_comm);
	case KS_BY_SYMBOL:
		return ks_place_names_add(&filter->functions, text, &filter->arena);
	case KS_BY_DSO:
		return ks_place_names_add(&filter->dsos, text, &filter->arena);
	case KS_BY_INSTANCE:
		return add_each(filter, text, add_instance);
	case KS_BY_CPU:
		return ks_ranges_add_list(&filter->cpus, text);
	case KS_BY_PID:
		return ks_ranges_add_list(&filter->pids, text);
	case KS_BY_TID:
		return ks_ranges_add_list(&filter->tids, text);
	case KS_BY_TIME:
		return ks_ranges_add_span(&filter->times, text,
					  catalog->inputs.items[0]->clock_is_time ? 9 : 0);
	case KS_BY_TIMESTAMP:
		return ks_ranges_add_span(&filter->times, text, 0);
	default:
		return add_expression(filter, text);
	}
}

static struct ks_error *place_expressions(struct ks_filter *filter)
{
	const struct ks_type_list *types = &filter->catalog->types;
	size_t count = filter->expressions.count;
	KS_AUTOFREE bool *is_span = NULL;

	KS_TRY_ALLOC(filter->is_about_events = ks_arena_zalloc(&filter->arena, count + 1));
	if (!count || ks_filter_names_spans(filter))
		return NULL;
	KS_TRY_ALLOC(is_span = calloc(types->limit + 1, sizeof(*is_span)));
	for (size_t i = 0; i < types->count; i++)
		is_span[i] = types->items[i]->is_span;
	for (size_t i = 0; i < count; i++) {
		KS_AUTO(ks_error) *error =
			ks_expression_check(filter->expressions.items[i], is_span);

		if (error && error->kind != KS_ERROR_USAGE)
			return KS_STEAL(error);
		filter->is_about_events[i] = error;
	}
	return NULL;
}

static bool *create_flags(struct ks_filter *filter, size_t count, enum ks_criterion criterion)
{
	bool *flags = ks_arena_alloc(&filter->arena, count);

	return flags ? memset(flags, !ks_filter_has(filter, criterion), count) : NULL;
}

struct ks_error *ks_filter_create(const struct ks_catalog *catalog,
				  const struct ks_condition *conditions, size_t count,
				  struct ks_filter **created)
{
	KS_AUTO(ks_filter) *filter = calloc(1, sizeof(*filter));

	KS_TRY_ALLOC(filter);
	filter->catalog = catalog;
	for (size_t i = 0; i < count; i++)
		filter->criteria |= 1U << conditions[i].criterion;
	filter->instances = create_flags(filter, catalog->instances.count, KS_BY_INSTANCE);
	KS_TRY_ALLOC(filter->instances);
	for (size_t i = 0; i < count; i++)
		KS_TRY(add_condition(filter, conditions[i]));
	KS_TRY(place_expressions(filter));
	if (!catalog->grows)
		KS_TRY(ks_filter_check_names(filter));
	*created = KS_STEAL(filter);
	return NULL;
}

struct ks_error *ks_filter_create_without(const struct ks_filter *whole, unsigned dropped,
					  struct ks_filter **created)
{
	KS_AUTOFREE struct ks_condition *kept = calloc(whole->conditions.count + 1, sizeof(*kept));
	size_t count = 0;

	KS_TRY_ALLOC(kept);
	if (dropped & 1U << KS_BY_TIME)
		dropped |= 1U << KS_BY_TIMESTAMP;
	for (size_t i = 0; i < whole->conditions.count; i++)
		if (!(dropped & 1U << whole->conditions.items[i].criterion))
			kept[count++] = whole->conditions.items[i];
	return ks_filter_create(whole->catalog, kept, count, created);
}

void ks_filter_destroy(struct ks_filter *filter)
{
	for (size_t i = 0; i < filter->expressions.count; i++)
		ks_expression_destroy(filter->expressions.items[i]);
	free(filter->expressions.items);
	free(filter->conditions.items);
	free(filter->events.items);
	free(filter->comms.items);
	ks_table_deinit(&filter->aliased);
	free(filter->functions.items);
	free(filter->dsos.items);
	free(filter->cpus.items);
	free(filter->pids.items);
	free(filter->tids.items);
	free(filter->times.items);
	ks_arena_deinit(&filter->arena);
	free(filter);
}
