#include "python/event.h"

#include "kstrace/model/flags.h"
#include "kstrace/print/labels.h"
#include "kstrace/sink/field_names.h"
#include "python/callchain.h"

/* What the events of one type share. The dicts lead from a name to the address of its field. */
struct ks_event_names {
	PyObject *name;
	PyObject *items;
	PyObject *attributes;
	unsigned checked_flags; /* a bit for each, so that a warning is made only once */
};

struct event {
	PyObject_VAR_HEAD
	struct ks_py_trace *trace;
	struct ks_event_names *names;
	struct ks_record record;
	uint64_t extra[];
};

enum attribute {
	NAME,
	TS,
	CPU,
	PID,
	COMM,
	CALLCHAIN,
	TEXT,
	INSTANCE,
	KERNEL_DEPTH,
	FIELDS
};

static PyObject *get_fields(struct event *self)
{
	const struct ks_event_type *type = self->record.type;
	KS_AUTOREF *dict = PyDict_New();

	for (size_t i = 0; dict && i < type->field_count; i++) {
		KS_AUTOREF *key = ks_py_string(type->fields[i].name);

		if (!key || !ks_py_set(dict, key,
				       ks_values_field(&self->trace->values, &type->fields[i],
						       &self->record)))
			return NULL;
	}
	return KS_STEAL(dict);
}

static PyObject *get(PyObject *object, void *attribute)
{
	struct event *self = (struct event *)object;
	const struct ks_record *record = &self->record;
	struct ks_values *values = &self->trace->values;

	switch ((enum attribute)(intptr_t)attribute) {
	case NAME:
		return Py_NewRef(self->names->name);
	case TS:
		return PyLong_FromUnsignedLongLong(record->ts);
	case CPU:
		return ks_values_signed(values, record->cpu);
	case PID:
		return ks_values_signed(values, ks_record_common_pid(record));
	case COMM:
		return ks_values_name(values, record->comm);
	case CALLCHAIN:
		return ks_py_callchain(self->trace, record->callchain);
	case TEXT:
		return ks_py_trace_text(self->trace, record);
	case KERNEL_DEPTH:
		return PyLong_FromUnsignedLong(record->callchain ? record->callchain->kernel_depth
								 : 0);
	case INSTANCE:
		return ks_py_trace_instance(self->trace, record);
	default:
		return get_fields(self);
	}
}

static PyGetSetDef attributes[] = {
	{ "name", get, NULL, "As in 'sched:sched_switch'.", (void *)NAME },
	{ "ts", get, NULL, "The time, in nanoseconds.", (void *)TS },
	{ "cpu", get, NULL, "The CPU; -1 if it was not recorded.", (void *)CPU },
	{ "pid", get, NULL, "The id of the thread that was running.", (void *)PID },
	{ "comm", get, NULL, "That thread's name at that moment.", (void *)COMM },
	{ "callchain", get, NULL, "The frames, innermost first.", (void *)CALLCHAIN },
	{ "text", get, NULL, "The event as trace-cmd prints it.", (void *)TEXT },
	/* These give way to a field of their name. */
	{ "instance", get, NULL, "The instance's name; '' for the top-level buffer.",
	  (void *)INSTANCE },
	{ "kernel_depth", get, NULL, "How many of the callchain's first frames are the kernel's.",
	  (void *)KERNEL_DEPTH },
	{ "fields", get, NULL, "A new dict of all fields.", (void *)FIELDS },
	{ "common_ts", get, NULL, "ts, by its name in handlers and tables.", (void *)TS },
	{ "common_cpu", get, NULL, "cpu, likewise.", (void *)CPU },
	{ "common_pid", get, NULL, "pid, likewise.", (void *)PID },
	{ "common_comm", get, NULL, "comm, likewise.", (void *)COMM },
	{ "common_callchain", get, NULL, "callchain, likewise.", (void *)CALLCHAIN },
	{ 0 },
};

static bool is_in_the_way(const char *name)
{
	for (size_t i = 0; i <= TEXT; i++)
		if (strcmp(name, attributes[i].name) == 0)
			return true;
	return strcmp(name, "__class__") == 0;
}

static bool add_name(struct ks_event_names *names, const char *name, const struct ks_field *field)
{
	KS_AUTOREF *key = ks_py_string(name);
	KS_AUTOREF *address = PyLong_FromVoidPtr((void *)field);

	if (!key || !address)
		return false;
	PyUnicode_InternInPlace(&key);
	return PyDict_SetDefault(names->items, key, address) &&
	       (is_in_the_way(name) || PyDict_SetDefault(names->attributes, key, address));
}

static bool add_names(struct ks_event_names *names, const struct ks_event_type *type)
{
	KS_AUTONAMER namer = { .naming = KS_NAMING_PYTHON };
	const char *const *aliases = ks_namer_take_fields(&namer, type);

	if (!aliases)
		return ks_py_no_memory();
	for (size_t i = 0; i < type->field_count; i++)
		if (!add_name(names, type->fields[i].name, &type->fields[i]) ||
		    !add_name(names, aliases[i], &type->fields[i]))
			return false;
	for (size_t i = 0; i < type->common_field_count; i++)
		if (!add_name(names, type->common_fields[i].name, &type->common_fields[i]))
			return false;
	for (size_t i = 0;
	     ks_has_flags(type->common_fields, type->common_field_count) && i < KS_FLAG_FIELDS; i++)
		if (!add_name(names, ks_flag_fields[i].name, &ks_flag_fields[i]))
			return false;
	return true;
}

void ks_event_names_destroy(struct ks_event_names *names)
{
	if (!names)
		return;
	Py_XDECREF(names->name);
	Py_XDECREF(names->items);
	Py_XDECREF(names->attributes);
	free(names);
}

static struct ks_event_names *create_names(const struct ks_event_type *type)
{
	struct ks_event_names *names = calloc(1, sizeof(*names));

	if (!names)
		return (void *)PyErr_NoMemory();
	if ((names->name = ks_py_string(type->full_name)) && (names->items = PyDict_New()) &&
	    (names->attributes = PyDict_New()) && add_names(names, type))
		return names;
	ks_event_names_destroy(names);
	return NULL;
}

static struct ks_event_names *names_of(struct ks_py_trace *trace, const struct ks_event_type *type)
{
	struct ks_event_names **names = &trace->event_names[type->index];

	return *names ? *names : (*names = create_names(type));
}

PyObject *ks_py_event_create(struct ks_py_trace *trace, const struct ks_record *record)
{
	struct ks_event_names *names = names_of(trace, record->type);
	struct event *self;

	if (!names)
		return NULL;
	self = PyObject_NewVar(struct event, &ks_py_event_type,
			       (Py_ssize_t)ks_record_extra_size(record));
	if (!self)
		return NULL;
	self->trace = (struct ks_py_trace *)Py_NewRef((PyObject *)trace);
	self->names = names;
	ks_record_copy(&self->record, record, self->extra);
	return (PyObject *)self;
}

static void event_dealloc(PyObject *object)
{
	Py_DECREF(((struct event *)object)->trace);
	PyObject_Free(object);
}

static inline void check_flag(struct ks_event_names *names, const struct ks_event_type *type,
			      const struct ks_field *field)
{
	unsigned bit;

	if (KS_LIKELY(field->offset > KS_PREEMPT_COUNT_OFFSET))
		return;
	bit = 1U << (field->mask ? (size_t)(field - ks_flag_fields)
				 : KS_FLAG_FIELDS + field->offset);
	if (!(names->checked_flags & bit))
		ks_warn_of_unrecorded_flag(type, field);
	names->checked_flags |= bit;
}

PyObject *ks_py_event_field(struct ks_py_trace *trace, const struct ks_record *record,
			    const struct ks_field *field)
{
	struct ks_event_names *names = names_of(trace, record->type);

	if (!names)
		return NULL;
	check_flag(names, record->type, field);
	return ks_values_field(&trace->values, field, record);
}

static PyObject *value_of(struct event *self, const struct ks_field *field)
{
	check_flag(self->names, self->record.type, field);
	return ks_values_field(&self->trace->values, field, &self->record);
}

static PyObject *field_at(struct event *self, PyObject *address)
{
	return value_of(self, PyLong_AsVoidPtr(address));
}

static PyObject *no_such_field(struct event *self, PyObject *exception, PyObject *name)
{
	KS_AUTOREF *fields = get_fields(self);
	KS_AUTOREF *names = fields ? PyDict_Keys(fields) : NULL;

	if (names)
		PyErr_Format(exception, "%U has no field %R; it has %R", self->names->name, name,
			     names);
	return NULL;
}

static PyObject *event_getattr(PyObject *object, PyObject *name)
{
	struct event *self = (struct event *)object;
	PyObject *address = PyDict_GetItem(self->names->attributes, name);
	PyObject *value = address ? field_at(self, address) : PyObject_GenericGetAttr(object, name);

	if (value || !PyErr_ExceptionMatches(PyExc_AttributeError))
		return value;
	PyErr_Clear();
	return no_such_field(self, PyExc_AttributeError, name);
}

/* NULL with an exception if there is none. */
static const struct ks_field *find_field(struct event *self, PyObject *name)
{
	PyObject *address = PyDict_GetItem(self->names->items, name);

	return address ? PyLong_AsVoidPtr(address)
		       : (void *)no_such_field(self, PyExc_KeyError, name);
}

static PyObject *event_getitem(PyObject *object, PyObject *name)
{
	struct event *self = (struct event *)object;
	const struct ks_field *field = find_field(self, name);

	return field ? value_of(self, field) : NULL;
}

static PyObject *event_raw(PyObject *object, PyObject *name)
{
	struct event *self = (struct event *)object;
	const struct ks_field *field = find_field(self, name);
	struct ks_bytes bytes;

	if (!field)
		return NULL;
	bytes = ks_field_bytes(field, self->record.payload, self->record.size);
	return PyBytes_FromStringAndSize((const char *)bytes.data, (Py_ssize_t)bytes.size);
}

/* `labeler` may be NULL. */
static PyObject *label_by(struct event *self, const struct ks_labeler *labeler)
{
	KS_AUTOBUFFER text = { 0 };
	bool has_label = labeler && ks_labeler_append(labeler, self->record.payload, &text);

	if (!ks_py_check(ks_buffer_check(&text)) || !ks_py_trace_check_symbols(self->trace))
		return NULL;
	return has_label ? ks_py_text(ks_buffer_string(&text), text.size) : Py_NewRef(Py_None);
}

static PyObject *event_label(PyObject *object, PyObject *name)
{
	struct event *self = (struct event *)object;
	const struct ks_field *field = find_field(self, name);
	const struct ks_labeler *labeler;

	if (!field || !ks_py_check(ks_labeler_find(self->record.type, field, &labeler)))
		return NULL;
	return label_by(self, labeler);
}

static PyObject *event_labels(PyObject *object, PyObject *unused KS_UNUSED)
{
	struct event *self = (struct event *)object;
	const struct ks_event_type *type = self->record.type;
	KS_AUTOREF *dict = PyDict_New();

	for (size_t i = 0; dict && i < type->field_count; i++) {
		const struct ks_labeler *labeler;
		KS_AUTOREF *key = NULL;

		if (!ks_py_check(ks_labeler_find(type, &type->fields[i], &labeler)))
			return NULL;
		if (labeler && (!(key = ks_py_string(type->fields[i].name)) ||
				!ks_py_set(dict, key, label_by(self, labeler))))
			return NULL;
	}
	return KS_STEAL(dict);
}

static int event_contains(PyObject *object, PyObject *name)
{
	return PyDict_Contains(((struct event *)object)->names->items, name);
}

static PyObject *event_repr(PyObject *object)
{
	struct event *self = (struct event *)object;
	KS_AUTOREF *fields = get_fields(self);
	KS_AUTOREF *comm = fields ? get(object, (void *)COMM) : NULL;

	if (!comm)
		return NULL;
	return PyUnicode_FromFormat("<Event %U ts=%llu cpu=%d pid=%d comm=%R %R>",
				    self->names->name, (unsigned long long)self->record.ts,
				    self->record.cpu, ks_record_common_pid(&self->record), comm,
				    fields);
}

static PyObject *event_dir(PyObject *object, PyObject *unused KS_UNUSED)
{
	KS_AUTOREF *own = PyObject_Dir((PyObject *)Py_TYPE(object));
	KS_AUTOREF *fields = own ? PyDict_Keys(((struct event *)object)->names->attributes) : NULL;

	return fields ? PySequence_Concat(own, fields) : NULL;
}

/* An event never changes, so it is its own copy. */
static PyObject *event_copy(PyObject *object, PyObject *unused KS_UNUSED)
{
	return Py_NewRef(object);
}

PyTypeObject ks_py_event_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "kstrace.Event",
	.tp_doc = "One event, which may be kept. event['field'] gives a field; so does "
		  "event.field, unless an Event has an attribute of that name.",
	.tp_basicsize = sizeof(struct event),
	.tp_itemsize = 1,
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = event_dealloc,
	.tp_repr = event_repr,
	.tp_getattro = event_getattr,
	.tp_getset = attributes,
	.tp_as_mapping = &(PyMappingMethods){ .mp_subscript = event_getitem },
	.tp_as_sequence = &(PySequenceMethods){ .sq_contains = event_contains },
	.tp_methods = (PyMethodDef[]){ { "raw", event_raw, METH_O,
					 "raw(name): the field's bytes, exactly as recorded." },
				       { "label", event_label, METH_O,
					 "label(name): the name of the field's value, or None." },
				       { "labels", event_labels, METH_NOARGS,
					 "label() of each field that has labels, by name." },
				       { "__dir__", event_dir, METH_NOARGS, NULL },
				       { "__copy__", event_copy, METH_NOARGS, NULL },
				       { "__deepcopy__", event_copy, METH_O, NULL },
				       { 0 } },
};
