/* From a tuple of Python's to an array of C strings. */
#pragma once

#include "python/py.h"

/*
 * `format` is "s" for a tuple of str and "y" for one of bytes. The strings point into the tuple,
 * and a NULL follows them. The caller frees the array.
 */
const char **ks_py_string_array(PyObject *tuple, const char *format);
