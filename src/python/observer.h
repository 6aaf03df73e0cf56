/* For a command whose only reading is one that Python starts. It needs no Python.h. */
#pragma once

#include "kstrace/source/stream.h"

/* Shows it the batches of every later pass, and NULL at the end of each. */
void ks_py_observe_passes(struct ks_observer *observer);
