"""kstrace convert --to parquet"""

from __future__ import annotations

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from _kstrace import Error

from ._optional import require
from ._query import Query
from ._stdout import guard_stdout
from ._table import Table
from ._trace import current

_FEATURE = "--to parquet"
_SCHEMA_VERSION = "1"
_FIELDS = ("*", "common_comm", "common_callchain")
_BATCH_ROWS = 1 << 18
_BATCH_BYTES = 8 << 20
_ROW_GROUP_BYTES = 8 << 20
_BUFFERED_BYTES = 32 << 20  # of all events together
_COLUMN_BYTES = 2048  # what a piece of a column costs besides its values
_LONGEST_NAME = 200


class _Appender(io.RawIOBase):
    """Keeps a file open only while it is written, as there can be more events than descriptors."""

    def __init__(self, path: str) -> None:
        self._path = path

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        with open(self._path, "ab") as self._file:
            yield

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self._file.write(data)


class _File:
    """One event's table.

    Rows wait until they fill a row group, since each group costs memory until the file is closed.
    When memory is short, they wait in a temporary file.
    """

    def __init__(self, path: str, schema: Any) -> None:
        self.buffered_bytes = 0
        self._buffered: list[Any] = []
        self._spilled_bytes = 0
        self._spill_path = f"{path}.rows"
        self._schema = schema
        self._output = _Appender(path)
        self._writer: Any = None
        Path(path).touch()

    def add(self, rows: Any) -> None:
        self._buffered.append(rows)
        self.buffered_bytes += rows.get_total_buffer_size() + rows.num_columns * _COLUMN_BYTES
        if self.buffered_bytes + self._spilled_bytes >= _ROW_GROUP_BYTES:
            with self._output.opened():
                self._write_row_group()

    def _take_buffered(self) -> list[Any]:
        tables, self._buffered, self.buffered_bytes = self._buffered, [], 0
        return tables

    def spill(self) -> None:
        ipc = require("pyarrow.ipc", _FEATURE)
        self._spilled_bytes += self.buffered_bytes
        with open(self._spill_path, "ab") as file, ipc.new_stream(file, self._schema) as stream:
            for rows in self._take_buffered():
                stream.write_table(rows)

    def _take_spilled(self) -> list[Any]:
        if not self._spilled_bytes:
            return []
        ipc, tables = require("pyarrow.ipc", _FEATURE), []
        with open(self._spill_path, "rb") as file:
            while file.peek(1):
                tables.append(ipc.open_stream(file).read_all())
        os.remove(self._spill_path)
        self._spilled_bytes = 0
        return tables

    def _write_row_group(self) -> None:
        if not self._writer:
            parquet = require("pyarrow.parquet", _FEATURE)
            self._writer = parquet.ParquetWriter(self._output, self._schema, compression="zstd")
        if tables := self._take_spilled() + self._take_buffered():
            rows = require("pyarrow", _FEATURE).concat_tables(tables)
            self._writer.write_table(rows.unify_dictionaries())

    def finish(self) -> None:
        with self._output.opened():
            self._write_row_group()
            self._writer.close()
        self._writer = None

    def abandon(self) -> None:
        """Closes an unfinished writer now, which would otherwise complain when it is collected."""
        if self._writer:
            with contextlib.suppress(OSError, ValueError), self._output.opened():
                self._writer.close()


def _new_path(directory: str, event: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]", "_", event.replace(":", "__", 1))[:_LONGEST_NAME] or "_"
    path, number = os.path.join(directory, f"{name}.parquet"), 1
    while os.path.lexists(path):
        number += 1
        path = os.path.join(directory, f"{name}-{number}.parquet")
    return path


def _tables() -> Iterator[Table]:
    trace = current()
    query = Query(trace._core, None)
    reading = trace._core.tables(query.conditions, (), _FIELDS, True)
    with contextlib.closing(reading):
        reading.limit_bytes(_BATCH_BYTES)
        while tables := reading.read(_BATCH_ROWS):
            while tables:
                yield trace._loader.table(*tables.pop(0))


def _spill_largest(files: Iterable[_File]) -> int:
    """Frees half of the buffers, and returns the size of the rest."""
    kept = 0
    for file in sorted(files, key=lambda file: file.buffered_bytes):
        if kept + file.buffered_bytes > _BUFFERED_BYTES // 2:
            file.spill()
        kept += file.buffered_bytes
    return kept


def _write(directory: str, with_labels: bool) -> None:
    pyarrow = require("pyarrow", _FEATURE)
    if not hasattr(pyarrow.RecordBatchReader, "from_stream"):
        raise ImportError(f"{_FEATURE} needs pyarrow 15 or newer, not {pyarrow.__version__}")
    files: dict[tuple[str, str], _File] = {}
    buffered_bytes = 0
    with contextlib.ExitStack() as closing:
        for table in _tables():
            rows = pyarrow.RecordBatchReader.from_stream(
                table._with_labels() if with_labels else table
            ).read_all()
            # Two kernels in one trace may give one event different fields.
            event, _ = key = table._event or "", str(rows.schema)
            if key not in files:
                schema = rows.schema.with_metadata(
                    {"kstrace.event": event, "kstrace.schema_version": _SCHEMA_VERSION}
                )
                files[key] = _File(_new_path(directory, event), schema)
                closing.callback(files[key].abandon)
            buffered_bytes -= files[key].buffered_bytes
            files[key].add(rows)
            buffered_bytes += files[key].buffered_bytes
            if buffered_bytes > _BUFFERED_BYTES:
                buffered_bytes = _spill_largest(files.values())
        for file in files.values():
            file.finish()


def convert(directory: str, *options: str) -> None:
    """Writes the current trace into an empty directory."""
    guard_stdout()
    # pyarrow imports NumPy, whose OpenBLAS would set memory aside for every core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Arrow's own allocator keeps a fifth more memory, and is no faster here.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        _write(directory, "--labels" in options)
    except MemoryError:
        sys.exit("kstrace: out of memory")
    except (Error, ImportError) as error:
        sys.exit(f"kstrace: {error}")
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        sys.exit(f"kstrace: the Parquet files were not written: {reason}")
