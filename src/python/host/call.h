/* Builds a handler's arguments and calls it: the path that every event takes. */
#pragma once

#include "python/host/binding.h"
#include "python/host/context.h"
#include "python/template.h"

/* What is kept for one event type. Zero it. */
struct ks_call {
	const struct ks_handler *binding;
	PyObject *event_name;
	PyObject **stack; /* room for the arguments, and one slot before them */
	struct ks_template fields;
};

bool ks_call_init(struct ks_call *call, const struct ks_handler *binding,
		  const struct ks_event_type *type);
void ks_call_deinit(struct ks_call *call);

/* For the event `context->record`. */
bool ks_call_make(struct ks_call *call, struct ks_context *context);
