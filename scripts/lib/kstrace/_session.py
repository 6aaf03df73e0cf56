"""Session files for KernelShark 2."""

from __future__ import annotations

import json
import os
from typing import Any

from _kstrace import Event, UsageError

from . import _query
from ._files import replacing
from ._query import Names, Numbers, Span
from ._session_rows import Stream, survey
from ._trace import Trace

_BINS = 1000
_FILTER_LIST_AND_GRAPH = 7
# KernelShark's own, which draw a task's wakeup latency and the gaps.
_PLUGINS = ("sched_events", "missed_events")


def _section(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    return {"type": f"kshark.config.{kind}", **content}


def _usable_path(trace: Trace, info: dict[str, Any]) -> str:
    given = info["path"]
    if info["format"] != "trace.dat":
        raise UsageError(f"KernelShark opens only trace.dat files, and {given} is {info['format']}")
    path = os.path.normpath(os.path.join(trace._folder, given))
    if not path.endswith(".dat") or not os.path.isfile(path):
        raise UsageError(f"KernelShark opens only files whose names end in .dat, not {given}")
    with open(path, "rb") as file:
        if file.read(3) != b"\x17\x08\x44":
            raise UsageError(f"KernelShark cannot unpack {given}; unpack it first")
    return path


class Session:
    """A view of a trace.dat, for `kernelshark -s FILE`. Every setting is also an attribute.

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
        self._paths = [_usable_path(trace, info) for info in trace.info["inputs"]]
        self.range = range
        self.marker_a, self.marker_b, self.top = marker_a, marker_b, top
        self.cpu_plots, self.task_plots = cpu_plots, task_plots
        self.show_events, self.hide_events = show_events, hide_events
        self.show_tasks, self.hide_tasks = show_tasks, hide_tasks
        self.show_cpus, self.hide_cpus = show_cpus, hide_cpus

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file, which holds only as long as the trace keeps its path and its time."""
        if os.path.exists(path) and any(os.path.samefile(path, own) for own in self._paths):
            raise UsageError(f"{os.fspath(path)} is the trace itself; name another file")
        marks = [self.marker_a, self.marker_b, self.top]
        streams, span, (row_a, row_b, top) = survey(self._paths, marks)
        if top is None:
            top = min((row for row in (row_a, row_b) if row is not None), default=0)
        markers = {"markA": self._marker(row_a), "markB": self._marker(row_b), "Active": "A"}
        content = {
            "data streams": [self._stream(*numbered) for numbered in enumerate(streams)],
            "Model": _section("model", {"range": self._range(span), "bins": _BINS}),
            "Markers": _section("markers", markers),
            "ViewTop": top,
        }
        text = json.dumps(_section("session", content), indent=2, ensure_ascii=False)
        with replacing(path) as file:
            file.write(os.fsencode(text + "\n"))

    @staticmethod
    def _marker(row: int | None) -> dict[str, Any]:
        return {"isSet": False} if row is None else {"isSet": True, "row": row}

    def _range(self, whole: tuple[int, int]) -> list[int]:
        start, end = (
            default if bound is None else max(0, _query.nanoseconds(bound))
            for bound, default in zip(self.range, whole)
        )
        if end < start:
            raise UsageError(f"the range ends at {end}, before it begins at {start}")
        # A bin cannot be shorter than one nanosecond.
        return [start, max(end, start + _BINS)]

    def _event_names(self, patterns: Names) -> list[str]:
        core, names = self._trace._core, self._trace._names
        types = (index for pattern in _query.names(patterns) for index in core.match(pattern))
        return sorted({names[index].replace(":", "/", 1) for index in types})

    def _filters(self) -> dict[str, Any]:
        filters = {
            "show event filter": self._event_names(self.show_events),
            "hide event filter": self._event_names(self.hide_events),
            "show task filter": _query.numbers(self.show_tasks),
            "hide task filter": _query.numbers(self.hide_tasks),
            "show cpu filter": _query.numbers(self.show_cpus),
            "hide cpu filter": _query.numbers(self.hide_cpus),
        }
        used = {name: items for name, items in filters.items() if items}
        return _section("filter", {"filter mask": _FILTER_LIST_AND_GRAPH, **used})

    def _stream(self, number: int, stream: Stream) -> dict[str, Any]:
        data = {
            "file": stream.path,
            "name": stream.instance or "top buffer",
            "time": os.stat(stream.path).st_mtime_ns // 10**9,
        }
        cpus = sorted(stream.cpus) if self.cpu_plots is None else _query.numbers(self.cpu_plots)
        content = {
            "stream id": number,
            "data": _section("data", data),
            "filters": self._filters(),
            "plugins": _section("plugins", {"registered": [[name, True] for name in _PLUGINS]}),
            "CPUPlots": [cpu for cpu in cpus if cpu in stream.cpus],
            "TaskPlots": [pid for pid in _query.numbers(self.task_plots) if pid in stream.pids],
        }
        return _section("stream", content)
