#include "stream/spans/kernel_code.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "kstrace/model/flags.h"

static const char *const tracer_functions[] = {
	"perf_trace_*",
	"trace_event_*",
	"__traceiter_*",
	"__bpf_trace_*",
	"*ftrace_trace_*",
	"bpf_trace_run*",
	NULL,
};

enum ks_context_level ks_context_level(uint64_t common_flags)
{
	if (common_flags & KS_FLAG_NMI)
		return KS_IN_NMI;
	if (common_flags & KS_FLAG_HARDIRQ)
		return KS_IN_HARDIRQ;
	return common_flags & KS_FLAG_SOFTIRQ ? KS_IN_SOFTIRQ : KS_IN_TASK;
}

static const char *const context_names[] = { "task", "softirq", "hardirq", "nmi" };

const char *ks_context_name(enum ks_context_level level)
{
	return context_names[level];
}

const char *ks_context_word(size_t index)
{
	return index < KS_COUNT(context_names) ? context_names[index] : NULL;
}

struct ks_error *ks_span_set_function(const struct ks_pairer *pairer, struct ks_open_span *span,
				      size_t value, uint64_t address)
{
	struct ks_frame frame = { .ip = address, .map = pairer->instance->input->kernel_map };
	const struct ks_symbol *symbol = ks_frame_symbol(frame);
	char text[sizeof("0x") + 16];
	size_t size;

	if (symbol) {
		span->values[value].text = symbol->name;
		return NULL;
	}
	size = (size_t)snprintf(text, sizeof(text), "0x%" PRIx64, address);
	return ks_span_set_text(span, value, (struct ks_bytes){ (const uint8_t *)text, size });
}

static bool matches_any(const char *const *globs, const char *name)
{
	while (*globs && fnmatch(*globs, name, 0) != 0)
		globs++;
	return *globs;
}

/* `verdicts` has the symbol itself for a caller, and its own address for a skipped function. */
static bool is_skipped(const struct ks_symbol *symbol, const char *const *skipped,
		       struct ks_table *verdicts)
{
	const void *verdict = ks_table_find(verdicts, (uintptr_t)symbol);

	if (!verdict) {
		verdict = symbol;
		if (matches_any(tracer_functions, symbol->name) ||
		    matches_any(skipped, symbol->name))
			verdict = verdicts;
		(void)ks_table_set(verdicts, (uintptr_t)symbol, (void *)verdict); /* only a cache */
	}
	return verdict == verdicts;
}

const char *ks_first_caller(const struct ks_callchain *callchain, const char *const *skipped,
			    struct ks_table *verdicts)
{
	for (size_t i = 0; callchain && i < callchain->depth; i++) {
		struct ks_frame frame = callchain->frames[i];
		const struct ks_symbol *symbol;

		/* A program's symbols are not worth loading for this. */
		if (!frame.map || (frame.map->dso->binary && !frame.map->dso->is_kernel) ||
		    !(symbol = ks_frame_symbol(frame)))
			break;
		if (!is_skipped(symbol, skipped, verdicts))
			return symbol->name;
	}
	return NULL;
}
