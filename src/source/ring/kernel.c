#include "source/ring/kernel.h"

#include "kstrace/symbols/kallsyms.h"

static struct ks_error *load_symbols(struct ks_dso *dso)
{
	struct ks_ring_kernel *kernel = KS_CONTAINER_OF(dso, struct ks_ring_kernel, dso);
	KS_AUTOBUFFER text = kernel->given_kallsyms;
	bool is_given = text.size;

	kernel->given_kallsyms = (struct ks_buffer){ 0 };
	if (!is_given)
		KS_TRY(kernel->read_kallsyms(kernel, &text));
	KS_TRY(ks_dso_add_kallsyms(dso, text.data, text.size,
				   is_given ? "the given kallsyms" : NULL));
	if (!kernel->relocate || !dso->symbols.count)
		return NULL;
	return kernel->relocate(kernel, ks_buffer_string(&text), is_given);
}

void ks_ring_kernel_init(struct ks_ring_kernel *kernel, ks_kallsyms_reader *read_kallsyms,
			 struct ks_notes *notes)
{
	*kernel = (struct ks_ring_kernel){ .map = { .end = UINT64_MAX, .dso = &kernel->dso },
					   .read_kallsyms = read_kallsyms };
	ks_dso_init(&kernel->dso, KS_KERNEL_NAME, notes);
	kernel->dso.load = load_symbols;
}

void ks_ring_kernel_deinit(struct ks_ring_kernel *kernel)
{
	ks_dso_deinit(&kernel->dso);
	ks_buffer_deinit(&kernel->given_kallsyms);
}

struct ks_error *ks_ring_kernel_use_file(struct ks_ring_kernel *kernel, const char *path)
{
	return path ? ks_kallsyms_load(path, &kernel->given_kallsyms) : NULL;
}
