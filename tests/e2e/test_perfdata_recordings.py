"""Real recordings give handlers what `perf script` gives them."""

import subprocess
from collections import Counter

import pytest
from support.handlers import dump
from support.perfdata_oracle import assert_as_perf, kstrace_calls, kstrace_samples, perf
from support.recordings import recording, symbol_options
from support.runner import kstrace, run_script

OWN = {
    "sched.perf.data": 3912,
    "syscalls.perf.data": 1792,
    "net.perf.data": 5663,
    "stacks.perf.data": 532,
    "cpu-clock.perf.data": 62,
    "samples.perf.data": 27957,
    "pipe.perf.data": 760,
    "zstd.perf.data": 767,
    "stat.perf.data": 0,
}
PUBLIC = {"armv7-cycles.data": 700, "x64-callchain-3.8.data": 1768, "x64-userevents-pipe.data": 551}
BEYOND_PERF = {"x64-userevents.data": 539, "x64-zstd2-pipe.data": 547, "odd-names.perf.data": 205}


def count_events(calls) -> int:
    return sum(call[0] in ("trace_unhandled", "process_event") for call in calls)


@pytest.mark.parametrize("name", OWN)
@pytest.mark.long
def test_own_recording_is_as_under_perf(name):
    assert count_events(assert_as_perf(recording(name), *symbol_options(name))) == OWN[name]


@pytest.mark.parametrize("name", PUBLIC)
def test_public_recording_is_as_under_perf(name, tmp_path):
    # An empty symfs keeps perf from naming addresses after this machine's files.
    calls = assert_as_perf(recording(name), "--symfs", tmp_path)
    assert count_events(calls) == PUBLIC[name]


@pytest.mark.parametrize("name", BEYOND_PERF)
def test_recording_that_perf_cannot_read(name):
    times = [sample["sample"]["time"] for sample in kstrace_samples(recording(name))]
    assert len(times) == BEYOND_PERF[name]
    assert times == sorted(times)


def test_odd_names_are_those_that_perf_prints():
    path = recording("odd-names.perf.data")
    printed = perf("script", "-f", "-i", path, "-F", "comm,tid,cpu")
    names = {sample["comm"] for sample in kstrace_samples(path)}
    assert any("\\xff" in name for name in names)
    assert all(name in printed.decode(errors="backslashreplace") for name in names)


@pytest.mark.parametrize("name", ["pipe.perf.data", "x64-zstd2-pipe.data", "zstd.perf.data"])
def test_standard_input_gives_the_same(name):
    path = recording(name)
    assert kstrace_calls("-", input=path.read_bytes()) == kstrace_calls(path)


def test_compressed_file_on_standard_input():
    path = recording("sched.perf.data")
    compressed = subprocess.run(["gzip", "-c", path], capture_output=True, check=True).stdout
    assert len(dump("-", input=compressed).events) == OWN["sched.perf.data"]


def test_counter_whose_name_python_forbids_has_a_stat_handler():
    path = recording("stat.perf.data")
    rows = [line.split() for line in perf("script", "-f", "-i", path).decode().splitlines()]
    totals = Counter()
    for _cpu, _thread, value, _enabled, _running, time, event in rows[1:]:
        totals[int(time)] += int(value) * (event == "cpu-clock")
    source = "def stat__cpu_clock(cpu, thread, time, value, enabled, running): print(time, value)"
    gains = zip(totals.items(), [0, *totals.values()])
    expected = [f"{time} {total - before}" for (time, total), before in gains]
    assert run_script(source, path).lines == expected


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (["-e", "cs"], ["cs 100740853", "end 100740853", "cs 116833788", "end 116833788"]),
        (["--time", "0.11,"], ["clock 116833788", "cs 116833788", "end 116833788"]),
        (["-C", "0", "--time", ",0.11"], ["end 100740853"]),
        (["--tid", "1", "--time", ",0.11"], ["end 100740853"]),
    ],
)
def test_readings_obey_the_filters(choice, expected):
    source = """
        def stat__cpu_clock(cpu, thread, time, *values): print("clock", time)
        def stat__cs(cpu, thread, time, *values): print("cs", time)
        def stat__interval(time): print("end", time)
    """
    assert run_script(source, *choice, recording("stat.perf.data")).lines == expected


@pytest.mark.parametrize(("name", "method"), [("stat.perf.data", None), ("zstd.perf.data", "zstd")])
def test_only_a_compressed_file_is_called_so(name, method):
    assert dump(recording(name)).header["compression"] == method


def test_header_is_as_perf_reports_it():
    path = recording("sched.perf.data")
    lines = perf("report", "-f", "--header-only", "-i", path).decode().splitlines()
    reported = dict(line[2:].split(" : ", 1) for line in lines if " : " in line)
    header = dump(path).header
    assert header["host"] == reported["hostname"]
    assert header["kernel"] == reported["os release"]
    assert header["architecture"] == reported["arch"]
    assert header["cpus"] == int(reported["nrcpus avail"])
    assert header["clock"] == "perf"


@pytest.mark.parametrize(
    "choice", [["-C", "1,3"], ["--pid", "421"], ["-c", "workload,sh"], ["--time", "163.4,163.6"]]
)
def test_filter_selects_what_perf_selects(choice):
    name = "sched.perf.data"
    assert count_events(assert_as_perf(recording(name), *choice, *symbol_options(name))) < OWN[name]


@pytest.mark.parametrize("choice", [["-G"], ["--max-stack", "3"]])
def test_callchains_are_truncated_as_by_perf(choice):
    assert_as_perf(recording("stacks.perf.data"), *choice, *symbol_options("stacks.perf.data"))


@pytest.mark.parametrize("name", ["sched.perf.data", "cpu-clock.perf.data"])
def test_printing_shows_every_event(name):
    lines = kstrace("script", "-G", recording(name)).lines
    assert (
        sum(" sched_" in line or ":sched_" in line or "cpu-clock" in line for line in lines)
        == OWN[name]
    )


@pytest.mark.parametrize("name", ["sched.perf.data", "cpu-clock.perf.data"])
def test_skeleton_runs_and_has_process_event_only_for_samples(name):
    source = kstrace("script", "-g", "python", "-o", "-", recording(name)).stdout
    assert ("def process_event(" in source) == (name == "cpu-clock.perf.data")
    assert len(run_script(source, recording(name)).lines) > OWN[name]
