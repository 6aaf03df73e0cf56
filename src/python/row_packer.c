#include "python/row_packer.h"

#include "python/errors.h"

/* Only while Python code runs can the database's thread get the GIL, so it must run often. */
#define REPORTED_BYTES (32 << 10)

struct row_packer {
	PyObject_HEAD
	PyObject *function;
	PyObject *on_growth;
	enum ks_db_encoding encoding;
	size_t bytes;		/* since the last report */
	struct ks_buffer spare; /* to encode into: new memory costs a page fault for each page */
	KS_VECTOR(struct ks_db_batch *) batches; /* by table number; may hold NULLs */
};

static const char *const encoding_names[] = {
	[KS_DB_FOR_SQLITE] = "sqlite",
	[KS_DB_FOR_POSTGRESQL] = "postgresql",
};

static const char *const type_names[] = {
	[KS_DB_BOOLEAN] = "boolean", [KS_DB_INTEGER] = "integer", [KS_DB_BIGINT] = "bigint",
	[KS_DB_TEXT] = "text",	     [KS_DB_BYTES] = "bytes",	  [KS_DB_ARRAY] = "array",
};

/* -1 after an exception. */
static int place_of(PyObject *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count && PyUnicode_Check(name); i++)
		if (PyUnicode_CompareWithASCIIString(name, names[i]) == 0)
			return (int)i;
	PyErr_Format(PyExc_ValueError, "a RowPacker does not know %R", name);
	return -1;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords KS_UNUSED)
{
	PyObject *function, *on_growth, *name;
	struct row_packer *self;
	int encoding;

	if (!PyArg_ParseTuple(arguments, "OOO:RowPacker", &function, &on_growth, &name))
		return NULL;
	encoding = place_of(name, encoding_names, KS_COUNT(encoding_names));
	self = encoding < 0 ? NULL : (struct row_packer *)type->tp_alloc(type, 0);
	if (!self)
		return NULL;
	self->function = Py_NewRef(function);
	self->on_growth = Py_NewRef(on_growth);
	self->encoding = (enum ks_db_encoding)encoding;
	return (PyObject *)self;
}

static int traverse(PyObject *object, visitproc visit, void *arg)
{
	Py_VISIT(((struct row_packer *)object)->function);
	Py_VISIT(((struct row_packer *)object)->on_growth);
	return 0;
}

static void dealloc(PyObject *object)
{
	struct row_packer *self = (struct row_packer *)object;

	PyObject_GC_UnTrack(object);
	Py_XDECREF(self->function);
	Py_XDECREF(self->on_growth);
	for (size_t i = 0; i < self->batches.count; i++) {
		if (self->batches.items[i])
			ks_db_batch_deinit(self->batches.items[i]);
		free(self->batches.items[i]);
	}
	free(self->batches.items);
	ks_buffer_deinit(&self->spare);
	PyObject_GC_Del(object);
}

static PyObject *call(PyObject *object, PyObject *arguments, PyObject *keywords)
{
	return PyObject_Call(((struct row_packer *)object)->function, arguments, keywords);
}

struct ks_db_batch *ks_py_packer_batch(PyObject *function, uint64_t table)
{
	const struct row_packer *self = (struct row_packer *)function;

	if (Py_TYPE(function) != &ks_py_row_packer_type || table >= self->batches.count)
		return NULL;
	return self->batches.items[table];
}

bool ks_py_packer_grew(PyObject *packer, size_t bytes)
{
	struct row_packer *self = (struct row_packer *)packer;

	self->bytes += bytes;
	if (self->bytes < REPORTED_BYTES)
		return true;
	bytes = self->bytes;
	self->bytes = 0;
	return ks_py_succeeded(PyObject_CallFunction(self->on_growth, "n", (Py_ssize_t)bytes));
}

static bool read_defaults(struct ks_db_batch *batch, PyObject *defaults)
{
	batch->has_defaults = PyList_GET_SIZE(defaults) > 0;
	for (size_t i = 0; batch->has_defaults && i < batch->width; i++) {
		PyObject *number = PyList_GetItem(defaults, (Py_ssize_t)i);

		batch->defaults[i] = number ? PyLong_AsLongLong(number) : -1;
		if (PyErr_Occurred())
			return false;
	}
	return true;
}

static PyObject *add_table(PyObject *object, PyObject *arguments)
{
	struct row_packer *self = (struct row_packer *)object;
	KS_AUTOFREE struct ks_db_batch *batch = calloc(1, sizeof(*batch));
	PyObject *types, *defaults;
	unsigned int table;

	if (!PyArg_ParseTuple(arguments, "IO!O!", &table, &PyList_Type, &types, &PyList_Type,
			      &defaults))
		return NULL;
	if (!batch || !KS_RESERVE(&self->batches, (size_t)table + 1))
		return PyErr_NoMemory();
	batch->width = (size_t)PyList_GET_SIZE(types);
	if (!batch->width || batch->width > KS_DB_BATCH_MAX_COLUMNS ||
	    ks_py_packer_batch(object, table))
		return PyErr_Format(PyExc_ValueError, "cannot pack the table %u", table);
	for (size_t i = 0; i < batch->width; i++) {
		int type = place_of(PyList_GET_ITEM(types, i), type_names, KS_COUNT(type_names));

		if (type < 0)
			return NULL;
		batch->types[i] = (enum ks_db_type)type;
	}
	if (!read_defaults(batch, defaults))
		return NULL;
	while (self->batches.count <= table)
		self->batches.items[self->batches.count++] = NULL;
	self->batches.items[table] = KS_STEAL(batch);
	Py_RETURN_NONE;
}

/* The keys as a range, which is empty unless they are consecutive. */
static PyObject *range_of_keys(const struct ks_db_batch *batch)
{
	long long first = batch->cells.items[0];
	long long end = first;

	for (size_t at = 0; at < batch->cells.count; at += batch->width) {
		if (batch->cells.items[at] != end++) {
			end = first;
			break;
		}
	}
	return PyObject_CallFunction((PyObject *)&PyRange_Type, "LL", first, end);
}

static PyObject *take_batch(const struct row_packer *self, size_t table, struct ks_buffer *rows)
{
	struct ks_db_batch *batch = self->batches.items[table];
	KS_AUTOREF *keys = range_of_keys(batch);
	KS_AUTOREF *places = keys ? PyList_New(0) : NULL;
	struct ks_db_columns columns;
	struct ks_db_batch taken;
	struct ks_error *error;

	if (!places)
		return NULL;
	taken = ks_db_batch_take(batch);
	rows->size = 0;
	Py_BEGIN_ALLOW_THREADS
	error = ks_db_batch_encode(&taken, self->encoding, &columns, rows);
	ks_db_batch_deinit(&taken);
	Py_END_ALLOW_THREADS
	if (!ks_py_check(error))
		return NULL;
	for (size_t i = 0; i < columns.count; i++)
		if (!ks_py_append(places, PyLong_FromSize_t(columns.places[i])))
			return NULL;
	return Py_BuildValue("nOy#O", (Py_ssize_t)table, places, rows->data, (Py_ssize_t)rows->size,
			     keys);
}

static PyObject *take(PyObject *object, PyObject *unused KS_UNUSED)
{
	struct row_packer *self = (struct row_packer *)object;
	KS_AUTOREF *taken = PyList_New(0);
	KS_AUTOBUFFER rows = self->spare;

	/* Another thread may call this while rows are encoded. */
	self->spare = (struct ks_buffer){ 0 };
	for (size_t i = 0; taken && i < self->batches.count; i++)
		if (self->batches.items[i] && self->batches.items[i]->cells.count &&
		    !ks_py_append(taken, take_batch(self, i, &rows)))
			return NULL;
	ks_buffer_deinit(&self->spare);
	self->spare = rows;
	rows = (struct ks_buffer){ 0 };
	return KS_STEAL(taken);
}

PyTypeObject ks_py_row_packer_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "_kstrace.RowPacker",
	.tp_basicsize = sizeof(struct row_packer),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
	.tp_new = create,
	.tp_traverse = traverse,
	.tp_dealloc = dealloc,
	.tp_call = call,
	.tp_methods = (PyMethodDef[]){ { "add_table", add_table, METH_VARARGS, NULL },
				       { "take", take, METH_NOARGS, NULL },
				       { 0 } },
};

PyObject *ks_py_offer_rows_function(PyObject *module KS_UNUSED, PyObject *is_offered)
{
	struct ks_error *error = ks_db_offer_rows_function(is_offered == Py_True);
	bool has_worked = !error;

	ks_error_destroy(error);
	return PyBool_FromLong(has_worked);
}
