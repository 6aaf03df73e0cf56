/* The handlers for records other than events and gaps: context_switch, throttle, stat__... */
#pragma once

#include "python/trace.h"

struct ks_side_handlers;

/* Looks the handlers up in the script's globals. */
struct ks_side_handlers *ks_side_handlers_create(struct ks_py_trace *trace, PyObject *globals);
void ks_side_handlers_destroy(struct ks_side_handlers *handlers);
KS_DEFINE_AUTO(ks_side_handlers)

/* The KS_RECORD_BIT()s of the records that have a handler. */
unsigned ks_side_handlers_kinds(const struct ks_side_handlers *handlers);

/* Does nothing for a record without a handler. */
bool ks_side_handlers_call(struct ks_side_handlers *handlers, const struct ks_record *record);
