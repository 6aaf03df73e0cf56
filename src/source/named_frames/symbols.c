#include "source/named_frames/symbols.h"

#include <inttypes.h>

/* No kernel has code at these addresses. */
#define FIRST_ADDRESS_64 0xfe00000000000000
#define SPACING_64 (1 << 24)
#define FIRST_ADDRESS_32 0x10000000
#define SPACING_32 (1 << 13)
#define MAX_NAME_SIZE 4096
#define POINTER_DIGITS 16

struct entry {
	const void *owner; /* a dso, the kernel's map for a real address, or NULL for a string */
	const char *name;
	uint64_t address;
	uint64_t size;			     /* 0 if the name has several real addresses */
	const struct ks_source_line *source; /* if the function occurs inlined */
};

static void *check(struct ks_text_symbols *symbols, void *allocated)
{
	if (!allocated)
		ks_notes_lack_memory(symbols->notes);
	return allocated;
}

static bool may_add(struct ks_text_symbols *symbols, size_t count, size_t limit)
{
	if (!symbols->is_sealed && count >= limit)
		symbols->is_over_limit = true;
	return !symbols->is_sealed && count < limit;
}

static void *keep(struct ks_text_symbols *symbols, struct ks_table *table, uint64_t key,
		  const void *value, size_t size)
{
	void *copy = ks_arena_copy(&symbols->arena, value, size);

	return check(symbols, copy && ks_table_set(table, key, copy) ? copy : NULL);
}

static char *copy_name(struct ks_text_symbols *symbols, struct ks_slice name)
{
	return check(symbols, ks_arena_string(&symbols->arena, name.start, ks_slice_size(name)));
}

/* `key` gets the entry's place in the table, or the free one that it would take. */
static struct entry *find_entry(const struct ks_text_symbols *symbols, const void *owner,
				struct ks_slice name, uint64_t *key)
{
	struct entry *entry;

	*key = ks_hash_bytes(name.start, ks_slice_size(name)) + (uintptr_t)owner;
	while ((entry = ks_table_find(&symbols->entries, *key)) &&
	       (entry->owner != owner || !ks_slice_is(name, entry->name)))
		++*key;
	return entry;
}

static bool add_symbol(struct ks_text_symbols *symbols, struct ks_dso *dso, struct entry *entry,
		       struct ks_slice module)
{
	struct ks_symbol symbol = { entry->address, entry->address + entry->size,
				    .name = entry->name };

	if (!ks_slice_is_empty(module))
		symbol.module = copy_name(symbols, module);
	return KS_PUSH(&dso->symbols, symbol);
}

/* `dso` is NULL for a string. */
static struct entry *make_up(struct ks_text_symbols *symbols, struct ks_dso *dso,
			     struct ks_slice name, struct ks_slice module)
{
	struct entry *entry;
	struct entry made;
	uint64_t key;

	name.end = name.start + strnlen(name.start, KS_MIN(ks_slice_size(name), MAX_NAME_SIZE));
	entry = find_entry(symbols, dso, name, &key);
	if (entry || !may_add(symbols, symbols->made_up, KS_MAX_TEXT_SYMBOLS))
		return entry;
	made = (struct entry){ dso, copy_name(symbols, name), symbols->next_address,
			       .size = symbols->spacing };
	if (!made.name || !(entry = keep(symbols, &symbols->entries, key, &made, sizeof(made))))
		return NULL;
	symbols->next_address += symbols->spacing;
	symbols->made_up++;
	if (dso)
		return check(symbols, add_symbol(symbols, dso, entry, module) ? entry : NULL);
	ks_buffer_printf(&symbols->printk_formats, "0x%" PRIx64 " : \"", entry->address);
	for (const char *at = entry->name; *at; at++)
		ks_buffer_printf(&symbols->printk_formats, strchr("\\\"", *at) ? "\\%c" : "%c",
				 *at);
	ks_buffer_puts(&symbols->printk_formats, "\"\n");
	return check(symbols, symbols->printk_formats.failed ? NULL : entry);
}

static const struct entry *find_real(const struct ks_text_symbols *symbols, struct ks_slice name)
{
	uint64_t key;

	return find_entry(symbols, &symbols->kernel_map, name, &key);
}

static uint64_t resolve_function(struct ks_scan_resolver *resolver,
				 const struct ks_symbol_text *symbol)
{
	struct ks_text_symbols *symbols =
		KS_CONTAINER_OF(resolver, struct ks_text_symbols, resolver);
	struct ks_slice digits = symbol->name;
	const struct entry *entry;
	uint64_t address;

	if (ks_slice_is_empty(symbol->name))
		return symbol->offset;
	/* Older kernels print some functions as plain pointers. */
	if (ks_slice_size(digits) == POINTER_DIGITS &&
	    ks_slice_take_digits(&digits, 16, &address) && ks_slice_is_empty(digits))
		return address;
	entry = find_real(symbols, symbol->name);
	if (!entry || symbol->offset >= entry->size)
		entry = make_up(symbols, symbols->kernel_map.dso, symbol->name, symbol->module);
	return entry ? entry->address + KS_MIN(symbol->offset, entry->size - 1) : 0;
}

static uint64_t resolve_string(struct ks_scan_resolver *resolver, struct ks_slice string)
{
	const struct entry *entry = make_up(
		KS_CONTAINER_OF(resolver, struct ks_text_symbols, resolver), NULL, string, string);

	return entry ? entry->address : 0;
}

static struct ks_dso *find_dso(struct ks_text_symbols *symbols, struct ks_slice name)
{
	struct ks_dso none = { 0 };
	struct ks_dso *dso;
	const char *copy;
	uint64_t key;

	name.end = name.start + strnlen(name.start, KS_MIN(ks_slice_size(name), MAX_NAME_SIZE));
	key = ks_hash_bytes(name.start, ks_slice_size(name));
	while ((dso = ks_table_find(&symbols->dsos, key)) && !ks_slice_is(name, dso->name))
		key++;
	if (dso || !may_add(symbols, symbols->dsos.count, KS_MAX_TEXT_DSOS))
		return dso;
	if ((copy = copy_name(symbols, name)) &&
	    (dso = keep(symbols, &symbols->dsos, key, &none, sizeof(none))))
		ks_dso_init(dso, copy, symbols->notes);
	return dso;
}

static const struct ks_map *find_map(struct ks_text_symbols *symbols, struct ks_dso *dso,
				     uint64_t bias)
{
	struct ks_map made = { .end = UINT64_MAX, .bias = bias, .dso = dso };
	uint64_t key = bias * 31 + (uintptr_t)dso;
	const struct ks_map *map;

	while ((map = ks_table_find(&symbols->maps, key)) && (map->dso != dso || map->bias != bias))
		key++;
	if (map || !may_add(symbols, symbols->maps.count, KS_MAX_TEXT_SYMBOLS))
		return map;
	return keep(symbols, &symbols->maps, key, &made, sizeof(made));
}

static const struct ks_source_line *inlined_source(struct ks_text_symbols *symbols,
						   struct entry *entry)
{
	struct ks_symbol symbol = { entry->address, entry->address + entry->size,
				    .name = entry->name };
	struct ks_source_line source = { 0 };

	if (!entry->source && !symbols->is_sealed &&
	    (source.inlined =
		     check(symbols, ks_arena_copy(&symbols->arena, &symbol, sizeof(symbol)))))
		entry->source =
			check(symbols, ks_arena_copy(&symbols->arena, &source, sizeof(source)));
	return entry->source;
}

/* A frame with an address and a name keeps both: its map's bias leads from one to the other. */
struct ks_frame ks_text_symbols_frame(struct ks_text_symbols *symbols,
				      const struct ks_frame_text *text, bool is_user)
{
	const struct ks_symbol_text *symbol = &text->symbol;
	struct ks_frame frame = { .ip = text->address };
	struct ks_dso *dso = symbols->kernel_map.dso;
	bool has_name = !ks_slice_is_empty(symbol->name);
	const struct entry *real;
	struct entry *entry;

	if (!text->has_address)
		frame.ip = resolve_function(&symbols->resolver, symbol);
	if (text->is_from_perf || (is_user && has_name && text->has_address)) {
		bool has_dso =
			!ks_slice_is_empty(text->dso) && !ks_slice_is(text->dso, "[unknown]");

		if (!has_dso && !has_name)
			return frame;
		dso = find_dso(symbols, has_dso ? text->dso : ks_slice_of("[unknown]"));
	} else if (is_user) {
		return frame;
	}
	if (dso == symbols->kernel_map.dso &&
	    (!text->has_address || !has_name ||
	     ((real = find_real(symbols, symbol->name)) && !text->is_inlined &&
	      frame.ip - real->address < real->size))) {
		frame.map = &symbols->kernel_map;
	} else if (dso && has_name &&
		   (entry = make_up(symbols, dso, symbol->name, symbol->module))) {
		frame.map = find_map(symbols, dso,
				     frame.ip - KS_MIN(symbol->offset, entry->size - 1) -
					     entry->address);
		if (frame.map && text->is_inlined)
			frame.source = inlined_source(symbols, entry);
	} else if (dso) {
		frame.map =
			find_map(symbols, dso, frame.ip < FIRST_ADDRESS_64 ? 0 : FIRST_ADDRESS_64);
	}
	return frame;
}

static bool is_placed(struct ks_frame frame)
{
	return frame.map && strcmp(frame.map->dso->name, "[unknown]") != 0;
}

/* It keeps its bias, and so its offset. */
static bool place_beside(struct ks_text_symbols *symbols, struct ks_frame *frame,
			 struct ks_frame neighbor)
{
	const struct ks_map *map;

	if (!ks_frame_is_inlined(*frame) || frame->ip != neighbor.ip || is_placed(*frame) ||
	    !is_placed(neighbor) || !(map = find_map(symbols, neighbor.map->dso, frame->map->bias)))
		return false;
	frame->map = map;
	return true;
}

void ks_text_symbols_place_inlined(struct ks_text_symbols *symbols, struct ks_frame *frames,
				   size_t count)
{
	if (count < 2 || place_beside(symbols, &frames[count - 1], frames[count - 2]))
		return;
	while (--count && place_beside(symbols, &frames[count - 1], frames[count]))
		;
}

static bool is_kernel_file(const char *name)
{
	static const char *const endings[] = { ".ko", ".ko.gz", ".ko.xz", ".ko.zst" };
	struct ks_slice base = ks_slice_of(name);

	for (size_t i = 0; i < KS_COUNT(endings); i++)
		if (ks_slice_take_suffix(&base, endings[i]))
			return true;
	return ks_slice_starts_with(base, "vmlinux") || ks_slice_starts_with(base, "bpf_prog_") ||
	       ks_slice_starts_with(base, "bpf_trampoline_") ||
	       ks_slice_starts_with(base, "bpf_dispatcher_");
}

bool ks_is_kernel_frame(struct ks_frame frame)
{
	static const char *const user_areas[] = { "[vdso",  "[vsyscall", "[unknown", "[heap",
						  "[stack", "[anon",	 "[uprobes", "[JIT" };
	const char *name = frame.map ? frame.map->dso->name : "";

	for (size_t i = 0; *name == '[' && i < KS_COUNT(user_areas); i++)
		if (ks_slice_starts_with(ks_slice_of(name), user_areas[i]))
			return false;
	return *name == '[' || (frame.map && is_kernel_file(frame.map->dso->short_name));
}

void ks_find_kernel_depth(struct ks_callchain *chain)
{
	for (size_t i = 0; i < chain->depth; i++) {
		if (ks_is_kernel_frame(chain->frames[i]))
			chain->kernel_depth = (uint32_t)i + 1;
		else if (chain->frames[i].map && !chain->frames[i].source)
			break;
	}
}

struct ks_error *ks_text_symbols_init(struct ks_text_symbols *symbols, uint32_t long_size,
				      struct ks_notes *notes)
{
	*symbols = (struct ks_text_symbols){
		.resolver = { resolve_function, resolve_string },
		.notes = notes,
		.kernel_map.end = UINT64_MAX,
		.next_address = long_size == 8 ? FIRST_ADDRESS_64 : FIRST_ADDRESS_32,
		.spacing = long_size == 8 ? SPACING_64 : SPACING_32,
	};
	KS_TRY_ALLOC(symbols->kernel_map.dso = find_dso(symbols, ks_slice_of(KS_KERNEL_NAME)));
	return NULL;
}

void ks_text_symbols_deinit(struct ks_text_symbols *symbols)
{
	for (size_t i = 0; i < symbols->dsos.capacity; i++)
		if (symbols->dsos.slots[i].value)
			ks_dso_deinit(symbols->dsos.slots[i].value);
	ks_table_deinit(&symbols->dsos);
	ks_table_deinit(&symbols->entries);
	ks_table_deinit(&symbols->maps);
	ks_buffer_deinit(&symbols->printk_formats);
	ks_arena_deinit(&symbols->arena);
}

struct ks_error *ks_text_symbols_copy_kernel(struct ks_text_symbols *symbols, struct ks_dso *from)
{
	ks_dso_load(from);
	for (size_t i = 0; i < from->symbols.count; i++) {
		const struct ks_symbol *symbol = &from->symbols.items[i];
		struct entry made = { &symbols->kernel_map, NULL, symbol->start,
				      .size = symbol->end - symbol->start };
		struct ks_slice name = ks_slice_of(symbol->name);
		uint64_t key;
		struct entry *namesake = find_entry(symbols, made.owner, name, &key);

		KS_TRY_ALLOC(made.name = copy_name(symbols, name));
		KS_TRY_ALLOC(add_symbol(symbols, symbols->kernel_map.dso, &made,
					ks_slice_of(symbol->module ? symbol->module : "")));
		if (namesake)
			namesake->size = 0;
		else
			KS_TRY_ALLOC(keep(symbols, &symbols->entries, key, &made, sizeof(made)));
	}
	return NULL;
}

void ks_text_symbols_seal(struct ks_text_symbols *symbols)
{
	symbols->is_sealed = true;
	for (size_t i = 0; i < symbols->dsos.capacity; i++)
		if (symbols->dsos.slots[i].value)
			ks_dso_sort_symbols(symbols->dsos.slots[i].value);
}
