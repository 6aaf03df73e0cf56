/* A byte for the architecture, the registers, the stack, and then a binary or a jitdump file. */
#include <stdio.h>
#include <sys/mman.h>

#include "exercise.h"
#include "kstrace/base/file.h"
#include "kstrace/symbols/binary.h"
#include "kstrace/symbols/jitdump.h"
#include "kstrace/symbols/source_lines.h"
#include "kstrace/symbols/unwind.h"

/* As in seeds.py. */
#define REGISTERS 33
#define STACK_AT (1 + 8 * REGISTERS)
#define STACK_SIZE 512
#define FILE_AT (STACK_AT + STACK_SIZE)
#define BASE 0x10000

static struct ks_error *load(struct ks_dso *dso)
{
	return ks_dso_add_binary(dso, "", false);
}

static void exercise_frame(struct ks_frame frame)
{
	struct ks_bytes instruction;

	fuzz_succeeds(ks_frame_find_instruction(frame, &instruction));
	fuzz_succeeds(
		ks_frame_find_source(frame, KS_SOURCE_INLINED | KS_SOURCE_LINES, &frame.source));
	for (; ks_frame_is_inlined(frame); frame.source = frame.source->caller)
		if (!ks_frame_symbol(frame)->name || !frame.source->caller)
			abort();
	ks_frame_symbol(frame);
}

static void exercise_binary(const uint8_t *data, struct ks_dso *dso)
{
	static const char *const architectures[] = { "x86_64", "aarch64", "riscv64", "s390x" };
	KS_AUTOFREE uint8_t *stack = memcpy(malloc(STACK_SIZE), data + STACK_AT, STACK_SIZE);
	KS_CLEANUP(ks_mapping_pool_deinit) struct ks_mapping_pool pool = { 0 };
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };
	KS_CLEANUP(ks_map_set_deinit) struct ks_map_set maps;
	struct ks_map map = { .start = BASE, .end = 2 * BASE, .bias = BASE, .dso = dso };
	KS_CLEANUP(ks_unwinder_deinit) struct ks_unwinder unwinder = { 0 };
	const struct ks_callchain *chain = ks_callchain_create(&arena, 0);
	struct ks_address_space space = { 0 };
	struct ks_stack_dump dump = {
		.architecture = architectures[*data >> 1 & 3],
		.is_64_bit = *data & 1,
		.swap = *data & 8,
		.is_full = *data & 16,
		.register_mask = (1ULL << REGISTERS) - 1,
		.registers = data + 1,
		.stack = { stack, STACK_SIZE },
		.space = &space,
	};

	ks_map_set_init(&maps, dso->notes);
	pool.maps = &maps;
	dso->load = load;
	if (!fuzz_succeeds(ks_dso_attach_binary(dso, "", false)) ||
	    !fuzz_succeeds(ks_address_space_add(&space, &pool, map)) ||
	    !fuzz_succeeds(ks_unwind(&unwinder, &dump, SIZE_MAX, &arena, &chain)))
		return;
	if (chain->depth > STACK_SIZE || chain->end == KS_STACK_NOT_UNWOUND)
		abort();
	for (size_t i = 0; i < chain->depth; i++)
		exercise_frame(chain->frames[i]);
}

static void exercise_jitdump(const uint8_t *data, struct ks_dso *dso)
{
	KS_CLEANUP(ks_jitdump_deinit) struct ks_jitdump jitdump = { 0 };
	uint64_t address = ks_load64(data + 1, false);
	uint64_t time = ks_load64(data + 9, false);
	const struct ks_map *map;

	fuzz_succeeds(ks_jitdump_load(&jitdump, dso, ""));
	map = ks_jitdump_find(&jitdump, address, *data & 1 ? &time : NULL);
	if (map && (address < map->start || address >= map->end))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	KS_AUTOCLOSE int fd = memfd_create("binary", 0);
	struct ks_notes notes;
	struct ks_dso dso;
	char path[32];

	if (size <= FILE_AT || !fuzz_succeeds(ks_file_write(fd, data + FILE_AT, size - FILE_AT)))
		return 0;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	unsetenv("DEBUGINFOD_URLS");
	ks_notes_init(&notes);
	ks_dso_init(&dso, path, &notes);
	if (data[FILE_AT] == 0x7f)
		exercise_binary(data, &dso);
	else
		exercise_jitdump(data, &dso);
	ks_dso_deinit(&dso);
	ks_notes_deinit(&notes);
	return 0;
}
