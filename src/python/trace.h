/* A trace as a Python object, which whatever points into the trace keeps alive. */
#pragma once

#include "python/values.h"

#include "kstrace/print/printer.h"
#include "kstrace/sink/losses.h"
#include "kstrace/stream/lookup.h"
#include "kstrace/stream/stream.h"
#include "python/errors.h"

struct ks_py_trace {
	PyObject_HEAD
	struct ks_trace *trace;
	bool owns_trace;
	struct ks_printer *printer;
	struct ks_losses losses_seen; /* by the pass that met most */
	PyObject *collectors; /* borrowed: what has joined a script's pass, until that begins */

	/* What is made once and used for many events. The pointers are NULL until first needed. */
	struct ks_values values;
	struct ks_frame_cache *frames;
	struct ks_event_names **event_names; /* by type index */
	struct ks_lookup *lookup;
};

/* For checking arguments in code that its methods use. The module sets it when it loads. */
extern PyTypeObject *ks_py_trace_class;

/* Starts what speeds up the passes, in the background. At most once, before any pass. */
void ks_py_look_ahead(struct ks_trace *trace);

/* The type at an index that Python gives. */
const struct ks_event_type *ks_py_trace_type_at(struct ks_py_trace *self, PyObject *index);

/* The text of an event, as trace-cmd prints it. */
PyObject *ks_py_trace_text(struct ks_py_trace *self, const struct ks_record *record);

/* Whether the symbols that were looked up so far have fitted in memory. */
static inline bool ks_py_trace_check_symbols(struct ks_py_trace *self)
{
	return ks_py_check(ks_notes_check_memory(&self->trace->catalog.notes));
}

static inline PyObject *ks_py_trace_instance(struct ks_py_trace *self,
					     const struct ks_record *record)
{
	return ks_py_string(self->trace->catalog.instances.items[record->instance]->name);
}
