#include "python/values.h"

void ks_values_deinit(struct ks_values *values)
{
	for (size_t sign = 0; sign < KS_COUNT(values->numbers); sign++)
		for (size_t i = 0; i < KS_COUNT(values->numbers[sign]); i++)
			Py_XDECREF(values->numbers[sign][i].object);
	for (size_t i = 0; i < KS_COUNT(values->texts); i++)
		Py_XDECREF(values->texts[i].object);
	for (size_t i = 0; i < values->names.count; i++)
		Py_XDECREF(values->names.items[i]);
	free(values->names.items);
}

PyObject *ks_values_new_number(struct ks_cached_number *slot, uint64_t value, bool is_negative)
{
	PyObject *number = is_negative ? PyLong_FromLongLong((int64_t)value)
				       : PyLong_FromUnsignedLongLong(value);

	if (!number)
		return NULL;
	slot->value = value;
	Py_XSETREF(slot->object, Py_NewRef(number));
	return number;
}

PyObject *ks_values_new_name(struct ks_values *values, const struct ks_name *name)
{
	PyObject *text;

	if (!KS_RESERVE(&values->names, (size_t)name->index + 1))
		return PyErr_NoMemory();
	while (values->names.count <= name->index)
		values->names.items[values->names.count++] = NULL;
	text = ks_py_text(name->text, name->size);
	if (text)
		values->names.items[name->index] = Py_NewRef(text);
	return text;
}

static PyObject *text_value(struct ks_values *values, struct ks_bytes bytes)
{
	struct ks_cached_text key = { 0 };
	struct ks_cached_text *slot;

	/* A task's name is looked up with what stands behind its NUL, which saves finding that. */
	if (bytes.size == KS_CACHED_TEXT_SIZE) {
		memcpy(key.words, bytes.data, KS_CACHED_TEXT_SIZE);
	} else {
		bytes.size = strnlen((const char *)bytes.data, bytes.size);
		if (bytes.size > KS_CACHED_TEXT_SIZE)
			return ks_py_text(bytes.data, bytes.size);
		memcpy(key.words, bytes.data, bytes.size);
	}
	slot = &values->texts[(key.words[0] * 0x9e3779b97f4a7c15ULL +
			       key.words[1] * 0xc2b2ae3d27d4eb4fULL) >>
			      (64 - KS_CACHED_TEXT_BITS)];
	if (!slot->object || memcmp(slot->words, key.words, sizeof(key.words)) != 0) {
		key.object = ks_py_text(bytes.data, strnlen((const char *)bytes.data, bytes.size));
		if (!key.object)
			return NULL;
		Py_XDECREF(slot->object);
		*slot = key;
	}
	return Py_NewRef(slot->object);
}

bool ks_values_fill_list(struct ks_values *values, const struct ks_field *field,
			 struct ks_bytes bytes, PyObject *list)
{
	PyObject **item = ((PyListObject *)list)->ob_item;

	for (size_t at = 0; at < bytes.size; at += field->element_size, item++) {
		PyObject *number = ks_values_number(
			values, ks_field_element(field, bytes.data + at), field->is_signed);

		if (!number)
			return false;
		Py_XSETREF(*item, number);
	}
	return true;
}

static PyObject *array_value(struct ks_values *values, const struct ks_field *field,
			     struct ks_bytes bytes)
{
	KS_AUTOREF *list = PyList_New((Py_ssize_t)(bytes.size / field->element_size));

	return list && ks_values_fill_list(values, field, bytes, list) ? KS_STEAL(list) : NULL;
}

PyObject *ks_values_sequence(struct ks_values *values, const struct ks_field *field,
			     const struct ks_record *record)
{
	struct ks_bytes bytes = ks_field_bytes(field, record->payload, record->size);

	if (field->kind == KS_FIELD_TEXT)
		return text_value(values, bytes);
	if (field->kind == KS_FIELD_ARRAY && !values->as_perf)
		return array_value(values, field, bytes);
	return PyByteArray_FromStringAndSize((const char *)bytes.data, (Py_ssize_t)bytes.size);
}
