"""trace.sql()"""

import math
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from support.events import TICK
from support.library import IN_PROCESS, conda_package, kstrace
from support.tracedat import Trace

pytestmark = IN_PROCESS

WITH_NULLS = (
    "SELECT column1 AS i, column2 AS r, column3 AS t, column4 AS b FROM (VALUES"
    " (NULL, 1, 'a', NULL), (4611686018427387905, NULL, NULL, x'00ff'), (3, 2.5, '', x''))"
)
EXPECTED = {
    "i": [None, 2**62 + 1, 3],
    "r": [1.0, None, 2.5],
    "t": ["a", None, ""],
    "b": [None, b"\0\xff", b""],
}
ENDLESS = "WITH c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT count(*) FROM c"


@pytest.fixture
def trace():
    written = Trace()
    for n in range(100):
        written.add(TICK(n=n), 1000 + n, cpu=n % 2)
    with kstrace.open(written.write()) as opened:
        yield opened


def test_the_result_is_a_table(trace):
    table = trace.sql("SELECT common_cpu AS cpu, sum(n) AS n, avg(n) FROM test__tick GROUP BY 1")
    assert isinstance(table, kstrace.Table) and table.keys() == ["cpu", "n", "avg(n)"]
    assert table.n.tolist() == [2450, 2500] and table.n.dtype == "int64"
    assert table[table.cpu == 1]["avg(n)"].tolist() == [50.0]
    empty = trace.sql("SELECT n, common_comm FROM test__tick WHERE n < 0")
    assert (len(empty), empty.n.dtype, empty.common_comm.dtype) == (0, "int64", object)


def test_nulls(trace):
    table = trace.sql(WITH_NULLS)
    for part, order in (table, 1), (table[::-1], -1):
        for name in "itb":
            assert part[name].tolist() == EXPECTED[name][::order]
        assert math.isnan(part.r[1]) and part.r[::2].tolist() == [1.0, 2.5][::order]
    assert repr(table).splitlines()[4].split() == ["1", str(2**62 + 1), "None", "None", "00ff"]


def test_nulls_in_pandas(trace):
    frame = trace.sql(WITH_NULLS).to_pandas()
    for name, values in EXPECTED.items():
        assert frame[name].isna().tolist() == [value is None for value in values]
        assert frame[name].dropna().tolist() == [value for value in values if value is not None]


def test_nulls_in_arrow(trace):
    assert conda_package("pyarrow").table(trace.sql(WITH_NULLS)).to_pydict() == EXPECTED


def test_parameters_stay_values(trace):
    given = [numpy.int16(-3), 2**64 - 1, 0.1, "'; DROP TABLE x; --", bytearray(b"\0"), None]
    table = trace.sql("SELECT ?, ?, ?, ?, ?, ?", given)
    found = [table[name].tolist()[0] for name in table]
    assert found == [-3, -1, 0.1, "'; DROP TABLE x; --", b"\0", None]
    query = "SELECT n FROM test__tick WHERE common_ts > 1000-:back AND n < :n"
    assert trace.sql(query, {"back": -97, "n": 99}).n.tolist() == [98]


def test_parameters_limit_what_is_loaded(trace):
    query = "SELECT n FROM test__tick WHERE common_ts BETWEEN ? AND ?"
    assert trace.sql(query, (1010, 1012)).n.tolist() == [10, 11, 12]
    assert trace._queries.database.statistics()["events"] == 3
    assert trace.sql(query, (1012, 1013)).n.tolist() == [12, 13]


@pytest.mark.parametrize(
    ("query", "parameters", "message"),
    [
        ("SELECT m FROM test_tick", (), "did you mean test__tick"),
        ("SELECT ?, ?", [1], "has 2 parameters, but got 1"),
        ("SELECT :a", {"b": 1}, ":a has no value"),
        ("SELECT ?", "text", "a list or a dict"),
        ("SELECT ?", [[1]], "must be a number"),
        ("SELECT ?", [2**64], "64 bits"),
        ("SELECT 1; SELECT 2", (), "one statement"),
        (" -- nothing", (), "empty"),
        ("SELECT 1 AS x UNION ALL SELECT 'a'", (), "x has both numbers and text"),
        ("SELECT 4611686018427387905 UNION ALL SELECT 0.5", (), "too large for a real"),
    ],
)
def test_mistakes(trace, query, parameters, message):
    with pytest.raises(kstrace.UsageError, match=message):
        trace.sql(query, parameters)


def test_views_last_and_tables_outlive_the_trace(trace):
    assert len(trace.sql("CREATE VIEW odd AS SELECT n FROM test__tick WHERE common_cpu = 1;")) == 0
    table = trace.sql("SELECT n FROM odd")
    trace.close()
    assert table.n.tolist() == list(range(1, 100, 2))
    with pytest.raises(kstrace.UsageError, match="closed"):
        trace.sql("SELECT 1")


def test_threads_take_turns(trace):
    def find(n):
        return trace.sql("SELECT n FROM test__tick WHERE common_ts = ?", [1000 + n]).n[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(find, range(40))) == list(range(40))


def test_ctrl_c_and_close_stop_a_query(trace):
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        trace.sql(ENDLESS)
    assert trace.sql("SELECT count(*) AS n FROM events").n[0] == 100
    threading.Timer(0.05, trace.close).start()
    with pytest.raises(kstrace.UsageError, match="closed"):
        trace.sql(ENDLESS)


def test_losses_are_a_warning():
    written = Trace().add(TICK(n=1), 1)
    written.ring().lose(5)
    trace = kstrace.open(written.add(TICK(n=2), 2).write())
    with pytest.warns(kstrace.TraceWarning, match="lost 5 events"):
        trace.sql("SELECT n FROM test__tick")
