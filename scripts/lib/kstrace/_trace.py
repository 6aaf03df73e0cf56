"""An open trace."""

from __future__ import annotations

import contextlib
import functools
import io
import operator
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, overload

import _kstrace
from _kstrace import Event, UsageError

from . import _query
from ._query import Names, Numbers, Query, Time
from ._reader import Reader
from ._tuples import Field, Loss

if TYPE_CHECKING:
    from ._aggregation import Aggregation
    from ._fields import FieldReader
    from ._loader import Loader
    from ._sql.queries import Parameters, Queries
    from ._stacks import Stacks
    from ._table import Table

BATCH_ROWS = 1 << 18
_FILTERS = ("event", "cpu", "pid", "tid", "comm", "time", "filter", "symbols", "dsos")


def _listed(given: Any) -> Iterable[Any]:
    """An open file is iterable too, but its lines are no paths."""
    is_one = isinstance(given, (str, bytes, os.PathLike, io.IOBase))
    return given if isinstance(given, Iterable) and not is_one else [given]


def open(
    *paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    kallsyms: str | os.PathLike[str] = "",
    symfs: str | os.PathLike[str] = "",
    formats: str | os.PathLike[str] = "",
    inline: bool | None = None,
    srcline: bool = False,
    allow_damage: bool = False,
) -> Trace:
    """Opens a trace in any format that kstrace reads.

    Several files are merged by time: open("a.dat", "b.dat"), or open(["a.dat", "b.dat"]).
    `formats` is --formats: for text, a trace.dat of its kernel or a copy of tracefs's events.
    `inline` is True for --inline and False for --no-inline, and `srcline` is --srcline.
    Damage raises DamageError. With `allow_damage` it is a warning, and the intact events are read.
    """
    core = _kstrace.open(
        tuple(os.fsencode(path) for given in paths for path in _listed(given)),
        os.fsencode(kallsyms),
        os.fsencode(symfs),
        None if inline is None else bool(inline),
        srcline,
        os.fsencode(formats),
    )
    trace = Trace(core, allow_damage=allow_damage)
    trace._reader.report()
    return trace


@functools.cache
def current() -> Trace:
    """Inside `kstrace script`: the script's own input, with the command's filters."""
    core = _kstrace.current()
    if core is None:
        raise UsageError("only a script that kstrace runs has a current trace; use kstrace.open()")
    return Trace(core, is_borrowed=True)


class Trace:
    """What kstrace.open() and kstrace.current() return. Any thread may use it."""

    def __init__(
        self, core: _kstrace.Trace, allow_damage: bool = False, is_borrowed: bool = False
    ) -> None:
        self._reader = Reader(core, allow_damage, is_borrowed)
        self._formats: dict[str, list[Field]] = {}
        self._directory = "/" if all(map(os.path.isabs, self._reader.paths)) else os.getcwd()
        self._field_reader: FieldReader | None = None
        self._queries: Queries | None = None

    @property
    def info(self) -> dict[str, Any]:
        """Host, kernel, architecture, clock, CPUs and more, as `trace_header` gets them."""
        return self._core.header()

    @property
    def formats(self) -> dict[str, list[Field]]:
        """The fields of every event that the file describes, recorded or not, by its name."""
        core = self._reader.open_core
        if not self._formats or (core and core.grows()):
            formats = dict(self._formats)
            for index, name in enumerate(self._reader.names):
                if name not in formats and not self._core.is_span(index):
                    formats[name] = self._core.fields(index)
            self._formats = formats
        return self._formats

    def formats_of(self, event: str) -> list[list[Field]]:
        """The fields of "system:event" in each input that describes it. Quicker than `formats`."""
        names = enumerate(self._reader.names)
        return [self._core.fields(index) for index, name in names if name == event]

    def span_times(self, span: str) -> list[tuple[str, int, int]]:
        """Each instance that such spans are made from: its name, its recording's start and end."""
        index = self._reader.match_one(span)
        if not self._core.is_span(index):
            raise UsageError(f"span_times() takes a span, such as 'span:thread', not {span!r}")
        return self._core.span_times(index)

    @property
    def unpairable_events(self) -> list[str]:
        """Those that the passes so far could not make spans from, because they lack fields."""
        return sorted({self._reader.names[index] for index in self._core.unpairable_types()})

    @property
    def losses(self) -> list[Loss]:
        """The gaps in the recording. It takes a pass over the trace, unless one has been made."""
        reader = self._reader
        if reader.losses is None:
            query = reader.query(None, pids=[])
            for _ in reader.iterate(query, self._core.events(query.conditions, ()), True):
                pass
        return list(reader.losses or [])

    @property
    def time_span(self) -> tuple[int, int]:
        """The times of the first and the last event. Some inputs take a pass to tell them."""
        return self._reader.time_span

    def tasks(self) -> dict[int, str]:
        """The last name of each thread that has an event, by pid. It takes a pass."""
        tasks: dict[int, str] = {}
        for table in self.batches(fields="common_comm"):
            codes, texts = table.codes("common_comm")
            pids, is_event = table.pid, table.event != _kstrace.EVENT_OVERFLOW
            pids, codes = pids[is_event], codes[is_event]
            is_ending = (texts == ":-1")[codes]  # perf no longer knows such a thread
            for pid in pids[is_ending].tolist():
                tasks.setdefault(pid, ":-1")
            last_codes = dict(zip(pids[~is_ending].tolist(), codes[~is_ending].tolist()))
            tasks.update((pid, str(texts[code])) for pid, code in last_codes.items())
        # perf calls every task outside its PID namespace swapper.
        if outside := [pid for pid, name in tasks.items() if pid and name == "swapper"]:
            names = self._names_by_scheduler(outside)
            tasks.update((pid, names.get(pid, "<...>")) for pid in outside)
        return dict(sorted(tasks.items()))

    def _names_by_scheduler(self, pids: list[int]) -> dict[int, str]:
        try:
            switches = self.events("sched:sched_switch", pids=pids)
            return {switch.pid: switch["prev_comm"] for switch in switches}
        except UsageError:  # there are no switches, or the input can be read only once
            return {}

    def event_id(self, name: str) -> int:
        """The number that stands for this event in the `event` column."""
        return self._reader.types[self._reader.match_one(name)][1]

    def event_name(self, id: int) -> str:
        """The event that a number in the `event` column stands for."""
        if id == _kstrace.EVENT_OVERFLOW:
            return "<lost events>"
        for name, known in self._reader.types:
            if known == id:
                return name
        raise UsageError(f"no event has the id {id}")

    def is_filtered_by(self, option: str) -> bool:
        """For kstrace.current(): whether the command line has that filter.

        The options are "event", "cpu", "pid", "tid", "comm", "time", "instance", "filter",
        "symbols" and "dsos".
        """
        return bool(self.filter_flags(option))

    def filter_flags(self, *options: str) -> list[str]:
        """For messages: how the command line spells those of the filters that it has, as "-C"."""
        kept = (name for name in options if ("without", name) not in self._reader.scope)
        return [flag for name in kept if (flag := self._core.filter_option(name))]

    @property
    def max_stack(self) -> int:
        """The most frames that a callchain gets, as --max-stack sets it; 0 with -G."""
        return self._core.max_stack()

    @property
    def time_windows(self) -> list[tuple[int, int]]:
        """For kstrace.current(): what --time selects, in order and without overlaps.

        Both ends are included, and an open end is 0 or 2**64 - 1, as both are without --time.
        """
        is_dropped = ("without", "time") in self._reader.scope
        return _query.time_windows([] if is_dropped else self._core.time_windows())

    def unfiltered(self, *options: str) -> Trace:
        """For kstrace.current(): the trace without those of the command's filters.

        The options are those of is_filtered_by(); by default all except "instance".
        """
        if not self._reader.is_borrowed:
            return self
        whole = Trace(self._core, is_borrowed=True)
        dropped = (("without", name) for name in options or _FILTERS)
        whole._reader.scope = [*self._reader.scope, *dropped]
        return whole

    def symbol(self, address: int) -> str | None:
        """The kernel's function at an address, if the trace knows it."""
        return self._core.symbol(operator.index(address))

    @overload
    def load(
        self,
        event: str | None = ...,
        *,
        fields: Names = ...,
        cpus: Numbers | None = ...,
        pids: Numbers | None = ...,
        time: Time | None = ...,
        filter: str | None = ...,
    ) -> Table: ...

    @overload
    def load(
        self,
        event: list[str] | tuple[str, ...],
        *,
        fields: Names = ...,
        cpus: Numbers | None = ...,
        pids: Numbers | None = ...,
        time: Time | None = ...,
        filter: str | None = ...,
    ) -> dict[str, Table]: ...

    def load(
        self,
        event: Names | None = None,
        *,
        fields: Names = "*",
        cpus: Numbers | None = None,
        pids: Numbers | None = None,
        time: Time | None = None,
        filter: str | None = None,
    ) -> Table | dict[str, Table]:
        """Reads the trace into columns.

        Without an event: a table of all records and gaps. With a name: that event's table, with
        its fields. With a list of names or patterns: a table for each event, by name, in one pass.
        """
        query = self._reader.query(event, cpus, pids, time, filter)
        return self._loader.load(query, event, fields)

    @overload
    def batches(
        self,
        event: str | None = ...,
        *,
        fields: Names = ...,
        cpus: Numbers | None = ...,
        pids: Numbers | None = ...,
        time: Time | None = ...,
        filter: str | None = ...,
        rows: int = ...,
    ) -> Iterator[Table]: ...

    @overload
    def batches(
        self,
        event: list[str] | tuple[str, ...],
        *,
        fields: Names = ...,
        cpus: Numbers | None = ...,
        pids: Numbers | None = ...,
        time: Time | None = ...,
        filter: str | None = ...,
        rows: int = ...,
    ) -> Iterator[dict[str, Table]]: ...

    def batches(
        self,
        event: Names | None = None,
        *,
        fields: Names = "*",
        cpus: Numbers | None = None,
        pids: Numbers | None = None,
        time: Time | None = None,
        filter: str | None = None,
        rows: int = BATCH_ROWS,
    ) -> Iterator[Table | dict[str, Table]]:
        """Yields what load() returns in pieces of so many rows, in bounded memory."""
        if operator.index(rows) < 1:
            raise UsageError(f"a batch cannot have {rows} rows")
        query = self._reader.query(event, cpus, pids, time, filter)
        return self._loader.batches(query, event, fields, int(rows))

    def head(
        self,
        n: int = 5,
        event: str | None = None,
        *,
        fields: Names = "*",
        cpus: Numbers | None = None,
        pids: Numbers | None = None,
        time: Time | None = None,
        filter: str | None = None,
    ) -> Table:
        """The first `n` rows of what load() returns. It stops reading once it has them."""
        if isinstance(n, str) or operator.index(n) < 0:
            raise UsageError(f"head() takes a number of rows first, then an event; not {n!r}")
        if event is not None and not isinstance(event, str):
            raise UsageError(f"head() takes one event, given by its name, not {event!r}")
        query = self._reader.query(event, cpus, pids, time, filter)
        return self._loader.head(query, event, fields, int(n))

    def events(
        self,
        event: Names | None = None,
        *,
        cpus: Numbers | None = None,
        pids: Numbers | None = None,
        time: Time | None = None,
        filter: str | None = None,
    ) -> Iterator[Event]:
        """Yields the events that match the names or patterns, or all. They may be kept."""
        query = self._reader.query(event, cpus, pids, time, filter)
        reading = self._core.events(query.conditions, query.named(self._reader.names))
        return self._reader.iterate(query, reading)

    def stacks(
        self,
        event: Names | None = None,
        *,
        by: Names = "comm",
        weight: str | None = None,
        bare_tracepoints: bool = False,
        cpus: Numbers | None = None,
        pids: Numbers | None = None,
        time: Time | None = None,
        filter: str | None = None,
    ) -> Stacks:
        """Adds up the events that have the same stack, and that agree in the keys `by`.

        `weight` is a field to add up instead of the periods. With `bare_tracepoints`, a
        tracepoint's sample without a callchain counts too, with the one frame that perf recorded.
        """
        from ._stacks import Stacks

        stacks = Stacks(self._core, by, weight, bare_tracepoints)
        query = self._reader.query(event, cpus, pids, time, filter)
        with contextlib.closing(self._core.events(query.conditions, ())) as reading:
            reading.fill(stacks._core)
            self._reader.finish(query, reading, False)
        return stacks

    def sql(self, query: str, parameters: Parameters = ()) -> Table:
        """The result of an SQLite query. `parameters` is a list for "?", or a dict for ":name"."""
        from ._sql.queries import Queries

        if self._reader.scope:
            raise UsageError("sql() cannot leave out the command's filters; use kstrace.open()")
        created = Queries(self._core)  # first, so that no other thread runs during the next line
        queries = self._queries = self._queries or created
        table, lost = queries.run(query, parameters)
        self._reader.report(lost)
        return table

    def aggregate(
        self,
        *aggregations: Aggregation,
        cpus: Numbers | None = None,
        pids: Numbers | None = None,
        time: Time | None = None,
    ) -> None:
        """Fills the aggregations, in one pass."""
        spans = self._reader.spans(time)
        windows = _query.intersection(self.time_windows, spans)
        cores = tuple(each._start(self._core, windows) for each in aggregations)
        query = Query(self._core, None, cpus, pids, spans, None, self._reader.scope)
        with contextlib.closing(self._core.events(query.conditions, ())) as reading:
            reading.feed(cores)
            for each in aggregations:
                each._check_event(self._core)
            self._reader.finish(query, reading, False)

    def attach(self, *aggregations: Aggregation) -> None:
        """For kstrace.current(): the pass that calls the handlers also fills the aggregations."""
        if not self._reader.is_borrowed or self._reader.scope:
            raise UsageError("only kstrace.current() has a pass to attach to; use aggregate()")
        for each in aggregations:
            each._start(self._core, self.time_windows).attach()

    def read_field(self, offset: int | Iterable[int], field: str) -> Any:
        """A field of the event at an `offset`; for an array of offsets, an array of values."""
        if self._field_reader is None:
            from ._fields import FieldReader

            self._field_reader = FieldReader(self._loader)
        return self._field_reader.read(offset, field)

    def close(self) -> None:
        """Stops every reading. Tables and Events stay valid. The current trace stays open."""
        core = self._reader.open_core
        if core and not self._reader.is_borrowed:
            self._reader.open_core = self._field_reader = None
            core.stop_passes()
            if self._queries:
                self._queries.database.stop()
                self._queries = None

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        paths = ", ".join(map(repr, self._reader.paths))
        return f"<kstrace.Trace {paths}{'' if self._reader.open_core else ', closed'}>"

    def _repr_html_(self) -> str | None:
        from ._display import trace_as_html

        is_open = self._reader.open_core is not None
        return trace_as_html("kstrace.Trace", self.info["inputs"]) if is_open else None

    @property
    def _core(self) -> _kstrace.Trace:
        return self._reader.core

    @functools.cached_property
    def _loader(self) -> Loader:
        from ._loader import Loader

        return Loader(self._reader)
