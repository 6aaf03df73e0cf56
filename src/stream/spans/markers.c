/*
 * span:marker, from what programs write to trace_marker in the syntax of Android's atrace, and from
 * the events with which the drivers of Android's kernels say the same.
 */
#include "stream/spans/kinds.h"

#define ASYNCHRONOUS_KEY (1ULL << 63)
#define SYSTRACE_BEGINS 1
#define SYSTRACE_ENDS 2

enum {
	NAME,
	DEPTH,
	IS_ASYNC
};

static const struct ks_field_description fields[] = {
	{ "name", KS_CHAR, KS_DYNAMIC_LENGTH },
	{ "depth", KS_S32, 0 },
	{ "is_async", KS_U8, 0 },
};

static struct ks_bytes without_line_end(struct ks_bytes text)
{
	while (text.size && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
		text.size--;
	return text;
}

/* What follows "B|PID|". Its data is NULL if the text does not begin like that. */
static struct ks_bytes after_pid(struct ks_bytes text)
{
	size_t at = 2;

	while (at < text.size && text.data[at] >= '0' && text.data[at] <= '9')
		at++;
	if (at == 2 || at >= text.size || text.data[at] != '|')
		return (struct ks_bytes){ 0 };
	return (struct ks_bytes){ text.data + at + 1, text.size - at - 1 };
}

static struct ks_error *begin_nested(struct ks_pairer *pairer, const struct ks_record *record,
				     struct ks_bytes name)
{
	struct ks_open_span *span;

	KS_TRY(ks_pairer_begin(pairer, ks_span_thread_key(record), record, &span));
	span->values[DEPTH].number =
		span->outer ? (int32_t)(span->outer->values[DEPTH].number + 1) : 0;
	return ks_span_set_text(span, NAME, name);
}

static struct ks_error *end_nested(struct ks_pairer *pairer, const struct ks_record *record)
{
	uint64_t key = ks_span_thread_key(record);
	struct ks_open_span *span = ks_open_spans_find(&pairer->open, key);

	if (!span)
		KS_TRY(ks_pairer_begin_unseen(pairer, key, record, &span));
	span->owner = ks_span_owner_of(record);
	return ks_pairer_end(pairer, span);
}

static struct ks_error *follow_asynchronous(struct ks_pairer *pairer,
					    const struct ks_record *record, bool is_start,
					    uint64_t key, struct ks_bytes name)
{
	struct ks_open_span *span;

	key |= ASYNCHRONOUS_KEY;
	if (is_start)
		KS_TRY(ks_pairer_begin(pairer, key, record, &span));
	else if ((span = ks_open_spans_find(&pairer->open, key)))
		return ks_pairer_end(pairer, span);
	else
		KS_TRY(ks_pairer_begin_unseen(pairer, key, record, &span));
	span->values[IS_ASYNC].number = 1;
	KS_TRY(ks_span_set_text(span, NAME, name));
	return is_start ? NULL : ks_pairer_end(pairer, span);
}

static struct ks_bytes between(const uint8_t *start, const uint8_t *end)
{
	return (struct ks_bytes){ start, (size_t)(end - start) };
}

/* "S|PID|NAME|COOKIE" ends at the F with the same rest, which any thread may write. */
static struct ks_error *follow_named(struct ks_pairer *pairer, const struct ks_record *record,
				     struct ks_bytes text, struct ks_bytes rest)
{
	const uint8_t *bar = memrchr(rest.data, '|', rest.size);

	if (!bar)
		return NULL;
	return follow_asynchronous(pairer, record, text.data[0] == 'S',
				   ks_hash_bytes(text.data + 1, text.size - 1),
				   between(rest.data, bar));
}

/* "G|PID|TRACK|NAME|COOKIE" ends at the H with the same track and cookie. H needs no name. */
static struct ks_error *follow_on_track(struct ks_pairer *pairer, const struct ks_record *record,
					struct ks_bytes text, struct ks_bytes rest)
{
	const uint8_t *first_bar = memchr(rest.data, '|', rest.size);
	const uint8_t *last_bar = memrchr(rest.data, '|', rest.size);
	bool is_start = text.data[0] == 'G';
	struct ks_bytes track, cookie;

	if (!first_bar || (is_start && first_bar == last_bar))
		return NULL;
	track = between(text.data + 1, first_bar);
	cookie = between(last_bar, text.data + text.size);
	return follow_asynchronous(pairer, record, is_start,
				   ks_hash_bytes(track.data, track.size) * 1000003 +
					   ks_hash_bytes(cookie.data, cookie.size),
				   between(KS_MIN(first_bar + 1, last_bar), last_bar));
}

static struct ks_error *follow_print(struct ks_pairer *pairer, struct ks_span_event event)
{
	struct ks_bytes text = without_line_end(ks_span_text(event, 0));
	struct ks_bytes name;

	if (!text.size || (text.size > 1 && text.data[1] != '|'))
		return NULL;
	if (text.data[0] == 'E')
		return end_nested(pairer, event.record);
	name = after_pid(text);
	if (name.data && text.data[0] == 'B')
		return begin_nested(pairer, event.record, name);
	if (name.data && (text.data[0] == 'S' || text.data[0] == 'F'))
		return follow_named(pairer, event.record, text, name);
	if (name.data && (text.data[0] == 'G' || text.data[0] == 'H'))
		return follow_on_track(pairer, event.record, text, name);
	return NULL;
}

static struct ks_error *follow_systrace(struct ks_pairer *pairer, struct ks_span_event event)
{
	int64_t flags = ks_span_integer(event, 0);

	if (flags & SYSTRACE_BEGINS)
		return begin_nested(pairer, event.record, ks_span_text(event, 1));
	return flags & SYSTRACE_ENDS ? end_nested(pairer, event.record) : NULL;
}

/* Each driver has some of these fields. */
enum {
	BUFFER,
	FIRST_NAME,
	LAST_NAME = FIRST_NAME + 2,
	TYPE,
	TRACE_TYPE,
	TRACE_BEGIN
};

static struct ks_error *follow_driver(struct ks_pairer *pairer, struct ks_span_event event)
{
	int64_t letter = ks_span_integer_or(event, TYPE, ks_span_integer_or(event, TRACE_TYPE, 0));
	struct ks_bytes name = { (const uint8_t *)"", 0 };

	if (event.fields[BUFFER])
		return follow_print(pairer, event);
	if (!letter && event.fields[TRACE_BEGIN])
		letter = ks_span_integer(event, TRACE_BEGIN) ? 'B' : 'E';
	if (letter != 'B')
		return letter == 'E' ? end_nested(pairer, event.record) : NULL;
	for (size_t i = FIRST_NAME; i <= LAST_NAME && !name.size; i++)
		if (event.fields[i])
			name = ks_span_text(event, i);
	return begin_nested(pairer, event.record, name);
}

static const struct ks_ingredient ingredients[] = {
	{ "ftrace:print", { "$buf" }, follow_print, KS_LENDS_CALLCHAIN },
	{ "systrace:0", { "flag", "$name" }, follow_systrace, KS_LENDS_CALLCHAIN },
	/* Perfetto's name for it. */
	{ "systrace:zero", { "flag", "$name" }, follow_systrace, KS_LENDS_CALLCHAIN },
	{ "*:tracing_mark_write",
	  { "?$buf", "?$name", "?$trace_name", "?$func_name", "?type", "?trace_type",
	    "?trace_begin" },
	  follow_driver,
	  KS_LENDS_CALLCHAIN },
	{ "sched:sched_process_exit", { "pid" }, ks_pairer_follow_exit, 0 },
	{ 0 },
};

const struct ks_span_kind ks_marker_spans = {
	.name = "marker",
	.fields = fields,
	.field_count = KS_COUNT(fields),
	.ingredients = ingredients,
	.other_kinds = KS_RECORD_BIT(KS_RECORD_EXIT),
	.follow_other = ks_pairer_follow_exit_record,
};
