"""Writes one story as trace.dat or as perf.data, and runs the ready-made analyses."""

from __future__ import annotations

import json
import re
from pathlib import Path

from .events import (
    BLOCK_COMPLETE,
    BLOCK_ISSUE,
    FUNCGRAPH_ENTRY,
    FUNCGRAPH_EXIT,
    IRQ_ENTRY,
    IRQ_EXIT,
    SCHED_SWITCH,
    SCHED_WAKING,
    SYS_ENTER,
    SYS_EXIT,
    kernel_stack,
)
from .oracle import trace_cmd_report
from .perfdata import KERNEL, KERNEL_MODE, Part, PerfData
from .runner import Result, kstrace
from .tracedat import Trace

FORMATS = ["trace.dat", "perf.data"]
START = 5_000_000_000
TEXT = 0xFFFFFFFF81000000
SLEEPING, PREEMPTED = 1, 0x100


class Story:
    """Events, given in time order. Times count from START, and `names` has the tasks by pid."""

    def __init__(self, kind="trace.dat", names=None, **settings):
        self.names = {0: "swapper", **(names or {})}
        self.symbols: dict[str, int] = {}
        self.is_perf = kind == "perf.data"
        self.file = PerfData(**settings) if self.is_perf else Trace(**settings)
        self._events = {}

    def address(self, function: str) -> int:
        return self.symbols.setdefault(function, TEXT + 0x100 * len(self.symbols))

    def add(self, ts, payload, cpu=0, pid=0, flags=0, stack=""):
        """`stack` is in the folded form: outermost first, with semicolons."""
        ips = [self.address(name) + 4 for name in reversed(stack.split(";")) if name]
        if not self.is_perf:
            self.file.add(payload, START + ts, cpu, pid, flags)
            if ips:
                self.file.add(kernel_stack(*ips), START + ts, cpu, pid, flags)
            return
        if payload.format not in self._events:
            self._events[payload.format] = self.file.tracepoint(payload.format, Part.CALLCHAIN)
        if not self.file.records:
            self.file.kernel_map(TEXT, 1 << 20)
            for task, name in self.names.items():
                self.file.comm(task, name)
        raw = self.file.metadata.encode(payload, pid, flags)
        parts = {"raw": raw, "callchain": ips and [KERNEL, *ips], "mode": KERNEL_MODE}
        self.file.sample(self._events[payload.format], START + ts, cpu, pid, **parts)

    def switch(self, ts, prev, next, cpu=0, state=SLEEPING, stack=""):
        leaving = {"prev_comm": self.names[prev], "prev_pid": prev, "prev_prio": 120}
        arriving = {"next_comm": self.names[next], "next_pid": next, "next_prio": 120}
        payload = SCHED_SWITCH(**leaving, prev_state=state if prev else 0, **arriving)
        self.add(ts, payload, cpu, prev, stack=stack)

    def wake(self, ts, pid, by=0, cpu=0, event=SCHED_WAKING, **more):
        self.add(ts, event(comm=self.names[pid], pid=pid, prio=100), cpu, by, **more)

    def lose(self, ts, count, cpu=0):
        """The CPU's next event must be at `ts`."""
        if self.is_perf:
            self.file.lost(count, time=START + ts, cpu=cpu)
        else:
            self.file.ring(cpu).lose(count)

    def name_everything(self) -> dict[int, str]:
        """Gives a trace.dat its symbols and tasks. Returns the symbols, which perf.data lacks."""
        symbols = {address: name for name, address in self.symbols.items()}
        symbols[TEXT + (1 << 20)] = "_etext"
        if not self.is_perf:
            self.file.symbols.update(symbols)
            self.file.comms.update({pid: name for pid, name in self.names.items() if pid})
        return symbols

    def write(self, *path) -> list:
        """The arguments that give kstrace this trace."""
        symbols = self.name_everything()
        if not self.is_perf:
            return [self.file.write(*path)]
        Path("kallsyms").write_text("".join(f"{at:x} T {name}\n" for at, name in symbols.items()))
        return ["--kallsyms", "kallsyms", self.file.write(*path)]


def enter_everything(story, ts):
    story.add(ts, BLOCK_ISSUE(nr_sector=1, rwbs="R"))
    story.add(ts, IRQ_ENTRY(name=story.names[7]))
    story.add(ts, SYS_ENTER(), pid=7)
    story.add(ts, FUNCGRAPH_ENTRY(func=story.address("work")), pid=7)
    story.switch(ts, 7, 0, stack="work")
    story.wake(ts, 7)


def leave_everything(story, ts):
    story.add(ts, BLOCK_COMPLETE(nr_sector=1, rwbs="R"))
    story.add(ts, IRQ_EXIT())
    story.switch(ts, 0, 7)
    story.add(ts, FUNCGRAPH_EXIT(func=story.address("work")), pid=7)
    story.add(ts, SYS_EXIT(), pid=7)


def one_pair(kind="trace.dat", task="worker", **settings):
    """A story in which every analysis finds one pair, of two seconds."""
    story = Story(kind, {7: task}, **settings)
    enter_everything(story, 0)
    leave_everything(story, 2_000_000_000)
    return story


def two_counters():
    """A story with samples of two events, whose periods vary."""
    story = Story("perf.data", {7: "db"})
    data = story.file
    cycles, clock = data.counter("cycles", kind=0), data.counter("task-clock", config=1)
    data.kernel_map(TEXT, 1 << 20)
    data.comm(7, "db")
    samples = [(cycles, "copy", 400), (cycles, "read", 3000), (cycles, "copy", 600)]
    for ts, (event, function, period) in enumerate([*samples, (clock, "copy", 2_500_000)]):
        ip = story.address(function) + 4
        data.sample(event, START + ts, pid=7, ip=ip, mode=KERNEL_MODE, period=period)
    return story


def analyze(name: str, trace, *options, **how) -> Result:
    """`trace` is a Story, a path, or a list of kstrace's own arguments."""
    trace = trace.write() if isinstance(trace, Story) else trace
    arguments = trace if isinstance(trace, list) else [trace]
    return kstrace("script", "-s", name, *arguments, "--", *options, **how)


def figures(name: str, trace, *options, **how) -> dict:
    return json.loads(analyze(name, trace, "--json", *options, **how).stdout)


def pick(rows: list[dict], *keys: str) -> list[tuple]:
    return [tuple(row[key] for key in keys) for row in rows]


def trace_cmd_profile(path) -> list[tuple[int, str, int, int, int]]:
    """The pid, event, count, total and maximum of each line of `trace-cmd report --profile`."""
    rows, pid = [], None
    for line in trace_cmd_report(path, "--profile").splitlines():
        if task := re.fullmatch(r"task: .*-(\d+)", line):
            pid = int(task[1])
        elif found := re.match(r"  Event: (.*) \((\d+)\) Total: (\d+) Avg: \d+ Max: (\d+)", line):
            rows.append((pid, found[1], *map(int, found.groups()[1:])))
    return rows


def profile_totals(path, prefix: str) -> dict[str, tuple[int, int, int]]:
    """The count, total and maximum over all tasks, by what follows `prefix` in an event's name."""
    totals = {}
    for _, event, count, total, worst in trace_cmd_profile(path):
        if event.startswith(prefix):
            before = totals.get(name := event[len(prefix) :], (0, 0, 0))
            totals[name] = (before[0] + count, before[1] + total, max(before[2], worst))
    return totals
