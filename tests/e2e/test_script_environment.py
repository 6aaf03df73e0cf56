"""The Python that a script finds itself in."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support.events import SCHED_WAKING, TICK
from support.recordings import recording
from support.runner import TIMEOUT, before_forking, kstrace, python, run_script, write_script
from support.specimens import small_perf_data, small_trace
from support.tracedat import Trace


@pytest.fixture
def path():
    return Trace().add(TICK(n=1), ts=1).write()


@pytest.fixture
def venv(tmp_path):
    """A virtual environment with one module, only_here."""
    directory = tmp_path / "venv"
    command = [sys.executable, "-m", "venv", "--without-pip", directory]
    subprocess.run(command, check=True, timeout=TIMEOUT)
    [packages] = directory.glob("lib/python*/site-packages")
    (packages / "only_here.py").write_text("answer = 42")
    return directory


def test_the_script_runs_as_main_beside_its_own_modules(path):
    Path("tools").mkdir()
    write_script("answer = 42", "tools/neighbour.py")
    source = "import sys, neighbour\nprint(__name__, __file__, sys.argv, neighbour.answer)"
    script = write_script(source, "tools/main.py")
    result = kstrace("script", "-s", script, path, "one")
    assert result.stdout == f"__main__ {script} {[str(script), 'one']} 42\n"


def test_perfs_language_prefix(path):
    write_script("def test__tick(n): print(n)")
    assert kstrace("script", "-s", "python:handler.py", path).lines == ["1"]


def test_a_script_is_sought_under_perf_exec_path(path, tmp_path):
    Path("perf/scripts/python").mkdir(parents=True)
    write_script("def test__tick(n): print(n)", "perf/scripts/python/stock.py")
    env = {"PERF_EXEC_PATH": tmp_path / "perf"}
    assert kstrace("script", "-s", "stock.py", path, env=env).lines == ["1"]


def test_the_working_directory_is_not_searched_for_modules(path):
    Path("tools").mkdir()
    for module in ("Core", "json", "os", "traceback", "kstrace"):
        write_script("raise SystemExit(9)", f"{module}.py")
    script = write_script("import json, Core\ndef test__tick(n): print(n)", "tools/main.py")
    assert kstrace("script", "-s", script, path).lines == ["1"]


def test_pythonpath(path, tmp_path):
    Path("library").mkdir()
    write_script("answer = 42", "library/extra.py")
    env = {"PYTHONPATH": tmp_path / "library"}
    assert run_script("import extra; print(extra.answer)", path, env=env).lines == ["42"]


def test_extension_modules_and_the_systems_packages(path):
    source = "import sqlite3, zstandard\nprint(*sqlite3.connect(':memory:').execute('select 7'))"
    assert run_script(source, path).lines == ["(7,)"]


def test_another_python_on_the_path_is_not_used(path, tmp_path):
    version = f"python{sysconfig.get_python_version()}"
    Path("other/bin").mkdir(parents=True)
    Path("other/lib", version).mkdir(parents=True)
    Path("other/lib", version, "os.py").write_text("raise SystemExit(9)")
    for name in ("python3", version):
        Path("other/bin", name).touch(mode=0o755)
    source = "import os; print(os.__file__.startswith(os.getcwd()))"
    assert run_script(source, path, env={"PATH": tmp_path / "other/bin"}).lines == ["False"]


def test_sys_executable_is_a_python(path):
    source = "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'print(6 * 7)'])"
    assert run_script(source, path).lines == ["42"]


def test_a_plain_python_imports_the_extension():
    assert python("-c", "import _kstrace; print(_kstrace.__name__)").lines == ["_kstrace"]


def test_threads_run_beside_handlers(path):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        def test__tick(n): print(pool.submit(lambda: n + 1).result())
    """
    assert run_script(source, path).lines == ["2"]


def test_a_script_reads_standard_input(path):
    assert run_script("print(input())", path, input=b"typed\n").lines == ["typed"]


@pytest.mark.parametrize("locale", ["C", "POSIX", "xx_XX.UTF-8"])
def test_any_name_can_be_printed_in_any_locale(locale):
    path = Trace().add(SCHED_WAKING(comm="日本".encode() + b"\xff"), ts=1).write()
    result = run_script("def sched__sched_waking(comm): print(comm)", path, env={"LC_ALL": locale})
    assert result.stdout == "日本\\xff\n"


def test_the_active_virtual_environment(path, venv):
    source = "import only_here, Core\nprint(only_here.answer)"
    result = run_script(source, path, env={"VIRTUAL_ENV": venv})
    assert (result.stdout, result.stderr) == ("42\n", "")
    assert "ModuleNotFoundError" in run_script(source, path, status=1).stderr


def test_a_virtual_environment_of_another_python_is_explained(path, venv):
    [directory] = venv.glob("lib/python*")
    directory.rename(directory.with_name("python3.6"))
    (venv / "pyvenv.cfg").write_text("home = /opt/python/bin\nversion = 3.6.15\n")
    stderr = run_script("import only_here", path, env={"VIRTUAL_ENV": venv}, status=1).stderr
    assert str(venv) in stderr
    assert sysconfig.get_python_version() in stderr


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_of_multiprocessing_can_import_the_script(path, method):
    source = f"""
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        import perf_trace_context
        from perf_trace_context import common_pc
        {before_forking()}

        def names():
            return [name for name in dir(perf_trace_context) if name.startswith(("common", "perf"))]

        def test__tick(context):
            with ProcessPoolExecutor(1, multiprocessing.get_context("{method}")) as pool:
                print(pool.submit(names).result() == names(), common_pc(context))
    """
    assert run_script(source, path).lines == ["True 0"]


def test_a_forked_child_that_returns_does_not_wait_for_ever(path):
    source = f"""
        import os
        {before_forking()}
        def test__tick(n):
            if os.fork():
                print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    result = run_script(source, path)
    assert (result.lines, "must exit" in result.stderr) == (["1"], True)


def test_force_reaches_ready_made_scripts_only():
    path = recording("sched.dat")
    export = ["script", "-s", "export-to-sqlite", "-e", "sched_process_exit", path, "out.db"]
    kstrace(*export)
    first = Path("out.db").stat().st_ino
    assert "--force" in kstrace(*export, "-f", status=1).stderr
    kstrace(*export, "--force")
    assert Path("out.db").stat().st_ino != first
    assert run_script("import sys; print(sys.argv[1:])", path, "--force").lines == ["[]"]


def test_a_script_without_handlers_may_load_a_pipe():
    source = "import kstrace; print(len(kstrace.current().load()))"
    piped = recording("pipe.perf.data").read_bytes()
    assert run_script(source, "-i", "-", input=piped).lines == ["760"]


def test_a_script_that_loads_a_pipe_does_not_hide_its_losses():
    source = "import kstrace; print(len(list(kstrace.current().events())))"
    result = run_script(source, "-i", "-", input=small_perf_data().to_bytes(pipe=True))
    assert result.lines == ["6"]
    assert result.stderr == "kstrace: warning: the recording lost 3 events in 1 gap\n"


@pytest.mark.parametrize("ending", ["pass", "raise SystemExit"])
def test_losses_are_told_once_however_a_script_that_loads_ends(ending):
    source = f"import kstrace\nfor _ in range(2): kstrace.current().load()\n{ending}"
    result = run_script(source, small_trace().write())
    assert result.stderr == "kstrace: warning: the recording lost 5 events in 1 gap\n"
