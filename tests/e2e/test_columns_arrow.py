"""pyarrow, Polars and DuckDB take a table directly."""

import gc

import pytest
from support.layouts import varied_trace
from support.library import IN_PROCESS, conda_package, kstrace, plain
from support.readers import READERS, expected_columns

pytestmark = IN_PROCESS
QUIET = pytest.mark.filterwarnings("ignore::UserWarning")


@QUIET
@pytest.mark.parametrize("byte_order", ["little", "big"])
@pytest.mark.parametrize("tool", READERS)
def test_values(tool, byte_order):
    read = READERS[tool]()
    written = varied_trace(byte_order=byte_order)
    trace = kstrace.open(written.write())
    for name, expected in expected_columns(written).items():
        columns = read(trace.load(name, fields=["*", "common_callchain"]))
        assert {key: plain(columns[key]) for key in expected} == expected
        empty = read(trace.load(name, pids=[], fields=["*", "common_callchain"]))
        assert empty == {key: [] for key in columns}


@QUIET
def test_pyarrow_shares_the_memory_and_keeps_it_alive():
    pyarrow = conda_package("pyarrow")
    table = kstrace.open(varied_trace().write()).load("arrays")
    arrow = pyarrow.table(table)
    arrow.validate(full=True)
    assert arrow["ts"].chunk(0).buffers()[1].address == table.ts.ctypes.data
    assert arrow["pair"].chunk(0).values.buffers()[1].address == table.pair.ctypes.data
    assert arrow["far"].chunk(0).buffers()[1].address == table.codes("far")[0].ctypes.data
    assert [str(arrow[name].type) for name in ("pid", "far", "mac", "pair", "blob", "words")] == [
        "int32",
        "dictionary<values=large_string, indices=int32, ordered=0>",
        "fixed_size_binary[6]",
        "fixed_size_list<item: int16>[2]",
        "large_binary",
        "large_list<item: uint32>",
    ]
    column = arrow["text"]
    del table, arrow
    gc.collect()
    assert column.to_pylist() == [f"t{n}" for n in range(120)]
