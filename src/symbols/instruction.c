/* Finds one instruction in a binary. On x86 that takes a decoder, which is loaded when needed. */
#include <Zydis/Zydis.h>
#include <stdio.h>

#include "kstrace/base/library.h"
#include "kstrace/base/thread.h"
#include "kstrace/symbols/source_lines.h"
#include "symbols/debug_info.h"

struct soname {
	char text[32];
};

static struct soname zydis_soname(void)
{
	struct soname name;

	snprintf(name.text, sizeof(name.text), "libZydis.so.%u.%u",
		 ZYDIS_VERSION_MAJOR(ZYDIS_VERSION), ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
	return name;
}

#define FUNCTIONS(FUNCTION) FUNCTION(ZydisDecoderInit) FUNCTION(ZydisDecoderDecodeInstruction)
KS_DEFINE_LIBRARY(libzydis, zydis_soname().text, FUNCTIONS)

static struct ks_error *measure_x86(struct ks_bytes code, bool is_64_bit, size_t *size)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	KS_TRY(libzydis_load());
	libzydis.ZydisDecoderInit(
		&decoder, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
		is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (ZYAN_SUCCESS(libzydis.ZydisDecoderDecodeInstruction(&decoder, NULL, code.data,
								code.size, &instruction)))
		*size = instruction.length;
	return NULL;
}

static struct ks_error *find_in_binary(struct ks_binary *binary, uint64_t offset,
				       struct ks_bytes *instruction)
{
	struct ks_bytes code;
	unsigned machine;
	size_t size = 0;
	KS_LOCKED(&binary->lock);

	ks_binary_open(binary);
	code = ks_elf_image(&binary->elf);
	if (offset >= code.size)
		return NULL;
	code = (struct ks_bytes){ code.data + offset, code.size - offset };
	machine = ks_elf_machine(&binary->elf);
	if (machine == EM_X86_64 || machine == EM_386)
		KS_TRY(measure_x86(code, machine == EM_X86_64, &size));
	else if (machine == EM_AARCH64)
		size = 4;
	else if (machine == EM_RISCV)
		size = (*code.data & 3) == 3 ? 4 : 2;
	if (size <= code.size)
		*instruction = (struct ks_bytes){ code.data, size };
	return NULL;
}

struct ks_error *ks_frame_find_instruction(struct ks_frame frame, struct ks_bytes *instruction)
{
	*instruction = (struct ks_bytes){ 0 };
	if (!frame.map || !frame.map->dso->binary || frame.map->dso->is_kernel)
		return NULL;
	return find_in_binary(frame.map->dso->binary, frame.ip - frame.map->bias, instruction);
}
