#include "kstrace/stream/trace.h"

#include "kstrace/print/binary_fields.h"

struct ks_error *ks_trace_create(struct ks_trace **trace)
{
	KS_TRY_ALLOC(*trace = calloc(1, sizeof(**trace)));
	ks_catalog_init(&(*trace)->catalog);
	ks_memo_init(&(*trace)->memo);
	(*trace)->catalog.complete_type = ks_mark_binary_fields;
	return NULL;
}

struct ks_error *ks_trace_add_source(struct ks_trace *trace, struct ks_source *taken)
{
	if (KS_PUSH(&trace->sources, taken))
		return NULL;
	taken->destroy(taken);
	return ks_error_memory();
}

struct ks_error *ks_trace_select(struct ks_trace *trace, const struct ks_trace_options *options)
{
	ks_catalog_seal(&trace->catalog);
	KS_TRY_ALLOC(trace->is_unpairable =
			     calloc(trace->catalog.types.limit + 1, sizeof(*trace->is_unpairable)));
	trace->max_stack = options->max_stack;
	trace->frames = options->frames;
	return ks_filter_create(&trace->catalog, options->conditions, options->condition_count,
				&trace->filter);
}

void ks_trace_destroy(struct ks_trace *trace)
{
	if (trace->filter)
		ks_filter_destroy(trace->filter);
	for (size_t i = 0; i < trace->sources.count; i++)
		trace->sources.items[i]->destroy(trace->sources.items[i]);
	free(trace->sources.items);
	free(trace->is_unpairable);
	ks_memo_deinit(&trace->memo);
	ks_catalog_deinit(&trace->catalog);
	free(trace);
}

bool ks_trace_is_damaged(struct ks_trace *trace)
{
	return ks_notes_get(&trace->catalog.notes, KS_NOTE_DAMAGE, 0);
}

bool ks_trace_is_consumed(const struct ks_trace *trace)
{
	for (size_t i = 0; i < trace->sources.count; i++)
		if (trace->sources.items[i]->is_consumed)
			return true;
	return false;
}

struct ks_error *ks_trace_require_times(const struct ks_trace *trace)
{
	for (size_t i = 0; i < trace->sources.count; i++)
		if (trace->sources.items[i]->lacks_times)
			return ks_error_input("%s has no timestamps, so no time can be selected; "
					      "record with perf record -T",
					      trace->catalog.inputs.items[i]->path);
	return NULL;
}

uint8_t *ks_wants_create(const struct ks_catalog *catalog, uint8_t want)
{
	uint8_t *wants = malloc(catalog->types.limit + 1);

	return wants ? memset(wants, want, catalog->types.limit) : NULL;
}
