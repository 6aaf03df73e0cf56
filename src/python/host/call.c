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
		  const struct ks_event_type *type)
{
	KS_AUTOREF *name = PyUnicode_InternFromString(type->handler_name);
	PyObject **slots = name ? calloc(handler->arguments.count + 1, sizeof(*slots)) : NULL;

	if (!slots)
		return ks_py_no_memory();
	call->handler = handler;
	call->arguments = slots + 1;
	for (size_t i = 0; i < handler->arguments.count; i++) {
		const struct ks_argument *argument = &handler->arguments.items[i];
		PyObject *value =
			argument->kind == KS_ARGUMENT_EVENT_NAME ? name : argument->constant;

		call->arguments[i] = Py_NewRef(value ? value : Py_None);
		call->has_arguments_to_drop |= is_dropped_after_call(argument->kind);
	}
	return true;
}

void ks_call_deinit(struct ks_call *call)
{
	if (!call->arguments)
		return;
	for (size_t i = 0; i < call->handler->arguments.count; i++)
		Py_DECREF(call->arguments[i]);
	free(call->arguments - 1);
	ks_reused_dict_deinit(&call->fields);
}

/* Takes over `value`, which may be NULL. */
static inline bool replace(PyObject **slot, PyObject *value)
{
	if (KS_UNLIKELY(!value))
		return false;
	Py_SETREF(*slot, value);
	return true;
}

static inline bool set_field(struct ks_reused_dict *dict, struct ks_values *values,
			     const struct ks_field *field, const struct ks_record *record)
{
	if (field->kind == KS_FIELD_INTEGER)
		return KS_REUSED_DICT_SET(dict, field->name,
					  ks_field_integer(field, record->payload),
					  ks_values_field(values, field, record));
	return ks_reused_dict_put(dict, field->name, 0,
				  ks_values_field_again(values, field, record,
							ks_reused_dict_borrow_next(dict),
							KS_REUSED_VALUE_HOLDERS));
}

static PyObject *fields_dict(struct ks_reused_dict *dict, struct ks_py_trace *trace,
			     const struct ks_record *record)
{
	struct ks_values *values = &trace->values;
	uint64_t secs = record->ts / KS_NSEC_PER_SEC;
	long nsecs = (long)(record->ts % KS_NSEC_PER_SEC);
	int32_t pid = ks_record_common_pid(record);

	if (!ks_reused_dict_begin(dict, false) ||
	    !KS_REUSED_DICT_SET(dict, "common_cpu", record->cpu,
				ks_values_signed(values, record->cpu)) ||
	    !KS_REUSED_DICT_SET(dict, "common_s", secs, ks_values_unsigned(values, secs)) ||
	    !KS_REUSED_DICT_SET(dict, "common_ns", nsecs, PyLong_FromLong(nsecs)) ||
	    !KS_REUSED_DICT_SET(dict, "common_pid", pid, ks_values_signed(values, pid)) ||
	    !KS_REUSED_DICT_SET(dict, "common_comm", record->comm->index,
				ks_values_name(values, record->comm)))
		return NULL;
	if (!ks_py_put_callchain(dict, "common_callchain", trace, record->callchain))
		return NULL;
	for (size_t i = 0; i < record->type->field_count; i++)
		if (!set_field(dict, values, &record->type->fields[i], record))
			return NULL;
	return ks_reused_dict_finish(dict);
}

static inline bool is_spare_empty_list(PyObject *object)
{
	return PyList_CheckExact(object) && Py_REFCNT(object) == 1 && !PyList_GET_SIZE(object);
}

/* Always inlined, so that with a constant `kind` just that case is left. */
static inline __attribute__((always_inline)) bool set_argument(PyObject **slot,
							       enum ks_argument_kind kind,
							       struct ks_call *call,
							       struct ks_context *context)
{
	const struct ks_record *record = context->record;
	struct ks_py_trace *trace = context->trace;
	struct ks_values *values = &trace->values;

	switch (kind) {
	case KS_ARGUMENT_CONTEXT:
		return *slot == (PyObject *)context ||
		       replace(slot, Py_NewRef((PyObject *)context));
	case KS_ARGUMENT_CPU:
		return replace(slot, ks_values_signed(values, record->cpu));
	case KS_ARGUMENT_SECS:
		return replace(slot, ks_values_unsigned(values, record->ts / KS_NSEC_PER_SEC));
	case KS_ARGUMENT_NSECS:
		return replace(slot, PyLong_FromLong((long)(record->ts % KS_NSEC_PER_SEC)));
	case KS_ARGUMENT_PID:
		return replace(slot, ks_values_signed(values, ks_record_common_pid(record)));
	case KS_ARGUMENT_COMM:
		return replace(slot, ks_values_name(values, record->comm));
	case KS_ARGUMENT_CALLCHAIN:
		return (!record->callchain && is_spare_empty_list(*slot)) ||
		       replace(slot, ks_py_callchain(trace, record->callchain));
	case KS_ARGUMENT_TS:
		return replace(slot, PyLong_FromUnsignedLongLong(record->ts));
	case KS_ARGUMENT_SAMPLE_DICT:
		return replace(slot, ks_py_sample_dict(trace, record));
	case KS_ARGUMENT_FIELDS_DICT:
		return replace(slot, fields_dict(&call->fields, trace, record));
	case KS_ARGUMENT_EVENT:
		return replace(slot, ks_py_event_create(trace, record));
	default:
		return true;
	}
}

/* Most handlers begin with these, and straight code spares them a jump that is hard to predict. */
static inline bool set_perf_arguments(struct ks_call *call, struct ks_context *context)
{
#define SET(kind) set_argument(&call->arguments[kind], kind, call, context)
	return SET(KS_ARGUMENT_CONTEXT) && SET(KS_ARGUMENT_CPU) && SET(KS_ARGUMENT_SECS) &&
	       SET(KS_ARGUMENT_NSECS) && SET(KS_ARGUMENT_PID) && SET(KS_ARGUMENT_COMM) &&
	       SET(KS_ARGUMENT_CALLCHAIN);
#undef SET
}

static inline bool set_arguments(struct ks_call *call, struct ks_context *context)
{
	const struct ks_handler *handler = call->handler;
	struct ks_values *values = &context->trace->values;
	size_t i = handler->begins_as_perf ? KS_PERF_PARAMETERS : 0;

	if (i && !set_perf_arguments(call, context))
		return false;
	for (; i < handler->arguments.count; i++) {
		const struct ks_argument *argument = &handler->arguments.items[i];
		PyObject **slot = &call->arguments[i];

		if (argument->field
			    ? !replace(slot, ks_values_field_again(values, argument->field,
								   context->record, *slot, 1))
			    : !set_argument(slot, argument->kind, call, context))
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
			Py_SETREF(call->arguments[i], Py_NewRef(Py_None));
	return is_done;
}
