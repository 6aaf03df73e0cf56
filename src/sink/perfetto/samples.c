#include "sink/perfetto/samples.h"

/* Past this many, all is interned anew, which bounds the memory. */
#define MAX_INTERNED (1 << 18)

struct interning {
	struct ks_sample_writer *writer;
	struct ks_perfetto_samples *samples;
};

void ks_perfetto_samples_deinit(struct ks_perfetto_samples *samples)
{
	ks_table_deinit(&samples->ids);
	ks_table_deinit(&samples->count_by_cpu);
	ks_arena_deinit(&samples->arena);
}

void ks_sample_writer_deinit(struct ks_sample_writer *writer)
{
	ks_buffer_deinit(&writer->interned);
	ks_buffer_deinit(&writer->frame_ids);
}

/* False if it is new: the caller then writes its entry. */
static bool find_id(struct interning self, unsigned kind, const void *identity, size_t size,
		    uint64_t *id)
{
	struct ks_table *ids = &self.samples->ids;
	uint64_t key = ks_hash_bytes(identity, size) + kind;

	*id = (uintptr_t)ks_table_find(ids, key);
	if (*id)
		return true;
	*id = ++self.writer->last_id;
	self.writer->interned.failed |= !ks_table_set(ids, key, (void *)(uintptr_t)*id);
	return false;
}

static size_t begin_entry(struct ks_buffer *out, unsigned kind, uint64_t id)
{
	size_t start = ks_protobuf_begin(out, kind);

	ks_protobuf_integer(out, PF_STRING_ID, id);
	return start;
}

static uint64_t intern_string(struct interning self, unsigned kind, const char *text)
{
	struct ks_buffer *out = &self.writer->interned;
	uint64_t id;

	if (!find_id(self, kind, text, strlen(text), &id)) {
		size_t start = begin_entry(out, kind, id);

		ks_protobuf_string(out, PF_STRING_TEXT, text);
		ks_protobuf_end(out, start);
	}
	return id;
}

static uint64_t intern_mapping(struct interning self, const char *path)
{
	struct ks_buffer *out = &self.writer->interned;
	uint64_t id;

	if (!find_id(self, PF_INTERNED_MAPPING, path, strlen(path), &id)) {
		/* Perfetto puts a slash in front. */
		uint64_t path_id = intern_string(self, PF_INTERNED_PATH, path + (*path == '/'));
		size_t start = begin_entry(out, PF_INTERNED_MAPPING, id);

		ks_protobuf_integer(out, PF_MAPPING_PATH, path_id);
		ks_protobuf_end(out, start);
	}
	return id;
}

static uint64_t intern_frame(struct interning self, struct ks_frame frame)
{
	struct ks_buffer *out = &self.writer->interned;
	const struct ks_symbol *symbol;
	uint64_t function;
	uint64_t mapping;
	uint64_t id;
	size_t start;

	if (find_id(self, PF_INTERNED_FRAME, &frame, sizeof(frame), &id))
		return id;
	symbol = ks_frame_symbol(frame);
	function = intern_string(self, PF_INTERNED_FUNCTION, symbol ? symbol->name : "[unknown]");
	mapping = intern_mapping(self, frame.map ? ks_frame_dso_name(frame, symbol) : "[unknown]");
	start = begin_entry(out, PF_INTERNED_FRAME, id);
	ks_protobuf_integer(out, PF_FRAME_FUNCTION, function);
	ks_protobuf_integer(out, PF_FRAME_MAPPING, mapping);
	ks_protobuf_integer(out, PF_FRAME_ADDRESS, frame.ip - (frame.map ? frame.map->bias : 0));
	ks_protobuf_integer(out, PF_OWN_FRAME_IP, frame.ip);
	if (symbol)
		ks_protobuf_integer(out, PF_OWN_FRAME_OFFSET, ks_frame_offset(frame, symbol));
	if (ks_frame_is_inlined(frame))
		ks_protobuf_integer(out, PF_OWN_FRAME_INLINED, true);
	ks_protobuf_end(out, start);
	return id;
}

static uint64_t intern_callstack(struct interning self, const struct ks_frame *frames, size_t depth)
{
	struct ks_buffer *out = &self.writer->interned;
	struct ks_buffer *frame_ids = &self.writer->frame_ids;
	uint64_t id;
	size_t start;

	if (find_id(self, PF_INTERNED_CALLSTACK, frames, depth * sizeof(*frames), &id))
		return id;
	frame_ids->size = 0;
	while (depth--)
		ks_protobuf_integer(frame_ids, PF_CALLSTACK_FRAME,
				    intern_frame(self, frames[depth]));
	start = begin_entry(out, PF_INTERNED_CALLSTACK, id);
	ks_buffer_append(out, frame_ids->data, frame_ids->size);
	ks_protobuf_end(out, start);
	return id;
}

static void restart(struct interning self, const struct ks_event_type *type)
{
	struct ks_buffer *out = self.writer->out;
	size_t packet = ks_packet_begin(out, KS_SEQUENCE_SAMPLES + type->index);
	size_t defaults;
	size_t sample;
	size_t timebase;

	ks_protobuf_integer(out, PF_PACKET_SEQUENCE_FLAGS, PF_SEQUENCE_STATE_CLEARED);
	defaults = ks_protobuf_begin(out, PF_PACKET_DEFAULTS);
	sample = ks_protobuf_begin(out, PF_DEFAULTS_SAMPLE);
	timebase = ks_protobuf_begin(out, PF_SAMPLE_DEFAULTS_TIMEBASE);
	ks_protobuf_string(out, PF_TIMEBASE_NAME, type->full_name);
	ks_protobuf_end(out, timebase);
	ks_protobuf_end(out, sample);
	ks_protobuf_end(out, defaults);
	ks_protobuf_end(out, packet);
	ks_table_deinit(&self.samples->ids);
	self.samples->has_begun = true;
}

/* Perfetto has no weight for a sample, but a counter for each CPU, which sums the periods. */
static struct ks_error *count(struct ks_perfetto_samples *samples, uint32_t cpu, uint64_t period,
			      uint64_t *total)
{
	uint64_t *sum = ks_table_find(&samples->count_by_cpu, cpu);

	if (!sum) {
		KS_TRY_ALLOC(sum = ks_arena_zalloc(&samples->arena, sizeof(*sum)));
		KS_TRY_ALLOC(ks_table_set(&samples->count_by_cpu, cpu, sum));
	}
	*total = *sum += period;
	return NULL;
}

static void put_own_fields(struct ks_buffer *out, const struct ks_record *record, uint64_t period)
{
	if (record->type->format_text) {
		ks_protobuf_integer(out, PF_OWN_SAMPLE_OF_EVENT, true);
		return;
	}
	ks_protobuf_integer(out, PF_OWN_SAMPLE_PERIOD, period);
	ks_protobuf_bytes(out, PF_OWN_SAMPLE_COMM, record->comm->text, record->comm->size);
	if (record->cpu == KS_NO_CPU)
		ks_protobuf_integer(out, PF_OWN_SAMPLE_NO_CPU, true);
	if (!record->callchain || !record->callchain->depth)
		ks_protobuf_integer(out, PF_OWN_SAMPLE_NO_CALLCHAIN, true);
}

struct ks_error *ks_perfetto_samples_add(struct ks_sample_writer *writer,
					 struct ks_perfetto_samples *samples,
					 const struct ks_record *record, int32_t pid,
					 uint64_t *callstack)
{
	struct interning self = { writer, samples };
	struct ks_buffer *out = writer->out;
	struct ks_sample neutral;
	const struct ks_sample *sample = ks_record_sample(record, &neutral);
	const struct ks_callchain *chain = record->callchain;
	uint32_t cpu = (uint32_t)KS_MAX(record->cpu, 0);
	uint64_t total;
	size_t packet;
	size_t start;

	KS_TRY(count(samples, cpu, sample->period, &total));
	if (!samples->has_begun || samples->ids.count > MAX_INTERNED)
		restart(self, record->type);
	writer->interned.size = 0;
	*callstack = chain && chain->depth ? intern_callstack(self, chain->frames, chain->depth)
					   : intern_callstack(self, &sample->at, 1);
	packet = ks_packet_begin(out, KS_SEQUENCE_SAMPLES + record->type->index);
	ks_protobuf_integer(out, PF_PACKET_TIMESTAMP, record->ts);
	ks_protobuf_integer(out, PF_PACKET_SEQUENCE_FLAGS, PF_SEQUENCE_NEEDS_STATE);
	if (writer->interned.size)
		ks_protobuf_bytes(out, PF_PACKET_INTERNED, writer->interned.data,
				  writer->interned.size);
	start = ks_protobuf_begin(out, PF_PACKET_SAMPLE);
	ks_protobuf_integer(out, PF_SAMPLE_CPU, cpu);
	ks_protobuf_integer(out, PF_SAMPLE_PID, (uint32_t)KS_MAX(pid, 0));
	ks_protobuf_integer(out, PF_SAMPLE_TID, (uint32_t)KS_MAX(record->tid, 0));
	ks_protobuf_integer(out, PF_SAMPLE_CALLSTACK, *callstack);
	ks_protobuf_integer(out, PF_SAMPLE_MODE, sample->cpu_mode);
	ks_protobuf_integer(out, PF_SAMPLE_COUNT, total);
	put_own_fields(out, record, sample->period);
	ks_protobuf_end(out, start);
	ks_protobuf_end(out, packet);
	KS_TRY(ks_buffer_check(&writer->frame_ids));
	return ks_buffer_check(&writer->interned);
}
