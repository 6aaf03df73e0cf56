/* Gathers the symbols of a program from all the files that have some. */
#include "kstrace/symbols/binary.h"
#include "symbols/search.h"

static struct ks_error *explain_absence(const struct ks_search *search)
{
	const char *name = search->dso->name;

	/* "[heap]", "//anon" and their like never were files. */
	if (name[0] != '/' || name[1] == '/')
		return NULL;
	if (search->has_rejected)
		return ks_error_input("its build id is %s, but %s was recorded",
				      *search->rejected.hex ? search->rejected.hex : "missing",
				      search->build_id.hex);
	if (*search->symfs)
		return ks_error_input("there is no such ELF file under %s", search->symfs);
	return ks_error_input("there is no such ELF file (see --symfs)");
}

struct ks_error *ks_dso_add_binary(struct ks_dso *dso, const char *symfs, bool has_our_vdso)
{
	KS_CLEANUP(ks_search_deinit)
	struct ks_search search = { .dso = dso, .symfs = symfs, .has_our_vdso = has_our_vdso };
	KS_CLEANUP(ks_elf_close) struct ks_elf binary = { 0 };
	KS_CLEANUP(ks_elf_close) struct ks_elf debug = { 0 };
	bool has_binary = ks_search_binary(&search, &binary);
	bool has_debug_file = !ks_elf_has_full_symbols(&binary) &&
			      (ks_search_debug_file(&search, &binary, ".symtab", &debug) ||
			       ks_elf_open_embedded(&debug, &binary));

	KS_TRY(ks_buffer_check(&search.path));
	if (!has_binary && !has_debug_file)
		return explain_absence(&search);
	if (!*dso->build_id) {
		const char *id = ks_arena_string(&dso->arena, search.build_id.hex,
						 strlen(search.build_id.hex));

		KS_TRY_ALLOC(id);
		dso->file_build_id = id;
	}
	/* No package has the symbols of the vdso. */
	if (!has_debug_file && !ks_elf_has_full_symbols(&binary) && *dso->name == '/')
		ks_dso_mark_stripped(dso);
	if (has_debug_file)
		KS_TRY(ks_dso_add_elf_symbols(dso, &debug, has_binary ? &binary : &debug));
	if (has_binary) {
		KS_TRY(ks_dso_add_elf_symbols(dso, &binary, &binary));
		KS_TRY(ks_dso_add_elf_stubs(dso, &binary));
	}
	ks_dso_sort_symbols(dso);
	return NULL;
}
