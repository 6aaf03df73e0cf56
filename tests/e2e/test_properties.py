"""Random formats, values, machines and CPU counts come back exact, by every way out."""

import contextlib
import json
import random
import sqlite3
from collections import defaultdict

import pytest
from support.babeltrace import read_ctf
from support.databases import signed
from support.formats import EventFormat
from support.handlers import handler_events
from support.perfdata import PerfData
from support.records import Record, assert_same
from support.runner import kstrace, python, write_script
from support.tracedat import Trace

INTEGERS = [
    "s8",
    "u8",
    "short",
    "u16",
    "int",
    "unsigned int",
    "s64",
    "u64",
    "long",
    "unsigned long",
]
SHAPES = ["{} {}", "{} {}", "{} {}[{}]", "__data_loc {}[] {}", "__rel_loc {}[] {}"]
LETTERS = [*(letter.encode() for letter in "ab \"'\\%;,\t\né€😀"), b"\xff", b"\xc3"]


def random_format(chooser, name) -> EventFormat:
    declarations = []
    for index in range(chooser.randint(1, 12)):
        shape = chooser.choice(SHAPES)
        c_type = chooser.choice(INTEGERS + ["char"] * 5 * ("[" in shape))
        declarations.append(shape.format(c_type, f"f{index}", chooser.randint(1, 9)))
    return EventFormat(name, "; ".join(declarations))


def random_value(chooser, field):
    def integer():
        bits = 8 * field.element_size
        return chooser.choice(
            [0, 1, -1, 1 << bits - 1, (1 << bits - 1) - 1, chooser.getrandbits(bits)]
        )

    count = chooser.randint(0, 12) if field.loc else field.size // field.element_size
    if field.kind == "text":
        return b"".join(chooser.choices(LETTERS, k=chooser.randint(0, count)))[:count]
    if field.kind == "bytes":
        return chooser.randbytes(count)
    return integer() if field.kind == "integer" else [integer() for _ in range(count)]


def random_events(chooser, formats, abi):
    """(payload, ts, cpu, pid), at times that are all different."""
    cpus = chooser.sample(range(chooser.choice([4, 300, 4096])), chooser.choice([1, 2, 4]))
    cpus += range(chooser.choice([0, 0, 70]))
    ts = chooser.choice([1, 10**9, 2**58])
    for _ in range(chooser.randint(1, 400)):
        event = chooser.choice(formats)
        values = {field.name: random_value(chooser, field) for field in event.fields(abi)}
        ts += chooser.choice([1, 1000, 2**27 - 1, 2**27, 2**40])
        yield event(**values), ts, chooser.choice(cpus), chooser.choice([0, 1, 4194303])


def write_dat(chooser, formats, machine):
    version, compression = chooser.choice([(6, "none"), (7, "none"), (7, "zstd"), (7, "zlib")])
    sizes = {
        "page_size": chooser.choice([4096, 8192, 65536]),
        "pages_per_chunk": chooser.randint(1, 10),
    }
    trace = Trace(version, compression, **machine, **sizes)
    for event in random_events(chooser, formats, trace.abi):
        trace.add(*event, absolute=chooser.random() < 0.1)
    return trace.write(), trace.records()


def write_perf(chooser, formats, machine):
    data, records = PerfData(**machine), []
    tracepoints = {event: data.tracepoint(event) for event in formats}
    events = list(random_events(chooser, formats, data.abi))
    for payload, ts, cpu, pid in events:
        records.append(Record(payload.format.full_name, ts, cpu, pid, payload.values(data.abi)))
    for payload, ts, cpu, pid in sorted(events, key=lambda event: event[2]):
        data.sample(tracepoints[payload.format], ts, cpu, pid, raw=payload)
    return data.write(
        pipe=chooser.random() < 0.5, compression=chooser.choice([None, 1, 2])
    ), records


@pytest.fixture(params=range(24))
def written(request):
    """A file, and its records."""
    chooser = random.Random(request.param)
    formats = [random_format(chooser, f"test:e{n}") for n in range(chooser.randint(1, 5))]
    machine = {"long_size": chooser.choice([4, 8]), "byte_order": chooser.choice(["little", "big"])}
    return (write_dat if request.param % 3 else write_perf)(chooser, formats, machine)


def rows_by_event(records, convert):
    rows = defaultdict(list)
    for record in records:
        fields = map(convert, record.fields.values())
        rows[record.name].append([record.ts, record.cpu, record.pid, *fields])
    return dict(rows)


def plain(value):
    return list(value) if isinstance(value, bytearray) else value


def test_handlers(written):
    path, records = written
    assert_same(handler_events(path), records)


def test_columns(written):
    source = """
        import json, sys, kstrace
        rows = {}
        for name, table in kstrace.open(sys.argv[1]).load(["test:*"]).items():
            keys = ["ts", "cpu", "pid", *(key for key in table if key[0] == "f")]
            if len(table):
                rows[name] = list(zip(*(table[key] for key in keys)))
        print(json.dumps(rows, default=lambda v: list(v) if isinstance(v, bytes) else v.tolist()))
    """
    path, records = written
    assert json.loads(python(write_script(source), path).stdout) == rows_by_event(records, plain)


def in_sqlite(value):
    """Integers keep their bits in 64 signed ones."""
    if isinstance(value, list):
        return json.dumps([*map(in_sqlite, value)], separators=(",", ":"))
    return signed(value) if isinstance(value, int) else value


def test_sqlite(written):
    path, records = written
    kstrace("script", "-s", "export-to-sqlite", path, "out.db")
    with contextlib.closing(sqlite3.connect("out.db")) as database:
        for name, expected in rows_by_event(records, in_sqlite).items():
            fields = ", ".join(f"f{index}" for index in range(len(expected[0]) - 3))
            rows = database.execute(
                f"SELECT time, cpu, tid, {fields} FROM {name.replace(':', '__')} "
                "JOIN samples ON samples.id = sample_id JOIN threads ON threads.id = thread_id "
                "ORDER BY sample_id"
            )
            assert_same([list(row) for row in rows], expected)


def test_ctf(written):
    path, records = written
    kstrace("convert", "--to", "ctf", "-o", "ctf", path)
    events = read_ctf("ctf")
    assert_same(
        [(e.name, e.ts, e.cpu, e.fields["common_pid"]) for e in events],
        [(r.name, r.ts, r.cpu, r.pid) for r in records],
    )
    for event, record in zip(events, records):
        # For an empty string, Babeltrace 2.0.4 may show the text of an earlier event.
        expected = {name: plain(value) for name, value in record.fields.items() if value != ""}
        assert {name: event.fields[name] for name in expected} == expected
