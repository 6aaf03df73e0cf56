"""The analyses in live mode, on a directory that stands in for tracefs."""

import json

import pytest
import support.tracefs
from support import events
from support.analyses import TEXT
from support.events import BLOCK_COMPLETE, BLOCK_ISSUE, IRQ_ENTRY, IRQ_EXIT, LOCK_BEGIN, LOCK_END
from support.runner import kstrace
from support.tracefs import Tracefs

REQUEST = {"nr_sector": 8, "rwbs": "R"}
SWITCH = events.SCHED_SWITCH
RUNS = {
    "block-latency": ("block:*", [BLOCK_ISSUE(**REQUEST)], BLOCK_COMPLETE(**REQUEST), []),
    "irq-latency": ("irq:*", [IRQ_ENTRY(name="eth0")], IRQ_EXIT(), []),
    "syscall-latency": ("raw_syscalls:*", [events.SYS_ENTER()], events.SYS_EXIT(), []),
    "lock-contention": ("lock:*", [LOCK_BEGIN()], LOCK_END(), []),
    "markers": ("print", [events.PRINT(buf="B|7|job")], events.PRINT(buf="E"), []),
    "cpus": ("sched_switch", [SWITCH(next_pid=7)], SWITCH(prev_pid=7), []),
    "flame": (
        "sched_switch",
        [SWITCH(prev_pid=7, prev_state=1), events.kernel_stack(TEXT)],
        SWITCH(next_pid=7),
        ["--stacks", "--arg=--off-cpu"],
    ),
}


@pytest.fixture
def tracefs(shim, monkeypatch):
    more = BLOCK_ISSUE, BLOCK_COMPLETE, IRQ_ENTRY, IRQ_EXIT, events.SYS_ENTER, events.SYS_EXIT
    monkeypatch.setattr(
        support.tracefs, "FORMATS", {*support.tracefs.FORMATS, *more, LOCK_BEGIN, LOCK_END}
    )
    return Tracefs(shim)


@pytest.mark.parametrize("name", RUNS)
def test_reports_at_the_end_of_the_run(tracefs, name):
    selection, entry, exit, options = RUNS[name]
    tracefs.add(0, [*((1000, payload) for payload in entry), (1750, exit)], pid=7)
    result = tracefs.run("-s", name, "-e", selection, "--arg=--json", *options, "--", "true")
    report = json.loads(result.stdout)
    assert (report["total_ns"], report["status"]) == (750, "done")


def test_profile_by_name_with_a_command(tracefs):
    tracefs.add(0, [(1000, SWITCH(prev_pid=7)), (1000, events.kernel_stack(TEXT))], pid=7)
    words = "profile --live --sort pid --stacks -e sched_switch --json -- true"
    (row,) = json.loads(kstrace(*words.split(), env=tracefs.env).stdout)["rows"]
    assert (row["event"], row["pid"], row["samples"]) == ("sched:sched_switch", 7, 1)


def test_a_full_stdout_is_one_line_and_leaves_no_instance(tracefs):
    with open("/dev/full", "wb") as full:
        arguments = "-s", "export-to-jsonl", "-e", "tick", "--", "true"
        (line,) = tracefs.run(*arguments, stdout=full, status=1).stderr.splitlines()
    assert "No space left" in line
    assert tracefs.is_clean()


def test_missing_events_give_the_live_command(tracefs):
    result = tracefs.run("-s", "irq-latency", "-e", "tick", "--", "true", status=1)
    assert "kstrace script --live -e 'irq:irq_handler_*'" in result.stderr


def test_wakeup_latency_asks_for_a_recording(tracefs):
    result = tracefs.run("-s", "wakeup-latency", "-e", "sched:*", "--", "true", status=1)
    assert "trace-cmd record -e sched:sched_waking" in result.stderr
