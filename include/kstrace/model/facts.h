/* An input's description as named values, so that every sink calls them the same. */
#pragma once

#include "kstrace/model/input.h"

#define KS_FACT_COUNT 15

enum ks_fact_kind {
	KS_FACT_UNKNOWN,
	KS_FACT_TEXT,
	KS_FACT_NUMBER,
	KS_FACT_TRUTH,
};

struct ks_fact {
	const char *key;
	enum ks_fact_kind kind;
	const char *text;
	int64_t number; /* or truth */
};

struct ks_facts {
	struct ks_fact items[KS_FACT_COUNT];
};

struct ks_facts ks_input_facts(const struct ks_input *input);
