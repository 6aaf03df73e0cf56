"""Writes millions of events in seconds, by repeating a few pages or samples with later times."""

from __future__ import annotations

import random
from array import array
from pathlib import Path

from .events import SCHED_SWITCH, SCHED_WAKING, SYS_ENTER, SYS_EXIT, kernel_stack
from .formats import EventFormat
from .perfdata import KERNEL, KERNEL_MODE, Part, PerfData, Type
from .tracedat import Trace

PERIOD = 625  # events, which fill about one chunk
FIRST_PID = 3_000_000
SERIAL = b"SERIAL"  # wherever a payload has this, each repeat has its own six digits
_TEXT = 0xFFFFFFFF81000000
_TIME_WORD = 4  # of a sample: after its header, id, ip and tid


class _RepeatedRing:
    """Stands for a RingBuffer, and makes its pages only when they are asked for."""

    def __init__(self, pages: list[bytes], times: int, span: int):
        self._pages, self._count, self._span = pages, times * len(pages), span

    def pages(self):
        return self

    def __len__(self):
        return self._count

    def __getitem__(self, part: slice) -> list[bytes]:
        return [self._page(number) for number in range(self._count)[part]]

    def _page(self, number: int) -> bytes:
        repeat, index = divmod(number, len(self._pages))
        page = self._pages[index]
        ts = int.from_bytes(page[:8], "little") + repeat * self._span
        return ts.to_bytes(8, "little") + page[8:].replace(SERIAL, b"%06d" % (repeat % 10**6))


class _RingWithNewTasks(_RepeatedRing):
    """Each repeat has the next pids. No other word of the pages is near FIRST_PID."""

    def __init__(self, pages: list[bytes], times: int, span: int):
        super().__init__(pages, times, span)
        pids = range(FIRST_PID, FIRST_PID + PERIOD)
        self._places = [[n for n, word in enumerate(array("I", p)) if word in pids] for p in pages]

    def _page(self, number: int) -> bytes:
        repeat, index = divmod(number, len(self._pages))
        words = array("I", super()._page(number))
        for place in self._places[index]:
            words[place] += repeat * PERIOD
        return words.tobytes()


def repeat_pages(trace: Trace, times: int, span: int, ring=_RepeatedRing):
    """The trace will have its records so many times, `span` ns apart."""
    rings = trace.instances[""]
    for cpu in rings:
        rings[cpu] = ring(rings[cpu].pages(), times, span)


def write_rounds(path: Path, data: PerfData, runs: list[bytes], events: int, gaps=False) -> int:
    """A perf.data with the records of `data`, and then the runs in each round, with later times.

    Each CPU has a run of PERIOD samples of one size. Returns their number: `events`, rounded up.
    """
    cpus, columns = len(runs), [array("Q", run) for run in runs]
    rounds, span = -(-events // (cpus * PERIOD)), cpus * PERIOD
    with open(path, "wb") as file:
        file.write(data.pipe_header() + data.data_section())
        for start in range(10**9, 10**9 + rounds * span, span):
            if gaps:
                data.lost(1000, time=start)
                file.write(data.records.pop())
            for cpu, run in enumerate(columns):
                times = array("Q", range(start + cpu, start + span, cpus))
                run[_TIME_WORD :: len(run) // PERIOD] = times
                file.write(run)
            file.write(data.record(Type.FINISHED_ROUND))
    return rounds * span


def _payload(n: int, pid: int, other: int):
    if n % 3 == 0:
        return SCHED_WAKING(comm=f"task{other}", pid=other, prio=120)
    if n % 3 == 1:
        return SYS_ENTER(id=other % 64, args=[pid, other << 32, n, 0, 0, 0])
    return SCHED_SWITCH(
        prev_comm=f"task{pid}", prev_pid=pid, next_comm=f"task{other}", next_pid=other
    )


def write_trace(path: Path, events: int, cpus=4, stacks_and_gaps=False) -> int:
    """A trace.dat with zstd. Returns the number of events: `events`, rounded up."""
    trace, chooser = Trace(compression="zstd"), random.Random(0)
    trace.symbols.update({_TEXT: "first", _TEXT + 4096: "last"})
    times, step = -(-events // (cpus * PERIOD)), 1000
    for cpu in range(cpus):
        if stacks_and_gaps:
            trace.ring(cpu).lose(1000)
        for n in range(PERIOD):
            ts = 10**9 + n * step + chooser.randrange(step)
            pid, other = chooser.randrange(1000, 1100), chooser.randrange(1000, 1100)
            trace.add(_payload(n, pid, other), ts, cpu, pid)
            if stacks_and_gaps and n % 2:
                trace.add(kernel_stack(_TEXT + n, _TEXT + 8), ts, cpu, pid)
    repeat_pages(trace, times, PERIOD * step)
    trace.write(path)
    return times * cpus * PERIOD


def write_perf_data(path: Path, events: int, cpus=4, stacks_and_gaps=False) -> int:
    """A perf.data of sched_waking, in the pipe format, with a sorted run per CPU and round."""
    data = PerfData()
    data.cpus = cpus
    event = data.tracepoint(SCHED_WAKING, extra=Part.CALLCHAIN if stacks_and_gaps else 0)
    for cpu in range(cpus):
        given = {"raw": _payload(0, 1000, 1000 + cpu), "callchain": [KERNEL, _TEXT, _TEXT + 8]}
        data.sample(event, cpu=cpu, pid=1000 + cpu, **given)
    runs = [sample * PERIOD for sample in data.records]
    data.records.clear()
    return write_rounds(path, data, runs, events, stacks_and_gaps)


def write_short_tasks(path: Path, tasks: int) -> int:
    """Each task is woken, makes a read that fails, and exits. Returns the number of events.

    Task n has the pid FIRST_PID + n. Its wait and its read both take 1 + n % PERIOD ns.
    Task 1 makes a read of 1 ns after each of them.
    """
    trace, step = Trace(compression="zstd"), 2000
    for n in range(PERIOD):
        ts, pid, time = 10**9 + n * step, FIRST_PID + n, 1 + n
        trace.add(SCHED_WAKING(comm="job", pid=pid), ts, pid=1)
        trace.add(SCHED_SWITCH(prev_pid=1, next_comm="job", next_pid=pid), ts + time, pid=1)
        trace.add(SYS_ENTER(id=0), ts + 700, pid=pid)
        trace.add(SYS_EXIT(id=0, ret=-5), ts + 700 + time, pid=pid)
        trace.add(SYS_ENTER(id=231), ts + 1400, pid=pid)
        leaving = {"prev_comm": "job", "prev_pid": pid, "prev_state": 0x20}
        trace.add(SCHED_SWITCH(**leaving, next_pid=1), ts + 1500, pid=pid)
        trace.add(SYS_ENTER(id=0), ts + 1600, pid=1)
        trace.add(SYS_EXIT(id=0), ts + 1601, pid=1)
    times = -(-tasks // PERIOD)
    repeat_pages(trace, times, PERIOD * step, _RingWithNewTasks)
    trace.write(path)
    return times * PERIOD * 8


def write_large_records(path: Path, events: int) -> int:
    """Records of 60 KB, whose `n` counts from 0 to 9 again and again."""
    trace = Trace(compression="zstd", page_size=65536)
    large = EventFormat("test:large", "int n; u8 data[60000]")
    for n in range(10):
        trace.add(large(n=n, data=bytes([n]) * 60000), 10**9 + n)
    times = -(-events // 10)
    repeat_pages(trace, times, 10)
    trace.write(path)
    return times * 10


def write_many_types(path: Path, events: int, types=1400) -> int:
    """The types take turns, 1 ns apart. The `n` of test:e7 is 7, and its `name` is "e7"."""
    trace = Trace(compression="zstd")
    for n in range(types):
        trace.add(EventFormat(f"test:e{n}", "int n; char name[8]")(n=n, name=f"e{n}"), 10**9 + n)
    times = -(-events // types)
    repeat_pages(trace, times, types)
    trace.write(path)
    return times * types


def write_distinct_stacks(path, count: int) -> int:
    """Two samples for each of so many stacks, of about 20 frames. PATH.kallsyms has the symbols.

    As in a real program, each function calls a few others, and some much more often than the rest.
    """
    generator, functions = random.Random(1), 5000
    callees = [generator.sample(range(functions), 6) for _ in range(functions)]
    stacks: dict[tuple[int, ...], None] = {}
    while len(stacks) < count:
        stack = [0]
        for choice in generator.choices(range(6), [40, 8, 4, 2, 1, 1], k=generator.randint(12, 28)):
            stack.append(callees[stack[-1]][choice])
        stacks[tuple(stack)] = None
    data = PerfData()
    clock = data.counter(extra=Part.CALLCHAIN)
    data.kernel_map(_TEXT, 0x100 * functions)
    data.comm(1, "server")
    for time, frames in enumerate([*stacks] * 2):
        ips = [_TEXT + 0x100 * function + 4 for function in reversed(frames)]
        parts = {"ip": ips[0], "callchain": [KERNEL, *ips], "period": 250_000}
        data.sample(clock, time, mode=KERNEL_MODE, **parts)
    names = ["_text", *(f"subsystem_function_{n}" for n in range(1, functions)), "_etext"]
    lines = (f"{_TEXT + 0x100 * n:x} T {name}\n" for n, name in enumerate(names))
    Path(f"{path}.kallsyms").write_text("".join(lines))
    data.write(path)
    return 2 * count
