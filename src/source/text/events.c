#include "source/text/events.h"

#include "kstrace/base/text.h"
#include "kstrace/print/syscalls.h"
#include "source/known_events/layouts.h"
#include "source/text/perf_columns.h"
#include "source/text/probes.h"
#include "source/text/tracers.h"

/* sched_switch and others name two tasks, and each name may have newlines. */
#define MAX_EXTRA_LINES 4
#define LINES_UNTIL_TRUSTED 4096
#define PERF_MODIFIERS "ukhpPGHSDIWebRX"

void ks_text_events_forget(struct ks_text_events *events)
{
	for (size_t i = 0; i < events->list.count; i++)
		free(events->list.items[i]->pairs.keys.items);
	events->list.count = 0;
	ks_table_deinit(&events->by_name);
}

void ks_text_events_deinit(struct ks_text_events *events)
{
	ks_text_events_forget(events);
	free(events->list.items);
	ks_catalog_deinit(&events->workspace.catalog);
}

void ks_text_decoder_deinit(struct ks_text_decoder *decoder)
{
	ks_payload_builder_deinit(&decoder->payload);
	ks_buffer_deinit(&decoder->text);
}

/* `key` gets the event's place in the table, or the free one that it would take. */
static inline struct ks_text_event *find(const struct ks_text_events *events,
					 const struct ks_text_item *item, uint64_t *key)
{
	struct ks_text_event *event;

	*key = ks_slice_hash(item->name);
	while ((event = ks_table_find(&events->by_name, *key)) &&
	       (event->style != item->style || !ks_slice_equals(event->printed_name, item->name)))
		++*key;
	return event;
}

struct ks_text_event *ks_text_events_find(const struct ks_text_events *events,
					  const struct ks_text_item *item)
{
	uint64_t key;

	return find(events, item, &key);
}

void ks_read_sample(struct ks_text_item *item, struct ks_frame_text *at, struct ks_frame_text *data)
{
	struct ks_slice body = item->body;

	if (item->heading.is_perf) {
		ks_parse_sample_columns(body, at, data);
		return;
	}
	/* kstrace prints the period after the name, and perf before it. */
	data->has_address = false;
	at->has_address =
		ks_slice_take_digits(&body, 10, &item->period) && ks_parse_perf_frame(body, at);
}

/* "cycles:u" or the breakpoint "mem:0x10". perf prints no modifiers after a tracepoint's name. */
static bool may_name_counter(const char *name)
{
	const char *colon = strchr(name, ':');

	return !colon || strchr(colon + 1, ':') || strchr(name, '/') ||
	       !colon[1 + strspn(colon + 1, PERF_MODIFIERS)] ||
	       (ks_text_starts_with(name, "mem:") && ks_is_digit(colon[1]));
}

/* With a probe's "(address)" or a "key=", as no column of a counter's sample does. */
static bool begins_like_fields(struct ks_slice body)
{
	uint64_t address;

	if (ks_slice_take(&body, "("))
		return ks_slice_take_digits(&body, 16, &address);
	return !ks_slice_is_empty(ks_slice_take_name(&body)) && ks_slice_starts_with(body, "=");
}

/* The name alone cannot tell: "probe:peek" ends in modifiers, and perf's name= gives any name. */
static bool is_sample(struct ks_text_item item, const char *name)
{
	struct ks_frame_text at, data;

	if (item.heading.is_perf)
		return may_name_counter(name) && !begins_like_fields(item.body);
	ks_read_sample(&item, &at, &data);
	return at.has_address && !ks_slice_is_empty(at.dso) && strchr("[/", *at.dso.start);
}

static struct ks_error *set_names(struct ks_text_event *event, const struct ks_text_item *item,
				  struct ks_arena *arena)
{
	static const char *const prefixes[] = { "", "sys_enter_", "sys_exit_" };
	size_t size = ks_slice_size(item->name);
	KS_AUTOBUFFER name = { 0 };
	char *copy, *colon;

	KS_TRY_ALLOC(event->printed_name.start = ks_arena_string(arena, item->name.start, size));
	event->printed_name.end = event->printed_name.start + size;
	ks_buffer_puts(&name, prefixes[item->style]);
	ks_text_append(&name, item->name.start, size, KS_TEXT_TERMINAL);
	KS_TRY(ks_buffer_check(&name));
	KS_TRY_ALLOC(event->name = copy = ks_arena_string(arena, name.data, name.size));
	if (item->style == KS_NAME_PLAIN && is_sample(*item, copy)) {
		event->decoding = KS_DECODE_SAMPLE;
	} else if ((colon = strchr(copy, ':')) && colon > copy && colon[1]) {
		*colon = '\0';
		event->system = copy;
		event->name = colon + 1;
	}
	return NULL;
}

static struct ks_slice arguments_of(const struct ks_text_item *item)
{
	struct ks_slice body = item->body;

	if (item->style == KS_NAME_SYSCALL_ENTRY)
		ks_slice_take_suffix(&body, ")");
	return body;
}

/* A line that lacks its closing parenthesis is truncated. */
static bool has_all_arguments(const struct ks_text_item *item)
{
	return item->style != KS_NAME_SYSCALL_ENTRY || arguments_of(item).end < item->body.end;
}

struct ks_error *ks_text_events_add(struct ks_text_events *events, struct ks_text_item *item,
				    struct ks_text_event **added)
{
	struct ks_arena *arena = &events->workspace.catalog.arena;
	struct ks_text_event *event;
	bool has_arguments;
	uint64_t key;

	if (events->list.count == KS_MAX_TEXT_EVENTS)
		return ks_error_input("the limit is %d event names in a text", KS_MAX_TEXT_EVENTS);
	find(events, item, &key);
	KS_TRY_ALLOC(*added = event = ks_arena_zalloc(arena, sizeof(*event)));
	event->style = item->style;
	KS_TRY(set_names(event, item, arena));
	KS_TRY_ALLOC(KS_PUSH(&events->list, event) && ks_table_set(&events->by_name, key, event));
	if (event->decoding == KS_DECODE_SAMPLE)
		return NULL;
	if (item->heading.is_perf)
		ks_drop_ip_columns(&item->body);
	event->is_marker = strcmp(event->name, "print") == 0;
	event->is_aligned =
		ks_tracer_event_name(item->body) && ks_matches_name(KS_TRACER_EVENTS, event->name);
	KS_TRY(ks_candidates_find(&events->workspace, event->system, event->name,
				  &event->candidates));
	/* trace-cmd's plugin begins the kmem events in the same way. */
	if (!event->system && !event->candidates.count && ks_is_kprobe_text(item->body) &&
	    !ks_slice_find(item->body, ") call_site="))
		event->system = "kprobes";
	if (event->candidates.count) {
		event->chosen = event->candidates.items;
		event->system = event->chosen->type->system;
	}
	if (!ks_text_starts_with(event->name, "sys_enter_"))
		return NULL;
	KS_TRY_ALLOC(event->arguments = ks_arena_zalloc(arena, sizeof(*event->arguments)));
	KS_TRY(ks_syscall_survey(event->arguments, arguments_of(item), arena, &has_arguments));
	if (has_arguments || item->style == KS_NAME_SYSCALL_ENTRY)
		event->decoding = KS_DECODE_SYSCALL;
	return NULL;
}

/* Makes one blank of each run of separators. */
static struct ks_slice joined(struct ks_slice body, char separator, struct ks_buffer *text)
{
	text->size = 0;
	for (const char *at = body.start; at < body.end; at++) {
		if (*at != separator)
			ks_buffer_putc(text, *at);
		else if (text->size && text->data[text->size - 1] != ' ')
			ks_buffer_putc(text, ' ');
	}
	return text->size && !text->failed
		       ? (struct ks_slice){ text->data, text->data + text->size }
		       : body;
}

/* The kernel ends each marker with a newline. */
static struct ks_slice text_to_scan(const struct ks_text_event *event,
				    const struct ks_text_item *item, struct ks_buffer *text)
{
	if (KS_UNLIKELY(event->is_aligned))
		return joined(item->body, ' ', text);
	if (KS_LIKELY(!event->is_marker))
		return item->body;
	text->size = 0;
	ks_buffer_append(text, item->body.start, ks_slice_size(item->body));
	ks_buffer_puts(text, ks_slice_find(item->body, ": ") || ks_slice_find(item->body, "=")
				     ? "\n"
				     : " \n");
	return text->failed ? item->body : (struct ks_slice){ text->data, text->data + text->size };
}

/* A mail program breaks a long line at a blank. */
static struct ks_slice unwrapped(struct ks_slice body, struct ks_buffer *text)
{
	return joined(body, '\n', text);
}

static inline bool survey_candidate(struct ks_candidate *candidate, struct ks_slice text,
				    struct ks_scan_resolver *resolver)
{
	struct ks_scan scan = { resolver, .skipped = candidate->skipped };
	int spelling = ks_candidate_read(candidate, text, &scan);

	if (spelling < 0)
		return false;
	candidate->usual_spelling = (unsigned)spelling;
	candidate->used_spellings |= 1U << spelling;
	candidate->skipped = scan.skipped;
	candidate->matches++;
	return true;
}

/* Returns a bit for each candidate that fits. */
static inline unsigned survey_candidates(struct ks_text_event *event, struct ks_slice text,
					 struct ks_scan_resolver *resolver)
{
	struct ks_candidate *items = event->candidates.items;
	struct ks_candidate *tried = event->is_contested ? NULL : event->chosen;
	unsigned fitting = 0;

	if (tried && survey_candidate(tried, text, resolver))
		return 1U << (tried - items);
	for (size_t i = 0; i < event->candidates.count && (!fitting || !tried); i++) {
		if (&items[i] != tried && survey_candidate(&items[i], text, resolver)) {
			fitting |= 1U << i;
			event->chosen = &items[i];
		}
	}
	return fitting;
}

static struct ks_error *survey_syscall(struct ks_text_events *events, struct ks_text_event *event,
				       const struct ks_text_item *item,
				       struct ks_text_decoder *decoder)
{
	bool fits = has_all_arguments(item);

	if (fits)
		KS_TRY(ks_syscall_survey(event->arguments, arguments_of(item),
					 &events->workspace.catalog.arena, &fits));
	if (item->style == KS_NAME_SYSCALL_ENTRY)
		events->syscalls_show_decimal |= event->arguments->shows_decimal;
	if (fits && event->chosen) {
		ks_payload_begin(&decoder->payload, event->chosen->type, 0);
		if (!ks_syscall_fill(arguments_of(item), false, &decoder->payload))
			event->chosen = NULL;
	}
	if (!fits && !event->misfits++)
		event->first_misfit = item->position.number;
	return NULL;
}

struct ks_error *ks_text_event_survey(struct ks_text_events *events, struct ks_text_event *event,
				      struct ks_text_parser *parser, struct ks_text_item *item,
				      struct ks_text_decoder *decoder)
{
	struct ks_line_position next = parser->lines.next;
	unsigned fitting = 0;
	size_t size;

	event->lines++;
	/* A line that is truncated or continued is not followed by an indented heading. */
	if (KS_LIKELY(event->is_trusted) && ks_lines_next_is_indented(&parser->lines)) {
		event->chosen->matches++;
		return NULL;
	}
	if (item->heading.is_perf)
		ks_drop_ip_columns(&item->body);
	size = ks_slice_size(item->body);
	if (event->decoding == KS_DECODE_SYSCALL)
		return survey_syscall(events, event, item, decoder);
	for (int extra = 0; event->chosen && !fitting && extra <= MAX_EXTRA_LINES; extra++) {
		if (extra && !ks_text_parser_extend(parser, item))
			break;
		fitting = survey_candidates(event, text_to_scan(event, item, &decoder->text),
					    events->resolver);
		if (extra && !fitting)
			fitting = survey_candidates(event, unwrapped(item->body, &decoder->text),
						    events->resolver);
	}
	if (fitting && event->chosen->matches == LINES_UNTIL_TRUSTED &&
	    event->lines == LINES_UNTIL_TRUSTED && !event->is_contested)
		event->is_trusted = ks_scanner_is_plain(
			event->chosen->spellings[event->chosen->usual_spelling]);
	if (KS_LIKELY(fitting && !event->is_contested))
		return NULL;
	for (size_t i = 0; i < event->candidates.count; i++)
		if (!(fitting >> i & 1) && !event->candidates.items[i].first_misfit)
			event->candidates.items[i].first_misfit = item->position.number;
	if (!fitting)
		parser->lines.next = next;
	item->body.end = item->body.start + KS_MIN(size, ks_slice_size(item->body));
	return ks_pairs_survey(&event->pairs, item->body, &events->workspace.catalog.arena);
}

/* A layout must fit at least half of the lines. */
static struct ks_candidate *best_candidate(const struct ks_text_event *event)
{
	struct ks_candidate *best = NULL;

	for (size_t i = 0; i < event->candidates.count; i++)
		if (!best || event->candidates.items[i].matches > best->matches)
			best = &event->candidates.items[i];
	return best && 2 * best->matches >= event->lines ? best : NULL;
}

void ks_text_event_review(struct ks_text_event *event)
{
	size_t fitting = 0;

	for (size_t i = 0; i < event->candidates.count; i++)
		fitting += event->candidates.items[i].matches != 0;
	event->is_contested = fitting > 1 || (fitting && !best_candidate(event));
	if (!event->is_contested)
		return;
	event->is_trusted = false;
	event->lines = 0;
	for (size_t i = 0; i < event->candidates.count; i++)
		event->candidates.items[i].matches = event->candidates.items[i].first_misfit = 0;
}

static struct ks_error *add_type(struct ks_text_event *event, struct ks_catalog *catalog,
				 const struct ks_input *input)
{
	struct ks_type_description description = { input, event->system, .name = event->name };
	const struct ks_event_type *chosen = event->chosen ? event->chosen->type : NULL;

	if (event->decoding == KS_DECODE_SAMPLE)
		return ks_build_counter_type(catalog, input, event->name, (struct ks_bytes){ 0 },
					     &event->type);
	if (chosen)
		return ks_catalog_add_format(
			catalog, input, chosen->system,
			(struct ks_bytes){ (const uint8_t *)chosen->format_text,
					   strlen(chosen->format_text) },
			&event->type);
	if (!description.system)
		description.system = ks_system_of_event(event->name);
	if (event->decoding == KS_DECODE_SYSCALL)
		return ks_syscall_build(event->arguments, catalog, description, &event->type);
	return ks_pairs_build(&event->pairs, catalog, description, &event->type);
}

struct ks_error *ks_text_event_settle(struct ks_text_event *event, struct ks_catalog *catalog,
				      const struct ks_input *input)
{
	struct ks_slice call = ks_slice_of(event->name);

	if (event->decoding == KS_DECODE_LAYOUT && (event->chosen = best_candidate(event))) {
		event->misfits = event->lines - event->chosen->matches;
		event->first_misfit = event->chosen->first_misfit;
	} else if (event->decoding == KS_DECODE_LAYOUT) {
		event->decoding = KS_DECODE_PAIRS;
	}
	KS_TRY(add_type(event, catalog, input));
	if (event->decoding == KS_DECODE_PAIRS ||
	    (!ks_slice_take(&call, "sys_enter_") && !ks_slice_take(&call, "sys_exit_")))
		return NULL;
	event->syscall_field =
		ks_event_type_field_of_kind(event->type, KS_SYSCALL_NUMBER_FIELD, KS_FIELD_INTEGER);
	/* The kernel's own names for some calls are "newfstat", "newuname" and the like. */
	event->syscall_number = ks_syscall_number(input->architecture, call.start);
	if (event->syscall_number < 0 && ks_slice_take(&call, "new"))
		event->syscall_number = ks_syscall_number(input->architecture, call.start);
	event->syscall_number = KS_MAX(event->syscall_number, -1);
	return NULL;
}

static inline bool decode_layout(const struct ks_text_events *events,
				 const struct ks_text_event *event, struct ks_text_parser *parser,
				 struct ks_text_item *item, struct ks_text_decoder *decoder)
{
	struct ks_scan scan = { events->resolver, .payload = &decoder->payload };
	struct ks_line_position next = parser->lines.next;

	for (int extra = 0; extra <= MAX_EXTRA_LINES; extra++) {
		if (extra && !ks_text_parser_extend(parser, item))
			break;
		if (ks_candidate_read(event->chosen, text_to_scan(event, item, &decoder->text),
				      &scan) >= 0)
			return true;
		if (extra && ks_candidate_read(event->chosen, unwrapped(item->body, &decoder->text),
					       &scan) >= 0)
			return true;
	}
	parser->lines.next = next;
	return false;
}

bool ks_text_event_decode(const struct ks_text_events *events, const struct ks_text_event *event,
			  struct ks_text_parser *parser, struct ks_text_item *item,
			  struct ks_text_decoder *decoder)
{
	struct ks_payload_builder *payload = &decoder->payload;
	const struct ks_field *number = event->syscall_field;

	if (item->heading.is_perf)
		ks_drop_ip_columns(&item->body);
	ks_payload_begin(payload, event->type, item->heading.tid);
	if (event->decoding == KS_DECODE_PAIRS)
		ks_pairs_fill(&event->pairs, item->body, &decoder->text, payload);
	else if (event->decoding == KS_DECODE_LAYOUT
			 ? !decode_layout(events, event, parser, item, decoder)
			 : !has_all_arguments(item) ||
				   !ks_syscall_fill(arguments_of(item),
						    events->syscalls_show_decimal, payload))
		return false;
	payload->bytes.failed |= decoder->text.failed;
	if (number && !payload->bytes.failed &&
	    !ks_field_integer(number, (const uint8_t *)payload->bytes.data))
		ks_payload_set_integer(payload, number, (uint64_t)event->syscall_number);
	return true;
}
