#include "python/host/call.h"

#include "kstrace/sink/parameters.h"
#include "python/callchain.h"
#include "python/event.h"
#include "python/sample_dict.h"

/* A dict is reused only if nothing holds it, and an Event would keep a copy of its record. */
static bool is_dropped_after_call(enum ks_argument_kind kind)
{
	return kind == KS_ARGUMENT_SAMPLE_DICT || kind == KS_ARGUMENT_FIELDS_DICT ||
	       kind == KS_ARGUMENT_EVENT;
}

bool ks_call_init(struct ks_call *call, const struct ks_handler *handler,
		  const struct ks_event_type *type, struct ks_values *values)
{
	KS_AUTOREF *name = PyUnicode_InternFromString(type->handler_name);
	size_t count = handler->arguments.count;

	call->handler = handler;
	call->values = values;
	if (!name || !(call->held = calloc(2 * count + 1, sizeof(*call->held))))
		return ks_py_no_memory();
	call->arguments = call->held + count + 1;
	for (size_t i = 0; i < count; i++) {
		const struct ks_argument *argument = &handler->arguments.items[i];
		PyObject *value =
			argument->kind == KS_ARGUMENT_EVENT_NAME ? name : argument->constant;

		call->arguments[i] = call->held[i] = Py_NewRef(value ? value : Py_None);
		call->has_arguments_to_drop |= is_dropped_after_call(argument->kind);
	}
	return !ks_handler_takes(handler, KS_ARGUMENT_FIELDS_DICT) ||
	       (call->fields = calloc(1, sizeof(*call->fields))) || ks_py_no_memory();
}

void ks_call_deinit(struct ks_call *call)
{
	for (size_t i = 0; call->held && i < call->handler->arguments.count; i++)
		Py_XDECREF(call->held[i]);
	free(call->held);
	if (call->fields)
		ks_fields_dicts_deinit(call->fields);
	free(call->fields);
}

/* Takes over `value`, which may be NULL, and lends it. */
static inline PyObject *hold(PyObject **held, PyObject *value)
{
	if (value)
		Py_SETREF(*held, value);
	return value;
}

static inline PyObject *borrow_time(PyObject **held, uint64_t time)
{
	if (ks_py_overwrite_number(*held, 1, time))
		return *held;
	return hold(held, PyLong_FromUnsignedLongLong(time));
}

static inline bool is_spare_empty_list(PyObject *object)
{
	return PyList_CheckExact(object) && Py_REFCNT(object) == 1 && !PyList_GET_SIZE(object);
}

static inline PyObject *borrow_field(PyObject **held, struct ks_values *values,
				     const struct ks_field *field, const struct ks_context *context)
{
	const struct ks_record *record = context->record;

	if (field->kind == KS_FIELD_INTEGER)
		return ks_values_borrow_number(values,
					       ks_values_integer(values, field, record->payload),
					       field->is_signed, held);
	if (ks_values_is_name_field(field))
		return ks_values_borrow_text(values, record->payload + field->offset, held);
	return hold(held, ks_values_field_again(&context->trace->values, field, record, *held, 1));
}

/* Always inlined, so that with a constant `kind` just that case is left. */
static inline __attribute__((always_inline)) PyObject *borrow_argument(PyObject **held,
								       enum ks_argument_kind kind,
								       struct ks_call *call,
								       struct ks_context *context)
{
	const struct ks_record *record = context->record;
	struct ks_py_trace *trace = context->trace;
	struct ks_values *values = call->values;

	switch (kind) {
	case KS_ARGUMENT_CONTEXT:
		return (PyObject *)context;
	case KS_ARGUMENT_CPU:
		return ks_values_borrow_number(values, (uint64_t)record->cpu, true, held);
	case KS_ARGUMENT_SECS:
		return ks_values_borrow_number(values, record->ts / KS_NSEC_PER_SEC, false, held);
	case KS_ARGUMENT_NSECS:
		return borrow_time(held, record->ts % KS_NSEC_PER_SEC);
	case KS_ARGUMENT_PID:
		return ks_values_borrow_number(values, (uint64_t)ks_record_common_pid(record), true,
					       held);
	case KS_ARGUMENT_COMM:
		return ks_values_borrow_name(values, record->comm);
	case KS_ARGUMENT_CALLCHAIN:
		if (!record->callchain && is_spare_empty_list(*held))
			return *held;
		return hold(held, ks_py_callchain(trace, record->callchain));
	case KS_ARGUMENT_TS:
		return borrow_time(held, record->ts);
	case KS_ARGUMENT_SAMPLE_DICT:
		return hold(held, ks_py_sample_dict(trace, record));
	case KS_ARGUMENT_FIELDS_DICT:
		return hold(held, ks_py_fields_dict(call->fields, trace, record));
	case KS_ARGUMENT_EVENT:
		return hold(held, ks_py_event_create(trace, record));
	default:
		return *held;
	}
}

/* Most handlers begin with these, and straight code spares them a jump that is hard to predict. */
static inline bool set_perf_arguments(struct ks_call *call, struct ks_context *context)
{
#define SET(kind) (call->arguments[kind] = borrow_argument(&call->held[kind], kind, call, context))
	return SET(KS_ARGUMENT_CONTEXT) && SET(KS_ARGUMENT_CPU) && SET(KS_ARGUMENT_SECS) &&
	       SET(KS_ARGUMENT_NSECS) && SET(KS_ARGUMENT_PID) && SET(KS_ARGUMENT_COMM) &&
	       SET(KS_ARGUMENT_CALLCHAIN);
#undef SET
}

static inline bool set_arguments(struct ks_call *call, struct ks_context *context)
{
	const struct ks_handler *handler = call->handler;
	size_t i = handler->begins_as_perf ? KS_PERF_PARAMETERS : 0;

	if (i && !set_perf_arguments(call, context))
		return false;
	for (; i < handler->arguments.count; i++) {
		const struct ks_argument *argument = &handler->arguments.items[i];
		PyObject **held = &call->held[i];

		call->arguments[i] =
			argument->field ? borrow_field(held, call->values, argument->field, context)
					: borrow_argument(held, argument->kind, call, context);
		if (KS_UNLIKELY(!call->arguments[i]))
			return false;
	}
	return true;
}

bool ks_call_make(struct ks_call *call, struct ks_context *context)
{
	const struct ks_handler *handler = call->handler;
	bool is_done = set_arguments(call, context) &&
		       ks_py_succeeded(PyObject_Vectorcall(handler->function, call->arguments,
							   handler->positional_count |
								   PY_VECTORCALL_ARGUMENTS_OFFSET,
							   handler->keywords));

	for (size_t i = 0; call->has_arguments_to_drop && i < handler->arguments.count; i++)
		if (is_dropped_after_call(handler->arguments.items[i].kind))
			Py_SETREF(call->held[i], Py_NewRef(Py_None));
	return is_done;
}
