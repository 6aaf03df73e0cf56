/* _kstrace, the module under the kstrace package: built into the program, and an extension too. */
#pragma once

#include "python/trace.h"

PyMODINIT_FUNC PyInit__kstrace(void);

/* Makes `trace` the one that the running script reads. It is borrowed; NULL ends that. */
void ks_py_set_current_trace(struct ks_py_trace *trace);
