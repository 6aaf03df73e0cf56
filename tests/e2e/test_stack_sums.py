"""Trace.stacks() and collect_stacks()."""

import ast
from pathlib import Path

import pytest
from support.analyses import FORMATS, Story
from support.events import SYS_ENTER, SYS_EXIT, TICK
from support.formats import EventFormat
from support.runner import python, run_script
from support.samples import sampled

SAMPLES = [
    ("main;serve;parse", 10),
    ("main;serve;hash", 200, {"pid": 8, "cpu": 1}),
    ("main;serve;parse", 3000, {"cpu": 1}),
    ("main;serve", 5, {"at": "lock"}),
    ("", 70, {"at": "idle", "event": "cycles"}),
]
SHOW = """
import kstrace

def show(stacks, *keys):
    print([
        (";".join(frame.symbol for frame in stack.frames), *(getattr(stack, key) for key in keys))
        for stack in stacks
    ])
"""


def evaluate(code, arguments) -> list:
    source = f"{SHOW}\ndef trace_end():\n    trace = kstrace.current()\n    {code}"
    return ast.literal_eval(run_script(source, *arguments).stdout)


def test_equal_stacks_add_up_and_come_sorted():
    found = evaluate(
        'show(trace.stacks(), "event", "comm", "cpu", "samples", "period")', sampled(*SAMPLES)
    )

    assert found == [
        ("main;serve", "cpu-clock", "db", None, 1, 5),
        ("main;serve;parse", "cpu-clock", "db", None, 2, 3010),
        ("main;serve;hash", "cpu-clock", "web", None, 1, 200),
        ("idle", "cycles", "db", None, 1, 70),
    ]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            'show(trace.stacks("cpu-clock", by=["cpu", "tid"], cpus=1), "tid", "cpu", "period")',
            [("main;serve;parse", 7, 1, 3000), ("main;serve;hash", 8, 1, 200)],
        ),
        (
            'print([(s.frames[-1].ip & 15, s.period) for s in trace.stacks(by="ip", cpus=1)])',
            [(5, 200), (6, 3000)],
        ),
        (
            'print([(s.sampled.symbol, s.period) for s in trace.stacks("cpu*", by="sampled")])',
            [("lock", 5), ("hash", 200), ("parse", 3010)],
        ),
        (
            "print([(s.frames, s.period) for s in trace.stacks(by=()).merged(lambda f: 0)])",
            [((0, 0), 5), ((0, 0, 0), 3210), ((0,), 70)],
        ),
        (
            "print({name: tuple(total) for name, total in trace.stacks().events.items()})",
            {"cpu-clock": (4, 3215, False), "cycles": (1, 70, False)},
        ),
    ],
)
def test_keys_filters_and_labels(code, expected):
    assert evaluate(code, sampled(*SAMPLES)) == expected


def test_stacks_outlive_their_trace_in_a_plain_python():
    sampled(*SAMPLES)
    code = """
with kstrace.open("perf.data", kallsyms="kallsyms") as trace:
    stacks = iter(trace.stacks("cycles"))
del trace
show(stacks, "period")
"""
    assert python("-c", SHOW + code).stdout == "[('idle', 70)]\n"


@pytest.mark.parametrize("kind", FORMATS)
def test_collecting_beside_handlers_from_a_pipe(kind):
    story = Story(kind, {7: "db"})
    story.add(10, SYS_ENTER(id=3), pid=7, stack="main;read")
    story.add(50, SYS_EXIT(id=3), pid=7)
    story.add(60, SYS_ENTER(id=3), pid=7, stack="main;read")
    story.add(62, SYS_EXIT(id=3), pid=7)
    story.add(70, TICK(), pid=7, stack="main")
    *options, path = story.write()
    script = """
def trace_begin():
    global events, calls
    events = kstrace.collect_stacks()
    calls = kstrace.collect_stacks("span:syscall", weight="duration")

def test__tick():
    print(sum(stack.samples for stack in events))

def trace_end():
    show(events, "event", "samples")
    show(calls, "samples", "period")
"""

    lines = run_script(SHOW + script, *options, "-", input=Path(path).read_bytes()).lines

    assert list(map(ast.literal_eval, lines)) == [
        3,
        [("main;read", "raw_syscalls:sys_enter", 2), ("main", "test:tick", 1)],
        [("main;read", 2, 42)],
    ]


def test_tracepoint_without_a_callchain_counts_only_if_asked():
    story = Story("perf.data", {7: "db"})
    story.add(10, TICK(), pid=7)
    code = "print([len(list(trace.stacks(bare_tracepoints=bare))) for bare in (False, True)])"

    assert evaluate(code, story.write()) == [0, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('kstrace.current().stacks(by="task")', "told apart by comm, pid"),
        ('kstrace.current().stacks(weight="size")', "cpu-clock has no integer field 'size'"),
        ("kstrace.collect_stacks()", "must be called before the first event"),
    ],
)
def test_mistakes(call, message):
    script = f"import kstrace\ndef trace_end():\n    {call}"

    assert message in run_script(script, *sampled(*SAMPLES), status=1).stderr


@pytest.mark.parametrize(("event", "field"), [("runtime", "runtime"), ("sleep", "delay")])
def test_the_schedulers_statistics_weigh_their_time_in_a_trace_dat_too(event, field):
    statistic, story = EventFormat(f"sched:sched_stat_{event}", f"u64 {field}"), Story()
    story.add(1, statistic(**{field: 300}), pid=7, stack="main;work")
    story.add(2, statistic(**{field: 4000}), pid=7, stack="main;work")

    found = evaluate('show(trace.stacks(), "samples", "period")', story.write())

    assert found == [("main;work", 2, 4300)]


def test_a_negative_weight_is_refused():
    story = Story()
    story.add(1, SYS_EXIT(ret=-2), pid=7, stack="main")
    script = "import kstrace\ndef trace_end(): kstrace.current().stacks(weight='ret')"

    assert "has a negative ret" in run_script(script, *story.write(), status=1).stderr
