#include "stream/filter/event_pattern.h"

#include <fnmatch.h>

#include "kstrace/base/text.h"

#define MAX_MISSPELLING 4

static bool is_match(const char *pattern, const char *text)
{
	return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

static bool is_span_pattern(const char *qualified)
{
	return strcmp(qualified, KS_SPAN_SYSTEM) == 0 ||
	       ks_text_starts_with(qualified, KS_SPAN_SYSTEM ":") ||
	       ks_text_starts_with(qualified, KS_SPAN_SYSTEM "__");
}

struct ks_error *ks_event_pattern_init(struct ks_event_pattern *pattern, const char *text,
				       struct ks_arena *arena)
{
	size_t size = strlen(text);
	char *qualified = ks_arena_string(arena, text, size);
	char *slash;

	KS_TRY_ALLOC(pattern->qualified = qualified);
	KS_TRY_ALLOC(pattern->text = ks_arena_string(arena, text, size));
	if ((slash = strchr(qualified, '/')))
		*slash = ':';
	pattern->names_spans = is_span_pattern(qualified);
	return NULL;
}

bool ks_event_pattern_matches(const struct ks_event_pattern *pattern,
			      const struct ks_event_type *type)
{
	if (type->is_span && !pattern->names_spans)
		return false;
	if (is_match(pattern->text, type->name) || strcmp(pattern->text, type->handler_name) == 0)
		return true;
	return type->is_tracepoint && (is_match(pattern->qualified, type->full_name) ||
				       strcmp(pattern->text, type->system) == 0);
}

static struct ks_error *no_such_event(const struct ks_catalog *catalog, const char *pattern)
{
	const struct ks_event_type *nearest = NULL;
	size_t least = MAX_MISSPELLING;

	for (size_t i = 0; i < catalog->types.count; i++) {
		const struct ks_event_type *type = catalog->types.items[i];
		size_t distance = ks_text_distance(
			pattern, strpbrk(pattern, ":/") ? type->full_name : type->name, least);

		if (distance < least && (!type->is_span || strpbrk(pattern, ":/"))) {
			least = distance;
			nearest = type;
		}
	}
	if (nearest)
		return ks_error_usage("no event matches '%s'; did you mean %s?", pattern,
				      nearest->full_name);
	return ks_error_usage("no event matches '%s'; `kstrace info` lists the trace's events",
			      pattern);
}

struct ks_error *ks_event_pattern_check(const struct ks_event_pattern *pattern,
					const struct ks_catalog *catalog)
{
	for (size_t i = 0; i < catalog->types.count; i++)
		if (ks_event_pattern_matches(pattern, catalog->types.items[i]))
			return NULL;
	for (size_t i = 0; i < catalog->bad_formats.count; i++) {
		const struct ks_bad_format *bad = &catalog->bad_formats.items[i];

		if (ks_event_pattern_matches(pattern, &bad->type))
			return ks_error_input("%s: %s cannot be read: %s", bad->type.input->path,
					      bad->type.full_name, bad->fault);
	}
	return no_such_event(catalog, pattern->text);
}
