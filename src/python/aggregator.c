#include "python/aggregator.h"

#include "python/distribution.h"
#include "python/group.h"
#include "python/string_array.h"
#include "python/time_span.h"

struct aggregator {
	PyObject_HEAD
	struct ks_py_trace *trace;
	struct ks_aggregation *aggregation;
	struct ks_py_group_layout layout;
};

static PyObject *read_groups(struct aggregator *self, PyObject *unused KS_UNUSED)
{
	struct ks_group_reader *reader;

	if (!ks_py_check(ks_aggregation_read(self->aggregation, &reader)))
		return NULL;
	return ks_py_groups(reader, &self->layout, (PyObject *)self);
}

static PyObject *clear(struct aggregator *self, PyObject *unused KS_UNUSED)
{
	ks_aggregation_clear(self->aggregation);
	Py_RETURN_NONE;
}

static struct aggregator *item_of(PyObject *aggregators, Py_ssize_t index)
{
	return (struct aggregator *)PyTuple_GET_ITEM(aggregators, index);
}

bool ks_py_aggregators_check(PyObject *aggregators, const struct ks_py_trace *trace)
{
	bool are_right = PyTuple_Check(aggregators);

	for (Py_ssize_t i = 0; are_right && i < PyTuple_GET_SIZE(aggregators); i++)
		are_right = Py_IS_TYPE(PyTuple_GET_ITEM(aggregators, i), &ks_py_aggregator_type) &&
			    item_of(aggregators, i)->trace == trace;
	return are_right || ks_py_check(ks_error_usage("these are not aggregators of this trace"));
}

void ks_py_aggregators_want(PyObject *aggregators, uint8_t *wants)
{
	for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(aggregators); i++)
		ks_aggregation_want(item_of(aggregators, i)->aggregation, wants);
}

struct ks_error *ks_py_aggregators_add(PyObject *aggregators, const struct ks_batch *batch)
{
	for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(aggregators); i++)
		KS_TRY(ks_aggregation_add(item_of(aggregators, i)->aggregation, batch));
	return NULL;
}

static PyObject *attach(struct aggregator *self, PyObject *unused KS_UNUSED)
{
	if (!self->trace->collectors)
		return ks_py_raise(ks_error_usage(
			"attach an aggregation before the first event, such as in trace_begin"));
	return PyList_Append(self->trace->collectors, (PyObject *)self) == 0 ? Py_NewRef(Py_None)
									     : NULL;
}

static bool name_columns(struct ks_py_group_layout *layout,
			 const struct ks_aggregation_request *request, PyObject *columns)
{
	Py_ssize_t first_sum = (Py_ssize_t)(request->key_count + request->has_value);
	Py_ssize_t first_kept = first_sum + (Py_ssize_t)request->sum_count;

	layout->key_count = request->key_count;
	return (layout->sum_names = PyTuple_GetSlice(columns, first_sum, first_kept)) &&
	       (layout->kept_names = PyTuple_GetSlice(columns, first_kept, PY_SSIZE_T_MAX));
}

static bool start(struct aggregator *self, struct ks_aggregation_request request, PyObject *columns,
		  PyObject *windows)
{
	size_t count = (size_t)PyTuple_GET_SIZE(columns);
	KS_AUTOFREE const char **names = ks_py_string_array(columns, "s");
	KS_AUTOFREE struct ks_time_span *spans = NULL;

	if (!names ||
	    !(request.windows = spans = ks_py_to_time_spans(windows, &request.window_count)))
		return false;
	request.columns = names;
	if (request.key_count > count || request.sum_count > count ||
	    request.key_count + request.has_value + request.sum_count > count)
		return ks_py_check(ks_error_usage("an aggregator lacks some of its columns"));
	request.kept_count = count - request.key_count - request.has_value - request.sum_count;
	if (!name_columns(&self->layout, &request, columns))
		return false;
	return ks_py_check(
		ks_aggregation_create(&self->trace->trace->catalog, &request, &self->aggregation));
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords KS_UNUSED)
{
	KS_AUTOREF *object = type->tp_alloc(type, 0);
	struct aggregator *self = (struct aggregator *)object;
	struct ks_aggregation_request request = { 0 };
	PyObject *trace, *columns, *windows, *durations_type;
	int is_optional, has_value, has_percentiles, marks_clipped;

	if (!self ||
	    !PyArg_ParseTuple(arguments, "O!spzO!npnpnO!pO!:Aggregator", ks_py_trace_class, &trace,
			      &request.event, &is_optional, &request.filter, &PyTuple_Type,
			      &columns, &request.key_count, &has_value, &request.sum_count,
			      &has_percentiles, &request.worst_count, &PyTuple_Type, &windows,
			      &marks_clipped, &PyType_Type, &durations_type))
		return NULL;
	request.has_value = has_value;
	request.has_percentiles = has_percentiles;
	request.marks_clipped = marks_clipped;
	request.skips_fieldless = is_optional;
	self->trace = (struct ks_py_trace *)Py_NewRef(trace);
	if (!PyType_IsSubtype((PyTypeObject *)durations_type, &ks_py_distribution_type))
		return PyErr_Format(PyExc_TypeError, "%R is no Distribution", durations_type);
	if (has_percentiles)
		self->layout.durations_type = (PyTypeObject *)Py_NewRef(durations_type);
	return start(self, request, columns, windows) ? KS_STEAL(object) : NULL;
}

static void dealloc(PyObject *object)
{
	struct aggregator *self = (struct aggregator *)object;

	if (self->aggregation)
		ks_aggregation_destroy(self->aggregation);
	Py_XDECREF(self->trace);
	Py_XDECREF(self->layout.durations_type);
	Py_XDECREF(self->layout.sum_names);
	Py_XDECREF(self->layout.kept_names);
	PyObject_Free(object);
}

static PyMethodDef methods[] = {
	{ "groups", (PyCFunction)read_groups, METH_NOARGS, NULL },
	{ "clear", (PyCFunction)clear, METH_NOARGS, NULL },
	{ "attach", (PyCFunction)attach, METH_NOARGS, NULL },
	{ 0 },
};

PyTypeObject ks_py_aggregator_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.Aggregator",
	.tp_basicsize = sizeof(struct aggregator),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_new = create,
	.tp_dealloc = dealloc,
	.tp_methods = methods,
};
