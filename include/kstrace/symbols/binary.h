/* Symbols of programs and libraries, for a dso's `load` function. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/symbols/search.h"

/*
 * Adds the functions and variables, with C++, Rust and OCaml names demangled, and does not sort.
 * With a `layout`, the file that was mapped, they are placed at their offsets in that file.
 */
struct ks_error *ks_dso_add_elf_symbols(struct ks_dso *dso, const struct ks_elf *elf,
					const struct ks_elf *layout);

/* Adds one symbol with a demangled copy of its name, and does not sort. */
struct ks_error *ks_dso_add_symbol(struct ks_dso *dso, struct ks_symbol symbol);

/* Adds "name@plt" for each stub through which the file calls a library, and does not sort. */
struct ks_error *ks_dso_add_elf_stubs(struct ks_dso *dso, const struct ks_elf *elf);

/*
 * Finds the dso's file and its separate debug file, under `symfs` ("" for none), adds their symbols
 * at file offsets, and sorts. A file with another build id than the dso's is never used.
 * `has_our_vdso` vouches for a "[vdso]" without a build id.
 */
struct ks_error *ks_dso_add_binary(struct ks_dso *dso, const char *symfs, bool has_our_vdso);

/* Lets the dso's stacks be unwound and its source lines be found. Opens nothing yet. */
struct ks_error *ks_dso_attach_binary(struct ks_dso *dso, const char *symfs, bool has_our_vdso);

/*
 * For a dso with an attached binary: the offset in its file of what lies `distance` bytes after the
 * start of its first mapping. Without the file, that distance.
 */
uint64_t ks_dso_offset_after_base(struct ks_dso *dso, uint64_t distance);

/* What tells a recorded kernel's vmlinux, and where it lay. The strings outlive the kernel's dso.
 */
struct ks_kernel_identity {
	const char *symfs;
	const char *const *release; /* a pipe may bring it late; NULL until then */
	const char *anchor_name;    /* a symbol, and its address when recording */
	uint64_t anchor_address;
	const char *path; /* of the file that the user named; or NULL */
};

/* As ks_dso_attach_binary(), for the kernel's source lines. */
struct ks_error *ks_dso_attach_vmlinux(struct ks_dso *dso, struct ks_kernel_identity identity);

/* Adds the "START SIZE name" lines that a JIT compiler leaves in /tmp/perf-PID.map, and sorts. */
struct ks_error *ks_dso_add_jit_map(struct ks_dso *dso, const char *symfs);

/* Loading marks a dso whose file was found, but no symbols other than those that it exports. */
void ks_dso_mark_stripped(struct ks_dso *dso);
bool ks_dso_is_stripped(const struct ks_dso *dso);
