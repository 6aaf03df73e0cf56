"""What `kstrace convert --to ctf` writes, as babeltrace2 reads it."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from support.babeltrace import babeltrace, discarded_counts, read_ctf
from support.events import TICK
from support.formats import EventFormat
from support.handlers import dump
from support.layouts import LAYOUTS, varied_trace
from support.recordings import DAT_RECORDS, PERF_RECORDINGS, recording
from support.records import assert_same, fold_stacks
from support.runner import kstrace
from support.tracedat import Trace

# The readings of perf stat have a test of their own.
PERF_FILES = [name for name in PERF_RECORDINGS if name != "stat.perf.data"]


def convert(*args, **options) -> Path:
    kstrace("convert", "--to", "ctf", "-o", "ctf", *args, **options)
    return Path("ctf")


def by_stream(rows) -> list:
    """Babeltrace breaks ties between streams in its own way, so only a stream's order counts."""
    return sorted(rows, key=lambda row: row[0])


def tracepoint_row(record):
    fields = {
        name.removeprefix("_"): list(value) if isinstance(value, bytearray) else value
        for name, value in record.fields.items()
    }
    return (record.instance, record.cpu), record.ts, record.name, record.pid, record.ips, fields


def ctf_row(event):
    fields = {
        name: value
        for name, value in event.fields.items()
        if not name.startswith(("perf_", "common_"))
    }
    for name, value in list(fields.items()):
        if isinstance(value, list):
            assert fields.pop(f"{name}_size", len(value)) == len(value)
    stream = (event.context.get("instance", ""), event.cpu)
    pid, ips = event.fields["common_pid"], event.fields.get("perf_callchain", [])
    return stream, event.ts, event.name, pid, ips, fields


def assert_has_tracepoints(events, records):
    got = by_stream(ctf_row(event) for event in events if "common_pid" in event.fields)
    expected = by_stream(map(tracepoint_row, records))
    # For an empty string, Babeltrace 2.0.4 may show the text of an earlier event.
    for (*_, fields), (*_, wanted) in zip(got, expected):
        fields.update({name: "" for name in fields if wanted.get(name) == ""})
    assert_same(got, expected)


def assert_has_samples(events, samples):
    got = [
        (
            e.cpu,
            e.ts,
            e.name,
            e.fields["perf_ip"],
            e.fields["perf_tid"],
            e.fields["perf_pid"],
        )
        for e in events
        if "common_pid" not in e.fields
    ]
    keys = ("ip", "tid", "pid")
    expected = [
        (s["sample"]["cpu"], s["sample"]["time"], s["ev_name"], *map(s["sample"].get, keys))
        for s in samples
    ]
    assert_same(by_stream(got), by_stream(expected))
    chains = [e.fields.get("perf_callchain", []) for e in events if "common_pid" not in e.fields]
    assert sorted(chains) == sorted([frame["ip"] for frame in s["callchain"]] for s in samples)


@pytest.mark.parametrize("name", [*DAT_RECORDS, *PERF_FILES])
@pytest.mark.long
def test_a_recording_has_the_events_that_handlers_get(name):
    handled = dump(recording(name))
    events = read_ctf(convert(recording(name)))
    assert_has_tracepoints(events, handled.events)
    assert_has_samples(events, handled.samples)
    assert sum(discarded_counts("ctf")) == sum(count or 1 for _, count, _ in handled.losses)


def test_the_readings_of_perf_stat_become_events():
    path = recording("stat.perf.data")
    printed = subprocess.run(["perf", "script", "-f", "-i", path], capture_output=True, text=True)
    totals = defaultdict(int)  # perf prints each CPU's running total, and we each interval's gain
    for *_, value, _, _, ts, name in map(str.split, printed.stdout.splitlines()[1:]):
        totals[name, int(ts)] += int(value)
    sums, got = defaultdict(int), {}
    for event in read_ctf(convert(path)):
        sums[event.name] += event.fields["value"]
        got[event.name, event.ts] = sums[event.name]
    assert got == totals != {}


@pytest.mark.parametrize("name", ["sched.perf.data", "syscalls.perf.data"])
def test_babeltrace_prints_the_same_as_from_perfs_converter(name):
    command = ["perf", "data", "convert", "-f", "-i", recording(name), "--to-ctf", "theirs"]
    subprocess.run(command, check=True, capture_output=True)
    ours, theirs = (
        sorted(babeltrace("--no-delta", directory).stdout.splitlines())
        for directory in (convert(recording(name)), "theirs")
    )
    assert_same(ours, theirs)
    assert len(ours) > 1000


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_kind_of_field_in_every_layout(layout):
    trace = varied_trace(**LAYOUTS[layout])
    assert_has_tracepoints(read_ctf(convert(trace.write())), fold_stacks(trace.records()))


def test_an_empty_string_is_written_empty():
    event = EventFormat("test:text", "u8 before; __data_loc char[] text; u8 after")
    trace = Trace().add(event(text="earlier"), ts=1).add(event(before=1, text="", after=2), ts=2)
    assert (convert(trace.write()) / "perf_stream_0").read_bytes().endswith(b"\1\0\2")


def test_integers_keep_their_size_and_sign():
    event = EventFormat("test:sizes", "s8 a; u16 b; int c; u64 d")
    convert(Trace().add(event(), ts=1).write())
    details = babeltrace("ctf", "--component=sink.text.details").stdout
    assert re.findall(r" ([a-d]): (\w+) integer \((\d+)-bit", details) == [
        ("a", "Signed", "8"),
        ("b", "Unsigned", "16"),
        ("c", "Signed", "32"),
        ("d", "Unsigned", "64"),
    ]


def test_keywords_and_clashing_names_are_escaped():
    event = EventFormat(
        "test:names",
        "int event; int string; int align; int uint32_t; int __x; int x; int perf_tid;"
        "__data_loc u8[] data; int data_size",
    )
    values = {"event": 1, "string": 2, "align": 3, "uint32_t": 4, "data_size": 8}
    trace = Trace().add(event(**values, __x=5, x=6, perf_tid=7, data=b"ab"), ts=1, pid=99)
    [got] = read_ctf(convert(trace.write()))
    expected = {
        **values,
        "_x": 5,
        "x_dupl_1": 6,
        "perf_tid": 99,
        "perf_tid_dupl_1": 7,
        "data_size_dupl_1": 2,
    }
    assert {name: got.fields[name] for name in expected} == expected
    assert got.fields["data"] == [97, 98]


def test_no_text_from_a_trace_breaks_the_metadata():
    odd = 'a"};\\/*\x1b%s'
    trace = Trace(uname=f"Linux {odd} 6.1\\ x86_64")
    trace.add(EventFormat(f"{odd}:tick", "int n")(n=3), ts=1, instance=f"../{odd}")
    [event] = read_ctf(convert(trace.write()))
    shown = odd.replace("\x1b", "\\x1b")
    assert (event.name, event.fields["n"]) == (f"{shown}:tick", 3)
    assert event.context["instance"] == f"../{odd}"
    assert f"host: {shown}\n" in babeltrace("ctf", "--component=sink.text.details").stdout


def test_one_stream_for_each_cpu_and_instance():
    trace = Trace()
    for cpu in range(300):
        trace.add(TICK(n=cpu), ts=1 + cpu, cpu=cpu)
    directory = convert(trace.add(TICK(n=-1), ts=999, cpu=2, instance="other").write())
    streams = {f"perf_stream_{cpu}" for cpu in range(300)} | {"perf_stream_2_buffer1"}
    assert {path.name for path in directory.iterdir()} == streams | {"metadata"}
    assert_has_tracepoints(read_ctf(directory), trace.records())


def test_samples_without_a_cpu_claim_none():
    directory = convert(recording("cpu-clock.perf.data"))
    assert {path.name for path in directory.iterdir()} == {"metadata", "perf_stream_any"}
    assert [event.context for event in read_ctf(directory)] == [{}] * 62


def test_several_inputs_are_told_apart():
    Trace().add(TICK(n=1), ts=1).write("host.dat")
    Trace().add(TICK(n=2), ts=2).write("guest.dat")
    events = read_ctf(convert("-i", "host.dat", "-i", "guest.dat"))
    got = [(event.context["input"], event.fields["n"]) for event in events]
    assert got == [("host.dat", 1), ("guest.dat", 2)]


def test_each_gap_is_counted_even_before_the_first_event():
    trace = Trace()
    for n, lost in enumerate([7, 1234, None]):
        trace.ring(0).lose(lost)
        trace.add(TICK(n=n), ts=10 + n)
    assert discarded_counts(convert(trace.write())) == [7, 1234, 1]
    assert len(read_ctf("ctf")) == 3


def test_the_clock_tells_the_time_of_day():
    convert(Trace().date(1_700_000_000_000_000).add(TICK(), ts=5_000_000_123).write())
    line = babeltrace("--clock-date", "--clock-gmt", "ctf").stdout
    assert line.startswith("[2023-11-14 22:13:25.000000123]")
    assert "Origin is Unix epoch: Yes" in babeltrace("ctf", "-c", "sink.text.details").stdout


def test_time_that_falls_loses_no_event():
    trace = Trace().add(TICK(n=1), ts=500)
    trace.ring(0).end_page()
    trace.add(TICK(n=2), ts=100)
    events = read_ctf(convert(trace.write(), status=None))
    assert [(event.ts, event.fields["n"]) for event in events] == [(100, 2), (500, 1)]


def test_a_time_too_large_for_readers_is_replaced_and_reported():
    trace = Trace().add(TICK(n=1), ts=500)
    trace.ring(0).end_page()
    trace.add(TICK(n=2), ts=2**63 + 5)
    result = kstrace("convert", "--to-ctf", "ctf", trace.write(), status=None)
    assert "timestamps" in result.stderr
    assert [(event.ts, event.fields["n"]) for event in read_ctf("ctf")] == [(500, 1), (500, 2)]


@pytest.mark.parametrize("name", ["sched.dat", "sched.perf.data", "pipe.perf.data"])
def test_the_environment_names_the_machine_also_from_a_pipe(name):
    convert("-", input=recording(name).read_bytes())
    details = babeltrace("ctf", "--component=sink.text.details").stdout
    for line in ("host: tracebox", "release: 6.12.", "machine: x86_64", "tracer_name: perf"):
        assert line in details


def test_filters_apply():
    trace = Trace()
    for n in range(10):
        trace.add(TICK(n=n), ts=1 + n, cpu=n % 2)
    events = read_ctf(convert("-C", "1", "--filter", "n > 4", trace.write()))
    assert [event.fields["n"] for event in events] == [5, 7, 9]


def test_samples_from_text_keep_their_period_and_address():
    Path("perf.txt").write_text("dd  32 [003] 1.000000:  77 cycles:u:  4010 inner+0x10 (/a)\n")
    kstrace("convert", "--to", "ctf", "-o", "out", "perf.txt")
    (event,) = read_ctf("out")
    assert (event.fields["perf_period"], event.fields["perf_ip"]) == (77, 0x4010)
