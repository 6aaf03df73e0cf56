/* The functions and binaries in which a sample must have been taken. */
#pragma once

#include "kstrace/base/vector.h"
#include "kstrace/model/record.h"

/* A zeroed list allows everything. */
typedef KS_VECTOR(const char *) ks_place_names;

/* `list` has commas between the names, or is "file://" and a file that has one on each line. */
struct ks_error *ks_place_names_add(ks_place_names *names, const char *list,
				    struct ks_arena *arena);

/* A name is a function's, in any of its forms, or in hex the sample's address or its function's. */
bool ks_is_in_functions(const ks_place_names *names, const struct ks_record *event);

/* A name is a path, or its last part. */
bool ks_is_in_dsos(const ks_place_names *names, const struct ks_record *event);
