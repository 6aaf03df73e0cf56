"""Groups events in C, without a Python call for each."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Literal

import _kstrace
from _kstrace import Group, UsageError

from ._durations import Durations
from ._query import ALL_TIME, Names, names


class Aggregation:
    """Statistics of one column of an event or a span, for each combination of the columns `by`.

    Trace.aggregate() or Trace.attach() fills it. Iterating gives its Groups, sorted by key.
    """

    def __init__(
        self,
        event: str,
        by: Names = (),
        value: str | None = None,
        *,
        filter: str | None = None,
        sums: Names = (),
        worst: int = 0,
        keep: Names = (),
        percentiles: bool = True,
        clip: bool | Literal["duration"] = False,
        optional: bool = False,
    ) -> None:
        if not isinstance(event, str):
            raise UsageError(f"an aggregation takes one event's name or pattern, not {event!r}")
        self._event, self._filter = event, filter
        self._by, self._sums = names(by), names(sums)
        self._value = [] if value is None else names([value])
        self._worst = min(operator.index(worst), 2**31 - 1)
        if worst < 0 or (worst and value is None):
            raise UsageError("`worst` is a number of events, and needs a value to rank them by")
        self._keep = list(dict.fromkeys([*self._value, *names(keep)])) if worst else []
        if clip not in (False, True, "duration"):
            raise UsageError(f'`clip` is True, False or "duration", not {clip!r}')
        self._has_percentiles = percentiles and value is not None
        self._clips, self._is_optional = clip, optional
        self._core: _kstrace.Aggregator | None = None

    def _start(
        self, trace: _kstrace.Trace, windows: Sequence[tuple[int, int]]
    ) -> _kstrace.Aggregator:
        if self._core:
            raise UsageError("an aggregation is filled only once; make a new one")
        if not trace.grows():
            self._check_event(trace)
        self._core = _kstrace.Aggregator(
            trace,
            self._event,
            self._is_optional,
            self._filter,
            (*self._by, *self._value, *self._sums, *self._keep),
            len(self._by),
            bool(self._value),
            len(self._sums),
            self._has_percentiles,
            self._worst,
            tuple(windows) if self._clips and list(windows) != [ALL_TIME] else (),
            self._clips != "duration",
            Durations,
        )
        return self._core

    def _check_event(self, trace: _kstrace.Trace) -> None:
        if not self._is_optional:
            trace.match(self._event)

    def __iter__(self) -> Iterator[Group]:
        if not self._core:
            raise UsageError("give the aggregation to trace.aggregate() or trace.attach() first")
        return self._core.groups()

    def clear(self) -> None:
        """Forgets all groups, as a live script does after each interval."""
        if self._core:
            self._core.clear()
