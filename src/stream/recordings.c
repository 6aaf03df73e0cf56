#include "kstrace/stream/recordings.h"

#include "stream/coverage.h"

/* A recording of all tasks also misses a few switches, as its CPUs start and stop one by one. */
#define SWITCHES_PER_STRAY_BREAK 50

#define NO_INPUT KS_MAX_INPUTS

struct finder {
	const struct ks_coverage *coverage;
	const struct ks_input_coverage *inputs;
	size_t input_count;
	bool is_member[KS_MAX_INPUTS]; /* of the recording so far */
};

static size_t input_of(const struct ks_series *series)
{
	return series->instance->input->index;
}

/* A longer recording of other events or CPUs does not fill a hole between two parts. */
static size_t find_previous(const struct finder *finder, size_t input)
{
	const struct ks_input_coverage *inputs = finder->inputs;
	bool is_alike[KS_MAX_INPUTS] = { false };
	bool has_alike = false;
	size_t previous = NO_INPUT;

	ks_coverage_mark_alike(finder->coverage, input, true, is_alike);
	for (size_t i = 0; i < finder->input_count; i++)
		has_alike |= finder->is_member[i] && is_alike[i];
	for (size_t i = 0; i < finder->input_count; i++) {
		bool counts = !has_alike || is_alike[i] ||
			      inputs[i].times.last <= inputs[input].times.first;

		if (finder->is_member[i] && counts &&
		    (previous == NO_INPUT || inputs[i].times.last > inputs[previous].times.last))
			previous = i;
	}
	return previous;
}

/* Whether the last switch of one and the first of the other must fit, if nothing is missing. */
static bool are_linked(const struct finder *finder, const struct ks_series *a,
		       const struct ks_series *b)
{
	const struct ks_input_coverage *first = &finder->inputs[input_of(a)];
	const struct ks_input_coverage *second = &finder->inputs[input_of(b)];

	return ks_series_are_alike(a, b) && a->times.last < b->times.first && first != second &&
	       strcmp(a->instance->name, b->instance->name) == 0 &&
	       (first->broken_switches + second->broken_switches) * SWITCHES_PER_STRAY_BREAK <=
		       first->switches + second->switches;
}

/* KS_SEAM_BROKEN, KS_SEAM_DOUBTFUL if the switches around the seam fit, or else KS_SEAM_SILENT. */
static enum ks_seam judge_switches(const struct finder *finder, uint8_t timeline, size_t previous,
				   size_t input)
{
	struct ks_time_span pause = { finder->inputs[previous].times.last,
				      finder->inputs[input].times.first };
	enum ks_seam seam = KS_SEAM_SILENT;
	const struct ks_series *before = NULL;

	for (size_t i = 0; i < finder->coverage->count; i++) {
		const struct ks_series *after = &finder->coverage->series[i];

		if (!after->prev_pid || after->timeline != timeline)
			continue;
		if (before && are_linked(finder, before, after) &&
		    ((finder->is_member[input_of(before)] && input_of(after) == input) ||
		     (before->times.last <= pause.first && pause.first < pause.last &&
		      pause.last <= after->times.first))) {
			if (before->last_thread != after->first_thread)
				return KS_SEAM_BROKEN;
			seam = KS_SEAM_DOUBTFUL;
		}
		before = after;
	}
	return seam;
}

static enum ks_seam judge_seam(const struct finder *finder, uint8_t timeline, size_t previous,
			       size_t input)
{
	const struct ks_input_coverage *before = &finder->inputs[previous];
	const struct ks_input_coverage *after = &finder->inputs[input];
	uint64_t pause = after->times.first - KS_MIN(before->times.last, after->times.first);
	uint64_t usual = KS_MAX(before->longest_pause, after->longest_pause);
	enum ks_seam seam = judge_switches(finder, timeline, previous, input);

	if (seam == KS_SEAM_BROKEN)
		return seam;
	if (pause / KS_USUAL_PAUSE_FACTOR <= usual)
		return KS_SEAM_CLOSED;
	return pause / KS_DOUBTFUL_PAUSE_FACTOR <= usual ? seam : KS_SEAM_SILENT;
}

/* The input of that timeline that begins first, of those that are left. */
static size_t take_next(const struct finder *finder, bool *is_left)
{
	size_t next = NO_INPUT;

	for (size_t i = 0; i < finder->input_count; i++)
		if (is_left[i] && (next == NO_INPUT || finder->inputs[i].times.first <
							       finder->inputs[next].times.first))
			next = i;
	if (next != NO_INPUT)
		is_left[next] = false;
	return next;
}

static void divide_timeline(const struct ks_trace *trace, const struct ks_coverage *coverage,
			    uint8_t timeline, struct ks_part *parts)
{
	struct finder finder = { coverage, coverage->inputs, trace->sources.count, { false } };
	bool is_left[KS_MAX_INPUTS];
	size_t input;

	for (size_t i = 0; i < finder.input_count; i++)
		is_left[i] = trace->timelines[i] == timeline && coverage->inputs[i].has_events;
	while ((input = take_next(&finder, is_left)) != NO_INPUT) {
		size_t previous = find_previous(&finder, input);
		struct ks_part *part = &parts[input];

		if (previous != NO_INPUT) {
			part->previous = (uint8_t)previous;
			part->seam = judge_seam(&finder, timeline, previous, input);
			if (part->seam < KS_SEAM_SILENT)
				part->recording = parts[previous].recording;
			else
				memset(finder.is_member, 0, sizeof(finder.is_member));
		}
		finder.is_member[input] = true;
	}
}

/* The last file of `perf record --switch-output` may tell nothing but a loss. */
static void place_eventless(const struct ks_trace *trace, const struct ks_coverage *coverage,
			    size_t input, struct ks_part *parts)
{
	uint64_t last_record = coverage->inputs[input].last_record;
	uint64_t latest = 0;

	for (size_t i = 0; i < trace->sources.count; i++) {
		const struct ks_input_coverage *other = &coverage->inputs[i];

		if (trace->timelines[i] != trace->timelines[input] || !other->has_events ||
		    other->times.first < latest ||
		    (last_record && other->times.first > last_record))
			continue;
		latest = other->times.first;
		parts[input].recording = parts[i].recording;
	}
}

struct ks_error *ks_find_recordings(struct ks_trace *trace, struct ks_part *parts)
{
	const struct ks_coverage *coverage;

	KS_TRY(ks_coverage_get(trace, NULL, &coverage));
	for (size_t i = 0; i < trace->sources.count; i++)
		parts[i] = (struct ks_part){ .recording = (uint8_t)i };
	for (size_t i = 0; i < trace->sources.count; i++)
		if (trace->timelines[i] == i)
			divide_timeline(trace, coverage, (uint8_t)i, parts);
	for (size_t i = 0; i < trace->sources.count; i++)
		if (!coverage->inputs[i].has_events &&
		    (coverage->inputs[i].last_record || coverage->inputs[i].has_gaps))
			place_eventless(trace, coverage, i, parts);
	return NULL;
}

static const char *describe_hole(enum ks_seam seam)
{
	return seam == KS_SEAM_BROKEN ? "switches are missing" : "there is a hole in time";
}

void ks_warn_of_seams(struct ks_trace *trace, const struct ks_part *parts)
{
	struct ks_input *const *inputs = trace->catalog.inputs.items;
	struct ks_notes *notes = &trace->catalog.notes;

	for (size_t i = 0; i < trace->sources.count; i++) {
		const char *previous = inputs[parts[i].previous]->path;

		if (trace->sources.items[i]->is_pipe && ks_shares_timeline(trace, i))
			ks_notes_add(notes, KS_NOTE_WARNING,
				     "%s can be read only once, so its events are not paired with "
				     "those of the other inputs; save it to a file",
				     inputs[i]->path);
		else if (parts[i].seam == KS_SEAM_DOUBTFUL)
			ks_notes_add(
				notes, KS_NOTE_WARNING,
				"the pause between %s and %s is longer than any inside them, but "
				"their switches fit, so spans go on across it; if a part is "
				"missing there, add it, or read them one at a time",
				previous, inputs[i]->path);
		else if (parts[i].seam != KS_SEAM_CLOSED)
			ks_notes_add(notes, KS_NOTE_WARNING,
				     "%s between %s and %s, so spans end there and that time has "
				     "none; add the missing part or, if none is missing, join them "
				     "with `kstrace convert --to dat`",
				     describe_hole(parts[i].seam), previous, inputs[i]->path);
	}
}

static void warn_of_repeated_events(struct ks_notes *notes, const struct ks_coverage *coverage)
{
	const struct ks_series *longest = NULL;

	for (size_t i = 0; i < coverage->count; i++) {
		const struct ks_series *series = &coverage->series[i];
		const struct ks_series *other = ks_series_find_overlap(&longest, series);

		if (!other || strcmp(other->instance->name, series->instance->name) != 0)
			continue;
		ks_notes_add(notes, KS_NOTE_WARNING,
			     "%s and %s both have %s of the same CPU and time, so the output may "
			     "have events twice; convert them one at a time",
			     other->instance->input->path, series->instance->input->path,
			     series->event);
		return;
	}
}

struct ks_error *ks_warn_of_joining_inputs(struct ks_trace *trace, struct ks_observer *observer)
{
	struct ks_catalog *catalog = &trace->catalog;
	struct ks_part parts[KS_MAX_INPUTS] = { 0 };
	const struct ks_coverage *coverage;

	if (trace->sources.count == 1)
		return NULL;
	KS_TRY(ks_coverage_get(trace, observer, &coverage));
	KS_TRY(ks_find_recordings(trace, parts));
	warn_of_repeated_events(&catalog->notes, coverage);
	for (size_t i = 0; i < trace->sources.count; i++)
		if (parts[i].seam >= KS_SEAM_SILENT)
			ks_notes_add(&catalog->notes, KS_NOTE_WARNING,
				     "%s between %s and %s; the output does not mark that, so its "
				     "spans will go on across it",
				     describe_hole(parts[i].seam),
				     catalog->inputs.items[parts[i].previous]->path,
				     catalog->inputs.items[i]->path);
	return NULL;
}
