/* Distributes a trace's records over CTF streams. */
#include "kstrace/base/text.h"
#include "kstrace/sink/ctf.h"
#include "sink/ctf/metadata.h"
#include "sink/ctf/packets.h"
#include "sink/unrecorded_flags.h"

#define METADATA_NAME "metadata"
#define PACKET_SIZE (256 << 10)
#define PACKET_BUDGET (8 << 20) /* for the open packets of all streams */
#define MAX_RESTARTS 64

struct writer {
	struct ks_trace *trace;
	int directory;
	uint64_t time_limit; /* readers count in signed nanoseconds */
	unsigned restarts;
	struct ks_arena arena;
	struct ks_table classes;
	struct ks_buffer class_descriptions;
	struct ks_table streams;
	size_t packet_size;
};

static void writer_deinit(struct writer *writer)
{
	for (size_t i = 0; i < writer->streams.capacity; i++) {
		struct ks_ctf_stream *stream = writer->streams.slots[i].value;

		if (stream)
			ks_buffer_deinit(&stream->packet);
	}
	ks_table_deinit(&writer->streams);
	ks_table_deinit(&writer->classes);
	ks_buffer_deinit(&writer->class_descriptions);
	ks_arena_deinit(&writer->arena);
}

static struct ks_error *find_stream(struct writer *writer, const struct ks_record *record,
				    struct ks_ctf_stream **stream)
{
	const struct ks_catalog *catalog = &writer->trace->catalog;
	uint64_t key = (uint64_t)record->instance << 32 | (uint32_t)record->cpu;

	*stream = ks_table_find(&writer->streams, key);
	if (*stream)
		return NULL;
	KS_TRY_ALLOC(*stream = ks_arena_alloc(&writer->arena, sizeof(**stream)));
	**stream = (struct ks_ctf_stream){ .catalog = catalog,
					   .instance = catalog->instances.items[record->instance],
					   .cpu = record->cpu,
					   .directory = writer->directory };
	KS_TRY_ALLOC(ks_table_set(&writer->streams, key, *stream));
	writer->packet_size = KS_MIN(PACKET_SIZE, PACKET_BUDGET / writer->streams.count);
	return NULL;
}

static struct ks_error *find_class(struct writer *writer, const struct ks_record *record,
				   struct ks_ctf_class **class)
{
	uint64_t key = (uint64_t)record->type->index << 32 | (uint64_t)record->kind << 1 |
		       (record->cpu == KS_NO_CPU);

	*class = ks_table_find(&writer->classes, key);
	if (*class)
		return NULL;
	KS_TRY(ks_ctf_class_create(record, writer->trace->max_stack, &writer->arena, class));
	(*class)->id = (uint32_t)writer->classes.count;
	KS_TRY_ALLOC(ks_table_set(&writer->classes, key, *class));
	ks_ctf_describe_class(*class, &writer->class_descriptions);
	return ks_buffer_check(&writer->class_descriptions);
}

/* Readers refuse a whole trace if a stream's time goes backwards or overflows. */
static struct ks_error *make_time_valid(struct writer *writer, struct ks_ctf_stream *stream,
					uint64_t *time)
{
	if (*time >= stream->last_time && *time <= writer->time_limit)
		return NULL;
	if (*time < stream->last_time && writer->restarts < MAX_RESTARTS) {
		writer->restarts++;
		return ks_ctf_stream_restart(stream);
	}
	ks_notes_add(&writer->trace->catalog.notes, KS_NOTE_WARNING,
		     "some timestamps are out of order or too large for CTF; "
		     "those events get the time of the previous event");
	*time = stream->last_time;
	return NULL;
}

static struct ks_error *write_record(struct writer *writer, const struct ks_record *record)
{
	uint64_t time = record->ts;
	struct ks_ctf_stream *stream;
	struct ks_ctf_class *class;

	KS_TRY(find_stream(writer, record, &stream));
	KS_TRY(make_time_valid(writer, stream, &time));
	/* CTF cannot express an unknown count, and at least one event was lost. */
	if (record->kind == KS_RECORD_GAP)
		return ks_ctf_stream_add_gap(stream, (uint64_t)KS_MAX(record->gap->count, 1), time);
	KS_TRY(find_class(writer, record, &class));
	ks_ctf_stream_begin_event(stream, class->id, time);
	ks_ctf_class_encode(class, record, &stream->packet);
	if (stream->packet.size < writer->packet_size) {
		ks_ctf_stream_prefetch(stream);
		return ks_buffer_check(&stream->packet);
	}
	KS_TRY(ks_ctf_stream_flush(stream));
	if (stream->packet.capacity > 4 * writer->packet_size)
		ks_buffer_deinit(&stream->packet);
	return NULL;
}

static struct ks_error *write_batch(void *writer, const struct ks_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		ks_batch_prefetch(batch, i);
		KS_TRY(write_record(writer, &batch->records[i]));
	}
	return NULL;
}

/* The metadata comes last, when all classes are known and a pipe's headers have all arrived. */
static struct ks_error *finish(struct writer *writer)
{
	KS_AUTOBUFFER head = { 0 };

	for (size_t i = 0; i < writer->streams.capacity; i++)
		if (writer->streams.slots[i].value)
			KS_TRY(ks_ctf_stream_flush(writer->streams.slots[i].value));
	ks_ctf_describe_trace(&writer->trace->catalog, &head);
	KS_TRY(ks_ctf_append_to_file(writer->directory, METADATA_NAME, &head));
	return ks_ctf_append_to_file(writer->directory, METADATA_NAME, &writer->class_descriptions);
}

static uint64_t time_limit_of(const struct ks_input *input)
{
	int64_t offset = input->has_wall_clock ? KS_MAX(input->wall_clock_offset, 0) : 0;

	return (uint64_t)KS_MAX(INT64_MAX - 1 - offset, 0);
}

struct ks_error *ks_write_ctf(struct ks_trace *trace, int directory, struct ks_observer *observer)
{
	KS_CLEANUP(writer_deinit) struct writer writer = { .trace = trace, .directory = directory };
	struct ks_stream_options options = { .want_of_all = KS_WANT_EVERYTHING,
					     .other_kinds = KS_RECORD_BIT(KS_RECORD_STAT),
					     .ignores_comms = true };

	writer.time_limit = time_limit_of(trace->catalog.inputs.items[0]);
	ks_warn_of_writing_unrecorded_flags(trace);
	KS_TRY(ks_stream_run(trace, &options, write_batch, &writer, observer));
	return finish(&writer);
}

bool ks_is_ctf_file(const char *name, struct ks_bytes head)
{
	static const char tracer[] = "tracer_name = \"perf\";";

	if (strcmp(name, METADATA_NAME) == 0)
		return memmem(head.data, head.size, tracer, strlen(tracer));
	if (!ks_text_starts_with(name, KS_CTF_STREAM_PREFIX))
		return false;
	return !head.size || (head.size >= 4 && (ks_load32(head.data, false) == KS_CTF_MAGIC ||
						 ks_load32(head.data, true) == KS_CTF_MAGIC));
}
