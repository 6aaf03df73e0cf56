/* From each architecture's psABI, and the kernel's asm/perf_regs.h, sigcontext.h and signal.c. */
#include "symbols/unwind/architecture.h"

#include <elf.h>

#include "kstrace/base/text.h"

#define NONE KS_NO_REGISTER
#define SAMPLED(list) .sampled = list, .sampled_count = KS_COUNT(list)
#define TRAMPOLINE(code, system_call_at, context_at, list)                               \
	{                                                                                \
		code, sizeof(code) - 1, system_call_at, context_at, list, KS_COUNT(list) \
	}

static const int8_t x86_64_sampled[] = { 0,    3,    2,	   1,	 4, 5, 6,  7,  16, NONE, NONE, NONE,
					 NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,	 14,   15 };
static const int8_t x86_64_context[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 };

static const struct ks_architecture x86_64 = {
	.machine = EM_X86_64,
	.word_size = 8,
	.stack_pointer = 7,
	.frame_pointer = 6,
	.program_counter = 16,
	.link_register = NONE,
	SAMPLED(x86_64_sampled),
	.record_count = 1,
	.records = { { 0, 1, 2, true } },
	.trampolines = { TRAMPOLINE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 7, 40, x86_64_context) },
};

static const int8_t x86_32_sampled[] = { 0, 3, 1, 2, 6, 7, 5, 4, 8 };
static const int8_t x86_32_context[] = { 7, 6, 5, 4, 3, 2, 1, 0, NONE, NONE, 8 };

static const struct ks_architecture x86_32 = {
	.machine = EM_386,
	.word_size = 4,
	.stack_pointer = 4,
	.frame_pointer = 5,
	.program_counter = 8,
	.link_register = NONE,
	SAMPLED(x86_32_sampled),
	.record_count = 1,
	.records = { { 0, 1, 2, true } },
	.trampolines = {
		TRAMPOLINE("\xb8\xad\0\0\0\xcd\x80", 5, 176, x86_32_context),
		/* This one pops a word, so its later instructions are listed apart. */
		TRAMPOLINE("\x58\xb8\x77\0\0\0\xcd\x80", 0, 20, x86_32_context),
		TRAMPOLINE("\xb8\x77\0\0\0\xcd\x80", 5, 16, x86_32_context),
	},
};

#define FROM_1_TO_15 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define FROM_16_TO_31 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

static const int8_t arm64_registers[] = { 0, FROM_1_TO_15, FROM_16_TO_31, 32 };

static const struct ks_architecture arm64 = {
	.machine = EM_AARCH64,
	.word_size = 8,
	.stack_pointer = 31,
	.frame_pointer = 29,
	.program_counter = 32,
	.link_register = 30,
	SAMPLED(arm64_registers),
	.record_count = 1,
	.records = { { 0, 1, 2, false } },
	.trampolines = { TRAMPOLINE("\x68\x11\x80\xd2\x01\0\0\xd4", 4, 312, arm64_registers) },
};

/* An arm64 kernel also gives a 32-bit program's counter as register 32. */
static const int8_t arm_sampled[] = { 0, FROM_1_TO_15, [16 ... 31] = NONE, 15 };
static const int8_t arm_context[] = { 0, FROM_1_TO_15 };

static const struct ks_architecture arm = {
	.machine = EM_ARM,
	.word_size = 4,
	.stack_pointer = 13,
	.frame_pointer = 11,
	.program_counter = 15,
	.link_register = 14,
	SAMPLED(arm_sampled),
	.record_count = 2,
	.records = { { -1, 0, 1, true }, { 0, 1, 2, true } }, /* GCC's and Clang's */
	/* sigreturn and rt_sigreturn, in Arm, 32-bit Thumb and 16-bit Thumb instructions */
	.trampolines = {
		TRAMPOLINE("\x77\x70\xa0\xe3\0\0\0\xef", 4, 32, arm_context),
		TRAMPOLINE("\xad\x70\xa0\xe3\0\0\0\xef", 4, 160, arm_context),
		TRAMPOLINE("\x4f\xf0\x77\x07\0\xdf", 4, 32, arm_context),
		TRAMPOLINE("\x4f\xf0\xad\x07\0\xdf", 4, 160, arm_context),
		TRAMPOLINE("\x77\x27\0\xdf", 2, 32, arm_context),
		TRAMPOLINE("\xad\x27\0\xdf", 2, 160, arm_context),
	},
};

/* The program counter stands where x0, which is always zero, would. */
static const int8_t riscv_registers[] = { 32, FROM_1_TO_15, FROM_16_TO_31 };

#define RISCV(size, context_at)                                                                 \
	{                                                                                       \
		.machine = EM_RISCV, .word_size = size, .stack_pointer = 2, .frame_pointer = 8, \
		.program_counter = 32, .link_register = 1, SAMPLED(riscv_registers),            \
		.record_count = 1, .records = { { -2, -1, 0, true } },                          \
		.trampolines = { TRAMPOLINE("\x93\x08\xb0\x08\x73\0\0\0", 4, context_at,        \
					    riscv_registers) },                                 \
	}

static const struct ks_architecture riscv64 = RISCV(8, 304);
static const struct ks_architecture riscv32 = RISCV(4, 288);

const struct ks_architecture *ks_architecture_find(const char *name, bool is_64_bit)
{
	static const struct {
		const char *prefix;
		const struct ks_architecture *by_width[2];
	} families[] = {
		{ "x86", { &x86_32, &x86_64 } },  { "i386", { &x86_32, &x86_64 } },
		{ "i486", { &x86_32, &x86_64 } }, { "i586", { &x86_32, &x86_64 } },
		{ "i686", { &x86_32, &x86_64 } }, { "aarch64", { &arm, &arm64 } },
		{ "arm", { &arm, &arm64 } },	  { "riscv", { &riscv32, &riscv64 } },
	};

	for (size_t i = 0; i < KS_COUNT(families); i++)
		if (ks_text_starts_with(name, families[i].prefix))
			return families[i].by_width[is_64_bit];
	return NULL;
}
