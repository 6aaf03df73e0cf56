"""The tests' own trace writer and oracle agree with each other and with trace-cmd."""

import subprocess

import pytest
from support.events import BPRINT, SCHED_SWITCH, TICK
from support.layouts import LAYOUTS, varied_trace
from support.oracle import library_records, trace_cmd_report
from support.records import assert_same
from support.tracedat import Trace

READABLE = [name for name in LAYOUTS if "zlib" not in name]


@pytest.mark.parametrize("layout", READABLE)
def test_libtracecmd_reads_what_was_written(layout):
    trace = varied_trace(**LAYOUTS[layout])
    records = library_records(trace.write())
    assert_same(records, trace.records())
    assert [record.lost for record in records if record.lost] == [40, -1]


@pytest.mark.parametrize("layout", READABLE)
def test_trace_cmd_prints_what_was_written(layout):
    trace = Trace(**LAYOUTS[layout])
    trace.comms[7] = "worker"
    trace.symbols.update({0x1000: "probe", 0x2000: "end"})
    trace.printk[0x5000] = "got %d"
    switch = SCHED_SWITCH(prev_comm="worker", prev_pid=7, prev_state=2, next_comm="b", next_pid=8)
    trace.add(switch, 1_000_000_001, cpu=1, pid=7)
    trace.add(BPRINT(ip=0x1004, fmt=0x5000, buf=[42]), 2_000_000_002, pid=7)
    trace.add(TICK(n=-3), 3_000_000_003, pid=7, instance="extra")
    path = trace.write()
    assert [" ".join(line.split()) for line in trace_cmd_report(path, "-t").splitlines()] == [
        "cpus=2",
        "worker-7 [001] 1.000000001: sched_switch: prev_comm=worker prev_pid=7 prev_prio=0"
        " prev_state=D ==> next_comm=b next_pid=8 next_prio=0",
        "worker-7 [000] 2.000000002: bprint: probe: got 42",
        "extra: worker-7 [000] 3.000000003: tick: n=-3",
    ]
    subprocess.run(["trace-cmd", "dump", "--validate", "-i", path], check=True, timeout=60)
