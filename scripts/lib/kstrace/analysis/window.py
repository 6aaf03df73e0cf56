"""Clips spans to what --time selects."""

from __future__ import annotations

import kstrace


class Window:
    """Make it once the trace is open: in trace_begin or later. Without --time it clips nothing."""

    def __init__(self) -> None:
        self._windows = kstrace.current().time_windows

    def pieces(self, start: int, end: int) -> list[tuple[int, int]]:
        """The parts of a span that are inside the window."""
        first, last = self._windows[0]
        if first < start and end < last:
            return [(start, end)]
        return [
            (max(start, first), min(end, last))
            for first, last in self._windows
            if start < last and first < end
        ]

    def touches(self, start: int, end: int) -> bool:
        """Whether --time selects such a span."""
        return any(start <= last and first <= end for first, last in self._windows)

    def overlap(self, start: int, end: int) -> int:
        """Their total length."""
        first, last = self._windows[0]
        if first <= start and end <= last:
            return end - start
        return sum(until - since for since, until in self.pieces(start, end))
