#include "python/live.h"

#include "kstrace/stream/live_trace.h"
#include "python/errors.h"
#include "python/string_array.h"
#include "python/trace.h"
#include "python/trace_type.h"

static PyObject *open_selected(struct ks_condition *conditions, size_t count,
			       const struct ks_live_options *options)
{
	struct ks_trace_options selection = { .conditions = conditions,
					      .max_stack = KS_DEFAULT_MAX_STACK };
	struct ks_trace *trace = NULL;
	struct ks_error *error;

	for (size_t i = 0; i < count; i++)
		if (conditions[i].text)
			conditions[selection.condition_count++] = conditions[i];
	Py_BEGIN_ALLOW_THREADS
	error = ks_live_open(&selection, options, &trace);
	Py_END_ALLOW_THREADS
	return error ? ks_py_raise(error) : (PyObject *)ks_py_trace_create(trace, true);
}

static PyObject *open_live(PyObject *module KS_UNUSED, PyObject *arguments)
{
	struct ks_condition conditions[] = { { .criterion = KS_BY_EVENT },
					     { .criterion = KS_BY_CPU },
					     { .criterion = KS_BY_PID },
					     { .criterion = KS_BY_EXPRESSION } };
	KS_AUTOFREE const char **command = NULL;
	unsigned long long buffer_kb;
	unsigned long long duration;
	PyObject *words;
	int traces_self;
	int traces_all;
	int has_stacks;

	if (!PyArg_ParseTuple(arguments, "zzzzO!KKppp:open_live", &conditions[0].text,
			      &conditions[1].text, &conditions[2].text, &conditions[3].text,
			      &PyTuple_Type, &words, &duration, &buffer_kb, &traces_all,
			      &traces_self, &has_stacks))
		return NULL;
	if (!(command = ks_py_string_array(words, "y")))
		return NULL;
	return open_selected(conditions, KS_COUNT(conditions),
			     &(struct ks_live_options){ .command = *command ? command : NULL,
							.traces_all = traces_all,
							.traces_self = traces_self,
							.has_stacks = has_stacks,
							.duration = duration,
							.buffer_kb = buffer_kb });
}

static struct ks_live *live_of(PyObject *trace)
{
	struct ks_live *live = PyObject_TypeCheck(trace, &ks_py_trace_type)
				       ? ks_live_of(((struct ks_py_trace *)trace)->trace)
				       : NULL;

	if (!live)
		PyErr_SetString(PyExc_TypeError, "expected a live trace");
	return live;
}

static PyObject *wait_for_start(PyObject *module KS_UNUSED, PyObject *trace)
{
	struct ks_live *live = live_of(trace);

	if (!live)
		return NULL;
	Py_BEGIN_ALLOW_THREADS
	ks_live_wait_for_start(live);
	Py_END_ALLOW_THREADS
	return PyUnicode_DecodeFSDefault(ks_live_directory(live));
}

static PyObject *apply(void (*action)(struct ks_live *), PyObject *trace)
{
	struct ks_live *live = live_of(trace);

	if (!live)
		return NULL;
	action(live);
	Py_RETURN_NONE;
}

static PyObject *stop(PyObject *module KS_UNUSED, PyObject *trace)
{
	return apply(ks_live_stop, trace);
}

static PyObject *abandon(PyObject *module KS_UNUSED, PyObject *trace)
{
	return apply(ks_live_abandon, trace);
}

bool ks_py_add_live_functions(PyObject *module)
{
	static PyMethodDef functions[] = {
		{ "open_live", open_live, METH_VARARGS, NULL },
		{ "wait_for_live", wait_for_start, METH_O, NULL },
		{ "stop_live", stop, METH_O, NULL },
		{ "abandon_live", abandon, METH_O, NULL },
		{ 0 },
	};

	return PyModule_AddFunctions(module, functions) == 0;
}
