#include "source/perfetto/symbols.h"

#include "kstrace/base/protobuf_reader.h"
#include "kstrace/source/perfetto_schema.h"
#include "kstrace/symbols/kallsyms.h"

#define FIRST_ADDRESS 0xfffffff000000000
#define SPACING 16
#define MAX_SYMBOLS (1 << 18)
#define MAX_IDS (1 << 20)
#define MAX_NAME_SIZE 512

void ks_perfetto_symbols_init(struct ks_perfetto_symbols *symbols, struct ks_notes *notes)
{
	*symbols =
		(struct ks_perfetto_symbols){ .map = { .end = UINT64_MAX, .dso = &symbols->dso } };
	ks_dso_init(&symbols->dso, KS_KERNEL_NAME, notes);
}

void ks_perfetto_symbols_deinit(struct ks_perfetto_symbols *symbols)
{
	ks_dso_deinit(&symbols->dso);
	ks_table_deinit(&symbols->number_by_name);
	ks_table_deinit(&symbols->number_by_id);
}

static uint64_t address_of(const void *number)
{
	return FIRST_ADDRESS + SPACING * (uint64_t)(uintptr_t)number;
}

static struct ks_error *add_symbol(struct ks_dso *dso, struct ks_bytes name, uint64_t start,
				   uint64_t end)
{
	struct ks_symbol symbol = { .start = start, .end = end, .binding = KS_BINDING_GLOBAL };

	KS_TRY_ALLOC(symbol.name = ks_arena_string(&dso->arena, name.data,
						   KS_MIN(name.size, MAX_NAME_SIZE)));
	KS_TRY_ALLOC(KS_PUSH(&dso->symbols, symbol));
	return NULL;
}

static struct ks_error *number_name(struct ks_perfetto_symbols *symbols, struct ks_bytes name,
				    void **number)
{
	uint64_t key = ks_hash_bytes(name.data, name.size);

	*number = ks_table_find(&symbols->number_by_name, key);
	if (*number)
		return NULL;
	*number = (void *)(uintptr_t)(symbols->number_by_name.count + 1);
	KS_TRY_ALLOC(ks_table_set(&symbols->number_by_name, key, *number));
	return add_symbol(&symbols->dso, name, address_of(*number), address_of(*number) + SPACING);
}

struct ks_error *ks_perfetto_symbols_make_up(struct ks_perfetto_symbols *symbols,
					     struct ks_bytes name, uint64_t *address)
{
	void *number;

	KS_TRY(number_name(symbols, name, &number));
	*address = address_of(number);
	return NULL;
}

static struct ks_error *add_entry(struct ks_perfetto_symbols *symbols, uint32_t generation,
				  struct ks_bytes entry)
{
	struct ks_bytes name = ks_protobuf_find(entry, PF_STRING_TEXT).bytes;
	uint64_t id = ks_protobuf_find(entry, PF_STRING_ID).value;
	uint64_t start = ks_protobuf_find(entry, PF_OWN_SYMBOL_START).value;
	void *number;

	if (symbols->dso.symbols.count >= MAX_SYMBOLS || symbols->number_by_id.count >= MAX_IDS) {
		ks_notes_add(symbols->dso.notes, KS_NOTE_WARNING,
			     "the trace names too many kernel functions; the rest stay numbers");
		return NULL;
	}
	if (name.size && start)
		return add_symbol(&symbols->dso, name, start,
				  ks_protobuf_find(entry, PF_OWN_SYMBOL_END).value);
	if (!name.size || id > UINT32_MAX)
		return NULL;
	KS_TRY(number_name(symbols, name, &number));
	KS_TRY_ALLOC(ks_table_set(&symbols->number_by_id, (uint64_t)generation << 32 | id, number));
	return NULL;
}

struct ks_error *ks_perfetto_symbols_add(struct ks_perfetto_symbols *symbols, uint32_t generation,
					 struct ks_bytes interned)
{
	struct ks_protobuf_reader reader = ks_protobuf_read(interned);
	struct ks_protobuf_field field;

	while (ks_protobuf_next(&reader, &field))
		if (field.number == PF_INTERNED_KERNEL_SYMBOL)
			KS_TRY(add_entry(symbols, generation, field.bytes));
	return reader.failed ? ks_error_input("its interned names are malformed") : NULL;
}

struct ks_error *ks_perfetto_symbols_seal(struct ks_perfetto_symbols *symbols, const char *kallsyms)
{
	KS_AUTOBUFFER text = { 0 };

	if (!kallsyms) {
		ks_dso_sort_symbols(&symbols->dso);
		return NULL;
	}
	KS_TRY(ks_kallsyms_load(kallsyms, &text));
	return ks_dso_add_kallsyms(&symbols->dso, text.data, text.size, kallsyms);
}

uint64_t ks_perfetto_symbols_address(const struct ks_perfetto_symbols *symbols, uint32_t generation,
				     uint64_t id)
{
	const void *number = id > UINT32_MAX ? NULL
					     : ks_table_find(&symbols->number_by_id,
							     (uint64_t)generation << 32 | id);

	return number ? address_of(number) : id;
}
