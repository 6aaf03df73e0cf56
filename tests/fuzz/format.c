/* A byte of switches, a byte with the payload's size, the payload, and then a format file. */
#include "exercise.h"

enum {
	IS_BIG_ENDIAN = 1,
	IS_32_BIT = 2,
	SYSTEM_SHIFT = 2,
	DIALECT_SHIFT = 6,
};

/* As in seeds.py. The dialects have their own ways with some of their events. */
static const char *const systems[] = { "test",	       "ftrace", "sched", "syscalls",
				       "raw_syscalls", "timer",	 "kmem",  "irq" };
static const char printk_formats[] = "0x10 : \"%d %s %lx %pS %*c %pI6c\\n\"\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	KS_CLEANUP(ks_catalog_deinit) struct ks_catalog catalog;
	KS_AUTO(ks_printer) *printer = NULL;
	KS_AUTOFREE uint8_t *payload = NULL;
	const struct ks_event_type *type;
	struct ks_record record;
	size_t start;

	ks_catalog_init(&catalog);
	if (size < 2 || (start = 2 + (size_t)data[1]) > size)
		return 0;
	payload = memcpy(malloc(data[1]), data + 2, data[1]);
	type = fuzz_add_format(&catalog,
			       (struct ks_input){ .big_endian = data[0] & IS_BIG_ENDIAN,
						  .long_size = data[0] & IS_32_BIT ? 4 : 8,
						  .page_size = 4096,
						  .printk_formats = printk_formats },
			       systems[(data[0] >> SYSTEM_SHIFT) % KS_COUNT(systems)],
			       (struct ks_bytes){ data + start, size - start });
	if (!type || !ks_event_type_fits(type, payload, data[1]) ||
	    !fuzz_succeeds(ks_printer_create(&catalog, &printer)))
		return 0;
	ks_printer_set_dialect(printer, data[0] >> DIALECT_SHIFT);
	record = fuzz_event(&catalog, type, (struct ks_bytes){ payload, data[1] });
	fuzz_exercise_event(printer, &record);
	return 0;
}
