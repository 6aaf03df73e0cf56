/* What users call the criteria of a filter. */
#pragma once

#include "kstrace/stream/filter.h"

#define KS_CRITERIA (KS_BY_DSO + 1)

/* In Python, such as "cpu". */
const char *ks_criterion_name(enum ks_criterion criterion);

/* On the command line, such as "-C". */
const char *ks_criterion_option(enum ks_criterion criterion);

/* Whether one of them selects by where a sample was taken. */
bool ks_conditions_select_places(const struct ks_condition *conditions, size_t count);
