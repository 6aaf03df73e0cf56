/* The values of the sample dict that few recordings have. */
#pragma once

#include "python/values.h"

/* "values" */
PyObject *ks_py_read_values(const struct ks_sample *sample);

/* "brstack" and "brstacksym" */
PyObject *ks_py_branches(const struct ks_sample *sample);
PyObject *ks_py_branch_symbols(const struct ks_sample *sample);

/* "iregs" and "uregs"; `architecture` may be NULL. */
PyObject *ks_py_registers(const struct ks_sample *sample, enum ks_register_set set,
			  const char *architecture);

/* "datasrc_decode" */
PyObject *ks_py_data_source(uint64_t data_source);
