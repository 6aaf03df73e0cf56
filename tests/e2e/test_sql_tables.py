"""The tables and functions of `kstrace sql` hold what the trace does."""

import json
import random
import statistics
from collections import Counter
from pathlib import Path

import pytest
from support.analyses import FORMATS, START, TEXT, Story, one_pair, two_counters
from support.events import SOFTIRQ_ENTRY, SYS_EXIT, TICK, kernel_stack
from support.formats import EventFormat
from support.oracle import library_events, library_records, trace_cmd_report
from support.perfdata import PerfData
from support.recordings import recording
from support.runner import kstrace
from support.samples import sampled
from support.sql import answers, objects, rows
from support.tracedat import Trace

KINDS = EventFormat(
    "test:kinds",
    "s8 tiny; u16 small; u32 word; u64 big; __data_loc char[] text; u8 blob[3]; long list[2];"
    "__data_loc u32[] more; int order; int common_ts",
)


def test_every_table_of_a_recording_against_libtracecmd():
    path = recording("sched.dat")
    records = library_records(path)
    names = sorted({record.name for record in records})
    queries = [f"SELECT * FROM {name.replace(':', '__')}" for name in names]
    for name, (found, _) in zip(names, answers(queries, path)):
        expected = [(r.ts, r.cpu, r.pid, *r.fields.values()) for r in records if r.name == name]
        assert [row[:3] + row[5:] for row in found] == expected, name
    everything = rows("SELECT name, common_ts, common_cpu, common_pid FROM events", path)
    assert everything == [(r.name, r.ts, r.cpu, r.pid) for r in records]


@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_kinds_of_fields(byte_order):
    values = {"tiny": -3, "small": 65535, "word": 2**32 - 1, "big": 2**64 - 2, "text": "it's é"}
    payload = KINDS(**values, blob=b"\0\1\xff", list=[-1, 2], more=[7], order=4, common_ts=5)
    trace = Trace(byte_order=byte_order).add(payload, 1000, cpu=2, pid=9, flags=8)
    trace.comms[9] = "nine"
    query = "SELECT *, printf('%x', big) AS hex, list ->> 1 AS item, common_flags FROM test__kinds"
    (row,) = objects(query, trace.write())
    del row["common_offset"]
    assert row == {
        **{"common_ts": 1000, "common_cpu": 2, "common_pid": 9, "common_comm": "nine"},
        **values,
        **{"big": -2, "blob": "0001ff", "list": "[-1,2]", "more": "[7]", "order": 4},
        **{"common_ts_2": 5, "hex": "fffffffffffffffe", "item": 2, "common_flags": 8},
    }


def test_the_manuals_advice_on_unsigned_values():
    trace = Trace()
    for ts, value in enumerate([TEXT + 1, 5, 2**63, TEXT]):
        trace.add(KINDS(big=value), ts)
    queries = [
        "SELECT printf('%u', big) FROM test__kinds ORDER BY big < 0, big",
        f"SELECT common_ts FROM test__kinds WHERE big BETWEEN {TEXT:#x} AND {TEXT + 9:#x}",
        "SELECT count(*) FROM test__kinds WHERE big < 0",
    ]
    ordered, between, kernel = (found for found, _ in answers(queries, trace.write()))
    assert [int(text) for (text,) in ordered] == [5, 2**63, TEXT, TEXT + 1]
    assert (sorted(between), kernel) == ([(0,), (3,)], [(3,)])


def test_a_column_beyond_the_64th():
    wide = EventFormat("test:wide", ";".join(f"int f{i}" for i in range(100)))
    path = Trace().add(wide(**{f"f{i}": i for i in range(100)}), 1).write()
    assert rows("SELECT f1, f99 FROM test__wide WHERE f80 = 80", path) == [(1, 99)]


def test_labels_are_hidden_columns():
    trace = Trace()
    for ts, (number, ret) in enumerate([(0, 4), (257, -2), (257, -2), (0, -11)]):
        trace.add(SYS_EXIT(id=number, ret=ret), ts)
    path = trace.add(SOFTIRQ_ENTRY(vec=3), 9).write()
    assert list(objects("SELECT * FROM irq__softirq_entry", path)[0])[5:] == ["vec"]
    assert rows("SELECT vec FROM irq__softirq_entry WHERE vec_label = 'NET_RX'", path) == [(3,)]
    query = "SELECT ret_label, id_label, count(*) FROM raw_syscalls__sys_exit GROUP BY 1, 2"
    assert rows(query, path) == [(None, "read", 1), ("EAGAIN", "read", 1), ("ENOENT", "openat", 2)]


def test_merged_traces_share_a_table_only_if_their_fields_agree():
    other = EventFormat("test:tick", "char n[4]")
    Trace().add(TICK(n=1), 10).write("a.dat")
    Trace(byte_order="big").add(TICK(n=2), 5).write("b.dat")
    Trace().add(other(n="x"), 7).write("c.dat")
    inputs = "-i", "a.dat", "-i", "b.dat", "-i", "c.dat"
    assert rows("SELECT n FROM test__tick", *inputs) == [(2,), (1,)]
    assert rows("SELECT n FROM test__tick_2", *inputs) == [("x",)]


def test_instances():
    path = Trace().add(TICK(n=1), 1).add(TICK(n=2), 2, instance="other").write()
    assert [row["common_instance"] for row in objects("SELECT * FROM events", path)] == [
        "",
        "other",
    ]


def test_samples_and_their_symbols():
    query = "SELECT symbol(ip), sum(period) FROM cycles GROUP BY 1"
    assert rows(query, *two_counters().write()) == [("copy", 1000), ("read", 3000)]
    query = "SELECT count(*), symbol(0), symbol(NULL) FROM task_clock"
    assert rows(query, *two_counters().write()) == [(1, None, None)]


def test_tasks():
    data = PerfData()
    clock = data.counter()
    data.comm(7, "before")
    for time, tid in (10, 7), (20, 8), (30, 7):
        data.sample(clock, time, pid=7, tid=tid)
    data.comm(7, "after", time=35)
    data.sample(clock, 40, pid=7)
    assert rows("SELECT * FROM tasks WHERE pid = 7", data.write()) == [(7, 7, "after", 10, 40, 3)]
    assert rows("SELECT pid, tgid FROM tasks ORDER BY pid", "perf.data") == [(7, 7), (8, 7)]
    path = recording("sched.dat")
    counts = Counter(record.pid for record in library_records(path))
    assert rows("SELECT pid, events, tgid FROM tasks ORDER BY pid", path) == [
        (pid, count, None) for pid, count in sorted(counts.items())
    ]


def test_tasks_have_the_processes_of_a_text():
    line = "a-{} ({}) [000] ..... 1.000000: tracing_mark_write: x\n"
    ids = [(7, 7), (8, "-------"), (8, 7), (8, "-------"), (9, 9)]
    Path("trace.txt").write_text("".join(line.format(*each) for each in ids))
    assert rows("SELECT pid, tgid FROM tasks ORDER BY 1", "trace.txt") == [(7, 7), (8, 7), (9, 9)]


def test_frames_against_libtracecmd():
    path = recording("stacks.dat")
    query = (
        "SELECT common_ts, common_cpu, depth, ip FROM events JOIN frames USING (common_offset)"
        " ORDER BY 1, 2, 3"
    )
    expected = sorted(
        (event.ts, event.cpu, depth, ip)
        for event in library_events(path)
        for depth, ip in enumerate(event.ips)
    )
    assert expected and [(*row[:3], row[3] % 2**64) for row in rows(query, path)] == expected


def test_a_stack_record_is_among_the_events_only_if_it_belongs_to_none():
    trace = Trace().add(kernel_stack(TEXT), 1, cpu=1).add(TICK(), 2).add(kernel_stack(TEXT), 3)
    path, stacks = trace.write(), "SELECT count(*) FROM ftrace__kernel_stack"
    assert rows("SELECT common_ts FROM events", path) == [(1,), (2,)]
    together = f"SELECT count(*), ({stacks}), (SELECT sum(events) FROM tasks) FROM events"
    assert rows(together, path) == [(2, 2, 2)]


@pytest.mark.parametrize("kind", FORMATS)
def test_spans_join_with_frames_and_are_no_events(kind):
    trace = one_pair(kind).write()
    query = (
        "SELECT duration, symbol, (SELECT count(*) FROM events WHERE name LIKE 'span%')"
        " FROM span__thread JOIN frames USING (common_offset) WHERE state = 'sleeping'"
    )
    assert rows(query, *trace) == [(0, "work", 0)]


def test_a_bound_on_a_spans_end_does_not_keep_spans_that_only_overlap():
    story = Story(names={7: "a"})
    for ts in range(0, 1000, 200):
        story.switch(ts, 0, 7)
        story.switch(ts + 100, 7, 0)
    query = (
        f"SELECT start - {START}, duration FROM span__thread WHERE state = 'running'"
        f" AND common_ts BETWEEN {START + 250} AND {START + 650}"
    )
    assert rows(query, *story.write()) == [(200, 100), (400, 100)]


def test_percentiles():
    generator = random.Random(1)
    values = [generator.randrange(-500, 500) for _ in range(777)]
    trace = Trace()
    for ts, value in enumerate(values):
        trace.add(TICK(n=value), ts)
    percents = ", ".join(f"percentile(n, {percent})" for percent in range(101))
    queries = [
        f"SELECT {percents} FROM test__tick",
        "SELECT median(n), median(nullif(n, n)) FROM test__tick WHERE common_ts < 10",
        "SELECT median(n) FROM test__tick WHERE common_ts < 0",
    ]
    every, few, none = (found[0] for found, _ in answers(queries, trace.write()))
    cuts = statistics.quantiles(values, n=100, method="inclusive")
    assert every == pytest.approx([min(values), *cuts, max(values)])
    assert (few, none) == ((statistics.median(values[:10]), None), (None,))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("percentile(n, 101)", "from 0 to 100"),
        ("percentile(n, n)", "the same for all rows"),
        ("median(common_comm)", "take numbers"),
        ("symbol('ffffffff81000000')", "takes an integer"),
    ],
)
def test_wrong_arguments(call, message):
    path = Trace().add(TICK(n=1), 1).add(TICK(n=2), 2).write()
    assert message in kstrace("sql", f"SELECT {call} FROM test__tick", path, status=2).stderr


def test_a_pipe_is_read_once_for_a_join_and_copied_for_several_statements():
    piped = one_pair("perf.data").file.to_bytes(pipe=True)
    query = "SELECT comm, count(*) FROM sched__sched_switch JOIN tasks ON pid = prev_pid AND pid"
    assert rows(query, "-", input=piped) == [("worker", 1)]
    script = "SELECT count(*) FROM sched__sched_switch; SELECT count(*) FROM sched__sched_waking"
    lines = kstrace("sql", "--json", script, "-", input=piped).lines
    assert [json.loads(line)[0]["count(*)"] for line in lines] == [2, 1]


def test_text_from_a_pipe():
    path = recording("sched.dat")
    text = trace_cmd_report(path, "-t").encode()
    query = (
        "SELECT prev_pid, count(*), (SELECT count(*) FROM events) FROM sched__sched_switch"
        " GROUP BY prev_pid"
    )
    records = library_records(path)
    counts = Counter(r.fields["prev_pid"] for r in records if r.name == "sched:sched_switch")
    assert rows(query, "-", input=text) == [
        (*item, len(records)) for item in sorted(counts.items())
    ]


def test_the_commands_filters_apply():
    trace = Trace()
    for n in range(6):
        trace.add(TICK(n=n), n, cpu=n % 2)
    query = "SELECT n FROM test__tick WHERE common_ts > 1"
    assert rows(query, trace.write(), "-C", "1", "--filter", "n < 5") == [(3,)]


def test_losses_are_told_once_and_damage_gives_status_3():
    trace = Trace().add(TICK(n=1), 1)
    trace.ring().lose(5)
    path = trace.add(TICK(n=2), 2).write()
    result = kstrace("sql", "SELECT n FROM test__tick; SELECT name FROM events", path)
    assert result.stderr == "kstrace: warning: the recording lost 5 events in 1 gap\n"
    Path("short.dat").write_bytes(recording("sched.dat").read_bytes()[:-20000])
    assert "damaged" in kstrace("sql", "SELECT count(*) FROM events", "short.dat", status=3).stderr


def test_a_sample_without_a_callchain_has_a_frame():
    trace = sampled(("main;hash", 5), ("", 9, {"at": "idle"}))
    query = "SELECT period, depth, symbol FROM cpu_clock JOIN frames USING (common_offset)"
    assert rows(f"{query} ORDER BY 1, 2", *trace) == [
        (5, 0, "hash"),
        (5, 1, "main"),
        (9, 0, "idle"),
    ]
