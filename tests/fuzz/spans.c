/* The choice of a sink, and then a story. Its spans must keep the promises of the manual. */
#include "exercise.h"
#include "kstrace/stream/stream.h"
#include "outputs.h"
#include "story.h"

static uint64_t number(const struct ks_record *span, const char *name)
{
	return ks_field_integer(ks_event_type_field_of_kind(span->type, name, KS_FIELD_INTEGER),
				span->payload);
}

static void check_span(const struct ks_record *span)
{
	if (number(span, "start") > span->ts)
		fuzz_fail("a span ends before it starts");
	if (number(span, "start") + number(span, "duration") != span->ts)
		fuzz_fail("a span does not end at its timestamp");
	if (number(span, "complete") && !(number(span, "has_start") && number(span, "has_end")))
		fuzz_fail("a complete span lacks its start or end");
}

static struct ks_error *check_batch(void *context, const struct ks_batch *batch)
{
	uint64_t *latest = context;

	for (const struct ks_record *at = batch->records; at < batch->records + batch->count;
	     at++) {
		if (at->ts < *latest)
			fuzz_fail("the records are out of order");
		*latest = at->ts;
		if (at->kind == KS_RECORD_EVENT && at->type->is_span)
			check_span(at);
	}
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ks_stream_options pass = { .want_of_all = KS_WANT_EVERYTHING | KS_WANT_SPANS };
	KS_AUTO(ks_trace) *trace = NULL;
	struct ks_trace_options options;
	struct fuzz_choice choice;
	uint64_t latest = 0;

	if (size <= sizeof(choice))
		return 0;
	memcpy(&choice, data, sizeof(choice));
	options = fuzz_trace_options(choice);
	if (!fuzz_succeeds(fuzz_open_story(
		    (struct ks_bytes){ data + sizeof(choice), size - sizeof(choice) }, &options,
		    &trace)))
		return 0;
	if (choice.selection & 128)
		fuzz_run_sink(trace, choice);
	else
		fuzz_succeeds(ks_stream_run(trace, &pass, check_batch, &latest, NULL));
	return 0;
}
