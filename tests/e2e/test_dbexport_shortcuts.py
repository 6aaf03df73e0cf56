"""Rows that bypass Python are the same as those that a user's subclass or callback gets."""

import pytest
from support.databases import SQLite, signed
from support.events import TICK, kernel_stack
from support.formats import EventFormat
from support.perfdata import PerfData
from support.records import assert_same, fold_stacks
from support.runner import write_script
from support.tracedat import Trace

CLASSES = {
    "export-to-sqlite": "sqlite import SQLite",
    "export-to-postgresql": "postgresql import PostgreSQL",
}
ODD = EventFormat(
    "test:odd",
    "u64 address; s64 wide; u32 word; int minus; u16 half; s8 tiny; char name[8]; u64 list[2];"
    "__data_loc short[] some; __data_loc u8[] raw; __data_loc char[] said",
)
TEXTS = ["'); --", "\\N", "a\tb\nc\r\\", "", "007", "é€😀", b"\xff", b"\xe2\x82", b"\xed\xa0\x80x"]
EXTREMES = {"address": 2**64 - 1, "wide": -(2**63), "word": 2**32 - 1, "minus": -(2**31)}
EXTREMES |= {"half": 65535, "tiny": -128, "name": "12345678", "list": [2**63, 1]}
MANY = 25_000  # samples, which are more than a batch


def use_script(db, source: str):
    """`Database` is the class for that target."""
    imports = f"from kstrace.dbexport.{CLASSES[db.script]} as Database"
    db.script = write_script(f"""
        from kstrace.dbexport import command
        {imports}
        {source}
    """)


def odd_trace(**layout) -> Trace:
    """An event's first row always goes through Python, so it is a plain one."""
    trace = Trace(**layout).add(ODD(), ts=1).add(ODD(), ts=2)
    for n, text in enumerate(TEXTS):
        values = {"said": text, "some": [-(2**15), 7, 0][:n], "raw": b"\0\\\n\xff"[:n]}
        trace.add(ODD(**EXTREMES, **values), ts=3 + n)
    return trace


def assert_fields(db, trace: Trace):
    expected = [record.fields for record in fold_stacks(trace.records())]
    assert_same(sorted(db.fields().items()), list(enumerate(expected, 1)))


@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_odd_values(db, byte_order):
    trace = odd_trace(byte_order=byte_order)
    db.export(trace.write())
    assert_fields(db, trace)
    empty = "[]" if isinstance(db, SQLite) else "{}"
    assert db.value(f"SELECT count(*) FROM test__odd WHERE \"some\" = '{empty}'") == 3


def test_the_nuls_of_binary_text(db):
    event = EventFormat("test:binary", "char data[4]", '"%s", __print_hex(REC->data, 4)')
    db.export(Trace().add(event(data=b"\0a\xff"), ts=1).add(event(data=b"\0a\xff"), ts=2).write())
    assert db.query("SELECT data FROM test__binary") == [(r"\x00a\xff\x00",)] * 2


def test_a_column_that_is_first_used_after_many_rows(db):
    trace, bare = Trace(), EventFormat("test:bare", "")
    for n in range(MANY):
        trace.add(TICK(n=n) if n % 3 else bare(), ts=1 + n)
    trace.add(kernel_stack(0xFFFFFFFF81000010), ts=MANY)
    assert f"exported {MANY} samples" in db.export(trace.write()).stderr
    assert_fields(db, trace)
    rows = db.query("SELECT id, time, ip, call_path_id, in_tx, flags FROM samples ORDER BY id")
    last = (MANY, MANY, signed(0xFFFFFFFF81000010), 2, 0, 0)
    assert_same(rows, [*((n, n, 0, 0, 0, 0) for n in range(MANY)), last])


def test_a_subclass_sees_every_row_and_whole_tables(db):
    source = """class Mine(Database):
            def execute(self, statement):
                if statement.startswith('CREATE TABLE "samples"'):
                    print(statement.count("DEFAULT"), "defaults")
                super().execute(statement)
            def prepare_rows(self, table, values):
                if table.name == "test__odd":
                    print(len(values) // len(table.columns), "rows")
                return super().prepare_rows(table, values)
        command.install(globals(), "TARGET", Mine)"""
    use_script(db, source)
    trace = odd_trace()
    assert sorted(db.export(trace.write()).lines) == ["11 rows", "24 defaults"]
    assert_fields(db, trace)


@pytest.mark.parametrize("callback", ["sample_table", "fields_table"])
def test_a_script_wraps_a_callback(db, callback):
    source = f"""command.install(globals(), "TARGET", Database)
        begin = trace_header
        def trace_header(info):
            begin(info)
            add = {callback}
            globals()["{callback}"] = lambda key, *row: print(key) or add(key, *row)"""
    use_script(db, source)
    trace = odd_trace()
    assert db.export(trace.write()).lines == [str(n) for n in range(1, 12)]
    assert db.query("SELECT id, time FROM samples ORDER BY id") == [(n, n) for n in range(12)]
    assert_fields(db, trace)


def test_a_python_whose_sqlite_is_not_the_systems():
    db = SQLite()
    source = """import kstrace.dbexport.sqlite
        kstrace.dbexport.sqlite.offer_rows_function = lambda is_offered: False
        command.install(globals(), "TARGET", Database)"""
    use_script(db, source)
    trace = odd_trace()
    db.export(trace.write())
    assert_fields(db, trace)


def test_usual_samples_are_stored_short_and_leave_the_defaults_at_zero(server):
    trace = Trace()
    for n in range(MANY):
        trace.add(TICK(n=n), ts=1 + n)
    server.export(trace.write())
    # A header of 24 bytes, 84 up to `cpu`, padding and a line pointer make 116.
    assert server.value("SELECT pg_relation_size('samples')") < 120 * MANY
    server.query("INSERT INTO samples (id) VALUES (-1)")
    assert server.query("SELECT * FROM samples WHERE id <= 0 ORDER BY id") == [
        (key, *[0] * 24) for key in (-1, 0)
    ]
    usual = (
        "SELECT machine_id, period, data_src, count(*) FROM samples WHERE id > 0 GROUP BY 1, 2, 3"
    )
    assert server.query(usual) == [(1, 1, 0x5080021, MANY)]


@pytest.mark.parametrize("wrapper", ["add", "lambda *row: add(*row)"], ids=["packed", "wrapped"])
def test_a_period_that_changes_after_many_rows(db, wrapper):
    source = f"""command.install(globals(), "TARGET", Database)
        begin = trace_header
        def trace_header(info):
            begin(info)
            add = sample_table
            globals()["sample_table"] = {wrapper}"""
    use_script(db, source)
    periods = [1] * MANY + [0] * 2 * MANY + [7]
    recording = PerfData()
    event = recording.counter()
    for time, period in enumerate(periods, 1):
        recording.sample(event, time, period=period)
    db.export(recording.write())
    assert_same(db.query("SELECT id, period FROM samples ORDER BY id"), [*enumerate([0, *periods])])
