/* Lets a script write on the command's progress line. */
#pragma once

#include "python/py.h"

/* Until this is called, show_progress() does nothing. */
void ks_py_set_progress_line(void (*show)(const char *text));

PyObject *ks_py_show_progress(PyObject *module, PyObject *arguments);
