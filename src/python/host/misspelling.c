#include "python/host/misspelling.h"

#include "kstrace/base/text.h"

#define MAX_EDITS 2

static bool is_near(const char *name, const struct ks_event_type *type)
{
	const char *joint = strstr(name, "__");

	/* With no system or the wrong one; a name as plain as `open` is likelier a helper's. */
	if (strcmp(name, type->name) == 0)
		return strchr(name, '_');
	if (joint && joint > name && strcmp(joint + 2, type->name) == 0)
		return true;
	/* With the system once, where the event's name begins with it too: sched__switch. */
	if (joint && strncmp(name, type->name, (size_t)(joint - name) + 1) == 0 &&
	    strcmp(joint + 2, type->name + (joint - name) + 1) == 0)
		return true;
	return strcasecmp(name, type->handler_name) == 0 ||
	       ks_text_distance(name, type->handler_name, MAX_EDITS + 1) <= MAX_EDITS;
}

static bool is_some_handler(const struct ks_catalog *catalog, const char *name)
{
	for (size_t i = 0; i < catalog->types.count; i++)
		if (strcmp(catalog->types.items[i]->handler_name, name) == 0)
			return true;
	return false;
}

void ks_warn_of_misspellings(struct ks_catalog *catalog, PyObject *globals,
			     const struct ks_event_type *type)
{
	Py_ssize_t position = 0;
	PyObject *value;
	PyObject *key;

	while (PyDict_Next(globals, &position, &key, &value)) {
		const char *name = PyUnicode_Check(key) && PyUnicode_IS_ASCII(key)
					   ? PyUnicode_AsUTF8(key)
					   : NULL;

		if (name && PyCallable_Check(value) && !PyType_Check(value) &&
		    is_near(name, type) && !is_some_handler(catalog, name))
			ks_notes_add(&catalog->notes, KS_NOTE_WARNING,
				     "%s() is not called for any event; the handler for %s is %s()",
				     name, type->full_name, type->handler_name);
	}
}
