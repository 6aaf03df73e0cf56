/* A column as a Python object, which lends its memory through the buffer protocol. */
#pragma once

#include "python/py.h"

#include "kstrace/sink/columns.h"

extern PyTypeObject ks_py_column_type;

/* Empties the loader into a list of (type index or None, count of common columns, columns). */
PyObject *ks_py_take_tables(struct ks_loader *loader);

/* export_arrow(columns): a capsule for Arrow's PyCapsule interface, with a stream. */
PyObject *ks_py_export_arrow(PyObject *module, PyObject *columns);
