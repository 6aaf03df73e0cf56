#include "python/host/interpreter.h"

#include "kstrace/base/buffer.h"
#include "python/host/context.h"
#include "python/host/outcome.h"
#include "python/host/reused_number.h"
#include "python/module.h"
#include "python/trace_type.h"

#define PERF_MODULES "scripts/python/Perf-Trace-Util/lib/Perf/Trace"
#define PERF_ALIAS "python/kstrace/perf/alias" /* for `import perf` */

const char *ks_python_version(void)
{
	return PY_VERSION;
}

static struct ks_error *initialize(const char *program, const struct ks_python_request *request)
{
	KS_AUTOFREE const char **argv = calloc(request->argument_count + 1, sizeof(*argv));
	PyStatus status;
	PyConfig config;

	KS_TRY_ALLOC(argv && PyImport_AppendInittab("_kstrace", PyInit__kstrace) == 0 &&
		     PyImport_AppendInittab("perf_trace_context", ks_context_module_create) == 0);
	argv[0] = program;
	for (size_t i = 0; i < request->argument_count; i++)
		argv[i + 1] = request->arguments[i];
	PyConfig_InitPythonConfig(&config);
	config.parse_argv = 0;
	config.configure_c_stdio = 0;
#ifdef Py_GIL_DISABLED
	/* Importing _kstrace would turn it on too, but with a warning. */
	config.enable_gil = 1;
#endif
	/* The standard library must be that of the build's Python, whatever is on PATH. */
	status = PyConfig_SetBytesString(&config, &config.program_name, KS_PYTHON_PROGRAM);
	if (!PyStatus_Exception(status))
		status = PyConfig_SetBytesArgv(&config, (Py_ssize_t)request->argument_count + 1,
					       (char *const *)argv);
	if (!PyStatus_Exception(status))
		status = Py_InitializeFromConfig(&config);
	PyConfig_Clear(&config);
	if (!PyStatus_Exception(status))
		return NULL;
	return ks_error_create(KS_ERROR_SYSTEM, "cannot start Python %s (is PYTHONHOME set?): %s",
			       PY_VERSION, status.err_msg ? status.err_msg : "no reason given");
}

static bool insert_path(Py_ssize_t place, const char *directory, const char *below)
{
	PyObject *list = PySys_GetObject("path");
	KS_AUTOBUFFER path = { 0 };
	KS_AUTOREF *text = NULL;

	ks_buffer_printf(&path, "%s%s%s", directory, *below ? "/" : "", below);
	if (path.failed)
		return ks_py_no_memory();
	text = PyUnicode_DecodeFSDefault(ks_buffer_string(&path));
	return text && PyList_Insert(list, place, text) == 0;
}

bool ks_interpreter_add_script_directory(const char *path)
{
	KS_AUTOFREE char *real = realpath(path, NULL);
	char *slash = real ? strrchr(real, '/') : NULL;

	if (!slash)
		return true;
	slash[slash == real] = '\0';
	return insert_path(0, real, "");
}

static bool enter_virtual_environment(void)
{
	KS_AUTOREF *module = NULL;

	if (!getenv("VIRTUAL_ENV") && !getenv("CONDA_PREFIX"))
		return true;
	module = PyImport_ImportModule("_kstrace_environment");
	return module && ks_py_succeeded(PyObject_CallMethod(module, "enter", NULL));
}

/* Our package comes first, as it must match the built-in core; perf's modules come last. */
static bool set_paths(const char *home, const char *perf_home)
{
	return insert_path(0, home, "python") && insert_path(1, home, PERF_ALIAS) &&
	       (!perf_home || strcmp(perf_home, home) == 0 ||
		insert_path(PY_SSIZE_T_MAX, perf_home, PERF_MODULES)) &&
	       insert_path(PY_SSIZE_T_MAX, home, PERF_MODULES) && enter_virtual_environment();
}

static bool describe_command_line(const struct ks_python_request *request)
{
	KS_AUTOREF *module = PyImport_ImportModule("_kstrace");
	KS_AUTOREF *options = module ? PyList_New(0) : NULL;
	KS_AUTOREF *line = NULL;

	for (size_t i = 0; options && i < request->trace_option_count; i++) {
		const struct ks_python_option *option = &request->trace_options[i];

		if (!ks_py_append(options, Py_BuildValue("sN", option->name,
							 option->value ? PyUnicode_DecodeFSDefault(
										 option->value)
								       : Py_NewRef(Py_None))))
			return false;
	}
	line = options ? Py_BuildValue("zO", request->command, options) : NULL;
	return line && PyObject_SetAttrString(module, "command_line", line) == 0;
}

static bool prepare(const struct ks_python_request *request, struct ks_py_trace **trace)
{
	if (!ks_py_verify_int_layout() || !set_paths(request->home, getenv("PERF_EXEC_PATH")) ||
	    !describe_command_line(request))
		return false;
	if (!request->trace)
		return true;
	*trace = ks_py_trace_create(request->trace, false);
	if (!*trace)
		return false;
	(*trace)->values.as_perf = request->perf_values;
	ks_py_set_current_trace(*trace);
	return true;
}

struct ks_error *ks_interpreter_start(const char *program, const struct ks_python_request *request,
				      struct ks_py_trace **trace)
{
	const char *perf_home = getenv("PERF_EXEC_PATH");

	*trace = NULL;
	KS_TRY_ALLOC((perf_home && *perf_home) || setenv("PERF_EXEC_PATH", request->home, 1) == 0);
	KS_TRY(initialize(program, request));
	if (prepare(request, trace))
		return NULL;
	PyErr_Print();
	return ks_error_create(KS_ERROR_SYSTEM,
			       "cannot load kstrace's Python modules from %s/python; is the "
			       "installation complete?",
			       request->home);
}

void ks_interpreter_stop(struct ks_python_result *result)
{
	if (!ks_outcome_flush_stdout())
		ks_outcome_take_exception(result);
	if (Py_FinalizeEx() < 0 && result->outcome == KS_PYTHON_DONE)
		result->outcome =
			ks_outcome_stdout_is_closed() ? KS_PYTHON_STDOUT_CLOSED : KS_PYTHON_FAILED;
}
