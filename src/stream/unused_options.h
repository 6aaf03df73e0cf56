/* Options that only some formats can follow. */
#pragma once

#include "kstrace/stream/trace.h"

/* Once the sources are open: warns of each option that none of them can follow. */
void ks_warn_of_unused_options(struct ks_trace *trace, const struct ks_trace_options *options);
