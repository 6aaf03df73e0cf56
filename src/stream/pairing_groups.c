#include "stream/pairing_groups.h"

#include "kstrace/base/text.h"

struct group {
	const struct ks_instance *leader; /* NULL if no instance has what the span is made from */
	bool has_overlap;
};

static bool is_used(struct ks_pairing_request request, const struct ks_series *series)
{
	return ks_window_has_instance(request.window, series->instance->index) &&
	       (series->type ? request.uses_type[series->type->index]
			     : request.uses_switch_records);
}

/* A thread's birth, exec or exit begins no span, and does no harm if it is told twice. */
static bool is_incidental(const struct ks_series *series)
{
	return ks_text_starts_with(series->event, "sched:sched_process_") ||
	       ks_text_starts_with(series->event, "task:");
}

static const char *name_of(const struct ks_instance *instance)
{
	return *instance->name ? instance->name : "top";
}

static void warn_of_overlap(struct ks_notes *notes, const char *span, const struct ks_series *first,
			    const struct ks_series *second)
{
	const struct ks_instance *a = first->instance;
	const struct ks_instance *b = second->instance;

	if (strcmp(a->name, b->name) == 0)
		ks_notes_add(
			notes, KS_NOTE_WARNING,
			"%s and %s both have %s of the same CPU and time, so each input is "
			"paired on its own and %s may count things twice; leave one of them out",
			a->input->path, b->input->path, first->event, span);
	else
		ks_notes_add(
			notes, KS_NOTE_WARNING,
			"the instances %s and %s both have %s of the same CPU and time, so each "
			"is paired on its own and %s may count things twice; choose with "
			"--instance",
			name_of(a), name_of(b), first->event, span);
}

struct ks_error *ks_group_instances(struct ks_trace *trace, const struct ks_part *parts,
				    struct ks_pairing_request request, uint16_t *leaders)
{
	struct ks_catalog *catalog = &trace->catalog;
	KS_AUTOFREE bool *has_ingredient = calloc(catalog->instances.count, sizeof(bool));
	struct group groups[KS_MAX_INPUTS] = { 0 }; /* by recording */
	const struct ks_series *longest = NULL;
	const struct ks_coverage *coverage;

	KS_TRY_ALLOC(has_ingredient);
	KS_TRY(ks_coverage_get(trace, &coverage));
	for (size_t i = 0; i < coverage->count; i++) {
		const struct ks_series *series = &coverage->series[i];
		struct group *group = &groups[parts[series->instance->input->index].recording];
		const struct ks_series *other;

		if (!is_used(request, series))
			continue;
		has_ingredient[series->instance->index] = true;
		if (is_incidental(series))
			continue;
		if (!group->leader || series->instance->index < group->leader->index)
			group->leader = series->instance;
		if (!(other = ks_series_find_overlap(&longest, series)) || group->has_overlap)
			continue;
		group->has_overlap = true;
		warn_of_overlap(&catalog->notes, request.span, other, series);
	}
	/* The losses of an instance with other events must not cut the spans. */
	for (size_t i = 0; i < catalog->instances.count; i++) {
		const struct ks_instance *instance = catalog->instances.items[i];
		struct group group = groups[parts[instance->input->index].recording];

		if (group.leader && !group.has_overlap &&
		    (has_ingredient[i] || strcmp(instance->name, group.leader->name) == 0))
			leaders[i] = group.leader->index;
	}
	return NULL;
}
