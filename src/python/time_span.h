/* Spans of time: the methods of _kstrace.Trace that tell its own, and parts of that in percent. */
#pragma once

#include "python/trace.h"

PyObject *ks_py_time_span(struct ks_py_trace *self, PyObject *unused);
PyObject *ks_py_span_times(struct ks_py_trace *self, PyObject *index);
PyObject *ks_py_time_windows(struct ks_py_trace *self, PyObject *unused);
PyObject *ks_py_percent_spans(PyObject *module, PyObject *arguments);

/* From a tuple of (first, last). The caller frees the result; NULL if it has raised. */
struct ks_time_span *ks_py_to_time_spans(PyObject *tuple, size_t *count);
