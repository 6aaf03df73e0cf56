"""common_comm is the task's name at that moment, as far as the trace tells."""

import json
import random
from pathlib import Path

import pytest
from support import pftrace
from support.events import (
    SCHED_PROCESS_EXEC,
    SCHED_PROCESS_FORK,
    SCHED_SWITCH,
    SCHED_WAKEUP,
    SCHED_WAKEUP_NEW,
    SCHED_WAKING,
    TASK_RENAME,
    TICK,
)
from support.formats import EventFormat
from support.handlers import handler_events
from support.runner import kstrace, run_script
from support.spans import spans
from support.tracedat import Trace

# Recent kernels keep these names out of line.
DYNAMIC_FORK = EventFormat(
    "sched:sched_process_fork",
    "__data_loc char[] parent_comm; pid_t parent_pid; __data_loc char[] child_comm;pid_t child_pid",
)

# Each tells that task 5 is called "learnt", and is recorded by the given task.
LESSONS = {
    "switch in": (SCHED_SWITCH(prev_comm="other", prev_pid=6, next_comm="learnt", next_pid=5), 6),
    "switch out": (SCHED_SWITCH(prev_comm="learnt", prev_pid=5, next_comm="other", next_pid=6), 5),
    "waking": (SCHED_WAKING(comm="learnt", pid=5), 6),
    "wakeup": (SCHED_WAKEUP(comm="learnt", pid=5), 6),
    "wakeup_new": (SCHED_WAKEUP_NEW(comm="learnt", pid=5), 6),
    "fork": (SCHED_PROCESS_FORK(parent_pid=6, child_comm="learnt", child_pid=5), 6),
    "dynamic fork": (DYNAMIC_FORK(parent_pid=6, child_comm="learnt", child_pid=5), 6),
    "exec": (SCHED_PROCESS_EXEC(filename="/usr/bin/learnt", pid=5, old_pid=5), 5),
    "rename": (TASK_RENAME(pid=5, oldcomm="saved", newcomm="learnt"), 5),
    "rename by another": (TASK_RENAME(pid=5, oldcomm="saved", newcomm="learnt"), 6),
}


def names(trace, *options):
    return [event.comm for event in handler_events(*options, trace.write())]


@pytest.mark.parametrize("lesson", LESSONS)
def test_names_are_learnt_from_events_that_have_no_handler(lesson, reader):
    payload, pid = LESSONS[lesson]
    trace = Trace().add(TICK(), 10, pid=5).add(payload, 20, cpu=1, pid=pid).add(TICK(), 30, pid=5)
    trace.comms[5] = "saved"
    source = "def test__tick(common_comm): print(common_comm)"
    assert run_script(source, "--reader", reader, trace.write()).lines == ["saved", "learnt"]


@pytest.mark.parametrize(
    "option", [["-e", "tick"], ["-C", "0"], ["--tid", "5"], ["--time", "2,"], ["--instance", "top"]]
)
def test_names_are_learnt_from_events_that_are_filtered_out(option):
    trace = Trace().add(SCHED_WAKING(comm="learnt", pid=5), 10**9, cpu=1, pid=6, instance="other")
    assert names(trace.add(TICK(), 3 * 10**9, pid=5), *option) == ["learnt"]


def test_unknown_and_idle_tasks():
    trace = Trace().add(TICK(), 1, pid=99)
    trace.add(SCHED_SWITCH(prev_comm="swapper/1", prev_pid=0, next_pid=5), 2, pid=0)
    assert names(trace.add(TICK(), 3, pid=0)) == ["<...>", "swapper", "swapper"]


def test_a_switch_names_the_task_that_records_it():
    trace = Trace().add(SCHED_SWITCH(prev_comm="now", prev_pid=5, next_pid=6), 1, pid=5)
    trace.comms[5] = "at-the-end"
    assert names(trace) == ["now"]


def test_during_a_rename_the_name_is_still_the_old_one():
    trace = Trace().add(TASK_RENAME(pid=5, oldcomm="first", newcomm="second"), 1, pid=5)
    trace.add(TASK_RENAME(pid=5, oldcomm="second", newcomm="third"), 2, pid=5)
    trace.comms[5] = "third"
    assert names(trace.add(TICK(), 3, pid=5)) == ["first", "second", "third"]


def test_exec_truncates_the_name_as_the_kernel_does():
    trace = Trace().add(SCHED_PROCESS_EXEC(filename="./a-very-long-program-name", pid=5), 1, pid=5)
    assert names(trace.add(TICK(), 2, pid=5))[1] == "a-very-long-pro"


def test_a_name_of_sixteen_bytes_is_read_whole_and_no_further():
    pid = int.from_bytes(b"AAA\0", "little")  # it follows the name in the record
    trace = Trace().add(SCHED_WAKING(comm="sixteen-bytes-xy", pid=pid), 1)
    assert names(trace.add(TICK(), 2, pid=pid))[1] == "sixteen-bytes-xy"


def test_odd_saved_names(reader):
    trace = Trace()
    trace.comms.update({1: "two words", 2: "two\nlines", 3: b"bad\xff", 4: "after"})
    for pid in (1, 3, 4):
        trace.add(TICK(), ts=pid, pid=pid)
    assert names(trace, "--reader", reader) == ["two words", "bad\\xff", "after"]


def test_names_follow_time_through_a_long_trace(reader):
    trace = Trace(compression="zstd")
    for n in range(3000):
        trace.add(SCHED_WAKING(comm=f"name{n}", pid=5 + n % 700), ts=2 * n, cpu=1, pid=1)
        trace.add(TICK(), ts=2 * n + 1, pid=5 + n % 700)
    assert names(trace, "--reader", reader, "-e", "tick") == [f"name{n}" for n in range(3000)]


def test_names_that_come_back_and_tasks_that_share_a_cache_slot():
    generator = random.Random(1)
    trace, known, expected = Trace(), {}, []
    for n in range(2000):
        pid, seen = (5 + 4096 * generator.randrange(3) for _ in range(2))
        name = known[pid] = generator.choice(["one", "two"])
        lessons = [SCHED_WAKING(comm=name, pid=pid), SCHED_PROCESS_EXEC(filename=name, pid=pid)]
        trace.add(generator.choice(lessons), ts=2 * n, cpu=1, pid=1).add(
            TICK(), 2 * n + 1, pid=seen
        )
        expected.append(known.get(seen, "<...>"))
    assert names(trace, "-e", "tick") == expected


def test_a_filter_sees_learnt_names_although_the_command_shows_none():
    trace = Trace().add(SCHED_WAKING(comm="learnt", pid=5), 1, pid=6).add(TICK(), 2, pid=5)
    for option in (["-c", "learnt"], ["--filter", "COMM == learnt"]):
        summary = json.loads(kstrace("info", "--json", *option, trace.write()).stdout)
        assert summary["event_counts"] == {"test:tick": 1}


@pytest.mark.parametrize(
    ("command", "comm"), [("com.google.android.youtube", "android.youtube"), ("/sbin/adbd", "adbd")]
)
def test_the_command_in_atraces_task_column_selects_all_its_lines(command, comm):
    switch = "sched_switch: prev_comm={} prev_pid={} prev_prio=120 prev_state=S ==> "
    switch += "next_comm={} next_pid={} next_prio=120"
    lines = [
        (command, 7, "tracing_mark_write: x"),
        (command, 7, switch.format(comm, 7, comm, 8)),
        (comm, 8, switch.format(comm, 8, comm, 7)),
        (command, 7, "tracing_mark_write: y"),
    ]
    Path("trace.txt").write_text(
        "".join(
            f"{task}-{tid} (    7) [000] ...1 1.00000{i}: {text}\n"
            for i, (task, tid, text) in enumerate(lines)
        )
    )
    assert [event.pid for event in handler_events("-c", command, "trace.txt")] == [7, 7, 7]
    assert {row["pid"] for row in spans("thread", "trace.txt", "-c", command)} == {7}


def test_the_name_of_a_perfetto_process_selects_its_main_thread():
    tree = {1: {1: 7, 3: ["com.google.android.youtube"]}}
    wakeup = pftrace.event(2, 8, 20, {1: "android.youtube", 2: 7})
    events = pftrace.marker(1, 7, "x"), wakeup, pftrace.marker(3, 7, "y")
    path = pftrace.write(pftrace.bundle(0, *events), pftrace.packet({2: tree}))
    selected = handler_events("-c", "com.google.android.youtube", path)
    assert [event.ts for event in selected] == [1, 3]
