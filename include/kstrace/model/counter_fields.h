/* A counter's sample has no payload, but `ip`, `addr` and `period` can be named like fields. */
#pragma once

#include "kstrace/model/record.h"

#define KS_COUNTER_FIELD_COUNT 3

/* Their offsets are in struct ks_sample, so reading one needs KS_WANT_SAMPLE. */
extern const struct ks_field ks_counter_fields[KS_COUNTER_FIELD_COUNT];

/* NULL if there is none of that name. */
const struct ks_field *ks_counter_field(const char *name);

static inline bool ks_is_counter_field(const struct ks_field *field)
{
	return (uintptr_t)field - (uintptr_t)ks_counter_fields < sizeof(ks_counter_fields);
}

uint64_t ks_counter_field_value(const struct ks_field *field, const struct ks_record *event);
