"""A likely mistake in a script gets a warning. A sound script gets none, and results are kept."""

import pytest
from support.events import SCHED_WAKING, TICK
from support.formats import EventFormat
from support.perfdata import PerfData
from support.recordings import recording
from support.runner import run_script
from support.tracedat import Trace

ON_TICK = "def test__tick(n): print(n)\n"
MOVE = EventFormat("test:move", "int pid; int target_cpu; int error; int arg1; char comm[16]")


@pytest.fixture
def path():
    return Trace().add(TICK(n=1), 1).add(SCHED_WAKING(pid=5), 2, cpu=1).write()


def warnings(result):
    return [line.removeprefix("kstrace: warning: ") for line in result.stderr.splitlines()]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("trace_ned", "trace_end"),
        ("traceEnd", "trace_end"),
        ("TRACE_END", "trace_end"),
        ("trace_start", "trace_begin"),
        ("trace_unhandeld", "trace_unhandled"),
        ("process_events", "process_event"),
        ("trace_loss", "trace_lost"),
        ("contextswitch", "context_switch"),
    ],
)
def test_a_misspelled_callback(name, meant, path):
    result = run_script(ON_TICK + f"def {name}(*arguments): print('called')", path)
    assert result.lines == ["1"]
    assert warnings(result) == [f"{name}() is never called; did you mean {meant}()?"]


def test_a_misspelled_table_function_matters_only_in_export_mode(path):
    source = ON_TICK + "def samples_table(*row): pass\n"
    assert not run_script(source, path).stderr
    assert "mean sample_table()" in run_script(source + "perf_db_export_mode = True", path).stderr


@pytest.mark.parametrize(
    "rest",
    [
        "def trace_len(): pass\ndef trace_end(): pass",
        "def trace_len(): pass\ndef trace_begin(): trace_len()",
        "def process_events(): pass\nprocess_events()",
        "import atexit\ndef trace_stop(): pass\natexit.register(trace_stop)",
        "def _trace_end(): pass",
        "class TraceEnd: pass",
        "trace_ends = []",
        "def throttle(*arguments): pass",
        "def sched_waking(): pass\ndef trace_unhandled(name, context, fields): sched_waking()",
        "from Core import *\nfrom Util import *\nfrom perf_trace_context import *",
    ],
)
def test_other_names_get_no_warning(rest, path):
    result = run_script(ON_TICK + rest, path)
    assert (result.lines, result.stderr) == (["1"], "")


@pytest.mark.parametrize(
    ("parameters", "name", "meant"),
    [
        ("pid, targetcpu=0", "targetcpu", "target_cpu"),
        ("pid, *, erorr=0", "erorr", "error"),
        ("pid, common_cmom=None", "common_cmom", "common_comm"),
        ("pid, Comm=''", "Comm", "comm"),
    ],
)
def test_a_misspelled_parameter_with_a_default(parameters, name, meant):
    trace = Trace().add(MOVE(pid=3, target_cpu=9, error=9, comm="x"), 1).add(MOVE(pid=4), 2)
    result = run_script(f"def test__move({parameters}): print(pid, bool({name}))", trace.write())
    assert result.lines == ["3 False", "4 False"]
    assert warnings(result) == [
        f"test__move(): '{name}' always gets its default, because test:move has no such field; "
        f"did you mean '{meant}'?"
    ]


@pytest.mark.parametrize(
    "parameters",
    ["error=0, errors=0", "success=1", "comms={}", "arg2=None", "_comm=None", "tid=0", "error=1"],
)
def test_other_defaults_get_no_warning(parameters):
    trace = Trace().add(MOVE(pid=3), 1)
    result = run_script(f"def test__move(pid, {parameters}): print(pid)", trace.write())
    assert (result.lines, result.stderr) == (["3"], "")


def test_handlers_without_events(path):
    source = "def irq__softirq_entry(vec): pass\ndef trace_end(): print('end')"
    result = run_script(source, path)
    assert result.lines == ["end"]
    assert warnings(result) == [
        "no event handler was called: the script has irq__softirq_entry(), "
        "but the trace has only sched:sched_waking, test:tick"
    ]


def test_handlers_whose_events_were_filtered_out(path):
    assert run_script(ON_TICK, "-C", "1", path).stderr.endswith("leave only sched:sched_waking\n")


def test_trace_unhandled_does_not_get_samples():
    data = PerfData()
    data.sample(data.counter("cpu-clock"), time=1)
    stderr = run_script("def trace_unhandled(name, context, fields): pass", data.write()).stderr
    assert "has trace_unhandled(), but the trace has only cpu-clock" in stderr


def test_process_event_waits_in_vain_for_a_counter():
    data = PerfData()
    data.counter("cpu-clock")
    data.sample(data.tracepoint(TICK), time=1, raw=TICK(n=1))
    source = "def process_event(sample): print(1)\ncallbacks = [process_event]"
    result = run_script(source, data.write())
    assert not result.lines and "the trace has only test:tick" in result.stderr


def test_long_lists_are_shortened(path):
    source = "".join(f"def irq__number{n}(): pass\n" for n in range(10))
    assert "irq__number5() and 4 more, but" in run_script(source, path).stderr


@pytest.mark.parametrize(
    "source",
    [
        ON_TICK + "def irq__softirq_entry(vec): pass",
        "def trace_header(info): pass",
        "def my__helper(): pass\ndef trace_end(): my__helper()",
        "def irq__softirq_entry(vec): pass\ndef trace_end(): raise SystemExit",
    ],
)
def test_no_warning_of_unused_handlers(source, path):
    assert not run_script(source, path).stderr


@pytest.mark.parametrize("where", ["test__tick(n)", "trace_begin()"])
def test_quitting_the_debugger_ends_the_run_without_a_traceback(where, path):
    source = f"""
        def {where}:
            answer = 6 * 7
            breakpoint()
            print("went on")
        def trace_end(): print("ended")
    """
    result = run_script(source, path, input=b"p answer\nquit\ny\n", status=1)
    assert "(Pdb) 42\n" in result.stdout
    assert not {"went on", "ended"} & {line.removeprefix("(Pdb) ") for line in result.lines}
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("parameter", "hint"),
    [
        ("ts", "Did you mean common_ts?"),
        ("timestamp", "Did you mean common_ts?"),
        ("cpu", "Did you mean common_cpu?"),
        ("target_cup", "Did you mean target_cpu?"),
        ("error_label", 'For a label, call context.event.label("error").'),
        ("colour", "in this trace. The full signature"),
    ],
)
def test_an_unknown_parameter_gets_a_hint(parameter, hint):
    path = Trace().add(MOVE(pid=1), 1).write()
    assert hint in run_script(f"def test__move({parameter}): pass", path, status=1).stderr


@pytest.mark.parametrize("name", ["span__threads", "span_thread"])
def test_a_misspelled_span(name, path):
    result = run_script(ON_TICK + f"def {name}(state): pass", path)
    assert warnings(result) == [f"{name}() is never called; did you mean span__thread()?"]


def test_a_handler_named_after_a_counter():
    result = run_script("def cpu_clock(event): pass", recording("cpu-clock.perf.data"))
    assert "cpu_clock() is never called; did you mean process_event()?" in warnings(result)
