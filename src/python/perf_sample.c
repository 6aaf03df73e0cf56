#include "python/perf_sample.h"

#include "kstrace/model/flags.h"
#include "python/frame_code.h"
#include "python/perf_frames.h"
#include "python/perf_map.h"

#define RECORD_SAMPLE 9
#define RECENT_NAME_BITS 10
#define NO_DATA_SOURCE 0x1e05080021 /* perf 7.3's, which has more parts than KS_NO_DATA_SOURCE */

struct kind {
	PyObject *evsel;
	PyObject *numbers; /* by name: an enum attribute, or ATTRIBUTES plus a field's position */
};

/* A script's names are constants, so their addresses find them faster than a dict does. */
struct recent_name {
	PyObject *name;
	const struct ks_event_type *type;
	size_t number;
};

struct ks_py_samples {
	PyObject_VAR_HEAD
	struct ks_py_trace *trace;
	PyObject *make_evsel;
	struct ks_values values;
	struct ks_perf_nodes nodes;
	struct recent_name recent_names[1 << RECENT_NAME_BITS];
	struct kind kinds[]; /* by type index */
};

struct sample {
	PyObject_HEAD
	struct ks_py_samples *shared;
	const struct ks_record *record; /* the batch's, or `copy`; NULL if that failed */
	struct ks_record *copy;
};

/* clang-format off */
enum attribute {
	EVSEL, PID, TID, TIME, CPU, TYPE, RAW, CALLCHAIN, NOT_DECODED, NO_VCPU,
	/* From the record's sample. */
	ID, STREAM_ID, PERIOD, IP, ADDRESS, PHYSICAL_ADDRESS, WEIGHT, DATA_SOURCE, TRANSACTION,
	BRANCHES, TARGET_DSO, TARGET_SYMBOL, TARGET_OFFSET,
	/* From its place. */
	DSO, LONG_NAME, BUILD_ID, MAP_START, MAP_END, MAP_OFFSET, SYMBOL, START, END, OFFSET,
	ATTRIBUTES
};
/* clang-format on */

static PyObject *get_of_place(struct ks_frame frame, enum attribute attribute)
{
	const struct ks_symbol *symbol = ks_frame_symbol(frame);

	if (!frame.map)
		Py_RETURN_NONE;
	switch (attribute) {
	case DSO:
		return ks_py_string(ks_frame_dso_name(frame, symbol));
	case LONG_NAME:
		return ks_py_string(ks_perf_long_dso_name(frame, symbol));
	case BUILD_ID:
		return ks_py_string(ks_perf_map_build_id(frame.map));
	case MAP_START:
		return PyLong_FromUnsignedLongLong(ks_perf_map_start(frame.map));
	case MAP_END:
		return PyLong_FromUnsignedLongLong(ks_perf_map_end(frame.map));
	case MAP_OFFSET:
		return PyLong_FromUnsignedLongLong(frame.map->file_offset);
	default:
		break;
	}
	if (!symbol)
		Py_RETURN_NONE;
	if (attribute == SYMBOL)
		return ks_py_string(symbol->name);
	if (attribute == OFFSET)
		return PyLong_FromUnsignedLongLong(ks_frame_offset(frame, symbol));
	return PyLong_FromUnsignedLongLong(attribute == START ? symbol->start : symbol->end);
}

/*
 * Scripts tell events apart by sample_id. Only perf records one, and it is unique only within a
 * recording. Elsewhere the type's number stands in.
 */
static bool has_recorded_ids(const struct ks_py_samples *shared, const struct ks_event_type *type)
{
	return type->attr.size && shared->trace->trace->catalog.inputs.count == 1;
}

static PyObject *get_of_sample(struct ks_py_samples *shared, const struct ks_record *record,
			       enum attribute attribute)
{
	struct ks_values *values = &shared->values;
	struct ks_sample neutral;
	const struct ks_sample *sample = ks_record_sample(record, &neutral);
	struct ks_frame target = { .ip = sample->address,
				   .map = sample->has_target ? sample->target_map : NULL };

	switch (attribute) {
	case ID:
		if (!has_recorded_ids(shared, record->type))
			return ks_values_signed(values, record->type->number);
		return ks_values_unsigned(values, sample->id ? sample->id : UINT64_MAX);
	case STREAM_ID:
		return ks_values_unsigned(values,
					  sample->stream_id ? sample->stream_id : UINT64_MAX);
	case PERIOD:
		return ks_values_unsigned(values, sample->period);
	case IP:
		return ks_values_unsigned(values, sample->at.ip);
	case ADDRESS:
		return ks_values_unsigned(values, sample->address);
	case PHYSICAL_ADDRESS:
		return ks_values_unsigned(values, sample->physical_address);
	case WEIGHT:
		return ks_values_unsigned(values, sample->weight);
	case DATA_SOURCE:
		return ks_values_unsigned(values, sample->data_source == KS_NO_DATA_SOURCE
							  ? NO_DATA_SOURCE
							  : sample->data_source);
	case TRANSACTION:
		return ks_values_unsigned(values, sample->transaction);
	case BRANCHES:
		return ks_py_perf_branches(sample);
	case TARGET_DSO:
		return get_of_place(target, DSO);
	case TARGET_SYMBOL:
		return get_of_place(target, SYMBOL);
	case TARGET_OFFSET:
		return get_of_place(target, OFFSET);
	default:
		return get_of_place(sample->at, attribute);
	}
}

/* Takes over `value`, which may have needed symbols. */
static PyObject *checked(struct ks_py_samples *shared, PyObject *value)
{
	KS_AUTOREF *taken = value;

	return taken && ks_py_trace_check_symbols(shared->trace) ? KS_STEAL(taken) : NULL;
}

static PyObject *get(PyObject *object, void *closure)
{
	struct ks_py_samples *shared = ((struct sample *)object)->shared;
	const struct ks_record *record = ((struct sample *)object)->record;
	enum attribute attribute = (enum attribute)(intptr_t)closure;

	if (!record)
		return PyErr_NoMemory();
	switch (attribute) {
	case EVSEL:
		return Py_NewRef(shared->kinds[record->type->index].evsel);
	case PID:
		return ks_values_signed(&shared->values, record->pid);
	case TID:
		return ks_values_signed(&shared->values, record->tid);
	case TIME:
		return PyLong_FromUnsignedLongLong(record->ts);
	case CPU:
		return ks_values_unsigned(&shared->values, (uint32_t)record->cpu);
	case TYPE:
		return PyLong_FromLong(RECORD_SAMPLE);
	case RAW:
		return PyBytes_FromStringAndSize((const char *)record->payload, record->size);
	case CALLCHAIN:
		return checked(shared, ks_py_perf_callchain(&shared->nodes, record->callchain));
	case NOT_DECODED:
		return PyLong_FromLong(0);
	case NO_VCPU:
		return PyLong_FromLong(-1);
	default:
		return checked(shared, get_of_sample(shared, record, attribute));
	}
}

#define ATTRIBUTE(name, which)                         \
	{                                              \
		name, get, NULL, NULL, (void *)(which) \
	}

static PyGetSetDef attributes[] = {
	ATTRIBUTE("evsel", EVSEL),
	ATTRIBUTE("type", TYPE),
	ATTRIBUTE("sample_pid", PID),
	ATTRIBUTE("sample_tid", TID),
	ATTRIBUTE("sample_time", TIME),
	ATTRIBUTE("sample_cpu", CPU),
	ATTRIBUTE("sample_id", ID),
	ATTRIBUTE("sample_stream_id", STREAM_ID),
	ATTRIBUTE("sample_period", PERIOD),
	ATTRIBUTE("sample_ip", IP),
	ATTRIBUTE("sample_addr", ADDRESS),
	ATTRIBUTE("sample_phys_addr", PHYSICAL_ADDRESS),
	ATTRIBUTE("sample_weight", WEIGHT),
	ATTRIBUTE("sample_data_src", DATA_SOURCE),
	ATTRIBUTE("sample_insn_count", NOT_DECODED),
	ATTRIBUTE("sample_cyc_count", NOT_DECODED),
	ATTRIBUTE("branch_type", NOT_DECODED),
	ATTRIBUTE("in_tx", NOT_DECODED),
	ATTRIBUTE("flags", NOT_DECODED),
	ATTRIBUTE("machine_pid", NOT_DECODED),
	ATTRIBUTE("vcpu", NO_VCPU),
	ATTRIBUTE("transaction", TRANSACTION),
	ATTRIBUTE("raw_buf", RAW),
	ATTRIBUTE("callchain", CALLCHAIN),
	ATTRIBUTE("brstack", BRANCHES),
	ATTRIBUTE("dso", DSO),
	ATTRIBUTE("dso_long_name", LONG_NAME),
	ATTRIBUTE("dso_bid", BUILD_ID),
	ATTRIBUTE("map_start", MAP_START),
	ATTRIBUTE("map_end", MAP_END),
	ATTRIBUTE("map_pgoff", MAP_OFFSET),
	ATTRIBUTE("symbol", SYMBOL),
	ATTRIBUTE("sym_start", START),
	ATTRIBUTE("sym_end", END),
	ATTRIBUTE("sym_offset", OFFSET),
	ATTRIBUTE("addr_dso", TARGET_DSO),
	ATTRIBUTE("addr_symbol", TARGET_SYMBOL),
	ATTRIBUTE("addr_sym_offset", TARGET_OFFSET),
	{ 0 },
};

/* The common fields come first, then the event's own, then the decoded flags. */
static const struct ks_field *field_at(const struct ks_event_type *type, size_t position)
{
	if (position < type->common_field_count)
		return &type->common_fields[position];
	position -= type->common_field_count;
	return position < type->field_count ? &type->fields[position]
					    : &ks_flag_fields[position - type->field_count];
}

static size_t count_fields(const struct ks_event_type *type)
{
	return type->common_field_count + type->field_count +
	       (ks_has_flags(type->common_fields, type->common_field_count) ? KS_FLAG_FIELDS : 0);
}

static PyObject *sample_getattr(PyObject *object, PyObject *name)
{
	struct ks_py_samples *shared = ((struct sample *)object)->shared;
	const struct ks_record *record = ((struct sample *)object)->record;
	struct recent_name *recent;

	if (!record)
		return PyErr_NoMemory();
	recent = &shared->recent_names[((uintptr_t)name + (uintptr_t)record->type) *
					       0x9e3779b97f4a7c15ULL >>
				       (64 - RECENT_NAME_BITS)];
	if (KS_UNLIKELY(recent->name != name || recent->type != record->type)) {
		PyObject *found =
			PyDict_GetItemWithError(shared->kinds[record->type->index].numbers, name);

		if (!found)
			return PyErr_Occurred() ? NULL : PyObject_GenericGetAttr(object, name);
		Py_XSETREF(recent->name, Py_NewRef(name));
		recent->type = record->type;
		recent->number = PyLong_AsSize_t(found);
		if (recent->number >= ATTRIBUTES)
			ks_warn_of_unrecorded_flag(
				record->type, field_at(record->type, recent->number - ATTRIBUTES));
	}
	if (recent->number == EVSEL)
		return Py_NewRef(shared->kinds[record->type->index].evsel);
	if (recent->number < ATTRIBUTES)
		return get(object, (void *)recent->number);
	return ks_values_field(&shared->values, field_at(record->type, recent->number - ATTRIBUTES),
			       record);
}

static bool is_mapped_by(struct ks_frame frame, uint64_t address)
{
	return frame.map &&
	       (frame.ip == address || (address >= frame.map->start && address < frame.map->end));
}

/* The address space has moved on, so only the maps that the event refers to are known. */
static struct ks_frame locate(const struct ks_record *record, const struct ks_sample *sample,
			      uint64_t address)
{
	const struct ks_branch *branches = ks_sample_branches(sample);

	if (is_mapped_by(sample->at, address))
		return (struct ks_frame){ address, sample->at.map, NULL };
	for (size_t i = 0; record->callchain && i < record->callchain->depth; i++)
		if (is_mapped_by(record->callchain->frames[i], address))
			return (struct ks_frame){ address, record->callchain->frames[i].map, NULL };
	for (size_t i = 0; i < sample->branch_count; i++) {
		if (is_mapped_by(branches[i].from, address))
			return (struct ks_frame){ address, branches[i].from.map, NULL };
		if (is_mapped_by(branches[i].to, address))
			return (struct ks_frame){ address, branches[i].to.map, NULL };
	}
	return (struct ks_frame){ .ip = address };
}

static PyObject *sample_srccode(PyObject *object, PyObject *arguments)
{
	const struct ks_record *record = ((struct sample *)object)->record;
	const struct ks_sample *sample;
	unsigned long long address;
	struct ks_sample neutral;

	if (!record)
		return PyErr_NoMemory();
	sample = ks_record_sample(record, &neutral);
	address = sample->at.ip;
	return PyArg_ParseTuple(arguments, "|K:srccode", &address)
		       ? ks_py_source_code(locate(record, sample, address))
		       : NULL;
}

static PyObject *sample_insn(PyObject *object, PyObject *unused KS_UNUSED)
{
	const struct ks_record *record = ((struct sample *)object)->record;
	struct ks_sample neutral;

	return record ? ks_py_instruction(ks_record_sample(record, &neutral)->at)
		      : PyErr_NoMemory();
}

static PyObject *sample_repr(PyObject *object KS_UNUSED)
{
	return PyUnicode_FromString("{ type: sample }");
}

static void sample_dealloc(PyObject *object)
{
	Py_DECREF((PyObject *)((struct sample *)object)->shared);
	free(((struct sample *)object)->copy);
	PyObject_Free(object);
}

static PyTypeObject sample_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "kstrace.perf.sample_event",
	.tp_doc = "One event, which may be kept. A tracepoint's fields are attributes too.",
	.tp_basicsize = sizeof(struct sample),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = sample_dealloc,
	.tp_repr = sample_repr,
	.tp_getattro = sample_getattr,
	.tp_getset = attributes,
	.tp_methods = (PyMethodDef[]){ { "srccode", sample_srccode, METH_VARARGS,
					 "The (file, line, text) at the sample or an address." },
				       { "insn", sample_insn, METH_NOARGS,
					 "The sampled instruction as bytes, or None." },
				       { 0 } },
};

static bool add_name(PyObject *numbers, const char *name, size_t number)
{
	KS_AUTOREF *key = ks_py_string(name);

	if (!key)
		return false;
	PyUnicode_InternInPlace(&key);
	return ks_py_set(numbers, key, PyLong_FromSize_t(number));
}

static struct ks_bytes ids_of(const struct ks_trace *trace, const struct ks_event_type *type)
{
	const struct ks_source *source = trace->sources.items[type->input->index];

	for (size_t i = 0; i < source->recorded_event_count; i++)
		if (source->recorded_events[i].type == type)
			return source->recorded_events[i].ids;
	return (struct ks_bytes){ 0 };
}

/* As in perf, a field hides the attribute of its name. */
static bool add_kind(struct ks_py_samples *shared, const struct ks_event_type *type)
{
	struct kind *kind = &shared->kinds[type->index];
	uint64_t number = (uint64_t)type->number;
	struct ks_bytes ids =
		has_recorded_ids(shared, type)
			? ids_of(shared->trace->trace, type)
			: (struct ks_bytes){ (const uint8_t *)&number, sizeof(number) };
	KS_AUTOREF *numbers = PyDict_New();

	if (!numbers)
		return false;
	for (const PyGetSetDef *attribute = attributes; attribute->name; attribute++)
		if (!add_name(numbers, attribute->name, (size_t)attribute->closure))
			return false;
	for (size_t i = count_fields(type); i--;)
		if (!add_name(numbers, field_at(type, i)->name, ATTRIBUTES + i))
			return false;
	kind->evsel =
		PyObject_CallFunction(shared->make_evsel, "Niiy#y#", ks_py_string(type->full_name),
				      type->number, type->is_tracepoint, type->attr.data,
				      (Py_ssize_t)type->attr.size, ids.data, (Py_ssize_t)ids.size);
	if (kind->evsel)
		kind->numbers = KS_STEAL(numbers);
	return kind->evsel;
}

static bool copy_record(struct sample *sample)
{
	const struct ks_record *record = sample->record;

	sample->record = sample->copy = malloc(sizeof(*record) + ks_record_extra_size(record));
	if (!sample->copy)
		return ks_py_no_memory();
	ks_record_copy(sample->copy, record, sample->copy + 1);
	return true;
}

bool ks_py_samples_call(struct ks_py_samples *samples, PyObject **spare, PyObject *function,
			const struct ks_record *record)
{
	struct sample *sample = (struct sample *)*spare;
	bool has_succeeded;

	if (KS_UNLIKELY(!samples->kinds[record->type->index].evsel) &&
	    !add_kind(samples, record->type))
		return false;
	if (!sample) {
		if (!(*spare = PyType_GenericAlloc(&sample_type, 0)))
			return false;
		sample = (struct sample *)*spare;
		sample->shared = (struct ks_py_samples *)Py_NewRef((PyObject *)samples);
	}
	sample->record = record;
	has_succeeded = ks_py_succeeded(PyObject_CallOneArg(function, *spare));
	if (ks_py_is_unshared(*spare, 1))
		return has_succeeded;
	has_succeeded &= copy_record(sample);
	Py_CLEAR(*spare);
	return has_succeeded;
}

static void samples_dealloc(PyObject *object)
{
	struct ks_py_samples *self = (struct ks_py_samples *)object;

	for (Py_ssize_t i = 0; i < Py_SIZE(object); i++) {
		Py_XDECREF(self->kinds[i].evsel);
		Py_XDECREF(self->kinds[i].numbers);
	}
	for (size_t i = 0; i < KS_COUNT(self->recent_names); i++)
		Py_XDECREF(self->recent_names[i].name);
	ks_perf_nodes_deinit(&self->nodes);
	ks_values_deinit(&self->values);
	Py_DECREF(self->make_evsel);
	Py_DECREF(self->trace);
	PyObject_Free(object);
}

static PyTypeObject samples_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.Samples",
	.tp_basicsize = sizeof(struct ks_py_samples),
	.tp_itemsize = sizeof(struct kind),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = samples_dealloc,
};

struct ks_py_samples *ks_py_samples_create(struct ks_py_trace *trace, PyObject *make_evsel)
{
	struct ks_py_samples *self = (struct ks_py_samples *)PyType_GenericAlloc(
		&samples_type, (Py_ssize_t)trace->trace->catalog.types.limit);

	if (!self)
		return NULL;
	self->trace = (struct ks_py_trace *)Py_NewRef((PyObject *)trace);
	self->make_evsel = Py_NewRef(make_evsel);
	self->values.as_perf = true;
	return self;
}

bool ks_py_add_perf_sample_types(PyObject *module)
{
	return PyType_Ready(&samples_type) == 0 && PyModule_AddType(module, &sample_type) == 0 &&
	       ks_py_add_perf_frame_types(module);
}
