"""A window, which seeks, skips and stops, gives what a full pass gives for its times and CPUs."""

import json
import random
import re

import pytest
from support.events import SCHED_WAKING, TICK, kernel_stack
from support.layouts import LAYOUTS
from support.library import IN_PROCESS, plain
from support.library import kstrace as library
from support.perfdata import Part, PerfData, Type
from support.recordings import recording
from support.runner import kstrace, run_script
from support.tracedat import Trace
from support.windows import START, TEXT, random_perf_data, random_spans, random_trace

pytestmark = IN_PROCESS

WRITTEN = {
    "v6": lambda: random_trace(1, version=6).write(),
    "v7-big-endian": lambda: random_trace(2, **LAYOUTS["v7-32-bit-big-endian"]).write(),
    "zstd": lambda: random_trace(3, compression="zstd", pages_per_chunk=1).write(),
    "zlib-offset": lambda: random_trace(4, **LAYOUTS["zlib"]).offset(10**9).write(),
    "perf": lambda: random_perf_data(5).write(),
    "perf-compressed": lambda: random_perf_data(6).write(compression=2),
    "perf-counters": lambda: random_perf_data(7, reads_counters=True).write(pipe=True),
}
RECORDED = [
    "sched.dat",
    "sched-v6.dat",
    "stacks.dat",
    "instances.dat",
    "lost-midway.dat",
    "funcgraph.dat",
    "newer/dropped.dat",
    "stacks.perf.data",
    "zstd.perf.data",
    "everyday/threads.perf.data",
    "newer/deferred.perf.data",
]
SCRIPT = """
    import json

    def show(cpu, ts, *rest):
        print(json.dumps([cpu, ts, repr(rest)]))

    def trace_lost(cpu, count, ts):
        show(cpu, None, ts, count)

    def trace_unhandled(name, context, fields, sample):
        show(sample["sample"]["cpu"], sample["sample"]["time"], name, fields, sample)

    def process_event(sample):
        show(sample["sample"]["cpu"], sample["sample"]["time"], sample)
"""
TEXT_EVENT = re.compile(r"(?:\[(\d+)\] [^\n]*?)? (\d+)\.(\d{9}): ")


@pytest.fixture(autouse=True)
def keep_warnings_quiet(recwarn):
    """Most of these traces have lost events."""


@pytest.fixture(params=[*WRITTEN, *RECORDED])
def path(request):
    return WRITTEN[request.param]() if request.param in WRITTEN else recording(request.param)


def rows_of(table) -> list[dict]:
    names = list(table)
    return [dict(zip(names, row)) for row in zip(*(plain(table[name]) for name in names))]


def seconds(ts: int) -> str:
    return f"{ts // 10**9}.{ts % 10**9:09}"


def select(items: list[tuple], losses, span, cpu) -> list:
    """Each item is (CPU, time, content), and a gap's time is None."""
    losses, selected = iter(losses), []
    for own_cpu, ts, content in items:
        since = ts
        if ts is None:
            loss = next(losses)
            own_cpu, since, ts = cpu if loss.cpu == -1 else loss.cpu, loss.since, loss.ts
        if since <= span[1] and ts >= span[0] and cpu in (None, own_cpu):
            selected.append(content)
    assert not next(losses, None)
    return selected


@pytest.mark.parametrize("fields", [["common_comm", "common_callchain"], []], ids=["names", "bare"])
def test_load(path, fields):
    chooser, trace = random.Random(5), library.open(path)
    rows = rows_of(trace.load(fields=fields))
    items = [
        (row["cpu"], None if row["event"] == library.EVENT_OVERFLOW else row["ts"], row)
        for row in rows
    ]
    for span in random_spans(chooser, [row["ts"] for row in rows], 40):
        cpu = chooser.choice([None, max(0, chooser.choice(rows)["cpu"])])
        window = trace.load(fields=fields, time=span, cpus=cpu)
        assert rows_of(window) == select(items, trace.losses, span, cpu), (span, cpu)


def handler_items(*arguments) -> list[tuple]:
    return [(*json.loads(line)[:2], line) for line in run_script(SCRIPT, *arguments).lines]


def text_items(*arguments) -> list[tuple]:
    items = []
    for line in filter(None, kstrace("script", *arguments).lines):
        if "EVENTS DROPPED" in line:
            items.append((None, None, [line]))
        elif event := TEXT_EVENT.search(line):
            items.append((int(event[1] or -1), int(event[2] + event[3]), [line]))
        else:
            items[-1][2].append(line)
    return items


@pytest.mark.parametrize("read", [handler_items, text_items])
def test_handlers_and_text(path, read):
    chooser, losses, items = random.Random(6), library.open(path).losses, read("-i", path)
    events = [item for item in items if item[1] is not None]
    for chooses_cpu in False, True:
        middle = len(events) // 2
        first, last = chooser.choice(events[:middle]), chooser.choice(events[middle:])
        cpu = first[0] if chooses_cpu and first[0] >= 0 else None
        options = ["--time", f"{seconds(first[1])},{seconds(last[1])}"]
        options += [] if cpu is None else ["-C", cpu]
        window = [content for _, _, content in read("-i", path, *options)]
        assert window and window == select(items, losses, (first[1], last[1]), cpu), options


def ticks(count: int, cpus=1, **layout) -> Trace:
    """Tick n is at START + n, in a chunk of its own."""
    trace = Trace(compression="zstd", pages_per_chunk=1, **layout)
    for n in range(count):
        trace.add(TICK(n=n), START + n, cpu=n % cpus, pid=7).ring(n % cpus).end_page()
    return trace


def spoil(trace: Trace, cpu: int, chunk: int):
    path = trace.write()
    with open(path, "r+b") as file:
        file.seek(trace.extents["", cpu][chunk].start + 8)
        file.write(b"junk")
    return path


@pytest.mark.parametrize("chunk", [100, 900])
def test_what_is_outside_is_not_read(chunk):
    path, span = spoil(ticks(1000), 0, chunk), (START + 500, START + 509)
    table = library.open(path).load("tick", time=span)
    assert table.n.tolist() == list(range(500, 510))
    assert library.open(path).read_field(table.offset[3], "n") == 503
    with pytest.raises(library.DamageError):
        library.open(path).load()
    whole = library.open(path, allow_damage=True).load("tick")
    assert table.offset.tolist() == whole.offset[(whole.n >= 500) & (whole.n < 510)].tolist()


def test_other_cpus_are_not_read_unless_they_may_name_tasks():
    path = spoil(ticks(100, cpus=2), 1, 20)
    table = library.open(path).load("tick", fields=["n", "common_comm"], cpus=0)
    assert table.n.tolist() == list(range(0, 100, 2))


def test_damage_inside_is_reported():
    with pytest.raises(library.DamageError, match="cannot be decompressed"):
        library.open(spoil(ticks(1000), 0, 505)).load(time=(START + 500, START + 509))


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_a_file_truncated_before_the_window_is_reported(compression):
    trace = ticks(1000)
    trace.compression, trace.version = compression, 6 if compression == "none" else 7
    path = trace.write()
    path.write_bytes(path.read_bytes()[: trace.extents["", 0][320].start])
    kstrace("script", "--time", f"{seconds(START + 500)},", path, status=3)


def test_a_name_from_long_before_on_another_cpu():
    """So far back that the search for it spans several reads."""
    trace = ticks(6000)
    trace.comms[7] = "saved"
    trace.add(SCHED_WAKING(comm="older", pid=7), START + 1, cpu=2, pid=0)
    trace.add(SCHED_WAKING(comm="old", pid=7), START + 2, cpu=1, pid=0)
    trace.add(SCHED_WAKING(comm="new", pid=7), START + 5991, cpu=1, pid=0)
    table = library.open(trace.write()).load(
        "tick", fields="common_comm", cpus=0, time=(START + 5990, START + 5992)
    )
    assert table.common_comm.tolist() == ["old", "old", "new"]


def test_a_stack_after_a_long_interrupt_stays_with_its_event():
    trace = Trace(compression="zstd", pages_per_chunk=1)
    trace.add(TICK(n=-1), START, pid=7)
    for n in range(50):
        trace.add(TICK(n=n), START + 1 + n, pid=7, flags=0x08).ring().end_page()
    path = trace.add(kernel_stack(TEXT), START + 60, pid=7).write()
    before = library.open(path).load("tick", fields="common_callchain", time=(START, START))
    assert plain(before.common_callchain) == [[TEXT]]
    assert "kernel_stack" not in kstrace("script", "--time", f"{seconds(START + 50)},", path).stdout


def test_a_clock_that_jumps_back_passes_the_window_twice():
    trace = ticks(500)
    for n in range(500):
        trace.add(TICK(n=1000 + n), START + n).ring().end_page()
    table = library.open(trace.write()).load("tick", time=(START + 100, START + 101))
    assert table.n.tolist() == [100, 101, 1100, 1101]


@pytest.mark.parametrize("stray", [431, 577, 613])
def test_one_page_with_a_far_later_time_does_not_end_the_window(stray):
    trace = Trace(compression="zstd", pages_per_chunk=1)
    for n in range(1000):
        trace.add(TICK(n=n), START * 9 if n == stray else START + n).ring().end_page()
    table = library.open(trace.write()).load("tick", time=(START + 200, START + 799))
    assert table.n.tolist() == [n for n in range(200, 800) if n != stray]


def test_a_skimmed_sample_ties_its_thread_to_the_process_of_that_time():
    data = PerfData()
    clock = data.counter()
    data.mmap(5, 0x1000, 0x1000, "/missing/first", time=START)
    data.sample(clock, time=START + 1, pid=5, tid=6, ip=0x1000)
    data.fork(5, 1, time=START + 2)
    data.mmap(5, 0x1000, 0x1000, "/missing/second", time=START + 3)
    data.sample(clock, time=START + 4, pid=5, tid=6, ip=0x1000)
    script = "def process_event(sample): print(sample['dso'])"
    window = run_script(script, "--time", f"{seconds(START + 4)},", "-i", data.write())
    assert window.lines == ["/missing/first"]


def long_perf_data(silent_cpu: bool) -> PerfData:
    """Sample n is at START + n. The rounds are large enough for a reader to rely on them."""
    data = PerfData()
    tick = data.tracepoint(TICK, extra=Part.AUX)
    for n in range(1000):
        cpu = n % (3 if silent_cpu and n > 50 else 4)
        data.sample(tick, time=START + n, cpu=cpu, raw=TICK(n=n), aux=bytes(60_000))
        data.end_round()
    return data


def test_a_perf_data_is_not_read_far_beyond_the_window():
    data = long_perf_data(silent_cpu=False)
    data.records[-5:] = [bytes(64)]
    path = data.write()
    table = library.open(path).load("tick", time=(START + 100, START + 109))
    assert table.n.tolist() == list(range(100, 110))
    with pytest.raises(library.DamageError):
        library.open(path).load()


def test_a_loss_that_a_silent_cpu_reports_much_later_is_in_the_window():
    data = long_perf_data(silent_cpu=True)
    data.lost(5, time=START + 1000, cpu=2)
    data.lost(6, time=START + 1001, cpu=3)
    data.side(Type.LOST_SAMPLES, data.words(20))
    lines = kstrace("script", "--time", "1.0000001,1.000000101", data.write()).lines
    assert [re.findall(r"(\d+) EVENTS", line) for line in lines] == [[], [], ["6"], ["9"]]
