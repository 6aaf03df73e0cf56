#include "python/py.h"

#include "python/host/shared_terminal.h"
#include "python/progress.h"

static const struct ks_python_progress *listener;

static PyObject *announce_and_write(PyObject *file, PyObject *data)
{
	int fd = PyObject_AsFileDescriptor(file);
	Py_buffer text;

	if (fd < 0 || PyObject_GetBuffer(data, &text, PyBUF_SIMPLE) < 0)
		return NULL;
	listener->before_write(fd, (struct ks_bytes){ text.buf, (size_t)text.len });
	PyBuffer_Release(&text);
	return PyObject_CallMethod((PyObject *)Py_TYPE(file), "write", "OO", file, data);
}

/* The hook is on the file below the buffers, so it costs nothing for each print(). */
static bool hook(PyObject *stream)
{
	static PyMethodDef method = { "write", announce_and_write, METH_O, NULL };
	KS_AUTOREF *file = PyObject_GetAttrString(stream, "buffer");
	KS_AUTOREF *write = NULL;

	if (file && PyObject_HasAttrString(file, "raw"))
		Py_SETREF(file, PyObject_GetAttrString(file, "raw"));
	write = file ? PyCFunction_New(&method, file) : NULL;
	return write && PyObject_SetAttrString(file, "write", write) == 0;
}

bool ks_share_terminal(const struct ks_python_progress *progress)
{
	listener = progress;
	if (!progress)
		return true;
	ks_py_set_progress_line(progress->show);
	return hook(PySys_GetObject("stdout")) && hook(PySys_GetObject("stderr"));
}
