"""What a session's callbacks get, apart from samples."""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

import _kstrace

from . import _constants, _installed

# The start of perf_event_attr.
_ATTR = struct.Struct("=IIQQQQQI")
_UNKNOWN_TYPE = -1  # of a counter in perf script's text
_USUAL_PARTS = (
    _constants.SAMPLE_TID
    | _constants.SAMPLE_TIME
    | _constants.SAMPLE_ID
    | _constants.SAMPLE_CPU
    | _constants.SAMPLE_RAW
)


class evsel(_kstrace.Named):
    """A type of event. str() gives "evsel(sched:sched_switch)"."""

    type: int
    size: int
    config: int
    sample_period: int
    sample_type: int
    read_format: int
    wakeup_events: int
    ids: list[int]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        """A script makes one only to open it, so this gives one of perf's own module."""
        return _installed.find("evsel")(*arguments, **keywords)


def make_evsel(
    name: str, number: int, is_tracepoint: int, attr: bytes | None, ids: bytes | None
) -> evsel:
    """Only perf records `attr`."""
    made = _kstrace.Named.__new__(evsel, f"evsel({name})")
    made.ids = memoryview(ids or b"").cast("Q").tolist()
    kind = _constants.TYPE_TRACEPOINT if is_tracepoint else _UNKNOWN_TYPE
    (
        made.type,
        made.size,
        made.config,
        made.sample_period,
        made.sample_type,
        made.read_format,
        _,
        made.wakeup_events,
    ) = _ATTR.unpack_from(attr) if attr else (kind, 0, number, 1, _USUAL_PARTS, 0, 0, 0)
    return made


class thread:
    """A thread. It follows the session, so comm() is the name that it has by now."""

    __slots__ = ("_comm", "pid", "ppid", "tid")
    cpu = -1  # perf knows it only in a hardware trace

    def __init__(self, pid: int, tid: int, ppid: int, comm: str) -> None:
        self.pid, self.tid, self.ppid, self._comm = pid, tid, ppid, comm

    def comm(self) -> str:
        return self._comm


class switch_event(NamedTuple):
    """A thread left or got a CPU. The other thread is known if whole CPUs were recorded."""

    type: int
    misc: int
    sample_time: int
    sample_cpu: int
    sample_pid: int
    sample_tid: int
    next_prev_pid: int | None
    next_prev_tid: int | None
    evsel: evsel | None
    sample_id: int
    sample_stream_id: int
    sample_period: int = 0


class call_return(NamedTuple):
    """A call that the function_graph tracer recorded. The references count samples from 1."""

    db_id: int
    parent_id: int
    comm: str
    pid: int
    tid: int
    call_time: int
    return_time: int
    call_ref: int
    return_ref: int
    flags: int
    call_path: tuple[_kstrace.callchain_node, ...]
    # Only a hardware trace has these.
    branch_count: int = 0
    insn_count: int = 0
    cyc_count: int = 0
    machine_pid: int = 0


class _Unsampled:
    """perf writes these records itself, so they have no event and none of a sample's values."""

    evsel = None
    sample_pid = sample_tid = sample_time = sample_cpu = 0
    sample_id = sample_stream_id = sample_period = 0


class _Reading(NamedTuple):
    type: int
    id: int
    cpu: int
    thread: int
    val: int
    ena: int
    run: int


class stat_event(_Reading, _Unsampled):
    """A counter's total since the start. `thread` is a position in the recorded list of threads."""


class _Round(NamedTuple):
    type: int
    time: int
    stat_round_type: int


class stat_round_event(_Round, _Unsampled):
    """The end of an interval. `stat_round_type` is 1 at the end of the recording."""
