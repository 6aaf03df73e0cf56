/* Distribution: the core of kstrace.Durations. _kstrace.pyi describes the methods. */
#pragma once

#include "python/py.h"

#include "kstrace/sink/distribution.h"

extern PyTypeObject ks_py_distribution_type;

/* An instance of `subtype`, which takes the values and leaves only their totals. */
PyObject *ks_py_distribution(PyTypeObject *subtype, struct ks_distribution *values);

PyObject *ks_py_sum(struct ks_sum sum);
