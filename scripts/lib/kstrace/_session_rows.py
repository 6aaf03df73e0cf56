"""Finds the rows that events have in KernelShark's list.

KernelShark loads each file's top buffer as a stream and merges the streams by time, the lower
stream first in a tie, then the lower CPU. It puts a gap a little before the record that follows it.
"""

from __future__ import annotations

import operator
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import _kstrace
from _kstrace import EVENT_OVERFLOW, Event, UsageError

from ._column import numpy
from ._table import Table
from ._trace import Trace

Filters = dict[str, list[Any]]  # by the session's keys, such as "hide cpu filter"

NO_INSTANCES = "KernelShark 2.2 cannot restore an instance from a session"
_GAP_LEAD = 10
_INPUT_SHIFT = 56  # an offset holds the number of its file from this bit on
_STACKS = ("ftrace:kernel_stack", "ftrace:user_stack")
_SWITCH = "sched:sched_switch"


class Place(NamedTuple):
    ts: int
    stream: int
    cpu: int
    offset: int


def _identity(event: Event) -> tuple[Any, ...]:
    # Through the class, since a field may have one of these names.
    return event.pid, *(vars(Event)[name].__get__(event) for name in ("instance", "fields"))


def _is_top(table: Table) -> Any:
    return table.instance == "" if "instance" in table else numpy().ones(len(table), bool)


def reopen(path: str, like: Trace | None = None) -> Trace:
    """With the symbols and formats of `like`. Its filters do not change KernelShark's rows."""
    if like is not None:
        return Trace(like._core.open_alike(os.fsencode(path)), is_borrowed=True)
    return Trace(_kstrace.open((os.fsencode(path),), b"", b""), is_borrowed=True)


def _offsets_at(trace: Trace, ts: int, cpu: int) -> list[int]:
    """Without gaps and stack records, which a conversion may add or drop."""
    table = trace.load(time=(ts, ts))
    stacks = [id for name, id in trace._reader.types if name in _STACKS]
    is_event = ~numpy().isin(table.event, [EVENT_OVERFLOW, *stacks])
    return list(table.offset[is_event & (numpy().maximum(table.cpu, 0) == cpu)].tolist())


class Stream:
    """One file of the session. `trace` is `original`, in which the marks are, or its conversion."""

    def __init__(
        self, path: str, trace: Trace, original: Trace, number: int, marks: list[Event | int | None]
    ) -> None:
        self.path, self.number = path, number
        self.trace, self._original = trace, original
        self.cpus: set[int] = set()
        self.pids: set[int] = set()
        self.times: list[int] = []  # some, with the first and the last
        self.has_instances = False
        self.places: list[Place | None] = [None] * len(marks)
        offsets = [None if mark is None else self._offset_of(mark) for mark in marks]
        if trace is not original:
            offsets = [None if offset is None else self._converted(offset) for offset in offsets]
        for table in self.trace.batches():
            self._explore(table, offsets)

    def _offset_of(self, mark: Event | int) -> int | None:
        """The offset that the mark has in this file alone, if it is here."""
        if not isinstance(mark, Event):
            number, offset = divmod(operator.index(mark), 1 << _INPUT_SHIFT)
            return offset if number == self.number else None
        if mark.name not in self._original._reader.names:
            return None
        choice: dict[str, Any] = {"cpus": mark.cpu, "time": (mark.ts, mark.ts)}
        offsets = self._original.load(mark.name, fields=[], **choice).common_offset.tolist()
        for offset, event in zip(offsets, self._original.events(mark.name, **choice)):
            if _identity(event) == _identity(mark):
                return int(offset)
        return None

    def _converted(self, offset: int) -> int | None:
        """The offset that an event of the original has in the conversion."""
        for table in self._original.batches():
            for row in numpy().flatnonzero(
                (table.offset == offset) & (table.event != EVENT_OVERFLOW)
            ):
                place = int(table.ts[row]), max(int(table.cpu[row]), 0)
                pairs = zip(_offsets_at(self._original, *place), _offsets_at(self.trace, *place))
                return dict(pairs).get(offset)
        return None

    def _explore(self, table: Table, offsets: list[int | None]) -> None:
        np, is_top = numpy(), _is_top(table)
        self.has_instances |= not is_top.all()
        self.cpus.update(np.unique(table.cpu[is_top]).tolist())
        self.pids.update(np.unique(table.pid[is_top]).tolist())
        if is_top.any():
            self.times += [int(table.ts[is_top].min()), int(table.ts[is_top].max())]
        for mark, offset in enumerate(offsets):
            if offset is None:
                continue
            for row in np.flatnonzero(table.offset == offset):
                if not is_top[row]:
                    raise UsageError(f"{NO_INSTANCES}, and the event is in {table.instance[row]!r}")
                self.places[mark] = Place(
                    int(table.ts[row]), self.number, int(table.cpu[row]), offset
                )

    def count_rows(self, wanted: list[tuple[Place, Filters]]) -> Iterator[list[int]]:
        """For each batch and each place, the rows before it that pass its filters."""
        for table in self.trace.batches():
            is_top = _is_top(table)
            yield [
                int((is_top & self._is_before(table, place) & self._shows(table, filters)).sum())
                for place, filters in wanted
            ]

    def _is_before(self, table: Table, place: Place) -> Any:
        ts = table.ts - _GAP_LEAD * (table.event == EVENT_OVERFLOW)
        is_before = table.offset < place.offset
        for theirs, own in ((table.cpu, place.cpu), (self.number, place.stream), (ts, place.ts)):
            is_before = (theirs < own) | (theirs == own) & is_before
        return is_before

    def _shows(self, table: Table, filters: Filters) -> Any:
        is_shown = True
        for key, items in filters.items():
            action, subject, _ = key.split()
            if subject == "event":
                ids = [
                    id
                    for name, id in self.trace._reader.types
                    if name.replace(":", "/", 1) in items
                ]
                is_listed = numpy().isin(table.event, ids)
            else:
                column = table.cpu if subject == "cpu" else self._tasks(table)
                is_listed = numpy().isin(column, items)
            is_shown &= is_listed == (action == "show")
        return is_shown | (table.event == EVENT_OVERFLOW)

    def _tasks(self, table: Table) -> Any:
        """KernelShark's scheduler plugin gives a switch to the task that comes in."""
        pids = table.pid.copy()
        if any(own.name == "next_pid" for own in self.trace.formats.get(_SWITCH, ())):
            is_switch = table.event == self.trace.event_id(_SWITCH)
            pids[is_switch] = self.trace.read_field(table.offset[is_switch], "next_pid")
        return pids


def find_places(streams: list[Stream], marks: list[Event | int | None]) -> list[Place | None]:
    by_mark = zip(*(stream.places for stream in streams))
    places: list[Place | None] = [next(filter(None, found), None) for found in by_mark]
    for mark, place in zip(marks, places):
        if mark is not None and place is None:
            raise UsageError(f"{mark!r} is neither an event of this trace nor the offset of one")
    return places


def find_rows(
    streams: list[Stream], wanted: list[tuple[Place | None, Filters]]
) -> list[int | None]:
    """The number of each place among the rows that pass its filters."""
    placed = [(place, filters) for place, filters in wanted if place]
    counts = [part for stream in streams if placed for part in stream.count_rows(placed)]
    sums = (sum(parts) for parts in zip(*counts))
    return [next(sums) if place else None for place, _ in wanted]
