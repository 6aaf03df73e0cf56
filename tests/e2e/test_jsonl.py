"""The ready-made export-to-jsonl."""

import json
from collections import Counter

import pytest
from support import manual
from support.formats import EventFormat
from support.layouts import varied_trace
from support.perfdata import Part, PerfData, Type
from support.perfdata_oracle import perf
from support.recordings import recording
from support.records import assert_same, fold_stacks
from support.runner import kstrace, run_script
from support.tracedat import Trace


def export(*args) -> list[dict]:
    output = kstrace("script", "-s", "export-to-jsonl", *args).stdout
    return [json.loads(line) for line in output.splitlines()]


def of_type(lines, wanted: str) -> list[dict]:
    return [line for line in lines if line["type"] == wanted]


def test_events_come_back_exact():
    trace = varied_trace()
    events = of_type(export(trace.write()), "event")
    keys = ("name", "ts", "cpu", "tid", "instance", "fields")
    got = [
        (*map(event.get, keys), [frame["ip"] for frame in event["callchain"]]) for event in events
    ]
    expected = []
    for r in fold_stacks(trace.records()):
        fields = {k: v.hex() if isinstance(v, bytearray) else v for k, v in r.fields.items()}
        expected.append((r.name.replace(":", "__"), r.ts, r.cpu, r.pid, r.instance, fields, r.ips))
    assert_same(got, expected)
    assert {frame["symbol"] for event in events for frame in event["callchain"]} == {"first"}


def test_the_header_comes_first_and_a_format_before_its_events():
    lines = export(varied_trace().write())
    assert (lines[0]["type"], lines[0]["host"]) == ("header", "testbox")
    assert lines[0]["schema_version"] == 1
    formats = {}
    for line in lines:
        if line["type"] == "format":
            formats[line["name"]] = [field["name"] for field in line["fields"]]
        elif line["type"] == "event":
            assert list(line["fields"]) == formats[line["name"]]
    assert [line["count"] for line in of_type(lines, "lost")] == [40, None]


def test_any_text_stays_on_its_line():
    event = EventFormat("test:text", "char type[16]")
    lines = export(Trace().add(event(type=b'"\n\xff\xe2\x80\xa8'), ts=1).write())
    assert lines[-1]["fields"] == {"type": '"\n\\xff\u2028'}


def test_counter_samples():
    lines = export(recording("cpu-clock.perf.data"))
    events = of_type(lines, "event")
    assert [line["name"] for line in of_type(lines, "format")] == ["cpu_clock"]
    assert [(e["name"], e["sample"]["period"]) for e in events] == [("cpu_clock", 1001001)] * 62
    assert {event["cpu"] for event in events} == {None}


@pytest.mark.parametrize(
    ("counter", "name"),
    [("cycles:u", "cycles_u"), ("sched:sched_switch", "sched_sched_switch"), ("9/é/", "_____")],
)
def test_readings_by_cpu_and_thread(counter, name):
    data = PerfData()
    event = data.counter(counter, parts=Part.IDENTIFIER)
    data.add(Type.THREAD_MAP, data.words(1, 70) + bytes(16))
    for ts, total in (1000, 10), (2000, 25):
        data.add(Type.STAT, data.pack("QII3Q", event.id, 3, 0, total, 5 * total, 4 * total))
        data.add(Type.STAT_ROUND, data.words(0, ts))
    same = {"type": "reading", "name": name, "cpu": 3, "tid": 70}
    assert export(data.write())[1:] == [
        {**same, "ts": 1000, "value": 10, "time_enabled": 50, "time_running": 40},
        {**same, "ts": 2000, "value": 15, "time_enabled": 75, "time_running": 60},
    ]


def test_summed_readings_add_up_to_perfs_totals():
    path = recording("stat.perf.data")
    rows = [line.split() for line in perf("script", "-f", "-i", path).decode().splitlines()[1:]]
    totals, gains = Counter(), Counter()
    for _cpu, _thread, value, _enabled, _running, ts, name in rows:
        totals[name.replace("-", "_")] += int(value) * (ts == rows[-1][5])
    for line in of_type(export(path), "reading"):
        assert (line["cpu"], line["tid"]) == (None, None)
        gains[line["name"]] += line["value"]
    assert gains == totals and len(gains) == 2


def test_an_argument_is_refused_not_ignored():
    path = varied_trace().write()
    result = kstrace("script", "-s", "export-to-jsonl", path, "out.jsonl", status=2)
    assert (result.stdout, "redirect" in result.stderr) == ("", True)


def test_help_needs_no_trace():
    assert "> trace.jsonl" in kstrace("script", "-s", "export-to-jsonl", "--", "--help").stdout


def test_the_manuals_format_of_your_own():
    [source] = manual.sources("ctf.md")
    event = EventFormat("test:pair", "int a; char b[8]")
    assert run_script(source, Trace().add(event(a=-1, b="x"), ts=7, cpu=2).write()).lines == [
        "# testbox, Linux 6.12.0",
        "# test__pair: a b",
        "7\t2\ttest__pair\t-1\t'x'",
    ]
