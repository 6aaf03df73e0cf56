/* Feeds the script's pass to the Stacks and Aggregators that have joined it. */
#pragma once

#include "python/trace.h"

/* Each is a tuple. Stacks take record by record, so that a handler sees them grow. */
struct ks_collectors {
	PyObject *stacks;
	PyObject *aggregators;
};

/* Takes those that have joined the trace's pass. No more can join. */
bool ks_collectors_init(struct ks_collectors *collectors, struct ks_py_trace *trace);
void ks_collectors_deinit(struct ks_collectors *collectors);

/* Adds what they need to the wants, which are by type index. */
void ks_collectors_want(const struct ks_collectors *collectors, const struct ks_catalog *catalog,
			uint8_t *wants);

unsigned ks_collectors_other_kinds(const struct ks_collectors *collectors);
bool ks_collectors_need_source_lines(const struct ks_collectors *collectors);

/* Every batch goes to the first, and then, if there are stacks, each record to the second. */
bool ks_collectors_add_batch(const struct ks_collectors *collectors, const struct ks_batch *batch);
bool ks_collectors_add_record(const struct ks_collectors *collectors,
			      const struct ks_record *record);
