#include "kstrace/stream/time_span.h"

#include <inttypes.h>
#include <stdio.h>

#include "stream/ranges.h"

#define PERCENT_DECIMALS 7
#define WHOLE 1000000000ULL /* 100%, with those decimals */
#define NO_TIMES ((struct ks_time_span){ UINT64_MAX, 0 })

KS_DEFINE_AUTO(ks_batch)

static void include_span(struct ks_time_span *span, struct ks_time_span other)
{
	span->first = KS_MIN(span->first, other.first);
	span->last = KS_MAX(span->last, other.last);
}

static struct ks_error *read_times(struct ks_reader *reader, struct ks_observer *observer,
				   struct ks_time_span *span)
{
	KS_AUTO(ks_batch) *batch = ks_batch_create();

	KS_TRY_ALLOC(batch);
	for (bool ended = false; !ended;) {
		ks_batch_clear(batch);
		KS_TRY(reader->read(reader, batch, &ended));
		for (size_t i = 0; i < batch->count; i++) {
			const struct ks_record *record = &batch->records[i];

			if (record->kind == KS_RECORD_EVENT && !record->type->stack_kind)
				include_span(span, (struct ks_time_span){ record->ts, record->ts });
		}
		if (observer)
			KS_TRY(observer->observe(observer, batch));
	}
	return NULL;
}

struct ks_error *ks_input_widen_time_span(struct ks_trace *trace, size_t index,
					  struct ks_observer *observer, struct ks_time_span *span)
{
	struct ks_source *source = trace->sources.items[index];
	KS_AUTOFREE uint8_t *wants = ks_wants_create(&trace->catalog, KS_WANT_EVENTS);
	struct ks_plan plan = { .wants = wants, .ignores_comms = true };
	struct ks_time_span own;
	struct ks_reader *reader;
	struct ks_error *error;
	bool is_known = false;

	KS_TRY_ALLOC(wants);
	if (source->find_time_span)
		KS_TRY(source->find_time_span(source, &own, &is_known));
	if (is_known) {
		include_span(span, own);
		return NULL;
	}
	KS_TRY(source->start(source, &plan, &reader));
	if (source->is_consumed)
		error = ks_error_usage(
			"%s can be read only once, so its length in time is not known "
			"in advance; save it to a file",
			trace->catalog.inputs.items[index]->path);
	else
		error = read_times(reader, observer, span);
	reader->destroy(reader);
	return error;
}

struct ks_error *ks_trace_time_span(struct ks_trace *trace, struct ks_observer *observer,
				    struct ks_time_span *span)
{
	*span = NO_TIMES;
	for (size_t i = 0; i < trace->sources.count; i++)
		KS_TRY(ks_input_widen_time_span(trace, i, observer, span));
	span->first = KS_MIN(span->first, span->last);
	return NULL;
}

struct ks_error *ks_trace_find_time_limit(const struct ks_trace *trace, uint64_t *limit)
{
	*limit = 0;
	for (size_t i = 0; i < trace->sources.count; i++) {
		struct ks_source *source = trace->sources.items[i];
		struct ks_time_span span;
		bool is_known = false;

		if (source->find_time_span)
			KS_TRY(source->find_time_span(source, &span, &is_known));
		*limit = is_known ? KS_MAX(*limit, span.last) : UINT64_MAX;
	}
	return NULL;
}

static bool skip_sign(const char **text, char sign)
{
	*text += strspn(*text, " ");
	if (**text != sign)
		return false;
	*text += 1 + strspn(*text + 1, " ");
	return true;
}

static bool parse_percent(const char **text, uint64_t *share)
{
	return ks_parse_decimal(text, PERCENT_DECIMALS, share) && skip_sign(text, '%');
}

static bool parse_shares(const char **text, struct ks_range *shares)
{
	uint64_t number = 1;
	uint64_t size;

	if (!parse_percent(text, &size))
		return false;
	shares->first = size;
	if (skip_sign(text, '-'))
		return parse_percent(text, &shares->last);
	if (skip_sign(text, '/') && !ks_parse_decimal(text, 0, &number))
		return false;
	shares->first = size * (number - 1);
	return size && number && !__builtin_mul_overflow(size, number, &shares->last);
}

static uint64_t time_at(struct ks_time_span whole, uint64_t share)
{
	uint64_t length = whole.last - whole.first;

	return whole.first + length / WHOLE * share + (length % WHOLE * share + WHOLE / 2) / WHOLE;
}

/* As in perf, neighbours do not overlap. The outer ends are open, for gaps and stray stacks. */
static struct ks_time_span span_of(struct ks_time_span whole, struct ks_range shares)
{
	struct ks_time_span span = { time_at(whole, shares.first), time_at(whole, shares.last) };

	span.last -= span.last > span.first && span.last != whole.last;
	return (struct ks_time_span){ shares.first ? span.first : 0,
				      shares.last < WHOLE ? span.last : UINT64_MAX };
}

struct ks_error *ks_time_spans_add_percent(ks_time_spans *spans, const char *text,
					   struct ks_time_span whole)
{
	const char *next = text + strspn(text, " ");
	bool has_more;

	do {
		struct ks_range shares;
		bool is_valid = parse_shares(&next, &shares);

		has_more = is_valid && skip_sign(&next, ',');
		if (!is_valid || (*next && !has_more))
			return ks_error_usage(
				"'%s' is not a part of the trace such as 10%%-20%%, or "
				"10%%/2 for its second tenth",
				text);
		if (shares.last < shares.first || shares.last > WHOLE)
			return ks_error_usage("the span of time '%s' ends %s", text,
					      shares.last > WHOLE ? "after 100%"
								  : "before it begins");
		KS_TRY_ALLOC(KS_PUSH(spans, span_of(whole, shares)));
	} while (has_more);
	return NULL;
}

static bool is_in_percent(struct ks_condition condition)
{
	return condition.criterion == KS_BY_TIME && strchr(condition.text, '%');
}

static bool depends_on_trace(const struct ks_trace_options *options, struct ks_condition condition)
{
	return is_in_percent(condition) ||
	       (condition.criterion == KS_BY_TIME && options->has_relative_times);
}

static uint64_t after(uint64_t start, uint64_t distance)
{
	return start + KS_MIN(distance, UINT64_MAX - start);
}

static struct ks_error *add_relative(ks_time_spans *spans, const char *text, uint64_t start)
{
	KS_AUTORANGES ranges = { 0 };

	KS_TRY(ks_ranges_add_span(&ranges, text, 9));
	for (size_t i = 0; i < ranges.count; i++)
		KS_TRY_ALLOC(KS_PUSH(spans,
				     (struct ks_time_span){ after(start, ranges.items[i].first),
							    after(start, ranges.items[i].last) }));
	return NULL;
}

static struct ks_error *add_spans(const struct ks_trace_options *options, struct ks_time_span whole,
				  ks_time_spans *spans)
{
	spans->count = 0;
	for (size_t i = 0; i < options->condition_count; i++) {
		struct ks_condition condition = options->conditions[i];

		if (is_in_percent(condition))
			KS_TRY(ks_time_spans_add_percent(spans, condition.text, whole));
		else if (depends_on_trace(options, condition))
			KS_TRY(add_relative(spans, condition.text, whole.first));
	}
	return NULL;
}

static void spans_deinit(ks_time_spans *spans)
{
	free(spans->items);
}

struct ks_error *ks_trace_resolve_percent(struct ks_trace *trace, struct ks_trace_options *options,
					  struct ks_arena *arena)
{
	KS_CLEANUP(spans_deinit) ks_time_spans spans = { 0 };
	struct ks_time_span whole = { 0 };
	struct ks_condition *conditions;
	size_t count = 0;

	/* First without the times, so that a typing mistake costs no pass. */
	KS_TRY(add_spans(options, whole, &spans));
	if (!spans.count)
		return NULL;
	KS_TRY(ks_trace_require_times(trace));
	KS_TRY(ks_trace_time_span(trace, NULL, &whole));
	KS_TRY(add_spans(options, whole, &spans));
	KS_TRY_ALLOC(conditions = ks_arena_alloc(arena, (options->condition_count + spans.count) *
								sizeof(*conditions)));
	for (size_t i = 0; i < options->condition_count; i++)
		if (!depends_on_trace(options, options->conditions[i]))
			conditions[count++] = options->conditions[i];
	for (size_t i = 0; i < spans.count; i++) {
		const size_t size = 2 * sizeof("18446744073709551615");
		char *text = ks_arena_alloc(arena, size);

		KS_TRY_ALLOC(text);
		snprintf(text, size, "%" PRIu64 ",%" PRIu64, spans.items[i].first,
			 spans.items[i].last);
		conditions[count++] = (struct ks_condition){ KS_BY_TIMESTAMP, text };
	}
	options->conditions = conditions;
	options->condition_count = count;
	return NULL;
}
