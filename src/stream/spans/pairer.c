#include "stream/spans/pairer.h"

struct ks_error *ks_pairer_restart(const struct ks_pairer *pairer, struct ks_open_span *span,
				   const struct ks_record *record)
{
	size_t size;

	span->start = record->ts;
	span->record_key = record->key;
	span->verdict = pairer->verdict;
	span->flags = pairer->flags;
	span->lacks_start = span->lacks_end = false;
	if (span->callchain)
		free(KS_STEAL(span->callchain));
	if (!record->callchain || !pairer->keeps_callchains)
		return NULL;
	size = ks_callchain_size(record->callchain);
	KS_TRY_ALLOC(span->callchain = malloc(size));
	memcpy(span->callchain, record->callchain, size);
	return NULL;
}

struct ks_error *ks_pairer_add(struct ks_pairer *pairer, uint64_t key, struct ks_open_span **span)
{
	if (pairer->open.count >= KS_MAX_OPEN_SPANS)
		KS_TRY(ks_pairer_abandon(pairer, pairer->open.oldest));
	KS_TRY_ALLOC(*span = ks_open_spans_add(&pairer->open, key));
	return NULL;
}

struct ks_error *ks_pairer_begin(struct ks_pairer *pairer, uint64_t key,
				 const struct ks_record *event, struct ks_open_span **span)
{
	KS_TRY(ks_pairer_add(pairer, key, span));
	(*span)->owner = ks_span_owner_of(event);
	return ks_pairer_restart(pairer, *span, event);
}

struct ks_error *ks_pairer_begin_unseen(struct ks_pairer *pairer, uint64_t key,
					const struct ks_record *event, struct ks_open_span **span)
{
	bool is_new = !ks_open_spans_know(&pairer->open, key);

	KS_TRY(ks_pairer_add(pairer, key, span));
	(*span)->owner = ks_span_owner_of(event);
	(*span)->start = is_new ? pairer->known_since : event->ts;
	(*span)->record_key = event->key;
	(*span)->verdict = pairer->verdict;
	(*span)->lacks_start = true;
	return NULL;
}

struct ks_error *ks_pairer_end(struct ks_pairer *pairer, struct ks_open_span *span)
{
	KS_TRY(ks_pairer_emit(pairer, span));
	ks_open_spans_remove(&pairer->open, span, pairer->kind->remembers_keys);
	return NULL;
}

struct ks_error *ks_pairer_abandon(struct ks_pairer *pairer, struct ks_open_span *span)
{
	span->lacks_end = true;
	return ks_pairer_end(pairer, span);
}

struct ks_error *ks_pairer_abandon_inside(struct ks_pairer *pairer, uint64_t key,
					  const struct ks_open_span *kept)
{
	struct ks_open_span *span;

	while ((span = ks_open_spans_find(&pairer->open, key)) && span != kept)
		KS_TRY(ks_pairer_abandon(pairer, span));
	return NULL;
}

static struct ks_error *cut_cpu(struct ks_pairer *pairer, int32_t cpu)
{
	struct ks_open_span *older;

	for (struct ks_open_span *span = pairer->open.newest; span; span = older) {
		older = span->older;
		if (span->owner.cpu != cpu)
			continue;
		span->lacks_end = true;
		KS_TRY(ks_pairer_emit(pairer, span));
		ks_open_spans_remove(&pairer->open, span, false);
	}
	for (struct ks_open_span *span = pairer->queued.newest; span; span = older) {
		older = span->older;
		if (span->owner.cpu == cpu)
			ks_open_spans_remove(&pairer->queued, span, false);
	}
	return NULL;
}

struct ks_error *ks_pairer_cut(struct ks_pairer *pairer, const struct ks_record *gap)
{
	if (gap && gap->cpu != KS_NO_CPU && pairer->kind->is_cpu_local)
		return cut_cpu(pairer, gap->cpu);
	while (pairer->open.newest)
		KS_TRY(ks_pairer_abandon(pairer, pairer->open.newest));
	ks_open_spans_clear(&pairer->open);
	ks_open_spans_clear(&pairer->queued);
	return NULL;
}

struct ks_error *ks_pairer_enqueue(struct ks_pairer *pairer, uint64_t key, int32_t cpu)
{
	struct ks_open_spans *queued = &pairer->queued;
	struct ks_open_span *entry;

	if (ks_open_spans_find(queued, key))
		return NULL;
	if (queued->count >= KS_MAX_OPEN_SPANS)
		ks_open_spans_remove(queued, queued->oldest, false);
	KS_TRY_ALLOC(entry = ks_open_spans_add(queued, key));
	entry->start = pairer->now;
	entry->owner.cpu = cpu;
	return NULL;
}

int64_t ks_pairer_dequeue(struct ks_pairer *pairer, uint64_t key)
{
	struct ks_open_span *entry = ks_open_spans_find(&pairer->queued, key);
	uint64_t start;

	if (!entry)
		return KS_UNKNOWN_DELAY;
	start = KS_MIN(entry->start, pairer->now);
	ks_open_spans_remove(&pairer->queued, entry, false);
	return (int64_t)(pairer->now - start);
}

struct ks_error *ks_span_set_text(struct ks_open_span *span, size_t value, struct ks_bytes text)
{
	free(span->text);
	span->values[value].text = span->text = strndup((const char *)text.data, text.size);
	KS_TRY_ALLOC(span->text);
	return NULL;
}

struct ks_error *ks_pairer_follow_exit(struct ks_pairer *pairer, struct ks_span_event event)
{
	return ks_pairer_abandon_inside(pairer, (uint32_t)ks_span_integer(event, 0), NULL);
}

struct ks_error *ks_pairer_follow_exit_record(struct ks_pairer *pairer,
					      const struct ks_record *record)
{
	return ks_pairer_abandon_inside(pairer, (uint32_t)record->tid, NULL);
}
