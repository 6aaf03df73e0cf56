/* The methods of a trace that read fields by offset. _kstrace.pyi describes them. */
#pragma once

#include "python/trace.h"

PyObject *ks_py_can_fetch(struct ks_py_trace *trace, PyObject *unused);
PyObject *ks_py_fetch_value(struct ks_py_trace *trace, PyObject *arguments);
PyObject *ks_py_fetch_tables(struct ks_py_trace *trace, PyObject *arguments);
