/* The symbols of the kernel that was recorded, which need not be the one that runs. */
#include <sys/utsname.h>

#include "kstrace/base/file.h"
#include "kstrace/symbols/kallsyms.h"
#include "source/perfdata/dsos.h"

bool ks_perf_is_running(const struct ks_perf_dsos *dsos)
{
	const char *build_id = dsos->kernel.dso.build_id;
	const struct ks_input *input = dsos->input;
	KS_AUTO(ks_error) *error = NULL;
	KS_AUTOBUFFER notes = { 0 };
	struct ks_build_id running;
	struct utsname system;

	/* Pipes and compressed files have no build ids. */
	if (!*build_id)
		return input->kernel && input->host && uname(&system) == 0 &&
		       strcmp(input->kernel, system.release) == 0 &&
		       strcmp(input->host, system.nodename) == 0;
	error = ks_file_load("/sys/kernel/notes", &notes);
	running = ks_build_id_from_notes((struct ks_bytes){ (uint8_t *)notes.data, notes.size });
	return ks_build_id_matches(build_id, running.hex);
}

/* Symbols from another boot: the kernel moves as a whole, but its modules land anywhere. */
static void move_symbols(struct ks_dso *dso, uint64_t anchor_now, uint64_t anchor_then)
{
	size_t kept = 0;

	if (!anchor_now || !anchor_then || anchor_now == anchor_then)
		return;
	for (size_t i = 0; i < dso->symbols.count; i++) {
		struct ks_symbol symbol = dso->symbols.items[i];

		symbol.start += anchor_then - anchor_now;
		symbol.end += anchor_then - anchor_now;
		if (!symbol.module)
			dso->symbols.items[kept++] = symbol;
	}
	dso->symbols.count = kept;
	ks_dso_sort_symbols(dso);
}

static bool has_anchor(const struct ks_perf_dsos *dsos)
{
	return dsos->anchor_name && *dsos->anchor_name;
}

static struct ks_error *load_embedded(struct ks_perf_dsos *dsos)
{
	const struct ks_perf_embedded *embedded = &dsos->embedded;
	struct ks_dso *dso = &dsos->kernel.dso;

	if (embedded->kernel)
		return ks_perf_embedded_load(embedded, embedded->kernel, 0, dso);
	return ks_dso_add_kallsyms(dso, embedded->kallsyms.data, embedded->kallsyms.size, NULL);
}

/*
 * perf ends the kernel's map at _etext or at _edata. If it finds neither, the map ends beyond the
 * kernel, which proves nothing.
 */
static bool is_of_another_kernel(const struct ks_perf_dsos *dsos, const char *kallsyms,
				 uint64_t anchor)
{
	uint64_t end = dsos->kernel_end - dsos->anchor_address + anchor;
	uint64_t text_end, data_end;

	if (!anchor || !dsos->anchor_address || dsos->kernel_end <= dsos->anchor_address ||
	    end < anchor || end == (text_end = ks_kallsyms_find_address(kallsyms, "_etext")))
		return false;
	if (!(data_end = ks_kallsyms_find_address(kallsyms, "_edata")))
		return end < text_end;
	return text_end && end != data_end &&
	       end < KS_MAX(data_end, ks_kallsyms_find_address(kallsyms, "_end"));
}

static struct ks_error *load_kallsyms(struct ks_perf_dsos *dsos, const char *path)
{
	struct ks_dso *dso = &dsos->kernel.dso;
	KS_AUTOBUFFER text = { 0 };
	uint64_t anchor;

	KS_TRY(ks_kallsyms_load(path, &text));
	KS_TRY(ks_dso_add_kallsyms(dso, text.data, text.size, path));
	if (!dso->symbols.count)
		return ks_error_input("%s shows no addresses (see kernel.kptr_restrict)", path);
	if (!has_anchor(dsos))
		return NULL;
	anchor = ks_kallsyms_find_address(ks_buffer_string(&text), dsos->anchor_name);
	if (dsos->kallsyms && is_of_another_kernel(dsos, ks_buffer_string(&text), anchor))
		ks_kallsyms_warn_of_mismatch(dsos->notes, dsos->input->path, "kernel");
	move_symbols(dso, anchor, dsos->anchor_address);
	return NULL;
}

static struct ks_error *load_vmlinux(struct ks_perf_dsos *dsos, const struct ks_elf *vmlinux)
{
	struct ks_dso *dso = &dsos->kernel.dso;

	KS_TRY(ks_dso_add_elf_symbols(dso, vmlinux, NULL));
	ks_dso_sort_symbols(dso);
	if (has_anchor(dsos))
		move_symbols(dso, ks_elf_symbol_address(vmlinux, dsos->anchor_name),
			     dsos->anchor_address);
	return NULL;
}

struct ks_error *ks_perf_load_kernel(struct ks_dso *dso)
{
	struct ks_perf_dsos *dsos = ks_perf_dso_of(dso)->dsos;
	KS_CLEANUP(ks_elf_close) struct ks_elf vmlinux = { 0 };
	KS_AUTOBUFFER cached = { 0 };

	if (dsos->kallsyms)
		return load_kallsyms(dsos, dsos->kallsyms);
	if (dsos->vmlinux) {
		KS_TRY(ks_elf_open_named_vmlinux(&vmlinux, dso, dsos->vmlinux));
		return load_vmlinux(dsos, &vmlinux);
	}
	if (dsos->embedded.kernel || dsos->embedded.kallsyms.size)
		return load_embedded(dsos);
	ks_build_id_cache_path(&cached, dsos->symfs, dso->build_id, "kallsyms");
	KS_TRY(ks_buffer_check(&cached));
	if (access(ks_buffer_string(&cached), R_OK) == 0)
		return load_kallsyms(dsos, cached.data);
	if (ks_perf_is_running(dsos))
		return load_kallsyms(dsos, "/proc/kallsyms");
	if (!ks_elf_open_vmlinux(&vmlinux, dso, dsos->symfs, dsos->input->kernel, ".symtab"))
		return ks_error_input("%s; give the recorded one's symbols with --kallsyms",
				      *dso->build_id || dsos->input->kernel
					      ? "another kernel is running"
					      : "the file does not identify its kernel");
	return load_vmlinux(dsos, &vmlinux);
}

const struct ks_map *ks_perf_kernel_beyond_text(struct ks_perf_dsos *dsos, uint64_t address)
{
	struct ks_dso *kernel = dsos->beyond_text.dso;

	if (!kernel || address < dsos->beyond_text.start)
		return NULL;
	ks_dso_load(kernel);
	return address < kernel->symbols_end ? &dsos->beyond_text : NULL;
}

/* A module's symbols count from its start. The kernel's embedded ones do not name their module. */
struct ks_error *ks_perf_load_module(struct ks_dso *dso)
{
	const struct ks_perf_dso *perf_dso = ks_perf_dso_of(dso);
	const struct ks_perf_embedded *embedded = &perf_dso->dsos->embedded;
	struct ks_dso *kernel = &perf_dso->dsos->kernel.dso;

	ks_dso_load(kernel);
	for (size_t i = 0; i < kernel->symbols.count; i++) {
		struct ks_symbol symbol = kernel->symbols.items[i];

		if (symbol.start - perf_dso->start >= perf_dso->size ||
		    (symbol.module ? strcmp(symbol.module, dso->short_name) != 0
				   : !embedded->kernel))
			continue;
		symbol.module = NULL;
		symbol.start -= perf_dso->start;
		symbol.end -= perf_dso->start;
		KS_TRY_ALLOC(KS_PUSH(&dso->symbols, symbol));
	}
	if (perf_dso->embedded)
		return ks_perf_embedded_load(embedded, perf_dso->embedded, perf_dso->embedded_shift,
					     dso);
	return NULL;
}
