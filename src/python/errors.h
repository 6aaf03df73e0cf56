/* From the core's errors to Python's exceptions. */
#pragma once

#include "python/py.h"

bool ks_py_add_exceptions(PyObject *module);

/* Consumes `error` and raises it. Returns NULL. */
void *ks_py_raise(struct ks_error *error);

/* True for NULL. Otherwise consumes `error` and raises it. */
static inline bool ks_py_check(struct ks_error *error)
{
	if (error)
		ks_py_raise(error);
	return !error;
}
