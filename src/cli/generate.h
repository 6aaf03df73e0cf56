/* kstrace script -g python */
#pragma once

#include "cli/monitor.h"

/* Writes a script for the monitor's trace. `path` is NULL for the default, "-" for stdout. */
struct ks_error *ks_generate_script(struct ks_monitor *monitor, const char *path, bool replace);
