#include "stream/unused_options.h"

#include "kstrace/stream/criteria.h"

#define FOR_BINARIES "a perf.data, or a trace.dat that was recorded with --proc-map"

static bool has_format(const struct ks_trace *trace, const char *format)
{
	for (size_t i = 0; i < trace->catalog.inputs.count; i++)
		if (strcmp(trace->catalog.inputs.items[i]->format, format) == 0)
			return true;
	return false;
}

static bool seeks_binaries(const struct ks_trace *trace)
{
	for (size_t i = 0; i < trace->sources.count; i++)
		if (trace->sources.items[i]->seeks_binaries)
			return true;
	return false;
}

static void warn_of_kept_frames(struct ks_catalog *catalog)
{
	for (size_t i = 0; i < catalog->inputs.count; i++) {
		const struct ks_input *input = catalog->inputs.items[i];

		if (strcmp(input->format, "text") == 0 || strcmp(input->format, "Perfetto") == 0)
			ks_notes_add(&catalog->notes, KS_NOTE_WARNING,
				     "--no-inline has no effect on the frames that %s holds",
				     input->path);
	}
}

void ks_warn_of_unused_options(struct ks_trace *trace, const struct ks_trace_options *options)
{
	const struct ks_source_options *source = &options->source;
	bool has_binaries = seeks_binaries(trace);
	const struct {
		const char *name;
		bool is_unused;
		const char *use;
	} checks[] = {
		{ "--reader", source->reader && !has_format(trace, "trace.dat"), "a trace.dat" },
		{ "--formats", source->formats && !has_format(trace, "text"), "a text trace" },
		{ "-k", source->vmlinux && !has_format(trace, "perf.data"),
		  "a perf.data; --kallsyms gives kernel symbols to any trace" },
		{ "--symfs", source->symfs && !has_binaries, FOR_BINARIES },
		{ "--inline", options->frames.inlining == KS_INLINE_ALL && !has_binaries,
		  FOR_BINARIES },
		{ "--srcline", options->frames.has_source_lines && !has_binaries, FOR_BINARIES },
	};

	for (size_t i = 0; i < KS_COUNT(checks); i++)
		if (checks[i].is_unused)
			ks_notes_add(&trace->catalog.notes, KS_NOTE_WARNING,
				     "%s is used only for %s", checks[i].name, checks[i].use);
	if (options->frames.inlining == KS_INLINE_NONE)
		warn_of_kept_frames(&trace->catalog);
	if (!options->max_stack &&
	    ks_conditions_select_places(options->conditions, options->condition_count) &&
	    !has_format(trace, "perf.data"))
		ks_notes_add(&trace->catalog.notes, KS_NOTE_WARNING,
			     "-G leaves out the stacks by which -S and --dsos select tracepoints; "
			     "use --max-stack 1");
}
