"""Traces of any length that have the events of one analysis.

A load is a function that adds one episode on a CPU. The tasks, functions and devices stay the same
throughout, as on a real machine. Sectors, work items and the numbers in markers are ever new.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support import events
from support.analyses import TEXT, Story
from support.bulk import PERIOD, SERIAL, repeat_pages, write_rounds
from support.formats import Payload
from support.perfdata import KERNEL, KERNEL_MODE, Part, PerfData, Type, padded

CPUS, TASKS_PER_CPU, FIRST_TASK = 4, 8, 1000
EPISODES, EPISODE_NS = 256, 100_000  # on each CPU, before all repeats
FUNCTIONS = 200
IN_HARDIRQ, IN_SOFTIRQ = 0x08, 0x10


@dataclass
class Episode:
    story: Story
    random: random.Random
    cpu: int
    number: int
    now: int

    def task(self, later: int = 0) -> int:
        """The tasks of a CPU take turns."""
        return FIRST_TASK + self.cpu * TASKS_PER_CPU + (self.number + later) % TASKS_PER_CPU

    def unique(self) -> int:
        return int.from_bytes(bytes([self.number, self.cpu]) + SERIAL, "little")

    def function(self) -> int:
        return self.story.address(f"function_{self.random.randrange(FUNCTIONS)}")

    def stack(self) -> str:
        return f"entry;caller_{self.random.randrange(4)};callee_{self.random.randrange(4)}"

    def soon(self) -> int:
        self.now += self.random.randrange(100, 10_000)
        return self.now

    def add(self, payload: Payload, flags: int = 0, stack: str = "") -> None:
        self.story.add(self.soon(), payload, self.cpu, self.task(), flags, stack)


Load = Callable[[Episode], None]


def scheduling(it: Episode) -> None:
    it.story.wake(it.soon(), it.task(1), it.task(), it.cpu)
    it.story.switch(it.soon(), it.task(), it.task(1), it.cpu, stack=it.stack())


def idling(it: Episode) -> None:
    it.story.switch(it.soon(), it.task(), 0, it.cpu)
    for state in it.number % 3, 2**32 - 1:
        it.story.add(it.soon(), events.CPU_IDLE(state=state, cpu_id=it.cpu), it.cpu)
    it.story.switch(it.soon(), 0, it.task(1), it.cpu)
    frequency = events.CPU_FREQUENCY(state=1_000_000 + 100_000 * (it.number % 8), cpu_id=it.cpu)
    it.story.add(it.soon(), frequency, it.cpu, it.task(1))


def system_calls(it: Episode) -> None:
    call = it.random.randrange(8)
    it.add(events.SYS_ENTER(id=call))
    it.add(events.SYS_EXIT(id=call, ret=-11 if it.number % 16 == 0 else 0))


def block_requests(it: Episode) -> None:
    request = {"dev": it.cpu, "sector": it.unique(), "nr_sector": 8, "rwbs": "RW"[it.number % 2]}
    it.add(events.BLOCK_ISSUE(**request))
    it.add(events.BLOCK_COMPLETE(**request))


def interrupts(it: Episode) -> None:
    irq, vector = it.number % 8, it.number % 4
    it.add(events.IRQ_ENTRY(irq=irq, name=f"device{irq}"), IN_HARDIRQ)
    it.add(events.SOFTIRQ_RAISE(vec=vector), IN_HARDIRQ)
    it.add(events.IRQ_EXIT(irq=irq, ret=1), IN_HARDIRQ)
    it.add(events.SOFTIRQ_ENTRY(vec=vector), IN_SOFTIRQ)
    it.add(events.SOFTIRQ_EXIT(vec=vector), IN_SOFTIRQ)


def markers(it: Episode) -> None:
    request = f"request {SERIAL.decode()}{it.cpu}{it.number:03}"
    for text in f"B|{it.task()}|{request}", f"B|{it.task()}|parse", "E", "E":
        it.add(events.PRINT(ip=it.story.address("tracing_mark_write"), buf=f"{text}\n"))


def locks(it: Episode) -> None:
    lock = 0xFFFF888000000000 + 64 * it.random.randrange(16)
    it.add(events.LOCK_BEGIN(lock_addr=lock, flags=1), stack=f"{it.stack()};_raw_spin_lock")
    it.add(events.LOCK_END(lock_addr=lock))


def work_items(it: Episode) -> None:
    item = {"work": it.unique(), "function": it.story.address(f"work_{it.number % 16}")}
    for event in events.WORK_QUEUE, events.WORK_START, events.WORK_END:
        it.add(event(**item))


def function_calls(it: Episode) -> None:
    calls = [(depth, it.story.address(name)) for depth, name in enumerate(it.stack().split(";"))]
    for depth, function in calls:
        it.add(events.FUNCGRAPH_ENTRY(func=function, depth=depth))
    for depth, function in reversed(calls):
        it.add(events.FUNCGRAPH_EXIT(func=function, depth=depth))


def page_faults(it: Episode) -> None:
    it.add(events.KERNEL_FAULT(address=it.unique(), ip=it.function()))


def packet_drops(it: Episode) -> None:
    it.add(events.DROP(location=it.function(), protocol=0x800, reason=3))


def write_episodes(load: Load, path: Path, size: int) -> int:
    """A trace.dat. Returns the number of events: `size`, rounded up."""
    tasks = range(FIRST_TASK, FIRST_TASK + CPUS * TASKS_PER_CPU)
    story = Story(names={pid: f"task{pid}" for pid in tasks}, compression="zstd")
    chooser = random.Random(0)
    for cpu in range(CPUS):
        for number in range(EPISODES):
            load(Episode(story, chooser, cpu, number, number * EPISODE_NS))
    once = sum(record.name != events.KERNEL_STACK.full_name for record in story.file.records())
    times = -(-size // once)
    repeat_pages(story.file, times, EPISODES * EPISODE_NS)
    story.write(path)
    return times * once


def write_samples(path: Path, size: int) -> int:
    """A perf.data of timer samples, with 2,500 stacks of twelve frames. It names its functions."""
    data, chooser, runs = PerfData(), random.Random(0), []
    clock = data.counter(extra=Part.CALLCHAIN)
    for cpu in range(CPUS):
        for _ in range(PERIOD):
            ips = [TEXT + 0x100 * chooser.randrange(FUNCTIONS) + 4 for _ in range(12)]
            parts = {"ip": ips[0], "callchain": [KERNEL, *ips], "period": 250_000}
            data.sample(clock, cpu=cpu, pid=FIRST_TASK + cpu, mode=KERNEL_MODE, **parts)
        runs.append(data.data_section())
        data.records.clear()
    for cpu in range(CPUS):
        data.comm(FIRST_TASK + cpu, f"task{cpu}")
    for n in range(FUNCTIONS):
        symbol = data.pack("QIHH", TEXT + 0x100 * n, 0x100, 1, 0) + padded(f"function_{n}")
        data.side(Type.KSYMBOL, symbol)
    return write_rounds(path, data, runs, size)
