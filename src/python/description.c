#include "python/description.h"

#include "kstrace/model/facts.h"

static PyStructSequence_Field field_members[] = {
	{ "name", NULL },
	{ "type", "The C type, as the kernel's format has it." },
	{ "offset", "In bytes, within the record." },
	{ "size", "In bytes, within the record." },
	{ "signed", NULL },
	{ "length", "None for a scalar, 0 for an array whose length varies." },
	{ "kind", "'integer', 'text', 'bytes' or 'array'." },
	{ "element_size", "In bytes; an integer's own size." },
	{ 0 },
};

static PyTypeObject *field_type;

bool ks_py_add_field_type(PyObject *module)
{
	PyStructSequence_Desc description = { "kstrace.Field", "A field of an event.",
					      field_members, KS_COUNT(field_members) - 1 };

	if (!field_type)
		field_type = PyStructSequence_NewType(&description);
	return field_type && PyObject_SetAttrString(module, "Field", (PyObject *)field_type) == 0;
}

static PyObject *describe_field(const struct ks_field *field)
{
	static const char *const kinds[] = { [KS_FIELD_INTEGER] = "integer",
					     [KS_FIELD_TEXT] = "text",
					     [KS_FIELD_BYTES] = "bytes",
					     [KS_FIELD_ARRAY] = "array" };
	uint32_t length = field->place == KS_PLACE_FIXED ? field->size / field->element_size : 0;

	return PyObject_CallFunction((PyObject *)field_type, "((NNIINNsI))",
				     ks_py_string(field->name), ks_py_string(field->c_type),
				     field->offset, field->size, PyBool_FromLong(field->is_signed),
				     field->kind == KS_FIELD_INTEGER ? Py_NewRef(Py_None)
								     : PyLong_FromLong(length),
				     kinds[field->kind], field->element_size);
}

PyObject *ks_py_fields(const struct ks_event_type *type)
{
	KS_AUTOREF *list = PyList_New(0);

	for (size_t i = 0; list && i < type->field_count; i++)
		if (!ks_py_append(list, describe_field(&type->fields[i])))
			return NULL;
	return KS_STEAL(list);
}

static PyObject *fact_value(const struct ks_fact *fact)
{
	switch (fact->kind) {
	case KS_FACT_TEXT:
		return ks_py_string(fact->text);
	case KS_FACT_NUMBER:
		return PyLong_FromLongLong(fact->number);
	case KS_FACT_TRUTH:
		return PyBool_FromLong(fact->number != 0);
	default:
		return Py_NewRef(Py_None);
	}
}

static PyObject *describe_input(const struct ks_catalog *catalog, const struct ks_input *input)
{
	struct ks_facts facts = ks_input_facts(input);
	KS_AUTOREF *instances = PyList_New(0);
	KS_AUTOREF *dict = instances ? PyDict_New() : NULL;

	for (size_t i = 0; dict && i < KS_FACT_COUNT; i++)
		if (!ks_py_set_named(dict, facts.items[i].key, fact_value(&facts.items[i])))
			return NULL;
	for (size_t i = 0; dict && i < catalog->instances.count; i++) {
		const struct ks_instance *instance = catalog->instances.items[i];

		if (instance->input == input &&
		    !ks_py_append(instances, ks_py_string(instance->name)))
			return NULL;
	}
	return dict && ks_py_set_named(dict, "instances", KS_STEAL(instances)) ? KS_STEAL(dict)
									       : NULL;
}

PyObject *ks_py_header(const struct ks_catalog *catalog)
{
	KS_AUTOREF *inputs = PyList_New(0);
	KS_AUTOREF *header = inputs ? describe_input(catalog, catalog->inputs.items[0]) : NULL;

	for (size_t i = 0; header && i < catalog->inputs.count; i++)
		if (!ks_py_append(inputs, describe_input(catalog, catalog->inputs.items[i])))
			return NULL;
	return header && ks_py_set_named(header, "inputs", KS_STEAL(inputs)) ? KS_STEAL(header)
									     : NULL;
}
