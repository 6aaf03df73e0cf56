/* An open trace.dat. */
#pragma once

#include "kstrace/source/source.h"
#include "source/ring/kernel.h"
#include "source/ring/process_maps.h"
#include "source/ring/type_index.h"
#include "source/tracedat/block_index.h"
#include "source/tracedat/name_periods.h"

struct ks_tracedat {
	struct ks_source source;
	struct ks_catalog *catalog;
	struct ks_input *input;
	struct ks_layout layout;
	struct ks_type_index types;
	struct ks_block_index *index;
	ks_name_periods name_periods;
	bool uses_library;
	bool user_chose_library;
	struct ks_ring_kernel kernel;
	struct ks_process_maps *process_maps; /* or NULL */
};

struct ks_error *ks_tracedat_start(struct ks_source *source, const struct ks_plan *plan,
				   struct ks_reader **reader);
struct ks_error *ks_tracedat_create_fetcher(struct ks_source *source, struct ks_fetcher **fetcher);

/* Fills in `file->input` from the layout. */
struct ks_error *ks_tracedat_describe(struct ks_tracedat *file);
