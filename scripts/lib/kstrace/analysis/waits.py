"""Explains a wakeup: who woke the task, and what ran while it waited."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kstrace.analysis.calls import CONTEXTS, level_of
from kstrace.analysis.wakeups import SWITCH, Array, Wakeups

IDLE = "<idle>"
MIGRATION = "sched:sched_migrate_task"
WAKEUP_FIELDS = ["prio", "common_comm", "common_flags"]
SWITCH_FIELDS = [f"{side}_{name}" for side in ("prev", "next") for name in ("comm", "pid", "prio")]


class Runner(NamedTuple):
    task: str
    pid: int | None
    prio: int | None
    cpu: int


class Run(NamedTuple):
    runner: Runner
    start: int
    end: int


@dataclass
class Stay:
    """The part of a wait that was spent on one CPU's queue. `start` moves on as runs are found."""

    cpu: int
    start: int
    end: int
    current: Runner | None = None  # as of the last switch that was read
    runs: list[Run] = field(default_factory=list)

    def _runner(self, switches: Any, row: int, side: str) -> Runner:
        pid, prio = (int(switches[f"{side}_{name}"][row]) for name in ("pid", "prio"))
        return Runner(switches[f"{side}_comm"][row] if pid else IDLE, pid, prio, self.cpu)

    def _add_run(self, runner: Runner, until: int) -> None:
        end = min(until, self.end)
        if self.start < end:
            self.runs.append(Run(runner, self.start, end))
            self.start = end

    def read(self, switches: Any) -> None:
        ts = switches["common_ts"]
        rows = np.flatnonzero(switches["common_cpu"] == self.cpu)
        for row in rows[ts[rows] > self.start]:
            self._add_run(self._runner(switches, row, "prev"), int(ts[row]))
            if self.start == self.end:
                return
        if len(rows):
            self.current = self._runner(switches, rows[-1], "next")

    def finish(self) -> list[Run]:
        self._add_run(self.current or Runner("<unknown>", None, None, self.cpu), self.end)
        return self.runs


class Wait:
    def __init__(self, wakeups: Wakeups, row: Array, migrations: Any) -> None:
        self.task = wakeups.names[row["name"]]
        self.pid, self.cpu = int(row["pid"]), int(row["cpu"])
        self.start, self.latency = int(row["ts"]), int(row["latency"])
        self.end = self.start + self.latency
        self.wakeup_offset, self.switch_offset = (
            int(row["wakeup_offset"]),
            int(row["switch_offset"]),
        )
        self.stays = self._stays(migrations)
        self.runs: list[Run] = []
        self.prio = 0
        self.waker: dict[str, Any] = {}

    def _stays(self, migrations: Any) -> list[Stay]:
        """Without migrations, the CPU on which the task ran is the best guess for all the wait."""
        stays, start = [], self.start
        if migrations is not None:
            ts = migrations["common_ts"]
            is_own = (migrations["pid"] == self.pid) & (self.start <= ts) & (ts <= self.end)
            for row in np.flatnonzero(is_own):
                stays.append(Stay(int(migrations["orig_cpu"][row]), start, int(ts[row])))
                start = int(ts[row])
        return [*stays, Stay(self.cpu, start, self.end)]

    def read(self, wakeups: Any, switches: Any) -> bool:
        """Takes what concerns this wait from a batch. True once all is known."""
        for row in np.flatnonzero(wakeups["common_offset"] == self.wakeup_offset):
            pid = int(wakeups["common_pid"][row])
            self.prio = int(wakeups["prio"][row])
            self.waker = {
                "task": wakeups["common_comm"][row] if pid else IDLE,
                "pid": pid,
                "cpu": int(wakeups["common_cpu"][row]),
                "context": CONTEXTS[level_of(int(wakeups["common_flags"][row]))],
            }
        for stay in self.stays:
            if stay.start < stay.end:
                stay.read(switches)
        return bool(self.waker) and all(stay.start == stay.end for stay in self.stays)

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


def explain(trace: Any, wakeups: Wakeups, count: int) -> list[Wait]:
    """The longest waits, with their runs."""
    migrations = None
    if MIGRATION in trace.formats:
        migrations = trace.load(MIGRATION, fields=["pid", "orig_cpu"])
    waits = [Wait(wakeups, row, migrations) for row in wakeups.worst(count)]
    unfinished = waits
    for batch in trace.batches([wakeups.event, SWITCH], fields=WAKEUP_FIELDS + SWITCH_FIELDS):
        tables = batch[wakeups.event], batch[SWITCH]
        if not (unfinished := [wait for wait in unfinished if not wait.read(*tables)]):
            break
    for wait in waits:
        wait.runs = [run for stay in wait.stays for run in stay.finish()]
    return waits
