"""load(), batches(), events() and read_field() on traces that the tests write."""

import copy
import gc
import pickle

import numpy as np
import pandas
import pytest
from support.events import (
    SCHED_SWITCH,
    SCHED_WAKEUP,
    SCHED_WAKEUP_WITH_SUCCESS,
    SCHED_WAKING,
    TICK,
)
from support.formats import EventFormat
from support.layouts import ARRAYS, LAYOUTS, NUMBERS, varied_trace
from support.library import IN_PROCESS, kstrace, plain, records_of
from support.perfdata import PerfData
from support.records import assert_same, fold_stacks
from support.runner import python, run_script
from support.tracedat import Trace

pytestmark = IN_PROCESS
QUIET = pytest.mark.filterwarnings("ignore::UserWarning")


def write(format, payloads, name="trace"):
    """A file with the payloads at the times 100, 101, ..., in turn on two CPUs by three tasks."""
    trace = Trace(compression="zstd", pages_per_chunk=2) if format == "dat" else PerfData()
    events = {}
    for n, payload in enumerate(payloads):
        if format == "dat":
            trace.add(payload, 100 + n, n % 2, pid=10 + n % 3)
            continue
        if payload.format not in events:
            events[payload.format] = trace.tracepoint(payload.format)
        trace.sample(events[payload.format], 100 + n, n % 2, pid=10 + n % 3, raw=payload)
    return trace.write(f"{name}.{format}")


@pytest.fixture(params=["dat", "perf"])
def opened(request):
    return lambda *payloads: kstrace.open(write(request.param, payloads))


@pytest.fixture
def ticks(opened):
    return opened(*(TICK(n=n) for n in range(10)))


@QUIET
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_kind_of_field_in_every_layout(layout):
    written = varied_trace(**LAYOUTS[layout])
    trace = kstrace.open(written.write())
    tables = trace.load(["*"], fields=["*", "common_callchain"])
    expected = fold_stacks(written.records())
    assert_same(records_of(trace, tables), expected)
    events = [(event.name, event.ts, event.fields) for event in list(trace.events())]
    assert_same(events, [(record.name, record.ts, record.fields) for record in expected])
    for name, table in tables.items():
        for field in trace.formats[name]:
            fetched = trace.read_field(table.offset[::-1], field.name)
            assert plain(fetched) == plain(table[field.name])[::-1]


def test_types_and_shapes(opened):
    trace = opened(NUMBERS(), ARRAYS(words=[1, 2]), ARRAYS(words=[3], blob=b"\0x"))
    numbers, arrays = trace.load(["numbers", "arrays"]).values()
    assert {name: numbers[name].dtype.str[1:] for name in numbers} == dict(
        zip(
            ["ts", "cpu", "pid", "event", "offset", *"abcdefghij"],
            [
                "i8",
                "i2",
                "i4",
                "i4",
                "i8",
                "i1",
                "u1",
                "i2",
                "u2",
                "i4",
                "u4",
                "i8",
                "u8",
                "i8",
                "u8",
            ],
        )
    )
    assert (arrays.pair.shape, arrays.pair.dtype) == ((2, 2), "i2")
    assert (arrays.mac.shape, arrays.mac.dtype) == ((2, 6), "u1")
    assert arrays.blob.tolist() == [b"", b"\0x"]
    assert plain(list(arrays.flat("words"))) == [[0, 2, 3], [1, 2, 3]]
    assert plain(list(arrays.flat("pair"))) == [[0, 2, 4], [0, 0, 0, 0]]
    with pytest.raises(kstrace.UsageError, match=r"words holds uint32\[\], not text"):
        arrays.codes("words")


def test_a_pid_has_32_bits():
    table = kstrace.open(Trace().add(TICK(), ts=1, pid=4_194_303).write()).load()
    assert table.pid.tolist() == [4_194_303]


def test_each_text_is_in_the_dictionary_once(opened):
    names = [b"a", b"\xff", b"a\0stale", b"\\xff", b"", "é".encode(), b"\xff"]
    table = opened(*(SCHED_WAKING(comm=name) for name in names)).load("sched_waking")
    assert plain(list(table.codes("comm"))) == [[0, 1, 0, 1, 2, 3, 1], ["a", "\\xff", "", "é"]]
    assert (table.comm == "a").tolist() == [True, False, True, False, False, False, False]


def test_arrays_are_not_copies_and_outlive_everything(ticks):
    table = ticks.load("tick")
    column, event = table.n, next(ticks.events())
    assert not column.flags.owndata and not column.flags.writeable
    ticks.close()
    del table
    gc.collect()
    assert column.tolist() == list(range(10))
    assert (event.n, event.text) == (0, "n=0")


def test_a_fields_name_wins(opened):
    clash = EventFormat("test:clash", "int pid; int ts; int keys; int offset; int common_offset")
    trace = opened(clash(pid=1, ts=2, keys=3, offset=4, common_offset=5))
    table = trace.load("clash")
    assert table.keys() == [
        *("common_ts", "cpu", "common_pid", "event", "common_offset_"),
        *("pid", "ts", "keys", "offset", "common_offset"),
    ]
    names = ("pid", "ts", "keys", "common_ts", "common_pid", "common_cpu", "common_offset")
    assert [table[name][0] for name in names] == [1, 2, 3, 100, 10, 0, 5]
    assert trace.read_field(table.common_offset_, "ts").tolist() == [2]
    assert "pid" not in trace.load("clash", fields=["keys"])


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"cpus": 1}, [1, 3, 5, 7, 9]),
        ({"cpus": np.array([0, 9])}, [0, 2, 4, 6, 8]),
        ({"pids": {10, 12}}, [0, 2, 3, 5, 6, 8, 9]),
        ({"pids": []}, []),
        ({"pids": [2**32 + 10, -1]}, []),
        ({"time": (102, np.int64(104))}, [2, 3, 4]),
        ({"time": (-5, 101)}, [0, 1]),
        ({"time": (108, None)}, [8, 9]),
        ({"filter": "n > 6", "cpus": [1]}, [7, 9]),
    ],
)
def test_choosing_rows(ticks, choice, expected):
    assert ticks.load("tick", **choice).n.tolist() == expected
    assert (ticks.load(**choice).ts - 100).tolist() == expected
    assert [event.n for event in ticks.events(**choice)] == expected
    assert [n for table in ticks.batches("tick", **choice) for n in table.n] == expected


@pytest.mark.filterwarnings("ignore:.*PID namespace")
def test_pids_go_by_the_column_although_perf_has_another_tid():
    """As for a task that is ending, or one in a pid namespace."""
    data = PerfData()
    tick, clock = data.tracepoint(TICK), data.counter()
    data.sample(tick, time=1, pid=3, raw=data.metadata.encode(TICK(), 7, 0, 0))
    data.sample(clock, time=2, pid=7)
    data.sample(clock, time=3, pid=3)
    trace = kstrace.open(data.write())
    assert trace.load().pid.tolist() == [7, 7, 3]
    assert trace.load(pids=7).ts.tolist() == [event.ts for event in trace.events(pids=7)] == [1, 2]
    assert trace.load(pids=3).ts.tolist() == [3]


def test_several_events_in_one_pass(opened):
    trace = opened(SCHED_WAKING(pid=1), SCHED_SWITCH(next_pid=2), TICK(), SCHED_WAKING(pid=3))
    tables = trace.load(["sched:*"], fields=["pid", "next_pid"])
    assert {name: table.keys()[5:] for name, table in tables.items()} == {
        "sched:sched_waking": ["pid"],
        "sched:sched_switch": ["next_pid"],
    }
    assert tables["sched:sched_waking"].pid.tolist() == [1, 3]
    named = trace.load(["tick", "sched:*"], time=(0, 100))
    assert {name: len(table) for name, table in named.items()} == {
        "test:tick": 0,
        "sched:sched_waking": 1,
    }
    names = [trace.event_name(id) for id in trace.load().event]
    assert names == ["sched:sched_waking", "sched:sched_switch", "test:tick", "sched:sched_waking"]
    assert (trace.load().event == trace.event_id("sched/sched_waking")).tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(("rows", "sizes"), [(4000, [4000, 4000, 1000]), (4500, [4500, 4500])])
def test_batches_have_the_rows_that_were_asked_for(opened, rows, sizes):
    tables = list(opened(*(TICK(n=n) for n in range(9000))).batches("tick", rows=rows))
    assert [len(table) for table in tables] == sizes
    assert np.concatenate([table.n for table in tables]).tolist() == list(range(9000))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda trace: trace.load("tock"), "did you mean test:tick"),
        (lambda trace: trace.events("tock"), "did you mean test:tick"),
        (lambda trace: trace.batches("tock"), "did you mean test:tick"),
        (lambda trace: trace.load("*"), r"matches 2 events.*load\(\['\*'\]\)"),
        (lambda trace: trace.load([]), "list of events is empty"),
        (lambda trace: trace.load("tick", fields=["m"]), "test:tick has no field 'm'; it has n"),
        (lambda trace: trace.load(["*"], fields=["m"]), "none of these events has a field 'm'"),
        (lambda trace: trace.load(fields=["n"]), "name an event"),
        (lambda trace: trace.load(time=(0.5, 2)), "whole nanoseconds"),
        (lambda trace: trace.load(time=(1.7e18, None)), "too large a time for a float"),
        (lambda trace: trace.load(time=(3, 2)), "ends before it begins"),
        (lambda trace: trace.load(filter="m == 1"), "no selected event has a field m"),
        (lambda trace: trace.batches(rows=0), "0 rows"),
        (lambda trace: trace.event_name(-3), "no event has the id -3"),
        (lambda trace: trace.read_field(trace.load().offset, "n"), "field 'n'"),
        (lambda trace: trace.read_field(trace.load().offset[0], "m"), "field 'm'"),
        (lambda trace: trace.read_field(trace.load().offset[0], "pid"), "field 'pid'"),
        (lambda trace: trace.read_field(trace.load().offset, "common_ts"), "field 'common_ts'"),
        (lambda trace: trace.load(310), "must be a str, not 310"),
        (lambda trace: trace.load([b"tick"]), "must be a str, not b'tick'"),
        (lambda trace: trace.load(pids="bash"), "a list of integers, not 'bash'"),
        (lambda trace: trace.load(time=5), "a time range must be .*, not 5"),
        (lambda trace: trace.read_field([1.5], "n"), "offsets are integers"),
    ],
)
def test_requests_that_make_no_sense(opened, call, message):
    with pytest.raises(kstrace.UsageError, match=message):
        call(opened(TICK(), SCHED_WAKING()))


def test_read_field(opened):
    wide = EventFormat("test:wide", "u64 n; char text[4]")
    payloads = [wide(n=2**64 - 1, text="abc"), ARRAYS(pair=[-1, 2], blob=b"x", text="t")]
    trace = opened(*payloads, *(TICK(n=-n) for n in range(3000)))
    offsets = trace.load().offset
    assert [trace.read_field(offsets[n + 2], "n") for n in (2999, 0, 1500)] == [-2999, 0, -1500]
    single = [trace.read_field(offsets[1], name) for name in ("pair", "blob", "text", "common_pid")]
    assert single == [[-1, 2], b"x", "t", 11]
    assert [type(value) for value in single] == [list, bytearray, str, int]
    chosen = np.random.default_rng(1).integers(3000, size=9000)
    values = trace.read_field(offsets[chosen + 2], "n")
    assert values.dtype == "i4" and values.tolist() == (-chosen).tolist()
    assert trace.read_field(offsets[[3, 0]], "n").tolist() == [-1, 2**64 - 1]
    assert trace.read_field(offsets[:2].tolist(), "text").tolist() == ["abc", "t"]
    assert len(trace.read_field([], "n")) == 0
    for wrong in (-1, 0, int(offsets[2]) + 4, 1 << 39, 1 << 50, 1 << 60, 1 << 70):
        for given in (wrong, [offsets[2], wrong]):
            with pytest.raises(kstrace.UsageError, match="offset"):
                trace.read_field(given, "n")


def test_gaps():
    written = Trace().add(TICK(), ts=10, cpu=1)
    written.ring(1).lose(1234)
    written.add(TICK(), ts=20, cpu=1, pid=7).ring(0).lose(None)
    path = written.add(TICK(), ts=30).write()
    losses = [(1, 1234, 20, 10, ""), (0, None, 30, 0, "")]
    assert kstrace.open(path).losses == losses

    trace = kstrace.open(path)
    table = trace.load()
    gaps = table.event == kstrace.EVENT_OVERFLOW
    assert gaps.tolist() == [0, 1, 0, 1, 0]
    assert [table[name][gaps].tolist() for name in ("ts", "cpu", "pid")] == [
        [20, 30],
        [1, 0],
        [7, 1],
    ]
    with pytest.warns(kstrace.TraceWarning, match="lost at least 1234 events in 2 gaps") as caught:
        assert len(trace.load("tick")) == 3
    assert caught[0].filename == __file__
    with pytest.warns(kstrace.TraceWarning, match="lost 1234 events in 1 gap"):
        assert len(list(trace.events(cpus=1))) == 2
    assert trace.losses == losses


def test_description():
    written = Trace(cpus=3)
    written.comms.update({7: "saved", 8: "old"})
    written.symbols.update({0x1000: "first", 0x2000: "second", 0x3000: "last"})
    written.add(TICK(), ts=1, pid=7).add(SCHED_WAKING(comm="new", pid=8), ts=2, pid=0)
    with kstrace.open(written.add(TICK(), ts=3, pid=8).write()) as trace:
        assert (trace.info["host"], trace.info["cpus"]) == ("testbox", 3)
        assert trace.formats["test:tick"] == [
            kstrace.Field("n", "int", 8, 4, True, None, "integer", 4)
        ]
        assert trace.tasks() == {0: "swapper", 7: "saved", 8: "new"}
        assert [trace.symbol(np.uint64(at)) for at in (0x2004, 4)] == ["second", None]


def test_files_of_two_kernels():
    new = Trace().add(TICK(), ts=1).add(SCHED_WAKEUP(pid=1, target_cpu=5), ts=2).write("new.dat")
    old = Trace().add(SCHED_WAKEUP_WITH_SUCCESS(pid=2, target_cpu=6), ts=3).write("old.dat")
    trace = kstrace.open(new, old)
    table = trace.load("sched_wakeup", fields=["pid", "target_cpu"])
    assert (table.pid.tolist(), table.target_cpu.tolist()) == ([1, 2], [5, 6])
    assert trace.read_field(table.offset, "target_cpu").tolist() == [5, 6]
    assert (trace.load().event == trace.event_id("sched_wakeup")).tolist() == [0, 1, 1]
    for read in (trace.load, lambda name: list(trace.batches(name, rows=1))):
        with pytest.raises(kstrace.UsageError, match="give sched:sched_wakeup different fields"):
            read("sched_wakeup")


def test_printing(opened):
    names = ["<b>&", "a\n\x1b[31m", *"cdefghijklm"]
    table = opened(*(SCHED_WAKING(comm=name) for name in names)).load("sched_waking", fields="comm")
    lines = [line.split() for line in repr(table).splitlines()]
    assert lines[0] == ["sched:sched_waking:", "13", "rows"]
    assert [(line[0], line[-1]) for line in lines[1:]] == [
        *(("ts", "comm"), ("int64", "str"), ("0", "<b>&"), ("1", "a\\n\\x1b[31m")),
        *zip(["2", "3", "4", "...", "8", "9", "10", "11", "12"], [*"cde", "...", *"ijklm"]),
    ]
    assert "<td>&lt;b&gt;&amp;</td>" in table._repr_html_()
    with pytest.raises(AttributeError, match="no column 'prio'; it has ts, cpu"):
        _ = table.prio
    assert pickle.loads(pickle.dumps(dict(table)))["comm"].tolist() == names
    assert copy.deepcopy(table).comm.tolist() == names


@QUIET
def test_pandas():
    written = varied_trace()
    for name, table in kstrace.open(written.write()).load(["test:*"]).items():
        frame = table.to_pandas()
        expected = [record.fields for record in written.records() if record.name == name]
        for field in expected[0]:
            assert plain(frame[field].tolist()) == [fields[field] for fields in expected]
        assert frame.instance.dtype == "category" and frame.pid.dtype == "int32"
        frame.loc[0, "ts"] = 0
        assert table.ts[0] != 0


@pytest.mark.parametrize("format", ["dat", "perf"])
def test_the_current_trace_has_the_commands_filters(format):
    source = """
        import kstrace
        with kstrace.current() as trace:
            print(*trace.load("tick", time=(0, 106)).n)
        def test__tick(n):
            print(n, len(kstrace.current().load()))
    """
    path = write(format, [TICK(n=n) for n in range(8)])
    assert run_script(source, path, "-C", "1").lines == ["1 3 5", "1 4", "3 4", "5 4", "7 4"]
    with pytest.raises(kstrace.UsageError, match=r"use kstrace\.open"):
        kstrace.current()


def test_numpy_is_needed_only_for_columns():
    source = """if True:
        import sys, kstrace
        assert "_kstrace" not in sys.modules
        sys.modules["numpy"] = None
        trace = kstrace.open(sys.argv[1])
        print(next(trace.events()).n)
        trace.load().ts
    """
    run = python("-c", source, write("dat", [TICK(n=4)]), status=1)
    assert run.lines == ["4"]
    assert "a column needs numpy" in run.stderr and "pip install numpy" in run.stderr


def test_a_table_is_not_taken_for_the_names_of_its_columns():
    table = kstrace.open(Trace().add(TICK(n=1), ts=1).write()).load()
    for convert in np.asarray, pandas.DataFrame:
        with pytest.raises(TypeError, match="to_pandas"):
            convert(table)


def test_every_number_in_the_event_column_has_a_name():
    written = Trace().add(TICK(n=1), ts=1)
    written.ring().lose(3)
    trace = kstrace.open(written.add(TICK(n=2), ts=2).write())
    names = [trace.event_name(id) for id in trace.load().event]
    assert names == ["test:tick", "<lost events>", "test:tick"]


def test_whole_times_may_be_floats():
    trace = kstrace.open(write("dat", [TICK(n=n) for n in range(4)]))
    assert trace.load("tick", time=(1.01e2, 1.02e2)).n.tolist() == [1, 2]


def test_several_files_may_be_given_as_a_list():
    paths = [write("dat", [TICK(n=n)], name) for n, name in enumerate("ab")]
    assert kstrace.open(paths).load("tick").n.tolist() == [0, 1]
    with open(paths[0]) as file, pytest.raises(TypeError, match="PathLike"):
        kstrace.open(file)


def test_a_counter_names_the_fields_that_it_has():
    data = PerfData()
    data.sample(data.counter("cpu-clock"), 1)
    with pytest.raises(kstrace.UsageError, match="no field 'symbol'; it has ip, addr, period"):
        kstrace.open(data.write()).load("cpu-clock", fields=["symbol"])


@QUIET
def test_spans_come_with_their_tasks_names():
    switches = [
        SCHED_SWITCH(next_comm="app", next_pid=7),
        SCHED_SWITCH(prev_comm="app", prev_pid=7),
    ]
    trace = Trace().add(switches[0], 10).add(switches[1], 30, pid=7)
    frame = kstrace.open(trace.write()).load("span:thread").to_pandas()
    assert frame[["common_comm", "state"]].to_numpy().tolist() == [["app", "running"]]
