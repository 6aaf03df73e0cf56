#include "symbols/debug_info.h"

#include <elfutils/libdwelf.h>

#include "kstrace/base/notes.h"
#include "kstrace/base/thread.h"
#include "symbols/scopes.h"

#define LEAST_PAGE_SIZE 4096

static void close_dwarf(struct ks_dwarf_file *file)
{
	dwarf_end(file->dwarf);
	ks_elf_close(&file->separate);
}

static void binary_destroy(struct ks_binary *binary)
{
	ks_scopes_destroy(binary->scopes);
	dwarf_cfi_end(binary->eh_frame);
	close_dwarf(&binary->frames);
	close_dwarf(&binary->info);
	close_dwarf(&binary->supplement);
	ks_elf_close(&binary->elf);
	ks_search_deinit(&binary->search);
	ks_table_deinit(&binary->rules);
	ks_table_deinit(&binary->lines);
	ks_table_deinit(&binary->inlined_symbols);
	ks_table_deinit(&binary->source_files);
	ks_arena_deinit(&binary->arena);
	free(binary);
}

struct ks_error *ks_dso_attach_binary(struct ks_dso *dso, const char *symfs, bool has_our_vdso)
{
	KS_TRY_ALLOC(dso->binary = malloc(sizeof(*dso->binary)));
	*dso->binary = (struct ks_binary){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.search = { .dso = dso, .symfs = symfs, .has_our_vdso = has_our_vdso }
	};
	dso->destroy_binary = binary_destroy;
	return NULL;
}

struct ks_error *ks_dso_attach_vmlinux(struct ks_dso *dso, struct ks_kernel_identity identity)
{
	if (!dso->binary)
		KS_TRY(ks_dso_attach_binary(dso, identity.symfs, false));
	dso->binary->kernel = identity;
	return NULL;
}

void ks_dso_mark_stripped(struct ks_dso *dso)
{
	if (dso->binary)
		dso->binary->is_stripped = true;
}

bool ks_dso_is_stripped(const struct ks_dso *dso)
{
	return dso->binary && dso->binary->is_stripped;
}

static void open_vmlinux(struct ks_binary *binary)
{
	const struct ks_kernel_identity *kernel = &binary->kernel;
	uint64_t linked_at;

	/* What is wrong with the user's file is reported when its symbols are loaded. */
	if (kernel->path)
		ks_error_destroy(
			ks_elf_open_named_vmlinux(&binary->elf, binary->search.dso, kernel->path));
	else
		ks_elf_open_vmlinux(&binary->elf, binary->search.dso, kernel->symfs,
				    *kernel->release, ".debug_info");
	if (!binary->elf.handle)
		return;
	linked_at = ks_elf_symbol_address(&binary->elf, kernel->anchor_name);
	binary->kernel_shift = kernel->anchor_address - linked_at;
	if (!linked_at || !kernel->anchor_address)
		ks_elf_close(&binary->elf);
}

void ks_binary_open(struct ks_binary *binary)
{
	if (binary->was_sought)
		return;
	binary->was_sought = true;
	if (binary->search.dso->is_kernel)
		open_vmlinux(binary);
	else if (ks_search_binary(&binary->search, &binary->elf))
		binary->eh_frame = dwarf_getcfi_elf(binary->elf.handle);
}

uint64_t ks_dso_offset_after_base(struct ks_dso *dso, uint64_t distance)
{
	struct ks_binary *binary = dso->binary;
	GElf_Phdr segment;
	KS_LOCKED(&binary->lock);

	ks_binary_open(binary);
	for (int i = 0; gelf_getphdr(binary->elf.handle, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			return ks_elf_offset_of(
				&binary->elf,
				segment.p_vaddr / LEAST_PAGE_SIZE * LEAST_PAGE_SIZE + distance);
	return distance;
}

static void begin_dwarf(const struct ks_binary *binary, struct ks_dwarf_file *file)
{
	file->dwarf =
		dwarf_begin_elf(file->separate.handle ? file->separate.handle : binary->elf.handle,
				DWARF_C_READ, NULL);
	if (!file->dwarf)
		ks_notes_add(binary->search.dso->notes, KS_NOTE_WARNING,
			     "cannot read the DWARF of %s: %s", binary->search.dso->name,
			     dwarf_errmsg(-1));
}

/* True if this call has opened it. */
static bool open_dwarf(struct ks_binary *binary, struct ks_search *search,
		       struct ks_dwarf_file *file, const char *section)
{
	if (file->was_sought)
		return false;
	file->was_sought = true;
	if (ks_elf_has_section(&binary->elf, section) ||
	    ks_search_debug_file(search, &binary->elf, section, &file->separate) ||
	    (ks_elf_open_embedded(&file->separate, &binary->elf) &&
	     ks_elf_has_section(&file->separate, section)))
		begin_dwarf(binary, file);
	else
		ks_elf_close(&file->separate);
	return file->dwarf;
}

Dwarf_CFI *ks_binary_debug_frame(struct ks_binary *binary)
{
	/* The binary's own search must keep its path, from which a supplement's may count. */
	KS_CLEANUP(ks_search_deinit) struct ks_search search = binary->search;

	search.path = (struct ks_buffer){ 0 };
	open_dwarf(binary, &search, &binary->frames, ".debug_frame");
	return binary->frames.dwarf ? dwarf_getcfi(binary->frames.dwarf) : NULL;
}

/* libdw would look for it itself, but not under --symfs, and would take a file of any build. */
static bool add_supplement(struct ks_binary *binary)
{
	const char *name;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(binary->info.dwarf, &name, &id);

	if (size <= 0)
		return true;
	if (ks_search_supplement(&binary->search, name,
				 ks_build_id_from_bytes((struct ks_bytes){ id, (size_t)size }),
				 &binary->supplement.separate))
		begin_dwarf(binary, &binary->supplement);
	else
		ks_notes_add(binary->search.dso->notes, KS_NOTE_WARNING,
			     "no inlined frames or source lines for %s: its debug file needs %s",
			     binary->search.dso->name, name);
	dwarf_setalt(binary->info.dwarf, binary->supplement.dwarf);
	return binary->supplement.dwarf;
}

Dwarf *ks_binary_debug_info(struct ks_binary *binary)
{
	if (open_dwarf(binary, &binary->search, &binary->info, ".debug_info") &&
	    !add_supplement(binary))
		dwarf_end(KS_STEAL(binary->info.dwarf));
	return binary->info.dwarf;
}

bool ks_binary_address_of(const struct ks_binary *binary, uint64_t offset, uint64_t *address)
{
	*address = offset - binary->kernel_shift;
	if (binary->search.dso->is_kernel)
		return binary->elf.handle;
	return ks_elf_address_of(binary->elf.handle ? &binary->elf : &binary->info.separate, offset,
				 address);
}
