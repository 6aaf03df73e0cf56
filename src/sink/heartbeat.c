#include "kstrace/sink/heartbeat.h"

void ks_heartbeat_deinit(struct ks_heartbeat *heartbeat)
{
	ks_batch_destroy(KS_STEAL(heartbeat->empty));
}

struct ks_error *ks_heartbeat_send(struct ks_heartbeat *heartbeat, double progress)
{
	if (!heartbeat->observer)
		return NULL;
	if (!heartbeat->empty)
		KS_TRY_ALLOC(heartbeat->empty = ks_batch_create());
	heartbeat->empty->progress = progress;
	return heartbeat->observer->observe(heartbeat->observer, heartbeat->empty);
}
