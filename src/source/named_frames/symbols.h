/*
 * Text and Perfetto's callstacks name functions where records hold addresses. So each name gets an
 * address: its own if the kernel's symbols were given, else a made-up one. The survey collects the
 * names; once sealed, nothing changes, and any thread may look them up.
 */
#pragma once

#include "kstrace/base/notes.h"
#include "kstrace/base/table.h"
#include "kstrace/model/record.h"
#include "kstrace/print/scanner.h"

#define KS_MAX_TEXT_SYMBOLS 200000 /* likewise for the places where they are mapped */
#define KS_MAX_TEXT_DSOS 16384

struct ks_frame_text {
	struct ks_symbol_text symbol; /* its name is empty if the frame has none */
	struct ks_slice dso;	      /* empty in ftrace's stacks */
	uint64_t address;
	bool has_address;
	bool is_from_perf;
	bool is_inlined;
};

struct ks_text_symbols {
	struct ks_scan_resolver resolver;
	struct ks_notes *notes;
	struct ks_map kernel_map;
	struct ks_table dsos;
	struct ks_table entries;
	struct ks_table maps;
	struct ks_buffer printk_formats; /* the strings that fields point to */
	struct ks_arena arena;
	uint64_t next_address;
	uint64_t spacing;
	size_t made_up;
	bool is_sealed;
	bool is_over_limit;
};

struct ks_error *ks_text_symbols_init(struct ks_text_symbols *symbols, uint32_t long_size,
				      struct ks_notes *notes);
void ks_text_symbols_deinit(struct ks_text_symbols *symbols);

/* Takes the real addresses of a kernel's symbols, before any name is looked up. */
struct ks_error *ks_text_symbols_copy_kernel(struct ks_text_symbols *symbols, struct ks_dso *from);

void ks_text_symbols_seal(struct ks_text_symbols *symbols);

/* `is_user` is for a frame that names no dso. A lack of memory goes into the notes. */
struct ks_frame ks_text_symbols_frame(struct ks_text_symbols *symbols,
				      const struct ks_frame_text *text, bool is_user);

/*
 * perf's text names no binary for an inlined frame. Called as each frame is added, this gives it
 * that of its neighbor with the same address.
 */
void ks_text_symbols_place_inlined(struct ks_text_symbols *symbols, struct ks_frame *frames,
				   size_t count);

bool ks_is_kernel_frame(struct ks_frame frame);

/* Sets `kernel_depth` by the names of its frames' binaries. */
void ks_find_kernel_depth(struct ks_callchain *chain);
