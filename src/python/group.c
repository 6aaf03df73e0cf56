#include "python/group.h"

#include "python/distribution.h"
#include "python/errors.h"

struct group {
	PyObject_HEAD
	struct ks_group *group;
	const struct ks_py_group_layout *layout;
	PyObject *owner;
	PyObject *key;
	PyObject *total;     /* NULL unless a script has set it */
	PyObject *durations; /* NULL until it is asked for */
};

struct groups {
	PyObject_HEAD
	struct ks_group_reader *reader;
	const struct ks_py_group_layout *layout;
	PyObject *owner;
};

static PyObject *cell_object(struct ks_cell cell)
{
	if (cell.kind == KS_CELL_TEXT)
		return ks_py_text(cell.text->text, cell.text->size);
	return cell.kind == KS_CELL_NEGATIVE ? PyLong_FromLongLong((int64_t)cell.number)
					     : PyLong_FromUnsignedLongLong(cell.number);
}

static PyObject *key_tuple(const struct ks_cell *cells, size_t count)
{
	KS_AUTOREF *tuple = PyTuple_New((Py_ssize_t)count);

	for (size_t i = 0; tuple && i < count; i++) {
		PyObject *item = cell_object(cells[i]);

		if (!item)
			return NULL;
		PyTuple_SET_ITEM(tuple, (Py_ssize_t)i, item);
	}
	return KS_STEAL(tuple);
}

static PyObject *get_key(struct group *self, void *unused KS_UNUSED)
{
	return Py_NewRef(self->key);
}

static PyObject *get_number(struct group *self, void *offset)
{
	return PyLong_FromUnsignedLongLong(
		ks_load64((const char *)self->group + *(const size_t *)offset, false));
}

static PyObject *get_total(struct group *self, void *unused KS_UNUSED)
{
	return self->total ? Py_NewRef(self->total) : ks_py_sum(self->group->values.totals.sum);
}

static int set_total(struct group *self, PyObject *total, void *unused KS_UNUSED)
{
	Py_XINCREF(total);
	Py_XSETREF(self->total, total);
	return 0;
}

static PyObject *get_durations(struct group *self, void *unused KS_UNUSED)
{
	if (!self->layout->durations_type)
		return ks_py_raise(ks_error_usage(
			"this aggregation has no value, or was made with percentiles=False"));
	if (!self->durations)
		self->durations =
			ks_py_distribution(self->layout->durations_type, &self->group->values);
	Py_XINCREF(self->durations);
	return self->durations;
}

static PyObject *get_sums(struct group *self, void *unused KS_UNUSED)
{
	PyObject *names = self->layout->sum_names;
	KS_AUTOREF *sums = PyDict_New();

	for (Py_ssize_t i = 0; sums && i < PyTuple_GET_SIZE(names); i++)
		if (!ks_py_set(sums, PyTuple_GET_ITEM(names, i), ks_py_sum(self->group->sums[i])))
			return NULL;
	return KS_STEAL(sums);
}

static PyObject *event_dict(PyObject *names, const struct ks_kept_event *event)
{
	KS_AUTOREF *columns = PyDict_New();

	for (Py_ssize_t i = 0; columns && i < PyTuple_GET_SIZE(names); i++)
		if (!ks_py_set(columns, PyTuple_GET_ITEM(names, i), cell_object(event->cells[i])))
			return NULL;
	return KS_STEAL(columns);
}

static PyObject *get_worst(struct group *self, void *unused KS_UNUSED)
{
	KS_AUTOREF *list = PyList_New(0);

	for (size_t i = 0; list && i < self->group->worst.count; i++)
		if (!ks_py_append(list, event_dict(self->layout->kept_names,
						   self->group->worst.items[i])))
			return NULL;
	return KS_STEAL(list);
}

static PyObject *describe(PyObject *object)
{
	struct group *self = (struct group *)object;
	KS_AUTOREF *total = get_total(self, NULL);

	return total ? PyUnicode_FromFormat("<kstrace.Group %R: count %llu, total %S>", self->key,
					    (unsigned long long)self->group->values.totals.count,
					    total)
		     : NULL;
}

static void dealloc_group(PyObject *object)
{
	struct group *self = (struct group *)object;

	ks_group_destroy(self->group);
	Py_XDECREF(self->key);
	Py_XDECREF(self->total);
	Py_XDECREF(self->durations);
	Py_DECREF(self->owner);
	PyObject_Free(object);
}

#define NUMBER(member)                             \
	(getter) get_number, NULL, NULL, &(size_t) \
	{                                          \
		offsetof(struct ks_group, member)  \
	}

static PyGetSetDef attributes[] = {
	{ "key", (getter)get_key, NULL, "The values of the columns `by`.", NULL },
	{ "first", NUMBER(first_position) },
	{ "last", NUMBER(last_position) },
	{ "count", NUMBER(values.totals.count) },
	{ "min", NUMBER(values.totals.least) },
	{ "max", NUMBER(values.totals.greatest) },
	{ "total", (getter)get_total, (setter)set_total, NULL, NULL },
	{ "durations", (getter)get_durations, NULL, "The values, for percentiles and histograms.",
	  NULL },
	{ "sums", (getter)get_sums, NULL, NULL, NULL },
	{ "worst", (getter)get_worst, NULL,
	  "The kept columns of the events with the largest values, largest first.", NULL },
	{ 0 },
};

PyTypeObject ks_py_group_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "kstrace.Group",
	.tp_doc = "The events of an Aggregation that have the same `key`.",
	.tp_basicsize = sizeof(struct group),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = dealloc_group,
	.tp_repr = describe,
	.tp_getset = attributes,
};

static PyObject *next_group(PyObject *iterator)
{
	struct groups *self = (struct groups *)iterator;
	KS_AUTOREF *object = NULL;
	struct ks_group *next;
	struct group *group;

	if (!ks_py_check(ks_group_reader_next(self->reader, &next)) || !next)
		return NULL;
	if (!(group = PyObject_New(struct group, &ks_py_group_type))) {
		ks_group_destroy(next);
		return NULL;
	}
	object = (PyObject *)group;
	group->group = next;
	group->layout = self->layout;
	group->owner = Py_NewRef(self->owner);
	group->total = group->durations = NULL;
	group->key = key_tuple(next->key, self->layout->key_count);
	return group->key ? KS_STEAL(object) : NULL;
}

static void dealloc_groups(PyObject *object)
{
	struct groups *self = (struct groups *)object;

	ks_group_reader_destroy(self->reader);
	Py_DECREF(self->owner);
	PyObject_Free(object);
}

PyTypeObject ks_py_groups_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.Groups",
	.tp_basicsize = sizeof(struct groups),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = dealloc_groups,
	.tp_iter = PyObject_SelfIter,
	.tp_iternext = next_group,
};

PyObject *ks_py_groups(struct ks_group_reader *reader, const struct ks_py_group_layout *layout,
		       PyObject *owner)
{
	struct groups *self = PyObject_New(struct groups, &ks_py_groups_type);

	if (!self) {
		ks_group_reader_destroy(reader);
		return NULL;
	}
	self->reader = reader;
	self->layout = layout;
	self->owner = Py_NewRef(owner);
	return (PyObject *)self;
}
