#include "python/host/dispatch.h"

#include "kstrace/base/text.h"
#include "python/description.h"
#include "python/host/call.h"
#include "python/host/collectors.h"
#include "python/host/interrupt.h"
#include "python/host/labels.h"
#include "python/host/misspelling.h"
#include "python/host/tables.h"
#include "python/host/side_handlers.h"

/* Where the events of one type go. */
struct route {
	bool is_bound;
	bool has_begun;
	struct ks_handler *handler; /* NULL if nothing handles it */
	struct ks_call call;
	struct ks_handler named; /* the system__event function, if there is one */
};

struct ks_dispatcher {
	struct ks_context *context;
	struct ks_catalog *catalog;
	const struct ks_script *script;
	PyObject *globals;
	PyObject *event_format;
	PyObject *trace_lost;
	struct ks_collectors collectors;
	struct ks_handler trace_unhandled;
	struct ks_handler process_event;
	struct ks_side_handlers *side_handlers;
	struct ks_tables *tables; /* NULL unless the script exports to a database */
	bool collects_stacks;
	bool passes_tracepoints; /* to process_event */
	bool is_process_event_helper;
	bool has_called_handler;
	bool has_misspelled_handler;
	uint8_t *wants;
	struct ks_call_caches caches;
	struct route routes[]; /* by type index */
};

/* perf adds a dummy event to carry names and maps. It has no samples. */
static bool has_counter_samples(const struct ks_trace *trace)
{
	for (size_t i = 0; i < trace->catalog.types.count; i++) {
		const struct ks_event_type *type = trace->catalog.types.items[i];

		if (!type->is_tracepoint && !ks_text_starts_with(type->name, "dummy") &&
		    ks_filter_selects_type(trace->filter, type))
			return true;
	}
	return false;
}

/*
 * perf never gives tracepoints to process_event, so a script for perf may have a helper of that
 * name, or one that can handle only a counter's samples.
 */
static bool choose_role_of_process_event(struct ks_dispatcher *self)
{
	if (!self->process_event.function || self->trace_unhandled.function || self->tables ||
	    has_counter_samples(self->context->trace->trace))
		return true;
	if (!ks_script_uses(self->script, "process_event", KS_SCRIPT_FUNCTIONS,
			    &self->is_process_event_helper))
		return false;
	self->passes_tracepoints = !self->is_process_event_helper;
	return true;
}

static struct ks_handler *choose_handler(struct ks_dispatcher *self,
					 const struct ks_event_type *type)
{
	struct route *route = &self->routes[type->index];

	if (route->named.function)
		return &route->named;
	if (self->tables)
		return NULL;
	/* Only an aggregation has asked for such a span. */
	if (type->is_span && !ks_filter_selects_type(self->context->trace->trace->filter, type))
		return NULL;
	if (type->is_tracepoint && self->trace_unhandled.function)
		return &self->trace_unhandled;
	if (type->is_tracepoint && !self->passes_tracepoints)
		return NULL;
	return self->process_event.function ? &self->process_event : NULL;
}

static uint8_t want_of(const struct route *route)
{
	if (!route->handler)
		return KS_WANT_FIRST;
	return KS_WANT_EVENTS | KS_WANT_CALLCHAIN |
	       (route->named.function ? KS_WANT_ALL_STACKS | KS_WANT_SPANS : 0) |
	       (ks_handler_takes(route->handler, KS_ARGUMENT_SAMPLE_DICT) ? KS_WANT_SAMPLE : 0);
}

static bool bind_route(struct ks_dispatcher *self, const struct ks_event_type *type)
{
	KS_AUTOREF *function =
		type->is_tracepoint ? ks_py_callable(self->globals, type->handler_name) : NULL;
	struct route *route = &self->routes[type->index];

	if (function && !ks_bind_handler(&route->named, function, type))
		return false;
	route->handler = choose_handler(self, type);
	route->is_bound = true;
	return true;
}

static bool bind_all(struct ks_dispatcher *self)
{
	KS_AUTOREF *trace_unhandled = ks_py_callable(self->globals, "trace_unhandled");
	KS_AUTOREF *process_event = ks_py_callable(self->globals, "process_event");

	self->event_format = ks_py_callable(self->globals, "event_format");
	self->trace_lost = ks_py_callable(self->globals, "trace_lost");
	if ((trace_unhandled &&
	     !ks_bind_trace_unhandled(&self->trace_unhandled, trace_unhandled)) ||
	    (process_event && !ks_bind_process_event(&self->process_event, process_event)) ||
	    !choose_role_of_process_event(self))
		return false;
	for (size_t i = 0; i < self->catalog->types.count; i++) {
		if (!bind_route(self, self->catalog->types.items[i]))
			return false;
		self->wants[i] = want_of(&self->routes[i]);
		if (self->tables)
			self->wants[i] = (self->wants[i] & ~KS_WANT_FIRST) | KS_WANT_EVERYTHING;
	}
	ks_collectors_want(&self->collectors, self->catalog, self->wants);
	self->side_handlers = ks_side_handlers_create(self->context->trace, self->globals);
	return self->side_handlers;
}

struct ks_dispatcher *ks_dispatcher_create(struct ks_context *context,
					   const struct ks_script *script)
{
	struct ks_catalog *catalog = &context->trace->trace->catalog;
	size_t count = catalog->types.limit;
	KS_AUTO(ks_dispatcher) *self = calloc(1, sizeof(*self) + count * sizeof(self->routes[0]));

	if (!self)
		return (void *)PyErr_NoMemory();
	self->context = context;
	self->catalog = catalog;
	self->script = script;
	self->globals = script->globals;
	if (!ks_collectors_init(&self->collectors, context->trace))
		return NULL;
	self->collects_stacks = PyTuple_GET_SIZE(self->collectors.stacks);
	self->caches.values.as_perf = context->trace->values.as_perf;
	self->wants = ks_wants_create(catalog, KS_WANT_EVERYTHING);
	if (!self->wants)
		return (void *)PyErr_NoMemory();
	if (!ks_tables_create(context->trace, self->globals, &self->tables) || !bind_all(self))
		return NULL;
	return KS_STEAL(self);
}

void ks_dispatcher_destroy(struct ks_dispatcher *self)
{
	for (size_t i = 0; i < self->catalog->types.count; i++) {
		ks_call_deinit(&self->routes[i].call);
		ks_handler_deinit(&self->routes[i].named);
	}
	ks_call_caches_deinit(&self->caches);
	ks_handler_deinit(&self->trace_unhandled);
	ks_handler_deinit(&self->process_event);
	ks_side_handlers_destroy(self->side_handlers);
	ks_tables_destroy(self->tables);
	Py_XDECREF(self->event_format);
	Py_XDECREF(self->trace_lost);
	ks_collectors_deinit(&self->collectors);
	free(self->wants);
	free(self);
}

static bool handles_events(const struct ks_dispatcher *self)
{
	for (size_t i = 0; i < self->catalog->types.count; i++)
		if (self->routes[i].handler)
			return true;
	return false;
}

struct ks_stream_options ks_dispatcher_needs(const struct ks_dispatcher *self)
{
	unsigned kinds = ks_side_handlers_kinds(self->side_handlers) |
			 ks_collectors_other_kinds(&self->collectors);

	if (self->tables)
		kinds |= KS_RECORD_BIT(KS_RECORD_SWITCH);
	return (struct ks_stream_options){ .wants = self->wants,
					   .other_kinds = kinds,
					   .needs_source_lines = ks_collectors_need_source_lines(
						   &self->collectors),
					   .is_sink_quick = !handles_events(self) };
}

bool ks_dispatcher_takes_losses(const struct ks_dispatcher *self)
{
	return self->trace_lost;
}

bool ks_dispatcher_is_idle(const struct ks_dispatcher *self)
{
	return !handles_events(self) && !PyTuple_GET_SIZE(self->collectors.aggregators) &&
	       !self->event_format && !self->trace_lost && !self->collects_stacks &&
	       !ks_dispatcher_needs(self).other_kinds;
}

bool ks_dispatcher_was_unused(const struct ks_dispatcher *self)
{
	return !self->has_called_handler && !self->tables && !self->collects_stacks &&
	       !self->has_misspelled_handler;
}

bool ks_dispatcher_can_call_process_event(const struct ks_dispatcher *self)
{
	return self->process_event.function && !self->process_event.error.size;
}

bool ks_dispatcher_is_process_event_helper(const struct ks_dispatcher *self)
{
	return self->is_process_event_helper;
}

bool ks_dispatcher_has_seen(const struct ks_dispatcher *self, const struct ks_event_type *type)
{
	return self->routes[type->index].has_begun;
}

/* Several inputs may describe the same event. The script is told only once. */
static bool was_described(const struct ks_dispatcher *self, const struct ks_event_type *type)
{
	for (size_t i = 0; i < self->catalog->types.count; i++)
		if (self->routes[i].has_begun &&
		    ks_event_type_is_like(self->catalog->types.items[i], type))
			return true;
	return false;
}

static bool describe(const struct ks_dispatcher *self, const struct ks_event_type *type)
{
	if (!ks_define_labels(self->context->trace, self->globals, type))
		return false;
	return !self->event_format ||
	       ks_py_succeeded(PyObject_CallFunction(self->event_format, "sN", type->handler_name,
						     ks_py_fields(type)));
}

static bool begin_route(struct ks_dispatcher *self, const struct ks_event_type *type)
{
	struct route *route = &self->routes[type->index];
	struct ks_handler *handler;

	if (!route->is_bound && !bind_route(self, type))
		return false;
	handler = route->handler;
	if (!was_described(self, type) && !describe(self, type))
		return false;
	route->has_begun = true;
	if (type->is_tracepoint && !route->named.function &&
	    !ks_warn_of_misspelled_handler(self->catalog, self->script, type,
					   &self->has_misspelled_handler))
		return false;
	if (!handler)
		return true;
	self->has_called_handler = true;
	if (handler->error.size) {
		PyErr_Format(PyExc_TypeError, "%s", ks_buffer_string(&handler->error));
		return false;
	}
	if (handler->warning.size)
		ks_notes_add(&self->catalog->notes, KS_NOTE_WARNING, "%s",
			     ks_buffer_string(&handler->warning));
	return ks_call_init(&route->call, handler, type, self->context, &self->caches);
}

static inline bool handle_event(struct ks_dispatcher *self, const struct ks_record *record)
{
	struct route *route = &self->routes[record->type->index];
	bool is_handled;

	if (KS_UNLIKELY(!route->has_begun) && !begin_route(self, record->type))
		return false;
	self->context->record = record;
	is_handled = !route->handler || ks_call_make(&route->call);
	self->context->record = NULL;
	return is_handled;
}

static bool handle_other(struct ks_dispatcher *self, const struct ks_record *record)
{
	self->has_called_handler |= record->kind != KS_RECORD_GAP && record->kind != KS_RECORD_TICK;
	if (record->kind != KS_RECORD_GAP)
		return ks_side_handlers_call(self->side_handlers, record);
	self->context->lost_since = record->gap->since;
	self->context->lost.gaps++;
	if (record->gap->count == KS_UNKNOWN_COUNT)
		self->context->lost.gaps_of_unknown_size++;
	else
		self->context->lost.events += (uint64_t)record->gap->count;
	return !self->trace_lost ||
	       ks_py_succeeded(PyObject_CallFunction(self->trace_lost, "iNK", record->cpu,
						     ks_py_lost_count(record->gap),
						     (unsigned long long)record->ts));
}

static bool export_event(struct ks_dispatcher *self, const struct ks_record *record)
{
	bool is_exported;

	if (!self->routes[record->type->index].has_begun && !begin_route(self, record->type))
		return false;
	self->context->record = record;
	is_exported = ks_tables_add(self->tables, record);
	self->context->record = NULL;
	return is_exported && handle_event(self, record);
}

/* context_switch_table takes the place of context_switch. */
static bool export_record(struct ks_dispatcher *self, const struct ks_record *record)
{
	if (record->kind == KS_RECORD_EVENT)
		return export_event(self, record);
	return ks_tables_add(self->tables, record) &&
	       (record->kind == KS_RECORD_SWITCH || handle_other(self, record));
}

static inline bool handle_record(struct ks_dispatcher *self, const struct ks_record *record)
{
	return record->kind == KS_RECORD_EVENT ? handle_event(self, record)
					       : handle_other(self, record);
}

static bool collect_record(struct ks_dispatcher *self, const struct ks_record *record)
{
	return ks_collectors_add_record(&self->collectors, record) &&
	       (self->tables ? export_record(self, record) : handle_record(self, record));
}

/* Inlined for each `handle`, so that choosing one costs nothing per record. */
KS_ALWAYS_INLINE bool handle_each(struct ks_dispatcher *self, const struct ks_batch *batch,
				  const struct ks_record **failed,
				  bool (*handle)(struct ks_dispatcher *self,
						 const struct ks_record *record))
{
	for (size_t i = 0; i < batch->count && !ks_interrupt_is_requested; i++) {
		const struct ks_record *record = &batch->records[i];

		ks_batch_prefetch(batch, i);
		if (handle(self, record))
			continue;
		*failed = record;
		return false;
	}
	return true;
}

bool ks_dispatcher_handle(struct ks_dispatcher *self, const struct ks_batch *batch,
			  const struct ks_record **failed)
{
	*failed = NULL;
	if (!ks_collectors_add_batch(&self->collectors, batch))
		return false;
	if (self->collects_stacks)
		return handle_each(self, batch, failed, collect_record);
	return self->tables ? handle_each(self, batch, failed, export_record)
			    : handle_each(self, batch, failed, handle_record);
}

bool ks_dispatcher_finish(struct ks_dispatcher *self)
{
	return !self->tables || ks_tables_finish(self->tables);
}
