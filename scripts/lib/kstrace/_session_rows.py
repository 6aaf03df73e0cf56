"""Finds the rows that events have in KernelShark's list.

KernelShark loads each buffer as a stream and merges the streams by time, the lower stream first in
a tie, then the lower CPU. It puts a gap a little before the record that follows it.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import _kstrace
from _kstrace import EVENT_OVERFLOW, Event, UsageError

from ._column import numpy
from ._table import Table
from ._trace import Trace

_GAP_LEAD = 10
_INPUT_SHIFT = 56  # an offset holds the number of its file from this bit on


@dataclass
class Stream:
    path: str
    instance: str
    cpus: set[int] = field(default_factory=set)
    pids: set[int] = field(default_factory=set)


class _Place(NamedTuple):
    ts: int
    stream: int
    cpu: int
    offset: int


class _File:
    """One file, read anew: the filters of the trace in hand do not change KernelShark's rows."""

    def __init__(self, path: str, index: int, first_stream: int) -> None:
        # Damage has been reported for the trace in hand, as `is_current` assumes.
        core = _kstrace.open((path.encode(errors="surrogateescape"),), b"", b"")
        self.trace = Trace(core, is_current=True)
        self.index = index
        self.first_stream = first_stream
        self.streams = [Stream(path, name) for name in self.trace.info["instances"]]

    def batches(self) -> Iterator[tuple[Table, Any]]:
        """Each table, with the number of each row's stream."""
        np = numpy()
        numbers = {stream.instance: place for place, stream in enumerate(self.streams)}
        for table in self.trace.batches(fields="common_instance"):
            codes, names = table.codes("instance")
            yield table, np.array([numbers[name] for name in names])[codes] + self.first_stream

    def offset_of(self, mark: Event | int) -> int | None:
        """The offset that the mark has in this file alone, if it is here."""
        if not isinstance(mark, Event):
            index, offset = divmod(operator.index(mark), 1 << _INPUT_SHIFT)
            return offset if index == self.index else None
        if mark.name not in self.trace._names:
            return None
        choice: dict[str, Any] = {"cpus": mark.cpu, "time": (mark.ts, mark.ts)}
        offsets = self.trace.load(mark.name, fields=[], **choice).common_offset.tolist()
        for offset, event in zip(offsets, self.trace.events(mark.name, **choice)):
            if _identity(event) == _identity(mark):
                return int(offset)
        return None


def _identity(event: Event) -> tuple[Any, ...]:
    # Through the class, since a field may have one of these names.
    return event.pid, *(vars(Event)[name].__get__(event) for name in ("instance", "fields"))


def _explore(file: _File, marks: list[Event | int | None], places: dict[int, _Place]) -> list[int]:
    """Notes the streams' CPUs and tasks and the marks' places. Gives some times, with both ends."""
    np = numpy()
    offsets = {n: file.offset_of(mark) for n, mark in enumerate(marks) if mark is not None}
    times = []
    for table, streams in file.batches():
        times += [int(table.ts.min()), int(table.ts.max())]
        for number, stream in enumerate(file.streams, file.first_stream):
            stream.cpus.update(np.unique(table.cpu[streams == number]).tolist())
            stream.pids.update(np.unique(table.pid[streams == number]).tolist())
        for mark, offset in offsets.items():
            for row in () if offset is None else np.flatnonzero(table.offset == offset):
                place = table.ts[row], streams[row], table.cpu[row], offset
                places.setdefault(mark, _Place(*map(int, place)))
    return times


def _rows_before(table: Table, streams: Any, place: _Place) -> int:
    ts = table.ts - _GAP_LEAD * (table.event == EVENT_OVERFLOW)
    is_before = table.offset < place.offset
    for column, own in ((table.cpu, place.cpu), (streams, place.stream), (ts, place.ts)):
        is_before = (column < own) | (column == own) & is_before
    return int(is_before.sum())


def survey(
    paths: list[str], marks: list[Event | int | None]
) -> tuple[list[Stream], tuple[int, int], list[int | None]]:
    """The streams that have events, the span of time, and each mark's row."""
    files: list[_File] = []
    for index, path in enumerate(paths):
        files.append(_File(path, index, sum(len(file.streams) for file in files)))
    places: dict[int, _Place] = {}
    times = [time for file in files for time in _explore(file, marks, places)]
    if not times:
        raise UsageError("KernelShark cannot show a trace without events")
    for number, mark in enumerate(marks):
        if mark is not None and number not in places:
            raise UsageError(f"{mark!r} is neither an event of this trace nor the offset of one")
    rows = dict.fromkeys(places, 0)
    for file in files if places else ():
        for table, streams in file.batches():
            for number, place in places.items():
                rows[number] += _rows_before(table, streams, place)
    used = [stream for file in files for stream in file.streams if stream.cpus]
    return used, (min(times), max(times)), [rows.get(number) for number in range(len(marks))]
