"""kstrace convert --to parquet"""

import os
import signal
from pathlib import Path

import pytest
from support.events import SCHED_WAKEUP, SCHED_WAKEUP_WITH_SUCCESS, SCHED_WAKING, TICK
from support.handlers import handler_events
from support.layouts import varied_trace
from support.library import conda_package, plain
from support.perfdata import PerfData
from support.readers import READERS, expected_columns
from support.recordings import recording
from support.runner import finish, kstrace, start, wait_until, within
from support.specimens import small_perf_stat
from support.tracedat import Trace

CONVERT = ("convert", "--to", "parquet", "-o", "out")


def converted(*arguments, **options) -> dict[str, dict[str, list]]:
    read = READERS["pyarrow"]()
    kstrace(*CONVERT, *arguments, **options)
    return {path.stem: read(path) for path in Path("out").iterdir()}


def test_a_missing_pyarrow_is_one_line():
    Path("hide").mkdir()
    Path("hide/sitecustomize.py").write_text("import sys; sys.modules['pyarrow'] = None")
    path = Trace().add(TICK(), ts=1).write()
    run = kstrace(*CONVERT, path, env={"PYTHONPATH": Path("hide").resolve()}, status=1)
    (line,) = run.stderr.splitlines()
    assert line.startswith("kstrace: --to parquet needs pyarrow") and "pip install pyarrow" in line
    assert list(Path().glob("out*")) == []


def test_a_library_that_calls_exit_leaves_nothing():
    Path("hide").mkdir()
    Path("hide/pyarrow.py").write_text("import ctypes; ctypes.CDLL(None).exit(1)")
    path = Trace().add(TICK(), ts=1).write()
    run = kstrace(*CONVERT, path, env={"PYTHONPATH": Path("hide").resolve()}, status=1)
    assert run.stderr == ""
    assert list(Path().glob("out*")) == []


@pytest.mark.parametrize("tool", READERS)
def test_values(tool):
    read = READERS[tool]()
    written = varied_trace()
    run = kstrace(*CONVERT, written.write())
    assert "the recording lost at least 40 events in 2 gaps" in run.stderr
    tables = expected_columns(written)
    files = {name: Path("out", f"{name.replace(':', '__')}.parquet") for name in tables}
    assert set(Path("out").iterdir()) == set(files.values())
    for name, expected in tables.items():
        columns = read(files[name])
        assert {key: plain(columns[key]) for key in expected} == expected


@pytest.mark.parametrize("name", ["odd-names.dat", "probes.dat", "mixed.dat", "net.perf.data"])
def test_recordings_give_what_handlers_get(name):
    tables = converted(recording(name))
    expected = {}
    for event in handler_events(recording(name)):
        row = {**event.fields, "common_comm": event.comm}
        for key, value in row.items():
            expected.setdefault(event.name.replace(":", "__"), {}).setdefault(key, []).append(value)
    assert tables.keys() == expected.keys()
    for event, columns in expected.items():
        assert {key: tables[event][key] for key in columns} == columns


def test_texts_stay_right_from_batch_to_batch():
    conda_package("pyarrow")
    trace = Trace()
    records = [trace.encode(SCHED_WAKING(comm=f"task {n}"), 1, 0, 0) for n in range(30)]
    for n in range(150_000):
        trace.ring(0).add(n, records[n // 5000])
    table = converted(trace.write())["sched__sched_waking"]
    assert table["ts"] == list(range(150_000))
    assert table["comm"] == [f"task {n // 5000}" for n in range(150_000)]


def test_filters_and_two_kernels():
    new = Trace().add(TICK(), ts=1).add(SCHED_WAKEUP(pid=1), ts=2).write("new.dat")
    old = Trace().add(SCHED_WAKEUP_WITH_SUCCESS(pid=2, success=1), ts=3).write("old.dat")
    tables = converted("-i", new, "-i", old, "-e", "sched:*")
    assert {name: (table["pid"], table.get("success")) for name, table in tables.items()} == {
        "sched__sched_wakeup": ([1], None),
        "sched__sched_wakeup-2": ([2], [1]),
    }


def test_a_name_from_the_trace_stays_in_the_directory():
    data = PerfData()
    for number, name in enumerate(["../up/", "___up_", "x" * 300]):
        data.sample(data.counter(name, config=number), time=number, period=number)
    tables = converted("-", input=data.to_bytes(pipe=True))
    periods = {name: table["period"] for name, table in tables.items()}
    assert periods == {"___up_": [0], "___up_-2": [1], "x" * 200: [2]}


def test_a_damaged_trace_gives_its_intact_events():
    data = PerfData()
    clock = data.counter()
    for n in range(5):
        data.sample(clock, time=n)
    tables = converted("-", input=data.to_bytes(pipe=True)[:-3], status=3)
    assert tables["cpu_clock"]["ts"] == [0, 1, 2, 3]


def test_readings_are_not_left_out_silently():
    conda_package("pyarrow")
    run = kstrace(*CONVERT, "-", input=small_perf_stat().to_bytes(pipe=True))
    assert "readings of `perf stat record` are left out" in run.stderr


def test_force_replaces_only_an_earlier_output():
    pyarrow, parquet = conda_package("pyarrow"), conda_package("pyarrow.parquet")
    kstrace(*CONVERT, varied_trace().write())
    assert list(converted("--force", Trace().add(TICK(), ts=1).write())) == ["test__tick"]

    parquet.write_table(pyarrow.table({"sold": [3]}), "out/sales.parquet")
    assert "out contains sales.parquet" in kstrace(*CONVERT, "--force", status=1).stderr
    assert parquet.read_table("out/sales.parquet").to_pydict() == {"sold": [3]}


@pytest.mark.parametrize("megabytes", range(100, 900, 40))
def test_a_lack_of_memory_is_one_line_and_leaves_nothing(megabytes):
    conda_package("pyarrow")
    path = Trace().add(TICK(), ts=1).write()
    run = kstrace(*CONVERT, path, status=None, **within(megabytes << 20))
    left = [str(path) for path in Path().glob("out*")]
    assert (run.status, left) in [(0, ["out"]), (1, [])]
    assert "Traceback" not in run.stderr


def test_a_failed_write_leaves_nothing():
    conda_package("pyarrow")
    run = kstrace(*CONVERT, varied_trace().write(), room=1000, status=1)
    assert run.stderr.startswith("kstrace: the Parquet files were not written: File too large")
    assert "Traceback" not in run.stderr and list(Path().glob("out*")) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing(number):
    conda_package("pyarrow")
    data = PerfData()
    data.sample(data.counter(), time=1)
    reading, writing = os.pipe()
    os.write(writing, data.to_bytes(pipe=True))
    child = start(
        *CONVERT, "-", stdin=reading, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    )
    wait_until(lambda: list(Path().glob("out*")))
    child.send_signal(number)
    assert finish(child, 128 + number).stderr.count("Traceback") == 0
    assert list(Path().glob("out*")) == []
    os.close(reading)
    os.close(writing)


def test_a_file_names_its_event_and_its_version():
    parquet = conda_package("pyarrow.parquet")
    kstrace(*CONVERT, Trace().add(TICK(n=1), 1).write())
    metadata = parquet.read_schema("out/test__tick.parquet").metadata
    assert metadata == {b"kstrace.event": b"test:tick", b"kstrace.schema_version": b"1"}
