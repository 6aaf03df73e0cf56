#include "python/host/call.h"

#include "python/callchain.h"
#include "python/event.h"
#include "python/sample_dict.h"

/* The keys of trace_unhandled's dict, which the fields follow. */
enum {
	CPU,
	SECS,
	NSECS,
	PID,
	COMM,
	CALLCHAIN,
	FIRST_FIELD
};
static const char *const common_keys[] = { "common_cpu", "common_s",	"common_ns",
					   "common_pid", "common_comm", "common_callchain" };

bool ks_call_init(struct ks_call *call, const struct ks_handler *binding,
		  const struct ks_event_type *type)
{
	call->binding = binding;
	call->stack = calloc(binding->arguments.count + 1, sizeof(*call->stack));
	if (!call->stack)
		return ks_py_no_memory();
	call->event_name = PyUnicode_InternFromString(type->handler_name);
	if (!call->event_name || !ks_handler_takes(binding, KS_ARGUMENT_FIELDS_DICT))
		return call->event_name;
	if (!ks_template_add_all(&call->fields, common_keys, KS_COUNT(common_keys)))
		return false;
	for (size_t i = 0; i < type->field_count; i++)
		if (!ks_template_add(&call->fields, type->fields[i].name))
			return false;
	return true;
}

void ks_call_deinit(struct ks_call *call)
{
	Py_XDECREF(call->event_name);
	free(call->stack);
	ks_template_deinit(&call->fields);
}

static inline PyObject *common_value(enum ks_argument_kind kind, struct ks_py_trace *trace,
				     const struct ks_record *record)
{
	switch (kind) {
	case KS_ARGUMENT_CPU:
		return ks_values_signed(&trace->values, record->cpu);
	case KS_ARGUMENT_SECS:
		return ks_values_unsigned(&trace->values, record->ts / KS_NSEC_PER_SEC);
	case KS_ARGUMENT_NSECS:
		return PyLong_FromLong((long)(record->ts % KS_NSEC_PER_SEC));
	case KS_ARGUMENT_PID:
		return ks_values_signed(&trace->values, ks_record_common_pid(record));
	case KS_ARGUMENT_COMM:
		return ks_values_name(&trace->values, record->comm);
	default:
		return ks_py_callchain(trace, record->callchain);
	}
}

static bool is_mutable(const struct ks_field *field)
{
	return field->kind == KS_FIELD_BYTES || field->kind == KS_FIELD_ARRAY;
}

static PyObject *fields_dict(struct ks_template *template, struct ks_py_trace *trace,
			     const struct ks_record *record)
{
	const struct ks_field *fields = record->type->fields;
	size_t count = record->type->field_count;
	KS_AUTOREF *dict = NULL;

	for (int key = CPU; key <= COMM; key++)
		if (!ks_template_set(template, key,
				     common_value(KS_ARGUMENT_CPU + key, trace, record)))
			return NULL;
	for (size_t i = 0; i < count; i++)
		if (!is_mutable(&fields[i]) &&
		    !ks_template_set(template, FIRST_FIELD + i,
				     ks_values_field(&trace->values, &fields[i], record)))
			return NULL;
	dict = ks_template_copy(template);
	if (!dict || !ks_template_set_own(template, dict, CALLCHAIN,
					  ks_py_callchain(trace, record->callchain)))
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (is_mutable(&fields[i]) &&
		    !ks_template_set_own(template, dict, FIRST_FIELD + i,
					 ks_values_field(&trace->values, &fields[i], record)))
			return NULL;
	return KS_STEAL(dict);
}

static inline PyObject *argument_value(const struct ks_argument *argument, struct ks_call *call,
				       struct ks_context *context)
{
	const struct ks_record *record = context->record;
	struct ks_py_trace *trace = context->trace;

	switch (argument->kind) {
	case KS_ARGUMENT_FIELD:
		return ks_values_field(&trace->values, argument->field, record);
	case KS_ARGUMENT_EVENT_NAME:
		return Py_NewRef(call->event_name);
	case KS_ARGUMENT_CONTEXT:
		return Py_NewRef((PyObject *)context);
	case KS_ARGUMENT_TS:
		return PyLong_FromUnsignedLongLong(record->ts);
	case KS_ARGUMENT_SAMPLE_DICT:
		return ks_py_sample_dict(trace, record);
	case KS_ARGUMENT_FIELDS_DICT:
		return fields_dict(&call->fields, trace, record);
	case KS_ARGUMENT_EVENT:
		return ks_py_event_create(trace, record);
	case KS_ARGUMENT_CONSTANT:
		return Py_NewRef(argument->constant);
	default:
		return common_value(argument->kind, trace, record);
	}
}

bool ks_call_make(struct ks_call *call, struct ks_context *context)
{
	const struct ks_handler *binding = call->binding;
	size_t count = binding->arguments.count;
	PyObject **arguments = call->stack + 1;
	PyObject *result = NULL;
	size_t built = 0;

	while (built < count &&
	       (arguments[built] = argument_value(&binding->arguments.items[built], call, context)))
		built++;
	if (built == count)
		result = PyObject_Vectorcall(binding->function, arguments,
					     binding->positional_count |
						     PY_VECTORCALL_ARGUMENTS_OFFSET,
					     binding->keywords);
	for (size_t i = 0; i < built; i++)
		Py_DECREF(arguments[i]);
	return ks_py_succeeded(result);
}
