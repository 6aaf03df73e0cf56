#include "python/module.h"

#include "kstrace/print/errnos.h"
#include "kstrace/print/syscalls.h"
#include "python/aggregator.h"
#include "python/column.h"
#include "python/database.h"
#include "python/distribution.h"
#include "python/errors.h"
#include "python/event.h"
#include "python/group.h"
#include "python/live.h"
#include "python/named.h"
#include "python/output.h"
#include "python/pass.h"
#include "python/perf_sample.h"
#include "python/progress.h"
#include "python/row_packer.h"
#include "python/time_span.h"
#include "python/sql_namer.h"
#include "python/table_labels.h"
#include "python/stacks.h"
#include "python/trace_type.h"

static struct ks_py_trace *current_trace;

void ks_py_set_current_trace(struct ks_py_trace *trace)
{
	current_trace = trace;
}

static PyObject *current(PyObject *module KS_UNUSED, PyObject *unused KS_UNUSED)
{
	return Py_NewRef(current_trace ? (PyObject *)current_trace : Py_None);
}

static PyObject *syscall_name(PyObject *module KS_UNUSED, PyObject *arguments)
{
	const char *architecture = NULL;
	KS_AUTOFREE char *name = NULL;
	long long number;
	PyObject *object;
	int overflow;

	if (!PyArg_ParseTuple(arguments, "O|z:syscall_name", &object, &architecture))
		return NULL;
	number = PyLong_AsLongLongAndOverflow(object, &overflow);
	if (number == -1 && PyErr_Occurred())
		return NULL;
	if (!architecture && current_trace)
		architecture = current_trace->trace->catalog.inputs.items[0]->architecture;
	name = ks_syscall_name(architecture, number);
	return ks_py_string(name);
}

static PyObject *syscall_number(PyObject *module KS_UNUSED, PyObject *arguments)
{
	const char *architecture;
	const char *name;

	if (!PyArg_ParseTuple(arguments, "ss:syscall_number", &name, &architecture))
		return NULL;
	return PyLong_FromLongLong(ks_syscall_number(architecture, name));
}

static PyObject *errno_name(PyObject *module KS_UNUSED, PyObject *arguments)
{
	const char *architecture;
	long long number;

	if (!PyArg_ParseTuple(arguments, "Lz:errno_name", &number, &architecture))
		return NULL;
	return ks_py_string(ks_errno_name(architecture, number));
}

static PyMethodDef functions[] = {
	{ "errno_name", errno_name, METH_VARARGS, NULL },
	{ "syscall_number", syscall_number, METH_VARARGS, NULL },
	{ "offer_rows_function", ks_py_offer_rows_function, METH_O, NULL },
	{ "show_progress", ks_py_show_progress, METH_VARARGS, NULL },
	{ "open", ks_py_trace_open, METH_VARARGS, NULL },
	{ "percent_spans", ks_py_percent_spans, METH_VARARGS, NULL },
	{ "export_arrow", ks_py_export_arrow, METH_O, NULL },
	{ "current", current, METH_NOARGS, "The trace that the running script reads, or None." },
	{ "syscall_name", syscall_name, METH_VARARGS,
	  "syscall_name(number, architecture=None): the name, or None. The architecture is the "
	  "current trace's unless given." },
	{ 0 },
};

static struct PyModuleDef definition = {
	.m_base = PyModuleDef_HEAD_INIT,
	.m_name = "_kstrace",
	.m_doc = "The C core of the kstrace package.",
	.m_size = -1,
	.m_methods = functions,
};

PyMODINIT_FUNC PyInit__kstrace(void)
{
	KS_AUTOREF *module = PyModule_Create(&definition);

	ks_py_trace_class = &ks_py_trace_type;
	if (!module || PyModule_AddStringConstant(module, "VERSION", KS_VERSION) < 0 ||
	    PyModule_AddType(module, &ks_py_trace_type) < 0 ||
	    PyModule_AddType(module, &ks_py_event_type) < 0 ||
	    PyModule_AddType(module, &ks_py_column_type) < 0 ||
	    PyModule_AddType(module, &ks_py_sql_namer_type) < 0 ||
	    PyModule_AddType(module, &ks_py_row_packer_type) < 0 ||
	    PyModule_AddType(module, &ks_py_table_labels_type) < 0 ||
	    PyModule_AddType(module, &ks_py_aggregator_type) < 0 ||
	    PyModule_AddType(module, &ks_py_group_type) < 0 ||
	    PyType_Ready(&ks_py_groups_type) < 0 ||
	    PyModule_AddType(module, &ks_py_distribution_type) < 0 ||
	    PyModule_AddType(module, &ks_py_output_type) < 0 ||
	    PyModule_AddType(module, &ks_py_named_type) < 0 ||
	    PyModule_AddIntConstant(module, "EVENT_OVERFLOW", KS_EVENT_OVERFLOW) < 0 ||
	    !ks_py_add_exceptions(module) || !ks_py_add_pass_type(module) ||
	    !ks_py_add_database_type(module) || !ks_py_add_stacks_type(module) ||
	    !ks_py_add_live_functions(module) || !ks_py_add_perf_sample_types(module))
		return NULL;
	return KS_STEAL(module);
}
