/*
 * kstrace's own option, for the names that neither the events nor the saved names give. Each entry
 * is a thread (4 bytes), the times of the first and last event with the name (8 each), and the
 * name.
 */
#pragma once

#include "kstrace/base/cursor.h"
#include "kstrace/model/record.h"

#define KS_MAX_NAME_PERIODS (1 << 20)

struct ks_name_period {
	int32_t tid;
	uint64_t first;
	uint64_t last;
	const struct ks_name *name;
};

typedef KS_VECTOR(struct ks_name_period) ks_name_periods;

struct ks_error *ks_name_periods_parse(ks_name_periods *periods, struct ks_cursor option,
				       struct ks_names *names);

/* Sets the comm of each record that lies in a period. */
void ks_name_periods_apply(const ks_name_periods *periods, struct ks_record *records, size_t count);
