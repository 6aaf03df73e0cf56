#include "kstrace/model/record.h"

static size_t aligned(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static size_t detail_size(const struct ks_record *record)
{
	return record->detail_size ? *record->detail_size : 0;
}

struct ks_frame ks_running_frame(const struct ks_frame *frames, size_t depth)
{
	struct ks_frame frame = frames[0];

	for (size_t i = 1; i < depth && ks_frame_is_inlined(frame) && frames[i].ip == frame.ip; i++)
		frame = frames[i];
	if (ks_frame_is_inlined(frame))
		frame.source = NULL;
	return frame;
}

const struct ks_sample *ks_record_sample(const struct ks_record *record, struct ks_sample *neutral)
{
	if (record->sample)
		return record->sample;
	*neutral = (struct ks_sample){
		.size = sizeof(*neutral),
		.cpu_mode = KS_CPU_MODE_KERNEL,
		.period = 1,
		.data_source = KS_NO_DATA_SOURCE,
	};
	if (record->callchain && record->callchain->depth)
		neutral->at = ks_running_frame(record->callchain->frames, record->callchain->depth);
	return neutral;
}

size_t ks_record_extra_size(const struct ks_record *record)
{
	return aligned(record->size) + aligned(ks_callchain_size(record->callchain)) +
	       aligned(detail_size(record));
}

static const void *copy_part(char **extra, const void *part, size_t size)
{
	char *copy = *extra;

	if (!part)
		return NULL;
	*extra += aligned(size);
	return memcpy(copy, part, size);
}

void ks_record_copy(struct ks_record *copy, const struct ks_record *record, void *extra)
{
	char *next = extra;

	*copy = *record;
	copy->payload = copy_part(&next, record->payload, record->size);
	copy->callchain = copy_part(&next, record->callchain, ks_callchain_size(record->callchain));
	copy->detail_size = copy_part(&next, record->detail_size, detail_size(record));
}

struct ks_batch *ks_batch_create(void)
{
	struct ks_batch *batch = malloc(sizeof(*batch));

	/* Clearing the records too would touch megabytes that a small trace never needs. */
	return batch ? memset(batch, 0, offsetof(struct ks_batch, records)) : NULL;
}

void ks_batch_destroy(struct ks_batch *batch)
{
	if (batch)
		ks_arena_deinit(&batch->arena);
	free(batch);
}

void ks_batch_clear(struct ks_batch *batch)
{
	batch->count = 0;
	batch->progress = -1;
	batch->has_gaps = false;
	ks_arena_reset(&batch->arena);
}

struct ks_error *ks_batch_add_copy(struct ks_batch *batch, const struct ks_record *record)
{
	void *extra = ks_arena_alloc(&batch->arena, ks_record_extra_size(record));

	KS_TRY_ALLOC(extra);
	ks_record_copy(ks_batch_add(batch), record, extra);
	batch->has_gaps |= record->kind == KS_RECORD_GAP;
	return NULL;
}

struct ks_error *ks_batch_add_gap(struct ks_batch *batch, const struct ks_record *next,
				  int64_t count, uint64_t since)
{
	struct ks_gap gap = { .size = sizeof(gap), .count = count, .since = since };
	struct ks_record record = {
		.kind = KS_RECORD_GAP,
		.ts = next->ts,
		.key = next->key,
		.comm = next->comm,
		.gap = &gap,
		.cpu = next->cpu,
		.pid = next->pid,
		.tid = next->tid,
		.instance = next->instance,
	};

	return ks_batch_add_copy(batch, &record);
}
