/*
 * _kstrace.Named, the base of kstrace.perf.evsel. Scripts tell events apart by str(sample.evsel),
 * for which a __str__ in Python is too slow.
 */
#pragma once

#include "python/py.h"

extern PyTypeObject ks_py_named_type;
