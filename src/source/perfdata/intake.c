#include "source/perfdata/intake.h"

#include <inttypes.h>
#include <stdio.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "source/perfdata/disguise.h"

/*
 * perf now and then writes a record later than its rounds promise. In a file, where nobody waits,
 * rounds are joined to at least this size, which puts those records in their place too.
 */
#define LEAST_ROUND_IN_FILE (8 << 20)

struct ks_error *ks_perf_intake_init(struct ks_perf_intake *intake,
				     struct ks_perf_recording *recording,
				     const struct ks_perf_selection *selection,
				     struct ks_perf_order *order)
{
	const struct ks_perf_attr *first = recording->attrs.list.items[0];

	intake->recording = recording;
	intake->selection = selection;
	intake->order = order;
	intake->lends_times = first->in_sample.time && !first->in_trailer.time;
	intake->copies_records = recording->is_pipe || intake->lends_times;
	if (!recording->is_pipe)
		return ks_perf_feed_init(&intake->input.feed, recording->fd, false,
					 recording->data_start, recording->data_end,
					 (struct ks_bytes){ 0 });
	if (atomic_exchange(&recording->source.is_spent, true))
		return ks_error_usage("%s is a pipe and can be read only once; save it to a file",
				      recording->input->path);
	intake->input.feed = recording->pipe;
	recording->pipe.buffer = NULL;
	return NULL;
}

void ks_perf_intake_deinit(struct ks_perf_intake *intake)
{
	ks_perf_feed_deinit(&intake->input.feed);
	ks_perf_feed_deinit(&intake->unpacked.feed);
	ZSTD_freeDCtx(intake->zstd);
}

void ks_perf_intake_note(const struct ks_perf_intake *intake, uint64_t position,
			 const char *problem)
{
	ks_perf_note(intake->recording, KS_NOTE_DAMAGE, "the record at byte %" PRIu64 "%s %s",
		     position, intake->zstd ? " (with unpacked bytes counted in)" : "", problem);
}

static uint64_t position_in(const struct ks_perf_intake *intake, const struct ks_perf_lane *lane)
{
	if (lane == &intake->unpacked)
		return intake->packed_position + lane->feed.position;
	return ks_perf_intake_position(intake);
}

/* Puts a mark among the records, which becomes a gap. */
static struct ks_error *mark_damage(struct ks_perf_intake *intake, uint64_t position)
{
	uint32_t mark[2] = { intake->selection->swap ? __builtin_bswap32(RECORD_DAMAGE)
						     : RECORD_DAMAGE };
	struct ks_perf_entry entry = { .time = intake->last_time,
				       .position = position,
				       .cpu = intake->last_cpu,
				       .size = sizeof(mark) };

	return ks_perf_order_add_copy(intake->order, &entry, (const uint8_t *)mark);
}

static bool is_sound(struct record_header header)
{
	if (header.size < RECORD_HEADER_SIZE || !header.type || header.type >= RECORD_TYPES)
		return false;
	return header.type >= RECORD_FIRST_OF_TOOL || header.size % 8 == 0;
}

static bool is_known(uint32_t type)
{
	return type <= RECORD_LAST_OF_KERNEL ||
	       (type >= RECORD_FIRST_OF_TOOL && type <= RECORD_LAST_OF_TOOL);
}

/* Whether the kernel wrote a record here, and another follows. All that can be had is at hand. */
static bool looks_like_records(const struct ks_perf_intake *intake, struct ks_bytes bytes)
{
	const struct ks_perf_selection *selection = intake->selection;
	struct record_header header = record_header_at(bytes.data, selection->swap);
	struct ks_perf_entry entry;

	if (!is_sound(header) || header.type > RECORD_LAST_OF_KERNEL || header.size > bytes.size ||
	    ks_perf_examine(selection, bytes.data, header, &entry) > KS_PERF_UNWANTED)
		return false;
	if (bytes.size - header.size < RECORD_HEADER_SIZE)
		return bytes.size == header.size;
	header = record_header_at(bytes.data + header.size, selection->swap);
	return is_sound(header) && is_known(header.type);
}

static void report_skipped_bytes(struct ks_perf_intake *intake, struct ks_perf_lane *lane)
{
	char problem[80];

	snprintf(problem, sizeof(problem),
		 "has an impossible type or size; %" PRIu64 " bytes were skipped",
		 position_in(intake, lane) - lane->astray_since);
	ks_perf_intake_note(intake, lane->astray_since, problem);
	lane->is_astray = false;
}

static void find_next_record(struct ks_perf_intake *intake, struct ks_perf_lane *lane)
{
	struct ks_perf_feed *feed = &lane->feed;
	size_t needed = (feed->has_ended ? 0 : MAX_RECORD_SIZE) + RECORD_HEADER_SIZE;

	for (; feed->window.size >= needed; ks_perf_feed_consume(feed, 1)) {
		if (looks_like_records(intake, feed->window)) {
			report_skipped_bytes(intake, lane);
			return;
		}
	}
	if (feed->has_ended) {
		ks_perf_feed_consume(feed, feed->window.size);
		report_skipped_bytes(intake, lane);
	}
}

static struct ks_error *go_astray(struct ks_perf_intake *intake, struct ks_perf_lane *lane)
{
	lane->is_astray = true;
	lane->astray_since = position_in(intake, lane);
	ks_perf_feed_consume(&lane->feed, 1);
	return mark_damage(intake, lane->astray_since);
}

static void end_round(struct ks_perf_intake *intake)
{
	uint64_t position = ks_perf_intake_position(intake);

	if (!intake->recording->is_pipe && position - intake->round_position < LEAST_ROUND_IN_FILE)
		return;
	intake->complete_until = intake->round_time;
	intake->round_time = intake->latest_time;
	intake->round_position = position;
}

static struct ks_error *begin_unpacking(struct ks_perf_intake *intake, const uint8_t *record,
					struct record_header header)
{
	struct ks_cursor body = ks_cursor_on_memory(record, header.size, intake->selection->swap);

	if (!intake->zstd) {
		KS_TRY(ks_perf_feed_init(&intake->unpacked.feed, -1, true, 0, 0,
					 (struct ks_bytes){ 0 }));
		KS_TRY_ALLOC(intake->zstd = ZSTD_createDCtx());
		intake->copies_records = true;
	}
	ks_cursor_skip(&body, RECORD_HEADER_SIZE);
	/* The second generation is padded, and so says how much of it is data. */
	if (header.type == RECORD_COMPRESSED2)
		body = ks_cursor_slice(&body, ks_cursor_number(&body, 8));
	if (body.failed)
		return ks_error_input("is shorter than its compressed data");
	intake->packed = (struct ks_bytes){ record + body.position, ks_cursor_left(&body) };
	intake->packed_position = intake->input.feed.position;
	intake->is_unpacking = !intake->cannot_unpack;
	return NULL;
}

static struct ks_error *skip_payload(struct ks_perf_intake *intake, struct ks_perf_lane *lane,
				     struct record_header header, size_t width)
{
	if (header.size < RECORD_HEADER_SIZE + width)
		return ks_error_input("is too short");
	lane->bytes_to_skip = ks_load(lane->feed.window.data + RECORD_HEADER_SIZE, width,
				      intake->selection->swap);
	return ks_perf_order_end_run(intake->order);
}

/* Acts on the records that concern the stream itself. A KS_ERROR_INPUT says what is wrong. */
static struct ks_error *obey(struct ks_perf_intake *intake, struct ks_perf_lane *lane,
			     struct record_header header)
{
	struct ks_perf_recording *recording = intake->recording;
	struct ks_bytes record = { lane->feed.window.data, header.size };

	switch (header.type) {
	case RECORD_FINISHED_ROUND:
		end_round(intake);
		return NULL;
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		if (lane == &intake->unpacked)
			return ks_error_input("is compressed twice");
		return begin_unpacking(intake, record.data, header);
	case RECORD_AUXTRACE:
		ks_perf_note_hardware_trace(recording);
		return skip_payload(intake, lane, header, 8);
	case RECORD_TRACING_DATA:
		return skip_payload(intake, lane, header, 4);
	case RECORD_BUILD_ID:
		return ks_error_wrap(
			ks_perf_images_add_build_id(&recording->images, record, recording->swap),
			"is damaged");
	default:
		if (!is_known(header.type))
			ks_perf_note(recording, KS_NOTE_WARNING,
				     "records of the unknown type %u were skipped", header.type);
		return NULL;
	}
}

static inline struct ks_error *keep(struct ks_perf_intake *intake, struct ks_perf_entry *entry,
				    const uint8_t *record)
{
	if (KS_UNLIKELY(intake->lends_times && !entry->time)) {
		entry->time = intake->last_time;
		entry->cpu = intake->last_cpu;
	}
	intake->last_time = entry->time;
	intake->last_cpu = entry->cpu;
	intake->latest_time = KS_MAX(intake->latest_time, entry->time);
	if (intake->copies_records)
		return ks_perf_order_add_copy(intake->order, entry, record);
	return ks_perf_order_add_in_file(intake->order, entry);
}

static struct ks_error *take_record(struct ks_perf_intake *intake, struct ks_perf_lane *lane,
				    struct record_header header)
{
	struct ks_perf_entry entry;
	const uint8_t *record = lane->feed.window.data;
	enum ks_perf_verdict verdict = ks_perf_examine(intake->selection, record, header, &entry);
	struct ks_error *error;

	entry.position = position_in(intake, lane);
	if (verdict == KS_PERF_KEEP)
		return keep(intake, &entry, record);
	if (verdict == KS_PERF_UNWANTED)
		error = obey(intake, lane, header);
	else if (verdict == KS_PERF_TOO_SHORT)
		error = ks_error_input("is too short");
	else
		error = ks_error_input("belongs to no event that the header describes");
	if (!error || error->kind != KS_ERROR_INPUT)
		return error;
	ks_perf_intake_note(intake, entry.position, error->message);
	ks_error_destroy(error);
	return mark_damage(intake, entry.position);
}

/* Nearly all of a file is intact samples, which this loop takes with the least work. */
static struct ks_error *take_samples(struct ks_perf_intake *intake, struct ks_perf_lane *lane)
{
	const struct ks_perf_selection *selection = intake->selection;
	struct ks_bytes window = lane->feed.window;
	uint64_t position = position_in(intake, lane);
	size_t offset = 0;

	while (window.size - offset >= RECORD_HEADER_SIZE) {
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
			KS_TRY(keep(intake, &entry, record));
		else if (verdict != KS_PERF_UNWANTED)
			break;
		offset += header.size;
	}
	ks_perf_feed_consume(&lane->feed, offset);
	return NULL;
}

/* Goes on until the window holds no whole record, or a compressed one has to be unpacked. */
static struct ks_error *walk(struct ks_perf_intake *intake, struct ks_perf_lane *lane)
{
	struct ks_perf_feed *feed = &lane->feed;

	while (lane == &intake->unpacked || !intake->is_unpacking) {
		struct record_header header;

		lane->bytes_to_skip -= ks_perf_feed_skip(feed, lane->bytes_to_skip);
		if (lane->is_astray)
			find_next_record(intake, lane);
		if (lane->bytes_to_skip || lane->is_astray)
			break;
		KS_TRY(take_samples(intake, lane));
		if (feed->window.size < RECORD_HEADER_SIZE)
			break;
		header = record_header_at(feed->window.data, intake->selection->swap);
		if (!is_sound(header)) {
			KS_TRY(go_astray(intake, lane));
			continue;
		}
		if (header.size > feed->window.size)
			break;
		if (header.type != RECORD_SAMPLE &&
		    ks_perf_hides_sample(intake->selection, feed->window.data, header,
					 intake->last_time)) {
			KS_TRY(go_astray(intake, lane));
			continue;
		}
		KS_TRY(take_record(intake, lane, header));
		ks_perf_feed_consume(feed, header.size);
	}
	return NULL;
}

/* The compressed records are one stream, and a record within it may span two of them. */
static struct ks_error *unpack_some(struct ks_perf_intake *intake)
{
	struct ks_perf_feed *feed = &intake->unpacked.feed;
	ZSTD_inBuffer from = { intake->packed.data, intake->packed.size, 0 };
	ZSTD_outBuffer to = { 0 };
	size_t status;

	to.dst = ks_perf_feed_make_room(feed, &to.size);
	status = ZSTD_decompressStream(intake->zstd, &to, &from);
	KS_TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
	intake->packed = (struct ks_bytes){ intake->packed.data + from.pos, from.size - from.pos };
	intake->is_unpacking = intake->packed.size || to.pos == to.size;
	feed->window.size += to.pos;
	KS_TRY(walk(intake, &intake->unpacked));
	if (!ZSTD_isError(status))
		return NULL;
	ks_perf_note(intake->recording, KS_NOTE_DAMAGE,
		     "the compressed records from byte %" PRIu64 " on cannot be unpacked: %s",
		     intake->packed_position, ZSTD_getErrorName(status));
	intake->is_unpacking = false;
	intake->cannot_unpack = true;
	return mark_damage(intake, position_in(intake, &intake->unpacked));
}

static void note_cut(struct ks_perf_intake *intake, const struct ks_perf_lane *lane)
{
	if (lane->feed.window.size || lane->bytes_to_skip)
		ks_perf_intake_note(intake, position_in(intake, lane), "is cut off");
}

static struct ks_error *finish(struct ks_perf_intake *intake)
{
	note_cut(intake, &intake->input);
	if (intake->zstd) {
		intake->unpacked.feed.has_ended = true;
		KS_TRY(walk(intake, &intake->unpacked));
		if (!intake->cannot_unpack)
			note_cut(intake, &intake->unpacked);
	}
	intake->complete_until = UINT64_MAX;
	intake->has_ended = true;
	return NULL;
}

struct ks_error *ks_perf_intake_step(struct ks_perf_intake *intake, int milliseconds, bool *is_idle)
{
	struct ks_perf_feed *feed = &intake->input.feed;
	size_t size_before = feed->window.size;

	*is_idle = false;
	if (intake->is_unpacking)
		return unpack_some(intake);
	if (intake->is_starved) {
		KS_TRY(ks_perf_feed_fill(feed, milliseconds));
		*is_idle = feed->window.size == size_before && !feed->has_ended;
	}
	KS_TRY(walk(intake, &intake->input));
	intake->is_starved = !intake->is_unpacking;
	return intake->is_starved && feed->has_ended ? finish(intake) : NULL;
}
