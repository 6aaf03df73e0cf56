/* How a command follows long work, and stops it. */
#pragma once

#include "kstrace/base/error.h"
#include "kstrace/model/record.h"

/* Called between batches. An error stops the work; KS_ERROR_INTERRUPTED is the one for Ctrl-C. */
struct ks_observer {
	struct ks_error *(*observe)(struct ks_observer *observer, const struct ks_batch *batch);
};
