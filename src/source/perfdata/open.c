/* Opens a perf.data file, pipe or directory as a source. */
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <time.h>

#include "source/perfdata/header_text.h"
#include "source/perfdata/survey.h"

#define SOFTWARE_BPF_OUTPUT 10

void ks_perf_note(const struct ks_perf_recording *recording, enum ks_note_kind kind,
		  const char *format, ...)
{
	KS_AUTOBUFFER text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	ks_buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	if (text.failed)
		ks_notes_lack_memory(&recording->catalog->notes);
	else
		ks_notes_add(&recording->catalog->notes, kind, "%s: %s", recording->input->path,
			     ks_buffer_string(&text));
}

void ks_perf_note_hardware_trace(const struct ks_perf_recording *recording)
{
	ks_perf_note(recording, KS_NOTE_WARNING,
		     "its hardware trace is not decoded; `perf inject --itrace` turns one into "
		     "samples");
}

/* With the names that ftrace has for them. */
static void describe_clock(struct ks_input *input, const struct ks_perf_attr *attr)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "mono",
		[CLOCK_MONOTONIC_RAW] = "mono_raw",
		[CLOCK_BOOTTIME] = "boot",
		[CLOCK_TAI] = "tai",
	};
	uint32_t clock = (uint32_t)attr->clock;

	input->clock_is_time = true;
	input->clock = "perf";
	if (!(attr->flags & ATTR_USE_CLOCKID))
		return;
	input->clock = clock < KS_COUNT(names) && names[clock] ? names[clock] : "unknown";
	if (clock == CLOCK_REALTIME) {
		input->has_wall_clock = true;
		input->wall_clock_offset = 0;
	}
}

static void mark_off_cpu_events(const struct ks_perf_attrs *attrs)
{
	for (size_t i = 0; i < attrs->list.count; i++) {
		struct ks_perf_attr *attr = attrs->list.items[i];

		attr->has_off_cpu_payload = attr->kind == ATTR_SOFTWARE &&
					    attr->config == SOFTWARE_BPF_OUTPUT &&
					    (attr->parts & SAMPLE_RAW) && attr->name &&
					    strcmp(attr->name, "offcpu-time") == 0;
	}
}

/* Those that any event's samples have. */
static uint64_t sampled_parts(const struct ks_perf_attrs *attrs)
{
	uint64_t parts = 0;

	for (size_t i = 0; i < attrs->list.count; i++)
		if (attrs->list.items[i]->type)
			parts |= attrs->list.items[i]->parts;
	return parts;
}

static void warn_of_undecoded_parts(const struct ks_perf_recording *recording)
{
	uint64_t parts = sampled_parts(&recording->attrs);

	if (parts & SAMPLE_AUX)
		ks_perf_note_hardware_trace(recording);
	if (parts & ~(uint64_t)SAMPLE_KNOWN_PARTS)
		ks_perf_note(recording, KS_NOTE_WARNING,
			     "its samples have parts (%#" PRIx64 ") that are too new to be decoded",
			     parts & ~(uint64_t)SAMPLE_KNOWN_PARTS);
}

/* The directory of a header file that the user named directly; -1 if it came another way. */
static int open_parent(const struct ks_perf_recording *recording)
{
	KS_AUTOFREE char *path = realpath(recording->input->path, NULL);
	KS_AUTOCLOSE int parent =
		path ? open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	struct stat ours, listed;

	if (parent < 0 || fstat(recording->fd, &ours) < 0 ||
	    fstatat(parent, KS_PERF_HEADER_FILE, &listed, 0) < 0 || ours.st_dev != listed.st_dev ||
	    ours.st_ino != listed.st_ino)
		return -1;
	return ks_steal_descriptor(&parent);
}

static struct ks_error *add_files(struct ks_perf_recording *recording, uint64_t header_file_size,
				  int directory)
{
	struct ks_perf_file first = { recording->fd, KS_PERF_HEADER_FILE, 0, header_file_size };
	KS_AUTOCLOSE int parent = -1;
	uint64_t missing;

	KS_TRY_ALLOC(KS_PUSH(&recording->files.list, first));
	/* If perf was killed, the header has no features, and only the files tell. */
	if (directory >= 0 && faccessat(directory, KS_PERF_HEADER_FILE ".0", F_OK, 0) == 0)
		recording->has_data_files = true;
	/* `perf inject -o -` copies the feature into a pipe, which has all the records. */
	if (!recording->has_data_files || recording->has_pipe_format)
		return NULL;
	if (directory < 0 && (directory = parent = open_parent(recording)) < 0)
		return ks_error_input("this is only the header of a `perf record --threads` "
				      "recording; name the directory that perf wrote, and if that "
				      "is in an archive, unpack it first");
	KS_TRY(ks_perf_files_add_directory(&recording->files, directory, &recording->catalog->arena,
					   &missing));
	if (missing != KS_PERF_NONE_MISSING)
		ks_perf_note(recording, KS_NOTE_DAMAGE,
			     "data.%" PRIu64 " is missing, and with it the events of its CPUs",
			     missing);
	return NULL;
}

/* As after `perf record --per-thread`. `perf stat record` takes no samples, but has times. */
static bool samples_lack_times(const struct ks_perf_attrs *attrs)
{
	return (sampled_parts(attrs) & (SAMPLE_IP | SAMPLE_TIME)) == SAMPLE_IP;
}

static struct ks_error *read_description(struct ks_perf_recording *recording,
					 const struct ks_source_request *request, int directory)
{
	struct ks_perf_read_buffer *buffer = &recording->pipe;
	struct ks_input *input = recording->input;

	input->format = "perf.data";
	input->version = 2;
	input->kernel_map = &recording->dsos.whole_kernel;
	KS_TRY(ks_perf_read_buffer_init(buffer, request->fd, request->is_pipe, 0, request->size,
					request->is_pipe ? request->head : (struct ks_bytes){ 0 }));
	KS_TRY(ks_perf_read_header(recording, request->size, buffer));
	KS_TRY(ks_perf_read_preamble(recording, buffer));
	recording->data_start = buffer->position;
	if (!recording->is_pipe)
		ks_perf_read_buffer_deinit(buffer);
	KS_TRY(ks_error_wrap(ks_perf_attrs_check(&recording->attrs),
			     "the header, up to byte %" PRIu64, buffer->position));
	KS_TRY(add_files(recording, request->size, directory));
	describe_clock(input, recording->attrs.list.items[0]);
	KS_TRY(ks_perf_add_types(recording));
	ks_buffer_deinit(&recording->tracing_data);
	mark_off_cpu_events(&recording->attrs);
	recording->source.lacks_times = samples_lack_times(&recording->attrs);
	warn_of_undecoded_parts(recording);
	return ks_catalog_add_instance(recording->catalog, input, "", &recording->instance);
}

static struct ks_error *find_time_span(struct ks_source *source, struct ks_time_span *span,
				       bool *is_known)
{
	*span = KS_CONTAINER_OF(source, struct ks_perf_recording, source)->sample_times;
	*is_known = span->first && span->first <= span->last;
	return NULL;
}

static struct ks_error *find_kernel_address(struct ks_source *source, uint64_t *address)
{
	*address = KS_CONTAINER_OF(source, struct ks_perf_recording, source)->dsos.anchor_address;
	return NULL;
}

static void look_ahead(struct ks_source *source)
{
	struct ks_perf_recording *recording =
		KS_CONTAINER_OF(source, struct ks_perf_recording, source);

	if (!recording->survey)
		recording->survey = ks_perf_survey_start(recording);
}

static void destroy_source(struct ks_source *source)
{
	struct ks_perf_recording *recording =
		KS_CONTAINER_OF(source, struct ks_perf_recording, source);

	ks_perf_survey_destroy(recording->survey);
	ks_perf_read_buffer_deinit(&recording->pipe);
	ks_perf_attrs_deinit(&recording->attrs);
	ks_buffer_deinit(&recording->tracing_data);
	ks_buffer_deinit(&recording->split_record);
	ks_table_deinit(&recording->stack_nodes);
	free(recording->kernel_maps.items);
	free(recording->kernel_map_records.items);
	ks_perf_dsos_deinit(&recording->dsos);
	ks_perf_files_deinit(&recording->files);
	close(recording->fd);
	free(recording);
}

static struct ks_error *copy_path(struct ks_arena *arena, const char *path, const char **copy)
{
	if (!path)
		return NULL;
	if (access(path, R_OK) != 0)
		return ks_error_system("cannot open %s", path);
	KS_TRY_ALLOC(*copy = ks_arena_string(arena, path, strlen(path)));
	return NULL;
}

/* `directory` is -1 unless the user named one. */
static struct ks_error *open_recording(const struct ks_source_request *request, int directory,
				       struct ks_source **source)
{
	struct ks_catalog *catalog = request->catalog;
	KS_AUTOCLOSE int fd = request->fd;
	struct ks_perf_recording *recording;
	const char *kallsyms = NULL;
	const char *vmlinux = NULL;
	const char *symfs = "";
	struct ks_error *error;

	KS_TRY(copy_path(&catalog->arena, request->options->kallsyms, &kallsyms));
	KS_TRY(copy_path(&catalog->arena, request->options->vmlinux, &vmlinux));
	KS_TRY(copy_path(&catalog->arena, request->options->symfs, &symfs));
	KS_TRY_ALLOC(recording = malloc(sizeof(*recording)));
	*recording = (struct ks_perf_recording){
		.source = { .start = ks_perf_reader_start,
			    .destroy = destroy_source,
			    .look_ahead = look_ahead,
			    .describe_header = ks_perf_describe_header,
			    .find_time_span = find_time_span,
			    .find_kernel_address = find_kernel_address,
			    .is_pipe = request->is_pipe,
			    .seeks_binaries = true },
		.catalog = catalog,
		.input = request->input,
		.fd = ks_steal_descriptor(&fd),
		.is_pipe = request->is_pipe,
	};
	ks_perf_dsos_init(&recording->dsos, request->input, &catalog->notes, symfs, kallsyms);
	recording->dsos.vmlinux = vmlinux;
	error = read_description(recording, request, directory);
	if (error)
		destroy_source(&recording->source);
	else
		*source = &recording->source;
	return error;
}

struct ks_error *ks_perfdata_open(const struct ks_source_request *request,
				  struct ks_source **source)
{
	return open_recording(request, -1, source);
}

struct ks_error *ks_perfdata_open_directory(const struct ks_source_request *request,
					    struct ks_source **source)
{
	struct ks_source_options options = *request->options;
	struct ks_source_request header = *request;
	KS_AUTOCLOSE int directory = request->fd;
	KS_AUTOBUFFER kallsyms = { 0 };
	struct stat status;

	/* `perf record --kcore` saves the kernel's symbols too. */
	ks_buffer_printf(&kallsyms, "%s/kcore_dir/kallsyms", request->input->path);
	KS_TRY(ks_buffer_check(&kallsyms));
	if (!options.kallsyms && !options.vmlinux && access(kallsyms.data, R_OK) == 0)
		options.kallsyms = kallsyms.data;
	if (fstatat(directory, KS_PERF_HEADER_FILE, &status, 0) < 0 ||
	    (header.fd = openat(directory, KS_PERF_HEADER_FILE, O_RDONLY | O_CLOEXEC)) < 0)
		return ks_error_system("cannot open the file " KS_PERF_HEADER_FILE " in it");
	header.size = (uint64_t)status.st_size;
	header.options = &options;
	return open_recording(&header, directory, source);
}
