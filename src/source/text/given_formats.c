#include "source/text/given_formats.h"

#include <glob.h>
#include <sys/stat.h>

#include "kstrace/base/text_file.h"
#include "source/tracing_data.h"

static struct ks_error *add_bad_format(struct ks_catalog *catalog, const char *system,
				       const char *name, const struct ks_error *fault)
{
	struct ks_bad_format bad = { .type.input = catalog->inputs.items[0] };

	KS_TRY(ks_event_type_set_names(&bad.type, system, name, &catalog->arena));
	KS_TRY_ALLOC(bad.fault = ks_arena_string(&catalog->arena, fault->message,
						 strlen(fault->message)));
	KS_TRY_ALLOC(KS_PUSH(&catalog->bad_formats, bad));
	return NULL;
}

static const char *cut_last_name(char *path)
{
	char *slash = strrchr(path, '/');

	*slash = '\0';
	return slash + 1;
}

/* `path` ends in "SYSTEM/EVENT/format". As in a recording, an unusable format is set aside. */
static struct ks_error *load_format(struct ks_catalog *catalog, char *path)
{
	KS_AUTO(ks_error) *error = NULL;
	const struct ks_event_type *type;
	KS_AUTOBUFFER text = { 0 };
	const char *name, *system;

	KS_TRY(ks_text_file_load(path, &text));
	cut_last_name(path);
	name = cut_last_name(path);
	system = cut_last_name(path);
	error = ks_catalog_add_format(
		catalog, catalog->inputs.items[0], system,
		(struct ks_bytes){ (const uint8_t *)ks_buffer_string(&text), text.size }, &type);
	if (error && error->kind == KS_ERROR_INPUT)
		return add_bad_format(catalog, system, name, error);
	return KS_STEAL(error);
}

static struct ks_error *find_files(const char *directory, const char *pattern, glob_t *found)
{
	KS_AUTOBUFFER text = { 0 };

	for (const char *at = directory; *at; at++)
		ks_buffer_printf(&text, strchr("\\*?[{", *at) ? "\\%c" : "%c", *at);
	ks_buffer_printf(&text, "{/events,}/%s", pattern);
	KS_TRY_ALLOC(glob(ks_buffer_string(&text), GLOB_BRACE, NULL, found) != GLOB_NOSPACE);
	return ks_buffer_check(&text);
}

static struct ks_error *load_directory(struct ks_catalog *catalog, const char *path)
{
	KS_CLEANUP(globfree) glob_t headers = { 0 };
	KS_CLEANUP(globfree) glob_t formats = { 0 };
	KS_AUTOBUFFER header = { 0 };
	struct ks_input *input;

	KS_TRY(ks_catalog_add_input(catalog, path, &input));
	KS_TRY(find_files(path, "header_page", &headers));
	KS_TRY(find_files(path, "*/*/format", &formats));
	if (headers.gl_pathc)
		KS_TRY(ks_text_file_load(headers.gl_pathv[0], &header));
	input->long_size =
		ks_page_header_field_size(ks_buffer_string(&header), " commit;") == 4 ? 4 : 8;
	input->big_endian = KS_HOST_IS_BIG_ENDIAN;
	for (size_t i = 0; i < formats.gl_pathc; i++)
		KS_TRY(load_format(catalog, formats.gl_pathv[i]));
	return NULL;
}

static struct ks_error *load(struct ks_given_formats *given, const char *path)
{
	static const struct ks_source_options options = { 0 };
	struct ks_catalog *catalog = &given->catalog;
	bool has_formats = false;
	struct stat status;

	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		KS_TRY(load_directory(catalog, path));
	else
		KS_TRY(ks_source_open(catalog, path, &options, &given->recording));
	for (size_t i = 0; i < catalog->types.count; i++)
		has_formats |= catalog->types.items[i]->id != KS_NO_KERNEL_ID;
	return has_formats
		       ? NULL
		       : ks_error_input("%s has no event formats; name a trace.dat from the same "
					"kernel, or a copy of /sys/kernel/tracing/events",
					path);
}

struct ks_error *ks_given_formats_load(struct ks_given_formats *given, const char *path)
{
	*given = (struct ks_given_formats){ 0 };
	ks_catalog_init(&given->catalog);
	return path ? ks_error_wrap(load(given, path), "--formats") : NULL;
}

void ks_given_formats_deinit(struct ks_given_formats *given)
{
	if (given->recording)
		given->recording->destroy(given->recording);
	ks_catalog_deinit(&given->catalog);
}
