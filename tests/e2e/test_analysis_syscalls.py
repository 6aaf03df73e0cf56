"""syscall-latency."""

import re

import pytest
from support.analyses import FORMATS, Story, analyze, figures, pick
from support.events import SYS_ENTER, SYS_EXIT
from support.formats import EventFormat
from support.perfdata_oracle import perf
from support.recordings import recording

READ, OPEN, SIGRETURN, EXECVE, EXECVEAT = 0, 2, 15, 59, 322
NAMES = {7: "reader", 8: "opener"}


def call(story, start, end, number, result=0, pid=7, exit_number=None):
    story.add(start, SYS_ENTER(id=number), pid=pid)
    story.add(end, SYS_EXIT(id=exit_number or number, ret=result), cpu=1, pid=pid)


@pytest.mark.parametrize("kind", FORMATS)
def test_times_and_errors_by_name_and_by_task(kind):
    story = Story(kind, NAMES)
    story.add(50, SYS_EXIT(id=READ), pid=7)
    call(story, 100, 400, READ, 10)
    call(story, 500, 600, READ, -11)
    call(story, 700, 2700, READ, -512, pid=8)
    call(story, 3000, 3040, OPEN, -2, pid=8)
    call(story, 3100, 3160, OPEN, -2, pid=8)
    call(story, 3200, 3220, OPEN, -4096, pid=8)  # an address, as mmap may return
    story.add(4000, SYS_ENTER(id=READ), pid=7)

    report = figures("syscall-latency", story)

    keys = "count", "total_ns", "mean_ns", "p50_ns", "p99_ns", "max_ns", "errors"
    assert pick(report["syscalls"], "syscall", *keys) == [
        ("read", 3, 2400, 800, 300, 2000, 2000, {"EAGAIN": 1, "ERESTARTSYS": 1}),
        ("open", 3, 120, 40, 40, 60, 60, {"ENOENT": 2}),
    ]
    assert pick(report["tasks"], "task", "pid", "syscall", "count", "total_ns", "errors") == [
        ("opener", 8, "read", 1, 2000, {"ERESTARTSYS": 1}),
        ("reader", 7, "read", 2, 400, {"EAGAIN": 1}),
        ("opener", 8, "open", 3, 120, {"ENOENT": 2}),
    ]
    assert (report["count"], report["unmatched"]) == (6, {"entries": 1, "exits": 1})
    assert analyze("syscall-latency", story).lines[:4] == [
        "By system call",
        "syscall  count     total    mean     p50       p99     worst  errors",
        "read         3  2.400 us  800 ns  300 ns  2.000 us  2.000 us  1 EAGAIN, 1 ERESTARTSYS",
        "open         3    120 ns   40 ns   40 ns     60 ns     60 ns  2 ENOENT",
    ]


@pytest.mark.parametrize("kind", FORMATS)
def test_ids_that_name_no_call_or_change_on_the_way(kind):
    story = Story(kind, NAMES)
    call(story, 100, 500, -1, -38)
    call(story, 600, 900, SIGRETURN, -4, exit_number=-1)
    call(story, 1000, 1200, EXECVEAT, exit_number=EXECVE)
    call(story, 1300, 1400, 9999, -38)
    call(story, 1500, 9000, READ, exit_number=OPEN)

    report = figures("syscall-latency", story)

    assert pick(report["syscalls"], "syscall", "total_ns", "errors") == [
        ("syscall(-1)", 400, {"ENOSYS": 1}),
        ("rt_sigreturn", 300, {}),
        ("execveat", 200, {}),
        ("syscall(9999)", 100, {"ENOSYS": 1}),
    ]
    assert report["unmatched"] == {"entries": 1, "exits": 1}


@pytest.mark.parametrize(
    "machine, number, error", [("aarch64", 63, "ENOSYS"), ("mips64", 5000, "38")]
)
def test_names_follow_the_traced_machine(machine, number, error):
    story = Story(names=NAMES, uname=f"Linux board 6.12.0 {machine}")
    call(story, 100, 200, number, -38)
    rows = figures("syscall-latency", story)["syscalls"]
    assert pick(rows, "syscall", "errors") == [("read", {error: 1})]


@pytest.mark.parametrize("kind", FORMATS)
def test_events_of_single_calls_serve_without_the_raw_ones(kind):
    story = Story(kind, NAMES)
    story.add(100, EventFormat("syscalls:sys_enter_close", "int __syscall_nr; long fd")(), pid=7)
    leave = EventFormat("syscalls:sys_exit_close", "int __syscall_nr; long ret")
    story.add(350, leave(ret=-9), pid=7)
    rows = figures("syscall-latency", story)["syscalls"]
    assert pick(rows, "syscall", "total_ns", "errors") == [("close", 250, {"EBADF": 1})]


def test_a_call_recorded_in_both_ways_counts_once():
    report = figures("syscall-latency", recording("syscalls.dat"))
    # trace-cmd report shows 668 sys_enter, of which 3 are exit and 1 is exit_group.
    assert (report["count"], report["unmatched"]["entries"]) == (664, 4)


def test_agrees_with_perf_trace():
    path = recording("syscalls.perf.data")
    perf("trace", "--force", "-s", "-i", path, "-o", "summary.txt")
    theirs = {}
    with open("summary.txt") as summary:
        for line in summary:
            if task := re.match(r" \S+ \((\d+)\), \d+ events", line):
                pid = int(task[1])
            elif re.match(r"   \w+ +\d+ +\d+ ", line):
                name, count, errors, total, _, _, worst, _ = line.split()
                theirs[pid, name] = int(count), int(errors), float(total), float(worst)

    report = figures("syscall-latency", path)

    ours = {(row["pid"], row["syscall"]): row for row in report["tasks"]}
    # perf counts an exit without an entry as a call that took no time.
    alone = [theirs.pop(key) for key in set(theirs) - set(ours)]
    assert alone == [(1, 0, 0, 0)] * report["unmatched"]["exits"]
    assert len(ours) > 30
    for key, row in ours.items():
        times = [pytest.approx(row[name] / 1e6, abs=0.00051) for name in ("total_ns", "max_ns")]
        assert theirs[key] == (row["count"], sum(row["errors"].values()), *times), key
