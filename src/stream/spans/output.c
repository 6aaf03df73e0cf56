#include "stream/spans/output.h"

#include "kstrace/model/flags.h"

void ks_span_output_deinit(struct ks_span_output *output)
{
	for (size_t i = output->drained; i < output->overflow.count; i++)
		ks_batch_destroy(output->overflow.items[i]);
	free(output->overflow.items);
}

bool ks_span_output_drain(struct ks_span_output *output, struct ks_batch *batch)
{
	struct ks_arena empty = batch->arena;
	struct ks_batch *next;

	if (!output->overflow.count)
		return false;
	next = output->overflow.items[output->drained++];
	if (output->drained == output->overflow.count)
		output->drained = output->overflow.count = 0;
	*batch = *next;
	next->arena = empty;
	ks_batch_destroy(next);
	return true;
}

/* NULL when memory runs out. */
static inline struct ks_batch *batch_with_room(struct ks_span_output *output)
{
	size_t count = output->overflow.count;
	struct ks_batch *batch = count ? output->overflow.items[count - 1] : output->batch;

	/* The stage stops at a full batch, so the slack takes all that an ordinary event adds. */
	if (KS_LIKELY(batch->count < KS_COUNT(batch->records)))
		return batch;
	if (!KS_RESERVE(&output->overflow, count + 1) || !(batch = ks_batch_create()))
		return NULL;
	batch->progress = output->batch->progress;
	return output->overflow.items[output->overflow.count++] = batch;
}

struct ks_error *ks_span_output_add_copy(struct ks_span_output *output,
					 const struct ks_record *record)
{
	struct ks_batch *batch = batch_with_room(output);

	KS_TRY_ALLOC(batch);
	return ks_batch_add_copy(batch, record);
}

/* NULL for a text that is long, or the span's own. */
static inline const struct ks_short_text *
find_short(struct ks_span_output *output, const struct ks_open_span *span, const char *text)
{
	uint64_t hash = (uint64_t)(uintptr_t)text * 0x9e3779b97f4a7c15ULL;
	struct ks_short_text *known = &output->short_texts[hash >> (64 - KS_SHORT_TEXT_BITS)];

	if (KS_UNLIKELY(known->text != text)) {
		if (text == span->text)
			return NULL;
		*known = (struct ks_short_text){ text, strnlen(text, KS_SHORT_TEXT), { 0 } };
		memcpy(known->padded, text, known->size);
	}
	return known->size < KS_SHORT_TEXT ? known : NULL;
}

static inline size_t measure_text(struct ks_span_output *output, const struct ks_open_span *span,
				  const char *text)
{
	const struct ks_short_text *known = find_short(output, span, text);

	return KS_LIKELY(known) ? known->size : strnlen(text, KS_MAX_SPAN_TEXT);
}

/* Returns how many bytes it has copied. It may write KS_SHORT_TEXT zeros after them. */
KS_ALWAYS_INLINE size_t copy_text(struct ks_span_output *output, const struct ks_open_span *span,
				  const char *text, uint8_t *place, size_t most)
{
	const struct ks_short_text *known = find_short(output, span, text);
	size_t size;

	if (KS_LIKELY(known && known->size <= most)) {
		memcpy(place, known->padded, KS_SHORT_TEXT);
		return known->size;
	}
	size = strnlen(text, most);
	memcpy(place, text, size);
	return size;
}

static struct ks_span_slots *slots_for(struct ks_span_layout *layout, const struct ks_field *field)
{
	if (field->kind == KS_FIELD_INTEGER)
		return &layout->integers[__builtin_ctz(field->element_size)];
	return field->place == KS_PLACE_FIXED ? &layout->texts : &layout->dynamic_texts;
}

void ks_span_layout_init(struct ks_span_layout *layout, const struct ks_event_type *type)
{
	*layout = (struct ks_span_layout){ .type = type };
	for (size_t i = KS_SPAN_COMMON_FIELDS; i < type->field_count; i++) {
		const struct ks_field *field = &type->fields[i];
		struct ks_span_slots *slots = slots_for(layout, field);

		slots->items[slots->count++] =
			(struct ks_span_slot){ (uint16_t)field->offset, (uint8_t)field->size,
					       (uint8_t)(i - KS_SPAN_COMMON_FIELDS) };
	}
}

KS_ALWAYS_INLINE void fill_common_fields(uint8_t *restrict payload,
					 const struct ks_event_type *type,
					 const struct ks_open_span *span, uint64_t end, bool swap)
{
	const struct ks_field *fields = type->fields;
	uint64_t start = KS_MIN(span->start, end); /* a trace's clock can step back */

	ks_store(payload + type->common_fields[0].offset, type->id, sizeof(uint16_t), swap);
	if (!span->lacks_start)
		memcpy(payload + KS_FLAGS_OFFSET, &span->flags, sizeof(span->flags));
	ks_store(payload + type->common_pid->offset, (uint64_t)span->owner.common_pid,
		 sizeof(int32_t), swap);
	ks_store(payload + fields[KS_SPAN_START].offset, start, sizeof(start), swap);
	ks_store(payload + fields[KS_SPAN_DURATION].offset, end - start, sizeof(start), swap);
	payload[fields[KS_SPAN_COMPLETE].offset] = ks_span_is_complete(span);
	payload[fields[KS_SPAN_HAS_START].offset] = !span->lacks_start;
	payload[fields[KS_SPAN_HAS_END].offset] = !span->lacks_end;
}

KS_ALWAYS_INLINE void fill_integers(uint8_t *restrict payload, const struct ks_span_layout *layout,
				    const struct ks_open_span *span, size_t size, bool swap)
{
	const struct ks_span_slots *slots = &layout->integers[__builtin_ctz(size)];

	for (size_t i = 0; i < slots->count; i++)
		ks_store(payload + slots->items[i].offset,
			 (uint64_t)span->values[slots->items[i].value].number, size, swap);
}

/*
 * A pairer's values fit their fields, so this needs none of the payload builder's costly checks.
 * The fixed texts come first, because their padding can reach into the fields after them.
 */
KS_ALWAYS_INLINE void fill_payload(struct ks_span_output *output, uint8_t *restrict payload,
				   const struct ks_span_layout *layout,
				   const struct ks_open_span *span, uint64_t end, bool swap)
{
	size_t used = layout->type->least_size;

	memset(payload, 0, used);
	for (size_t i = 0; i < layout->texts.count; i++) {
		struct ks_span_slot slot = layout->texts.items[i];
		const char *text = span->values[slot.value].text;

		if (text)
			copy_text(output, span, text, payload + slot.offset, slot.size);
	}
	for (size_t i = 0; i < layout->dynamic_texts.count; i++) {
		struct ks_span_slot slot = layout->dynamic_texts.items[i];
		const char *text = span->values[slot.value].text;
		size_t size;

		if (!text)
			continue;
		size = copy_text(output, span, text, payload + used, KS_MAX_SPAN_TEXT);
		payload[used + size++] = '\0';
		ks_store(payload + slot.offset, size << 16 | used, sizeof(uint32_t), swap);
		used += size;
	}
	fill_integers(payload, layout, span, 1, swap);
	fill_integers(payload, layout, span, 2, swap);
	fill_integers(payload, layout, span, 4, swap);
	fill_integers(payload, layout, span, 8, swap);
	fill_common_fields(payload, layout->type, span, end, swap);
}

static inline size_t measure_payload(struct ks_span_output *output,
				     const struct ks_span_layout *layout,
				     const struct ks_open_span *span)
{
	size_t size = layout->type->least_size;

	for (size_t i = 0; i < layout->dynamic_texts.count; i++) {
		const char *text = span->values[layout->dynamic_texts.items[i].value].text;

		if (text)
			size += measure_text(output, span, text) + 1;
	}
	return size;
}

struct ks_error *ks_span_output_add_span(struct ks_span_output *output,
					 const struct ks_span_layout *layout, uint16_t instance,
					 const struct ks_open_span *span, uint64_t end)
{
	struct ks_batch *batch = batch_with_room(output);
	const struct ks_callchain *callchain = NULL;
	size_t size = measure_payload(output, layout, span);
	uint8_t *payload;

	KS_TRY_ALLOC(batch);
	KS_TRY_ALLOC(payload = ks_arena_alloc(&batch->arena, size + KS_SHORT_TEXT));
	if (KS_UNLIKELY(layout->type->fields->swap))
		fill_payload(output, payload, layout, span, end, true);
	else
		fill_payload(output, payload, layout, span, end, false);
	if (span->callchain)
		KS_TRY_ALLOC(callchain = ks_arena_copy(&batch->arena, span->callchain,
						       ks_callchain_size(span->callchain)));
	*ks_batch_add(batch) = (struct ks_record){ .ts = end,
						   .key = span->record_key,
						   .type = layout->type,
						   .comm = span->owner.comm,
						   .payload = payload,
						   .callchain = callchain,
						   .size = (uint32_t)size,
						   .cpu = span->owner.cpu,
						   .pid = span->owner.pid,
						   .tid = span->owner.tid,
						   .instance = instance,
						   .kind = KS_RECORD_EVENT };
	return NULL;
}
