"""Divides a trace into slices of time that can be read apart."""

from __future__ import annotations

from dataclasses import dataclass

from ._query import ALL_TIME, Span
from .intervals import FOREVER, merged


@dataclass(frozen=True)
class Slice:
    span: Span
    next_start: int | None  # of the slice after it


def split(wanted: list[Span] | None, whole: tuple[int, int], count: int) -> list[Slice]:
    """Splits the wanted spans wherever one of `count` equal parts of the whole trace begins."""
    first, last = whole
    borders = sorted({first + (last - first) * n // count for n in range(1, count)} - {first})
    spans = []
    closed = ((a or 0, FOREVER if b is None else b) for a, b in wanted or [ALL_TIME])
    for start, end in merged(closed):
        starts = [start, *(time for time in borders if start < time <= end)]
        spans += list(zip(starts, [*(time - 1 for time in starts[1:]), end]))
    next_starts = [*(start for start, _ in spans[1:]), None]
    return [Slice(span, next_start) for span, next_start in zip(spans, next_starts)]
