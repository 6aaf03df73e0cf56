"""kstrace info."""

import json
from collections import Counter

import pytest
from support.events import TICK
from support.handlers import dump
from support.oracle import library_records
from support.recordings import recording
from support.runner import kstrace
from support.tracedat import Trace


def info(*arguments, **options):
    return json.loads(kstrace("info", "--json", *arguments, **options).stdout)


@pytest.fixture
def lossy():
    trace = Trace(cpus=6, clock="boot", uname="Linux box 6.1.2-custom aarch64")
    for n, count in enumerate([1000, None, 234]):
        trace.ring().lose(count)
        trace.add(TICK(), ts=(n + 1) * 1_500_000_000)
    return trace.write()


@pytest.mark.parametrize("name", ["sched.dat", "instances.dat", "lost.dat", "date.dat"])
def test_counts_and_span_are_the_librarys(name):
    records = library_records(recording(name))
    got = info(recording(name))
    assert got["events"] == len(records)
    assert got["event_counts"] == Counter(record.name for record in records)
    assert (got["first_ts"], got["last_ts"]) == (records[0].ts, records[-1].ts)
    assert got["lost"]["events"] == sum(record.lost for record in records)
    assert not got["damaged"]


def test_a_real_header():
    got = info(recording("sched.dat"))
    expected = {
        "format": "trace.dat",
        "version": 7,
        "host": "tracebox",
        "kernel": "6.12.111+deb12-amd64",
        "architecture": "x86_64",
        "clock": "local",
        "cpus": 4,
        "byte_order": "little",
        "compression": "zstd",
    }
    assert {key: got[key] for key in expected} == expected


def test_json_has_all_that_trace_header_has(lossy):
    header, got = dump(lossy).header, info(lossy)
    assert {key: got[key] for key in header} == header


def test_losses(lossy):
    assert info(lossy)["lost"] == {"gaps": 3, "events": 1234, "gaps_of_unknown_size": 1}


def test_text(lossy):
    result = kstrace("info", lossy)
    for fact in ("6.1.2-custom", "aarch64", "boot", "test:tick", "1234", "1.5", "4.5"):
        assert fact in result.stdout


def test_no_events():
    got = info(Trace().write())
    assert (got["events"], got["event_counts"]) == (0, {})
    assert (got["first_ts"], got["last_ts"]) == (None, None)


def test_damage():
    trace = Trace().add(TICK(), ts=1)
    trace.ring().add(2, b"\x99" * 12)
    got = info(trace.write(), status=3)
    assert got["damaged"]
    assert got["events"] == 1


def test_text_from_the_trace_stays_text():
    trace = Trace(uname=None).option(5, b'Linux a"b\\\x1b[2J\xff 6.1 x86_64\0')
    path = trace.add(TICK(), ts=1, instance="in\x1b[2J").write()
    assert info(path)["host"] == 'a"b\\\x1b[2J\\xff'
    assert "\x1b" not in kstrace("info", path).stdout


def test_counter_readings_are_counted_apart_from_events():
    """perf script prints eight lines for each counter: two intervals on four CPUs."""
    report = info(recording("stat.perf.data"))
    assert (report["events"], report["reading_counts"]) == (0, {"cpu-clock": 2, "cs": 2})
