"""The tables of one event, from its format. The names are the same in either database."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from kstrace.dbexport.schema import Column, Table

if TYPE_CHECKING:
    from kstrace import Field

MAX_NAME_BYTES = 63  # PostgreSQL cuts a longer name
# A row of PostgreSQL's must fit in 8 KB, of which a value of any size can need 24 bytes.
MAX_FIELDS_PER_TABLE = 300

_KEY = Column("sample_id", "bigint")
_SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")  # PostgreSQL's


class Names:
    """Hands out names that are short enough, and differ by more than their case."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = set(reserved)

    def take_exactly(self, name: str) -> bool:
        if not 0 < len(name.encode()) <= MAX_NAME_BYTES or name.lower() in self._taken:
            return False
        self._taken.add(name.lower())
        return True

    def take(self, wanted: str) -> str:
        suffixes = itertools.chain([""], map("_{}".format, itertools.count(2)))
        names = (_cut(wanted, MAX_NAME_BYTES - len(suffix)) + suffix for suffix in suffixes)
        return next(filter(self.take_exactly, names))


def _cut(name: str, size: int) -> str:
    return name.encode()[:size].decode(errors="ignore")


def _column(name: str, field: Field) -> Column:
    kind = field.kind
    is_unsigned_64 = kind in ("integer", "array") and field.element_size == 8 and not field.signed
    if kind == "integer" and field.size > (4 if field.signed else 2):
        kind = "bigint"
    return Column(name, kind, is_unsigned_64=is_unsigned_64)


def _columns(fields: Sequence[Field]) -> list[Column]:
    names = Names([_KEY.name, *_SYSTEM_COLUMNS])
    # First those that can keep their own name, so that no substitute takes it from them.
    kept = [names.take_exactly(field.name) for field in fields]
    return [
        _column(field.name if is_kept else names.take(field.name), field)
        for field, is_kept in zip(fields, kept)
    ]


def tables_of_event(name: str, fields: Sequence[Field], table_names: Names) -> list[Table]:
    """One table, unless there are too many fields for one. The fields keep their order."""
    if name.lower().startswith(("sqlite_", "pg_")) or "__" not in name[:50]:
        name = "event__" + name
    columns = _columns(fields)
    return [
        Table(table_names.take(name), (_KEY, *columns[start : start + MAX_FIELDS_PER_TABLE]))
        for start in range(0, len(columns) or 1, MAX_FIELDS_PER_TABLE)
    ]
