"""Some rows of a trace or a table: head(), slices and masks."""

import pytest
from support.bulk import write_trace
from support.events import SOFTIRQ_ENTRY, TICK
from support.layouts import varied_trace
from support.library import IN_PROCESS, kstrace, plain
from support.tracedat import Trace

pytestmark = IN_PROCESS


def contents(table) -> dict[str, list]:
    return {name: plain(table[name]) for name in table}


@pytest.fixture
def table(recwarn):
    return kstrace.open(varied_trace().write()).load("test:arrays")


@pytest.mark.parametrize(
    "rows", [slice(3), slice(-4, None), slice(5, 50, 7), slice(None, None, -1), slice(9, 2)]
)
def test_a_slice_has_the_rows_of_every_kind_of_column(table, rows):
    part = table[rows]
    assert part.near.tolist() == [f"near {n}" for n in range(120)[rows]]
    assert contents(part) == {name: values[rows] for name, values in contents(table).items()}
    assert part.common_ts.tolist() == part.ts.tolist()


def test_a_mask(table):
    part = table[(table.cpu == 1) & (table.far == "far")]
    assert part.near.tolist() == [f"near {n}" for n in range(1, 120, 21)]
    assert plain(part.words) == [list(range(n % 4)) for n in range(1, 120, 21)]
    assert part.codes("far")[1].tolist() == ["far"]
    assert part[[True, *[False] * 5]].text.tolist() == ["t1"]
    assert repr(part).startswith("test:arrays: 6 rows")


def test_row_numbers(table):
    assert table[[5, -1, 5, 0]].near.tolist() == ["near 5", "near 119", "near 5", "near 0"]
    assert (
        plain(table[(-table.ts).argsort()].words) == [list(range(n % 4)) for n in range(120)][::-1]
    )
    with pytest.raises(IndexError, match="120"):
        table[[120]]


def test_other_keys_are_refused(table):
    with pytest.raises(IndexError, match="each of the 120 rows"):
        table[table.cpu[1:] == 1]
    for key in 0, ["ts"], table.cpu:
        with pytest.raises(KeyError, match=r"has no column(.|\n)*a slice or a mask"):
            table[key]
    with pytest.raises(AttributeError, match=r"as in table\[:5\]"):
        table.head()


def test_a_label_column_that_is_missing_says_how_to_get_it():
    with kstrace.open(Trace().add(SOFTIRQ_ENTRY(vec=3), 1).write()) as trace:
        table = trace.load("softirq_entry")
    with pytest.raises(KeyError, match=r"use labels\('vec'\)"):
        table["vec_label"]


def test_head():
    written = Trace()
    for n in range(20):
        written.add(TICK(n=n), ts=100 + n, cpu=n % 2)
    trace = kstrace.open(written.write())
    assert trace.head().ts.tolist() == [100, 101, 102, 103, 104]
    assert trace.head(3, "tick", cpus=1, time=(104, None)).n.tolist() == [5, 7, 9]
    assert trace.head(99, "tick").n.tolist() == list(range(20))
    assert trace.head(0, "tick").n.tolist() == []
    for arguments in ["tick"], [-1], [1, ["tick"]]:
        with pytest.raises(kstrace.UsageError, match="head"):
            trace.head(*arguments)


def test_head_stops_early_and_reports_the_damage_that_it_meets(tmp_path):
    path = tmp_path / "long.dat"
    write_trace(path, 400_000, cpus=1)
    data = bytearray(path.read_bytes())
    chunk = data.index(b"\x28\xb5\x2f\xfd", len(data) * 3 // 4)
    data[chunk] = 0
    path.write_bytes(data)
    assert len(kstrace.open(path).head(10)) == 10
    with pytest.raises(kstrace.DamageError):
        kstrace.open(path).head(390_000)


def test_columns_of_many_megabytes_have_the_rows_of_their_batches(tmp_path):
    events = write_trace(tmp_path / "long.dat", 1_200_000)
    trace = kstrace.open(tmp_path / "long.dat")
    whole, start = trace.load(), 0
    for batch in trace.batches(rows=50_000):
        for name in whole:
            assert (whole[name][start : start + len(batch)] == batch[name]).all()
        start += len(batch)
    assert len(whole) == start == events
