"""The waits of woken tasks for a CPU, from span:thread."""

from __future__ import annotations

import heapq
import itertools
import math
import os
from collections.abc import Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Any

import kstrace
from kstrace.analysis.sorting import ExternalSort
from kstrace.analysis.spans import by_thread, latest

WAKING, WAKEUP = "sched:sched_waking", "sched:sched_wakeup"
NAME_BYTES = 15  # the kernel truncates a task's name to this
TASK = ["common_pid", "common_comm"]
CASE = [*TASK, "common_cpu", "common_offset", "start"]
WAKER = ["waker_pid", "waker_comm", "waker_cpu", "waker_context"]


def waits_after(*events: str) -> str:
    """The filter for the spans that last from such an event to a switch-in."""
    began = " || ".join(f'wakeup_event == "{event.partition(":")[2]}"' for event in events)
    return f'complete == 1 && state == "runnable" && ({began})'


def events_counted_with(event: str) -> list[str]:
    """If WAKING finds a task still on its CPU and it sleeps anyway, its wait begins at WAKEUP."""
    return [WAKING, WAKEUP] if event == WAKING else [event]


class TaskChoice:
    """What --task selects: names or pids, or all tasks if there are none."""

    def __init__(self, tasks: Sequence[str]) -> None:
        self.pids = {int(task) for task in tasks if task.isdecimal() and len(task) < 10}
        recorded = (os.fsencode(task)[:NAME_BYTES] for task in tasks)
        self.names = {*tasks, *(name.decode(errors="backslashreplace") for name in recorded)}

    def has(self, pid: int = 0, name: str = "") -> bool:
        return not self.names or pid in self.pids or name in self.names


def _spans(by: list[str], filter: str, **more: Any) -> kstrace.Aggregation:
    return kstrace.Aggregation("span:thread", by, filter=filter, clip=True, **more)


def _wakeups(event: str, by_task: bool, from_spans: bool) -> kstrace.Aggregation:
    if from_spans:
        name = event.partition(":")[2]
        began = f'wakeup_event == "{name}" && has_start == 1 && state == "runnable"'
        return _spans(TASK if by_task else [], began)
    woken = ["pid", "comm"] if by_task else []
    return kstrace.Aggregation(event, woken, filter="pid != 0", optional=True)


class WokenTasks:
    """The waits that WAKING or WAKEUP began. Fill its `aggregations`, and then call summarize().

    An unmatched entry is a wakeup without a wait, as of a task that was still running. An
    unmatched exit is the switch-in of a task whose wakeup is missing.
    `limit` is that of `tasks`, and `key` sorts them: max_ns or total_ns.
    """

    def __init__(
        self,
        tasks: Sequence[str] = (),
        worst: int = 0,
        *,
        trace: Any,
        limit: int | None = None,
        key: str = "max_ns",
    ) -> None:
        self.durations = kstrace.Durations()
        self.tasks: ExternalSort[dict[str, Any]] = ExternalSort(lambda row: -row[key], limit)
        self._is_by_total = key == "total_ns"
        self.worst: list[dict[str, Any]] = []  # with `duration` and the columns of CASE
        self.has_other_tasks = False
        self.absent = {task: TaskChoice([task]) for task in tasks}  # those without a wait
        self.unmatched_entries = self.unmatched_exits = 0
        self._choice, self._worst_count = TaskChoice(tasks), worst
        # WAKEUP may come in an interrupt that only passes the wakeup on. Its span knows the waker.
        self._waits = {
            event: _spans(TASK, waits_after(event), value="duration", worst=worst, keep=keep)
            for event, keep in [(WAKING, CASE), (WAKEUP, CASE + WAKER)]
        }
        # These filters would select a wakeup's event by its waker, and its span by the woken task.
        self._from_spans = any(map(trace.is_filtered_by, ["cpu", "pid", "tid", "comm", "filter"]))
        self._wakeups = {
            event: _wakeups(event, bool(tasks), self._from_spans) for event in self._waits
        }
        self._unwoken = _spans(
            [*(TASK if tasks else []), "state", "has_start"],
            'wakeup_event == "" && state != "running" && state != "preempted" && has_end == 1',
        )
        self.aggregations = [*self._waits.values(), *self._wakeups.values(), self._unwoken]

    def _count(self, events: kstrace.Aggregation) -> int:
        return sum(group.count for group in events if self._choice.has(*group.key))

    def _count_unwoken(self, has_gaps: bool) -> int:
        """The sleeps that a switch-in ended, and the waits whose wakeups a gap may hide."""
        count = 0
        for group in self._unwoken:
            *task, state, has_start = group.key
            is_missing = (has_gaps and not has_start) if state == "runnable" else has_start
            if is_missing and self._choice.has(*task):
                count += group.count
        return count

    def _chosen_waits(self, events: list[str]) -> Iterator[kstrace.Group]:
        """Also keeps the worst cases. This loop may run for a million tasks."""
        has_choice = bool(self._choice.names)
        mildest = -1 if self._worst_count else math.inf
        waits = (self._waits[event] for event in events)
        for group in heapq.merge(*waits, key=lambda group: int(group.key[0])):
            if has_choice and not self._choice.has(*group.key):
                self.has_other_tasks = True
                continue
            if self.absent:
                self.absent = {
                    task: choice
                    for task, choice in self.absent.items()
                    if not choice.has(*group.key)
                }
            if group.max > mildest:
                mildest = self._keep_worst(group)
            yield group

    def _keep_worst(self, group: kstrace.Group) -> int:
        """Returns the duration that a further case must exceed."""
        cases = heapq.merge(self.worst, group.worst, key=itemgetter("duration"), reverse=True)
        self.worst = list(itertools.islice(cases, self._worst_count))
        return int(self.worst[-1]["duration"]) if len(self.worst) == self._worst_count else -1

    def summarize(self, event: str, has_gaps: bool) -> int:
        """Returns the number of waits. It is 0 if `event` began none; then try the other.

        A task has the name that it had when it was last woken.
        """
        events = events_counted_with(event) if any(True for _ in self._waits[event]) else [event]
        add_to_whole, skips = self.durations.update, self.tasks.skips
        size_of = attrgetter("total" if self._is_by_total else "max")
        for groups in by_thread(self._chosen_waits(events)):
            if len(groups) == 1:
                durations, size = groups[0].durations, size_of(groups[0])
            else:
                durations = kstrace.Durations.merge(group.durations for group in groups)
                sizes = [size_of(group) for group in groups]
                size = sum(sizes) if self._is_by_total else max(sizes)
            add_to_whole(durations)
            if not skips(-size):
                pid, name = latest(groups).key
                self.tasks.add({"task": name, "pid": pid, **durations.summary()})
        count: int = self.durations.summary()["count"]
        # A wakeup has both events, but only one of them begins its span.
        wakeups = [self._count(self._wakeups[each]) for each in events]
        woken = sum(wakeups) if self._from_spans else max(wakeups)
        self.unmatched_entries = max(woken - count, 0)
        others = (waits for each, waits in self._waits.items() if each not in events)
        self.unmatched_exits = sum(map(self._count, others)) + self._count_unwoken(has_gaps)
        return count
