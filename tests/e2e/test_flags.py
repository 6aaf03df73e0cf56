"""The decoded bits of common_flags and common_preempt_count, wherever a field can be named."""

from pathlib import Path

import pytest
from support.events import SYS_ENTER, SYS_EXIT, TICK
from support.pftrace import bundle, compact_sched, event, write
from support.recordings import shared
from support.runner import kstrace, python, run_script
from support.tracedat import Trace

NAMES = "irqs_off need_resched hardirq softirq nmi preempt_depth migrate_disable"
FIELDS = [f"common_{name}" for name in NAMES.split()]
# The two bytes, and what they mean.
CASES = [
    (0x00, 0x00, [0, 0, 0, 0, 0, 0, 0]),
    (0x01, 0x02, [1, 0, 0, 0, 0, 2, 0]),
    (0x04, 0x30, [0, 1, 0, 0, 0, 0, 3]),
    (0x18, 0xFF, [0, 0, 1, 1, 0, 15, 15]),
    (0x49, 0x11, [1, 0, 1, 0, 1, 1, 1]),
    (0xB2, 0x00, [0, 0, 0, 1, 0, 0, 0]),
]
EXPECTED = [" ".join(map(str, values)) for _, _, values in CASES]
LIST = ", ".join(FIELDS)


@pytest.fixture(params=["little", "big"])
def path(request):
    trace = Trace(byte_order=request.param)
    for n, (flags, preempt_count, _) in enumerate(CASES):
        trace.add(TICK(n=n), 1000 + n, flags=flags, preempt_count=preempt_count)
    return trace.write()


def test_as_parameters(path):
    assert run_script(f"def test__tick({LIST}): print({LIST})", path).lines == EXPECTED


def test_as_attributes(path):
    script = f"def test__tick(event): print(*(getattr(event, name) for name in {FIELDS}))"
    assert run_script(script, path).lines == EXPECTED


def test_in_a_perf_session(path):
    script = f"""
from kstrace import perf
show = lambda sample: print(*(getattr(sample, name) for name in {FIELDS}))
perf.session(perf.data({str(path)!r}), sample=show).process_events()
"""
    assert python("-c", script).lines == EXPECTED


def test_as_columns(path):
    script = f"""
import kstrace
table = kstrace.open({str(path)!r}).load("test:tick", fields={FIELDS})
for row in zip(*(table[name] for name in {FIELDS})): print(*row)
"""
    assert python("-c", script).lines == EXPECTED


def test_in_sql(path):
    rows = kstrace("sql", "--csv", f"SELECT {LIST} FROM test__tick", path).lines[1:]
    assert [row.replace(",", " ") for row in rows] == EXPECTED


def test_in_a_filter(path):
    expression = "common_hardirq == 1 && common_preempt_depth < 15 || common_migrate_disable == 3"
    assert run_script("def test__tick(n): print(n)", "--filter", expression, path).lines == [
        "2",
        "4",
    ]


@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_a_span_has_those_of_the_event_that_began_it(byte_order):
    trace = Trace(byte_order=byte_order)
    for n, (flags, preempt_count, _) in enumerate(CASES):
        trace.add(SYS_ENTER(id=0), 1000 + 10 * n, pid=7, flags=flags, preempt_count=preempt_count)
        trace.add(SYS_EXIT(id=0), 1005 + 10 * n, pid=7, flags=0x0D, preempt_count=0x77)
    trace.add(SYS_EXIT(id=0), 2000, pid=8, flags=0x0D, preempt_count=0x77)
    lines = run_script(f"def span__syscall({LIST}): print({LIST})", trace.write()).lines
    assert lines == [*EXPECTED, "0 0 0 0 0 0 0"]


LINE = "  sh-7  [001] {}  1.000001: sched_waking: comm=cat pid=8 prio=120 target_cpu=000\n"
LOAD = "import kstrace; kstrace.current().load('sched_waking', fields=['common_irqs_off'])"
SESSION = """
    import perf
    perf.session(perf.data(), sample=lambda sample: sample.common_irqs_off).process_events()
"""


@pytest.mark.parametrize("column", ["", "d..2."])
@pytest.mark.parametrize(
    "use",
    [
        lambda path: run_script("def sched__sched_waking(common_irqs_off): pass", path),
        lambda path: run_script("def sched__sched_waking(event): event.common_irqs_off", path),
        lambda path: run_script(LOAD, path),
        lambda path: run_script(SESSION, path),
        lambda path: kstrace("script", "--filter", "common_irqs_off == 1", path),
        lambda path: kstrace("sql", "SELECT common_irqs_off FROM sched__sched_waking", path),
    ],
)
def test_a_trace_without_flags_says_so(use, column):
    Path("trace.txt").write_text(LINE.format(column))
    assert ("has no flags, so common_irqs_off" in use("trace.txt").stderr) == (not column)


@pytest.mark.parametrize("name", ["common_flags", "common_preempt_count"])
@pytest.mark.parametrize(
    "command",
    [
        "def sched__sched_waking(NAME): pass",
        "def sched__sched_waking(event): event.NAME",
        "def sched__sched_waking(event): event['NAME']",
        "def sched__sched_waking(context): FUNCTION(context)",
        LOAD.replace("common_irqs_off", "NAME"),
        SESSION.replace("common_irqs_off", "NAME"),
        ("script", "--filter", "NAME == 1"),
        ("sql", "SELECT NAME FROM sched__sched_waking"),
    ],
)
def test_so_it_does_for_the_whole_bytes(command, name):
    Path("trace.txt").write_text(LINE.format(""))
    if isinstance(command, tuple):
        result = kstrace(*(word.replace("NAME", name) for word in command), "trace.txt")
    else:
        function = "__import__('perf_trace_context')." + name.replace("preempt_count", "pc")
        script = command.replace("NAME", name).replace("FUNCTION", function)
        result = run_script(script, "trace.txt")
    assert result.stderr.count(f"has no flags, so {name} is 0") == 1


@pytest.mark.parametrize(
    "command",
    [
        *(f"convert --to {name} -o copy" for name in ("dat", "perfetto", "ctf")),
        "script --format ftrace",
    ],
)
@pytest.mark.parametrize(
    "text, warning",
    [
        (LINE.format(""), "has no flags, so they are 0 or inferred in the output"),
        (LINE.replace("] {}", "]-0x9"), "has no preempt counts, so they are 0 in the output"),
        (LINE.format("d..2."), None),
        ("sh 7 [001] 5.000001: 250 cycles: 1234 work+0x4 (/bin/sh)\n", None),
    ],
)
def test_an_output_cannot_say_that_flags_are_unknown(command, text, warning):
    Path("trace.txt").write_text(text)
    stderr = kstrace(*command.split(), "trace.txt").stderr
    assert warning in stderr if warning else "in the output" not in stderr


@pytest.mark.parametrize("order", [1, -1])
def test_a_spans_flags_may_be_missing_in_any_input(order):
    Path("with.txt").write_text(LINE.format("d..2."))
    Path("without.txt").write_text(LINE.format(""))
    first, second = ["with.txt", "without.txt"][::order]
    said = run_script("def span__thread(common_irqs_off): pass", "-i", first, "-i", second).stderr
    assert "without.txt has no flags, so common_irqs_off" in said
    assert "with.txt has no flags" not in said


def test_no_warning_unless_flags_are_asked_for():
    Path("trace.txt").write_text(LINE.format(""))
    assert kstrace("sql", "SELECT * FROM sched__sched_waking", "trace.txt").stderr == ""
    assert run_script("def sched__sched_waking(event): event.prio", "trace.txt").stderr == ""
    assert run_script("def trace_unhandled(a, b, fields, sample): pass", "trace.txt").stderr == ""
    assert kstrace("script", "trace.txt").stderr == ""
    kstrace("script", "-g", "python", "-o", "generated.py", "trace.txt")
    assert kstrace("script", "-s", "generated.py", "trace.txt").stderr == ""


def test_a_perfetto_trace_may_lack_them(path):
    android = shared("traces/public/android-startup.pftrace")
    assert "has no flags" in kstrace("script", "--filter", "common_hardirq == 1", android).stderr
    kstrace("convert", "--to", "perfetto", "-o", "own.pftrace", path)
    result = kstrace("script", "--filter", "common_hardirq == 1", "own.pftrace")
    assert (len(result.lines), result.stderr) == (2, "")


def test_perfetto_keeps_flags_only_for_wakings():
    scheduler = compact_sched([(10, 0, 5, 120, "a"), (30, 1, 6, 120, "b")], [(20, 6, 0, 120, "b")])
    trace = write(bundle(0, more={4: {**scheduler, 12: bytes([0x09])}}))
    waking = run_script("def sched__sched_waking(common_hardirq): print(common_hardirq)", trace)
    assert waking.lines == ["1"]
    assert "common_hardirq" not in waking.stderr
    switch = run_script("def sched__sched_switch(common_irqs_off): pass", trace)
    assert "has flags only in sched_waking, so common_irqs_off is 0" in switch.stderr
    depth = run_script("def sched__sched_waking(common_preempt_depth): pass", trace)
    assert "has no preempt counts, so common_preempt_depth is 0" in depth.stderr


def test_trace_cmds_raw_text_has_no_preempt_count():
    Path("trace.txt").write_text(LINE.replace("] {}", "]-0x9"))
    result = run_script(f"def sched__sched_waking({LIST}): print({LIST})", "trace.txt")
    assert result.lines == ["1 0 1 0 0 0 0"]
    assert "has no preempt counts, so common_preempt_depth is 0" in result.stderr
    assert "common_hardirq" not in result.stderr


def test_a_graphs_arrows_are_no_flags_column():
    Path("trace.txt").write_text(
        "    1.000001 |   0)   ==========> |\n"
        "    1.000002 |   0)   1.000 us    |  tick();\n"
        "    1.000004 |   0)   <========== |\n"
    )
    script = "def ftrace__funcgraph_entry(common_hardirq, common_irqs_off): print(common_hardirq)"
    result = run_script(script, "trace.txt")
    assert result.lines == ["1"]
    assert "has no flags, so common_irqs_off" in result.stderr


@pytest.mark.parametrize("flags", [{}, {12: bytes([0x09])}])
def test_wakers_in_a_perfetto_trace_without_flags_are_in_doubt(flags):
    scheduler = compact_sched([(10, 0, 5, 120, "a"), (30, 1, 6, 120, "b")], [(20, 6, 0, 120, "b")])
    trace = write(bundle(0, more={4: {**scheduler, **flags}}))
    result = kstrace("script", "-e", "span:thread", trace)
    assert ("the task that it interrupted" in result.stderr) == (not flags)


def test_the_flags_of_wakings_tell_nothing_of_calls():
    scheduler = compact_sched([(10, 0, 5, 120, "a"), (30, 1, 6, 120, "b")], [(20, 6, 0, 120, "b")])
    wakeup = event(21, 5, 17, {1: "b", 2: 6, 3: 120, 5: 0})
    call = [event(time, 5, number, {1: 0, 2: 0}) for time, number in ((22, 437), (23, 438))]
    trace = write(bundle(0, wakeup, *call, more={4: {**scheduler, 12: bytes([0x09])}}))
    for events, warns in [
        ("span:function", True),
        ("span:thread", False),
    ]:
        stderr = kstrace("script", "-e", events, trace).stderr
        assert ("the task that it interrupted" in stderr) == warns
    assert "flags" not in kstrace("wakeup-latency", trace).stderr
    waking = kstrace("script", "-e", "sched_waking", "--filter", "common_flags == 9", trace)
    assert (len(waking.lines), "flags" in waking.stderr) == (1, False)
