"""Sums spans over time, in bounded memory, without knowing how long the trace is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

MAX_STEPS = 1000


class Series:
    """The steps' width is a power of ten, which grows so that at most 1000 cover all spans."""

    def __init__(self) -> None:
        self.width = 1
        self.start, self.end = 2**64, 0
        self._sums: defaultdict[Hashable, defaultdict[int, int]] = defaultdict(
            lambda: defaultdict(int)
        )

    def cover(self, start: int, end: int) -> None:
        if start < self.start:
            self.start = start
        if end > self.end:
            self.end = end
        while self.end - self.start > self.width * MAX_STEPS:
            self.width *= 10
            for key, narrow in self._sums.items():
                wide = self._sums[key] = defaultdict(int)
                for step, value in narrow.items():
                    wide[step // 10] += value

    def add(self, key: Hashable, start: int, end: int, weight: int = 1) -> None:
        """Each step gets the time that the span has in it, times `weight`."""
        if start < self.start or end > self.end:
            self.cover(start, end)
        sums, width = self._sums[key], self.width
        step = start // width
        while (until := (step + 1) * width) < end:
            sums[step] += (until - start) * weight
            start, step = until, step + 1
        sums[step] += (end - start) * weight

    def total(self, key: Hashable) -> int:
        return sum(self._sums[key].values())

    def _steps(self) -> range:
        return range(self.start // self.width, -(-self.end // self.width))

    def edges(self) -> list[int]:
        """Where the steps begin, and where the last ends. The first and the last may be short."""
        return [*(max(step * self.width, self.start) for step in self._steps()), self.end]

    def values(self, key: Hashable) -> list[int]:
        return [self._sums[key][step] for step in self._steps()]
