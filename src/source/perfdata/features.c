/* The header's optional sections, which perf calls features. */
#include <inttypes.h>

#include "source/perfdata/hiperf.h"
#include "source/perfdata/simpleperf.h"

#define MAX_TEXT 65536
#define MAX_TRACING_DATA (256 << 20)
#define MAX_LOADED_SECTION (1 << 30)

const char *ks_perf_read_text(struct ks_cursor *section, struct ks_arena *arena)
{
	struct ks_cursor text = ks_cursor_slice(section, ks_cursor_number(section, 4));

	return ks_cursor_text(&text, KS_MIN(ks_cursor_left(&text), MAX_TEXT), arena);
}

/* NULL for an empty one. */
static const char *read_text(struct ks_perf_recording *recording, struct ks_cursor *section)
{
	const char *copy = ks_perf_read_text(section, &recording->catalog->arena);

	return *copy ? copy : NULL;
}

struct ks_error *ks_perf_check_tracing_size(uint64_t size)
{
	if (size <= MAX_TRACING_DATA)
		return NULL;
	return ks_error_input("its event formats claim %" PRIu64 " bytes, but the limit is %d MiB",
			      size, MAX_TRACING_DATA >> 20);
}

static struct ks_error *read_tracing_data(struct ks_perf_recording *recording,
					  struct ks_cursor *section)
{
	struct ks_buffer *data = &recording->tracing_data;
	uint64_t size = ks_cursor_left(section);

	KS_TRY(ks_perf_check_tracing_size(size));
	data->size = 0;
	KS_TRY_ALLOC(ks_buffer_reserve(data, size));
	if (ks_cursor_read(section, data->data, size))
		data->size = size;
	return NULL;
}

static struct ks_error *read_build_ids(struct ks_perf_recording *recording,
				       struct ks_cursor *section)
{
	KS_AUTOFREE uint8_t *entry = malloc(MAX_RECORD_SIZE);

	KS_TRY_ALLOC(entry);
	while (ks_cursor_left(section) && ks_cursor_read(section, entry, RECORD_HEADER_SIZE)) {
		size_t size = record_header_at(entry, section->swap).size;

		size = KS_MAX(size, RECORD_HEADER_SIZE);
		if (ks_cursor_read(section, entry + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE))
			KS_TRY(ks_perf_dsos_add_build_id(
				&recording->dsos, (struct ks_bytes){ entry, size }, section->swap));
	}
	return NULL;
}

struct ks_error *ks_perf_set_recorder(struct ks_perf_recording *recording, const char *name,
				      const char *version)
{
	KS_AUTOBUFFER text = { 0 };

	ks_buffer_printf(&text, "%s%s%s", name, version ? " " : "", version ? version : "");
	KS_TRY(ks_buffer_check(&text));
	KS_TRY_ALLOC(recording->input->recorder =
			     ks_arena_string(&recording->catalog->arena, text.data, text.size));
	return NULL;
}

static void read_event_names(struct ks_perf_recording *recording, struct ks_cursor *section)
{
	struct ks_perf_attrs *attrs = &recording->attrs;
	uint64_t count = ks_cursor_number(section, 4);
	uint64_t attr_size = ks_cursor_number(section, 4);

	for (uint64_t i = 0; i < KS_MIN(count, attrs->list.count); i++) {
		struct ks_perf_attr *attr;
		struct ks_cursor ids;
		uint64_t id_count;
		const char *name;

		ks_cursor_skip(section, attr_size);
		id_count = ks_cursor_number(section, 4);
		name = read_text(recording, section);
		ids = ks_cursor_slice(section, 8 * id_count);
		if (section->failed)
			return;
		attr = id_count ? ks_table_find(&attrs->by_id, ks_cursor_number(&ids, 8)) : NULL;
		(attr ? attr : attrs->list.items[i])->name = name;
	}
}

static void read_clock_data(struct ks_input *input, struct ks_cursor *section)
{
	uint64_t version = ks_cursor_number(section, 4);
	uint64_t wall_time;

	ks_cursor_skip(section, 4);
	wall_time = ks_cursor_number(section, 8);
	wall_time -= ks_cursor_number(section, 8);
	if (version == 1 && !section->failed) {
		input->wall_clock_offset = (int64_t)wall_time;
		input->has_wall_clock = true;
	}
}

/* These consist of many small items, so they are read in one go. */
static struct ks_error *read_other_recorders_section(struct ks_perf_recording *recording,
						     uint64_t feature, struct ks_cursor *section)
{
	uint64_t size = ks_cursor_left(section);
	KS_AUTOFREE uint8_t *bytes = NULL;
	struct ks_cursor loaded;

	if (size > MAX_LOADED_SECTION)
		return ks_error_input("a section of the header has %" PRIu64
				      " bytes, but the limit is %d MiB",
				      size, MAX_LOADED_SECTION >> 20);
	KS_TRY_ALLOC(bytes = malloc(size));
	if (!ks_cursor_read(section, bytes, size))
		return NULL;
	loaded = ks_cursor_on_memory(bytes, size, section->swap);
	if (feature == FEATURE_SIMPLEPERF_META_INFO)
		KS_TRY(ks_simpleperf_read_meta_info(recording, &loaded));
	else if (feature == FEATURE_HIPERF_SYMBOLS)
		KS_TRY(ks_hiperf_read_symbols(recording, &loaded));
	else if (feature == FEATURE_HIPERF_STACKS)
		KS_TRY(ks_hiperf_read_stacks(recording, &loaded));
	else
		KS_TRY(ks_simpleperf_read_files(recording, &loaded,
						feature == FEATURE_SIMPLEPERF_FILES2));
	return ks_cursor_check(&loaded, "a section of the header");
}

static struct ks_error *read_content(struct ks_perf_recording *recording, uint64_t feature,
				     struct ks_cursor *section)
{
	struct ks_input *input = recording->input;
	uint64_t cpus;

	switch (feature) {
	case FEATURE_TRACING_DATA:
		return read_tracing_data(recording, section);
	case FEATURE_BUILD_ID:
		return read_build_ids(recording, section);
	case FEATURE_HOSTNAME:
		input->host = read_text(recording, section);
		break;
	case FEATURE_OS_RELEASE:
		input->kernel = read_text(recording, section);
		break;
	case FEATURE_VERSION:
		return ks_perf_set_recorder(recording, "perf", read_text(recording, section));
	case FEATURE_ARCHITECTURE:
		input->architecture = read_text(recording, section);
		break;
	case FEATURE_CPU_COUNT:
		cpus = ks_cursor_number(section, 4);
		input->cpus = cpus <= KS_MAX_CPUS ? (uint32_t)cpus : 0;
		break;
	case FEATURE_EVENT_NAMES:
		read_event_names(recording, section);
		break;
	case FEATURE_SAMPLE_TIMES:
		recording->sample_times.first = ks_cursor_number(section, 8);
		recording->sample_times.last = ks_cursor_number(section, 8);
		break;
	case FEATURE_DIRECTORY:
		/* Version 0 is the directory of --kcore, whose `data` has all the records. */
		recording->has_data_files = ks_cursor_number(section, 8) != 0;
		break;
	case FEATURE_COMPRESSED:
		/* A version, then the method, which is 0 in the files of `perf stat record`. */
		ks_cursor_skip(section, 4);
		if (ks_cursor_number(section, 4))
			input->compression = "zstd";
		break;
	case FEATURE_CLOCK_DATA:
		read_clock_data(input, section);
		break;
	case FEATURE_SIMPLEPERF_FILES:
	case FEATURE_SIMPLEPERF_FILES2:
	case FEATURE_SIMPLEPERF_META_INFO:
	case FEATURE_HIPERF_SYMBOLS:
	case FEATURE_HIPERF_STACKS:
		return read_other_recorders_section(recording, feature, section);
	default:
		break;
	}
	return NULL;
}

/* For the header's text. A pipe's sections cannot be read again, so they are copied. */
static struct ks_error *keep_section(struct ks_perf_recording *recording, uint64_t feature,
				     struct ks_cursor section)
{
	if (feature >= FEATURES_OF_PERF || (recording->feature_bits >> feature & 1) ||
	    (section.memory && !ks_cursor_left(&section)))
		return NULL;
	if (section.memory)
		KS_TRY_ALLOC(section.memory = ks_arena_copy(&recording->catalog->arena,
							    section.memory, section.end));
	recording->features[feature] = section;
	recording->feature_bits |= 1ULL << feature;
	return NULL;
}

struct ks_error *ks_perf_read_feature(struct ks_perf_recording *recording, uint64_t feature,
				      struct ks_cursor section)
{
	struct ks_error *error;

	KS_TRY(keep_section(recording, feature, section));
	/* A pipe's features end with an empty one, whose number a later perf has reused. */
	if (!section.failed && !ks_cursor_left(&section))
		return NULL;
	error = section.failed ? NULL : read_content(recording, feature, &section);
	if (!error)
		error = ks_cursor_check(&section, feature == FEATURE_TRACING_DATA
							  ? "the section of event formats"
							  : "a section of the header");
	return ks_notes_absorb(&recording->catalog->notes, recording->input->path, error);
}
