/* One stream file: packets of events in time order. metadata.c describes their layout. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/model/catalog.h"

#define KS_CTF_STREAM_PREFIX "perf_stream_"
#define KS_CTF_MAGIC 0xc1fc1fc1

enum ks_ctf_stream_class {
	KS_CTF_WITH_CPU,
	KS_CTF_WITHOUT_CPU,
};

/* Packets name their input and their instance only where there is a choice. */
static inline bool ks_ctf_names_inputs(const struct ks_catalog *catalog)
{
	return catalog->inputs.count > 1;
}

static inline bool ks_ctf_names_instances(const struct ks_catalog *catalog)
{
	return catalog->instances.count > catalog->inputs.count;
}

/* Set the first four members and zero the rest. */
struct ks_ctf_stream {
	const struct ks_catalog *catalog;
	const struct ks_instance *instance;
	int32_t cpu;
	int directory;

	unsigned restarts;
	bool has_file;
	uint64_t first_time; /* of the open packet */
	uint64_t last_time;
	uint64_t discarded;
	struct ks_buffer packet; /* empty if none is open */
};

/* Appends an event's header to the packet; the caller appends its members. */
void ks_ctf_stream_begin_event(struct ks_ctf_stream *stream, uint32_t class_id, uint64_t time);

/* For the stream's next event: the hardware prefetcher cannot track hundreds of streams. */
KS_ALWAYS_INLINE void ks_ctf_stream_prefetch(const struct ks_ctf_stream *stream)
{
	if (stream->packet.size + 2 * KS_CACHE_LINE_SIZE >= stream->packet.capacity)
		return;
	__builtin_prefetch(stream->packet.data + stream->packet.size + KS_CACHE_LINE_SIZE, 1);
	__builtin_prefetch(stream->packet.data + stream->packet.size + 2 * KS_CACHE_LINE_SIZE, 1);
}

/* `count` events were lost between the stream's last event and `time`. */
struct ks_error *ks_ctf_stream_add_gap(struct ks_ctf_stream *stream, uint64_t count, uint64_t time);

/* Writes the open packet, if any. No file stays open, as there may be thousands. */
struct ks_error *ks_ctf_stream_flush(struct ks_ctf_stream *stream);

/* Continues in a new file, in which time may restart. */
struct ks_error *ks_ctf_stream_restart(struct ks_ctf_stream *stream);

/* Appends to the file `name` in `directory`, and creates it if necessary. */
struct ks_error *ks_ctf_append_to_file(int directory, const char *name, struct ks_buffer *content);
