/* Event: a copy of one record, which decodes its fields when they are asked for. */
#pragma once

#include "python/trace.h"

extern PyTypeObject ks_py_event_type;

PyObject *ks_py_event_create(struct ks_py_trace *trace, const struct ks_record *record);

/* The value that the record's Event would give, with the warning of an unrecorded flag. */
PyObject *ks_py_event_field(struct ks_py_trace *trace, const struct ks_record *record,
			    const struct ks_field *field);

void ks_event_names_destroy(struct ks_event_names *names);
