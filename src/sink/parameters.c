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

struct ks_parameter_name ks_parameter_name(const struct ks_field *field)
{
	struct ks_parameter_name name;

	snprintf(name.text, sizeof(name.text), "%.250s%s", field->name,
		 is_taken(field->name) || !*field->name ? "_" : "");
	ks_text_make_identifier(name.text);
	return name;
}
