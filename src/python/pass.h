/*
 * Pass: one pass over a trace, which gives either Events, as an iterator, or tables.
 * _kstrace.pyi describes the methods.
 */
#pragma once

#include "python/pass_stream.h"

bool ks_py_add_pass_type(PyObject *module);

/* Methods of a trace. */
PyObject *ks_py_start_events(struct ks_py_trace *trace, PyObject *arguments);
PyObject *ks_py_start_tables(struct ks_py_trace *trace, PyObject *arguments);
PyObject *ks_py_stop_passes(struct ks_py_trace *trace, PyObject *unused);
