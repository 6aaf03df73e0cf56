"""What the exporters store, in SQLite and in PostgreSQL alike, and the manual's queries on it."""

import functools
import itertools
import pickle
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support import manual
from support.databases import signed
from support.events import SCHED_WAKEUP, SCHED_WAKEUP_WITH_SUCCESS, SCHED_WAKING, TICK, kernel_stack
from support.formats import EventFormat
from support.handlers import handler_events
from support.perfdata import PerfData
from support.recordings import DAT_RECORDS, PERF_RECORDINGS, recording
from support.records import assert_same
from support.runner import finish, run_script
from support.tracedat import Trace

MANUAL = manual.PAGES["db-export.md"].read_text()
QUERIES = dict(re.findall(r"### ([^\n]+)\n[^#`]*(?:`[^`]+`[^#`]*)*```sql\n(.*?)```", MANUAL, re.S))
REFERENCES = {
    "selected_events": "samples.evsel_id event_tables.evsel_id event_fields.evsel_id",
    "machines": "samples.machine_id threads.machine_id dsos.machine_id context_switches.machine_id",
    "threads": """samples.thread_id threads.process_id comms.c_thread_id comm_threads.thread_id
        calls.thread_id context_switches.thread_out_id context_switches.thread_in_id""",
    "comms": """samples.comm_id comm_threads.comm_id calls.comm_id context_switches.comm_out_id
        context_switches.comm_in_id""",
    "dsos": "samples.dso_id samples.to_dso_id symbols.dso_id",
    "symbols": "samples.symbol_id samples.to_symbol_id call_paths.symbol_id",
    "branch_types": "samples.branch_type",
    "call_paths": """samples.call_path_id call_paths.parent_id calls.call_path_id
        calls.parent_call_path_id""",
    "samples": "calls.call_id calls.return_id sample_instances.sample_id",
    "calls": "calls.parent_id",
}
DANGLING = " UNION ALL ".join(
    f"SELECT '{table}.{column}' FROM {table} x LEFT JOIN {target} y ON y.id = x.{column} "
    "WHERE y.id IS NULL"
    for target, sources in REFERENCES.items()
    for table, column in (source.split(".") for source in sources.split())
)
# Lists what handlers get, far faster than support.handlers does.
HANDLERS = """
    import pickle, sys
    events = []
    def note(sample, fields):
        place = sample["sample"]
        events.append((sample["ev_name"], place["time"], place["tid"], sample["comm"], fields))
    def trace_unhandled(name, context, fields, sample):
        for key in ("cpu", "s", "ns", "pid", "comm", "callchain"):
            del fields["common_" + key]
        note(sample, fields)
    def process_event(sample):
        note(sample, None)
    def trace_end():
        sys.stdout.buffer.write(pickle.dumps(events))
"""


@functools.lru_cache(maxsize=1)
def what_handlers_get(path) -> list[tuple]:
    return pickle.loads(run_script(HANDLERS, path).raw_stdout)


@pytest.mark.parametrize("name", [*DAT_RECORDS, *PERF_RECORDINGS])
@pytest.mark.long
def test_every_event_of_a_recording_is_there_with_its_values(db, name):
    events = what_handlers_get(recording(name))
    db.export(recording(name))
    rows = db.query("SELECT id, event, time, tid, command FROM samples_view ORDER BY id")
    assert [row[0] for row in rows] == list(range(len(events) + 1))
    assert_same([row[1:4] for row in rows[1:]], [event[:3] for event in events])
    if name in DAT_RECORDS:
        assert len(events) == (1126 if name == "stacks.dat" else DAT_RECORDS[name])
        assert_same([row[4] for row in rows[1:]], [event[3] for event in events])
    expected = [(n, event[4]) for n, event in enumerate(events, start=1) if event[4] is not None]
    assert_same(sorted(db.fields().items()), expected)
    assert db.query(DANGLING) == []


def assert_round_trip(db, trace: Trace):
    db.export(trace.write())
    assert_same(
        sorted(db.fields().items()), list(enumerate([r.fields for r in trace.records()], 1))
    )


def test_numbers_keep_their_bits_and_signs(db):
    event = EventFormat(
        "test:numbers",
        "u64 address; s64 wide; u32 word; int minus; u16 half; s8 tiny; u64 list[2];"
        "__data_loc int[] some; __data_loc u8[] raw",
    )
    first = {"address": 0xFFFFFFFF81000001, "wide": -(2**63), "word": 2**32 - 1, "minus": -1}
    rest = {"half": 65535, "tiny": -128, "list": [2**64 - 1, 1], "some": [-1], "raw": b"\0\\\n\xff"}
    assert_round_trip(db, Trace().add(event(**first, **rest), ts=1).add(event(), ts=2))
    row = db.query("SELECT address, minus, word, list FROM test__numbers WHERE sample_id = 1")[0]
    assert (*row[:3], db.array(row[3])) == (-0x7EFFFFFF, -1, 2**32 - 1, [-1, 1])


def test_text_stays_text(db):
    event = EventFormat("test:text", "__data_loc char[] said")
    texts = [
        "'); DROP TABLE samples; --",
        "\\N",
        "\\.",
        "a\tb\nc\r\\",
        "",
        "007",
        "%s ? é",
        b"\xff",
    ]
    trace = Trace()
    trace.comms[1] = "it's\t\\N"
    for ts, text in enumerate(texts):
        trace.add(event(said=text), ts=ts)
    assert_round_trip(db, trace)
    assert db.value("SELECT comm FROM comms WHERE id = 1") == "it's\t\\N"


def test_names_that_clash_stay_distinct(db):
    long = "x" * 63
    names = ["sample_id", "sample_id_2", "Pid", "pid", "xmin", "select", f"{long}a", f"{long}b"]
    fields = "; ".join(f"int {name}" for name in names)
    events = ["a:b", "a:B", "a:b_pkey", "sqlite:x", 'q"; --:%s', f"a:{long}1", f"a:{long}2"]
    trace = Trace()
    for ts, event in enumerate(events):
        trace.add(EventFormat(event, fields)(**{n: ts + i for i, n in enumerate(names)}), ts=ts)
    assert_round_trip(db, trace)
    assert db.columns("a__b") == [
        *("sample_id", "sample_id_3", "sample_id_2", "Pid", "pid_2", "xmin_2", "select"),
        *(long, long[:61] + "_2"),
    ]
    assert [
        name for (name,) in db.query("SELECT table_name FROM event_tables ORDER BY evsel_id")
    ] == [
        *("a__b", "a__B_2", "a__b_pkey", "event__sqlite__x", "q________s"),
        *("a__" + long[:60], "a__" + long[:58] + "_2"),
    ]


def test_a_fields_name_stays_a_name(db):
    trace = Trace().add(EventFormat("a:b", "int XXXXXXXX")(XXXXXXXX=4), ts=1)
    Path("odd.dat").write_bytes(trace.to_bytes().replace(b"XXXXXXXX", b"a\")%s?'\xff"))
    db.export("odd.dat")
    assert db.fields() == {1: {"a\")%s?'\\xff": 4}}


def test_more_fields_than_fit_a_row_and_none(db):
    values = {f"f{n}": 2**63 + n for n in range(1024)}
    wide = EventFormat("test:wide", "; ".join(f"u64 {name}" for name in values))
    trace = Trace(page_size=32768).add(wide(**values), ts=1).add(wide(), ts=2)
    assert_round_trip(db, trace.add(EventFormat("test:bare", "")(), ts=3))


def test_inputs_share_a_table_only_if_their_fields_agree(db):
    kinds = [SCHED_WAKEUP, SCHED_WAKEUP_WITH_SUCCESS, SCHED_WAKEUP]
    paths = [Trace().add(kind(pid=n), ts=9 - n).write(f"{n}.dat") for n, kind in enumerate(kinds)]
    db.export(paths[2], options=["-i", paths[0], "-i", paths[1]])
    pids = "SELECT machine_id, pid FROM {} JOIN samples ON id = sample_id ORDER BY 1"
    assert db.query(pids.format("sched__sched_wakeup")) == [(1, 0), (3, 2)]
    assert db.query(pids.format("sched__sched_wakeup_2")) == [(2, 1)]
    assert [db.metadata(n)["path"] for n in (1, 2, 3)] == list(map(str, paths))
    assert db.query(DANGLING) == []


def test_metadata_losses_and_instances(db):
    trace = Trace().add(TICK(), ts=1)
    trace.ring(0).lose(7)
    trace.add(TICK(), ts=2).add(TICK(), ts=3, instance="side")
    trace.ring(0).lose(None)
    assert "2 gaps" in db.export(trace.add(TICK(), ts=4).write()).stderr
    assert db.query("SELECT * FROM losses ORDER BY id") == [(1, 2, 0, 7), (2, 4, 0, None)]
    assert db.query("SELECT * FROM sample_instances") == [(3, "side")]
    assert db.metadata().items() >= {"schema_version": "1", "damaged": "false"}.items()
    facts = {"host": "testbox", "clock": "local", "wall_clock_offset": None}
    assert db.metadata(1).items() >= facts.items()


def test_a_pipe_is_exported_with_its_facts(db):
    process = db.start("-", stdin=subprocess.PIPE)
    finish(process, input=recording("pipe.perf.data").read_bytes())
    assert db.value("SELECT max(id) FROM samples") == 760
    assert db.metadata(1)["architecture"] == "x86_64"


def test_a_modules_symbol_has_the_modules_dso(db):
    trace = Trace()
    trace.symbols = {0x1000: "core", 0x2000: "read\t[ext4]", 0x3000: "end\t[ext4]"}
    db.export(trace.add(TICK(), ts=1).add(kernel_stack(0x2004, 0x1004), ts=2).write())
    assert db.query(
        "SELECT symbol, dso_short_name FROM call_paths_view WHERE id > 1 ORDER BY id"
    ) == [
        ("core", "[kernel.kallsyms]"),
        ("read", "[ext4]"),
    ]


def name_of(frame: dict) -> str:
    return frame.get("sym", {}).get("name", "unknown")


def test_call_paths_lead_back_to_each_callchain(db):
    db.export(recording("stacks.dat"))
    steps = "SELECT p.id, parent_id, name, ip FROM call_paths p JOIN symbols s ON s.id = symbol_id"
    paths = {row[0]: row[1:] for row in db.query(steps)}
    walked = []
    for (path,) in db.query("SELECT call_path_id FROM samples WHERE id > 0 ORDER BY id"):
        walked.append([])
        while path > 1:
            path, name, ip = paths[path]
            walked[-1].append(ip or name)
    chains = [event.callchain for event in handler_events(recording("stacks.dat"))]
    expected = [[name_of(f) if "dso" in f else signed(f["ip"]) for f in chain] for chain in chains]
    assert_same(walked, expected)
    assert len(walked) == 1126
    assert all(walked)

    counts = Counter(map(tuple, expected))
    hottest = db.query(QUERIES["Hottest call paths"])
    assert [row[0] for row in hottest] == [count for _, count in counts.most_common(10)]
    names = [step if isinstance(step, str) else "unknown" for step in counts.most_common()[0][0]]
    assert (hottest[0][0], " > ".join(reversed(names))) in hottest


def calls_by_trace_cmd(path) -> list[tuple]:
    """(tid, the functions from the outermost on, nanoseconds), read from the report's braces."""
    report = subprocess.run(["trace-cmd", "report", path], capture_output=True, text=True).stdout
    stacks, calls = {}, []
    line = r"-(\d+) +\[.*funcgraph_\w+:[^\d|]*([\d.]*).*\| +(.*)"
    for tid, micros, text in re.findall(line, report):
        stack = stacks.setdefault(tid, [])
        if "(" in text:
            stack.append(text.partition("(")[0])
        if not text.endswith("{"):
            calls.append((int(tid), tuple(stack), float(micros) * 1000))
            stack.pop()
    return calls


def test_calls_nest_as_trace_cmd_shows_them(db):
    expected = calls_by_trace_cmd(recording("funcgraph.dat"))
    assert "asks for calls" not in db.export(recording("funcgraph.dat"), "all", "calls").stderr
    rows = db.query("SELECT id, parent_id, symbol, tid, flags FROM calls_view ORDER BY return_id")
    by_id = {row[0]: row for row in rows}

    def path(call):
        return (*path(by_id[call][1]), by_id[call][2]) if call else ()

    assert len(rows[1:]) == 555
    assert_same([(row[3], path(row[0])) for row in rows[1:]], [call[:2] for call in expected])
    assert {row[4] for row in rows} == {""}

    slowest = sorted(expected, key=lambda call: -call[2])[:10]
    found = [(row[0], row[3]) for row in db.query(QUERIES["Slowest calls"])]
    assert found == [(call[1][-1], pytest.approx(call[2], abs=10)) for call in slowest]
    before = [
        call[1] for call in expected[: expected.index(slowest[0])] if call[0] == slowest[0][0]
    ]
    nested = itertools.takewhile(lambda path: len(path) > 1, reversed(before))
    inside = Counter(path[-1] for path in nested if len(path) == 2)
    found = db.query(QUERIES["Where the slowest call spent its time"])
    assert {row[0]: row[1] for row in found} == inside


def test_the_manuals_queries_on_the_scheduler(db):
    events = handler_events(recording("sched.dat"))
    db.export(recording("sched.dat"))
    pairs = Counter((e.comm, e.fields["comm"]) for e in events if e.name == "sched:sched_waking")
    top = sorted(pairs.items(), key=lambda item: (-item[1], item[0]))[:10]
    assert db.query(QUERIES["Who woke whom"]) == [(*pair, count) for pair, count in top]
    last = [(e.ts, e.cpu, e.pid, e.comm, e.name) for e in events if e.ts >= events[-1].ts - 10**7]
    assert db.query(QUERIES["The last ten milliseconds"]) == last
    assert db.query(QUERIES["Where the slowest call spent its time"]) == []
    assert len(QUERIES) == MANUAL.count("```sql") == 5


def test_the_manuals_waker_is_a_thread_with_its_name_at_the_time(db):
    data = PerfData()
    waking = data.tracepoint(SCHED_WAKING)
    data.comm(7, "app", time=1)
    data.comm(7, "client", tid=8, time=2)
    for time, tid in (10, 7), (20, 8), (30, 8):
        data.sample(waking, time=time, pid=7, tid=tid, raw=SCHED_WAKING(comm="server", pid=9))
    data.comm(7, "renamed", tid=8, time=40)
    data.sample(waking, time=50, pid=7, tid=8, raw=SCHED_WAKING(comm="server", pid=9))
    db.export(data.write())
    assert db.query(QUERIES["Who woke whom"]) == [
        ("client", "server", 2),
        ("app", "server", 1),
        ("renamed", "server", 1),
    ]


def test_the_manual_has_the_columns_of_every_table(db):
    db.export(Trace().write())
    tables = re.findall(r"^\| `(\w+)` \| (`[^|]+`) \|", MANUAL.partition("## Schema")[2], re.M)
    tables = [(name, text) for name, text in tables if not name.endswith("_table")]
    assert len(tables) == 17
    for place, (name, text) in enumerate(tables):
        assert db.columns(name) == ["id"] * (place < 12) + re.findall(r"\w+", text)


def test_the_manuals_exporter_runs():
    [script] = manual.sources("db-export.md")
    assert run_script(script, Trace().add(TICK(n=3), ts=1).write()).lines == ["1 test:tick (3,)"]
