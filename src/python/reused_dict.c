#include "python/reused_dict.h"

/* A value is held by the dict and by `values`. Dicts and lists have no weak references. */
#define OWN_REFERENCES_TO_VALUE 2

void ks_reused_dict_deinit(struct ks_reused_dict *reused)
{
	for (size_t i = 0; i < reused->count; i++) {
		Py_DECREF(reused->keys[i]);
		Py_DECREF(reused->values[i]);
	}
	Py_XDECREF(reused->dict);
}

/* It changes with the content. 0 where CPython no longer keeps one. */
static uint64_t version_of(KS_UNUSED PyObject *dict)
{
#if PY_VERSION_HEX < 0x030c0000
	return ((PyDictObject *)dict)->ma_version_tag;
#else
	return 0;
#endif
}

static bool is_unchanged(const struct ks_reused_dict *reused)
{
	Py_ssize_t position = 0;
	PyObject *value;
	PyObject *key;

	if (reused->version && reused->version == version_of(reused->dict))
		return true;
	if ((size_t)PyDict_GET_SIZE(reused->dict) != reused->count)
		return false;
	for (size_t i = 0; PyDict_Next(reused->dict, &position, &key, &value); i++)
		if (key != reused->keys[i] || value != reused->values[i])
			return false;
	return true;
}

static PyObject *rebuild(const struct ks_reused_dict *reused)
{
	KS_AUTOREF *dict = PyDict_New();

	for (size_t i = 0; dict && i < reused->count; i++)
		if (PyDict_SetItem(dict, reused->keys[i], reused->values[i]) < 0)
			return NULL;
	return KS_STEAL(dict);
}

bool ks_reused_dict_begin(struct ks_reused_dict *reused, bool is_nested)
{
	PyObject *fresh;

	reused->next = 0;
	if (!reused->dict || !is_unchanged(reused))
		fresh = rebuild(reused);
	else if (Py_REFCNT(reused->dict) > 1 + (is_nested ? OWN_REFERENCES_TO_VALUE : 0))
		fresh = PyDict_Copy(reused->dict);
	else
		return true;
	if (!fresh)
		return false;
	reused->version = 0;
	Py_XSETREF(reused->dict, fresh);
	return true;
}

bool ks_reused_dict_put(struct ks_reused_dict *reused, const char *key, uint64_t tag,
			PyObject *value)
{
	size_t index = reused->next++;
	KS_AUTOREF *taken = value;

	if (!taken)
		return false;
	if (index == reused->count) {
		if (!(reused->keys[index] = PyUnicode_InternFromString(key)))
			return false;
		reused->values[reused->count++] = Py_NewRef(Py_None);
	} else if (taken == reused->values[index]) {
		reused->tags[index] = tag;
		return true;
	}
	if (PyDict_SetItem(reused->dict, reused->keys[index], taken) < 0)
		return false;
	reused->tags[index] = tag;
	Py_SETREF(reused->values[index], KS_STEAL(taken));
	return true;
}

bool ks_reused_dict_put_list(struct ks_reused_dict *reused, const char *key, PyObject *item)
{
	PyObject *list = reused->next < reused->count ? reused->values[reused->next] : Py_None;
	Py_ssize_t size = item ? 1 : 0;

	if (ks_reused_dict_pass_if(reused, PyList_CheckExact(list) &&
						   Py_REFCNT(list) == OWN_REFERENCES_TO_VALUE &&
						   PyList_GET_SIZE(list) == size &&
						   (!item || PyList_GET_ITEM(list, 0) == item)))
		return true;
	list = PyList_New(size);
	if (list && item)
		PyList_SET_ITEM(list, 0, Py_NewRef(item));
	return ks_reused_dict_put(reused, key, 0, list);
}

PyObject *ks_reused_dict_finish(struct ks_reused_dict *reused)
{
	reused->version = version_of(reused->dict);
	return Py_NewRef(reused->dict);
}
