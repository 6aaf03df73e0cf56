#include "cli/no_match.h"

#include <inttypes.h>

#include "cli/console.h"
#include "kstrace/base/name_list.h"
#include "kstrace/base/text.h"
#include "kstrace/sink/survey.h"
#include "kstrace/stream/criteria.h"
#include "kstrace/stream/live_trace.h"
#include "kstrace/stream/time_span.h"

/* An empty window into a huge trace must not cost a whole pass. */
#define MAX_SURVEYED_EVENTS 10000000
#define MAX_COMM_LENGTH 15
#define MAX_EDITS 2

static unsigned given_criteria(const struct ks_filter *filter)
{
	unsigned criteria = 0;

	for (enum ks_criterion criterion = 0; criterion < KS_CRITERIA; criterion++)
		if (criterion != KS_BY_EVENT && ks_filter_has(filter, criterion))
			criteria |= 1U << criterion;
	return criteria;
}

static void begin_warning(const struct ks_filter *filter, unsigned criteria, struct ks_buffer *out)
{
	const struct ks_condition *condition;

	ks_buffer_puts(out, "no event matches");
	for (size_t i = 0; (condition = ks_filter_condition(filter, i)); i++) {
		const char *quote = strchr(condition->text, ' ') || !*condition->text ? "'" : "";

		if (!(criteria & 1U << condition->criterion))
			continue;
		/* Percentages have been converted, and the user would not recognize them. */
		if (condition->criterion == KS_BY_TIMESTAMP)
			ks_buffer_puts(out, " --time");
		else
			ks_buffer_printf(out, " %s %s%s%s",
					 ks_criterion_option(condition->criterion), quote,
					 condition->text, quote);
	}
}

static int compare_keys(const void *left, const void *right)
{
	const struct ks_tally_entry *a = *(struct ks_tally_entry *const *)left;
	const struct ks_tally_entry *b = *(struct ks_tally_entry *const *)right;

	return (a->key > b->key) - (a->key < b->key);
}

static int compare_busiest_first(const void *left, const void *right)
{
	const struct ks_tally_entry *a = *(struct ks_tally_entry *const *)left;
	const struct ks_tally_entry *b = *(struct ks_tally_entry *const *)right;

	if (a->events == b->events)
		return compare_keys(left, right);
	return a->events > b->events ? -1 : 1;
}

static void sort(struct ks_tally *tally, int (*compare)(const void *, const void *))
{
	if (tally->entries.count)
		qsort(tally->entries.items, tally->entries.count, sizeof(void *), compare);
}

static void list_cpus(struct ks_tally *cpus, struct ks_name_list *list)
{
	struct ks_tally_entry **entries = cpus->entries.items;
	size_t first = 0;

	sort(cpus, compare_keys);
	for (size_t i = 0; i < cpus->entries.count; i++) {
		if (i + 1 < cpus->entries.count && entries[i + 1]->key == entries[i]->key + 1)
			continue;
		if (first == i)
			ks_name_list_add(list, "%" PRIu64, entries[i]->key);
		else
			ks_name_list_add(list, "%" PRIu64 "-%" PRIu64, entries[first]->key,
					 entries[i]->key);
		first = i + 1;
	}
}

static void list_tasks(struct ks_tally *tasks, bool with_ids, struct ks_name_list *list)
{
	sort(tasks, compare_busiest_first);
	for (size_t i = 0; i < tasks->entries.count; i++) {
		const struct ks_tally_entry *task = tasks->entries.items[i];

		if (!with_ids)
			ks_name_list_add(list, "%s", task->comm->text);
		else if (task->comm)
			ks_name_list_add(list, "%" PRIu64 " (%s)", task->key, task->comm->text);
		else
			ks_name_list_add(list, "%" PRIu64, task->key);
	}
}

/* The kernel truncates long names. */
static bool resembles(const char *given, const struct ks_name *comm)
{
	size_t edits = KS_MIN(comm->size / 4, MAX_EDITS);

	return strcasecmp(given, comm->text) == 0 ||
	       (comm->size == MAX_COMM_LENGTH && ks_text_starts_with(given, comm->text)) ||
	       ks_text_distance(given, comm->text, edits + 1) <= edits;
}

static void suggest_comm(const struct ks_survey *survey, struct ks_buffer *out)
{
	const struct ks_condition *condition;

	for (size_t c = 0; (condition = ks_filter_condition(survey->filter, c)); c++) {
		for (size_t i = 0;
		     condition->criterion == KS_BY_COMM && i < survey->comms.entries.count; i++) {
			const struct ks_name *comm = survey->comms.entries.items[i]->comm;

			if (!resembles(condition->text, comm))
				continue;
			ks_buffer_puts(out, "; did you mean ");
			ks_text_puts(out, comm->text, KS_TEXT_TERMINAL);
			ks_buffer_puts(out, "?");
			return;
		}
	}
}

/* Such as hash_all for app::hash_all, or libc for libc.so.6. The name with most samples wins. */
static void suggest_place(struct ks_survey *survey, enum ks_criterion criterion,
			  struct ks_buffer *out)
{
	struct ks_tally *places = criterion == KS_BY_DSO ? &survey->dsos : &survey->functions;
	const struct ks_condition *condition;

	sort(places, compare_busiest_first);
	for (size_t c = 0; (condition = ks_filter_condition(survey->filter, c)); c++) {
		size_t edits = KS_MIN(strlen(condition->text) / 4, MAX_EDITS);

		for (size_t i = 0; condition->criterion == criterion && i < places->entries.count;
		     i++) {
			const char *name = places->entries.items[i]->name;

			if (!strcasestr(name, condition->text) &&
			    ks_text_distance(condition->text, name, edits + 1) > edits)
				continue;
			ks_buffer_puts(out, "; did you mean ");
			ks_text_puts(out, name, KS_TEXT_TERMINAL);
			ks_buffer_puts(out, "?");
			return;
		}
	}
}

static void describe_events(const struct ks_survey *survey, struct ks_buffer *out)
{
	const char *selected = ks_filter_has(survey->filter, KS_BY_EVENT) ? "selected " : "";

	if (survey->is_complete)
		ks_buffer_printf(out, "; the trace's %sevents ", selected);
	else
		ks_buffer_printf(out, "; the trace's first %" PRIu64 " %sevents ", survey->events,
				 selected);
}

static void describe_places(struct ks_survey *survey, enum ks_criterion criterion,
			    struct ks_buffer *out)
{
	KS_AUTONAMELIST list = { 0 };

	if (criterion == KS_BY_CPU) {
		list_cpus(&survey->cpus, &list);
		if (list.count)
			ks_buffer_printf(out, "are on CPU%s ",
					 survey->cpus.entries.count > 1 ? "s" : "");
		else
			ks_buffer_puts(out, "have no CPU number; perf records it with -a or "
					    "--sample-cpu");
	} else if (criterion == KS_BY_COMM) {
		list_tasks(&survey->comms, false, &list);
		ks_buffer_puts(out, list.count ? "are from tasks named " : "have no task names");
	} else {
		list_tasks(criterion == KS_BY_PID ? &survey->processes : &survey->threads, true,
			   &list);
		ks_buffer_printf(out, list.count ? "are from %s " : "have no %s",
				 criterion == KS_BY_PID ? "pid" : "tid");
	}
	ks_name_list_write(&list, out);
}

static void describe_alternatives(struct ks_survey *survey, const struct ks_input *input,
				  enum ks_criterion criterion, struct ks_buffer *out)
{
	bool is_time = criterion == KS_BY_TIME || criterion == KS_BY_TIMESTAMP;

	if (criterion == KS_BY_SYMBOL || criterion == KS_BY_DSO)
		suggest_place(survey, criterion, out);
	if (criterion == KS_BY_INSTANCE || criterion == KS_BY_EXPRESSION ||
	    criterion == KS_BY_SYMBOL || criterion == KS_BY_DSO)
		return;
	if (is_time && !survey->is_complete)
		ks_buffer_puts(out, "; the trace's events ");
	else
		describe_events(survey, out);
	if (is_time)
		ks_buffer_printf(out, "are between %s and %s",
				 ks_input_time(input, survey->span.first).text,
				 ks_input_time(input, survey->span.last).text);
	else
		describe_places(survey, criterion, out);
	if (criterion == KS_BY_COMM)
		suggest_comm(survey, out);
}

static struct ks_error *say(struct ks_buffer *warning)
{
	KS_TRY(ks_buffer_check(warning));
	ks_console_say("warning: %s", ks_buffer_string(warning));
	warning->size = 0;
	return NULL;
}

static struct ks_error *explain(struct ks_survey *survey, const struct ks_input *input)
{
	unsigned given = given_criteria(survey->filter);
	unsigned unmatched = given & ~survey->matched_criteria;
	KS_AUTOBUFFER warning = { 0 };

	/* The options that a part of the trace does not match may match the rest. */
	if (!unmatched || (!survey->is_complete && __builtin_popcount(given) > 1)) {
		begin_warning(survey->filter, given, &warning);
		if (!unmatched)
			ks_buffer_puts(&warning, " together, although each option matches some");
	}
	for (enum ks_criterion criterion = 0; criterion < KS_CRITERIA; criterion++) {
		if (!(unmatched & 1U << criterion))
			continue;
		if (!warning.size)
			begin_warning(survey->filter, 1U << criterion, &warning);
		describe_alternatives(survey, input, criterion, &warning);
		if (survey->is_complete)
			KS_TRY(say(&warning));
	}
	return warning.size || warning.failed ? say(&warning) : NULL;
}

struct ks_error *ks_warn_of_no_match(struct ks_trace *trace, struct ks_observer *observer)
{
	KS_CLEANUP(ks_survey_deinit) struct ks_survey survey = { 0 };
	unsigned given = given_criteria(trace->filter);
	KS_AUTOBUFFER warning = { 0 };

	if (!(given & ~(1U << KS_BY_INSTANCE | 1U << KS_BY_EXPRESSION)) || ks_live_of(trace))
		return NULL;
	if (ks_trace_is_consumed(trace)) {
		begin_warning(trace->filter, given, &warning);
		return say(&warning);
	}
	KS_TRY(ks_survey_collect(&survey, trace, MAX_SURVEYED_EVENTS, observer));
	if (!survey.is_complete && given & (1U << KS_BY_TIME | 1U << KS_BY_TIMESTAMP))
		KS_TRY(ks_trace_time_span(trace, observer, &survey.span));
	KS_TRY(observer->observe(observer, NULL));
	/* With a match, the pass was empty for a reason of its own, such as a query's WHERE. */
	return survey.events && !survey.has_match ? explain(&survey, trace->catalog.inputs.items[0])
						  : NULL;
}
