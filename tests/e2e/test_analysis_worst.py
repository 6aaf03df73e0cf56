"""--worst and --sort worst."""

import shlex

import pytest
from support.analyses import FORMATS, START, Story, analyze, figures, pick
from support.events import (
    BLOCK_COMPLETE,
    BLOCK_ISSUE,
    FUNCGRAPH_ENTRY,
    FUNCGRAPH_EXIT,
    IRQ_ENTRY,
    IRQ_EXIT,
    LOCK_BEGIN,
    LOCK_END,
    PRINT,
    SOFTIRQ_ENTRY,
    SOFTIRQ_EXIT,
    SOFTIRQ_RAISE,
    SYS_ENTER,
    SYS_EXIT,
    WORK_END,
    WORK_QUEUE,
    WORK_START,
)
from support.runner import kstrace

NAMES = {7: "often", 8: "once"}
# The start, end and pid of each. Task 7 has the largest total, and task 8 the worst case.
CASES = [(1000, 1300, 7), (2000, 2500, 8), (3000, 3400, 7)]


def around(first, last):
    def add(story, start, end, pid):
        story.add(start, first(story, pid), pid=pid)
        story.add(end, last(story, pid), pid=pid)

    return add


def work(story, pid):
    return {"work": pid, "function": story.address(NAMES[pid])}


def wait_for_cpu(story, start, end, pid):
    story.wake(start, pid)
    story.switch(end, 0, pid)
    story.switch(end + 10, pid, 0)


def delayed_softirq(story, start, end, pid):
    for ts, event in (start, SOFTIRQ_RAISE), (end, SOFTIRQ_ENTRY), (end + 10, SOFTIRQ_EXIT):
        story.add(ts, event(vec=pid), pid=pid)


def delayed_work(story, start, end, pid):
    for ts, event in (start, WORK_QUEUE), (end, WORK_START), (end + 10, WORK_END):
        story.add(ts, event(**work(story, pid)), pid=pid)


system_call = around(lambda _, n: SYS_ENTER(id=n), lambda _, n: SYS_EXIT(id=n, ret=n))
request = around(
    lambda _, n: BLOCK_ISSUE(dev=n, nr_sector=1, rwbs="R"),
    lambda _, n: BLOCK_COMPLETE(dev=n, nr_sector=1, rwbs="R"),
)
irq = around(lambda _, n: IRQ_ENTRY(irq=n, name="disk"), lambda _, n: IRQ_EXIT(irq=n))
softirq = around(lambda _, n: SOFTIRQ_ENTRY(vec=n), lambda _, n: SOFTIRQ_EXIT(vec=n))
lock = around(lambda _, n: LOCK_BEGIN(lock_addr=n), lambda _, n: LOCK_END(lock_addr=n))
run = around(lambda s, n: WORK_START(**work(s, n)), lambda s, n: WORK_END(**work(s, n)))
call = around(
    lambda s, n: FUNCGRAPH_ENTRY(func=s.address(NAMES[n])),
    lambda s, n: FUNCGRAPH_EXIT(func=s.address(NAMES[n])),
)
marker = around(lambda _, n: PRINT(buf=f"B|{n}|{NAMES[n]}\n"), lambda *_: PRINT(buf="E\n"))


def story_of(add, kind="trace.dat", **settings):
    story = Story(kind, NAMES, **settings)
    for case in CASES:
        add(story, *case)
    return story


@pytest.mark.parametrize(
    "name, add, cases, about",
    [
        ("syscall-latency", system_call, "worst", {"syscall": "lseek", "result": 8}),
        ("block-latency", request, "worst", {"device": "0:8", "operation": "read", "bytes": 512}),
        ("irq-latency", irq, "worst", {"kind": "irq", "number": 8, "name": "disk"}),
        ("irq-latency", softirq, "worst", {"kind": "softirq", "number": 8}),
        ("irq-latency", delayed_softirq, "worst_delays", {"number": 8}),
        ("lock-contention", lock, "worst", {"address": "0x8", "caller": "[unknown]"}),
        ("workqueue-latency", run, "worst", {"function": "once"}),
        ("workqueue-latency", delayed_work, "worst_delays", {"function": "once"}),
        ("function-profile", call, "worst", {"function": "once", "context": "task"}),
        ("threads", wait_for_cpu, "worst", {"state": "runnable"}),
    ],
)
def test_the_worst_cases_have_their_times(name, add, cases, about):
    trace, keys = story_of(add).write(), ("task", "pid", "cpu", "start_ns", "end_ns", "total_ns")
    second = ("often", 7, 0, START + 3000, START + 3400, 400)
    worst = figures(name, trace, "--worst=2")[cases]
    assert pick(worst, *keys) == [("once", 8, 0, START + 2000, START + 2500, 500), second]
    assert about.items() <= worst[0].items()
    later = figures(name, ["--time=5.000002900,", *trace], "--worst=2")
    assert pick(later[cases], *keys) == [second]
    text = analyze(name, trace, "--worst=2", "--top=1").stdout
    assert "500 ns  5.000002000,5.000002500\n" in text and "5.000003000,5.000003400\n" in text
    assert figures(name, trace)[cases] == []


@pytest.mark.parametrize(
    "name, add, tables",
    [
        ("syscall-latency", system_call, ["syscalls", "tasks"]),
        ("block-latency", request, ["devices"]),
        ("irq-latency", irq, ["handlers"]),
        ("irq-latency", delayed_softirq, ["softirq_delays"]),
        ("lock-contention", lock, ["tasks"]),
        ("workqueue-latency", run, ["runs"]),
        ("workqueue-latency", delayed_work, ["waits"]),
        ("function-profile", call, ["functions"]),
        ("wakeup-latency", wait_for_cpu, ["tasks"]),
        ("markers", marker, ["markers"]),
    ],
)
def test_sorting(name, add, tables):
    trace = story_of(add).write()
    for order, expected in ("worst", [500, 400]), ("total", [400, 500]):
        report = figures(name, trace, "--sort", order)
        for table in tables:
            assert [row["max_ns"] for row in report[table]] == expected


@pytest.mark.parametrize(
    "name, add",
    [("threads", wait_for_cpu), ("wakeup-latency", wait_for_cpu), ("syscall-latency", system_call)],
)
def test_a_short_table_of_many_tasks_has_the_worst(name, add):
    story = Story(names={pid: f"task{pid}" for pid in range(1, 21)})
    for pid in range(1, 20):
        for start in 0, 400:
            add(story, 1000 * pid + start, 1000 * pid + start + 300, pid)
    add(story, 30_000, 30_500, 20)
    lines = analyze(name, story, "--sort=worst", "--top=1", "--worst=0").lines
    table = next(n for n, line in enumerate(lines) if line.startswith(("By task", "By thread")))
    assert lines[table + 2].startswith("task20 ")


@pytest.mark.parametrize(
    "kind, clock", [*((each, None) for each in FORMATS), ("trace.dat", "counter")]
)
def test_the_suggested_command_explains_the_worst_case(kind, clock):
    trace = story_of(wait_for_cpu, kind, **({"clock": clock} if clock else {})).write()
    (line,) = [each for each in analyze("threads", trace, "--worst=1").lines if "To see" in each]
    command = shlex.split(line.partition(": kstrace ")[2])
    assert command[:3] == ["critical-path", "--tid", "8"]
    path = figures("critical-path", [*command[1:], *trace])
    total = "total_ticks" if clock else "total_ns"
    assert pick(path["segments"], "pid", "state", total) == [(8, "runnable", 500)]


def test_the_events_of_a_slow_interrupt():
    trace = story_of(irq).write()
    (line,) = [
        each for each in analyze("irq-latency", trace, "--worst=1").lines if "To see" in each
    ]
    lines = kstrace(*shlex.split(line.partition(": kstrace ")[2]), *trace).lines
    assert ["irq=8" in each for each in lines if "irq_handler" in each] == [True, True]


def test_a_baseline_leaves_the_cases_in_their_order():
    (before,) = story_of(system_call).write("before.dat")
    story = story_of(system_call)
    system_call(story, 4000, 4900, 7)
    options = "--worst=2", "--sort=worst", "--baseline", before
    assert pick(figures("syscall-latency", story, *options)["worst"], "total_ns") == [
        (900,),
        (500,),
    ]
    text = analyze("syscall-latency", story, *options).stdout
    assert "By task: change in worst" in text and "900 ns  5.000004000,5.000004900\n" in text
