#include "python/template.h"

bool ks_template_add(struct ks_template *template, const char *key)
{
	struct ks_template_entry *entries =
		reallocarray(template->entries, template->count + 1, sizeof(*entries));
	KS_AUTOREF *name = NULL;

	if (!entries)
		return ks_py_no_memory();
	template->entries = entries;
	if ((!template->master && !(template->master = PyDict_New())) ||
	    !(name = ks_py_string(key)))
		return false;
	PyUnicode_InternInPlace(&name);
	/* An entry whose key is taken gets another, or the two would undo each other's values. */
	while (name && PyDict_Contains(template->master, name) > 0)
		Py_SETREF(name, PyUnicode_FromFormat("%U_", name));
	if (!name || PyDict_SetItem(template->master, name, Py_None) < 0)
		return false;
	entries[template->count++] = (struct ks_template_entry){ KS_STEAL(name), Py_None };
	return true;
}

bool ks_template_add_all(struct ks_template *template, const char *const *keys, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!ks_template_add(template, keys[i]))
			return false;
	return true;
}

void ks_template_deinit(struct ks_template *template)
{
	for (size_t i = 0; i < template->count; i++)
		Py_DECREF(template->entries[i].key);
	Py_XDECREF(template->master);
	free(template->entries);
	*template = (struct ks_template){ 0 };
}
