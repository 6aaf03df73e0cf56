"""Explains a wakeup: who woke the task, and what ran while it waited."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from kstrace.analysis.calls import CONTEXTS, level_of
from kstrace.analysis.woken import events_counted_with

if TYPE_CHECKING:
    from kstrace.analysis.wakeups import Wakeups

IDLE = "<idle>"
SWITCH, MIGRATION = "sched:sched_switch", "sched:sched_migrate_task"


class Runner(NamedTuple):
    task: str
    pid: int | None
    prio: int | None
    cpu: int


class Run(NamedTuple):
    runner: Runner
    start: int
    end: int


class Stay:
    """The part of a wait that was spent on one CPU's queue. `start` moves on as runs are found."""

    def __init__(self, cpu: int, start: int, end: int) -> None:
        self.cpu, self.start, self.end = cpu, start, end
        self.last_switch: Any = None
        self.runs: list[Run] = []

    def _runner(self, switch: Any, side: str) -> Runner:
        pid = switch[f"{side}_pid"]
        name = switch[f"{side}_comm"] if pid else IDLE
        return Runner(name, pid, switch[f"{side}_prio"], self.cpu)

    def _add_run(self, runner: Runner, until: int) -> None:
        end = min(until, self.end)
        if self.start < end:
            self.runs.append(Run(runner, self.start, end))
            self.start = end

    def read(self, switch: Any) -> None:
        """A switch tells what ran before it."""
        if switch.cpu == self.cpu:
            self.last_switch = switch
            if self.start < min(switch.ts, self.end):
                self._add_run(self._runner(switch, "prev"), switch.ts)

    def finish(self) -> list[Run]:
        unknown = Runner("<unknown>", None, None, self.cpu)
        last = self.last_switch
        self._add_run(unknown if last is None else self._runner(last, "next"), self.end)
        return self.runs


class Wait:
    def __init__(self, span: dict[str, Any], trace: Any) -> None:
        self._trace = trace
        self.task, self.pid, self.cpu = span["common_comm"], span["common_pid"], span["common_cpu"]
        self.start, self.latency = int(span["start"]), int(span["duration"])
        self.end = self.start + self.latency
        self.wakeup_offset: int = span["common_offset"]
        self.stays: list[Stay] = []
        self.runs: list[Run] = []
        self.prio = 0
        self.waker: dict[str, Any] = {}
        if "waker_pid" in span:
            self.waker = {
                "task": span["waker_comm"] if span["waker_pid"] else IDLE,
                **{key: span[f"waker_{key}"] for key in ("pid", "cpu", "context")},
            }

    @property
    def switch_offset(self) -> int:
        """That of the switch-in."""
        moment, condition = (self.end, self.end), f"next_pid == {self.pid}"
        switches = self._trace.load(SWITCH, fields=[], time=moment, filter=condition)
        return int(switches["common_offset"][0]) if len(switches) else self.wakeup_offset

    def read(self, events: list[Any]) -> None:
        """Takes the events from the wakeup to the switch-in."""
        start = self.start
        for event in events:
            if event.name == SWITCH or event["pid"] != self.pid:
                continue
            if event.name == MIGRATION:
                self.stays.append(Stay(event["orig_cpu"], start, event.ts))
                start = event.ts
            elif event.ts == self.start:
                self.prio = event["prio"]
                self.waker = self.waker or {
                    "task": event.comm if event.common_pid else IDLE,
                    "pid": event.common_pid,
                    "cpu": event.cpu,
                    # raw() does not warn of missing flags; the spans have, if it matters.
                    "context": CONTEXTS[level_of(event.raw("common_flags")[0])],
                }
        # Without migrations, the CPU on which the task ran is the best guess for all the wait.
        self.stays.append(Stay(self.cpu, start, self.end))
        _read_switches(self.stays, (event for event in events if event.name == SWITCH))

    def describe(self, losses: list[Any]) -> dict[str, Any]:
        instead: Counter[Runner] = Counter()
        for run in self.runs:
            instead[run.runner] += run.end - run.start
        return {
            "task": self.task,
            "pid": self.pid,
            "prio": self.prio,
            "cpu": self.cpu,
            "latency_ns": self.latency,
            "woken_ns": self.start,
            "waker": self.waker,
            "ran_instead": [{**who._asdict(), "total_ns": n} for who, n in instead.most_common()],
            # A gap is known only at its end, which may come after the switch-in.
            "overlaps_loss": any(
                (loss.since or 0) < self.end and self.start < loss.ts for loss in losses
            ),
        }


def _read_switches(stays: list[Stay], switches: Iterable[Any]) -> None:
    """Stops as soon as all that ran during the stays is known."""
    later = sorted(stays, key=lambda stay: -stay.start)
    current: list[Stay] = []
    last_by_cpu = {}
    for switch in switches:
        last_by_cpu[switch.cpu] = switch
        while later and later[-1].start < switch.ts:
            current.append(later.pop())
        for stay in current:
            stay.read(switch)
        current = [stay for stay in current if stay.start < stay.end]
        if not current and not later:
            return
    for stay in [*current, *later]:
        stay.last_switch = last_by_cpu.get(stay.cpu, stay.last_switch)


def _read_waits(waits: list[Wait], events: Iterable[Any]) -> None:
    later = sorted(waits, key=lambda wait: -wait.start)
    current: dict[Wait, list[Any]] = {}
    for event in events:
        while later and later[-1].start <= event.ts:
            current[later.pop()] = []
        for wait in list(current):
            if event.ts <= wait.end:
                current[wait].append(event)
            else:
                wait.read(current.pop(wait))
    for wait, own in current.items():
        wait.read(own)


def explain_spans(trace: Any, event: str, spans: Iterable[dict[str, Any]]) -> list[Wait]:
    """The waits of `event`, with their runs. It reads only those parts of the trace."""
    whole = trace.unfiltered()
    waits = [Wait(span, whole) for span in spans]
    if not waits:
        return []
    wanted = [*events_counted_with(event), SWITCH, MIGRATION]
    names = [name for name in wanted if name in trace.formats]
    _read_waits(waits, whole.events(names, time=[(wait.start, wait.end) for wait in waits]))
    # What ran on a CPU that the task left shows in that CPU's next switch, or else in its last.
    stays = [stay for wait in waits for stay in wait.stays if stay.start < stay.end]
    for start in [min((stay.start for stay in stays), default=0), 0]:
        if stays:
            cpus = {stay.cpu for stay in stays}
            _read_switches(stays, whole.events(SWITCH, cpus=cpus, time=(start, None)))
        stays = [stay for stay in stays if stay.last_switch is None]
    for wait in waits:
        wait.runs = [run for stay in wait.stays for run in stay.finish()]
    return waits


def explain(trace: Any, wakeups: Wakeups, count: int) -> list[Wait]:
    """The longest waits, with their runs."""
    return explain_spans(trace, wakeups.event, wakeups.cases(count))
