"""Scripts that `import perf`, under `python3 -m kstrace.perf` and `kstrace script -s`."""

from pathlib import Path
from textwrap import dedent

import pytest
from support.events import TICK
from support.perfdata import PerfData
from support.runner import BUILD, python, run_script, write_script
from support.stack_dumps import Dump
from support.tracedat import Trace

# As in perf's own scripts, the callback has the name of a handler.
WITH_OPTION = """
    import argparse, os
    import perf

    def process_event(sample):
        print(arguments.word, sample.n)

    def trace_end():
        print("a handler was called")

    parser = argparse.ArgumentParser()
    parser.add_argument("word", nargs="?", default="n")
    parser.add_argument("-i", "--input", default="perf.data")
    parser.add_argument("-k")
    arguments = parser.parse_args()
    data = perf.data(arguments.input)
    perf.session(data, sample=process_event, kallsyms=arguments.k).process_events()
"""
WITH_OPERAND = """
    import sys
    from perf import data, session
    session(data(sys.argv[1]), sample=lambda sample: print("n", sample.n)).process_events()
"""
WITH_DEFAULT = """
    import sys, perf
    word = "".join(sys.argv[1:]) or "n"
    perf.session(perf.data(), sample=lambda sample: print(word, sample.n)).process_events()
"""
WITH_LONG_OPTION = WITH_OPTION.replace('"-i", ', "")
WITH_CONSTANT = """
    from kstrace import perf
    PATH = "perf.data"
    perf.session(perf.data(PATH), sample=lambda sample: print("n", sample.n)).process_events()
"""
BOTH = ["n 0", "n 1"]


@pytest.fixture
def trace():
    Path("kallsyms").write_text("ffffffff81000000 T _text\n")
    Path(Trace().add(TICK(n=0), 1, cpu=0).add(TICK(n=1), 2, cpu=1).write()).rename("my.dat")


def as_module(source, *arguments, **options):
    return python("-m", "kstrace.perf", write_script(source), *arguments, **options)


def test_module_runs_a_script(trace):
    assert as_module(WITH_OPTION, "-i", "my.dat", "w").lines == ["w 0", "w 1"]
    Path("scripts").mkdir()
    Path("scripts/neighbour.py").write_text("import perf, sys; sys.exit(perf.RECORD_SAMPLE)")
    python("-m", "kstrace.perf", write_script("import neighbour", "scripts/main.py"), status=9)


def test_module_names_a_mistake():
    assert "usage" in python("-m", "kstrace.perf", status=2).stderr
    assert "absent.py: No such file" in python("-m", "kstrace.perf", "absent.py", status=1).stderr


@pytest.mark.parametrize(
    "source, arguments, expected",
    [
        (WITH_OPTION, "-i my.dat", BOTH),
        (WITH_OPTION, "my.dat w", ["w 0", "w 1"]),
        (WITH_OPTION, "-- -i my.dat", BOTH),
        (WITH_OPTION, "my.dat -C 1", ["n 1"]),
        (WITH_OPTION, "my.dat -- -k kallsyms", BOTH),
        (WITH_OPTION, "-i my.dat -i my.dat", ["n 0", "n 0", "n 1", "n 1"]),
        (WITH_OPTION.replace("import perf\n", "import perf\r\n"), "my.dat w", ["w 0", "w 1"]),
        (dedent(WITH_OPTION).replace("\n", "\r"), "my.dat", BOTH),
        ("\ufeffimport perf" + dedent(WITH_OPTION).replace("import perf\n", ""), "my.dat", BOTH),
        (WITH_LONG_OPTION, "my.dat", BOTH),
        (WITH_CONSTANT, "my.dat", BOTH),
        (WITH_OPERAND, "my.dat", BOTH),
        (WITH_OPERAND, "-- my.dat", BOTH),
        (WITH_DEFAULT, "my.dat", BOTH),
        (WITH_DEFAULT, "my.dat w", ["w 0", "w 1"]),
    ],
)
def test_command_gives_the_script_its_trace(trace, source, arguments, expected):
    result = run_script(source, *arguments.split())
    assert (result.lines, result.stderr) == (expected, "")


def test_events_of_merged_recordings_have_different_ids():
    for name in "cpu-clock", "page-faults":
        data = PerfData()
        data.sample(data.counter(name), time=1)
        data.write(f"{name}.data")
    source = """
        import perf
        show = lambda sample: print(sample.sample_id, sample.sample_id in sample.evsel.ids)
        perf.session(perf.data(), sample=show).process_events()
    """
    first, second = run_script(source, "-i", "cpu-clock.data", "-i", "page-faults.data").lines
    assert first != second and first.endswith("True") and second.endswith("True")


def test_command_reads_a_pipe(trace):
    assert run_script(WITH_OPTION, "-i", "-", input=Path("my.dat").read_bytes()).lines == BOTH


def test_command_reads_a_running_kernel(tracefs):
    tracefs.add(0, [(1000, TICK(n=0)), (2000, TICK(n=1))])
    assert tracefs.run_script(WITH_OPTION, "-e", "test:tick", "--", "true").lines == BOTH


def test_options_are_never_dropped_in_silence(trace):
    Path("other.dat").symlink_to("my.dat")
    result = run_script(WITH_OPTION, "my.dat", "-C", "1", "--", "-i", "other.dat")
    assert result.lines == BOTH and "do not apply" in result.stderr
    result = run_script(WITH_OPTION, "my.dat", "-C", "1", "--", "-k", "kallsyms", status=1)
    assert "give -k, --kallsyms and --symfs to kstrace" in result.stderr


@pytest.fixture
def two_defaults(trace):
    Path("my.dat").rename("trace.dat")
    Path(Trace().add(TICK(n=7), 1, cpu=1).write("other.dat")).rename("perf.data")


def test_a_filter_does_not_change_which_file_is_read(two_defaults):
    for source in WITH_DEFAULT, WITH_OPTION:
        result = run_script(source, "-C", "1")
        assert (result.lines, result.stderr) == (["n 7"], "")


def test_a_script_that_got_the_trace_can_compare_it_with_perf_data(two_defaults):
    source = """
        import sys, perf
        for path in "perf.data", sys.argv.pop():
            perf.session(perf.data(path), sample=lambda s: print("n", s.n)).process_events()
    """
    result = run_script(source, "trace.dat")
    assert result.lines == ["n 7", *BOTH] and "the script reads perf.data" in result.stderr


def test_perf_data_is_never_replaced_in_silence(two_defaults):
    write_script(WITH_CONSTANT, "neighbour.py")
    result = run_script("import neighbour")
    assert result.lines == BOTH and "gets kstrace's trace trace.dat instead" in result.stderr
    assert run_script("import neighbour", "./perf.data").stderr == ""


HANDLER = """
    import sys
    def test__tick(n):
        print(*sys.argv[1:], n)
"""


@pytest.mark.parametrize("arguments", ["-- n", "trace.dat n"])
def test_prose_does_not_make_a_session_script(two_defaults, arguments):
    source = f"""
    '''Adapted
    from perf script, for one session (a recording).'''
    # import perf
    {HANDLER}"""
    result = run_script(source, *arguments.split())
    assert (result.lines, result.stderr) == (BOTH, "")


def test_a_session_that_never_ran_is_reported(two_defaults):
    source = f"""
    import perf
    unused = lambda path: perf.session(perf.data(path))
    {HANDLER}"""
    assert "called no handlers" in run_script(source).stderr
    assert "the trace's name before its arguments" in run_script(source, "trace.dat").stderr


def test_inlined_frames_are_left_out_unless_asked_for():
    source = """
        import perf
        show = lambda sample: print([node.symbol for node in sample.callchain])
        perf.session(perf.data("perf.data"), sample=show).process_events()
    """
    path = Dump("-g").write()
    plain = as_module(source).stdout
    assert "main" in plain and "inlined_inner" not in plain
    assert run_script(source, path).stdout == plain
    assert "inlined_inner" in run_script(source, path, "--inline").stdout


def test_handlers_may_import_perf(trace):
    source = """
        import perf  # but no perf.session()
        def test__tick(n):
            print(perf.syscall_name(n, 62))
    """
    assert run_script(source, "my.dat").lines == ["read", "write"]


USES_COUNTERS = """
    import perf
    from perf import *
    print(parse_events("cs"), perf.evsel(config=3), perf.config_get("a.b"), session.__module__)
    print(isinstance(perf.read_one(), perf.sample_event))
"""
INSTALLED = """
    class sample_event: ...
    read_one, session = sample_event, None
    parse_events = config_get = str.upper
    evsel = dict
"""


def test_other_names_come_from_the_installed_module(trace):
    Path("site").mkdir()
    write_script(INSTALLED, "site/perf.py")
    env = {"PYTHONPATH": f"{BUILD / 'python'}:site"}
    expected = ["CS {'config': 3} A.B kstrace.perf._session", "True"]
    assert as_module(USES_COUNTERS, env=env).lines == expected
    assert run_script(USES_COUNTERS, "my.dat", env=env).lines == expected


def test_a_name_that_needs_the_installed_module_says_so():
    script = write_script("import perf; print(perf.config_get('a.b')); perf.evlist")
    result = python("-S", "-m", "kstrace.perf", script, status=1)
    assert result.lines == ["None"]
    assert "no 'evlist'" in result.stderr and "is not installed" in result.stderr
