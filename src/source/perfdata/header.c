/* The header of a perf.data file or pipe, and the sections that it points to. */
#include <inttypes.h>

#include "source/perfdata/recording.h"

#define MAGIC 0x32454c4946524550ULL /* "PERFILE2" */
#define FEATURELESS_HEADER_SIZE 72
#define HEADER_SIZE 104
#define SECTION_SIZE 16

struct section {
	uint64_t offset;
	uint64_t size;
};

struct file_header {
	uint64_t attr_size; /* with the section of its ids */
	struct section attrs;
	struct section data;
	uint8_t features[FEATURES / 8];
};

static struct section read_section(struct ks_cursor *cursor)
{
	uint64_t offset = ks_cursor_number(cursor, 8);

	return (struct section){ offset, ks_cursor_number(cursor, 8) };
}

/* The cursor has failed if the section does not lie within the file. */
static struct ks_cursor open_section(const struct ks_perf_recording *recording, uint64_t file_size,
				     struct section section)
{
	struct ks_cursor rest =
		ks_cursor_on_file(recording->fd, section.offset, file_size, recording->swap);

	return ks_cursor_slice(&rest, section.size);
}

static struct ks_error *read_attrs(struct ks_perf_recording *recording, uint64_t file_size,
				   const struct file_header *header)
{
	struct ks_cursor list = open_section(recording, file_size, header->attrs);
	uint64_t id_bytes = 0;

	if (header->attr_size <= SECTION_SIZE || header->attrs.size % header->attr_size)
		return ks_error_input("its header gives an impossible size for events' attributes");
	while (ks_cursor_left(&list)) {
		struct ks_cursor attr = ks_cursor_slice(&list, header->attr_size - SECTION_SIZE);
		struct section ids = read_section(&list);

		KS_TRY(ks_perf_attrs_add(&recording->attrs, attr,
					 open_section(recording, file_size, ids),
					 &recording->catalog->arena));
		if ((id_bytes += ids.size) > file_size)
			return ks_error_input("its events' lists of ids overlap");
	}
	return ks_cursor_check(&list, "the list of events");
}

static bool has_bit(const uint8_t *bitmap, unsigned bit, unsigned word_size, bool swap)
{
	unsigned word_bits = 8 * word_size;

	return ks_load(bitmap + bit / word_bits * word_size, word_size, swap) >> bit % word_bits &
	       1;
}

static struct ks_error *read_features(struct ks_perf_recording *recording, uint64_t file_size,
				      const struct file_header *header)
{
	struct ks_cursor table =
		ks_cursor_on_file(recording->fd, recording->data_end, file_size, recording->swap);
	/* The bitmap is made of the recorder's longs. Every perf writes a host name. */
	bool has_short_words = !has_bit(header->features, FEATURE_HOSTNAME, 8, recording->swap) &&
			       has_bit(header->features, FEATURE_HOSTNAME, 4, recording->swap);
	unsigned bad_entries = 0;

	for (unsigned feature = 0; feature < FEATURES; feature++) {
		uint64_t position = table.position;
		struct section section;

		if (!has_bit(header->features, feature, has_short_words ? 4 : 8, recording->swap))
			continue;
		section = read_section(&table);
		if (table.failed)
			break;
		if (section.offset >= recording->data_start)
			KS_TRY(ks_perf_read_feature(recording, feature,
						    open_section(recording, file_size, section)));
		else if (!bad_entries++)
			ks_perf_note(recording, KS_NOTE_DAMAGE,
				     "the table of feature sections has an impossible entry "
				     "at byte %" PRIu64,
				     position);
	}
	return ks_notes_absorb(&recording->catalog->notes, recording->input->path,
			       ks_cursor_check(&table, "the table of feature sections"));
}

static struct ks_error *read_file_header(struct ks_perf_recording *recording, uint64_t file_size,
					 uint64_t header_size)
{
	struct ks_cursor cursor =
		ks_cursor_on_file(recording->fd, PIPE_HEADER_SIZE, file_size, recording->swap);
	struct file_header header = { .attr_size = ks_cursor_number(&cursor, 8) };

	if (header_size != FEATURELESS_HEADER_SIZE && header_size < HEADER_SIZE)
		return ks_error_input("its header has the impossible size %" PRIu64, header_size);
	header.attrs = read_section(&cursor);
	header.data = read_section(&cursor);
	ks_cursor_skip(&cursor, SECTION_SIZE);
	if (header_size >= HEADER_SIZE)
		ks_cursor_read(&cursor, header.features, sizeof(header.features));
	KS_TRY(ks_cursor_check(&cursor, "the header"));
	KS_TRY(read_attrs(recording, file_size, &header));
	if (header.data.offset < cursor.position || header.data.offset > file_size)
		return ks_error_input("its data section begins at byte %" PRIu64 " of %" PRIu64,
				      header.data.offset, file_size);
	recording->data_start = recording->data_section_start = header.data.offset;
	recording->data_end = file_size;
	if (header.data.size && header.data.size <= file_size - header.data.offset) {
		recording->data_end = header.data.offset + header.data.size;
		return read_features(recording, file_size, &header);
	}
	ks_perf_note(recording, KS_NOTE_DAMAGE,
		     "%s at byte %" PRIu64
		     ", so event formats, event names and build ids are missing",
		     header.data.size ? "it is truncated" : "perf never finished it: it ends",
		     file_size);
	return NULL;
}

struct ks_error *ks_perf_read_header(struct ks_perf_recording *recording, uint64_t file_size,
				     struct ks_perf_read_buffer *buffer)
{
	uint64_t header_size;

	KS_TRY(ks_perf_read_buffer_require(buffer, PIPE_HEADER_SIZE));
	if (buffer->window.size < PIPE_HEADER_SIZE)
		return ks_error_input("the header is truncated at byte %zu", buffer->window.size);
	recording->swap = ks_load64(buffer->window.data, false) != MAGIC;
	if (ks_load64(buffer->window.data, recording->swap) != MAGIC)
		return ks_error_input("only version 2 of perf.data can be read");
	recording->input->big_endian = recording->swap != KS_HOST_IS_BIG_ENDIAN;
	header_size = ks_load64(buffer->window.data + 8, recording->swap);
	if (header_size == PIPE_HEADER_SIZE) {
		recording->has_pipe_format = true;
		recording->data_end = file_size;
		ks_perf_read_buffer_consume(buffer, PIPE_HEADER_SIZE);
		return NULL;
	}
	if (recording->is_pipe)
		return ks_error_input("only the output of `perf record -o -` can be streamed");
	KS_TRY(read_file_header(recording, file_size, header_size));
	ks_perf_read_buffer_deinit(buffer);
	return ks_perf_read_buffer_init(buffer, recording->fd, false, recording->data_start,
					recording->data_end, (struct ks_bytes){ 0 });
}
