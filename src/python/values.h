/*
 * Field values as Python objects. A trace repeats its numbers and names, so immutable objects are
 * kept and handed out again.
 */
#pragma once

#include "python/py.h"

#include "kstrace/base/vector.h"
#include "kstrace/model/record.h"

#define KS_CACHED_NUMBER_BITS 12
#define KS_CACHED_TEXT_BITS 10
#define KS_CACHED_TEXT_SIZE 16

struct ks_cached_number {
	uint64_t value;
	PyObject *object;
};

struct ks_cached_text {
	uint64_t words[KS_CACHED_TEXT_SIZE / 8];
	PyObject *object;
};

/* A zeroed one is ready for use. */
struct ks_values {
	bool as_perf;							/* --perf-values */
	struct ks_cached_number numbers[2][1 << KS_CACHED_NUMBER_BITS]; /* by "is negative" */
	struct ks_cached_text texts[1 << KS_CACHED_TEXT_BITS];
	KS_VECTOR(PyObject *) names; /* by ks_name's index; may hold NULLs */
};

void ks_values_deinit(struct ks_values *values);

PyObject *ks_values_new_number(struct ks_cached_number *slot, uint64_t value, bool is_negative);

static inline PyObject *ks_values_number(struct ks_values *values, uint64_t value, bool is_signed)
{
	bool is_negative = is_signed && (int64_t)value < 0;
	struct ks_cached_number *slot =
		&values->numbers[is_negative]
				[value * 0x9e3779b97f4a7c15ULL >> (64 - KS_CACHED_NUMBER_BITS)];

	if (slot->value == value && slot->object)
		return Py_NewRef(slot->object);
	return ks_values_new_number(slot, value, is_negative);
}

static inline PyObject *ks_values_signed(struct ks_values *values, int64_t value)
{
	return ks_values_number(values, (uint64_t)value, true);
}

static inline PyObject *ks_values_unsigned(struct ks_values *values, uint64_t value)
{
	return ks_values_number(values, value, false);
}

/* Whether the script gets this integer field with its sign. */
static inline bool ks_values_keeps_sign(const struct ks_values *values,
					const struct ks_field *field)
{
	return field->is_signed && (!values->as_perf || field->size == 8);
}

PyObject *ks_values_new_name(struct ks_values *values, const struct ks_name *name);

static inline PyObject *ks_values_name(struct ks_values *values, const struct ks_name *name)
{
	if (name->index < values->names.count && values->names.items[name->index])
		return Py_NewRef(values->names.items[name->index]);
	return ks_values_new_name(values, name);
}

/* Puts an array field's elements into `list`, which has that many places, filled or not. */
bool ks_values_fill_list(struct ks_values *values, const struct ks_field *field,
			 struct ks_bytes bytes, PyObject *list);

PyObject *ks_values_sequence(struct ks_values *values, const struct ks_field *field,
			     const struct ks_record *record);

static inline __attribute__((always_inline)) PyObject *
ks_values_field(struct ks_values *values, const struct ks_field *field,
		const struct ks_record *record)
{
	uint64_t value;

	if (field->kind != KS_FIELD_INTEGER)
		return ks_values_sequence(values, field, record);
	value = ks_load(record->payload + field->offset, field->size, field->swap);
	if (ks_values_keeps_sign(values, field))
		return ks_values_signed(values, ks_sign_extend(value, field->size));
	return ks_values_unsigned(values, value);
}

/*
 * As ks_values_field(), for a caller that still holds the field's last value, `previous`, in
 * `holders` places. If that is a list which nobody else holds, it serves again.
 */
static inline __attribute__((always_inline)) PyObject *
ks_values_field_again(struct ks_values *values, const struct ks_field *field,
		      const struct ks_record *record, PyObject *previous, Py_ssize_t holders)
{
	struct ks_bytes bytes;

	if (field->kind != KS_FIELD_ARRAY || !PyList_CheckExact(previous) ||
	    Py_REFCNT(previous) != holders)
		return ks_values_field(values, field, record);
	bytes = ks_field_bytes(field, record->payload, record->size);
	if ((size_t)PyList_GET_SIZE(previous) * field->element_size != bytes.size)
		return ks_values_sequence(values, field, record);
	return ks_values_fill_list(values, field, bytes, previous) ? Py_NewRef(previous) : NULL;
}

static inline PyObject *ks_py_lost_count(const struct ks_gap *gap)
{
	return gap->count == KS_UNKNOWN_COUNT ? Py_NewRef(Py_None)
					      : PyLong_FromLongLong(gap->count);
}
