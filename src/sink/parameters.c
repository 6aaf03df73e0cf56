#include "kstrace/sink/parameters.h"

#include <stdio.h>

#include "kstrace/base/text.h"

const char *const ks_perf_parameters[KS_PERF_PARAMETERS] = {
	"event_name",	"context",    "common_cpu",  "common_secs",
	"common_nsecs", "common_pid", "common_comm", "common_callchain",
};

static bool is_taken(const char *name)
{
	static const char *const keywords[] = {
		"False",  "None",    "True",	 "__debug__", "and",	"as",	"assert", "async",
		"await",  "break",   "class",	 "continue",  "def",	"del",	"elif",	  "else",
		"except", "finally", "for",	 "from",      "global", "if",	"import", "in",
		"is",	  "lambda",  "nonlocal", "not",	      "or",	"pass", "raise",  "return",
		"try",	  "while",   "with",	 "yield",
	};

	for (size_t i = 0; i < KS_COUNT(keywords); i++)
		if (strcmp(name, keywords[i]) == 0)
			return true;
	for (size_t i = 0; i < KS_PERF_PARAMETERS; i++)
		if (strcmp(name, ks_perf_parameters[i]) == 0)
			return true;
	return strcmp(name, KS_SAMPLE_PARAMETER) == 0;
}

/* A field's own name is its alone, and otherwise the first to come keeps a name. */
static bool belongs_to_another(const struct ks_event_type *type,
			       const struct ks_parameter_name *names, size_t place)
{
	const char *name = names[place].text;
	bool is_own = strcmp(name, type->fields[place].name) == 0;

	for (size_t i = 0; i < type->field_count; i++)
		if (i < place ? strcmp(name, names[i].text) == 0
			      : !is_own && strcmp(name, type->fields[i].name) == 0)
			return true;
	return false;
}

struct ks_parameter_name *ks_parameter_names(const struct ks_event_type *type)
{
	struct ks_parameter_name *names = calloc(type->field_count + 1, sizeof(*names));

	for (size_t i = 0; names && i < type->field_count; i++) {
		const char *name = type->fields[i].name;
		char *text = names[i].text;

		snprintf(text, sizeof(names[i].text), "%.200s%s", name, is_taken(name) ? "_" : "");
		ks_text_make_identifier(text);
		for (size_t number = i + 1, size = strlen(text);
		     belongs_to_another(type, names, i) || is_taken(text); number++)
			snprintf(text + size, sizeof(names[i].text) - size, "_%zu", number);
	}
	return names;
}
