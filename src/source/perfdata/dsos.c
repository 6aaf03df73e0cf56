#include "source/perfdata/dsos.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "kstrace/base/cursor.h"
#include "kstrace/base/text.h"
#include "kstrace/base/thread.h"
#include "kstrace/model/sample.h"

#define BUILD_ID_SIZE 20
#define BUILD_ID_AT 12
#define BUILD_ID_PATH_AT 36
#define PROT_SIMPLEPERF_JIT 0x4000
#define VDSO_NAME "[vdso]"
#define VDSO32_NAME "[vdso32]"

void ks_perf_dsos_init(struct ks_perf_dsos *dsos, const struct ks_input *input,
		       struct ks_notes *notes, const char *symfs, const char *kallsyms)
{
	*dsos = (struct ks_perf_dsos){
		.input = input,
		.notes = notes,
		.symfs = symfs,
		.kallsyms = kallsyms,
		.kernel.dsos = dsos,
		.whole_kernel = { .end = UINT64_MAX, .dso = &dsos->kernel.dso },
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	ks_names_init(&dsos->strings);
	ks_map_set_init(&dsos->maps, notes);
	ks_dso_init(&dsos->kernel.dso, KS_KERNEL_NAME, notes);
	dsos->kernel.dso.is_kernel = true;
	dsos->kernel.dso.load = ks_perf_load_kernel;
}

void ks_perf_dsos_deinit(struct ks_perf_dsos *dsos)
{
	for (size_t i = 0; i < dsos->by_name.capacity; i++) {
		struct ks_perf_dso *perf_dso = dsos->by_name.slots[i].value;

		if (!perf_dso)
			continue;
		ks_dso_deinit(&perf_dso->dso);
		ks_jitdump_deinit(&perf_dso->jitdump);
	}
	ks_dso_deinit(&dsos->kernel.dso);
	ks_names_deinit(&dsos->strings);
	ks_table_deinit(&dsos->build_ids);
	ks_table_deinit(&dsos->by_name);
	ks_map_set_deinit(&dsos->maps);
	ks_perf_embedded_deinit(&dsos->embedded);
	ks_arena_deinit(&dsos->arena);
}

static const struct ks_name *keep(struct ks_perf_dsos *dsos, const char *text)
{
	return ks_names_intern(&dsos->strings, text, strlen(text));
}

static uint64_t dso_key(const struct ks_name *path, const struct ks_name *build_id)
{
	return (uint64_t)path->index << 32 | (build_id && build_id->size ? build_id->index + 1 : 0);
}

static struct ks_bytes text_from(struct ks_bytes record, size_t offset)
{
	const uint8_t *text = record.data + offset;

	return (struct ks_bytes){ text, strnlen((const char *)text, record.size - offset) };
}

static bool is_module(const char *path)
{
	const char *base = strrchr(path, '/');

	return base ? strstr(base, ".ko") != NULL
		    : *path == '[' && !ks_text_starts_with(path, KS_KERNEL_NAME);
}

struct ks_error *ks_perf_dsos_set_build_id(struct ks_perf_dsos *dsos, const struct ks_name *path,
					   const struct ks_name *id, bool is_kernel)
{
	/* In a pipe the id follows the mapping, but precedes the first sample in it. */
	struct ks_perf_dso *perf_dso =
		is_kernel ? &dsos->kernel : ks_table_find(&dsos->by_name, dso_key(path, NULL));

	if (perf_dso && !*perf_dso->dso.build_id)
		perf_dso->dso.build_id = id->text;
	KS_TRY_ALLOC(ks_table_set(&dsos->build_ids, path->index, (void *)id));
	return NULL;
}

struct ks_error *ks_perf_dsos_add_build_id(struct ks_perf_dsos *dsos, struct ks_bytes record,
					   bool swap)
{
	unsigned misc = record_header_at(record.data, swap).misc;
	struct ks_bytes bytes = { record.data + BUILD_ID_AT, BUILD_ID_SIZE };
	const struct ks_name *path;
	const struct ks_name *id;
	struct ks_build_id build_id;
	KS_LOCKED(&dsos->lock);

	if (record.size <= BUILD_ID_PATH_AT)
		return ks_error_input("a build id's entry is too short");
	if ((misc & MISC_CPU_MODE) > KS_CPU_MODE_USER)
		return NULL;
	if (misc & MISC_BUILD_ID_SIZE)
		bytes.size = KS_MIN(bytes.data[BUILD_ID_SIZE], BUILD_ID_SIZE);
	build_id = ks_build_id_from_bytes(bytes);
	bytes = text_from(record, BUILD_ID_PATH_AT);
	KS_TRY_ALLOC(id = keep(dsos, build_id.hex));
	KS_TRY_ALLOC(path = ks_names_intern(&dsos->strings, bytes.data, bytes.size));
	return ks_perf_dsos_set_build_id(dsos, path, id,
					 (misc & MISC_CPU_MODE) == KS_CPU_MODE_KERNEL &&
						 !is_module(path->text) &&
						 (strchr(path->text, '/') || *path->text == '['));
}

bool ks_perf_mapping_parse(struct ks_perf_mapping *mapping, struct ks_bytes record, bool swap)
{
	struct record_header header = record_header_at(record.data, swap);
	struct ks_cursor cursor = ks_cursor_on_memory(record.data, record.size, swap);
	uint8_t file_id[24];
	uint64_t protection;

	*mapping = (struct ks_perf_mapping){
		.is_executable = !(header.misc & MISC_MMAP_DATA),
		.is_in_kernel = (header.misc & MISC_CPU_MODE) == KS_CPU_MODE_KERNEL,
	};
	ks_cursor_skip(&cursor, RECORD_HEADER_SIZE);
	mapping->pid = (int32_t)ks_cursor_number(&cursor, 4);
	mapping->tid = (int32_t)ks_cursor_number(&cursor, 4);
	mapping->start = ks_cursor_number(&cursor, 8);
	mapping->size = ks_cursor_number(&cursor, 8);
	mapping->file_offset = ks_cursor_number(&cursor, 8);
	if (header.type == RECORD_MMAP2) {
		ks_cursor_read(&cursor, file_id, sizeof(file_id));
		if (header.misc & MISC_MMAP_BUILD_ID)
			mapping->build_id = ks_build_id_from_bytes((struct ks_bytes){
				file_id + 4, KS_MIN(file_id[0], BUILD_ID_SIZE) });
		protection = ks_cursor_number(&cursor, 4);
		mapping->is_executable = protection & PROT_EXEC;
		mapping->is_jit_code = protection & PROT_SIMPLEPERF_JIT;
		ks_cursor_skip(&cursor, 4);
	}
	if (!cursor.failed)
		mapping->name = text_from(record, cursor.position);
	return !cursor.failed;
}

struct ks_error *ks_perf_dsos_anchor_kernel(struct ks_perf_dsos *dsos,
					    const struct ks_perf_mapping *mapping)
{
	const struct ks_name *name =
		ks_names_intern(&dsos->strings, mapping->name.data, mapping->name.size);
	const struct ks_name *id = keep(dsos, mapping->build_id.hex);

	KS_TRY_ALLOC(name && id);
	if (!ks_text_starts_with(name->text, KS_KERNEL_NAME))
		return NULL;
	dsos->anchor_name = name->text + strlen(KS_KERNEL_NAME);
	dsos->anchor_address = mapping->file_offset;
	dsos->kernel_end = mapping->start + mapping->size;
	dsos->beyond_text = (struct ks_map){ .start = mapping->start,
					     .end = UINT64_MAX,
					     .file_offset = mapping->file_offset,
					     .dso = &dsos->kernel.dso };
	if (id->size)
		dsos->kernel.dso.build_id = id->text;
	return ks_dso_attach_vmlinux(
		&dsos->kernel.dso,
		(struct ks_kernel_identity){ dsos->symfs, &dsos->input->kernel, dsos->anchor_name,
					     dsos->anchor_address, dsos->vmlinux });
}

/* Ours is the running kernel's vdso for programs as wide as we are. */
static bool has_our_vdso(const struct ks_perf_dso *perf_dso)
{
	return strcmp(perf_dso->dso.name, VDSO_NAME) == 0 &&
	       (perf_dso->start > UINT32_MAX) == (sizeof(void *) > 4) &&
	       ks_perf_is_running(perf_dso->dsos);
}

static struct ks_error *load_binary(struct ks_dso *dso)
{
	const struct ks_perf_dso *perf_dso = ks_perf_dso_of(dso);

	return ks_dso_add_binary(dso, perf_dso->dsos->symfs, has_our_vdso(perf_dso));
}

static struct ks_error *load_embedded(struct ks_dso *dso)
{
	const struct ks_perf_dso *perf_dso = ks_perf_dso_of(dso);

	return ks_perf_embedded_load(&perf_dso->dsos->embedded, perf_dso->embedded,
				     perf_dso->embedded_shift, dso);
}

/* The recorded device had stripped binaries, perhaps, and --symfs may have better ones. */
static struct ks_error *load_binary_and_embedded(struct ks_dso *dso)
{
	struct ks_error *error = *ks_perf_dso_of(dso)->dsos->symfs ? load_binary(dso) : NULL;

	if (error && error->kind != KS_ERROR_INPUT)
		return error;
	ks_error_cleanup(&error);
	return load_embedded(dso);
}

static struct ks_error *load_jit_map(struct ks_dso *dso)
{
	return ks_dso_add_jit_map(dso, ks_perf_dso_of(dso)->dsos->symfs);
}

static struct ks_error *load_jitdump(struct ks_dso *dso)
{
	struct ks_perf_dso *perf_dso = ks_perf_dso_of(dso);

	return ks_jitdump_load(&perf_dso->jitdump, dso, perf_dso->dsos->symfs);
}

bool ks_perf_is_jitdump(const struct ks_dso *dso)
{
	return dso->load == load_jitdump;
}

const struct ks_map *ks_perf_find_jit_code(struct ks_dso *jitdump, struct ks_frame frame,
					   uint64_t time)
{
	const struct ks_perf_dso *perf_dso = ks_perf_dso_of(jitdump);
	const char *clock = perf_dso->dsos->input->clock;
	const struct ks_map *map;

	/* .NET maps its code from a file in memory. */
	if (frame.map && frame.map->dso->binary &&
	    !ks_text_starts_with(frame.map->dso->name, "/memfd:"))
		return frame.map;
	if (!jitdump->is_loaded)
		ks_dso_load(jitdump);
	map = ks_jitdump_find(&perf_dso->jitdump, frame.ip,
			      clock && strcmp(clock, "mono") == 0 ? &time : NULL);
	return map ? map : frame.map;
}

static struct ks_error *load_one_function(struct ks_dso *dso)
{
	struct ks_symbol symbol = { .end = ks_perf_dso_of(dso)->size, .name = dso->name };

	KS_TRY_ALLOC(KS_PUSH(&dso->symbols, symbol));
	return NULL;
}

/* "/lib/modules/6.1/kernel/dm-mod.ko.xz" is "[dm_mod]" in kallsyms. */
static struct ks_error *name_module(struct ks_perf_dsos *dsos, struct ks_dso *dso)
{
	const char *base = dso->short_name;
	const char *extension = strstr(base, ".ko");
	const struct ks_name *kept;
	char name[NAME_MAX + 3];

	if (!extension)
		return NULL;
	snprintf(name, sizeof(name), "[%.*s]", (int)(extension - base), base);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	KS_TRY_ALLOC(kept = keep(dsos, name));
	dso->short_name = kept->text;
	/* perf keeps the path as the name of a module whose build id it has recorded. */
	if (!*dso->build_id)
		dso->name = kept->text;
	return NULL;
}

static void attach_embedded(struct ks_perf_dso *perf_dso, const struct ks_perf_mapping *mapping,
			    const struct ks_perf_embedded_file *file)
{
	perf_dso->embedded = file;
	if (!file || mapping->is_jit_code)
		return;
	perf_dso->embedded_shift = file->shift;
	if (file->base == KS_PERF_FROM_MAPPING_START)
		perf_dso->embedded_shift -= mapping->file_offset;
}

static struct ks_error *find_dso(struct ks_perf_dsos *dsos, const struct ks_perf_mapping *mapping,
				 const struct ks_name *path,
				 struct ks_error *(*load)(struct ks_dso *), struct ks_dso **dso)
{
	const struct ks_name *id = keep(dsos, mapping->build_id.hex);
	struct ks_perf_dso *perf_dso;
	KS_LOCKED(&dsos->lock);

	KS_TRY_ALLOC(id);
	if (!id->size)
		id = ks_table_find(&dsos->build_ids, path->index);
	perf_dso = ks_table_find(&dsos->by_name, dso_key(path, id));
	if (!perf_dso) {
		KS_TRY_ALLOC(perf_dso = ks_arena_alloc(&dsos->arena, sizeof(*perf_dso)));
		*perf_dso = (struct ks_perf_dso){ .dsos = dsos,
						  .start = mapping->start,
						  .size = mapping->size };
		ks_dso_init(&perf_dso->dso,
			    strcmp(path->text, VDSO32_NAME) == 0 ? VDSO_NAME : path->text,
			    dsos->notes);
		perf_dso->dso.build_id = id ? id->text : "";
		perf_dso->dso.load = load;
		attach_embedded(perf_dso, mapping,
				ks_table_find(&dsos->embedded.files, path->index));
		if (load == ks_perf_load_module)
			KS_TRY(name_module(dsos, &perf_dso->dso));
		KS_TRY_ALLOC(ks_table_set(&dsos->by_name, dso_key(path, id), perf_dso));
		if (load == load_binary || load == load_binary_and_embedded)
			KS_TRY(ks_dso_attach_binary(&perf_dso->dso, dsos->symfs,
						    has_our_vdso(perf_dso)));
	}
	*dso = &perf_dso->dso;
	return NULL;
}

static bool is_anonymous(const char *name)
{
	static const char *const prefixes[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "[anon:", "[stack", "/SYSV", "[heap]",
	};

	for (size_t i = 0; i < KS_COUNT(prefixes); i++)
		if (ks_text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

static struct ks_error *place_in_kernel(struct ks_perf_dsos *dsos,
					const struct ks_perf_mapping *mapping,
					const struct ks_name *path, struct ks_map *map)
{
	if (mapping->is_one_function || is_module(path->text)) {
		map->bias = map->start;
		return find_dso(dsos, mapping, path,
				mapping->is_one_function ? load_one_function : ks_perf_load_module,
				&map->dso);
	}
	/* Where kernel addresses are hidden, perf records a kernel of no size. */
	if (!map->end)
		map->end = UINT64_MAX;
	map->dso = &dsos->kernel.dso;
	return NULL;
}

/*
 * A 64-bit kernel has another vdso for 32-bit programs, and maps only that one below 4 GiB. perf
 * records both as "[vdso]", but lists their build ids under two names.
 */
static struct ks_error *place_32_bit_vdso(struct ks_perf_dsos *dsos,
					  const struct ks_perf_mapping *mapping, struct ks_map *map)
{
	const struct ks_name *path = keep(dsos, VDSO32_NAME);

	KS_TRY_ALLOC(path);
	return find_dso(dsos, mapping, path, load_binary, &map->dso);
}

static struct ks_error *place_in_process(struct ks_perf_dsos *dsos,
					 const struct ks_perf_mapping *mapping,
					 const struct ks_name *path, struct ks_map *map)
{
	const struct ks_perf_embedded_file *embedded =
		ks_table_find(&dsos->embedded.files, path->index);
	char jit_path[32];

	if (ks_is_jitdump(path->text))
		return find_dso(dsos, mapping, path, load_jitdump, &map->dso);
	if (mapping->is_jit_code || (embedded && embedded->base == KS_PERF_ABSOLUTE))
		return find_dso(dsos, mapping, path, embedded ? load_embedded : NULL, &map->dso);
	if (embedded || !is_anonymous(path->text)) {
		bool is_vdso = strcmp(path->text, VDSO_NAME) == 0;

		if (is_vdso)
			map->file_offset = 0;
		map->bias = map->start - map->file_offset;
		if (is_vdso && !embedded && dsos->input->long_size == 8 && map->start <= UINT32_MAX)
			return place_32_bit_vdso(dsos, mapping, map);
		return find_dso(dsos, mapping, path,
				embedded ? load_binary_and_embedded : load_binary, &map->dso);
	}
	if (!mapping->is_executable)
		return find_dso(dsos, mapping, path, NULL, &map->dso);
	snprintf(jit_path, sizeof(jit_path), "/tmp/perf-%d.map", mapping->pid);
	KS_TRY_ALLOC(path = keep(dsos, jit_path));
	return find_dso(dsos, mapping, path, load_jit_map, &map->dso);
}

struct ks_error *ks_perf_dsos_map(struct ks_perf_dsos *dsos, const struct ks_perf_mapping *mapping,
				  struct ks_map *map)
{
	const struct ks_name *path =
		ks_names_intern(&dsos->strings, mapping->name.data, mapping->name.size);

	KS_TRY_ALLOC(path);
	*map = (struct ks_map){ .start = mapping->start, .file_offset = mapping->file_offset };
	if (__builtin_add_overflow(mapping->start, mapping->size, &map->end))
		map->end = UINT64_MAX;
	if (mapping->is_in_kernel)
		return place_in_kernel(dsos, mapping, path, map);
	return place_in_process(dsos, mapping, path, map);
}
