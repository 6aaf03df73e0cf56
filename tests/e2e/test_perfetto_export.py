"""kstrace convert --to perfetto: what Perfetto's trace processor finds, and what reads back."""

import lzma
import re
from collections import Counter
from pathlib import Path

import pytest
from support.events import CPU_FREQUENCY, CPU_IDLE, SCHED_SWITCH
from support.formats import EventFormat
from support.handlers import dump
from support.layouts import LAYOUTS, varied_trace
from support.perfdata import PerfData
from support.perfetto import perfetto_sql
from support.recordings import DATA, recording
from support.runner import kstrace
from support.spans import spans
from support.texts import calls
from support.tracedat import Trace

REQUEST = DATA / "request.dat"
ERRORS = "SELECT name FROM stats WHERE value AND severity = 'error'"
MICROSECONDS = "(ts + 500) / 1000, iif(dur < 0, -1, (ts + dur + 500) / 1000)"
THREAD_SLICES = "slice JOIN thread_track ON thread_track.id = track_id JOIN thread USING (utid)"
SCHED = "SELECT ts, dur, cpu, tid, end_state FROM sched JOIN thread USING (utid)"


def export(*arguments) -> Path:
    kstrace("convert", "--to", "perfetto", "-o", "out.pftrace", "--force", *arguments)
    return Path("out.pftrace")


def switch(previous, following, state=1):
    return SCHED_SWITCH(
        prev_comm=f"t{previous}",
        prev_pid=previous,
        prev_prio=120,
        prev_state=state,
        next_comm=f"t{following}",
        next_pid=following,
        next_prio=120,
    )


def everything(trace):
    result = dump(trace, "-G", text=True)
    events = [
        (e.name, e.ts, e.cpu, e.pid, e.comm, e.instance, e.flags, list(e.fields.items()), e.text)
        for e in result.events
    ]
    return events, result.losses


@pytest.mark.parametrize("layout", ["v7", "v7-32-bit-big-endian"])
def test_a_written_trace_reads_back(layout):
    trace = varied_trace(**LAYOUTS[layout]).write()
    assert everything(export(trace)) == everything(trace)


@pytest.mark.parametrize(
    "name",
    [
        *("request.dat", "odd-names.dat", "probes.dat", "instances.dat", "lost.dat"),
        *("funcgraph.dat", "arm32-thermal.dat", "clock-counter.dat", "stacks.perf.data"),
    ],
)
def test_a_recording_reads_back_and_has_no_import_error(name):
    exported = export(recording(name))
    assert everything(exported) == everything(recording(name))
    assert perfetto_sql(exported, ERRORS) == []


TWIN_QUERIES = {
    "scheduling": f"""SELECT {MICROSECONDS}, cpu, tid, end_state, priority
        FROM sched JOIN thread USING (utid)""",
    "states": f"""SELECT {MICROSECONDS}, tid, state,
        (SELECT tid FROM thread WHERE utid = waker_utid)
        FROM thread_state JOIN thread USING (utid) WHERE tid""",
    "markers": f"""SELECT {MICROSECONDS}, tid, slice.name, depth FROM {THREAD_SLICES}
        WHERE category IS NULL AND slice.name NOT GLOB 'sys_*'""",
    "names": "SELECT tid, name FROM thread WHERE tid",
}


@pytest.mark.parametrize("what", TWIN_QUERIES)
def test_perfetto_finds_the_same_rows_as_in_the_kernels_text(what):
    text = Path("request.txt")
    text.write_bytes(lzma.decompress((DATA / "request.txt.xz").read_bytes()))
    expected = Counter(perfetto_sql(text, TWIN_QUERIES[what]))
    found = Counter(perfetto_sql(export(REQUEST), TWIN_QUERIES[what]))
    assert expected and not expected - found
    # In text, Perfetto overlooks a new thread's first wait for a CPU.
    births = re.findall(r"task_newtask: +pid=(\d+)", text.read_text()) if what == "states" else []
    assert sorted(row[2:4] for row in found - expected) == [(int(tid), "R") for tid in births]


def test_a_thread_keeps_its_process_and_is_not_split():
    trace = recording("android-startup.pftrace")
    query = """SELECT tid, pid, count(*) FROM sched JOIN thread USING (utid)
        LEFT JOIN process USING (upid) WHERE tid != pid GROUP BY utid ORDER BY tid"""
    exported = export(trace)
    assert perfetto_sql(exported, query) == perfetto_sql(trace, query) != []
    repeated = "SELECT tid FROM thread GROUP BY tid HAVING count(*) > 1"
    assert set(perfetto_sql(exported, repeated)) <= set(perfetto_sql(trace, repeated))


def test_counters_and_the_fields_of_any_other_event():
    other = EventFormat("demo:other", "int level; char who[8]; u16 pair[2]")
    trace = Trace()
    trace.add(CPU_FREQUENCY(state=800_000, cpu_id=1), ts=100)
    trace.add(CPU_IDLE(state=2, cpu_id=0), ts=200)
    trace.add(other(level=-3, who="me", pair=[4, 5]), ts=300)
    exported = export(trace.write())
    counters = """SELECT ts, name, cpu, CAST(value AS INT) FROM counter
        JOIN cpu_counter_track t ON t.id = track_id"""
    assert perfetto_sql(exported, counters) == [(100, "cpufreq", 1, 800000), (200, "cpuidle", 0, 2)]
    fields = """SELECT key, display_value FROM ftrace_event JOIN args USING (arg_set_id)
        WHERE name = 'other'"""
    assert dict(perfetto_sql(exported, fields)) == {"level": -3, "who": "me", "pair": "4,5"}


def test_where_switches_are_missing_the_cpu_is_idle():
    trace = Trace()
    trace.add(switch(1, 2), ts=100, pid=1)
    trace.add(CPU_FREQUENCY(state=1, cpu_id=0), ts=150, pid=2)
    trace.add(CPU_FREQUENCY(state=1, cpu_id=0), ts=400, pid=3)
    trace.add(switch(3, 4, state=2), ts=500, pid=3)
    run = kstrace("convert", "--to", "perfetto", "-o", "out", trace.write())
    assert "missing in 1 places" in run.stderr
    assert len(dump("out").events) == 4
    assert perfetto_sql("out", SCHED) == [
        *((100, 51, 0, 2, "S"), (151, 248, 0, 0, "R"), (399, 101, 0, 3, "D"), (500, -1, 0, 4, ""))
    ]


@pytest.mark.parametrize(
    "name, kind",
    [("request.dat", "thread"), ("request.dat", "marker"), ("funcgraph.dat", "function")],
)
def test_spans_become_slices_of_their_threads(name, kind):
    found = [s for s in spans(kind, recording(name)) if s["pid"]]
    expected = Counter(
        (
            s["start"],
            s["duration"],
            s["pid"],
            s.get("name") or s.get("state") or kind,
            s["complete"],
        )
        for s in found
    )
    exported = export("-e", f"*,span:{kind}", recording(name))
    query = f"""SELECT ts, dur, tid, slice.name, extract_arg(arg_set_id, 'debug.complete')
        FROM {THREAD_SLICES} WHERE category = 'span:{kind}'"""
    assert expected and Counter(perfetto_sql(exported, query)) == expected
    assert perfetto_sql(exported, ERRORS) == []


def test_interrupts_become_slices_of_their_cpus():
    expected = [(s["start"], s["duration"], s["name"], s["cpu"]) for s in spans("softirq", REQUEST)]
    query = """SELECT ts, dur, slice.name, replace(track.name, 'span:softirq CPU ', '')
        FROM slice JOIN track ON track.id = track_id"""
    found = perfetto_sql(export("-e", "span:softirq", REQUEST), query)
    assert expected and sorted(found) == sorted(expected)


def test_samples_keep_their_callchains():
    trace = DATA / "stacks.dat"
    expected = Counter(
        (e.ts, e.pid, ";".join(f.get("sym", {}).get("name", "[unknown]") for f in e.callchain))
        for e in dump(trace).events
        if e.callchain
    )
    query = """WITH RECURSIVE path(id, names) AS (
            SELECT c.id, f.name FROM stack_profile_callsite c
            JOIN stack_profile_frame f ON f.id = frame_id WHERE parent_id IS NULL
            UNION ALL SELECT c.id, f.name || ';' || names FROM path
            JOIN stack_profile_callsite c ON c.parent_id = path.id
            JOIN stack_profile_frame f ON f.id = frame_id)
        SELECT ts, tid, names FROM perf_sample JOIN thread USING (utid)
        JOIN path ON path.id = callsite_id"""
    assert expected and Counter(perfetto_sql(export(trace), query)) == expected


def test_perfs_samples_threads_and_switch_records():
    switch_record, is_out, is_preempted = 14, 1 << 13, 1 << 14
    data = PerfData()
    clock = data.counter()
    data.comm(7, "main")
    data.comm(7, "helper", tid=8)
    data.side(switch_record, b"", time=100, cpu=1, pid=7, tid=8)
    data.sample(clock, time=150, cpu=1, pid=7, tid=8)
    data.side(switch_record, b"", is_out | is_preempted, time=200, cpu=1, pid=7, tid=8)
    data.side(switch_record, b"", time=300, cpu=1, pid=7)
    data.side(switch_record, b"", is_out, time=400, cpu=1, pid=7)
    exported = export(data.write())
    assert perfetto_sql(exported, f"{SCHED} WHERE tid") == [
        *((100, 100, 1, 8, "R"), (300, 100, 1, 7, "S"))
    ]
    samples = """SELECT ts, cpu, tid, thread.name, pid, process.name FROM perf_sample
        JOIN thread USING (utid) JOIN process USING (upid)"""
    assert perfetto_sql(exported, samples) == [(150, 1, 8, "helper", 7, "main")]


def test_switch_records_between_two_windows_are_left_out():
    switch_record, is_out = 14, 1 << 13
    data = PerfData()
    data.sample(data.counter(), time=1)
    for start, end, tid in (100, 300, 7), (400, 500, 8), (700, 800, 9):
        data.side(switch_record, b"", time=start, cpu=1, pid=tid)
        data.side(switch_record, b"", is_out, time=end, cpu=1, pid=tid)
    exported = export("--time", "0,0.000000200 0.000000600,1", data.write())
    assert perfetto_sql(exported, f"{SCHED} WHERE tid") == [
        *((100, 100, 1, 7, "S"), (700, 100, 1, 9, "S"))
    ]


def test_exports_that_were_joined_are_refused():
    parts = []
    for payload in CPU_IDLE(state=1, cpu_id=0), CPU_FREQUENCY(state=1, cpu_id=0):
        trace = Trace()
        trace.add(payload, ts=100)
        parts.append(export(trace.write()).read_bytes())
    Path("joined").write_bytes(b"".join(parts))
    assert "several exports joined" in kstrace("info", "joined", status=1).stderr


@pytest.mark.parametrize(
    ("name", "field"), [("test:{}", "value"), ("{}:name", "value"), ("test:name", "{}")]
)
@pytest.mark.parametrize("size", [256, 257])
def test_a_name_is_read_back_or_refused(name, field, size):
    name, field = name.format("n" * size), field.format("n" * size)
    event = EventFormat(name, f"u32 {field}")
    Path("trace.dat").write_bytes(Trace().add(event(**{field: 7}), 1000).to_bytes())
    arguments = "convert", "--to", "perfetto", "-o", "out.pftrace", "trace.dat"
    if size == 256:
        kstrace(*arguments)
        assert f"{field}=7" in kstrace("script", "out.pftrace").stdout
    else:
        assert "longer than 256 bytes" in kstrace(*arguments, status=1).stderr
        assert not Path("out.pftrace").exists()


def test_more_types_than_can_be_read_back_are_refused():
    trace = Trace()
    for number in range(8193):
        trace.add(EventFormat(f"test:event{number}", "u32 value")(value=1), 1000 + number)
    Path("trace.dat").write_bytes(trace.to_bytes())
    result = kstrace("convert", "--to", "perfetto", "-o", "out.pftrace", "trace.dat", status=1)
    assert "the limit is 8192 types" in result.stderr


def test_a_trailing_array_beside_a_dynamic_field_is_refused():
    event = EventFormat("test:both", "__data_loc char[] name; u32 rest[]")
    Path("trace.dat").write_bytes(Trace().add(event(name="a", rest=[]), 1000).to_bytes())
    result = kstrace("convert", "--to", "perfetto", "-o", "out.pftrace", "trace.dat", status=1)
    assert "it has dynamic fields, and rest has no size" in result.stderr


def test_a_trailing_array_that_overlaps_the_other_fields_is_read_back():
    event = EventFormat("test:overlap", "u32 first; u32 second; u32 rest[]")
    data = Trace().add(event(first=1, second=2, rest=[3]), 1000).to_bytes()
    Path("trace.dat").write_bytes(data.replace(b"rest[];\toffset:16", b"rest[];\toffset:12"))
    kstrace("convert", "--to", "perfetto", "-o", "out.pftrace", "trace.dat")
    assert [call.fields for call in calls("-i", "out.pftrace")] == [
        {"first": 1, "second": 2, "rest": [2, 3]}
    ]
