#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/base/notes.h"
#include "kstrace/model/dso.h"

/* Appends the text of a copy of /proc/kallsyms, which may be compressed or in an archive. */
struct ks_error *ks_kallsyms_load(const char *path, struct ks_buffer *text);

/*
 * For a `load` function: adds the symbols in the text of /proc/kallsyms, and sorts. `origin` names
 * the text in an error, or is NULL if the trace holds it.
 */
struct ks_error *ks_dso_add_kallsyms(struct ks_dso *dso, const char *text, size_t size,
				     const char *origin);

/* Searches the text, since a dso keeps only one name for an address. 0 if it is absent. */
uint64_t ks_kallsyms_find_address(const char *text, const char *name);

/* `what` is "kernel" or "boot". */
void ks_kallsyms_warn_of_mismatch(struct ks_notes *notes, const char *trace_path, const char *what);
