/* From the core's errors to Python's exceptions. */
#pragma once

#include "python/py.h"

bool ks_py_add_exceptions(PyObject *module);

/* True for NULL. Otherwise consumes `error` and raises it. */
bool ks_py_check(struct ks_error *error);
