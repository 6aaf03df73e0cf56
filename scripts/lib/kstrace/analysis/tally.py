"""Statistics of spans by key, and the longest ones.

These are for keys and times that a handler computes. For fields, kstrace.Aggregation is faster.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import kstrace
from kstrace.analysis.durations import Durations
from kstrace.analysis.report import Row, largest_first
from kstrace.analysis.window import Window


class Tally:
    """A total has only the time inside --time. The other figures are of whole spans."""

    def __init__(self, *names: str) -> None:
        """`names` are the rows' keys for the parts of a key."""
        self._names = names
        self._durations: defaultdict[tuple[Hashable, ...], Durations] = defaultdict(Durations)
        self._outside: Counter[tuple[Hashable, ...]] = Counter()
        self._window: Window | None = None

    def __bool__(self) -> bool:
        return bool(self._durations)

    def add(self, key: tuple[Hashable, ...], start: int, duration: int) -> None:
        window = self._window = self._window or Window()
        outside = duration - window.overlap(start, start + duration)
        if outside == duration and not window.touches(start, start + duration):
            return
        self._durations[key].add(duration)
        if outside:
            self._outside[key] += outside

    def rows(self, key: str = "total_ns", *, groups: Iterable[kstrace.Group] = ()) -> list[Row]:
        """The largest first. They include `groups`, which have further spans by the same keys."""
        rows = ({**dict(zip(self._names, names)), **row} for names, row in self._summaries(groups))
        return largest_first(rows, key)

    def _summaries(
        self, groups: Iterable[kstrace.Group]
    ) -> Iterator[tuple[tuple[Hashable, ...], Row]]:
        left = dict(self._durations)
        for group in groups:
            durations = group.durations
            outside = durations.summary()["total_ns"] - group.total + self._outside[group.key]
            durations.update(left.pop(group.key, Durations()))
            yield group.key, _summary(durations, outside)
        for names, durations in left.items():
            yield names, _summary(durations, self._outside[names])

    def summary(self) -> Row:
        return _summary(Durations.merge(self._durations.values()), sum(self._outside.values()))

    def histogram(self) -> list[Row]:
        return Durations.merge(self._durations.values()).histogram()


def _summary(durations: Durations, outside: int) -> Row:
    summary = durations.summary()
    return {**summary, "total_ns": summary["total_ns"] - outside}


class Longest:
    """Keeps so many cases. Of equal ones, the earlier wins."""

    def __init__(self, count: int, *names: str) -> None:
        self._count, self._names = count, names
        self._heap: list[tuple[int, int, tuple[Any, ...]]] = []

    def add(self, start: int, duration: int, *values: Any) -> None:
        if len(self._heap) < self._count:
            heapq.heappush(self._heap, (duration, -start, values))
        elif self._heap and duration > self._heap[0][0]:
            heapq.heapreplace(self._heap, (duration, -start, values))

    def rows(self) -> list[Row]:
        return [
            {**dict(zip(self._names, values)), "start_ns": -start, "total_ns": duration}
            for duration, start, values in sorted(self._heap, reverse=True)
        ]
