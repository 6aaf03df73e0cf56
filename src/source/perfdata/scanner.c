#include "source/perfdata/scanner.h"

#include <inttypes.h>
#include <stdio.h>

#include "source/perfdata/resync.h"
#include "source/perfdata/window.h"

/*
 * perf now and then writes a record later than its rounds promise. In a file, where nobody waits,
 * rounds are joined to at least this size, which puts those records in their place too.
 */
#define LEAST_ROUND_IN_FILE (8 << 20)

struct ks_error *ks_perf_scanner_init(struct ks_perf_scanner *scanner,
				      struct ks_perf_recording *recording,
				      const struct ks_perf_selection *selection,
				      struct ks_perf_order *order)
{
	const struct ks_perf_attr *first = recording->attrs.list.items[0];

	scanner->recording = recording;
	scanner->selection = selection;
	scanner->order = order;
	scanner->survey.survey = recording->survey;
	scanner->inherits_times = first->in_sample.time && !first->in_trailer.time;
	scanner->copies_records =
		recording->is_pipe || scanner->inherits_times || scanner->keeps_file_order;
	if (!recording->is_pipe)
		return ks_perf_read_buffer_init(&scanner->input.buffer, recording->fd, false,
						recording->data_start, recording->data_end,
						(struct ks_bytes){ 0 });
	if (atomic_exchange(&recording->source.is_consumed, true))
		return ks_error_usage("%s is a pipe and can be read only once; save it to a file",
				      recording->input->path);
	scanner->input.buffer = recording->pipe;
	recording->pipe.buffer = NULL;
	return NULL;
}

void ks_perf_scanner_deinit(struct ks_perf_scanner *scanner)
{
	ks_perf_survey_cursor_deinit(&scanner->survey);
	ks_perf_zstd_stream_destroy(scanner->zstd);
	ks_perf_read_buffer_deinit(&scanner->input.buffer);
	ks_perf_read_buffer_deinit(&scanner->decompressed.buffer);
}

void ks_perf_scanner_note(const struct ks_perf_scanner *scanner, uint64_t position,
			  const char *problem)
{
	const struct ks_perf_recording *recording = scanner->recording;
	const struct ks_perf_file *file = ks_perf_file_at(&recording->files, position);

	if (recording->files.list.count > 1 && !scanner->zstd)
		ks_perf_note(recording, KS_NOTE_DAMAGE, "the record at byte %" PRIu64 " of %s %s",
			     position - file->start, file->name, problem);
	else
		ks_perf_note(recording, KS_NOTE_DAMAGE, "the record at byte %" PRIu64 "%s %s",
			     position, scanner->zstd ? " (counting decompressed bytes)" : "",
			     problem);
}

static uint64_t position_in(const struct ks_perf_scanner *scanner,
			    const struct ks_perf_byte_stream *stream)
{
	if (stream == &scanner->decompressed)
		return scanner->compressed_position + stream->buffer.position;
	return ks_perf_scanner_position(scanner);
}

/* Puts a mark among the records, which becomes a gap. */
static struct ks_error *mark_damage(struct ks_perf_scanner *scanner, uint64_t position)
{
	uint32_t mark[2] = { scanner->selection->swap ? __builtin_bswap32(RECORD_DAMAGE)
						      : RECORD_DAMAGE };
	struct ks_perf_entry entry = { .time = scanner->last_time,
				       .position = position,
				       .cpu = scanner->last_cpu,
				       .size = sizeof(mark) };

	return ks_perf_order_add_copy(scanner->order, &entry, (const uint8_t *)mark);
}

static void report_skipped_bytes(struct ks_perf_scanner *scanner,
				 struct ks_perf_byte_stream *stream)
{
	char problem[80];

	snprintf(problem, sizeof(problem),
		 "has an impossible type or size; %" PRIu64 " bytes were skipped",
		 position_in(scanner, stream) - stream->resync_start);
	ks_perf_scanner_note(scanner, stream->resync_start, problem);
	stream->is_resyncing = false;
}

static struct ks_error *begin_resync(struct ks_perf_scanner *scanner,
				     struct ks_perf_byte_stream *stream)
{
	stream->is_resyncing = true;
	stream->resync_start = position_in(scanner, stream);
	ks_perf_read_buffer_consume(&stream->buffer, 1);
	return mark_damage(scanner, stream->resync_start);
}

static void end_round(struct ks_perf_scanner *scanner)
{
	uint64_t position = ks_perf_scanner_position(scanner);

	/* A round in one file says nothing about the others. */
	if (scanner->recording->files.list.count > 1)
		return;
	if (!scanner->recording->is_pipe &&
	    position - scanner->round_position < LEAST_ROUND_IN_FILE)
		return;
	scanner->complete_until = scanner->round_time;
	scanner->round_time = scanner->latest_time;
	scanner->round_position = position;
}

static struct ks_error *begin_decompressing(struct ks_perf_scanner *scanner)
{
	if (!scanner->zstd) {
		KS_TRY(ks_perf_read_buffer_init(&scanner->decompressed.buffer, -1, true, 0, 0,
						(struct ks_bytes){ 0 }));
		KS_TRY(ks_perf_zstd_stream_create(scanner->workers, scanner->selection->swap,
						  &scanner->zstd));
		scanner->copies_records = true;
	}
	if (!ks_perf_zstd_stream_begin_record(scanner->zstd, scanner->input.buffer.window))
		return ks_error_input("is shorter than its compressed data");
	scanner->compressed_position = scanner->input.buffer.position;
	scanner->is_decompressing = !scanner->cannot_decompress;
	return NULL;
}

static struct ks_error *skip_payload(struct ks_perf_scanner *scanner,
				     struct ks_perf_byte_stream *stream,
				     struct record_header header, size_t width)
{
	if (header.size < RECORD_HEADER_SIZE + width)
		return ks_error_input("is too short");
	stream->bytes_to_skip = ks_load(stream->buffer.window.data + RECORD_HEADER_SIZE, width,
					scanner->selection->swap);
	return ks_perf_order_end_run(scanner->order);
}

/* Acts on the records that concern the stream itself. A KS_ERROR_INPUT says what is wrong. */
static struct ks_error *take_stream_record(struct ks_perf_scanner *scanner,
					   struct ks_perf_byte_stream *stream,
					   struct record_header header)
{
	struct ks_perf_recording *recording = scanner->recording;
	struct ks_bytes record = { stream->buffer.window.data, header.size };

	switch (header.type) {
	case RECORD_FINISHED_ROUND:
		end_round(scanner);
		return NULL;
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		if (stream == &scanner->decompressed)
			return ks_error_input("is compressed twice");
		return begin_decompressing(scanner);
	case RECORD_AUXTRACE:
		ks_perf_note_hardware_trace(recording);
		return skip_payload(scanner, stream, header, 8);
	case RECORD_TRACING_DATA:
		return skip_payload(scanner, stream, header, 4);
	case RECORD_BUILD_ID:
		return ks_error_wrap(
			ks_perf_dsos_add_build_id(&recording->dsos, record, recording->swap),
			"is damaged");
	default:
		if (!is_known_type(header.type))
			ks_perf_note(recording, KS_NOTE_WARNING,
				     "records of the unknown type %u were skipped", header.type);
		return NULL;
	}
}

static inline void follow_time(struct ks_perf_scanner *scanner, const struct ks_perf_entry *entry)
{
	scanner->last_time = entry->time;
	scanner->last_cpu = entry->cpu;
	scanner->latest_time = KS_MAX(scanner->latest_time, entry->time);
}

static inline struct ks_error *keep(struct ks_perf_scanner *scanner, struct ks_perf_entry *entry,
				    const uint8_t *record)
{
	if (KS_UNLIKELY(scanner->inherits_times && !entry->time)) {
		entry->time = scanner->last_time;
		entry->cpu = scanner->last_cpu;
	}
	follow_time(scanner, entry);
	if (!scanner->copies_records)
		return ks_perf_order_add_in_file(scanner->order, entry);
	if (scanner->keeps_file_order)
		entry->time = scanner->last_time = 0;
	return ks_perf_order_add_copy(scanner->order, entry, record);
}

static inline struct ks_error *skim(struct ks_perf_scanner *scanner, struct ks_perf_entry *sample,
				    const uint8_t *record)
{
	bool is_needed;

	scanner->has_late_samples |= sample->time < scanner->complete_until;
	follow_time(scanner, sample);
	KS_TRY(ks_perf_window_skim(scanner->selection->window, sample, record, &is_needed));
	if (KS_LIKELY(!is_needed))
		return NULL;
	/* A run that is read again from the file keeps only its first record unexamined. */
	if (!scanner->copies_records)
		KS_TRY(ks_perf_order_end_run(scanner->order));
	return keep(scanner, sample, record);
}

static struct ks_error *take_record(struct ks_perf_scanner *scanner,
				    struct ks_perf_byte_stream *stream, struct record_header header)
{
	struct ks_perf_entry entry;
	const uint8_t *record = stream->buffer.window.data;
	enum ks_perf_verdict verdict = ks_perf_examine(scanner->selection, record, header, &entry);
	struct ks_error *error;

	entry.position = position_in(scanner, stream);
	if (verdict == KS_PERF_KEEP)
		return keep(scanner, &entry, record);
	if (verdict == KS_PERF_UNWANTED)
		error = take_stream_record(scanner, stream, header);
	else if (verdict == KS_PERF_TOO_SHORT)
		error = ks_error_input("is too short");
	else
		error = ks_error_input("belongs to no event that the header describes");
	if (!error || error->kind != KS_ERROR_INPUT)
		return error;
	ks_perf_scanner_note(scanner, entry.position, error->message);
	ks_error_destroy(error);
	return mark_damage(scanner, entry.position);
}

/* Nearly all of a file is intact samples, which this loop takes with the least work. */
static struct ks_error *take_samples(struct ks_perf_scanner *scanner,
				     struct ks_perf_byte_stream *stream, uint64_t end)
{
	const struct ks_perf_selection *selection = scanner->selection;
	struct ks_bytes window = stream->buffer.window;
	uint64_t position = position_in(scanner, stream);
	size_t offset = 0;

	while (window.size - offset >= RECORD_HEADER_SIZE && position + offset < end) {
		const uint8_t *record = window.data + offset;
		struct record_header header = record_header_at(record, selection->swap);
		enum ks_perf_verdict verdict;
		struct ks_perf_entry entry;

		if (header.type != RECORD_SAMPLE || header.size > window.size - offset ||
		    header.size % 8)
			break;
		verdict = ks_perf_examine_sample(selection, record, header.size, &entry);
		entry.position = position + offset;
		if (verdict == KS_PERF_KEEP)
			KS_TRY(ks_perf_window_skims(selection->window, &entry)
				       ? skim(scanner, &entry, record)
				       : keep(scanner, &entry, record));
		else if (verdict != KS_PERF_UNWANTED)
			break;
		offset += header.size;
	}
	ks_perf_read_buffer_consume(&stream->buffer, offset);
	return NULL;
}

/* Has the effect of take_samples(). A stretch on the edge of the window is left to that. */
static struct ks_error *take_stretch(struct ks_perf_scanner *scanner,
				     const struct ks_perf_stretch *stretch)
{
	struct ks_perf_wanted_samples wanted =
		ks_perf_stretch_find_wanted(scanner->selection, stretch);

	if (wanted.are_some_skimmed && !wanted.are_all_needless)
		return NULL;
	scanner->input.bytes_to_skip = stretch->end - stretch->start;
	if (!wanted.first)
		return NULL;
	follow_time(scanner, wanted.last);
	if (wanted.are_all_needless) {
		scanner->has_late_samples |= wanted.first->time < scanner->complete_until;
		ks_perf_window_note_skimmed(scanner->selection->window, wanted.last);
		return NULL;
	}
	KS_TRY(ks_perf_order_add_in_file(scanner->order, wanted.first));
	ks_perf_order_extend_run(scanner->order, wanted.last);
	return NULL;
}

/* Takes the samples ahead, or a stretch of them, whose bytes are then to be skipped. */
static struct ks_error *take_samples_ahead(struct ks_perf_scanner *scanner,
					   struct ks_perf_byte_stream *stream)
{
	const struct ks_perf_stretch *stretch;

	while (!scanner->copies_records &&
	       (stretch = ks_perf_survey_find(&scanner->survey, stream->buffer.position))) {
		KS_TRY(take_samples(scanner, stream, stretch->start));
		if (stream->buffer.position != stretch->start)
			return NULL;
		scanner->survey.index++;
		KS_TRY(take_stretch(scanner, stretch));
		if (stream->bytes_to_skip)
			return NULL;
	}
	return take_samples(scanner, stream, UINT64_MAX);
}

/*
 * Goes on until the window holds no whole record, or a compressed one has to be decompressed. In a
 * file it also stops after a round, so that the order does not depend on where windows end.
 */
static struct ks_error *walk(struct ks_perf_scanner *scanner, struct ks_perf_byte_stream *stream)
{
	struct ks_perf_read_buffer *buffer = &stream->buffer;
	uint64_t round_position = scanner->round_position;

	while ((stream == &scanner->decompressed || !scanner->is_decompressing) &&
	       (scanner->copies_records || scanner->round_position == round_position)) {
		struct record_header header;

		stream->bytes_to_skip -= ks_perf_read_buffer_skip(buffer, stream->bytes_to_skip);
		if (stream->is_resyncing && ks_perf_find_next_record(scanner->selection, buffer))
			report_skipped_bytes(scanner, stream);
		if (stream->bytes_to_skip || stream->is_resyncing)
			break;
		KS_TRY(take_samples_ahead(scanner, stream));
		if (stream->bytes_to_skip)
			continue;
		if (buffer->window.size < RECORD_HEADER_SIZE)
			break;
		header = record_header_at(buffer->window.data, scanner->selection->swap);
		if (!is_valid_header(header)) {
			KS_TRY(begin_resync(scanner, stream));
			continue;
		}
		if (header.size > buffer->window.size)
			break;
		if (!is_known_type(header.type) &&
		    ks_perf_precedes_damage(buffer, header, scanner->selection->swap)) {
			KS_TRY(begin_resync(scanner, stream));
			continue;
		}
		KS_TRY(take_record(scanner, stream, header));
		ks_perf_read_buffer_consume(buffer, header.size);
	}
	return NULL;
}

/* The compressed records are one stream, and a record within it may span two of them. */
static struct ks_error *decompress_some(struct ks_perf_scanner *scanner)
{
	KS_AUTO(ks_error) *error = ks_perf_zstd_stream_read(
		scanner->zstd, &scanner->decompressed.buffer, &scanner->is_decompressing);

	if (error && error->kind != KS_ERROR_INPUT)
		return KS_STEAL(error);
	KS_TRY(walk(scanner, &scanner->decompressed));
	if (!error)
		return NULL;
	ks_perf_note(scanner->recording, KS_NOTE_DAMAGE,
		     "the compressed records from byte %" PRIu64 " on cannot be decompressed: %s",
		     scanner->compressed_position, error->message);
	scanner->cannot_decompress = true;
	return mark_damage(scanner, position_in(scanner, &scanner->decompressed));
}

static void note_truncation(struct ks_perf_scanner *scanner,
			    const struct ks_perf_byte_stream *stream)
{
	if (stream->buffer.window.size || stream->bytes_to_skip)
		ks_perf_scanner_note(scanner, position_in(scanner, stream), "is truncated");
}

/* Each file has a zstd stream of its own. */
static struct ks_error *begin_file(struct ks_perf_scanner *scanner, const struct ks_perf_file *file)
{
	struct ks_perf_read_buffer *decompressed = &scanner->decompressed.buffer;

	ks_perf_read_buffer_switch(&scanner->input.buffer, file->fd, file->start, file->end);
	scanner->input.bytes_to_skip = scanner->decompressed.bytes_to_skip = 0;
	scanner->cannot_decompress = false;
	if (scanner->zstd) {
		ks_perf_read_buffer_consume(decompressed, decompressed->window.size);
		decompressed->has_ended = false;
		ks_perf_zstd_stream_reset(scanner->zstd);
	}
	return ks_perf_order_end_run(scanner->order);
}

static struct ks_error *finish_file(struct ks_perf_scanner *scanner)
{
	const struct ks_perf_files *files = &scanner->recording->files;

	note_truncation(scanner, &scanner->input);
	if (scanner->zstd) {
		scanner->decompressed.buffer.has_ended = true;
		KS_TRY(walk(scanner, &scanner->decompressed));
		if (!scanner->cannot_decompress)
			note_truncation(scanner, &scanner->decompressed);
	}
	if (++scanner->file_index < files->list.count)
		return begin_file(scanner, &files->list.items[scanner->file_index]);
	scanner->complete_until = UINT64_MAX;
	scanner->has_ended = true;
	return NULL;
}

struct ks_error *ks_perf_scanner_step(struct ks_perf_scanner *scanner, int milliseconds,
				      bool *is_idle)
{
	struct ks_perf_read_buffer *buffer = &scanner->input.buffer;
	size_t size_before = buffer->window.size;

	*is_idle = false;
	if (scanner->is_decompressing)
		return decompress_some(scanner);
	if (scanner->needs_input) {
		KS_TRY(ks_perf_read_buffer_fill(buffer, milliseconds));
		*is_idle = buffer->window.size == size_before && !buffer->has_ended;
	}
	KS_TRY(walk(scanner, &scanner->input));
	scanner->needs_input = !scanner->is_decompressing;
	return scanner->needs_input && buffer->has_ended ? finish_file(scanner) : NULL;
}
