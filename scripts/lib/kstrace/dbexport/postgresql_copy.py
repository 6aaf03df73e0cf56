"""Rows on their way through PostgreSQL's COPY."""

from __future__ import annotations

import collections
from typing import Any, NamedTuple

import psycopg

from kstrace.dbexport.database import ExportError, arrays_as_text
from kstrace.dbexport.schema import Column, Table, target_of

_HELD_BYTES = 8 << 20
_MESSAGE_BYTES = 64 << 10  # the server reads a whole message before it starts on the rows
_BINARY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_BINARY_TRAILER = b"\xff\xff"
_NULL = r"\N"
_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}


class Rows(NamedTuple):
    """What one COPY sends."""

    table: Table  # with only the columns that the rows have
    format: str  # text or binary
    parts: list[bytes]


class HeldRows:
    """Collects each table's rows, in order, into few COPYs, since each is costly to start."""

    def __init__(self) -> None:
        self._rows: dict[str, list[Rows]] = {}  # by table
        self._sizes: collections.Counter[str] = collections.Counter()
        self._total = 0

    def add(self, rows: Rows) -> None:
        held = self._rows.setdefault(rows.table.name, [])
        if held and (held[-1].table, held[-1].format) == (rows.table, rows.format):
            held[-1].parts.extend(rows.parts)
        else:
            held.append(rows)
        size = sum(map(len, rows.parts))
        self._sizes[rows.table.name] += size
        self._total += size

    def take_excess(self) -> list[Rows]:
        """The rows of the largest table, if too many are held."""
        return self._take(self._sizes.most_common(1)[0][0]) if self._total >= _HELD_BYTES else []

    def take_all(self) -> list[Rows]:
        return [rows for name in list(self._rows) for rows in self._take(name)]

    def _take(self, name: str) -> list[Rows]:
        self._total -= self._sizes.pop(name)
        return self._rows.pop(name)


def send(connection: psycopg.Connection[Any], rows: Rows) -> None:
    """Blocks in libpq, unlike cursor.copy(), which needs the GIL whenever the socket is full."""
    parts = rows.parts if rows.format == "text" else [_BINARY_HEADER, *rows.parts, _BINARY_TRAILER]
    libpq = connection.pgconn
    statement = f"COPY {target_of(rows.table)} FROM STDIN (FREEZE, FORMAT {rows.format})"
    result = libpq.exec_(statement.encode())
    if result.status == psycopg.pq.ExecStatus.COPY_IN:
        for part in parts:
            for start in range(0, len(part), _MESSAGE_BYTES):
                libpq.put_copy_data(part[start : start + _MESSAGE_BYTES])
        libpq.put_copy_end()
        result, *_ = iter(libpq.get_result, None)
    if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
        raise ExportError(result.error_message.decode(errors="replace"))


def as_text(table: Table, values: list[Any]) -> bytes:
    """Formats all rows at once: psycopg's write_row() takes many times as long."""
    width = len(table.columns)
    for place, column in enumerate(table.columns):
        if _is_text(column):
            values[place::width] = _as_copy_text(values[place::width], column)
    row = b"\t".join(b"%s" if _is_text(column) else b"%d" for column in table.columns) + b"\n"
    return row * (len(values) // width) % tuple(values)


def _is_text(column: Column) -> bool:
    return column.may_be_null or column.type in ("text", "bytes", "array")


def _escape(text: str) -> str:
    for character, escaped in _ESCAPES.items():
        text = text.replace(character, escaped)
    return text


def _as_copy_text(values: list[Any], column: Column) -> list[bytes]:
    """Text from a trace never has a NUL, so all values can be handled as one, separated by NULs."""
    if column.may_be_null:
        text = "\0".join(_NULL if value is None else _escape(str(value)) for value in values)
    elif column.type == "array":
        text = "\0".join(arrays_as_text(values, column, "{}"))
    elif column.type == "bytes":
        text = "\0".join(r"\\x" + value.hex() for value in values)
    else:
        text = _escape("\0".join(values))
    return text.encode().split(b"\0")
