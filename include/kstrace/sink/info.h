/* The report of `kstrace info`. */
#pragma once

#include "kstrace/sink/summary.h"

struct ks_error *ks_info_as_text(struct ks_trace *trace, const struct ks_summary *summary,
				 struct ks_buffer *out);
struct ks_error *ks_info_as_json(struct ks_trace *trace, const struct ks_summary *summary,
				 struct ks_buffer *out);
