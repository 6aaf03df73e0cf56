#include "python/py.h"

#include <time.h>

#include "python/host/host.h"
#include "python/host/interrupt.h"

volatile sig_atomic_t ks_interrupt_is_requested;

static PyObject *signal_module;
static PyObject *own_handler; /* while it is installed */
static bool is_deferring;
static bool has_timer;
static timer_t timer;

void ks_python_stop_handling(void)
{
	ks_interrupt_is_requested = true;
}

static void send_another_in_a_second(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGINT };

	has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
	if (has_timer)
		timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_sec = 1 }, NULL);
}

static PyObject *on_interrupt(PyObject *self KS_UNUSED, PyObject *arguments KS_UNUSED)
{
	if (ks_interrupt_is_requested && is_deferring) {
		PyErr_SetNone(PyExc_KeyboardInterrupt);
		return NULL;
	}
	if (is_deferring)
		send_another_in_a_second();
	ks_interrupt_is_requested = true;
	Py_RETURN_NONE;
}

/* Replaces the handler of SIGINT if it is `expected`. */
static bool replace_handler(PyObject *expected, PyObject *handler)
{
	KS_AUTOREF *installed = PyObject_CallMethod(signal_module, "getsignal", "i", SIGINT);

	return installed &&
	       (installed != expected || ks_py_succeeded(PyObject_CallMethod(
						 signal_module, "signal", "iO", SIGINT, handler)));
}

bool ks_interrupt_defer(void)
{
	static PyMethodDef definition = { "on_interrupt", on_interrupt, METH_VARARGS, NULL };
	KS_AUTOREF *usual = NULL;

	is_deferring = true;
	return (signal_module = PyImport_ImportModule("_signal")) &&
	       (usual = PyObject_GetAttrString(signal_module, "default_int_handler")) &&
	       (own_handler = PyCFunction_New(&definition, NULL)) &&
	       replace_handler(usual, own_handler);
}

void ks_interrupt_restore(void)
{
	KS_AUTOREF *usual = NULL;
	PyObject *type;
	PyObject *value;
	PyObject *traceback;

	is_deferring = false;
	if (has_timer)
		timer_delete(timer);
	if (!own_handler)
		return;
	PyErr_Fetch(&type, &value, &traceback);
	if (PyErr_CheckSignals() == 0 &&
	    (usual = PyObject_GetAttrString(signal_module, "default_int_handler")))
		replace_handler(own_handler, usual);
	Py_CLEAR(own_handler);
	Py_CLEAR(signal_module);
	PyErr_Restore(type, value, traceback);
}
