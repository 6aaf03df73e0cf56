#include "python/progress.h"

static void (*show_on_line)(const char *text);

void ks_py_set_progress_line(void (*show)(const char *text))
{
	show_on_line = show;
}

PyObject *ks_py_show_progress(PyObject *module KS_UNUSED, PyObject *arguments)
{
	const char *text;

	if (!PyArg_ParseTuple(arguments, "s:show_progress", &text))
		return NULL;
	if (show_on_line)
		show_on_line(text);
	Py_RETURN_NONE;
}
