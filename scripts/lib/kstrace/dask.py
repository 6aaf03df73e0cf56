"""Traces on Dask. The workers read the files, so they need kstrace and the same paths."""

from __future__ import annotations

import glob
import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, Union

from _kstrace import Error, UsageError

from . import _query, _trace
from ._column import numpy
from ._optional import require
from ._query import Names, Numbers, Query, Time
from ._slices import Slice, split
from ._table import COMMON, Table

__all__ = ["map", "read"]

Paths = Union[str, "os.PathLike[str]", Iterable[Union[str, "os.PathLike[str]"]]]
Result = TypeVar("Result")

_FEATURE = "kstrace.dask"


def _expand(paths: Paths) -> list[str]:
    if isinstance(paths, (str, os.PathLike)):
        pattern = os.fspath(paths)
        is_plain = os.path.exists(pattern) or glob.escape(pattern) == pattern
        found = [pattern] if is_plain else sorted(glob.glob(pattern, recursive=True))
        if not found:
            raise UsageError(f"no file matches {pattern}")
        return found
    listed = list(dict.fromkeys(os.fspath(path) for path in paths))
    if not listed:
        raise UsageError("the list of traces is empty")
    return listed


class _SharedTrace:
    """A trace that the slices in one process share, and with it what is known of their places."""

    def __init__(self, path: str, allow_damage: bool, is_sliced: bool) -> None:
        self._arguments = path, allow_damage, is_sliced
        self._lock = threading.Lock()
        self._trace: _trace.Trace | None = None

    def get(self) -> _trace.Trace:
        path, allow_damage, is_sliced = self._arguments
        with self._lock:
            if self._trace is None:
                self._trace = _trace.open(path, allow_damage=allow_damage)
                if is_sliced:
                    self._trace._core.look_ahead()
            return self._trace

    def __reduce__(self) -> tuple[Any, ...]:
        return _SharedTrace, self._arguments


@dataclass
class _Outline:
    """What one trace can give: types by column, with the common ones under their long names."""

    fields: list[str]
    types: dict[str, str]
    clashes: list[str]  # the short names of common columns that belong to a field
    slices: list[Slice]


@dataclass
class _Request:
    event: str | None
    fields: list[str]
    choice: dict[str, Any]
    time: Time | None
    blocksize: int | None
    allow_damage: bool

    def outline(self, path: str) -> _Outline | UsageError:
        """The error instead, if this trace's kernel has no such event."""
        with _trace.open(path, allow_damage=self.allow_damage) as trace:
            try:
                query = Query(trace._core, self.event)
            except UsageError as error:
                return error
            index = None if self.event is None else trace._reader.match_one(self.event)
            fields = [name for name in self.fields if trace._core.has_column(index, name)]
            loader = trace._loader
            table = loader.table(*loader.start(query, self.event, fields).read(0)[0])
            slices = self._slices(trace, path)
        types = {
            name: column.dtype if column.kind == "integer" else "object"
            for name, column in _by_long_names(table).items()
        }
        clashes = [short for short, name in zip(COMMON, table) if name == f"common_{short}"]
        return _Outline(fields, types, clashes, slices)

    def _slices(self, trace: _trace.Trace, path: str) -> list[Slice]:
        count = -(-_size_of(path) // self.blocksize) if self.blocksize else 1
        return split(
            trace._reader.spans(self.time), trace.time_span if count > 1 else (0, 0), count
        )

    def load(self, trace: _trace.Trace, fields: list[str], part: Slice) -> Table:
        table = trace.load(self.event, fields=fields, time=part.span, **self.choice)
        # A gap or a span overlaps every slice from its start on, and belongs to the last of them.
        if part.next_start is None:
            return table
        is_own = table["common_ts"] < part.next_start
        return table if is_own.all() else table[is_own]


def _size_of(path: str) -> int:
    if os.path.isdir(path):
        return sum(entry.stat().st_size for entry in os.scandir(path))
    return os.path.getsize(path)


def _bytes(blocksize: int | str) -> int:
    try:
        size = int(require("dask.utils", _FEATURE).parse_bytes(blocksize))
    except (AttributeError, TypeError, ValueError):
        size = 0
    if size < 1:
        raise UsageError(f'blocksize is a number of bytes, such as "16MB", not {blocksize!r}')
    return size


def _by_long_names(table: Table) -> dict[str, Any]:
    columns = list(table._columns.values())
    count = table._common_count
    common = {f"common_{name}": column for name, column in zip(COMMON, columns[:count])}
    return {**common, **{column.name: column for column in columns[count:]}}


def _common_type(types: list[str | None]) -> str:
    """A type for all the values: one that can be null if a kernel lacks the field."""
    common = numpy().result_type(*filter(None, types))
    if common.kind not in "iu":
        return "object"
    name = str(common.name)
    return name.replace("uint", "UInt").replace("int", "Int") if None in types else name


class _Frame:
    """The union of the traces' columns, which makes each partition."""

    def __init__(self, outlines: list[_Outline]) -> None:
        long_names = dict.fromkeys(name for outline in outlines for name in outline.types)
        taken = {*long_names, *(name for outline in outlines for name in outline.clashes)}
        short = {f"common_{name}": name for name in COMMON if name not in taken}
        self.trace_column = "common_trace" if "trace" in taken else "trace"
        self.columns = [
            (name, short.get(name, name), _common_type([item.types.get(name) for item in outlines]))
            for name in long_names
        ]

    def build(self, label: str, table: Table | None) -> Any:
        pandas, np = require("pandas", _FEATURE), numpy()
        own, rows = ({}, 0) if table is None else (_by_long_names(table), len(table))
        # Not categorical: a groupby would then make a group of every trace and every other key.
        series = {self.trace_column: pandas.Series([label] * rows, dtype=object)}
        for long_name, name, dtype in self.columns:
            if long_name in own:
                column = own[long_name]
                values = column.as_objects() if column.width else column.array
            else:
                values = np.full(rows, "" if long_name == "common_instance" else None, object)
            series[name] = pandas.Series(values, dtype=values.dtype).astype(dtype)
        return pandas.DataFrame(series, copy=True)


def _read_one(
    request: _Request,
    frame: _Frame,
    label: str,
    trace: _SharedTrace,
    fields: list[str],
    part: Slice,
) -> Any:
    return frame.build(label, request.load(trace.get(), fields, part))


def read(
    paths: Paths,
    event: str | None = None,
    *,
    fields: Names = "*",
    cpus: Numbers | None = None,
    pids: Numbers | None = None,
    time: Time | None = None,
    filter: str | None = None,
    blocksize: int | str | None = None,
    allow_damage: bool = False,
) -> Any:
    """A Dask DataFrame of what Trace.load() gives for each trace, with its path in `trace`.

    `paths` is a list or a glob. A field that some kernels lack is null in their rows. Each
    file is one partition, or with `blocksize` a slice of time for each so many bytes of it.
    """
    dask, dataframe = require("dask", _FEATURE), require("dask.dataframe", _FEATURE)
    if event is not None and not isinstance(event, str):
        raise UsageError(f"a DataFrame holds one event, given by its name, not {event!r}")
    labels = _expand(paths)
    files = [os.path.abspath(label) for label in labels]
    choice = {
        "cpus": None if cpus is None else _query.numbers(cpus),
        "pids": None if pids is None else _query.numbers(pids),
        "filter": filter,
    }
    if time is not None:
        time = time if isinstance(time, str) else _query.spans(time)
        _query.check_time(time)
    size = None if blocksize is None else _bytes(blocksize)
    request = _Request(event, _query.names(fields), choice, time, size, allow_damage)
    answers = dask.compute(*(dask.delayed(request.outline)(file) for file in files))
    outlines = {number: item for number, item in enumerate(answers) if isinstance(item, _Outline)}
    if not outlines:
        raise answers[0]
    for name in request.fields:
        if not any(name in outline.fields for outline in outlines.values()):
            raise UsageError(f"{event} has no field {name!r} in any of the traces")
    frame = _Frame(list(outlines.values()))
    shared = [dask.delayed(item, traverse=False) for item in (request, frame)]
    partitions = []
    for number, outline in outlines.items():
        # As a task's result, it is made for each computation and closed after its last slice.
        trace = dask.delayed(_SharedTrace)(files[number], allow_damage, len(outline.slices) > 1)
        for part in outline.slices:
            arguments = labels[number], trace, outline.fields, part
            partitions.append(dask.delayed(_read_one)(*shared, *arguments))
    # Newer versions would turn every column of objects into text, arrays and bytes too.
    with dask.config.set({"dataframe.convert-string": False}):
        return dataframe.from_delayed(partitions, meta=frame.build("", None))


def _analyse(function: Callable[[_trace.Trace], Result], path: str, allow_damage: bool) -> Result:
    try:
        with _trace.open(path, allow_damage=allow_damage) as trace:
            return function(trace)
    except Exception as error:
        if isinstance(error, Error) and path in str(error):
            raise
        raise Error(f"{path}: {type(error).__name__}: {error}") from error


def map(
    function: Callable[[_trace.Trace], Result], paths: Paths, *, allow_damage: bool = False
) -> dict[str, Result]:
    """Calls function(trace) for each trace on the workers, and returns the results by path."""
    dask = require("dask", _FEATURE)
    labels = _expand(paths)
    shared = dask.delayed(function, traverse=False)
    calls = (dask.delayed(_analyse)(shared, os.path.abspath(path), allow_damage) for path in labels)
    return dict(zip(labels, dask.compute(*calls)))
