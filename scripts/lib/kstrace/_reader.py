"""What all passes over one trace share: its core, its types of events, and its warnings."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Iterator

import _kstrace
from _kstrace import DamageError, Event, TraceWarning, UsageError

from . import _query
from ._query import Names, Numbers, Query, Span, Time
from ._tuples import Loss


def warn(message: str) -> None:
    """Blames the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TraceWarning, level)


class Reader:
    """A trace that `is_borrowed` belongs to another, who closes it and reports its faults."""

    def __init__(self, core: _kstrace.Trace, allows_damage: bool, is_borrowed: bool) -> None:
        self.open_core: _kstrace.Trace | None = core
        self.is_borrowed = is_borrowed
        self.paths = [item["path"] for item in core.header()["inputs"]]
        self.scope: list[tuple[str, str]] = []  # conditions of every pass
        self.losses: list[Loss] | None = None  # until a pass has seen them all
        self._allows_damage = allows_damage
        self._known_types = core.types(0)
        self._known_names = [name for name, _ in self._known_types]
        self._time_span: tuple[int, int] | None = None
        self._reported: set[str] = set()

    @property
    def core(self) -> _kstrace.Trace:
        core = self.open_core
        if core is None:
            raise UsageError("the trace is closed")
        return core

    @property
    def types(self) -> list[tuple[str, int]]:
        known, core = self._known_types, self.open_core
        if core and (new := core.types(len(known))):
            self._known_types = known = known + new
        return known

    @property
    def names(self) -> list[str]:
        types, names = self.types, self._known_names
        if len(names) < len(types):
            self._known_names = names = [name for name, _ in types]
        return names

    @property
    def time_span(self) -> tuple[int, int]:
        if self._time_span is None:
            self._time_span = self.core.time_span()
        return self._time_span

    def query(
        self,
        event: Names | None,
        cpus: Numbers | None = None,
        pids: Numbers | None = None,
        time: Time | None = None,
        filter: str | None = None,
    ) -> Query:
        return Query(self.core, event, cpus, pids, self.spans(time), filter, self.scope)

    def spans(self, time: Time | None) -> list[Span] | None:
        if isinstance(time, str):
            _query.check_time(time)
            return list(_kstrace.percent_spans(time, self.time_span))
        return None if time is None else _query.spans(time)

    def match_one(self, pattern: str) -> int:
        types = self.core.match(pattern)
        names = sorted({self.names[index] for index in types})
        if len(names) > 1:
            raise UsageError(
                f"{pattern!r} matches {len(names)} events, such as {names[0]} and {names[1]}; "
                f"name one, or get a table for each with load([{pattern!r}])"
            )
        return types[0]

    def iterate(
        self, query: Query, reading: _kstrace.Pass, shows_gaps: bool = False
    ) -> Iterator[Event]:
        with contextlib.closing(reading):
            yield from reading
            self.finish(query, reading, shows_gaps)

    def finish(self, query: Query, reading: _kstrace.Pass, shows_gaps: bool) -> None:
        if query.sees_all_gaps:
            self.losses = [Loss(*loss) for loss in reading.losses()]
        self.report(None if shows_gaps else reading.describe_losses())
        self._warn_of_seconds(query.spans or [])

    def report(self, lost: str | None = None) -> None:
        """Tells what is wrong with the trace, each thing once."""
        if self.is_borrowed:
            return
        damage, messages = self.core.damage(), self.core.warnings()
        if damage and not self._allows_damage:
            raise DamageError(f"{'; '.join(damage)} (allow_damage=True reads the intact events)")
        messages += [f"damaged trace: {note}" for note in damage]
        if lost:
            messages.append(f"{self.paths[0]}: the recording lost {lost}; see trace.losses")
        for message in messages:
            if message not in self._reported:
                warn(message)
                self._reported.add(message)

    def _warn_of_seconds(self, spans: list[Span]) -> None:
        """Only small numbers are suspect, because the trace's own times can take a pass."""
        small = [bound for span in spans for bound in span if bound and bound < 1 << 32]
        if not small or not self.core.header()["clock_is_time"]:
            return
        try:
            first, last = self.time_span
        except UsageError:  # a pipe
            return
        seconds = range(first // 10**9, min(last // 10**9 + 2, first))
        is_too_early = all(end is not None and end < first for _, end in spans)
        if is_too_early or any(bound in seconds for bound in small):
            warn(
                "time= is in nanoseconds, like `ts`, not in seconds; "
                f"the trace's events are between {first} and {last}"
            )
