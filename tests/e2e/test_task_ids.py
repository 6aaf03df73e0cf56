"""Ids that are not what they seem: those of a PID namespace, and processes that are unknown."""

from pathlib import Path

import pytest
from support.analyses import START, Story, pick
from support.events import SYS_ENTER, SYS_EXIT, TICK
from support.handlers import dump
from support.library import IN_PROCESS
from support.library import kstrace as library
from support.perfdata import PerfData, Type
from support.pftrace import bundle, event, field, marker, packet, write
from support.recordings import recording
from support.runner import kstrace, run_script
from support.spans import spans
from support.sql import rows

pytestmark = IN_PROCESS
QUIET = pytest.mark.filterwarnings("ignore:.*PID namespace")

# By the kernel's id. The namespace's id of bash is the kernel's of kworker.
NAMES = {0: "swapper", 7: "kworker", 100: "bash", 101: "helper"}
PID_AND_TID = {0: (0, 0), 7: (0, 0), 100: (7, 7), 101: (7, 8)}


class Container(Story):
    """It takes the kernel's ids, and gives the samples the namespace's."""

    def __init__(self):
        super().__init__("perf.data", NAMES)
        self._events[TICK] = self.file.tracepoint(TICK)
        self.file.comm(7, "bash")
        self.file.comm(7, "helper", tid=8)

    def add(self, ts, payload, cpu=0, pid=0, **unused):
        if payload.format not in self._events:
            self._events[payload.format] = self.file.tracepoint(payload.format)
        raw = self.file.metadata.encode(payload, pid)
        self.file.sample(self._events[payload.format], START + ts, cpu, *PID_AND_TID[pid], raw=raw)

    def switch_record(self, ts, tid, is_out):
        self.file.side(Type.SWITCH, b"", is_out << 13, time=START + ts, pid=7, tid=tid)


def container():
    story = Container()
    story.switch(10, 0, 7)
    story.wake(20, 100, by=7)
    story.switch(30, 7, 100)
    story.switch(50, 100, 101)
    story.switch(90, 101, 0)
    return story


def test_a_namespace_gets_a_warning_and_handlers_get_what_perf_gives():
    script = """
        def process_event(given):
            print(given["comm"], given["sample"]["tid"])
        def sched__sched_switch(common_pid, common_comm):
            print(common_comm, common_pid)
    """
    result = run_script(script, *container().write())
    assert result.lines == ["swapper 0", "swapper 0", "swapper 7", "bash 100", "helper 101"]
    assert result.stderr.count("was recorded in a PID namespace") == 1


def test_a_thread_that_is_ending_is_no_sign_of_a_namespace():
    data = PerfData()
    tick = data.tracepoint(TICK)
    data.comm(7, "bash")
    for time, tid in (1, -1), (2, 7), (3, -1):
        data.sample(tick, time, pid=tid, raw=data.metadata.encode(TICK(), 7))
    assert not kstrace("script", data.write()).stderr
    assert library.open("perf.data").tasks() == {7: "bash"}


@QUIET
def test_a_task_outside_the_namespace_has_its_own_name():
    path = container().write()[-1]
    assert rows("SELECT pid, tgid, comm FROM tasks ORDER BY 1", path) == [
        (0, 0, "swapper"),
        (7, None, "kworker"),
        (100, 7, "bash"),
        (101, 7, "helper"),
    ]
    assert library.open(path).tasks() == NAMES
    waits = [row for row in spans("thread", path) if row["state"] == "runnable"]
    assert pick(waits, "pid", "waker_pid", "waker_comm") == [(100, 7, "kworker")]


@QUIET
def test_without_the_scheduler_such_a_task_has_no_name():
    story = Container()
    story.add(10, SYS_ENTER(), pid=7)
    story.add(20, SYS_EXIT(), pid=7)
    assert pick(spans("syscall", story), "pid", "comm") == [(7, "<...>")]
    assert rows("SELECT pid, comm FROM tasks", "perf.data") == [(7, "<...>")]
    assert library.open("perf.data").tasks() == {7: "<...>"}


@pytest.mark.parametrize(
    ("option", "value", "pids"),
    [
        ("--tid", "7", {100}),
        ("--tid", "100", set()),
        ("--pid", "7", {100, 101}),
        ("--filter", "common_pid == 7", {7}),
    ],
)
def test_an_option_selects_the_same_threads_in_events_and_spans(option, value, pids):
    path = container().write()[-1]
    assert {each.pid for each in dump(path, option, value).events} == pids
    wanted = [row for row in spans("thread", path) if row["pid"] in pids]
    assert spans("thread", path, option, value) == wanted
    assert {row["pid"] for row in wanted} == pids


def test_a_trace_dat_gets_the_kernels_ids_and_names():
    kstrace("convert", "--to", "dat", "-o", "copy.dat", *container().write())
    assert dict(rows("SELECT pid, comm FROM tasks", "copy.dat")) == NAMES


def test_a_task_outside_the_namespace_has_its_own_track_in_perfetto():
    kstrace("convert", "--to", "perfetto", "-o", "out", "-e", "span:thread", *container().write())
    for tid in 7, 100, 101:
        assert field(4, {1: tid, 2: tid}) in Path("out").read_bytes()  # a ThreadDescriptor


def test_perfs_own_records_do_not_concern_the_thread_with_that_id_in_the_kernel():
    story = Container()
    story.add(5, SYS_ENTER(), cpu=1, pid=7)
    story.switch_record(10, 7, is_out=False)
    story.add(15, SYS_ENTER(), pid=100)
    story.switch(20, 100, 0)
    story.switch_record(21, 7, is_out=True)
    story.file.exit(7, time=START + 30)
    story.add(40, SYS_EXIT(), cpu=1, pid=7)
    runs = [row for row in spans("thread", story) if row["state"] == "running"]
    assert pick(runs, "pid", "start", "end", "complete") == [(100, 10, 20, 1)]
    assert pick(spans("syscall", story), "pid", "end", "complete") == [(100, 30, 0), (7, 40, 1)]


def test_switch_records_whose_thread_has_no_tracepoint():
    story = Container()
    story.switch_record(10, 8, is_out=False)
    story.switch_record(20, 8, is_out=True)
    story.add(30, TICK(), pid=100)
    assert pick(spans("thread", story), "pid", "start", "end")[0] == (8, 10, 20)
    story.wake(40, 7, by=100)
    assert "switch records are left out" in kstrace("threads", *story.write()).stderr


@QUIET
def test_a_recording_from_wsl():
    path = recording("x64-userevents.data")
    names = dict(rows("SELECT pid, comm FROM tasks", path))
    assert (names[172], names[237]) == ("kworker/10:1", "init")
    assert library.open(path).tasks() == names
    for option, value, thread in ("--tid", "189", "Relay(190)"), ("--pid", "1220", "bash"):
        assert thread in {row["comm"] for row in spans("thread", path, option, value)}
        assert len({row["pid"] for row in spans("thread", path, option, value)}) == 1


@pytest.mark.parametrize(("tid", "warns"), [(7, True), (100, False)])
def test_perfs_text_from_a_namespace(tid, warns):
    Path("trace.txt").write_text(
        f"bash {tid} [000] 1.000000: sched:sched_switch: prev_comm=bash prev_pid=100 prev_prio=120"
        " prev_state=S ==> next_comm=swapper/0 next_pid=0 next_prio=120\n"
    )
    assert ("PID namespace" in kstrace("script", "trace.txt").stderr) == warns


def text_with_processes():
    line = "a-{} ({}) [000] ..... 1.000000: tracing_mark_write: x\n"
    ids = [(7, 7), (8, 7), (9, "-------"), (10, "-------"), (11, 11)]
    Path("trace.txt").write_text("".join(line.format(*each) for each in ids))
    return "trace.txt"


def perfetto_with_processes():
    """9 is not listed. It starts the thread 10 and the process 11."""
    tree = {1: {1: 7, 3: ["a"]}, 2: {1: 8, 2: "a", 3: 7}}
    births = [
        event(1, 9, 235, {1: tid, 2: "a", 3: flags}) for tid, flags in ((10, 1 << 16), (11, 0))
    ]
    return write(
        bundle(0, *births, *(marker(tid, tid, "x") for tid in range(7, 12))), packet({2: tree})
    )


@pytest.mark.parametrize("make", [text_with_processes, perfetto_with_processes])
def test_an_unknown_process_is_not_the_threads_id(make):
    path = make()
    tasks = rows("SELECT pid, tgid FROM tasks ORDER BY 1", path)
    assert tasks == [(7, 7), (8, 7), (9, None), (10, None), (11, 11)]
    lines = kstrace("script", "--format", "ftrace", "-O", "record-tgid", "--tid", "10", path).lines
    assert "(-------)" in lines[-1]
    warning = "does not tell the process of some threads"
    assert warning in kstrace("script", "--pid", "7", path).stderr
    assert warning not in kstrace("script", "--tid", "7", path).stderr


def test_known_processes_get_no_warning():
    path = write(
        bundle(0, marker(1, 0, "x"), marker(2, 7, "x")), packet({2: {1: {1: 7, 3: ["a"]}}})
    )
    assert not kstrace("script", "--pid", "7", path).stderr


def test_a_trace_dat_beside_a_perf_data_still_has_no_processes():
    story, data = Story(), PerfData()
    story.add(0, TICK(), pid=9)
    data.sample(data.counter(), START, pid=7, tid=8)
    tasks = rows("SELECT pid, tgid FROM tasks ORDER BY 1", "-i", *story.write(), "-i", data.write())
    assert tasks == [(8, 7), (9, None)]


def test_a_counters_sample_has_the_common_values():
    data = PerfData()
    data.sample(data.counter(), 10, cpu=2, pid=7, tid=8)
    [sample] = library.open(data.write()).events()
    assert (sample.common_ts, sample.common_cpu, sample.common_pid) == (10, 2, 8)
