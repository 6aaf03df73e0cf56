"""The benchmark runs on other recordings and reports failures. Nothing here looks at a time."""

import re
import sys
from pathlib import Path

import pytest
from support.recordings import recording
from support.runner import BINARY, ROOT, kstrace, sanitizer_libraries


def bench(status=0, **variables):
    env = {"BENCH_DIR": "absent", "BENCH_RUNS": 1, "BENCH_DAT": None, "BENCH_PERF": None}
    env["BENCH_NEW_PERF"] = None
    program = ROOT / "tests/bench/run.py"
    return kstrace(program, binary=sys.executable, env={**env, **variables}, status=status)


def test_printing_on_a_named_recording():
    lines = bench(BENCH_ONLY="printing", BENCH_DAT=recording("probes.dat")).lines
    figures = r" +[\d.]+ +\d+ +"
    assert re.fullmatch(rf"print +trace-cmd report{figures}probes.dat{figures}[\d.]+x", lines[1])


def test_handlers_with_the_projects_own_scripts():
    output = bench(BENCH_ONLY="handlers", BENCH_PERF=recording("sched.perf.data")).stdout
    measured = re.findall(r"^(\S+) +perf .* sched.perf.data .*x +goal", output, re.MULTILINE)
    assert measured == ["count.py", "latency.py", "sample_dict.py", "unhandled.py"]


def test_a_peer_that_fails_is_reported_and_sets_no_ratio():
    broken = Path("broken").resolve()
    broken.write_text('#!/bin/sh\necho perf version 99.1; test "$1" = --version\n')
    broken.chmod(0o755)
    variables = {"BENCH_PERF": recording("sched.perf.data"), "BENCH_NEW_PERF": broken}
    _, *rows, failure = bench(status=1, BENCH_ONLY="perf_text", **variables).lines
    assert [row for row in rows if "99.1" not in row and "goal" in row] == rows != []
    assert "perf 99.1 script: failed with status 1" in failure


def test_windows_on_small_traces():
    lines = bench(BENCH_ONLY="windows", BENCH_DAT=recording("sched.dat"), WINDOW_EVENTS=5000).lines
    goals = [line.split("goal ")[1].split()[0] for line in lines if "the middle 1%" in line]
    assert goals == ["20x", "20x", "2.9x", "2.9x", "5x", "5x"]


def test_dwarf_on_a_small_recording():
    path = recording("everyday/dwarf-switch.perf.data")
    output = bench(BENCH_ONLY="dwarf", BENCH_DWARF=path, BENCH_SYMBOLS=path.parent).stdout
    assert re.findall(r"x +goal (\S+)", output) == ["4x", "10x"]


def test_profiles_on_small_recordings():
    path = recording("everyday/dwarf-switch.perf.data")
    sizes = {"BENCH_DWARF": path, "BENCH_SYMBOLS": path.parent, "BENCH_STACKS": 100}
    output = bench(BENCH_ONLY="profiles", BENCH_RELEASE=BINARY, **sizes).stdout
    assert re.findall(r"x +goal (\S+)", output) == ["3x"] * 4


def test_sql_on_a_small_recording():
    output = bench(BENCH_ONLY="sql", BENCH_DAT=recording("sched.dat")).stdout
    assert re.findall(r"sql, .*x +goal (\S+)", output) == ["3x", "10x"]


@pytest.mark.skipif(bool(sanitizer_libraries()), reason="the benchmark does not preload them")
def test_start_up_beside_a_release():
    recording("syscalls.dat")  # skips without it
    lines = bench(BENCH_ONLY="startup", BENCH_RELEASE=BINARY, STARTUP_REPEATS=1).lines
    assert sum("goal 0.95x" in line for line in lines) == 12


def test_babeltrace_rows_say_that_the_file_is_another():
    lines = bench(BENCH_ONLY="babeltrace", BENCH_PERF=recording("sched.perf.data")).lines
    assert [line.split("  ")[0] for line in lines[1:]] == [
        "print, other file",
        "count events, other file",
    ]


@pytest.mark.long
def test_every_analysis_has_a_streaming_row():
    listed = [line.split()[0] for line in kstrace("script", "-l").lines]
    lines = bench(BENCH_ONLY="streaming", STREAMING_FACTOR=0).lines
    measured = {line.split()[0] for line in lines if "goal 0.87x" in line}
    assert measured >= {name for name in listed if not name.startswith("export-")}


@pytest.mark.long
def test_scale_and_growth_at_their_least_sizes():
    sizes = {"SCALE_EVENTS": 1, "SCALE_WORKS": "info", "GROWTH_DIVISOR": 1000}
    output = bench(BENCH_ONLY="scale,growth", **sizes).stdout
    assert re.findall(r"goal (\S+)", output) == ["0.87x", "0.5x"] * 2 + ["0.67x"] * 12


def test_a_missing_recording_names_the_variable():
    assert "BENCH_DAT" in bench(status=1, BENCH_ONLY="printing").stdout


def test_an_unknown_suite_lists_the_known_ones():
    assert "printing" in bench(status=1, BENCH_ONLY="other").stderr
