"""read_field(): fields by the offsets of their events."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterable
from typing import Any

import _kstrace
from _kstrace import UsageError

from ._column import Column, numpy, objects
from ._loader import Loader
from ._query import Query
from ._table import COMMON, Table

_KEPT_FIELDS = 8
_LAST_OFFSET = (1 << 63) - 1
# Any table can have these columns, but they are not fields of its event.
_ADDED_COLUMNS = {
    *COMMON,
    *(f"common_{name}" for name in (*COMMON, "comm", "callchain") if name != "pid"),
}


class _Part:
    """One table's values of the field, which it finds by offset."""

    def __init__(self, table: Table, field: str) -> None:
        self.column = table._column(field)
        offsets = list(table._columns.values())[COMMON.index("offset")].values
        self.rows = numpy().argsort(offsets, kind="stable")
        self.offsets = offsets[self.rows]

    def find(self, offsets: Any) -> tuple[Any, Any]:
        """Which of the offsets it has, and their rows."""
        places = self.offsets.searchsorted(offsets).clip(max=len(self.offsets) - 1)
        is_here = self.offsets[places] == offsets
        return is_here, self.rows[places[is_here]]


def _has_field(core: _kstrace.Trace, index: int, name: str) -> bool:
    if name in _ADDED_COLUMNS:
        return any(field.name == name for field in core.fields(index))
    return core.has_column(index, name)


def _parts(tables: Iterable[Table], field: str) -> list[_Part]:
    return [_Part(table, field) for table in tables if len(table)]


def _gather(count: int, found: list[tuple[Column, Any, Any]]) -> Any:
    """One array from several events' columns; of objects if no integer type holds them all."""
    np = numpy()
    pieces = [(is_here, column.array[rows]) for column, is_here, rows in found]
    shapes = {values.shape[1:] for _, values in pieces}
    dtype = np.result_type(*(values.dtype for _, values in pieces))
    is_regular = len(shapes) == 1 and dtype.kind != "f"
    result = np.empty((count, *shapes.pop()), dtype) if is_regular else np.empty(count, object)
    for is_here, values in pieces:
        result[is_here] = values if is_regular or values.ndim == 1 else objects(list(values))
    return result


class FieldReader:
    """A trace.dat is read where the events are. Of a perf.data the field is loaded, and kept."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self._reader = loader, loader.reader
        self._kept: dict[str, list[_Part]] = {}

    def read(self, offset: Any, field: str) -> Any:
        if field == "*" or not isinstance(field, str):
            raise UsageError(f"{field!r} is not the name of a field")
        if isinstance(offset, Iterable) and getattr(offset, "ndim", None) != 0:
            return self._read_many(offset, field)
        offset = operator.index(offset)
        if not 0 <= offset <= _LAST_OFFSET:
            raise UsageError(f"no event has the offset {offset}")
        if self._reader.core.can_fetch():
            return self._reader.core.fetch_value(offset, field)
        ((column, _, rows),) = self._find(numpy().array([offset], "i8"), field)
        return column.item(rows[0])

    def _read_many(self, given: Any, field: str) -> Any:
        np = numpy()
        offsets = np.asarray(given if hasattr(given, "__len__") else list(given))
        if not offsets.size:
            return np.empty(0, "i8")
        if offsets.ndim != 1 or offsets.dtype.kind not in "iu":
            raise UsageError("offsets are integers from the `offset` column, in one dimension")
        return _gather(len(offsets), self._find(offsets.astype("i8"), field))

    def _find(self, offsets: Any, field: str) -> list[tuple[Column, Any, Any]]:
        if self._reader.core.can_fetch():
            fetched = self._reader.core.fetch_tables(numpy().unique(offsets), field)
            parts = _parts((self._loader.table(*table) for table in fetched), field)
        else:
            parts = self._load(field)
        found = [(part.column, *part.find(offsets)) for part in parts]
        is_missing = numpy().ones(len(offsets), bool)
        for _, is_here, _ in found:
            is_missing &= ~is_here
        if is_missing.any():
            missing = offsets[is_missing][0]
            raise UsageError(f"no event with a field {field!r} has the offset {missing}")
        return [(column, is_here, rows) for column, is_here, rows in found if len(rows)]

    def _load(self, field: str) -> list[_Part]:
        kept = self._kept
        if field in kept:
            return kept[field]
        core = self._reader.core
        events = [
            name for index, name in enumerate(self._reader.names) if _has_field(core, index, field)
        ]
        if not events:
            return []
        query = Query(core, events)
        reading = self._loader.start(query, events, field)
        (tables,) = self._loader.read(query, reading, sys.maxsize, True)
        parts = _parts((table for table in tables if field in table), field)
        self._kept = dict([*kept.items(), (field, parts)][-_KEPT_FIELDS:])
        return parts
