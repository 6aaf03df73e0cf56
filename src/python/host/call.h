/* Builds a handler's arguments and calls it: the path that every event takes. */
#pragma once

#include "python/host/binding.h"
#include "python/host/context.h"
#include "python/reused_dict.h"

/* What is kept for one event type. Zero it. */
struct ks_call {
	const struct ks_handler *handler;
	/* The last call's, as most serve again. The slot before them is vectorcall's to use. */
	PyObject **arguments;
	bool has_arguments_to_drop;
	struct ks_reused_dict fields;
};

bool ks_call_init(struct ks_call *call, const struct ks_handler *handler,
		  const struct ks_event_type *type);
void ks_call_deinit(struct ks_call *call);

/* For the event `context->record`. */
bool ks_call_make(struct ks_call *call, struct ks_context *context);
