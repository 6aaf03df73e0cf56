#pragma once

#include "python/py.h"

#include "kstrace/model/catalog.h"

/* For a recorded type without a handler: warns of functions whose names just miss the right one. */
void ks_warn_of_misspellings(struct ks_catalog *catalog, PyObject *globals,
			     const struct ks_event_type *type);
