#include "python/stacks.h"

#include "python/time_span.h"

/* Gives the rows of one sorting. */
struct rows {
	PyObject_HEAD
	struct ks_py_stacks *owner;
	PyObject *labels; /* a tuple, by frame index */
	struct ks_stack_sum *sums;
	size_t count;
	size_t next;
};

static PyTypeObject rows_type;

static PyObject *stacks_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords KS_UNUSED)
{
	KS_AUTOREF *object = type->tp_alloc(type, 0);
	struct ks_py_stacks *self = (struct ks_py_stacks *)object;
	struct ks_stacks_options options = { 0 };
	int needs_callchains;
	PyObject *weight;
	PyObject *trace;

	if (!self ||
	    !PyArg_ParseTuple(arguments, "O!IOp:Stacks", ks_py_trace_class, &trace, &options.keys,
			      &weight, &needs_callchains) ||
	    !PyArg_Parse(weight, "z", &options.weight))
		return NULL;
	options.tracepoints_need_callchains = needs_callchains;
	self->trace = (struct ks_py_trace *)Py_NewRef(trace);
	self->weight = Py_NewRef(weight);
	return ks_py_check(ks_stacks_create(options, &self->stacks)) ? KS_STEAL(object) : NULL;
}

static void stacks_dealloc(PyObject *object)
{
	struct ks_py_stacks *self = (struct ks_py_stacks *)object;

	if (self->off_cpu)
		ks_off_cpu_destroy(self->off_cpu);
	if (self->stacks)
		ks_stacks_destroy(self->stacks);
	if (self->events)
		ks_filter_destroy(self->events);
	Py_XDECREF(self->weight);
	Py_XDECREF(self->trace);
	Py_TYPE(self)->tp_free(self);
}

static PyObject *join_script(struct ks_py_stacks *self, PyObject *events)
{
	struct ks_condition condition = { .criterion = KS_BY_EVENT };

	if (!self->trace->collectors || self->events)
		return ks_py_raise(
			ks_error_usage("collect_stacks() must be called before the first event"));
	if (!PyArg_Parse(events, "z", &condition.text) ||
	    (condition.text && !ks_py_check(ks_filter_create(&self->trace->trace->catalog,
							     &condition, 1, &self->events))))
		return NULL;
	return PyList_Append(self->trace->collectors, (PyObject *)self) == 0 ? Py_NewRef(Py_None)
									     : NULL;
}

static PyObject *follow_sleeps(struct ks_py_stacks *self, PyObject *windows)
{
	KS_AUTOFREE struct ks_time_span *spans = NULL;
	size_t count;

	if (self->off_cpu)
		return ks_py_raise(ks_error_usage("these stacks follow sleeps already"));
	if (!(spans = ks_py_to_time_spans(windows, &count)) ||
	    !ks_py_check(ks_off_cpu_create(self->stacks, spans, count, &self->off_cpu)))
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *finish_sleeps(struct ks_py_stacks *self, PyObject *unused KS_UNUSED)
{
	struct ks_sleep_counts counts;

	if (!self->off_cpu)
		return ks_py_raise(ks_error_usage("these stacks were not collected with off_cpu"));
	counts = ks_off_cpu_finish(self->off_cpu);
	return Py_BuildValue("KKKKK", (unsigned long long)counts.begun,
			     (unsigned long long)counts.ended_by_switch,
			     (unsigned long long)counts.ended_by_wakeup,
			     (unsigned long long)counts.latest_start,
			     (unsigned long long)counts.end_not_recorded);
}

static PyObject *text_or_empty(const char *text)
{
	return ks_py_string(text ? text : "");
}

static PyObject *list_frames(struct ks_py_stacks *self, PyObject *unused KS_UNUSED)
{
	KS_AUTOREF *list = ks_py_trace_check_symbols(self->trace) ? PyList_New(0) : NULL;

	for (size_t i = 0; list && i < self->stacks->frames.count; i++) {
		const struct ks_stack_frame *frame = self->stacks->frames.items[i];

		if (!ks_py_append(list, Py_BuildValue("NNNNNIK", text_or_empty(frame->symbol),
						      text_or_empty(frame->dso),
						      PyBool_FromLong(frame->is_kernel),
						      PyBool_FromLong(frame->is_inlined),
						      text_or_empty(frame->path), frame->line,
						      (unsigned long long)frame->ip)))
			return NULL;
	}
	return KS_STEAL(list);
}

static PyObject *list_events(struct ks_py_stacks *self, PyObject *unused KS_UNUSED)
{
	const struct ks_catalog *catalog = &self->trace->trace->catalog;
	size_t count = catalog->types.count;
	KS_AUTOFREE struct ks_stack_sum *totals = calloc(count + 1, sizeof(*totals));
	KS_AUTOREF *list = PyList_New(0);

	if (!totals)
		return PyErr_NoMemory();
	for (size_t i = 0; list && i < self->stacks->sums.count; i++) {
		const struct ks_stack_sum *sum = &self->stacks->sums.items[i];

		totals[sum->stack->type->index].count += sum->count;
		totals[sum->stack->type->index].period += sum->period;
	}
	for (size_t i = 0; list && i < count; i++) {
		const struct ks_event_type *type = catalog->types.items[i];

		if (totals[i].count &&
		    !ks_py_append(list,
				  Py_BuildValue("NKKN", ks_py_string(type->full_name),
						(unsigned long long)totals[i].count,
						(unsigned long long)totals[i].period,
						PyBool_FromLong(ks_counts_as_tracepoint(type)))))
			return NULL;
	}
	return KS_STEAL(list);
}

static PyObject *sort(struct ks_py_stacks *self, PyObject *arguments)
{
	size_t frame_count = self->stacks->frames.count;
	KS_AUTOREF *object = rows_type.tp_alloc(&rows_type, 0);
	struct rows *rows = (struct rows *)object;
	Py_ssize_t size;
	PyObject *labels;
	const char *bytes;
	KS_AUTOFREE uint32_t *ranks = calloc(frame_count + 1, sizeof(*ranks));

	if (!rows ||
	    !PyArg_ParseTuple(arguments, "O!y#:sorted", &PyTuple_Type, &labels, &bytes, &size))
		return NULL;
	if (!ranks)
		return PyErr_NoMemory();
	if (self->stacks->frames.count != frame_count ||
	    (size_t)PyTuple_GET_SIZE(labels) != frame_count ||
	    (size_t)size != frame_count * sizeof(*ranks))
		return ks_py_raise(ks_error_usage("the stacks changed while they were sorted"));
	memcpy(ranks, bytes, (size_t)size);
	rows->owner = (struct ks_py_stacks *)Py_NewRef((PyObject *)self);
	rows->labels = Py_NewRef(labels);
	if (!ks_py_check(ks_stacks_note_stripped(self->stacks)))
		return NULL;
	return ks_py_check(ks_stacks_sort(self->stacks, ranks, &rows->sums, &rows->count))
		       ? KS_STEAL(object)
		       : NULL;
}

static void rows_dealloc(PyObject *object)
{
	struct rows *self = (struct rows *)object;

	free(self->sums);
	Py_XDECREF(self->labels);
	Py_XDECREF(self->owner);
	Py_TYPE(self)->tp_free(self);
}

static PyObject *label_frames(const struct rows *self, const struct ks_stack *stack)
{
	PyObject *frames = PyTuple_New(stack->depth);

	for (uint32_t i = 0; frames && i < stack->depth; i++)
		PyTuple_SET_ITEM(frames, i,
				 Py_NewRef(PyTuple_GET_ITEM(self->labels, stack->frames[i])));
	return frames;
}

static PyObject *number_if(bool is_known, int32_t number)
{
	return is_known ? PyLong_FromLong(number) : Py_NewRef(Py_None);
}

static PyObject *rows_next(PyObject *object)
{
	struct rows *self = (struct rows *)object;
	unsigned keys = self->owner->stacks->options.keys;
	const struct ks_stack_sum *sum;
	const struct ks_stack *stack;

	if (self->next == self->count)
		return NULL;
	sum = &self->sums[self->next++];
	stack = sum->stack;
	return Py_BuildValue(
		"NNNNNNOKK", ks_py_string(stack->type->full_name),
		ks_py_string(stack->comm ? stack->comm->text : NULL),
		number_if(keys & KS_STACKS_BY_PID, stack->pid),
		number_if(keys & KS_STACKS_BY_TID, stack->tid),
		number_if(keys & KS_STACKS_BY_CPU, stack->cpu), label_frames(self, stack),
		keys & KS_STACKS_BY_SAMPLED ? PyTuple_GET_ITEM(self->labels, stack->sampled)
					    : Py_None,
		(unsigned long long)sum->count, (unsigned long long)sum->period);
}

static PyObject *period_is_time(PyObject *unused KS_UNUSED, PyObject *name)
{
	const char *event;

	return PyArg_Parse(name, "s", &event) ? PyBool_FromLong(ks_period_is_time(event)) : NULL;
}

static PyMethodDef methods[] = {
	{ "period_is_time", period_is_time, METH_O | METH_STATIC, NULL },
	{ "join_script", (PyCFunction)join_script, METH_O, NULL },
	{ "follow_sleeps", (PyCFunction)follow_sleeps, METH_O, NULL },
	{ "finish_sleeps", (PyCFunction)finish_sleeps, METH_NOARGS, NULL },
	{ "frames", (PyCFunction)list_frames, METH_NOARGS, NULL },
	{ "events", (PyCFunction)list_events, METH_NOARGS, NULL },
	{ "sorted", (PyCFunction)sort, METH_VARARGS, NULL },
	{ 0 },
};

PyTypeObject ks_py_stacks_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.Stacks",
	.tp_doc = "The sums of a trace's stacks.",
	.tp_basicsize = sizeof(struct ks_py_stacks),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_new = stacks_new,
	.tp_dealloc = stacks_dealloc,
	.tp_methods = methods,
};

static PyTypeObject rows_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.StackRows",
	.tp_basicsize = sizeof(struct rows),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = rows_dealloc,
	.tp_iter = PyObject_SelfIter,
	.tp_iternext = rows_next,
};

bool ks_py_add_stacks_type(PyObject *module)
{
	return PyType_Ready(&rows_type) == 0 && PyModule_AddType(module, &ks_py_stacks_type) == 0;
}
