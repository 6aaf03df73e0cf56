/* Builds a handler's arguments and calls it: the path that every event takes. */
#pragma once

#include "python/host/binding.h"
#include "python/host/context.h"
#include "python/host/fields_dict.h"

/* What the calls of all event types share. Zero it, then set `values.as_perf`. */
struct ks_call_caches {
	struct ks_values values; /* arguments are borrowed from it, so nothing else may use it */
	struct ks_sample_templates *samples;
};

void ks_call_caches_deinit(struct ks_call_caches *caches);

/* An argument that differs from event to event. */
struct ks_argument_step {
	enum ks_argument_kind kind;
	const struct ks_field *field;
	PyObject **place; /* among the arguments */
	PyObject *held;	  /* the object that was made for it, or evicted from the cache */
};

/* What is kept for one event type. Zero it. */
struct ks_call {
	const struct ks_handler *handler;
	struct ks_context *context;
	struct ks_call_caches *caches;
	PyObject *event_name;
	PyObject **arguments; /* borrowed; the slot before them is vectorcall's to use */
	KS_VECTOR(struct ks_argument_step) steps;
	bool has_arguments_to_drop;
	struct ks_fields_dicts *fields; /* NULL unless the handler takes them */
};

bool ks_call_init(struct ks_call *call, const struct ks_handler *handler,
		  const struct ks_event_type *type, struct ks_context *context,
		  struct ks_call_caches *caches);
void ks_call_deinit(struct ks_call *call);

/* For the event `context->record`. */
bool ks_call_make(struct ks_call *call);
