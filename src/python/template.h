/*
 * Makes many dicts with the same keys. To copy a dict is far cheaper than to fill one, and most
 * values are those of the event before, so a master copy is kept up to date and copied.
 */
#pragma once

#include "python/py.h"

struct ks_template_entry {
	PyObject *key;
	PyObject *value; /* borrowed from the master */
};

/* A zeroed one is empty. */
struct ks_template {
	PyObject *master;
	struct ks_template_entry *entries;
	size_t count;
};

/* Adds a key with the value None, as entry number `count`. */
bool ks_template_add(struct ks_template *template, const char *key);
bool ks_template_add_all(struct ks_template *template, const char *const *keys, size_t count);
void ks_template_deinit(struct ks_template *template);

/* Sets an immutable value for the copies to come. Takes over `value`, which may be NULL. */
static inline bool ks_template_set(struct ks_template *template, size_t index, PyObject *value)
{
	struct ks_template_entry *entry = &template->entries[index];

	if (value == entry->value) {
		Py_DECREF(value);
		return true;
	}
	if (!ks_py_set(template->master, entry->key, value))
		return false;
	entry->value = value;
	return true;
}

static inline PyObject *ks_template_copy(const struct ks_template *template)
{
	return PyDict_Copy(template->master);
}

/* Sets a value that must not be shared, in one copy. Takes over `value`, which may be NULL. */
static inline bool ks_template_set_own(const struct ks_template *template, PyObject *copy,
				       size_t index, PyObject *value)
{
	return ks_py_set(copy, template->entries[index].key, value);
}
