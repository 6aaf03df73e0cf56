"""`--time 10%-20%`: parts of a trace in perf's syntax."""

import re
import subprocess

import pytest
from support.events import TICK
from support.library import IN_PROCESS
from support.library import kstrace as library
from support.perfdata import PerfData
from support.recordings import recording
from support.runner import kstrace
from support.tracedat import Trace

pytestmark = IN_PROCESS

PARTS = {
    "10%-20%": range(10, 20),
    "0%-5%": range(5),
    "95%-100%": range(95, 101),
    "10%/3": range(20, 30),
    "10%": range(10),
    "2.5%/2": range(3, 5),
    "30%-32%,10%/1": [*range(10), 30, 31],
    " 10% - 12%, 50%/2": [10, 11, *range(50, 101)],
}


def ticks(numbers=range(101)) -> Trace:
    trace = Trace()
    for n in numbers:
        trace.add(TICK(n=n), 10**9 + 1000 * n, cpu=n % 3)
    return trace


def samples() -> PerfData:
    data = PerfData()
    tick = data.tracepoint(TICK)
    for n in range(101):
        data.sample(tick, time=10**9 + 1000 * n, cpu=n % 3, raw=TICK(n=n))
    return data


def numbers(*arguments, **options) -> list[int]:
    return list(map(int, re.findall(r"n=(\d+)", kstrace("script", *arguments, **options).stdout)))


@pytest.mark.parametrize("text", PARTS)
@pytest.mark.parametrize("make", [ticks, samples])
def test_parts(make, text):
    path = make().write()
    assert numbers("--time", text, path) == list(PARTS[text])
    assert library.open(path).load("tick", time=text).n.tolist() == list(PARTS[text])


def test_the_whole_is_all_inputs_whatever_else_is_filtered():
    paths = ticks(range(50)).write("a.dat"), ticks(range(50, 101)).write("b.dat")
    inputs = ["-i", paths[0], "-i", paths[1]]
    assert numbers(*inputs, "-C", 0, "--time", "45%-55%") == [45, 48, 51, 54]
    assert numbers(*inputs, "--time", "1%/1", "--time", "1.0001,") == [0, 100]
    assert library.open(*paths).time_span == (10**9, 10**9 + 100_000)


def test_a_trace_without_events():
    assert numbers("--time", "10%-20%", Trace().write()) == []


@pytest.mark.parametrize("text", ["10%-20%", "25%/4", "0%-10%,30%-40%"])
def test_perf_selects_the_same_samples(text):
    path = recording("sched.perf.data")
    command = ["perf", "script", "-f", "--ns", "-F", "time", "--time", text, "-i", path]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    expected = [int(time.replace(".", "")) for time in re.findall(r"\d+\.\d{9}", shown)]
    assert expected and library.open(path).load(time=text).ts.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("20%-10%", "ends before it begins"),
        ("90%-101%", "ends after 100%"),
        ("10%/11", "ends after 100%"),
        *((text, "such as 10%-20%") for text in ["10-20%", "10%-20", "10%/0", "%", "10%,", "1%x"]),
    ],
)
def test_mistakes(text, message):
    path = ticks().write()
    assert message in kstrace("script", "--time", text, path, status=2).stderr
    with pytest.raises(library.UsageError, match=message):
        library.open(path).load(time=text)


def test_a_pipe_has_no_known_length():
    run = kstrace("script", "--time", "10%", "-", input=samples().to_bytes(pipe=True), status=2)
    assert "save it to a file" in run.stderr
