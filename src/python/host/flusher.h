/* In live mode, what a script prints into a pipe or a file must not wait for more events. */
#pragma once

#include "kstrace/source/stream.h"

/* An observer for a script's run: flushes sys.stdout after each batch, then asks `next`. */
struct ks_flusher {
	struct ks_observer observer;
	struct ks_observer *next;
};

struct ks_flusher ks_flusher_make(struct ks_observer *next);
