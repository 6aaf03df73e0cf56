/* _kstrace.Trace: how it is made and destroyed, and its methods. */
#pragma once

#include "python/trace.h"

extern PyTypeObject ks_py_trace_type;

/* If `owns_trace` is set it takes over `trace`, also when it fails. */
struct ks_py_trace *ks_py_trace_create(struct ks_trace *trace, bool owns_trace);

/* _kstrace.open(), which _kstrace.pyi describes. */
PyObject *ks_py_trace_open(PyObject *module, PyObject *arguments);
