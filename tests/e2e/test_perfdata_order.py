"""Time order in bounded memory, from files and from pipes as they come."""

import random
import select
import subprocess

import pytest
from support.events import TICK
from support.perfdata import Part, PerfData
from support.runner import TIMEOUT, finish, run_script, sanitizer_libraries, start, write_script

PRINT_TICKS = "def test__tick(n): print(n, flush=True)"
SUMMARY = """
    count = last = late = 0
    def process_event(top):
        global count, last, late
        count, late, last = count + 1, late + (top["sample"]["time"] < last), top["sample"]["time"]
    def trace_end():
        peak = [line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line]
        print(count, late, int(peak[0]) // 1024)
"""
LAYOUTS = {"file": {}, "pipe": {"pipe": True}, "zstd": {"compression": 1, "chunk_size": 30000}}
each_layout = pytest.mark.parametrize("layout", LAYOUTS)


def run(source, data, layout, **options):
    raw = data.to_bytes(**LAYOUTS[layout])
    if layout == "pipe":
        return run_script(source, "-", input=raw, **options)
    with open("perf.data", "wb") as file:
        file.write(raw)
    return run_script(source, "perf.data", **options)


def add_quickly(data, event, times, **given):
    """Samples that differ only in their time, which is the fifth word."""
    data.sample(event, **given)
    model = data.records.pop()
    data.records += [model[:32] + data.words(time) + model[40:] for time in times]


@each_layout
def test_rounds_of_several_cpus_are_merged(layout):
    data, chance, expected = PerfData(), random.Random(1), []
    ticks = data.tracepoint(TICK)
    for turn in range(30):
        for cpu in chance.sample(range(4), 4):
            for time in sorted(chance.choices(range(100 * turn + 1, 100 * turn + 101), k=20)):
                data.sample(ticks, time, cpu, raw=TICK(n=len(expected)))
                expected.append((time, cpu, len(expected)))
        data.end_round()
    assert run(PRINT_TICKS, data, layout).lines == [str(n) for _, _, n in sorted(expected)]


@each_layout
@pytest.mark.parametrize("count", [3000, 150_000])
def test_any_number_of_runs_is_merged(layout, count):
    data = PerfData()
    add_quickly(data, data.counter(), random.Random(2).sample(range(1, count + 1), count))
    assert run(SUMMARY, data, layout).stdout.split()[:2] == [str(count), "0"]


@each_layout
@pytest.mark.long
def test_memory_does_not_follow_the_size_of_a_round(layout):
    data, runs, length = PerfData(), 2000, 10
    clock = data.counter(extra=Part.RAW)
    for first in range(1, runs + 1):
        add_quickly(data, clock, range(first, runs * length + 1, runs), raw=bytes(10_000))
    count, late, megabytes = map(int, run(SUMMARY, data, layout).stdout.split())
    assert (count, late) == (runs * length, 0)
    assert megabytes < 100 or sanitizer_libraries()  # a sanitizer keeps what is freed


def test_long_file_with_rounds_is_whole_and_in_order():
    data = PerfData()
    clock = data.counter(extra=Part.RAW)
    for turn in range(100):
        for cpu in range(3):
            first = 1 + turn * 1000 + cpu * 300
            add_quickly(data, clock, range(first, first + 1000, 10), cpu=cpu, raw=bytes(2000))
        data.end_round()
    for layout in LAYOUTS:
        assert run(SUMMARY, data, layout).stdout.split()[:2] == ["30000", "0"]


def recording_with_a_late_event():
    data = PerfData()
    ticks = data.tracepoint(TICK)
    for time in (10, 20, 30, 5):
        data.sample(ticks, time, raw=TICK(n=time))
        data.end_round()
    return data, ticks


def test_late_event_in_a_file_is_put_in_its_place():
    result = run(PRINT_TICKS, recording_with_a_late_event()[0], "file")
    assert (result.lines, result.stderr) == (["5", "10", "20", "30"], "")


def read_line(process) -> bytes:
    assert select.select([process.stdout], [], [], TIMEOUT)[0], "the event was held back"
    return process.stdout.readline()


def test_pipe_is_delivered_round_by_round_and_a_late_event_is_not_dropped():
    data, _ = recording_with_a_late_event()
    raw = data.to_bytes(pipe=True)
    process = start(
        "script", "-s", write_script(PRINT_TICKS), "-i", "-", stdin=subprocess.PIPE, bufsize=0
    )
    try:
        process.stdin.write(raw[: data.offsets[4] + 5])
        assert read_line(process) == b"10\n"
        process.stdin.write(raw[data.offsets[4] + 5 : data.offsets[6]])
        assert read_line(process) == b"20\n"
    finally:
        result = finish(process, input=raw[data.offsets[6] :])
    assert result.lines == ["5", "30"]
    assert "out of time order" in result.stderr


def test_missing_room_for_sorting_is_named():
    data = PerfData()
    add_quickly(data, data.counter(extra=Part.RAW), range(1, 2000), raw=bytes(10_000))
    result = run(SUMMARY, data, "zstd", status=1, env={"TMPDIR": "/no/such/directory"})
    assert "temporary file in /no/such/directory" in result.stderr
