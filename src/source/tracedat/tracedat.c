#include "source/tracedat/tracedat.h"

#include "kstrace/symbols/kallsyms.h"

#include "source/tracedat/previous_boot.h"

static struct ks_error *read_kallsyms(struct ks_ring_kernel *kernel, struct ks_buffer *text)
{
	return ks_layout_load_kallsyms(&KS_CONTAINER_OF(kernel, struct ks_tracedat, kernel)->layout,
				       text);
}

/* Without the file's own symbols, which may be why others were given, nothing can be proved. */
static struct ks_error *compare_kallsyms(const struct ks_layout *layout, const char *given)
{
	KS_AUTOBUFFER text = { 0 };
	KS_AUTO(ks_error) *error = ks_layout_load_kallsyms(layout, &text);
	uint64_t start = ks_kallsyms_find_address(ks_buffer_string(&text), "_stext");
	uint64_t end = ks_kallsyms_find_address(ks_buffer_string(&text), "_etext");
	uint64_t given_start = ks_kallsyms_find_address(given, "_stext");
	uint64_t given_end = ks_kallsyms_find_address(given, "_etext");

	if (error)
		return error->kind == KS_ERROR_INPUT ? NULL : KS_STEAL(error);
	if (!start || !given_start)
		return NULL;
	if (end && given_end && end - start != given_end - given_start)
		ks_kallsyms_warn_of_mismatch(layout->notes, layout->path, "kernel");
	else if (start != given_start && !layout->last_boot_options.count)
		ks_kallsyms_warn_of_mismatch(layout->notes, layout->path, "boot");
	return NULL;
}

static struct ks_error *relocate(struct ks_ring_kernel *kernel, const char *kallsyms, bool is_given)
{
	const struct ks_layout *layout =
		&KS_CONTAINER_OF(kernel, struct ks_tracedat, kernel)->layout;

	if (is_given)
		KS_TRY(compare_kallsyms(layout, kallsyms));
	return ks_previous_boot_relocate(layout, &kernel->dso, kallsyms, is_given);
}

static struct ks_error *find_kernel_address(struct ks_source *source, uint64_t *address)
{
	struct ks_tracedat *file = KS_CONTAINER_OF(source, struct ks_tracedat, source);
	KS_AUTOBUFFER text = { 0 };
	struct ks_error *error = ks_layout_load_kallsyms(&file->layout, &text);

	if (error && error->kind != KS_ERROR_INPUT)
		return error;
	if (!error)
		*address = ks_kallsyms_find_address(ks_buffer_string(&text), "_stext");
	/* Damage is reported if the symbols are needed. */
	ks_error_destroy(error);
	return NULL;
}

static void destroy(struct ks_source *source)
{
	struct ks_tracedat *file = KS_CONTAINER_OF(source, struct ks_tracedat, source);

	ks_block_index_destroy(file->index);
	ks_layout_deinit(&file->layout);
	free(file->types.slots.items);
	free(file->name_periods.items);
	ks_ring_kernel_deinit(&file->kernel);
	ks_process_maps_destroy(file->process_maps);
	free(file);
}

static struct ks_error *find_time_span(struct ks_source *source, struct ks_time_span *span,
				       bool *is_known)
{
	struct ks_tracedat *file = KS_CONTAINER_OF(source, struct ks_tracedat, source);

	return file->uses_library ? NULL : ks_block_index_time_span(file->index, span, is_known);
}

static void choose_reader(struct ks_tracedat *file, enum ks_reader_choice choice)
{
	bool needs_library = file->layout.time_shift.size;

	if (needs_library && choice == KS_READER_PAGES)
		ks_notes_add(&file->catalog->notes, KS_NOTE_WARNING,
			     "%s: a guest's time shift needs libtracecmd, which reads it instead",
			     file->input->path);
	file->user_chose_library = choice == KS_READER_LIBTRACECMD;
	file->uses_library = needs_library || file->user_chose_library;
}

static struct ks_error *read_metadata(struct ks_tracedat *file,
				      const struct ks_source_options *options)
{
	struct ks_layout *layout = &file->layout;

	KS_TRY(ks_layout_read(layout));
	KS_TRY(ks_tracedat_describe(file));
	for (size_t i = 0; i < layout->rings.count; i++) {
		struct ks_ring *ring = &layout->rings.items[i];

		KS_TRY(ks_catalog_add_instance(file->catalog, file->input, ring->name,
					       &ring->instance));
	}
	for (size_t i = 0; i < layout->data.formats.count; i++) {
		const struct ks_format_text *format = &layout->data.formats.items[i];

		KS_TRY(ks_type_index_add(&file->types, file->catalog, format->system,
					 format->text));
	}
	KS_TRY(ks_notes_absorb(layout->notes, layout->path,
			       ks_name_periods_parse(&file->name_periods, layout->name_periods,
						     &file->catalog->names)));
	KS_TRY(ks_ring_kernel_use_file(&file->kernel, options->kallsyms));
	file->source.has_host_time = file->layout.time_shift.size;
	file->source.seeks_binaries = layout->process_map_options.count;
	if (file->source.seeks_binaries)
		KS_TRY(ks_process_maps_create(layout->notes, options->symfs, &file->process_maps));
	for (size_t i = 0; i < layout->process_map_options.count; i++)
		KS_TRY(ks_process_maps_add(file->process_maps,
					   layout->process_map_options.items[i]));
	choose_reader(file, options->reader);
	return ks_block_index_create(layout, &file->types, &file->index);
}

struct ks_error *ks_tracedat_open(const struct ks_source_request *request,
				  struct ks_source **source)
{
	struct ks_tracedat *file = calloc(1, sizeof(*file));
	struct ks_notes *notes = &request->catalog->notes;
	struct ks_error *error;

	if (!file) {
		close(request->fd);
		return ks_error_memory();
	}
	file->source = (struct ks_source){ .start = ks_tracedat_start, .destroy = destroy };
	file->source.create_fetcher = ks_tracedat_create_fetcher;
	file->source.find_time_span = find_time_span;
	file->source.find_kernel_address = find_kernel_address;
	file->source.lacks_processes = true;
	file->catalog = request->catalog;
	file->input = request->input;
	file->types.input = request->input;
	file->layout = (struct ks_layout){ .path = request->input->path,
					   .notes = notes,
					   .fd = request->fd,
					   .size = request->size };
	ks_ring_kernel_init(&file->kernel, read_kallsyms, notes);
	file->kernel.relocate = relocate;
	error = read_metadata(file, request->options);
	if (error)
		destroy(&file->source);
	else
		*source = &file->source;
	return error;
}
