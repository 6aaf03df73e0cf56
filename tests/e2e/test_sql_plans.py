"""Indexes and push-down change no answer, and keep the work in proportion to the trace."""

import itertools
import random
import sqlite3

import pytest
from support.analyses import Story
from support.databases import signed
from support.events import SYS_ENTER, SYS_EXIT, TICK
from support.formats import EventFormat
from support.sql import answers, rows
from support.tracedat import Trace

THING = EventFormat("test:thing", "long a; long b; char word[8]")
WORDS = ["", "5", "05", "x", "X", "xy", "é"]
EXTREMES = [-(2**63), 2**63 - 1, 2**53 + 1]


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    """A trace, and an ordinary SQLite table with the same rows."""
    generator = random.Random(2)
    trace, plain = Trace(), sqlite3.connect(":memory:")
    numbers = "common_ts INTEGER, common_cpu INTEGER, common_pid INTEGER, a INTEGER, b INTEGER"
    plain.execute(f"CREATE TABLE test__thing({numbers}, word TEXT)")
    for ts in range(300):
        cpu, pid, word = generator.randrange(4), generator.randrange(7), generator.choice(WORDS)
        a = generator.choice(EXTREMES) if ts % 50 == 0 else generator.randrange(-9, 9)
        b = ts + generator.randrange(20)
        trace.add(THING(a=a, b=b, word=word), ts, cpu, pid)
        plain.execute("INSERT INTO test__thing VALUES (?,?,?,?,?,?)", (ts, cpu, pid, a, b, word))
    return trace.write(tmp_path_factory.mktemp("things") / "trace.dat"), plain


def compare(things, queries):
    path, plain = things
    for query, (found, _) in zip(queries, answers(queries, path)):
        expected = plain.execute(query).fetchall()
        if "ORDER BY" not in query:
            found, expected = sorted(found, key=repr), sorted(expected, key=repr)
        assert found == expected, query


def test_comparisons_with_every_kind_of_value(things):
    values = ["2", "-3", "2.0", "2.5", "-2.5", "'2'", "'x'", "5", "NULL", "x'32'", "1e30", "-1e30"]
    values += [*map(str, EXTREMES), "9007199254740992.0", "CAST('5' AS INTEGER)"]
    columns = ["common_ts", "common_cpu", "common_pid", "a", "word"]
    conditions = itertools.product(["=", "<", "<=", ">", ">=", "IS"], values, columns)
    query = "SELECT count(*), sum(common_ts) FROM test__thing WHERE {2} {0} {1}"
    compare(things, [query.format(*condition) for condition in conditions])


@pytest.mark.parametrize(
    ("first", "offset"), [(2**63 - 1000, 0), (2**64 - 3000, 0), (0, -1000)], ids=hex
)
@pytest.mark.parametrize(
    ("low", "high"), [(None, 10), (None, -1), (-1500, 500), (-2500, -2), (-1, None), (10, None)]
)
def test_times_of_2_to_the_63_or_more_are_found_as_negative(first, offset, low, high):
    trace = Trace().offset(offset)
    expected = []
    for n in range(2000):
        trace.add(TICK(n=n), first + n)
        ts = signed((first + n + offset) % 2**64)
        if (low is None or ts >= low) and (high is None or ts <= high):
            expected.append((n, ts))
    bounds = [(">=", low), ("<=", high)]
    where = " AND ".join(f"common_ts {sign} {ts}" for sign, ts in bounds if ts is not None)
    query = f"SELECT n, common_ts FROM test__tick WHERE {where} ORDER BY n"
    assert rows(query, trace.write()) == expected


def test_random_conditions_and_orders(things):
    generator = random.Random(3)
    conditions = [
        *("common_ts > 100", "common_ts <= 250", "common_ts BETWEEN 9 AND 3", "common_cpu = 2"),
        *(
            "common_cpu IN (1, 3)",
            "common_pid = 4",
            "common_pid >= 5",
            "a < 0",
            "b > 120",
            "b < 200",
        ),
        *("word = 'x'", "word = 'x' COLLATE NOCASE", "word > 'X'", "word IN ('5', 'é', 'no')"),
        *("(common_ts < 20 OR common_pid = 1)", "(a = 1 OR b = 100)", "a != 3"),
        *("(common_ts, a) > (150, 0)", "(common_cpu, common_pid) IN (VALUES (1, 2), (3, 4))"),
        *("a IN (SELECT word FROM test__thing)", "word IN (SELECT a FROM test__thing)", "a = b"),
    ]
    keys = ["common_cpu", "common_pid", "a", "b", "word", "word COLLATE NOCASE"]
    queries = []
    for _ in range(300):
        where = " AND ".join(generator.sample(conditions, generator.randrange(4))) or "1"
        chosen = generator.sample(keys, generator.randrange(1, 4))
        directions = generator.choice([[""], [" DESC"], ["", " DESC"]])
        order = ", ".join(key + generator.choice(directions) for key in [*chosen, "common_ts"])
        queries += [
            f"SELECT common_ts FROM test__thing WHERE {where} ORDER BY {order}",
            f"SELECT count(*), sum(b) FROM test__thing WHERE {where} GROUP BY {', '.join(chosen)}",
            f"SELECT min({chosen[0]}) IS NULL, max(b) FROM test__thing WHERE {where}",
        ]
    compare(things, queries)


def test_joins(things):
    conditions = [
        "y.common_pid = x.common_pid AND y.common_ts BETWEEN x.common_ts AND x.b",
        "y.common_ts <= x.common_ts AND y.b >= x.common_ts",
        "y.common_ts < x.b AND y.b > x.common_ts AND y.common_cpu = 1",
        "y.word = x.a AND y.common_ts < 90",
        "y.a = x.word AND x.common_ts > 200",
        "y.word = x.word AND y.a = x.a",
    ]
    queries = []
    for on in conditions:
        queries += [
            f"SELECT count(*), sum(x.b), sum(y.b) FROM test__thing x {join} JOIN test__thing y"
            f" ON {on} WHERE {where}"
            for join in ("", "LEFT", "CROSS", "RIGHT", "FULL")
            for where in ("1", "x.common_cpu = 2", "y.common_ts > 250", "y.common_ts IS NULL")
        ]
        queries += [
            f"SELECT (SELECT {value} FROM test__thing y WHERE {on} {rest}) FROM test__thing x"
            for value, rest in [
                ("min(y.common_ts)", ""),
                ("max(y.b)", ""),
                ("y.common_ts", "order by y.common_ts DESC LIMIT 1"),
            ]
        ]
    compare(things, queries)


@pytest.mark.parametrize(
    ("query", "events", "values"),
    [
        ("SELECT count(*) FROM test__thing", 1000, 0),
        ("SELECT a, word FROM test__thing", 1000, 2000),
        ("SELECT a FROM test__thing WHERE common_ts BETWEEN 100 AND 109", 10, 20),
        ("SELECT a FROM test__thing WHERE common_cpu = 1", 250, 500),
        ("SELECT a FROM test__thing WHERE common_pid = 3", 1000, 200),
        ("SELECT n FROM test__thing JOIN test__tick ON n = a", 2000, 2000),
        ("SELECT 1 FROM events WHERE common_ts < 5", 10, 10),
    ],
)
def test_only_what_is_named_is_loaded_and_only_once(query, events, values):
    trace = Trace()
    for ts in range(1000):
        trace.add(THING(a=ts), ts, ts % 4, ts % 10).add(TICK(n=ts), ts, ts % 4)
    (found, first), (again, second) = answers([query, query], trace.write())
    assert (first["passes"], first["events"], first["values"]) == (1, events, values)
    assert second["passes"] == 0 and again == found


def test_a_limit_stops_the_reading_only_if_it_counts_the_tables_first_rows():
    trace = Trace()
    for n in range(10000):
        trace.add(TICK(n=n), n, pid=9000)
    path = trace.write()
    first = "SELECT n FROM test__tick LIMIT 2"
    expected = {
        "SELECT n FROM test__tick LIMIT 1 OFFSET 9000": 9000,
        "SELECT n FROM test__tick LIMIT -1 OFFSET 9999": 9999,
        "SELECT n FROM test__tick WHERE n / 2 = 4500 LIMIT 1": 9000,
        "SELECT n FROM test__tick WHERE n = 9000 OR n + 1 = 9500 LIMIT 1": 9000,
        "SELECT n FROM test__tick WHERE n > common_cpu + 8999 LIMIT 1": 9000,
        "SELECT n FROM test__tick WHERE n = common_pid LIMIT 1": 9000,
        "SELECT n FROM test__tick ORDER BY n DESC LIMIT 1": 9999,
        "SELECT n FROM test__tick ORDER BY -n LIMIT 1": 9999,
        "SELECT DISTINCT n / 9000 FROM test__tick LIMIT 1 OFFSET 1": 1,
        "SELECT count(*) FROM test__tick LIMIT 1": 10000,
        "SELECT count(*) OVER () FROM test__tick LIMIT 1": 10000,
        "SELECT (SELECT max(n) FROM test__tick) FROM test__tick LIMIT 1": 9999,
        "SELECT n FROM test__tick UNION ALL SELECT n FROM test__tick LIMIT 1 OFFSET 19000": 9000,
    }
    for query, value in expected.items():
        (start, work), (found, _) = answers([first, query], path)
        assert start == [(0,), (1,)] and work["events"] < 5000
        assert found == [(value,)], query
    view = "CREATE VIEW v AS SELECT n FROM test__tick WHERE n = common_pid"
    assert rows(f"{view}; SELECT n FROM v LIMIT 1", path) == [(9000,)]


def test_row_ids_count_all_rows_whatever_is_loaded(things):
    compare(things, ["SELECT oid, a FROM test__thing WHERE common_cpu = 2 AND common_ts > 99"])
    view = "CREATE VIEW v AS SELECT rowid AS id, common_ts FROM test__thing"
    assert rows(f"{view}; SELECT id FROM v WHERE common_ts = 200", things[0]) == [(201,)]


CALLS, TICKS = "span__syscall c", "test__tick t"
INSIDE = "t.common_ts BETWEEN c.start AND c.common_ts"
NEXT_EXIT = (
    "raw_syscalls__sys_exit x WHERE x.common_pid = t.common_pid AND x.common_ts > t.common_ts"
)
# Each finds one row for each round of the story.
JOINS = [
    f"{TICKS} JOIN tasks ON pid = t.common_pid",
    f"{TICKS} JOIN events e USING (common_offset)",
    f"{TICKS} JOIN frames USING (common_offset) WHERE depth = 1",
    f"frames CROSS JOIN {TICKS} USING (common_offset) WHERE symbol = 'inner'",
    f"{CALLS} JOIN {TICKS} ON {INSIDE}",
    f"{CALLS} LEFT JOIN {TICKS} ON {INSIDE} AND t.common_pid = c.common_pid",
    f"{TICKS} LEFT JOIN {CALLS} ON {INSIDE}",
    f"{TICKS} CROSS JOIN {CALLS} ON {INSIDE} AND t.common_cpu = c.common_cpu",
    f"{CALLS} JOIN span__syscall d ON d.start < c.common_ts AND d.common_ts > c.start",
    f"{TICKS} JOIN raw_syscalls__sys_exit x ON x.common_cpu = t.common_cpu"
    " AND x.common_ts BETWEEN t.common_ts AND t.common_ts + 50",
    f"{TICKS} JOIN events e ON e.common_ts BETWEEN t.common_ts + 1 AND t.common_ts + 50",
    f"{TICKS} WHERE (SELECT min(x.common_ts) FROM {NEXT_EXIT}) = t.common_ts + 10",
    f"{TICKS} WHERE (SELECT ret FROM {NEXT_EXIT} ORDER BY x.common_ts LIMIT 1) = n",
    f"{TICKS} WHERE t.common_ts - 10 = (SELECT max(e.common_ts) FROM raw_syscalls__sys_enter e"
    " WHERE e.common_pid = t.common_pid AND e.common_ts < t.common_ts)",
    f"{TICKS} WHERE EXISTS (SELECT 1 FROM {CALLS} WHERE {INSIDE})",
    "(WITH x AS MATERIALIZED (SELECT common_ts / 100 AS k FROM raw_syscalls__sys_exit)"
    f" SELECT n FROM {TICKS} JOIN x ON x.k = t.common_ts / 100)",
]


def steps_of_joins(rounds):
    story = Story(names={1: "one", 2: "two"})
    for n in range(rounds):
        pid = 1 + n % 2
        story.add(100 * n, SYS_ENTER(), pid=pid)
        story.add(100 * n + 10, TICK(n=n), pid=pid, stack="outer;inner")
        story.add(100 * n + 20, SYS_EXIT(ret=n), pid=pid)
    results = answers([f"SELECT count(*) FROM {join}" for join in JOINS], *story.write())
    assert [found for found, _ in results] == [[(rounds,)]] * len(JOINS)
    return [work["steps"] for _, work in results]


def test_no_join_is_quadratic():
    """Ten times the rows would take a hundred times the steps. Searches add a logarithm."""
    for join, few, many in zip(JOINS, steps_of_joins(200), steps_of_joins(2000)):
        assert few > 200 and many < 25 * few, join
