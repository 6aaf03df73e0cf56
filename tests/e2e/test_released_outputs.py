"""What release 0.1.0 wrote still opens and runs, and is what today's kstrace writes.

tests/data/README.md says how the files were made. The expected events come from libtracecmd.
"""

import json
import lzma
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from support import manual
from support.babeltrace import read_ctf
from support.databases import SQLite
from support.library import conda_package, libkshark
from support.oracle import library_events
from support.readers import READERS
from support.recordings import DATA
from support.runner import kstrace, python

RELEASED = DATA / "outputs-0.1.0"
TRACE = DATA / "stacks.dat"
WINDOW = ("--time", "44.27,44.3")
MARKED_SWITCHES = (10, 20)
STATES = {0: "R", 1: "S", 2: "D", 128: "I", 256: "256"}  # the format's flags lack the last


@pytest.fixture(scope="module")
def events():
    found = [event for event in library_events(TRACE) if event.ts <= 44_300_000_000]
    assert {event.name for event in found} == {"sched:sched_switch", "sched:sched_waking"}
    return found


@pytest.fixture
def database():
    released = SQLite()
    Path(released.name).write_bytes(lzma.decompress((RELEASED / "export.db.xz").read_bytes()))
    return released


def test_the_database_has_the_events(database, events):
    samples = database.query("SELECT event, time, cpu, tid FROM samples_view WHERE id > 0")
    assert samples == [(event.name, event.ts, event.cpu, event.pid) for event in events]
    assert database.fields() == {n: event.fields for n, event in enumerate(events, 1)}


def test_todays_manual_queries_the_database(database, events):
    queries = [body for kind, body in manual.blocks("db-export.md") if kind == "sql"]
    woken, hottest, *others = (
        database.query(query) for query in queries if "funcgraph" not in query
    )
    counts = Counter()
    for _, name, wakeups in woken:
        counts[name] += wakeups
    assert counts == Counter(e.fields["comm"] for e in events if e.name == "sched:sched_waking")
    assert hottest and all("trace_event_raw_event_sched_" in path for _, path in hottest)
    assert others[-1][-1][0] == events[-1].ts


def test_force_replaces_the_database_with_the_same_schema_and_rows(database, events):
    """Schema 1 lets a later release add tables, views, metadata, and columns at the end."""
    definitions = "SELECT type, name, tbl_name FROM sqlite_master"
    old_definitions = set(database.query(definitions))
    names = [name for kind, name, _ in old_definitions if kind != "index" and name != "metadata"]
    old = {
        name: (
            database.query(f"PRAGMA table_info({name})"),
            database.query(f"SELECT * FROM {name}"),
        )
        for name in names
    }
    assert "--force" in database.export(TRACE, options=WINDOW, status=1).stderr
    assert (
        f"exported {len(events)} samples"
        in database.export(TRACE, "--force", options=WINDOW).stderr
    )
    assert database.value("PRAGMA user_version") == 1
    assert old_definitions <= set(database.query(definitions))
    for name, (columns, rows) in old.items():
        assert database.query(f"PRAGMA table_info({name})")[: len(columns)] == columns
        assert [row[: len(columns)] for row in database.query(f"SELECT * FROM {name}")] == rows


def converted_over(kind: str) -> Path:
    """Today's output, in the place of a copy of the release's."""
    shutil.copytree(RELEASED / kind, "out")
    Path("out").chmod(0o755)
    before = os.stat("out").st_ino
    kstrace("convert", "--to", kind, "--force", "-o", "out", *WINDOW, TRACE)
    assert os.stat("out").st_ino != before
    return Path("out")


def test_ctf(events):
    old = read_ctf(RELEASED / "ctf")
    assert [(each.name, each.ts, each.cpu) for each in old] == [
        (e.name, e.ts, e.cpu) for e in events
    ]
    for got, event in zip(old, events):
        expected = {**event.fields, "perf_tid": event.pid, "perf_callchain": event.ips}
        assert {name: got.fields[name] for name in expected} == expected
    assert read_ctf(converted_over("ctf")) == old


def test_parquet(events):
    read, schema_of = READERS["pyarrow"](), conda_package("pyarrow.parquet").read_schema
    today = converted_over("parquet")
    for name in {event.name for event in events}:
        file = name.replace(":", "__") + ".parquet"
        old, own = read(RELEASED / "parquet" / file), [e for e in events if e.name == name]
        assert old["ts"] == [event.ts for event in own]
        assert old["common_callchain"] == [event.ips for event in own]
        for field in own[0].fields:
            assert old[field] == [event.fields[field] for event in own]
        assert read(today / file) == old
        assert schema_of(today / file).equals(schema_of(RELEASED / "parquet" / file), True)


def test_the_session_marks_its_events_and_is_still_written_so():
    old = json.loads((RELEASED / "session.json").read_text())
    data = old["data streams"][0]["data"]
    shutil.copy(TRACE, data["file"])
    os.utime(data["file"], (data["time"], data["time"]))
    rows = libkshark("session", RELEASED / "session.json")
    switches = [event for event in library_events(TRACE) if event.name == "sched:sched_switch"]
    for marker, number in zip(("markA", "markB"), MARKED_SWITCHES):
        event = switches[number]
        assert rows[old["Markers"][marker]["row"]][:3] == (event.ts, event.cpu, event.pid)
    source = f"""if True:
        import kstrace
        trace = kstrace.open("stacks.dat")
        first, second = trace.load("sched:sched_switch").offset[{list(MARKED_SWITCHES)}]
        kstrace.Session(trace, marker_a=first, marker_b=second).save("session.json")
    """
    python("-c", source)
    data["file"] = os.path.realpath(data["file"])
    assert json.loads(Path("session.json").read_text()) == old


def test_the_generated_script(events):
    result = kstrace("script", "-s", RELEASED / "kstrace-script.py", *WINDOW, TRACE)
    assert result.stderr == ""
    *blocks, end = result.stdout.removeprefix("in trace_begin\n").split("\n\n")
    assert (len(blocks), end) == (len(events), "in trace_end\n")
    for block, event in zip(blocks, events):
        name, cpu, time, pid = block.split()[:4]
        assert (name.replace("__", ":"), int(cpu), int(pid)) == (event.name, event.cpu, event.pid)
        assert int(time.replace(".", "")) == event.ts
        shown = dict(re.findall(r"(\w+)=([^,]+)", block.splitlines()[0]))
        fields = {key: str(value) for key, value in event.fields.items()}
        if "prev_state" in fields:
            fields["prev_state"] = STATES[event.fields["prev_state"]]
        assert shown == fields
        assert [int(ip, 16) for ip in re.findall(r"\t\[(\w+)\]", block)] == event.ips
