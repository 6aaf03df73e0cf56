/* Perfetto's traces, as from Android. */
#include "kstrace/model/tasks.h"
#include "source/input_format.h"
#include "source/perfetto/file.h"
#include "source/perfetto/packets.h"

static void destroy(struct ks_source *source)
{
	struct ks_perfetto_file *file = KS_CONTAINER_OF(source, struct ks_perfetto_file, source);

	close(file->fd);
	if (file->spool >= 0)
		close(file->spool);
	for (size_t i = 0; i < file->runs.count; i++)
		ks_buffer_deinit(&file->runs.items[i].bundles);
	free(file->runs.items);
	ks_shapes_deinit(&file->shapes);
	ks_perfetto_symbols_deinit(&file->symbols);
	ks_sample_tables_deinit(&file->samples);
	ks_table_deinit(&file->threads);
	ks_arena_deinit(&file->arena);
	free(file);
}

static int32_t find_process(const struct ks_source *source, int32_t tid)
{
	const struct ks_listed_thread *listed = ks_table_find(
		&KS_CONTAINER_OF(source, const struct ks_perfetto_file, source)->threads,
		(uint32_t)tid);

	return listed ? listed->pid : tid;
}

static bool has_processes(const struct ks_perfetto_file *file)
{
	for (size_t i = 0; i < file->runs.count; i++)
		if (file->runs.items[i].buffer->has_samples)
			return true;
	return file->threads.count;
}

/* A main thread has its process's name only until an event of the scheduler names it. */
static struct ks_error *list_aliases(struct ks_perfetto_file *file)
{
	for (size_t i = 0; i < file->threads.capacity; i++) {
		const struct ks_listed_thread *thread = file->threads.slots[i].value;
		struct ks_task_alias alias = { .next = file->input->aliases };

		if (!thread || !thread->name || thread->has_own_name ||
		    thread->name->size <= KS_MAX_TASK_NAME)
			continue;
		alias.name = thread->name->text;
		alias.tid = thread->tid;
		KS_TRY_ALLOC(file->input->aliases =
				     ks_arena_copy(&file->catalog->arena, &alias, sizeof(alias)));
	}
	return NULL;
}

static struct ks_error *read_metadata(struct ks_perfetto_file *file,
				      const struct ks_source_options *options)
{
	struct ks_input *input = file->input;

	KS_TRY(ks_callstacks_init(&file->samples.callstacks, &file->catalog->notes));
	input->format = "Perfetto";
	input->long_size = 8;
	input->big_endian = KS_HOST_IS_BIG_ENDIAN;
	input->clock_is_time = true;
	input->kernel_map = &file->symbols.map;
	KS_TRY(ks_perfetto_survey(file));
	file->source.find_process = find_process;
	file->source.lacks_processes = !has_processes(file);
	KS_TRY(list_aliases(file));
	KS_TRY(ks_perfetto_add_types(file));
	return ks_perfetto_symbols_seal(&file->symbols, options->kallsyms);
}

static struct ks_error *open_file(const struct ks_source_request *request,
				  struct ks_source **source)
{
	struct ks_perfetto_file *file = malloc(sizeof(*file));
	struct ks_error *error;

	if (!file) {
		close(request->fd);
		return ks_error_memory();
	}
	*file = (struct ks_perfetto_file){
		.source = { .start = ks_perfetto_start, .destroy = destroy },
		.catalog = request->catalog,
		.input = request->input,
		.fd = request->fd,
		.size = request->size,
		.spool = -1,
	};
	ks_perfetto_symbols_init(&file->symbols, &request->catalog->notes);
	error = read_metadata(file, request->options);
	if (!error) {
		*source = &file->source;
		return NULL;
	}
	destroy(&file->source);
	/* The survey refuses a file with another kind, which it does not take for damage. */
	if (error->kind == KS_ERROR_USAGE)
		error->kind = KS_ERROR_INPUT;
	return error;
}

const struct ks_input_format ks_perfetto_format = {
	.name = "Perfetto",
	.probe = ks_packets_recognize,
	.open = open_file,
};
