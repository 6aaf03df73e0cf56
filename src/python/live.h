/* What kstrace.live() needs of the live source. _kstrace.pyi describes the functions. */
#pragma once

#include "python/py.h"

bool ks_py_add_live_functions(PyObject *module);
