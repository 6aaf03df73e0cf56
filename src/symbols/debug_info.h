/* A dso's files, kept open for their call frame information and DWARF. Each opens when first
 * needed. */
#pragma once

#include <elfutils/libdw.h>

#include "kstrace/base/table.h"
#include "kstrace/symbols/binary.h"
#include "symbols/search.h"

struct ks_dwarf_file {
	bool was_sought;
	struct ks_elf separate; /* closed if the DWARF is in the binary */
	Dwarf *dwarf;		/* or NULL */
};

/* libdw is not thread-safe, so all of this needs the lock. */
struct ks_binary {
	pthread_mutex_t lock;
	struct ks_search search;
	bool was_sought;
	struct ks_elf elf;		  /* closed if it was not found */
	struct ks_kernel_identity kernel; /* if it is one */
	uint64_t kernel_shift;
	bool is_stripped; /* needs no lock: it is set as the dso's symbols load */

	Dwarf_CFI *eh_frame; /* or NULL */
	struct ks_dwarf_file frames;
	struct ks_dwarf_file info;
	struct ks_dwarf_file supplement;

	const struct ks_architecture *architecture; /* of the rules */
	struct ks_table rules;
	struct ks_table lines;
	struct ks_table inlined_symbols;
	struct ks_table source_files;
	struct ks_scopes *scopes;
	struct ks_arena arena; /* for what the tables hold */
};

/* Looks for the file that was mapped, unless that has been done. */
void ks_binary_open(struct ks_binary *binary);

/* These need ks_binary_open(), and give NULL if no file has the section. */
Dwarf_CFI *ks_binary_debug_frame(struct ks_binary *binary);
Dwarf *ks_binary_debug_info(struct ks_binary *binary);

/* The address that DWARF has for an offset in the mapped file, or for a kernel's address. False if
 * no code is there. */
bool ks_binary_address_of(const struct ks_binary *binary, uint64_t offset, uint64_t *address);
