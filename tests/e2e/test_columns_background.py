"""A long load() goes on in the background while NumPy is imported."""

from pathlib import Path

import pytest
from support.bulk import write_trace
from support.runner import run_script

LOAD = """
    import kstrace
    def trace_begin():
        try:
            table = kstrace.current().load()
        except KeyboardInterrupt:
            return print("interrupted")
        print("loaded", len(table))
"""


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "trace.dat"
    return path, write_trace(path, 600_000)


def run_with_numpy(source: str, trace):
    Path("own").mkdir()
    Path("own/numpy.py").write_text(source)
    return run_script(LOAD, trace, env={"PYTHONPATH": Path("own").resolve()}).lines


def test_the_rows_are_those_of_a_load_in_the_foreground(long_trace):
    source = """
        import kstrace, sys
        def trace_begin():
            print("numpy" in sys.modules)
            first = kstrace.current().load()
            print("numpy" in sys.modules, len(first))
            second = kstrace.current().load()
            print(all((first[name] == second[name]).all() for name in ("ts", "pid", "offset")))
    """
    path, events = long_trace
    assert run_script(source, path).lines == ["False", f"True {events}", "True"]


@pytest.mark.parametrize("delay", [0, 0.3])
def test_a_broken_numpy_does_not_end_the_load(long_trace, delay):
    path, events = long_trace
    source = f"import time; print('importing'); time.sleep({delay}); raise RuntimeError"
    assert run_with_numpy(source, path) == ["importing", f"loaded {events}"]


def test_ctrl_c_during_the_import_ends_the_load(long_trace):
    assert run_with_numpy("raise KeyboardInterrupt", long_trace[0]) == ["interrupted"]


def test_a_short_load_imports_nothing():
    events = write_trace(Path("short.dat"), 1000)
    assert run_with_numpy("print('importing')", "short.dat") == [f"loaded {events}"]
