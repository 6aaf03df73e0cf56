#include "kstrace/model/dso.h"

#include <errno.h>

#include "kstrace/base/memory.h"
#include "kstrace/base/notes.h"
#include "kstrace/base/thread.h"

#define REACH_UNIT 4096

void ks_dso_init(struct ks_dso *dso, const char *name, struct ks_notes *notes)
{
	const char *slash = strrchr(name, '/');

	*dso = (struct ks_dso){
		.name = name,
		.short_name = slash ? slash + 1 : name,
		.long_name = name,
		.build_id = "",
		.file_build_id = "",
		.notes = notes,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
}

void ks_dso_deinit(struct ks_dso *dso)
{
	if (dso->binary)
		dso->destroy_binary(dso->binary);
	free(dso->symbols.items);
	ks_arena_deinit(&dso->arena);
}

static int compare_starts(const void *left, const void *right)
{
	const struct ks_symbol *a = left;
	const struct ks_symbol *b = right;

	if (a->start != b->start)
		return a->start > b->start ? 1 : -1;
	return (a->order > b->order) - (a->order < b->order);
}

/* Of two names for one address, the one that a programmer would have written. */
static bool is_better(const struct ks_symbol *a, const struct ks_symbol *b)
{
	static const int ranks[] = {
		[KS_BINDING_WEAK] = 0, [KS_BINDING_LOCAL] = 1, [KS_BINDING_GLOBAL] = 2
	};
	size_t a_underscores = strspn(a->name, "_");
	size_t b_underscores = strspn(b->name, "_");

	if ((a->end > a->start) != (b->end > b->start))
		return a->end > a->start;
	if (a->binding != b->binding)
		return ranks[a->binding] > ranks[b->binding];
	if (a_underscores != b_underscores)
		return a_underscores < b_underscores;
	return strlen(a->name) > strlen(b->name);
}

static uint64_t end_of_last_symbol(uint64_t start)
{
	uint64_t end = (start + 2 * REACH_UNIT - 1) & ~(uint64_t)(REACH_UNIT - 1);

	return end > start ? end : UINT64_MAX;
}

/* Of several zero-size symbols at one address, the last gets a size and so wins, as in perf. */
static void extend_sizeless_symbols(struct ks_symbol *symbols, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (symbols[i].end > symbols[i].start)
			continue;
		if (i + 1 < count && !symbols[i + 1].module == !symbols[i].module)
			symbols[i].end = symbols[i + 1].start;
		else
			symbols[i].end = end_of_last_symbol(symbols[i].start);
	}
}

void ks_dso_sort_symbols(struct ks_dso *dso)
{
	struct ks_symbol *symbols = dso->symbols.items;
	size_t count = dso->symbols.count;
	bool is_sorted = true;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		symbols[i].order = (uint32_t)i;
		is_sorted &= !i || symbols[i - 1].start <= symbols[i].start;
	}
	if (!is_sorted)
		qsort(symbols, count, sizeof(*symbols), compare_starts);
	extend_sizeless_symbols(symbols, count);
	for (size_t i = 0; i < count; i++) {
		if (!kept || symbols[kept - 1].start != symbols[i].start)
			symbols[kept++] = symbols[i];
		else if (is_better(&symbols[i], &symbols[kept - 1]))
			symbols[kept - 1] = symbols[i];
	}
	dso->symbols.count = kept;
}

static void measure_symbols(struct ks_dso *dso)
{
	for (size_t i = 0; i < dso->symbols.count; i++) {
		const struct ks_symbol *symbol = &dso->symbols.items[i];

		if (symbol->module)
			continue;
		if (!dso->symbols_end)
			dso->symbols_start = symbol->start;
		dso->symbols_end = symbol->end;
	}
}

/* A recording from elsewhere lacks hundreds of files, which must leave room for other notes. */
static void note_failure(const struct ks_dso *dso, const struct ks_error *error)
{
	if (dso->is_kernel || !ks_notes_get(dso->notes, KS_NOTE_WARNING, KS_NOTES_PER_KIND * 3 / 4))
		ks_notes_add(dso->notes, KS_NOTE_WARNING, "no symbols for %s: %s", dso->name,
			     error->message);
	else
		ks_notes_add(dso->notes, KS_NOTE_WARNING, "more files have no symbols");
}

void ks_dso_load(struct ks_dso *dso)
{
	KS_AUTO(ks_error) *error = NULL;
	KS_LOCKED(&dso->lock);

	if (atomic_load(&dso->is_loaded))
		return;
	errno = 0;
	error = dso->load ? dso->load(dso) : NULL;
	/* Out of memory, libelf and the demangler return partial results, and only set errno. */
	if (ks_memory_was_refused() || (error && error->kind == KS_ERROR_MEMORY))
		ks_notes_lack_memory(dso->notes);
	else if (error)
		note_failure(dso, error);
	if (error)
		dso->symbols.count = 0;
	measure_symbols(dso);
	atomic_store(&dso->is_loaded, true);
}

const struct ks_symbol *ks_frame_symbol(struct ks_frame frame)
{
	const struct ks_symbol *symbols;
	struct ks_dso *dso;
	uint64_t address;
	size_t low = 0;

	if (!frame.map)
		return NULL;
	if (ks_frame_is_inlined(frame))
		return frame.source->inlined;
	dso = frame.map->dso;
	if (!atomic_load_explicit(&dso->is_loaded, memory_order_acquire))
		ks_dso_load(dso);
	symbols = dso->symbols.items;
	address = frame.ip - frame.map->bias;
	for (size_t high = dso->symbols.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < symbols[low - 1].end ? &symbols[low - 1] : NULL;
}
