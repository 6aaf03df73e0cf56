/* Each kind of span has a file or a directory of its own, a line here, and one in the table of
 * types.c. */
#pragma once

#include "stream/spans/pairer.h"

extern const struct ks_span_kind ks_thread_spans;
extern const struct ks_span_kind ks_syscall_spans;
extern const struct ks_span_kind ks_irq_spans;
extern const struct ks_span_kind ks_softirq_spans;
extern const struct ks_span_kind ks_function_spans;
extern const struct ks_span_kind ks_marker_spans;
extern const struct ks_span_kind ks_block_spans;
extern const struct ks_span_kind ks_lock_spans;
extern const struct ks_span_kind ks_work_spans;
extern const struct ks_span_kind ks_cpu_idle_spans;
extern const struct ks_span_kind ks_cpu_frequency_spans;
