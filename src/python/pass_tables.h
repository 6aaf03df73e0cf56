/* The methods of a Pass that gives tables. */
#pragma once

#include "python/pass_stream.h"

PyObject *ks_py_pass_read(struct ks_py_pass *self, PyObject *limit);
PyObject *ks_py_pass_load_during(struct ks_py_pass *self, PyObject *function);
PyObject *ks_py_pass_limit_bytes(struct ks_py_pass *self, PyObject *limit);
