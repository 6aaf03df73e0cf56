"""Reads a trace into tables."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Iterator

import _kstrace
from _kstrace import UsageError

from . import _query
from ._column import import_numpy_early
from ._labels import EventLabels, Labels
from ._query import Names, Query
from ._reader import Reader
from ._table import Table


def _shape(
    event: Names | None, tables: list[Table], layouts: dict[str, object]
) -> Table | dict[str, Table]:
    """One table or a dict, as `event` asks. `layouts` has the columns of earlier batches."""
    by_name: dict[str, Table] = {}
    for table in tables:
        name = table._event or ""
        layout = [(column.name, column.type_name) for column in table._columns.values()]
        if table and layouts.setdefault(name, layout) != layout:
            raise UsageError(
                f"the files of this trace give {name} different fields; "
                "choose with fields= those that they share, or open the files one by one"
            )
        if not by_name.get(name):
            by_name[name] = table
    if event is None or isinstance(event, str):
        return by_name.popitem()[1]
    return by_name


class Loader:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._event_labels: dict[int, EventLabels | None] = {}

    def load(self, query: Query, event: Names | None, fields: Names) -> Table | dict[str, Table]:
        (tables,) = self.read(query, self.start(query, event, fields), sys.maxsize, event is None)
        return _shape(event, tables, {})

    def batches(
        self, query: Query, event: Names | None, fields: Names, rows: int
    ) -> Iterator[Table | dict[str, Table]]:
        pieces = self.read(query, self.start(query, event, fields), rows, event is None)
        layouts: dict[str, object] = {}
        return (_shape(event, tables, layouts) for tables in pieces if any(tables))

    def head(self, query: Query, event: str | None, fields: Names, rows: int) -> Table:
        with contextlib.closing(self.start(query, event, fields)) as reading:
            pieces = self.read(query, reading, max(rows, 1), event is None)
            table = _shape(event, next(pieces), {})
            self.reader.report(None if event is None else reading.describe_losses())
        assert isinstance(table, Table)
        return table if rows else table[:0]

    def start(self, query: Query, event: Names | None, fields: Names) -> _kstrace.Pass:
        names = _query.names(fields)
        if query.is_unchecked:
            query.start_again = functools.partial(self.start, query, event, names)
        else:
            if isinstance(event, str):
                self.reader.match_one(event)
            query.check_fields(names, self.reader.names)
        named = query.named(self.reader.names)
        return self.reader.core.tables(query.conditions, named, tuple(names), event is not None)

    def table(self, index: int | None, common_count: int, memory: list[_kstrace.Column]) -> Table:
        if index is None:
            return Table(None, common_count, memory)
        core = self.reader.open_core
        # Another input of a trace that grows may bring this event later, with labels of its own.
        may_change = core and core.grows() and len(self.reader.paths) > 1
        if core and (may_change or index not in self._event_labels):
            found = EventLabels(core, index)
            self._event_labels[index] = found if found.column_names else None
        event = self._event_labels.get(index)
        names = [item.describe()[0] for item in memory] if event else []
        labels = Labels(event, self.reader, names) if event else None
        return Table(self.reader.names[index], common_count, memory, labels)

    def read(
        self, query: Query, reading: _kstrace.Pass, rows: int, shows_gaps: bool
    ) -> Iterator[list[Table]]:
        with contextlib.closing(reading):
            # Importing NumPy takes as long as loading a million events.
            if rows == sys.maxsize and "numpy" not in sys.modules:
                reading.load_during(import_numpy_early)
            while True:
                tables = [self.table(*parts) for parts in reading.read(rows)]
                if sum(map(len, tables)) < rows:
                    break
                yield tables
                del tables
            if start_again := query.start_again:
                # This makes the checks, and the empty tables of events that had no rows.
                query.match()
                query.start_again = None
                tables += [self.table(*parts) for parts in start_again().read(0)]
            self.reader.finish(query, reading, shows_gaps)
        yield tables
