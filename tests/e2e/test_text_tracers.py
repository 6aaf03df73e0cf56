"""The text of the latency tracers, and the task states in trace-cmd's."""

from pathlib import Path

import pytest
from support.recordings import recording
from support.runner import kstrace, printed_by
from support.texts import calls, calls_of_text

HWLAT = "#3     inner/outer(us):   12/140   ts:1700000000.000000089"
GAP = dict(duration=12, outer_duration=140, tv_sec=1700000000, tv_nsec=89, seqnum=3)
TASKS = dict(prev_pid=5, next_pid=2389, next_cpu=3, prev_prio=94, next_prio=120, next_state=0)
LINES = {
    "#1     context    irq timer_latency       932 ns": (
        "timerlat",
        dict(seqnum=1, context=0, timer_latency=932),
    ),
    "#123456 context user-ret timer_latency 12345678901 ns": (
        "timerlat",
        dict(seqnum=123456, context=2, timer_latency=12345678901),
    ),
    "1000000        190  99.98100       9     18      0   1007     17      1": (
        "osnoise",
        dict(runtime=1000000, noise=190, max_sample=9, hw_count=18, nmi_count=0)
        | dict(irq_count=1007, softirq_count=17, thread_count=1),
    ),
    f"{HWLAT} count:2": ("hwlat", dict(GAP, count=2, nmi_total_ts=0, nmi_count=0)),
    f"{HWLAT} count:2 nmi-count:4": ("hwlat", dict(GAP, count=2, nmi_total_ts=0, nmi_count=4)),
    f"{HWLAT} count:1 nmi-total:7 nmi-count:4": (
        "hwlat",
        dict(GAP, count=1, nmi_total_ts=7, nmi_count=4),
    ),
    "       5: 94:R   + [003]    2389:120:R a b": ("wakeup", dict(TASKS, prev_state=0)),
    "       5: 94:D ==> [003]    2389:120:R a b": ("context_switch", dict(TASKS, prev_state=2)),
}


def text_of(bodies):
    return "".join(f"  <...>-867  [003] d.h1.  54.02932{n}: {b}\n" for n, b in enumerate(bodies))


@pytest.mark.parametrize("change", [str, lambda body: " ".join(body.split())])
def test_lines_become_the_events_of_a_trace_dat(change):
    read = calls_of_text(text_of(map(change, LINES)))
    assert [(call.name, call.fields) for call in read] == [
        (f"ftrace__{name}", fields) for name, fields in LINES.values()
    ]
    assert read.stderr == ""


def test_the_fields_are_those_of_a_kernels_formats():
    built_in = calls_of_text(text_of(LINES))
    given = calls_of_text(text_of(LINES), "--formats", recording("newer/binary.dat"))
    assert [list(c.fields.items()) for c in built_in] == [list(c.fields.items()) for c in given]
    assert given.stderr == ""


def test_trace_cmds_text_of_them():
    expected = calls_of_text(text_of(LINES))
    kstrace("convert", "--to", "dat", "-o", "a.dat", "trace.txt")
    read = calls_of_text(printed_by("trace-cmd", "report", "a.dat"))
    expected[2].fields["runtime"] = 0
    assert [call.fields for call in read] == [call.fields for call in expected]
    assert read.stderr.endswith("so they are 0 or empty: osnoise.runtime\n")


def test_hwlat_before_it_had_a_count():
    read = calls_of_text(text_of([HWLAT]))
    assert read[0].fields == dict(GAP, count=0, nmi_total_ts=0, nmi_count=0)
    assert "0 or empty: hwlat.count" in read.stderr


def test_trace_cmds_wakeup_latencies():
    trace = recording("twins/request.dat")
    text = printed_by("trace-cmd", "report", "-w", trace)
    read, plain = calls_of_text(text), calls_of_text(printed_by("trace-cmd", "report", trace))
    assert b" Latency: " in text and (read, read.stderr) == (plain, plain.stderr)


@pytest.mark.parametrize(
    "options, states",
    [
        (["-N"], {"R+": 256, "Z": 32, "X": 16}),
        (["-R"], {"R+": 256, "Z": 32, "X": 16}),
        ([], {"Z": 32, "X": 16, "I": 128}),
    ],
)
def test_task_states_in_our_trace_cmd_format(options, states):
    switch = "sched_switch: prev_comm=a prev_pid=7 prev_prio=1 prev_state={} ==> next_comm=b"
    Path("a.txt").write_text(text_of(f"{switch} next_pid=9 next_prio=1".format(s) for s in states))
    Path("b.txt").write_text(kstrace("script", "--format", "trace-cmd", *options, "a.txt").stdout)
    assert [call.fields["prev_state"] for call in calls("-i", "b.txt")] == list(states.values())
