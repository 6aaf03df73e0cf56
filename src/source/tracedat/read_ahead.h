/*
 * Gives each CPU's blocks in turn, and lets workers decompress the next few meanwhile. A worker
 * stops before any damage, so that the caller's thread meets it and notes it at the usual point.
 */
#pragma once

#include "kstrace/base/workers.h"
#include "source/tracedat/blocks.h"

struct ks_read_ahead;

/* Leaves `*ahead` NULL if there are no `workers` or nothing is compressed. */
struct ks_error *ks_read_ahead_create(const struct ks_layout *layout, struct ks_workers *workers,
				      struct ks_read_ahead **ahead);

/* Takes NULL. */
void ks_read_ahead_destroy(struct ks_read_ahead *ahead);

/* As ks_block_reader_next(), for one reader of each extent, which nothing else may move on. */
struct ks_error *ks_read_ahead_next(struct ks_read_ahead *ahead, struct ks_block_reader *reader,
				    struct ks_block_workspace *workspace, struct ks_block *block);
