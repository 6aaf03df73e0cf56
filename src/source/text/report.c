#include "source/text/report.h"

#include <inttypes.h>

#include "source/known_events/layouts.h"
#include "kstrace/base/name_list.h"

#define MAX_LISTED 8

static void report_lines(const struct ks_text *text, enum ks_note_kind kind,
			 struct ks_line_tally tally, const char *one, const char *many,
			 const char *subject)
{
	if (tally.count == 1)
		ks_notes_add(&text->catalog->notes, kind, "%s: line %" PRIu64 " %s%s",
			     text->input->path, tally.first_line, one, subject);
	else if (tally.count)
		ks_notes_add(&text->catalog->notes, kind,
			     "%s: %" PRIu64 " lines %s%s; the first is line %" PRIu64,
			     text->input->path, tally.count, many, subject, tally.first_line);
}

void ks_text_report_misfits(const struct ks_text *text, const struct ks_text_event *event,
			    struct ks_line_tally tally)
{
	report_lines(text, KS_NOTE_DAMAGE, tally,
		     "was skipped: it is truncated, or unlike the other lines of ",
		     "were skipped: they are truncated, or unlike the other lines of ",
		     event->name);
}

bool ks_text_report_missing_period(const struct ks_text *text, const struct ks_event_type *type)
{
	if (!ks_slice_starts_with(ks_slice_of(type->name), "cpu-clock") &&
	    !ks_slice_starts_with(ks_slice_of(type->name), "task-clock") &&
	    !ks_slice_starts_with(ks_slice_of(type->name), "offcpu-time"))
		return false;
	ks_notes_add(
		&text->catalog->notes, KS_NOTE_WARNING,
		"%s: the text has no periods, so each sample counts as 1 ns: shares are right, "
		"but times are not; print it with perf script -F +period",
		text->input->path);
	return true;
}

bool ks_text_report_missing_binaries(const struct ks_text *text, const struct ks_sample *sample)
{
	if (!sample->at.map || sample->at.map->dso == text->symbols.kernel_map.dso)
		return false;
	ks_notes_add(&text->catalog->notes, KS_NOTE_WARNING,
		     "%s: its samples name their binaries but its stacks do not, so a function can "
		     "count as two; --format perf prints text that has both",
		     text->input->path);
	return true;
}

static struct ks_error *report_names(const struct ks_text *text, struct ks_name_list *list,
				     const char *what)
{
	KS_AUTOBUFFER names = { 0 };

	ks_name_list_write(list, &names);
	if (list->count)
		ks_notes_add(&text->catalog->notes, KS_NOTE_WARNING, "%s: %s: %s",
			     text->input->path, what, ks_buffer_string(&names));
	return ks_buffer_check(&names);
}

static void list_hidden_fields(const struct ks_text_event *event, struct ks_name_list *list)
{
	const struct ks_event_type *type = event->chosen->type;

	for (const struct ks_field *field = type->fields; field < type->fields + type->field_count;
	     field++)
		if (!ks_candidate_shows(event->chosen, field) &&
		    strcmp(field->name, KS_SYSCALL_NUMBER_FIELD) != 0 &&
		    !(strcmp(type->system, "ftrace") == 0 &&
		      ks_matches_name("overrun args nmi_count nmi_total_ts", field->name)))
			ks_name_list_add(list, "%s.%s", type->name, field->name);
}

static bool has_bad_format(const struct ks_catalog *given, const struct ks_text_event *event)
{
	for (size_t i = 0; i < given->bad_formats.count; i++)
		if (strcmp(given->bad_formats.items[i].type.name, event->name) == 0)
			return true;
	return false;
}

static struct ks_error *report_events(const struct ks_text *text)
{
	KS_AUTONAMELIST hidden = { .limit = MAX_LISTED };
	KS_AUTONAMELIST unlike = { .limit = MAX_LISTED };
	KS_AUTONAMELIST unusable = { .limit = MAX_LISTED };

	for (size_t i = 0; i < text->events.list.count; i++) {
		const struct ks_text_event *event = text->events.list.items[i];

		ks_text_report_misfits(
			text, event, (struct ks_line_tally){ event->misfits, event->first_misfit });
		if (event->decoding == KS_DECODE_LAYOUT)
			list_hidden_fields(event, &hidden);
		if (event->chosen && event->chosen->is_given)
			continue;
		if (event->candidates.count && event->candidates.items->is_given)
			ks_name_list_add(&unlike, "%s", event->name);
		else if (has_bad_format(text->events.workspace.given, event))
			ks_name_list_add(&unusable, "%s", event->name);
	}
	KS_TRY(report_names(text, &unusable,
			    "what --formats has for these events is empty or malformed, so they "
			    "were read without it"));
	KS_TRY(report_names(text, &unlike,
			    "these events do not fit --formats, and were read without it"));
	return report_names(text, &hidden,
			    "the text does not show these fields, so they are 0 or empty");
}

static bool has_tracepoints(const struct ks_text *text)
{
	for (size_t i = 0; i < text->events.list.count; i++)
		if (text->events.list.items[i]->decoding != KS_DECODE_SAMPLE)
			return true;
	return false;
}

static void report_wrapping(const struct ks_text *text)
{
	if (text->wrapping.tally.breaks)
		ks_notes_add(
			&text->catalog->notes, KS_NOTE_WARNING,
			"%s: its lines were wrapped at about %zu columns, as by a mail program, "
			"and were joined again%s",
			text->input->path, text->wrapping.width,
			text->wrapping.is_in_doubt
				? "; whether the breaks stood for blanks is a guess"
				: "");
	if (text->wrapping.tally.lost_depths)
		ks_notes_add(&text->catalog->notes, KS_NOTE_WARNING,
			     "%s: wrapping removed the indentation of %" PRIu64
			     " of the graph's lines, so their calls are left out",
			     text->input->path, text->wrapping.tally.lost_depths);
}

struct ks_error *ks_text_report(const struct ks_text *text, const struct ks_text_findings *findings)
{
	struct ks_notes *notes = &text->catalog->notes;

	report_wrapping(text);
	report_lines(text, KS_NOTE_WARNING, findings->strays[KS_LINE_SOUND], "is not an event",
		     "are not events", "");
	report_lines(text, KS_NOTE_DAMAGE, findings->strays[KS_LINE_TOO_LONG], "was skipped",
		     "were skipped", ": the limit is 60 KiB for a line");
	report_lines(text, KS_NOTE_DAMAGE, findings->strays[KS_LINE_ZEROED], "was skipped",
		     "were skipped", ", for a run of NUL bytes");
	if (text->size > KS_MAX_SORTED_TEXT_SIZE)
		report_lines(text, KS_NOTE_WARNING, findings->out_of_order, "goes back in time",
			     "go back in time", ", and text above 16 MiB is not sorted");
	if (findings->is_timeless)
		ks_notes_add(notes, KS_NOTE_WARNING,
			     "%s: the graph has no timestamps, so only the durations of its calls "
			     "are real; "
			     "for the times, set the tracer's option funcgraph-abstime",
			     text->input->path);
	if (text->source.lacks_times && has_tracepoints(text))
		ks_notes_add(
			notes, KS_NOTE_WARNING,
			"%s: the text has no timestamps, so every event has the time 0; print it "
			"with perf script -F +time",
			text->input->path);
	if (text->symbols.is_over_limit)
		ks_notes_add(notes, KS_NOTE_WARNING,
			     "%s: some functions have no name: the limits are %d names, as many "
			     "addresses of them, and %d binaries",
			     text->input->path, KS_MAX_TEXT_SYMBOLS, KS_MAX_TEXT_DSOS);
	return report_events(text);
}
