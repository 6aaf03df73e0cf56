"""What a script in db-export mode is told, and how calls are paired."""

import itertools
import pickle
from pathlib import Path

import pytest
from support.databases import SQLite, quote, signed
from support.events import FUNCGRAPH_ENTRY, FUNCGRAPH_EXIT, SYS_ENTER, TICK, kernel_stack
from support.formats import EventFormat
from support.perfdata import USER, Part, PerfData, Type
from support.perfdata_oracle import PERF_EXEC_PATH, isolated, perf
from support.recordings import recording, symbol_options
from support.records import assert_same
from support.runner import ROOT, kstrace, run_script
from support.tracedat import Trace

SCRIPT = ROOT / "tests" / "support" / "dbexport_script.py"
TEXT = 0xFFFFFFFF81000000
FUNCTIONS = {name: TEXT + 0x100 * place for place, name in enumerate("abcdiz")}
IRQS_OFF = 1
NO_CALL, NO_RETURN = 1, 2


def saved_rows() -> list[tuple]:
    return pickle.loads(Path("calls.pickle").read_bytes())


def our_rows(path, *options) -> list[tuple]:
    kstrace("script", "-i", path, "-s", SCRIPT, *options, env=isolated())
    return saved_rows()


def of_table(rows, table) -> list[tuple]:
    return [row[1:] for row in rows if row[0] == table]


def assert_rows_as_perf(path, *options) -> list[tuple]:
    perf("script", "-f", "-i", path, "-s", SCRIPT, *options)
    # At the end, perf makes up calls from page faults, which it takes for branches.
    perfs = list(itertools.takewhile(lambda row: row[0] != "call_return", saved_rows()))
    assert_same(our_rows(path, *options), perfs)
    return perfs


@pytest.mark.parametrize(("name", "samples"), [("cpu-clock", 62), ("samples", 27957)])
def test_rows_and_their_order_are_perfs(name, samples):
    rows = assert_rows_as_perf(recording(f"{name}.perf.data"), *symbol_options(f"{name}.perf.data"))
    assert len(of_table(rows, "sample")) == samples


def test_threads_unknown_places_targets_and_switches_are_perfs(tmp_path):
    data = PerfData()
    faults = data.counter("page-faults", config=2, extra=Part.CALLCHAIN | Part.ADDR)
    data.comm(7, "shell", exec=True, time=1)
    data.mmap(7, 0x400000, 0x1000, "/no/such/program", time=2)
    data.fork(7, 7, tid=8, time=3)
    data.comm(7, "helper", tid=8, time=4)
    chain = [USER, 0x400010, 0x400020, 0x900000]
    data.sample(faults, time=5, pid=7, tid=8, ip=0x400010, addr=0x400800, callchain=chain)
    data.comm(7, "other", exec=True, time=6)
    data.sample(faults, time=7, pid=7, ip=0x900000, addr=0x10)
    data.sample(faults, time=8, pid=99, ip=0x10)
    for time, (own, other) in enumerate([(7, 0), (0, 7), (0, 50), (50, 7)], start=10):
        misc = (0x2000, 0, 0x6000)[time % 3]  # out, in, preempted
        data.side(Type.SWITCH_CPU_WIDE, data.pack("II", other, other), misc, time=time, pid=own)
    rows = assert_rows_as_perf(data.write(), "--symfs", tmp_path)
    assert len(of_table(rows, "context_switch")) == 3


def test_perfs_own_exporter_fills_the_same_rows_as_under_perf():
    script = PERF_EXEC_PATH / "scripts" / "python" / "export-to-sqlite.py"
    trace = ["-i", recording("cpu-clock.perf.data"), *symbol_options("cpu-clock.perf.data")]
    words = ["all", "calls", "callchains"]
    perfs, same_script, ours = (SQLite(f"{name}.db") for name in ("perfs", "same", "ours"))
    perf("script", "-f", *trace, "-s", script, perfs.name, *words)
    kstrace("script", *trace, "-s", script, same_script.name, *words, env=isolated())
    kstrace("script", *trace, "-s", ours.script, ours.name, *words, env=isolated())
    names = perfs.query("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    assert len(names) == 21
    for (name,) in names:
        everything = f"SELECT * FROM {quote(name)} ORDER BY 1, 2"
        assert_same(same_script.query(everything), perfs.query(everything))
        assert_same(ours.query(everything), perfs.query(everything))
        assert ours.columns(name) == perfs.columns(name)


# For each table, the places of the columns that refer to another.
REFERENCES = {
    "thread": {1: "machine", 2: "thread"},
    "comm": {2: "thread"},
    "comm_thread": {1: "comm", 2: "thread"},
    "dso": {1: "machine"},
    "symbol": {1: "dso"},
    "sample": dict(enumerate(["evsel", "machine", "thread", "comm", "dso", "symbol"], start=1))
    | {21: "call_path"},
    "fields": {0: "sample", 1: "evsel"},
    "call_path": {1: "call_path", 2: "symbol"},
    "call_return": {1: "thread", 2: "comm", 3: "call_path", 7: "sample", 8: "sample"},
}


@pytest.mark.parametrize("name", ["stacks.dat", "funcgraph.dat", "stacks.perf.data"])
def test_a_row_comes_before_the_first_that_refers_to_it(name):
    seen = set()
    for table, *row in our_rows(recording(name)):
        assert (table, row[0]) not in seen
        seen.add((table, row[0]))
        for place, other in REFERENCES.get(table, {}).items():
            assert row[place] == 0 or (other, row[place]) in seen, (table, row)
    assert ("fields", 532) in seen


def test_a_named_handler_runs_after_the_rows_and_no_other_does():
    other = EventFormat("test:other", "")
    trace = Trace().add(TICK(n=-1), ts=5).add(kernel_stack(TEXT), ts=6).add(other(), ts=7)
    script = """
        def trace_begin():
            global perf_db_export_mode
            perf_db_export_mode = True
        def event_format(name, fields): print("format", name)
        def evsel_table(*row): print("evsel", *row)
        def sample_table(*row): print("sample", row[0], row[8], row[9], row[21], len(row))
        def fields_table(*row): print("fields", *row)
        def call_path_table(*row): print("unasked")
        def test__tick(n): print("handler", n)
        def ftrace__kernel_stack(size): print("stack", size)
        def trace_unhandled(name, context, fields): print("unhandled")
        def process_event(sample): print("processed")
    """
    assert run_script(script, trace.write()).lines == [
        *("format test__tick", "evsel 1 test:tick", f"sample 1 {signed(TEXT)} 5 0 25"),
        *("fields 1 1 (-1,)", "handler -1", "format ftrace__kernel_stack", "stack 1"),
        *("format test__other", "evsel 2 test:other", "sample 2 0 7 0 25", "fields 2 2 ()"),
    ]


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", "[]"),
        (", *rest", "[()]"),
        (", cache='mine'", "['mine']"),
        (", id, stream_id", "[100, 77]"),
        (", id, stream_id, ins_lat", "[100, 77, 9]"),
        (", id=0, stream_id=0, ins_lat=0", "[100, 77, 9]"),
        (", id, *rest", "[100, (77, 9)]"),
    ],
)
def test_sample_table_gets_the_newer_arguments_that_it_names(more, expected):
    data = PerfData()
    event = data.counter(extra=Part.STREAM_ID | Part.WEIGHT_STRUCT)
    data.sample(event, time=1, stream_id=77, weight=9 << 32 | 5)
    script = f"""
        perf_db_export_mode = True
        def sample_table({", ".join(f"c{n}" for n in range(25))}{more}):
            print(c16, list(locals().values())[25:])
    """
    assert run_script(script, data.write()).lines == [f"5 {expected}"]


def test_perf_values_leave_the_fields_alone():
    trace = Trace().add(SYS_ENTER(id=-1, args=[2**64 - 1]), ts=1).add(TICK(n=-1), ts=2)
    rows = of_table(our_rows(trace.write(), "--perf-values"), "fields")
    assert rows == [(1, 1, (-1, [2**64 - 1, 0, 0, 0, 0, 0])), (2, 2, (-1,))]


@pytest.mark.parametrize("table", ["branch_type", "thread", "sample", "fields", "call_return"])
def test_an_exception_in_a_table_ends_the_run(table):
    script = f"""
        perf_db_export_mode = perf_db_export_calls = True
        def {table}_table(*row): raise ValueError("mine")
        def trace_end(): print(perf_script_context.status)
    """
    result = run_script(script, graph("+a").write(), status=1)
    assert result.lines == ["failed"]
    assert result.stderr.count("ValueError: mine") == 1


@pytest.mark.parametrize(("switch", "warnings"), [("True", 1), ("'optional'", 0), ("False", 0)])
def test_a_script_that_asks_for_calls_in_vain_is_told_once(switch, warnings):
    script = f"perf_db_export_mode, perf_db_export_calls = True, {switch}"
    result = run_script(script, recording("sched.dat"))
    assert result.stderr.count("asks for calls") == warnings
    assert run_script(script, graph("+a -a").write()).stderr == ""


def graph(steps: str) -> Trace:
    """One step each nanosecond: "+a" enters a, "-b1" leaves b at depth 1, "!i1" is an interrupt's
    entry, "7@1" goes on with pid 7 on CPU 1, and "gap" loses events."""
    trace, pid, cpu = Trace(), 1, 0
    trace.symbols = {address: name for name, address in FUNCTIONS.items()}
    for time, step in enumerate(steps.split(), start=1):
        if step == "gap":
            trace.ring(cpu).lose(5)
        elif "@" in step:
            pid, cpu = map(int, step.split("@"))
        else:
            event = FUNCGRAPH_EXIT if step[0] == "-" else FUNCGRAPH_ENTRY
            payload = event(func=FUNCTIONS[step[1]], depth=int(step[2:] or 0))
            trace.add(payload, ts=time, cpu=cpu, pid=pid, flags=IRQS_OFF * (step[0] == "!"))
    return trace


def calls_in(trace: Trace) -> list[tuple]:
    """(path, tid, call time, return time, flags) of each call, once its links have been checked."""
    rows = our_rows(trace.write())
    names = {row[0]: row[5] for row in of_table(rows, "symbol")}
    tids = {row[0]: row[4] for row in of_table(rows, "thread")}
    times = {row[0]: row[9] for row in of_table(rows, "sample")}
    paths = {1: ""}
    for path, parent, symbol, _ in of_table(rows, "call_path")[1:]:
        paths[path] = paths[parent] + names[symbol]
    calls = {row[0]: row for row in of_table(rows, "call_return")}
    assert sorted(calls) == list(range(1, len(calls) + 1))
    for _, _, _, path, start, end, _, entry, leave, outer, flags, parent, _, _ in calls.values():
        assert paths[outer] == paths[path][:-1] == (paths[calls[parent][3]] if parent else "")
        assert times.get(entry) == (None if flags & NO_CALL else start)
        assert times.get(leave) == (None if flags & NO_RETURN else end)
    return [(paths[row[3]], tids[row[1]], row[4], row[5], row[10]) for row in calls.values()]


CASES = {
    "recursion": ("+a +a1 -a1 -a", [("aa", 1, 2, 3, 0), ("a", 1, 1, 4, 0)]),
    "a task switch and a move to another CPU": (
        "+a 2@0 +a 1@1 +b1 -b1 -a 2@0 -a",
        [("ab", 1, 5, 6, 0), ("a", 1, 1, 7, 0), ("a", 2, 3, 9, 0)],
    ),
    "each CPU's idle task": (
        "0@0 +a 0@1 +b 0@0 -a 0@1 -b",
        [("a", 0, 2, 6, 0), ("b", 0, 4, 8, 0)],
    ),
    "an interrupt before an entry is recorded": (
        "+a !i2 -i2 +b1 -b1 -a",
        [("ai", 1, 2, 3, 0), ("ab", 1, 4, 5, 0), ("a", 1, 1, 6, 0)],
    ),
    "an interrupt before a return is recorded": (
        "+a +b1 -b1 !i +c1 -c1 -i -a",
        [("ab", 1, 2, 3, 0), ("aic", 1, 5, 6, 0), ("ai", 1, 4, 7, 0), ("a", 1, 1, 8, 0)],
    ),
    "returns from before the recording": (
        "-b1 +c1 -c1 -a",
        [("b", 1, 1, 1, NO_CALL), ("c", 1, 2, 3, 0), ("a", 1, 4, 4, NO_CALL)],
    ),
    "calls that are open at the end": (
        "+a +b1",
        [("ab", 1, 2, 2, NO_RETURN), ("a", 1, 1, 2, NO_RETURN)],
    ),
    "missing returns": (
        "+a +b1 +c1 +d2 -a",
        [
            *(("ab", 1, 2, 2, NO_RETURN), ("acd", 1, 4, 4, NO_RETURN)),
            *(("ac", 1, 3, 4, NO_RETURN), ("a", 1, 1, 5, 0)),
        ],
    ),
    "another function's return": (
        "+a +b1 -c1 -a",
        [("ab", 1, 2, 2, NO_RETURN), ("ac", 1, 3, 3, NO_CALL), ("a", 1, 1, 4, 0)],
    ),
    "lost events": (
        "2@1 +b 1@0 +a gap -a 2@1 -b",
        [("a", 1, 4, 4, NO_RETURN), ("a", 1, 6, 6, NO_CALL), ("b", 2, 2, 8, 0)],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_calls_are_paired_despite(case):
    steps, expected = CASES[case]
    assert calls_in(graph(steps)) == expected
