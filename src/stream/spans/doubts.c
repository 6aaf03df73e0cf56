#include "stream/spans/doubts.h"

static void doubt_since(struct ks_doubts *doubts, struct ks_doubt_scope scope, uint64_t gap_start)
{
	uint64_t since = KS_MAX(gap_start, scope.start);
	uint64_t until = doubts->last_wait_end;

	if (until <= since || until <= ks_window_first(scope.window) ||
	    since >= ks_window_last(scope.window))
		return;
	doubts->times.first = doubts->times.last ? KS_MIN(doubts->times.first, since) : since;
	doubts->times.last = until;
}

void ks_doubts_add_gap(struct ks_doubts *doubts, struct ks_doubt_scope scope,
		       const struct ks_record *gap)
{
	doubt_since(doubts, scope, gap->gap->since);
	/* Events that a full buffer dropped are reported at its last one. */
	if (gap->gap->since == gap->ts && !doubts->dropping_since)
		doubts->dropping_since = gap->ts;
}

void ks_doubts_report(struct ks_doubts *doubts, struct ks_doubt_scope scope,
		      const struct ks_input *input)
{
	if (doubts->dropping_since)
		doubt_since(doubts, scope, doubts->dropping_since);
	if (!doubts->times.last)
		return;
	ks_notes_add(input->notes, KS_NOTE_WARNING,
		     "between %s and %s, sleeps or waits ended while a CPU was losing events; they "
		     "count as complete, and are too long if their threads ran on that CPU",
		     ks_input_time(input, doubts->times.first).text,
		     ks_input_time(input, doubts->times.last).text);
}
