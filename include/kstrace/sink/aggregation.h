/* Groups events by some of their columns, and keeps statistics of each group. */
#pragma once

#include "kstrace/sink/distribution.h"
#include "kstrace/stream/stream.h"

#define KS_MAX_AGGREGATED_COLUMNS 32

/* A column is an integer or text field, or common_ts, _cpu, _pid, _comm, _offset or _instance. */
struct ks_aggregation_request {
	const char *event;  /* as for -e */
	const char *filter; /* an expression; may be NULL */
	/* The keys, the value if there is one, the summed columns, and those kept of the worst. */
	const char *const *columns;
	size_t key_count;
	bool has_value;
	size_t sum_count;
	size_t kept_count;
	bool has_percentiles;
	bool skips_fieldless; /* as are events whose format the trace lacks; else they are errors */
	size_t worst_count; /* so many events of each group are kept: those of the largest value */
	/* A span counts once for each of these that it overlaps, and ends at its bounds. */
	const struct ks_time_span *windows;
	size_t window_count;
	bool marks_clipped; /* as incomplete */
};

enum ks_cell_kind {
	KS_CELL_NEGATIVE,
	KS_CELL_NUMBER,
	KS_CELL_TEXT,
};

/* One event's value in one column. Equal values have equal bytes. */
struct ks_cell {
	union {
		uint64_t number;
		const struct ks_name *text;
	};
	uint64_t kind; /* enum ks_cell_kind */
};

struct ks_kept_event {
	uint64_t value;
	uint64_t position;
	struct ks_cell cells[];
};

/* Of equal values, the earlier event is kept. */
static inline bool ks_is_milder(const struct ks_kept_event *one, const struct ks_kept_event *other)
{
	return one->value != other->value ? one->value < other->value
					  : one->position > other->position;
}

struct ks_group {
	/* Of its first and its last event, in an order that the aggregations of a pass share. */
	uint64_t first_position;
	uint64_t last_position;
	struct ks_distribution values;		 /* without percentiles only its totals */
	KS_VECTOR(struct ks_kept_event *) worst; /* from a reader, the worst first */
	struct ks_sum *sums;
	struct ks_cell key[];
};

struct ks_aggregation;

/* It copies the request. An event that the trace lacks is no error, and gives no groups. */
struct ks_error *ks_aggregation_create(const struct ks_catalog *catalog,
				       const struct ks_aggregation_request *request,
				       struct ks_aggregation **aggregation);
void ks_aggregation_destroy(struct ks_aggregation *aggregation);

/* Adds what it needs to a pass's wants, which are by type index. */
void ks_aggregation_want(const struct ks_aggregation *aggregation, uint8_t *wants);

/* A value that is negative is a KS_ERROR_USAGE. Many groups or values go to a temporary file. */
struct ks_error *ks_aggregation_add(struct ks_aggregation *aggregation,
				    const struct ks_batch *batch);

void ks_aggregation_clear(struct ks_aggregation *aggregation);

struct ks_group_reader;

/* The reader gives the groups as they are now, sorted by key. It may outlive the aggregation. */
struct ks_error *ks_aggregation_read(struct ks_aggregation *aggregation,
				     struct ks_group_reader **reader);
void ks_group_reader_destroy(struct ks_group_reader *reader);

/* The caller owns the group, which is NULL at the end. */
struct ks_error *ks_group_reader_next(struct ks_group_reader *reader, struct ks_group **group);
void ks_group_destroy(struct ks_group *group);
