"""Intervals of time, as (start, end)."""

from __future__ import annotations

from collections.abc import Iterable

FOREVER = 2**64 - 1  # an open end


def merged(intervals: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The same time, in order and without overlaps."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return joined
