/* An open perf.data: all that is known before its first event. */
#pragma once

#include "kstrace/source/source.h"
#include "source/perfdata/attr.h"
#include "source/perfdata/read_buffer.h"
#include "source/perfdata/dsos.h"
#include "source/perfdata/files.h"

struct ks_perf_recording {
	struct ks_source source;
	struct ks_catalog *catalog;
	struct ks_input *input;
	const struct ks_instance *instance;
	int fd; /* of the file with the header */
	struct ks_perf_files files;
	bool has_data_files; /* the header says that its directory has more records */
	bool swap;

	uint64_t feature_bits; /* which of `features` it has */
	struct ks_cursor features[FEATURES_OF_PERF];
	uint64_t data_section_start;
	uint64_t data_start; /* of the records that the readers take */
	uint64_t data_end;
	struct ks_time_span sample_times; /* as the header gives them; zeros if it does not */
	bool has_pipe_format;		  /* which a file can have too */
	bool is_pipe;
	struct ks_perf_read_buffer pipe; /* until the one reader takes it */
	struct ks_perf_survey *survey;	 /* may be NULL */

	struct ks_perf_attrs attrs;
	struct ks_buffer tracing_data; /* only while opening */
	struct ks_buffer split_record; /* likewise: the pieces of a large record of simpleperf */
	struct ks_table stack_nodes;   /* of hiperf's deduplicated callchains */
	struct ks_perf_dsos dsos;
	/* When recording began; a later one replaces an earlier. */
	KS_VECTOR(struct ks_map) kernel_maps;
	KS_VECTOR(struct ks_bytes) kernel_map_records;
};

/* Like ks_perfdata_open(), but `request->fd` is the directory that has the file `data`. */
struct ks_error *ks_perfdata_open_directory(const struct ks_source_request *request,
					    struct ks_source **source);

/* Tells the user, with the input's path in front. */
void ks_perf_note(const struct ks_perf_recording *recording, enum ks_note_kind kind,
		  const char *format, ...) KS_PRINTF(3, 4);
void ks_perf_note_hardware_trace(const struct ks_perf_recording *recording);

/* `version` may be NULL. */
struct ks_error *ks_perf_set_recorder(struct ks_perf_recording *recording, const char *name,
				      const char *version);

/* Fails if the event formats claim more than the limit. */
struct ks_error *ks_perf_check_tracing_size(uint64_t size);

/* Takes one of the header's optional sections. Damage to it becomes a note. */
struct ks_error *ks_perf_read_feature(struct ks_perf_recording *recording, uint64_t feature,
				      struct ks_cursor section);

/* A feature section's string, which follows its length. Never NULL. */
const char *ks_perf_read_text(struct ks_cursor *section, struct ks_arena *arena);

/* `buffer` is at the input's start, and is left at its first record. */
struct ks_error *ks_perf_read_header(struct ks_perf_recording *recording, uint64_t file_size,
				     struct ks_perf_read_buffer *buffer);

/* Takes the first records, which describe the recording. In a pipe they are all of its header. */
struct ks_error *ks_perf_read_preamble(struct ks_perf_recording *recording,
				       struct ks_perf_read_buffer *buffer);

/* Gives each attr its event type. */
struct ks_error *ks_perf_add_types(struct ks_perf_recording *recording);

struct ks_error *ks_perf_reader_start(struct ks_source *source, const struct ks_plan *plan,
				      struct ks_reader **reader);
