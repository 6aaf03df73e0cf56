/* A whole text trace; or a format file, a NUL, and a line to read back through that format. */
#include "exercise.h"
#include "kstrace/base/extract.h"
#include "kstrace/print/scanner.h"

static uint64_t resolve_function(KS_UNUSED struct ks_scan_resolver *resolver,
				 const struct ks_symbol_text *symbol)
{
	return ks_slice_hash(symbol->name) + symbol->offset;
}

static uint64_t resolve_string(KS_UNUSED struct ks_scan_resolver *resolver, struct ks_slice string)
{
	return ks_slice_hash(string);
}

static void scan_line(const struct ks_scanner *scanner, const struct ks_event_type *type,
		      struct ks_slice line, struct ks_arena *arena)
{
	KS_CLEANUP(ks_payload_builder_deinit) struct ks_payload_builder payload = { 0 };
	struct ks_scan_resolver resolver = { resolve_function, resolve_string };
	struct ks_scan scan = { &resolver, &payload, .skips_unknown_labels = true };
	struct ks_record record;

	ks_payload_begin(&payload, type, 1);
	if (scanner && ks_scanner_read(scanner, line, &scan))
		fuzz_succeeds(ks_payload_finish(&payload, arena, &record));
}

static void exercise_scanners(struct ks_bytes format, struct ks_slice line)
{
	KS_CLEANUP(ks_catalog_deinit) struct ks_catalog catalog;
	const struct ks_event_type *type;
	const struct ks_scanner *scanner;

	ks_catalog_init(&catalog);
	type = fuzz_add_format(&catalog, (struct ks_input){ .long_size = 8 }, "test", format);
	if (type && fuzz_succeeds(ks_scanner_create(type, NULL, &catalog.arena, &scanner)))
		scan_line(scanner, type, line, &catalog.arena);
	if (type && fuzz_succeeds(ks_scanner_create_raw(type, &catalog.arena, &scanner)))
		scan_line(scanner, type, line, &catalog.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ks_slice text = { (const char *)data, (const char *)data + size };
	const uint8_t *nul = size ? memchr(data, '\0', size) : NULL;

	if (nul && ks_slice_starts_with(text, "name: "))
		exercise_scanners((struct ks_bytes){ data, (size_t)(nul - data) },
				  (struct ks_slice){ (const char *)nul + 1, text.end });
	else if (size && !ks_needs_extraction((struct ks_bytes){ data, size }))
		fuzz_exercise_trace(data, size);
	return 0;
}
