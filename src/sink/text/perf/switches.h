/* --switch-on and --switch-off: only what follows one event, up to another, is printed. */
#pragma once

#include "kstrace/model/catalog.h"
#include "sink/text/perf/styles.h"

/* Fails if the trace has no event of such a name, or -e leaves it out. */
struct ks_error *ks_perf_check_switches(const struct ks_perf_styles *styles);

/* Whether the event is printed. `is_off` begins true if there is a --switch-on. */
bool ks_perf_passes_switches(const struct ks_perf_text_options *options, const char *event,
			     bool *is_off);
