/* What the unwinder must know about each instruction set. Registers have DWARF's numbers. */
#pragma once

#include "symbols/unwind/rule.h"

/* Where a function that keeps a frame pointer saves things, in words from where that points. */
struct ks_frame_record {
	int8_t frame_pointer;
	int8_t return_address;
	int8_t cfa;
	bool is_cfa_exact; /* else the CFA may be higher */
};

/* The code to which a signal handler returns, and the interrupted registers that it restores. */
struct ks_signal_trampoline {
	const char *code;
	uint8_t size;
	uint8_t system_call_at;
	uint16_t context_at;	 /* from the stack pointer */
	const int8_t *registers; /* one for each word there, or KS_NO_REGISTER */
	uint8_t register_count;
};

#define KS_NO_REGISTER (-1)

struct ks_architecture {
	uint16_t machine; /* ELF's */
	uint8_t word_size;
	uint8_t stack_pointer;
	uint8_t frame_pointer;
	uint8_t program_counter;
	int8_t link_register; /* KS_NO_REGISTER if a call pushes its return address */
	uint8_t sampled_count;
	const int8_t *sampled; /* by the numbers of the kernel's asm/perf_regs.h */
	uint8_t record_count;
	struct ks_frame_record records[2];
	struct ks_signal_trampoline trampolines[6]; /* up to one without code */
};

/* `name` is the kernel's, as uname gives it. NULL if we cannot unwind its programs. */
const struct ks_architecture *ks_architecture_find(const char *name, bool is_64_bit);
