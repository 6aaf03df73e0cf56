/* Finds the compilation unit, the function and the inlined calls at an address, in DWARF's tree. */
#pragma once

#include <elfutils/libdw.h>

#include "kstrace/base/error.h"

/* A function's code, or an inlined call. */
struct ks_scope {
	Dwarf_Die die;
	const struct ks_scope *caller; /* NULL unless it is an inlined call */
};

struct ks_scopes;

struct ks_error *ks_scopes_create(Dwarf *dwarf, struct ks_scopes **scopes);
void ks_scopes_destroy(struct ks_scopes *scopes); /* may be NULL */
KS_DEFINE_AUTO(ks_scopes)

/* `unit` has the line table. `innermost` is NULL outside functions, and both are if unknown. */
struct ks_error *ks_scopes_find(struct ks_scopes *scopes, uint64_t address, Dwarf_Die **unit,
				const struct ks_scope **innermost);
