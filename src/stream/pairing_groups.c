#include "stream/pairing_groups.h"

/* Each instance reads the clock itself, so two copies of one event differ by up to this. */
#define SKEW 10000

/* The time that some inputs cover together. A zeroed one is empty. */
struct reach {
	struct ks_time_span times;
	uint64_t longest_pause;
	bool has_begun;
};

struct group {
	const struct ks_instance *leader; /* NULL if no instance has what the span is made from */
	struct reach reach;		  /* of the holders */
	bool has_overlap;
	bool is_outlasted;
};

struct grouping {
	struct ks_catalog *catalog;
	const struct ks_coverage *coverage;
	const struct ks_part *parts;
	struct ks_pairing_request request;
	struct group groups[KS_MAX_INPUTS]; /* by recording */
	bool is_holder[KS_MAX_INPUTS];	    /* it has events that begin or end such spans */
	bool *has_ingredient;		    /* by instance */
};

static void widen(struct reach *reach, const struct ks_input_coverage *input)
{
	if (!reach->has_begun)
		*reach = (struct reach){ input->times, .has_begun = true };
	reach->times.first = KS_MIN(reach->times.first, input->times.first);
	reach->times.last = KS_MAX(reach->times.last, input->times.last);
	reach->longest_pause = KS_MAX(reach->longest_pause, input->longest_pause);
}

static bool overlaps(struct reach reach, const struct ks_input_coverage *input)
{
	return input->has_events && input->times.first < reach.times.last &&
	       reach.times.first < input->times.last;
}

/* Whether it begins earlier or ends later than a pause can explain. */
static bool outlasts(struct reach reach, const struct ks_input_coverage *input)
{
	uint64_t before = reach.times.first - KS_MIN(input->times.first, reach.times.first);
	uint64_t after = input->times.last - KS_MIN(reach.times.last, input->times.last);

	return input->has_events &&
	       KS_MAX(before, after) / KS_DOUBTFUL_PAUSE_FACTOR > reach.longest_pause;
}

static bool is_used(struct ks_pairing_request request, const struct ks_series *series)
{
	if (!ks_window_has_instance(request.window, series->instance->index))
		return false;
	if (!series->type)
		return request.uses_switch_records;
	return request.uses_type[series->type->index] &&
	       !(request.copies &&
		 ks_table_find(request.copies, ks_copy_key(series->instance->index, series->type)));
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

/* The series of one event on one timeline, by CPU. */
struct run {
	const struct ks_series *first;
	const struct ks_series *end;
};

/* The instance with the most events of the type; of equal ones, the first. */
static const struct ks_instance *find_fullest(const struct grouping *self, struct run run,
					      const struct ks_event_type *type, uint64_t *counts)
{
	const struct ks_instance *fullest = NULL;

	memset(counts, 0, self->catalog->instances.count * sizeof(*counts));
	for (const struct ks_series *series = run.first; series < run.end; series++)
		if (series->type == type && is_used(self->request, series))
			counts[series->instance->index] += series->count;
	for (size_t i = 0; i < self->catalog->instances.count; i++)
		if (counts[i] > (fullest ? counts[fullest->index] : 0))
			fullest = self->catalog->instances.items[i];
	return fullest;
}

/* Whether `original` has that event on each of the copy's CPUs, at the same time. */
static bool is_repeated(struct run run, const struct ks_series *copy,
			const struct ks_instance *original)
{
	const struct ks_series *other = run.first;

	for (const struct ks_series *own = run.first; own < run.end; own++) {
		if (own->type != copy->type || own->instance != copy->instance)
			continue;
		while (other < run.end && (other->cpu < own->cpu || other->type != own->type ||
					   other->instance != original))
			other++;
		if (other == run.end || other->cpu != own->cpu ||
		    own->times.last + SKEW < other->times.first ||
		    other->times.last + SKEW < own->times.first)
			return false;
	}
	return true;
}

static struct ks_error *find_copies_in(struct grouping *self, struct run run, uint64_t *counts)
{
	const struct ks_event_type *counted = NULL;
	const struct ks_instance *fullest = NULL;

	for (const struct ks_series *series = run.first; series < run.end; series++) {
		if (!series->type || !is_used(self->request, series))
			continue;
		if (series->type != counted)
			fullest = find_fullest(self, run, counted = series->type, counts);
		if (series->instance == fullest || !is_repeated(run, series, fullest))
			continue;
		KS_TRY_ALLOC(ks_table_set(self->request.copies,
					  ks_copy_key(series->instance->index, series->type),
					  (void *)series));
		if (!ks_series_is_incidental(series))
			ks_notes_add(
				&self->catalog->notes, KS_NOTE_WARNING,
				"the instances %s and %s both have %s of the same CPUs and time, "
				"so %s uses only those of %s; choose the other with --instance",
				name_of(fullest), name_of(series->instance), series->event,
				self->request.span, name_of(fullest));
	}
	return NULL;
}

static struct ks_error *find_copies(struct grouping *self)
{
	const struct ks_series *end = self->coverage->series + self->coverage->count;
	KS_AUTOFREE uint64_t *counts = calloc(self->catalog->instances.count, sizeof(*counts));

	KS_TRY_ALLOC(counts);
	for (struct run run = { .end = self->coverage->series }; (run.first = run.end) < end;) {
		while (run.end < end && run.end->timeline == run.first->timeline &&
		       strcmp(run.end->event, run.first->event) == 0)
			run.end++;
		KS_TRY(find_copies_in(self, run, counts));
	}
	return NULL;
}

static void find_holders(struct grouping *self)
{
	const struct ks_series *longest = NULL;

	for (size_t i = 0; i < self->coverage->count; i++) {
		const struct ks_series *series = &self->coverage->series[i];
		size_t input = series->instance->input->index;
		struct group *group = &self->groups[self->parts[input].recording];
		const struct ks_series *other;

		if (!is_used(self->request, series))
			continue;
		self->has_ingredient[series->instance->index] = true;
		if (ks_series_is_incidental(series))
			continue;
		self->is_holder[input] = true;
		widen(&group->reach, &self->coverage->inputs[input]);
		if (!group->leader || series->instance->index < group->leader->index)
			group->leader = series->instance;
		if (!(other = ks_series_find_overlap(&longest, series)) || group->has_overlap)
			continue;
		group->has_overlap = true;
		warn_of_overlap(&self->catalog->notes, self->request.span, other, series);
	}
}

/* Each half of a pair may have a recorder of its own, and those need not run equally long. */
static void warn_of_short_input(const struct grouping *self, size_t input)
{
	const struct ks_input_coverage *inputs = self->coverage->inputs;
	bool is_alike[KS_MAX_INPUTS] = { false };
	struct reach reach = { 0 };

	ks_coverage_mark_alike(self->coverage, input, false, is_alike);
	for (size_t i = 0; i < self->catalog->inputs.count; i++)
		if (is_alike[i] && self->parts[i].recording == self->parts[input].recording)
			widen(&reach, &inputs[i]);
	for (size_t i = 0; i < self->catalog->inputs.count; i++) {
		/* An input with few events says little about how long a pause may be. */
		struct reach lenient = reach;

		lenient.longest_pause = KS_MAX(reach.longest_pause, inputs[i].longest_pause);
		if (self->is_holder[i] &&
		    self->parts[i].recording == self->parts[input].recording &&
		    overlaps(reach, &inputs[i]) && outlasts(lenient, &inputs[i]))
			ks_notes_add(&self->catalog->notes, KS_NOTE_WARNING,
				     "%s covers only part of the time of %s, so spans outside that "
				     "part lack its events; choose it with --time",
				     self->catalog->inputs.items[input]->path,
				     self->catalog->inputs.items[i]->path);
	}
}

/* An input with other events, recorded alongside and for longer, must not stretch the spans. */
static void compare_lengths(struct grouping *self)
{
	for (size_t i = 0; i < self->catalog->inputs.count; i++) {
		const struct ks_input_coverage *input = &self->coverage->inputs[i];
		struct group *group = &self->groups[self->parts[i].recording];

		if (self->is_holder[i] && !group->has_overlap)
			warn_of_short_input(self, i);
		group->is_outlasted |=
			overlaps(group->reach, input) && outlasts(group->reach, input);
	}
}

/* The losses of an instance with other events must not cut the spans. */
static bool joins(const struct grouping *self, const struct group *group,
		  const struct ks_instance *instance)
{
	if (!group->leader || group->has_overlap ||
	    (group->is_outlasted &&
	     outlasts(group->reach, &self->coverage->inputs[instance->input->index])))
		return false;
	return self->has_ingredient[instance->index] ||
	       strcmp(instance->name, group->leader->name) == 0;
}

struct ks_error *ks_group_instances(struct ks_trace *trace, const struct ks_part *parts,
				    struct ks_pairing_request request, uint16_t *leaders)
{
	struct ks_catalog *catalog = &trace->catalog;
	KS_AUTOFREE bool *has_ingredient = calloc(catalog->instances.count, sizeof(bool));
	struct grouping self = { .catalog = catalog,
				 .parts = parts,
				 .request = request,
				 .has_ingredient = has_ingredient };

	KS_TRY_ALLOC(has_ingredient);
	KS_TRY(ks_coverage_get(trace, NULL, &self.coverage));
	if (request.copies && catalog->instances.count > catalog->inputs.count)
		KS_TRY(find_copies(&self));
	find_holders(&self);
	compare_lengths(&self);
	for (size_t i = 0; i < catalog->instances.count; i++) {
		const struct ks_instance *instance = catalog->instances.items[i];
		const struct group *group = &self.groups[parts[instance->input->index].recording];

		if (joins(&self, group, instance))
			leaders[i] = group->leader->index;
	}
	return NULL;
}
