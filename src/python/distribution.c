#include "python/distribution.h"

#include "python/errors.h"

#define MAX_BUCKETS (55 << 10)

struct distribution {
	PyObject_HEAD
	struct ks_distribution values;
};

static struct ks_distribution *values_of(PyObject *object)
{
	return &((struct distribution *)object)->values;
}

PyObject *ks_py_distribution(PyTypeObject *subtype, struct ks_distribution *values)
{
	PyObject *object = subtype->tp_alloc(subtype, 0);

	if (object) {
		*values_of(object) = *values;
		*values = (struct ks_distribution){ .totals = values->totals };
	}
	return object;
}

PyObject *ks_py_sum(struct ks_sum sum)
{
	KS_AUTOREF *low = PyLong_FromUnsignedLongLong(sum.low);
	KS_AUTOREF *high = NULL;
	KS_AUTOREF *bits = NULL;
	KS_AUTOREF *shifted = NULL;

	if (!low || !sum.high)
		return KS_STEAL(low);
	if (!(high = PyLong_FromLongLong(sum.high)) || !(bits = PyLong_FromLong(64)) ||
	    !(shifted = PyNumber_Lshift(high, bits)))
		return NULL;
	return PyNumber_Add(shifted, low);
}

static bool to_unsigned(PyObject *object, uint64_t *value)
{
	KS_AUTOREF *number = PyNumber_Index(object);

	*value = number ? PyLong_AsUnsignedLongLong(number) : UINT64_MAX;
	return *value != UINT64_MAX || !PyErr_Occurred();
}

static bool append(PyObject *self, PyObject *object)
{
	uint64_t value;

	return to_unsigned(object, &value) &&
	       ks_py_check(ks_distribution_add(values_of(self), value));
}

/* By position or by name. Scripts call add() for each event, so no tuple is made and parsed. */
static PyObject *borrow_only_argument(const char *name, PyObject *const *arguments,
				      Py_ssize_t count, PyObject *keywords)
{
	Py_ssize_t named = keywords ? PyTuple_GET_SIZE(keywords) : 0;

	if (count + named != 1 ||
	    (named && PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), name) != 0))
		return PyErr_Format(PyExc_TypeError, "expected one argument, '%s'", name);
	return arguments[0];
}

static PyObject *add(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
		     PyObject *keywords)
{
	PyObject *value = borrow_only_argument("duration", arguments, count, keywords);

	return value && append(self, value) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *extend(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
			PyObject *keywords)
{
	PyObject *values = borrow_only_argument("durations", arguments, count, keywords);
	KS_AUTOREF *iterator = values ? PyObject_GetIter(values) : NULL;

	while (iterator) {
		KS_AUTOREF *value = PyIter_Next(iterator);

		if (!value || !append(self, value))
			break;
	}
	return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *update(PyObject *self, PyObject *other)
{
	if (!PyObject_TypeCheck(other, &ks_py_distribution_type))
		return PyErr_Format(PyExc_TypeError, "expected Durations, not %R", other);
	if (!ks_py_check(ks_distribution_update(values_of(self), values_of(other))))
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *get_totals(PyObject *self, PyObject *unused KS_UNUSED)
{
	const struct ks_totals *totals = &values_of(self)->totals;

	return Py_BuildValue("KNKK", (unsigned long long)totals->count, ks_py_sum(totals->sum),
			     (unsigned long long)totals->least,
			     (unsigned long long)totals->greatest);
}

static PyObject *at_rank(PyObject *self, PyObject *object)
{
	uint64_t rank;

	if (!to_unsigned(object, &rank))
		return NULL;
	return PyLong_FromUnsignedLongLong(ks_distribution_at_rank(values_of(self), rank));
}

static PyObject *count_bits(PyObject *self, PyObject *unused KS_UNUSED)
{
	KS_AUTOREF *list = PyList_New(0);
	uint64_t counts[KS_BIT_LENGTHS];

	ks_distribution_count_bits(values_of(self), counts);
	for (size_t i = 0; list && i < KS_BIT_LENGTHS; i++)
		if (!ks_py_append(list, PyLong_FromUnsignedLongLong(counts[i])))
			return NULL;
	return KS_STEAL(list);
}

static PyObject *bytes_of(const void *items, size_t size)
{
	return PyBytes_FromStringAndSize(items, (Py_ssize_t)size);
}

static PyObject *reduce(PyObject *self, PyObject *unused KS_UNUSED)
{
	const struct ks_distribution *values = values_of(self);

	return Py_BuildValue(
		"O()(NNN)", Py_TYPE(self), bytes_of(&values->totals, sizeof(values->totals)),
		bytes_of(values->exact.items, values->exact.count * sizeof(uint64_t)),
		bytes_of(values->rounded.items, values->rounded.count * sizeof(uint64_t)));
}

static bool is_consistent(const struct ks_distribution *values)
{
	for (size_t i = 0; i < values->exact.count; i++)
		if (values->exact.items[i] > values->totals.greatest)
			return false;
	return values->rounded.count <= MAX_BUCKETS;
}

static PyObject *set_state(PyObject *self, PyObject *state)
{
	KS_CLEANUP(ks_distribution_deinit) struct ks_distribution values = { 0 };
	const char *parts[3];
	Py_ssize_t sizes[3];

	if (!PyArg_Parse(state, "(y#y#y#)", &parts[0], &sizes[0], &parts[1], &sizes[1], &parts[2],
			 &sizes[2]))
		return NULL;
	values.exact.count = (size_t)sizes[1] / sizeof(uint64_t);
	values.rounded.count = (size_t)sizes[2] / sizeof(uint64_t);
	values.exact.items = malloc((size_t)sizes[1] + 1);
	values.rounded.items = malloc((size_t)sizes[2] + 1);
	if (!values.exact.items || !values.rounded.items)
		return PyErr_NoMemory();
	memcpy(&values.totals, parts[0], KS_MIN((size_t)sizes[0], sizeof(values.totals)));
	memcpy(values.exact.items, parts[1], (size_t)sizes[1]);
	memcpy(values.rounded.items, parts[2], (size_t)sizes[2]);
	if (sizes[0] != sizeof(values.totals) || !is_consistent(&values))
		return PyErr_Format(PyExc_ValueError, "this is not the state of Durations");
	ks_distribution_deinit(values_of(self));
	if (!ks_py_check(ks_distribution_update(values_of(self), &values)))
		return NULL;
	Py_RETURN_NONE;
}

static void dealloc(PyObject *self)
{
	ks_distribution_deinit(values_of(self));
	Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = {
	{ "add", (PyCFunction)(void (*)(void))add, METH_FASTCALL | METH_KEYWORDS, "Adds a value." },
	{ "extend", (PyCFunction)(void (*)(void))extend, METH_FASTCALL | METH_KEYWORDS,
	  "Adds several values." },
	{ "update", update, METH_O, "Adds all values of another Durations." },
	{ "_totals", get_totals, METH_NOARGS, NULL },
	{ "_at_rank", at_rank, METH_O, NULL },
	{ "_count_bits", count_bits, METH_NOARGS, NULL },
	{ "__reduce__", reduce, METH_NOARGS, NULL },
	{ "__setstate__", set_state, METH_O, NULL },
	{ 0 },
};

PyTypeObject ks_py_distribution_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.Distribution",
	.tp_basicsize = sizeof(struct distribution),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_new = PyType_GenericNew,
	.tp_dealloc = dealloc,
	.tp_methods = methods,
};
