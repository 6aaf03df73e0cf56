/* From the registers and stack that `perf record --call-graph dwarf` saves, to a callchain. */
#pragma once

#include "kstrace/base/bytes.h"
#include "kstrace/model/record.h"
#include "kstrace/symbols/address_space.h"

struct ks_stack_dump {
	const char *architecture; /* the kernel's, as uname names it */
	bool is_64_bit;		  /* the program */
	bool swap;
	bool is_full;		  /* the stack may go on after the dump */
	bool opens_no_files;	  /* where it would, unwinding fails with KS_ERROR_INTERRUPTED */
	uint64_t register_mask;	  /* bits by the kernel's asm/perf_regs.h */
	const uint8_t *registers; /* 8 bytes for each bit */
	struct ks_bytes stack;	  /* from the stack pointer on */
	const struct ks_address_space *space;
};

/* What one thread needs to unwind. Zero it. It must not outlive the dsos. */
struct ks_unwinder {
	struct ks_recent_rule *recent_rules; /* spare it the binaries' locks */
	KS_VECTOR(struct ks_frame) frames;
	char padding[KS_CACHE_LINE_SIZE]; /* keeps the threads' unwinders apart in an array */
};

void ks_unwinder_deinit(struct ks_unwinder *unwinder);

/*
 * Replaces the callchain with a longer one from the arena, of `max_depth` frames at most. As in
 * perf, the `ip` of a caller is its return address less one, which lies within the call.
 */
struct ks_error *ks_unwind(struct ks_unwinder *unwinder, const struct ks_stack_dump *dump,
			   size_t max_depth, struct ks_arena *arena,
			   const struct ks_callchain **callchain);
