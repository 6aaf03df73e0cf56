/* Opens the files of a trace, and then resolves the filter against them. */
#include "kstrace/stream/trace.h"

#include "kstrace/stream/time_span.h"
#include "stream/timelines.h"
#include "stream/spans/types.h"
#include "stream/unused_options.h"

/* The event, field or instance that a filter names may have been lost to the damage. */
static struct ks_error *blame_damage(struct ks_trace *trace, struct ks_error *error)
{
	const char *damage = ks_notes_get(&trace->catalog.notes, KS_NOTE_DAMAGE, 0);
	KS_AUTO(ks_error) *refusal = error;

	if (!refusal || refusal->kind != KS_ERROR_USAGE || !damage)
		return KS_STEAL(refusal);
	return ks_error_input("%s\nThe trace is damaged: %s", refusal->message, damage);
}

static void warn_of_absent_processes(struct ks_trace *trace)
{
	for (size_t i = 0; ks_filter_has(trace->filter, KS_BY_PID) && i < trace->sources.count; i++)
		if (trace->sources.items[i]->lacks_processes)
			ks_notes_add(&trace->catalog.notes, KS_NOTE_WARNING,
				     "%s has no process ids, so --pid selects only the thread with "
				     "that id; "
				     "list the process's threads with --tid",
				     trace->catalog.inputs.items[i]->path);
}

/* The filter copies what it keeps of the conditions. */
static struct ks_error *select_in_files(struct ks_trace *trace, struct ks_trace_options options)
{
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };

	KS_TRY(ks_span_types_add(&trace->catalog, trace->catalog.inputs.items[0]));
	ks_catalog_seal(&trace->catalog);
	KS_TRY(ks_trace_resolve_percent(trace, &options, &arena));
	return ks_trace_select(trace, &options);
}

static struct ks_error *keep_options(struct ks_trace *trace, struct ks_source_options options)
{
	const char **paths[] = { &options.kallsyms, &options.vmlinux, &options.symfs,
				 &options.formats };

	for (size_t i = 0; i < KS_COUNT(paths); i++) {
		/* A script may change its directory. */
		KS_AUTOFREE char *real = *paths[i] ? realpath(*paths[i], NULL) : NULL;

		*paths[i] = NULL;
		if (real)
			KS_TRY_ALLOC(*paths[i] = ks_arena_string(&trace->catalog.arena, real,
								 strlen(real)));
	}
	trace->opened_with = options;
	return NULL;
}

struct ks_error *ks_trace_open(const struct ks_trace_options *options, struct ks_trace **opened)
{
	KS_AUTO(ks_trace) *trace = NULL;

	if (!options->path_count)
		return ks_error_usage("no trace was named");
	KS_TRY(ks_trace_create(&trace));
	KS_TRY(keep_options(trace, options->source));
	for (size_t i = 0; i < options->path_count; i++) {
		struct ks_source *source;

		KS_TRY(ks_source_open(&trace->catalog, options->paths[i], &options->source,
				      &source));
		KS_TRY(ks_trace_add_source(trace, source));
	}
	ks_warn_of_unused_options(trace, options);
	KS_TRY(ks_find_timelines(trace));
	KS_TRY(blame_damage(trace, select_in_files(trace, *options)));
	warn_of_absent_processes(trace);
	KS_TRY(ks_notes_check_memory(&trace->catalog.notes));
	*opened = KS_STEAL(trace);
	return NULL;
}
