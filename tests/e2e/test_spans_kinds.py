"""The spans other than span:thread."""

import re
import subprocess
from collections import Counter

import pytest
from support.analyses import FORMATS, START, Story, pick, profile_totals
from support.events import (
    BLOCK_COMPLETE,
    BLOCK_ISSUE,
    BLOCK_REQUEUE,
    CPU_FREQUENCY,
    CPU_IDLE,
    FUNCGRAPH_ENTRY,
    FUNCGRAPH_EXIT,
    IRQ_ENTRY,
    IRQ_EXIT,
    LOCK_BEGIN,
    LOCK_END,
    PRINT,
    PROCESS_EXIT,
    SCHED_PROCESS_EXEC,
    SOFTIRQ_ENTRY,
    SOFTIRQ_EXIT,
    SOFTIRQ_RAISE,
    SYS_ENTER,
    SYS_EXIT,
    TICK,
    TIMER_ENTRY,
    TIMER_EXIT,
    WORK_END,
    WORK_QUEUE,
    WORK_START,
)
from support.formats import EventFormat
from support.perfdata_oracle import perf
from support.recordings import recording
from support.spans import spans

NAMES = {7: "app", 8: "helper"}
TIMES = "start", "end", "complete"
READ, WRITE, SIGRETURN, CLONE, EXECVE, EXIT_GROUP = 0, 1, 15, 56, 59, 231
HARDIRQ, SOFTIRQ = 0x09, 0x10


def story_of(*steps, kind="trace.dat"):
    """A step is the arguments of Story.add()."""
    story = Story(kind, NAMES)
    for step in steps:
        story.add(*step)
    return story


@pytest.mark.parametrize("kind", FORMATS)
def test_system_calls_at_both_ends_of_a_trace(kind):
    story = story_of(
        (0, TICK()),
        (10, SYS_EXIT(id=READ, ret=5), 0, 7),
        (15, SYS_EXIT(id=CLONE, ret=0), 1, 8),
        (20, SYS_ENTER(id=WRITE), 0, 7),
        (50, SYS_EXIT(id=WRITE, ret=-32), 1, 7),
        (60, SYS_ENTER(id=SIGRETURN), 1, 7),
        (61, SYS_EXIT(id=-1), 1, 7),
        (70, SYS_ENTER(id=9999), 1, 7),
        (100, TICK()),
        kind=kind,
    )
    assert pick(spans("syscall", story), "pid", "name", "ret", *TIMES) == [
        (7, "read", 5, 0, 10, 0),
        (8, "clone", 0, 15, 15, 0),
        (7, "write", -32, 20, 50, 1),
        (7, "rt_sigreturn", 0, 60, 61, 1),
        (7, "syscall(9999)", 0, 70, 100, 0),
    ]


def test_exec_in_a_second_thread_ends_under_the_main_threads_id():
    story = story_of(
        (0, SYS_ENTER(id=READ), 0, 7),
        (10, SYS_ENTER(id=EXECVE), 1, 8),
        (20, SCHED_PROCESS_EXEC(filename="/new", pid=7, old_pid=8), 1, 7),
        (30, SYS_EXIT(id=11), 1, 7),
    )
    assert pick(spans("syscall", story), "pid", "name", *TIMES) == [
        (7, "read", 0, 20, 0),
        (7, "execve", 10, 30, 1),
    ]


@pytest.mark.parametrize(("told_by", "end"), [("event", 30), ("record", 30), ("nothing", 10)])
def test_exit_does_not_last_to_the_end_of_the_trace(told_by, end):
    kind = "perf.data" if told_by == "record" else "trace.dat"
    story = story_of((10, SYS_ENTER(id=EXIT_GROUP), 0, 7), kind=kind)
    if told_by == "event":
        story.add(30, PROCESS_EXIT(pid=7), pid=7)
    if told_by == "record":
        story.file.exit(7, time=START + 30)
    story.add(1000, TICK())
    assert pick(spans("syscall", story), "name", *TIMES) == [("exit_group", 10, end, 0)]


@pytest.mark.parametrize("has_raw", [False, True])
def test_named_system_call_events_serve_only_without_the_raw_ones(has_raw):
    enter = EventFormat("syscalls:sys_enter_read", "int __syscall_nr")
    leave = EventFormat("syscalls:sys_exit_read", "int __syscall_nr; long ret")
    story = Story(names=NAMES)
    for ts in 0, 100:
        story.add(ts, enter(), pid=7)
        if has_raw:
            story.add(ts, SYS_ENTER(id=READ), pid=7)
            story.add(ts + 9, SYS_EXIT(id=READ, ret=4), pid=7)
        story.add(ts + 9, leave(ret=4), pid=7)
    assert pick(spans("syscall", story), "name", "ret", *TIMES) == [
        ("read", 4, 0, 9, 1),
        ("read", 4, 100, 109, 1),
    ]


def test_a_gap_cuts_a_system_call_in_two_and_only_its_own_cpus_interrupts():
    story = story_of(
        (0, SYS_ENTER(id=READ), 1, 7), (1, IRQ_ENTRY(irq=1), 0), (2, IRQ_ENTRY(irq=1), 1)
    )
    story.lose(20, 5)
    story.add(20, IRQ_EXIT(irq=1), cpu=0)
    story.add(25, IRQ_EXIT(irq=1), cpu=1)
    story.add(30, SYS_EXIT(id=READ), 1, 7)
    assert pick(spans("syscall", story), *TIMES) == [(0, 20, 0), (20, 30, 0)]
    assert pick(spans("irq", story), "cpu", *TIMES) == [
        (0, 1, 20, 0),
        (0, 20, 20, 0),
        (1, 2, 25, 1),
    ]


def test_nested_interrupts():
    story = story_of(
        (0, SOFTIRQ_RAISE(vec=3)),
        (2, SOFTIRQ_RAISE(vec=3)),
        (10, SOFTIRQ_ENTRY(vec=3), 0, 7),
        (20, IRQ_ENTRY(irq=236, name="eth0"), 0, 7),
        (22, TIMER_ENTRY(vector=236), 0, 7),
        (25, TIMER_EXIT(vector=236), 0, 7),
        (30, IRQ_EXIT(irq=236), 0, 7),
        (40, SOFTIRQ_EXIT(vec=3), 0, 7),
        (50, SOFTIRQ_ENTRY(vec=1), 1),
        (55, SOFTIRQ_EXIT(vec=1), 1),
    )
    assert pick(spans("irq", story), "name", "number", "is_vector", "pid", *TIMES) == [
        ("local_timer", 236, 1, 7, 22, 25, 1),
        ("eth0", 236, 0, 7, 20, 30, 1),
    ]
    assert pick(spans("softirq", story), "name", "number", "delay", *TIMES) == [
        ("NET_RX", 3, 10, 10, 40, 1),
        ("TIMER", 1, -1, 50, 55, 1),
    ]


def test_self_time_leaves_out_callees_and_interrupts():
    story = Story(names=NAMES)
    for ts, event, name, depth, flags in [
        (0, FUNCGRAPH_ENTRY, "outer", 0, 0),
        (10, FUNCGRAPH_ENTRY, "inner", 1, 0),
        (12, FUNCGRAPH_ENTRY, "tick", 2, HARDIRQ),
        (17, FUNCGRAPH_EXIT, "tick", 2, HARDIRQ),
        (30, FUNCGRAPH_EXIT, "inner", 1, 0),
        (100, FUNCGRAPH_EXIT, "outer", 0, 0),
        (110, FUNCGRAPH_ENTRY, "outer", 0, 0),
    ]:
        story.add(ts, event(func=story.address(name), depth=depth), pid=7, flags=flags)
    story.add(120, TICK())
    keys = "name", "depth", "self", "interrupted", "context", *TIMES
    assert pick(spans("function", story), *keys) == [
        ("tick", 2, 5, 0, "hardirq", 12, 17, 1),
        ("inner", 1, 15, 5, "task", 10, 30, 1),
        ("outer", 0, 80, 5, "task", 0, 100, 1),
        ("outer", 0, 10, 0, "task", 110, 120, 0),
    ]


def test_markers():
    texts = [
        (5, "E|7", 7),
        (10, "B|7|frame|1\n", 7),
        (11, "B|7|other thread", 8),
        (12, "B|7|draw\r\n", 7),
        (13, "S|7|load|1", 7),
        (14, "S|7|load|2", 7),
        (15, "Error: not a marker", 7),
        (16, "C|7|count|3", 7),
        (20, "E\n", 7),
        (30, "F|7|load|1\n", 8),
        (40, "E|7|frame", 7),
    ]
    story = story_of((0, TICK()), *((ts, PRINT(buf=text), 0, pid) for ts, text, pid in texts))
    story.add(50, PROCESS_EXIT(pid=8), pid=8)
    story.add(90, TICK())
    assert pick(spans("marker", story), "pid", "name", "depth", "is_async", *TIMES) == [
        (7, "", 0, 0, 0, 5, 0),
        (7, "draw", 1, 0, 12, 20, 1),
        (7, "load", 0, 1, 13, 30, 1),
        (7, "frame|1", 0, 0, 10, 40, 1),
        (8, "other thread", 0, 0, 11, 50, 0),
        (7, "load", 0, 1, 14, 90, 0),
    ]


def test_markers_on_a_track_end_by_track_and_cookie():
    texts = [
        (10, "G|7|net|fetch|1", 7),
        (11, "G|7|net|parse|2\n", 7),
        (12, "G|7|disk|read|1", 7),
        (13, "S|7|net|1", 7),
        (14, "G|7|no name|1", 7),
        (20, "H|7|net|1\n", 8),
        (30, "H|7|disk|read|1", 7),
        (40, "H|7|net|2", 7),
        (50, "F|7|net|1", 7),
        (60, "H|9|net|2", 9),
    ]
    story = story_of((0, TICK()), *((ts, PRINT(buf=text), 0, pid) for ts, text, pid in texts))
    assert pick(spans("marker", story), "pid", "name", "is_async", *TIMES) == [
        (7, "fetch", 1, 10, 20, 1),
        (7, "read", 1, 12, 30, 1),
        (7, "parse", 1, 11, 40, 1),
        (7, "net", 1, 13, 50, 1),
        (9, "", 1, 0, 60, 0),
    ]


B, C, E = b"BCE"
# The event, its fields of text and numbers, and the numbers for a beginning, a counter and an end.
KERNEL_MARKERS = [
    ("systrace:0", "name", "int flag", (1, 4, 2)),
    ("dpu:tracing_mark_write", "name", "char type", (B, C, E)),
    ("lwis:tracing_mark_write", "func_name", "char type", (B, C, E)),
    ("sde:tracing_mark_write", "trace_name", "char trace_type", (B, C, E)),
    ("mdss:tracing_mark_write", "trace_name", "bool trace_begin", (1, None, 0)),
]


@pytest.mark.parametrize("event, text, number, values", KERNEL_MARKERS)
def test_the_markers_of_androids_kernels_nest_with_a_threads_own(event, text, number, values):
    marker = EventFormat(event, f"int pid; __data_loc char[] {text}; {number}")
    story = story_of((0, PRINT(buf="B|7|ioctl"), 0, 7))
    for ts, name, value in zip((10, 20, 30), ("commit", "level", ""), values):
        if value is not None:
            story.add(ts, marker(**{text: name, number.split()[1]: value}), pid=7)
    story.add(40, PRINT(buf="E"), pid=7)
    assert pick(spans("marker", story), "pid", "name", "depth", *TIMES) == [
        (7, "commit", 1, 10, 30, 1),
        (7, "ioctl", 0, 0, 40, 1),
    ]


def test_a_kernels_marker_may_be_text():
    marker = EventFormat("vendor:tracing_mark_write", "__data_loc char[] buf")
    story = story_of((10, marker(buf="B|7|scan"), 0, 7), (30, marker(buf="E|7"), 0, 7))
    assert pick(spans("marker", story), "name", *TIMES) == [("scan", 10, 30, 1)]


def test_more_markers_that_never_end_than_a_batch_holds():
    story = story_of(*((n, PRINT(buf=f"B|7|{n}"), 0, 7) for n in range(10000)))
    assert pick(spans("marker", story), "name", "depth", "complete") == [
        (str(n), n, 0) for n in reversed(range(10000))
    ]


def test_requeued_split_and_flushed_block_requests():
    def request(event, sector, count, rwbs, **more):
        return event(dev=8 << 20 | 16, sector=sector, nr_sector=count, rwbs=rwbs, **more)

    story = story_of(
        (0, request(BLOCK_ISSUE, 64, 8, "RA"), 1, 7),
        (5, request(BLOCK_REQUEUE, 64, 8, "RA")),
        (10, request(BLOCK_ISSUE, 64, 8, "RA"), 1, 7),
        (20, request(BLOCK_COMPLETE, 64, 2, "RA")),
        (30, request(BLOCK_COMPLETE, 66, 6, "RA", error=-5)),
        (40, request(BLOCK_ISSUE, 0, 0, "FF"), 0, 8),
        (45, request(BLOCK_COMPLETE, 2**64 - 1, 0, "FF")),
        (46, request(BLOCK_COMPLETE, 0, 0, "WS")),
        (50, request(BLOCK_COMPLETE, 8, 8, "W")),
    )
    keys = "pid", "device", "operation", "sector", "bytes", "error", *TIMES
    assert pick(spans("block", story), *keys) == [
        (7, "8:16", "read", 64, 4096, -5, 10, 30, 1),
        (8, "8:16", "flush", 0, 0, 0, 40, 45, 1),
        (0, "8:16", "write", 8, 4096, 0, 50, 50, 0),
    ]


def test_a_mutex_that_spins_then_sleeps_and_a_spinlock_inside():
    story = story_of(
        (0, LOCK_BEGIN(lock_addr=0x10, flags=33), 0, 7, 0, "do_open;__mutex_lock.constprop.0"),
        (5, LOCK_BEGIN(lock_addr=0x20, flags=1), 0, 7, 0, "tick;_raw_spin_lock"),
        (7, LOCK_END(lock_addr=0x20), 0, 7),
        (10, LOCK_BEGIN(lock_addr=0x10, flags=32), 0, 7),
        (50, LOCK_END(lock_addr=0x10), 1, 7),
    )
    assert pick(spans("lock", story), "address", "type", "caller", *TIMES) == [
        (0x20, "spinlock", "tick", 5, 7, 1),
        (0x10, "mutex", "do_open", 0, 50, 1),
    ]


def test_work_items():
    story = Story(names=NAMES)
    flush, tasklet = ({"work": n, "function": story.address(f"work{n}")} for n in (1, 2))
    story.add(0, WORK_QUEUE(**flush), pid=7)
    story.add(30, WORK_START(**flush), pid=8)
    story.add(32, WORK_START(**tasklet), pid=8, flags=SOFTIRQ)
    story.add(34, WORK_END(**tasklet), pid=8, flags=SOFTIRQ)
    story.add(35, WORK_QUEUE(**flush), pid=8)
    story.add(50, WORK_END(**flush), pid=8)
    story.add(60, WORK_START(**flush), pid=8)
    assert pick(spans("work", story), "function", "delay", *TIMES) == [
        ("work2", -1, 32, 34, 1),
        ("work1", 30, 30, 50, 1),
        ("work1", 25, 60, 60, 0),
    ]


def test_idle_states_and_frequencies_belong_to_the_cpu_that_the_event_names():
    story = story_of(
        (0, CPU_FREQUENCY(state=800000, cpu_id=3)),
        (5, CPU_IDLE(state=2**32 - 1, cpu_id=1), 1),
        (10, CPU_IDLE(state=2, cpu_id=1), 1),
        (20, CPU_FREQUENCY(state=3000000, cpu_id=3)),
        (40, CPU_IDLE(state=2**32 - 1, cpu_id=1), 1),
    )
    assert pick(spans("cpu_idle", story), "cpu", "state", *TIMES) == [
        (1, -1, 0, 5, 0),
        (1, 2, 10, 40, 1),
    ]
    assert pick(spans("cpu_frequency", story), "cpu", "khz", *TIMES) == [
        (3, 800000, 0, 20, 1),
        (3, 3000000, 20, 40, 0),
    ]


def totals_by(rows, key):
    counts, sums = Counter(), Counter()
    for row in rows:
        if row["complete"]:
            counts[row[key]] += 1
            sums[row[key]] += row["duration"]
    return {name: (counts[name], sums[name]) for name in counts}


def test_softirqs_are_those_of_trace_cmds_profile():
    path = recording("sched.dat")
    theirs = {name: row[:2] for name, row in profile_totals(path, "softirq_entry:").items()}
    assert totals_by(spans("softirq", path), "name") == theirs != {}


def test_lock_waits_are_those_of_perf_lock():
    path = recording("everyday/locks.perf.data")
    perf("--version")
    command = ["perf", "lock", "contention", "--force", "--threads", "--input", path]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    theirs = re.findall(r"^ *(\d+) +([\d.]+) (\w+)(?: +[\d.]+ \w+){2} +(\d+) ", text, re.MULTILINE)
    ours = totals_by(spans("lock", path), "pid")
    assert len(theirs) > 3
    for count, total, unit, pid in theirs:
        scale = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}[unit]
        assert ours[int(pid)] == (int(count), pytest.approx(float(total) * scale, abs=scale / 100))
