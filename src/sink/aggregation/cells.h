/* Reads the columns that an aggregation names from events. */
#pragma once

#include "kstrace/model/name_cache.h"
#include "kstrace/sink/aggregation.h"

enum ks_cell_origin {
	KS_CELL_FROM_INTEGER,
	KS_CELL_FROM_TEXT,
	KS_CELL_FROM_SAMPLE,
	KS_CELL_FROM_TS,
	KS_CELL_FROM_CPU,
	KS_CELL_FROM_PID,
	KS_CELL_FROM_COMM,
	KS_CELL_FROM_OFFSET,
	KS_CELL_FROM_INSTANCE,
};

/* Where the events of one type have a column. */
struct ks_cell_source {
	enum ks_cell_origin origin;
	const struct ks_field *field;
};

/* Holds the texts of the cells that it has read. */
struct ks_cell_reader {
	const struct ks_catalog *catalog;
	struct ks_names texts;
	struct ks_name_cache recent;
};

struct ks_error *ks_cell_source_find(const struct ks_event_type *type, const char *name,
				     bool needs_number, struct ks_cell_source *source);

void ks_cell_reader_init(struct ks_cell_reader *reader, const struct ks_catalog *catalog);
void ks_cell_reader_deinit(struct ks_cell_reader *reader);

/* Reads a column of events of one type into every `stride`th cell. False when memory runs out. */
bool ks_cells_read(struct ks_cell_reader *reader, const struct ks_cell_source *source,
		   const struct ks_record *const *events, size_t count, struct ks_cell *cells,
		   size_t stride);
