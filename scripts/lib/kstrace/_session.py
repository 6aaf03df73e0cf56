"""Session files for KernelShark 2."""

from __future__ import annotations

import json
import os
from typing import Any

from _kstrace import Event, UsageError

from . import _query
from ._files import replacing
from ._query import Names, Numbers, Span
from ._reader import warn
from ._session_rows import NO_INSTANCES, Filters, Stream, find_places, find_rows, reopen
from ._trace import Trace

_BINS = 1000
_WINDOW_SIZE = (1280, 800)
_FILTER_LIST_AND_GRAPH = 7
# KernelShark's own, which draw a task's wakeup latency and the gaps.
_PLUGINS = ("sched_events", "missed_events")


def _section(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    return {"type": f"kshark.config.{kind}", **content}


def _opens_in_kernelshark(path: str) -> bool:
    if not path.endswith(".dat"):
        return False
    with open(path, "rb") as file:
        return file.read(3) == b"\x17\x08\x44"


def _existing_path(trace: Trace, given: str) -> str:
    path = os.path.join(trace._directory, given)
    if (
        given == "-"
        or trace.info["format"] == "live"
        or not (os.path.isfile(path) or os.path.isdir(path))
    ):
        raise UsageError(f"a KernelShark session needs a recording in a file, not {given}")
    return path


def _showable(streams: list[Stream]) -> list[Stream]:
    showable = [stream for stream in streams if stream.times]
    if any(stream.has_instances for stream in streams):
        if not showable:
            raise UsageError(f"{NO_INSTANCES}, and the top buffer is empty")
        warn(f"{NO_INSTANCES}, so the session shows only the top buffer")
    if not showable:
        raise UsageError("KernelShark cannot show a trace without events")
    for stream in showable:
        for damage in stream.trace._core.damage()[:1]:
            warn(f"KernelShark may fail on this damage, or mark other events: {damage}")
    return showable


class Session:
    """A view of a trace, for `kernelshark -s FILE`. Every setting is also an attribute.

    `range` is the visible time, in nanoseconds. `marker_a`, `marker_b` and `top`, the list's first
    row, each take an Event or an `offset`. Without `cpu_plots`, every CPU is plotted.
    """

    __slots__ = (
        "_paths",
        "_trace",
        "cpu_plots",
        "hide_cpus",
        "hide_events",
        "hide_tasks",
        "marker_a",
        "marker_b",
        "range",
        "show_cpus",
        "show_events",
        "show_tasks",
        "task_plots",
        "top",
    )

    def __init__(
        self,
        trace: Trace,
        *,
        range: Span = (None, None),
        marker_a: Event | int | None = None,
        marker_b: Event | int | None = None,
        top: Event | int | None = None,
        cpu_plots: Numbers | None = None,
        task_plots: Numbers = (),
        show_events: Names = (),
        hide_events: Names = (),
        show_tasks: Numbers = (),
        hide_tasks: Numbers = (),
        show_cpus: Numbers = (),
        hide_cpus: Numbers = (),
    ) -> None:
        self._trace = trace
        self._paths = [_existing_path(trace, info["path"]) for info in trace.info["inputs"]]
        self.range = range
        self.marker_a, self.marker_b, self.top = marker_a, marker_b, top
        self.cpu_plots, self.task_plots = cpu_plots, task_plots
        self.show_events, self.hide_events = show_events, hide_events
        self.show_tasks, self.hide_tasks = show_tasks, hide_tasks
        self.show_cpus, self.hide_cpus = show_cpus, hide_cpus

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file. It is valid while the trace keeps its path and modification time.

        An input that KernelShark cannot open is converted, and saved beside it as PATH.dat.
        """
        if os.path.exists(path) and any(os.path.samefile(path, own) for own in self._paths):
            raise UsageError(f"{os.fspath(path)} is the trace itself; name another file")
        filters, marks = self._filters(), [self.marker_a, self.marker_b, self.top]
        streams = _showable([self._open(number, path, marks) for number in range(len(self._paths))])
        place_a, place_b, top = find_places(streams, marks)
        top = top or min(filter(None, (place_a, place_b)), default=None)
        # Markers count all rows, and the top of the list only those that are shown.
        row_a, row_b, top_row = find_rows(streams, [(place_a, {}), (place_b, {}), (top, filters)])
        times = [time for stream in streams for time in stream.times]
        markers = {"markA": self._marker(row_a), "markB": self._marker(row_b), "Active": "A"}
        content = {
            "data streams": [self._stream(n, stream, filters) for n, stream in enumerate(streams)],
            "Model": _section(
                "model", {"range": self._range((min(times), max(times))), "bins": _BINS}
            ),
            "Markers": _section("markers", markers),
            "ViewTop": top_row or 0,
            "MainWindow": _WINDOW_SIZE,
        }
        text = json.dumps(_section("session", content), indent=2, ensure_ascii=False)
        with replacing(path) as file:
            file.write(os.fsencode(text + "\n"))

    def _open(
        self, number: int, session: str | os.PathLike[str], marks: list[Event | int | None]
    ) -> Stream:
        path = self._paths[number]
        original = reopen(path, like=self._trace)
        if os.path.isfile(path) and _opens_in_kernelshark(path):
            return Stream(path, original, original, number, marks)
        copy = os.path.abspath(session) + (f".{number}" if number else "") + ".dat"
        if os.path.exists(copy) and any(os.path.samefile(copy, own) for own in self._paths):
            raise UsageError(f"{copy} is the trace itself; name another session file")
        with replacing(copy) as file:
            original._core.write_dat(file.fileno())
        return Stream(copy, reopen(copy), original, number, marks)

    @staticmethod
    def _marker(row: int | None) -> dict[str, Any]:
        return {"isSet": False} if row is None else {"isSet": True, "row": row}

    def _range(self, whole: tuple[int, int]) -> list[int]:
        start, end = (
            default if bound is None else bound
            for bound, default in zip(_query.bounds(self.range), whole)
        )
        if end < start:
            raise UsageError(f"the range ends at {end}, before it begins at {start}")
        # A bin cannot be shorter than one nanosecond.
        return [start, max(end, start + _BINS)]

    def _event_names(self, patterns: Names) -> list[str]:
        core, names = self._trace._core, self._trace._reader.names
        types = (index for pattern in _query.names(patterns) for index in core.match(pattern))
        return sorted({names[index].replace(":", "/", 1) for index in types})

    def _filters(self) -> Filters:
        filters: Filters = {
            "show event filter": self._event_names(self.show_events),
            "hide event filter": self._event_names(self.hide_events),
            "show task filter": _query.numbers(self.show_tasks),
            "hide task filter": _query.numbers(self.hide_tasks),
            "show cpu filter": _query.numbers(self.show_cpus),
            "hide cpu filter": _query.numbers(self.hide_cpus),
        }
        return {name: items for name, items in filters.items() if items}

    def _stream(self, number: int, stream: Stream, filters: Filters) -> dict[str, Any]:
        data = {
            "file": stream.path,
            "name": "top buffer",
            "time": os.stat(stream.path).st_mtime_ns // 10**9,
        }
        cpus = stream.cpus if self.cpu_plots is None else _query.numbers(self.cpu_plots)
        content = {
            "stream id": number,
            "data": _section("data", data),
            "filters": _section("filter", {"filter mask": _FILTER_LIST_AND_GRAPH, **filters}),
            "plugins": _section("plugins", {"registered": [[name, True] for name in _PLUGINS]}),
            "CPUPlots": sorted(stream.cpus.intersection(cpus)),
            "TaskPlots": sorted(stream.pids.intersection(_query.numbers(self.task_plots))),
        }
        return _section("stream", content)
