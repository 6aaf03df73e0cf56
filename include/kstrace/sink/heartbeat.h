/* Lets an observer show progress and notice Ctrl-C during work that has no batches for it. */
#pragma once

#include "kstrace/stream/stream.h"

#define KS_UNKNOWN_PROGRESS (-1)

/* Set `observer`, which may be NULL, and zero the rest. */
struct ks_heartbeat {
	struct ks_observer *observer;
	struct ks_batch *empty;
};

#define KS_AUTOHEARTBEAT KS_CLEANUP(ks_heartbeat_deinit) struct ks_heartbeat

void ks_heartbeat_deinit(struct ks_heartbeat *heartbeat);

/* The observer sees an empty batch with this progress. */
struct ks_error *ks_heartbeat_send(struct ks_heartbeat *heartbeat, double progress);
