"""The critical path: at each moment, the thread or interrupt that a thread was waiting for."""

from __future__ import annotations

import bisect
import functools
import math
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from kstrace.analysis.sorting import ExternalSort
from kstrace.analysis.spans import CPU_WAITS
from kstrace.analysis.timeline import ThreadSpan, Timeline

if TYPE_CHECKING:
    from kstrace import Trace

SWITCH = "sched:sched_switch"
UNKNOWN_TASK = "<unknown>"
IDLE, UNKNOWN = ("<idle>", 0, 120), (UNKNOWN_TASK, None, None)  # a task, pid and priority


class Segment(NamedTuple):
    """A stretch of the path. Documentation/analyses.md describes the fields."""

    task: str
    pid: int
    state: str
    start_ns: int
    total_ns: int
    waiters: tuple[tuple[str, int], ...] = ()
    complete: bool = False
    cpu: int | None = None
    blocked_in: str | None = None
    waker_pid: int | None = None
    waker_context: str | None = None
    interrupt: str | None = None
    device: str | None = None
    ran_instead: list[dict[str, Any]] | None = None
    last_state: str | None = None
    is_guess: bool = False


class _Descent(NamedTuple):
    """The path stays with this thread, or with those that it waits for, back to `since`."""

    pid: int
    since: int
    waiters: tuple[tuple[str, int], ...] = ()
    sleep: ThreadSpan | None = None  # that of the last waiter


def _segment(span: ThreadSpan, start: int, end: int, waiters: Any) -> Segment:
    state = "unknown" if span.is_lost_track_of else span.state
    return Segment(
        *(span.task, span.pid, state, start, end - start, waiters, span.complete),
        cpu=span.cpu if span.cpu >= 0 else None,
        blocked_in=span.blocked_in or None,
        waker_pid=span.waker_pid if span.waker_context == "task" else None,
        waker_context=span.waker_context or None,
        interrupt=span.interrupt,
        device=span.device,
        last_state=span.state if span.is_lost_track_of else None,
        is_guess=span.is_guess,
    )


class _Walk:
    def __init__(self, trace: Trace, pid: int, start: int, end: int, horizon: int) -> None:
        self._trace = trace
        self._timeline = Timeline(trace, start, horizon)
        self._descents = [_Descent(pid, start)]
        self._start, self._now = start, end

    def descend(self) -> ThreadSpan | None:
        """The span of the thread that the path is on just before now, if that is known."""
        self._timeline.rewind(self._now)
        while self._descents[-1].since >= self._now:
            self._descents.pop()
        while True:
            last = self._descents[-1]
            span = self._timeline.threads.get(last.pid)
            if not span or span.start >= self._now:
                return None
            if span.state in CPU_WAITS or not self._can_follow_waker(span):
                return span
            waiters = (*last.waiters, (span.task, span.pid))
            since = max(span.start, last.since)
            self._descents.append(_Descent(span.waker_pid, since, waiters, span))

    def _can_follow_waker(self, span: ThreadSpan) -> bool:
        """Missing events can make threads seem to wait for each other."""
        is_circle = any(descent.pid == span.waker_pid for descent in self._descents)
        return span.waker_context == "task" and span.waker_pid > 0 and not is_circle

    def segments(self) -> Iterator[Segment]:
        """The latest first."""
        while self._now > self._start:
            span = self.descend()
            segment = self._cross(span) if span else self._cross_hole()
            self._now = segment.start_ns
            yield segment

    def _cross(self, span: ThreadSpan) -> Segment:
        last = self._descents[-1]
        segment = _segment(span, max(span.start, last.since), self._now, last.waiters)
        if span.is_first and self._can_follow_waker(span):
            self._descents[-1] = last._replace(pid=span.waker_pid)
        if segment.state not in CPU_WAITS:
            return segment
        return segment._replace(ran_instead=self._ran_instead(span, segment.start_ns))

    def _cross_hole(self) -> Segment:
        """The trace does not show this thread here, so the time stays with its waiter."""
        timeline, last = self._timeline, self._descents[-1]
        later = timeline.threads.get(last.pid)
        start = self._now
        while start > last.since and timeline.threads.get(last.pid) is later:
            start = max(timeline.previous_change, last.since)
            timeline.rewind(start)
        if last.sleep:
            return _segment(last.sleep, start, self._now, last.waiters[:-1])
        known = later or timeline.threads.get(last.pid)
        task = known.task if known else UNKNOWN_TASK
        return Segment(task, last.pid, "unknown", start, self._now - start)

    def _ran_instead(self, wait: ThreadSpan, since: int) -> list[dict[str, Any]]:
        timeline, end = self._timeline, self._now
        times: Counter[tuple[Any, ...]] = Counter()
        while end > since:
            timeline.rewind(end)
            start, cpu = max(timeline.previous_change, since), timeline.queued_on[wait.pid]
            if (run := timeline.running.get(cpu)) and run.start < end:
                who = UNKNOWN if run.is_lost_track_of else (run.task, run.pid, run.prio)
                times[(*who, cpu)] += end - max(run.start, start)
                end = max(run.start, start)
            if end > start:
                nobody = IDLE if self._was_idle(cpu, start, end, wait) else UNKNOWN
                times[(*nobody, cpu)] += end - start
            end = start
        keys = "task", "pid", "prio", "cpu", "total_ns"
        return [dict(zip(keys, (*who, total))) for who, total in times.most_common()]

    def _was_idle(self, cpu: int, start: int, end: int, wait: ThreadSpan) -> bool:
        """For a time without a run. A gap makes a wait incomplete only if it is known by then."""
        if not wait.complete or not self._shows_idle_tasks:
            return False
        if cpu == wait.cpu:
            return True
        gaps = self._gaps.get(cpu, [])
        index = bisect.bisect(gaps, (start, math.inf))
        return index == len(gaps) or gaps[index][1] >= end

    @functools.cached_property
    def _gaps(self) -> dict[int, list[tuple[int, int]]]:
        """By CPU, the end and start of each."""
        gaps: dict[int, list[tuple[int, int]]] = {}
        for loss in self._trace.losses:
            gaps.setdefault(loss.cpu, []).append((loss.ts, loss.since or 0))
        return gaps

    @functools.cached_property
    def _shows_idle_tasks(self) -> bool:
        """In a per-task recording, a CPU that seems idle may be running anything."""
        if SWITCH not in self._trace.formats:
            return False
        return next(self._trace.events(SWITCH, filter="prev_pid == 0"), None) is not None


def critical_path(trace: Trace, pid: int, start: int, end: int) -> ExternalSort[Segment]:
    """The segments of a thread's path, in order. They cover the interval without gaps.

    The command line's filters are ignored. The result can be iterated any number of times.
    """
    segments: ExternalSort[Segment] = ExternalSort(attrgetter("start_ns"))
    if start >= end:
        return segments
    trace = trace.unfiltered()
    walk = _Walk(trace, pid, start, end, end)
    last = walk.descend()
    # The interrupt or the migrations that explain the last wait may come after the interval.
    if last and last.end > end and (last.waker_context or last.state in CPU_WAITS):
        walk = _Walk(trace, pid, start, end, last.end)
    for segment in walk.segments():
        segments.add(segment)
    return segments
