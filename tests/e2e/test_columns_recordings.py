"""On real recordings, columns hold what handlers get and what KernelShark's library loads."""

import pytest
from support.handlers import dump
from support.library import IN_PROCESS, kstrace, libkshark, records_of
from support.recordings import DAT_RECORDS, PERF_RECORDINGS, large_ones_long, recording
from support.records import assert_same

pytestmark = IN_PROCESS

EVERYTHING = ["*", "common_comm", "common_flags", "common_callchain"]


def sample_rows(tables):
    for name, table in tables.items():
        columns = ("ts", "pid", "ip", "addr", "period", "common_comm", "common_callchain")
        for *row, chain in zip(*(table[column].tolist() for column in columns)):
            yield name, *row, chain.tolist()


def sample_row(given):
    numbers = (given["sample"][key] for key in ("time", "tid", "ip", "addr", "period"))
    return given["ev_name"], *numbers, given["comm"], [frame["ip"] for frame in given["callchain"]]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", large_ones_long([*DAT_RECORDS, *PERF_RECORDINGS]))
def test_columns_equal_what_handlers_get(name):
    got = dump(recording(name))
    trace = kstrace.open(recording(name))
    fields = [field for field in EVERYTHING if field != "common_flags" or got.events]
    tables = trace.load(["*"], fields=fields)
    counters = {key: tables.pop(key) for key in list(tables) if "common_flags" not in tables[key]}
    records = records_of(trace, tables)
    assert_same(records, got.events)
    assert_same([record.comm for record in records], [event.comm for event in got.events])
    assert_same(sorted(sample_rows(counters)), sorted(map(sample_row, got.samples)))
    assert [loss[:3] for loss in trace.losses] == got.losses


@pytest.mark.parametrize("name", [n for n in DAT_RECORDS if n != "x64-amdgpu-opt8.dat"])
def test_rows_equal_libksharks(name):
    trace = kstrace.open(recording(name))
    table = trace.load()
    is_gap = table.event == kstrace.EVENT_OVERFLOW
    assert len(table) - is_gap.sum() == DAT_RECORDS[name]

    expected = libkshark("matrix", recording(name))
    is_top = table.instance == "" if "instance" in table else slice(None)
    columns = (table.ts - 10 * is_gap, table.cpu, table.pid, table.event)
    assert_same(
        list(zip(*(column[is_top].tolist() for column in columns))), [row[:4] for row in expected]
    )
    counts = [offset for *_, event, offset in expected if event == kstrace.EVENT_OVERFLOW]
    assert [loss.count for loss in trace.losses] == counts


def test_stack_records_are_rows_only_without_an_event_or_by_name():
    trace = kstrace.open(recording("stacks.dat"))
    assert len(trace.load()) == 3378
    assert sum(map(len, trace.load(["*"]).values())) == len(list(trace.events())) == 1126
    assert len(trace.load("kernel_stack")) == len(list(trace.events("user_stack"))) == 1126
