"""The arguments of load(), batches() and events(), checked and put in the core's terms."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Optional, Union, cast

import _kstrace
from _kstrace import UsageError

from .intervals import FOREVER, merged

Names = Union[str, Iterable[str]]
Numbers = Union[int, Iterable[int]]
Span = tuple[Optional[int], Optional[int]]
Time = Union[Span, list[Span], str]  # or in percent: "10%-20%"

ALL_TIME = (0, FOREVER)
_NO_SUCH_NUMBER = 1 << 32

_OF_COUNTERS = ("ip", "addr", "period")


def names(given: Names) -> list[str]:
    is_many = isinstance(given, Iterable) and not isinstance(given, (str, bytes))
    listed: list[object] = list(given) if is_many else [given]
    if others := [item for item in listed if not isinstance(item, str)]:
        raise UsageError(f"an event or field name must be a str, not {others[0]!r}")
    return [str(item) for item in listed]


def numbers(given: Numbers) -> list[int]:
    try:
        return [operator.index(n) for n in (given if isinstance(given, Iterable) else [given])]
    except TypeError:
        raise UsageError(
            f"CPUs and pids must be an integer or a list of integers, not {given!r}"
        ) from None


def _nanoseconds(time: int | float) -> int:
    if isinstance(time, float):
        if not time.is_integer():
            raise UsageError(f"a time must be in whole nanoseconds, like `ts`, not {time!r}")
        if time > 2**sys.float_info.mant_dig:
            raise UsageError(f"{time!r} is too large a time for a float to be exact; use an int")
        time = int(time)
    try:
        return max(0, operator.index(time))
    except TypeError:
        raise UsageError(f"a time must be an int of nanoseconds, like `ts`, not {time!r}") from None


def bounds(span: Span) -> Span:
    """The start and the end, neither of them below 0."""
    try:
        start, end = span
    except (TypeError, ValueError):
        raise UsageError(f"a time range must be (start, end), not {span!r}") from None
    return (
        None if start is None else _nanoseconds(start),
        None if end is None else _nanoseconds(end),
    )


def spans(time: Span | list[Span]) -> list[Span]:
    if isinstance(time, list) and time and all(isinstance(span, (tuple, list)) for span in time):
        return [bounds(span) for span in time]
    return [bounds(cast(Span, time))]


def check_time(time: Time) -> None:
    """Refuses a malformed `time=` before any work is done."""
    if isinstance(time, str) and "%" in time:
        _kstrace.percent_spans(time, (0, 0))
    elif isinstance(time, str):
        raise UsageError(f'a span of time is (start, end) or "10%-20%", not {time!r}')
    else:
        spans(time)


def intersection(windows: list[tuple[int, int]], spans: list[Span] | None) -> list[tuple[int, int]]:
    """The parts of the windows that any of the spans covers, in order and without overlaps."""
    parts = (
        (max(first, start or 0), last if end is None else min(last, end))
        for first, last in windows
        for start, end in spans or [(None, None)]
    )
    return merged(part for part in parts if part[0] <= part[1]) or [(0, 0)]


def time_windows(given: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Those of --time, in order and without overlaps; all of time if there are none."""
    return merged(given) or [ALL_TIME]


def _number_list(given: Numbers) -> str:
    # The core compares 32 bits without a sign.
    known = [number % (1 << 32) for number in numbers(given) if -(1 << 31) <= number < 1 << 31]
    return ",".join(map(str, known or [_NO_SUCH_NUMBER]))


def _span(time: Span) -> str:
    start, end = ("" if bound is None else bound for bound in bounds(time))
    return f"{start},{end}"


class Query:
    def __init__(
        self,
        core: _kstrace.Trace,
        events: Names | None,
        cpus: Numbers | None = None,
        pids: Numbers | None = None,
        spans: list[Span] | None = None,
        filter: str | None = None,
        scope: Sequence[tuple[str, str]] = (),
    ) -> None:
        patterns = [] if events is None else names(events)
        if events is not None and not patterns:
            raise UsageError("the list of events is empty")
        self.core = core
        self.patterns = patterns
        self.spans = spans
        # A trace that finds its types while it is read can only be checked after the pass.
        self.is_unchecked = bool(patterns) and core.grows()
        self.start_again: Callable[[], _kstrace.Pass] | None = None
        self.matches: list[list[int]] = []
        if not self.is_unchecked:
            self.match()
        self.sees_all_gaps = cpus is None and spans is None
        conditions = [
            *scope,
            *(("event", pattern) for pattern in patterns),
            ("cpu", None if cpus is None else _number_list(cpus)),
            ("common_pid", None if pids is None else _number_list(pids)),
            *(("timestamp", _span(span)) for span in spans or ()),
            ("filter", filter),
        ]
        self.conditions = tuple((name, text) for name, text in conditions if text is not None)

    def match(self) -> None:
        self.matches = [self.core.match(pattern) for pattern in self.patterns]
        self.is_unchecked = False

    def named(self, type_names: list[str]) -> tuple[int, ...]:
        """The types that a pattern singles out, as opposed to those that it takes among others."""
        singles = (m for m in self.matches if len({type_names[index] for index in m}) == 1)
        return tuple(index for match in singles for index in match)

    def check_fields(self, fields: list[str], type_names: list[str]) -> None:
        types = [index for match in self.matches for index in match]
        for field in fields:
            if not types and not self.core.has_column(None, field):
                raise UsageError(f"name an event to load its field {field!r}")
            if types and not any(self.core.has_column(index, field) for index in types):
                if len({type_names[index] for index in types}) > 1:
                    raise UsageError(f"none of these events has a field {field!r}")
                own = [each.name for each in self.core.fields(types[0])]
                own = own or [name for name in _OF_COUNTERS if self.core.has_column(types[0], name)]
                known = ", ".join(own) or "only the common ones"
                raise UsageError(f"{type_names[types[0]]} has no field {field!r}; it has {known}")
