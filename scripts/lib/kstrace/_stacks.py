"""The distinct stacks of a trace, added up in C."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import _kstrace
from _kstrace import UsageError

from . import _query
from ._query import Names

# In the order of the bits of enum ks_stack_key.
KEYS = ("comm", "pid", "tid", "cpu", "sampled", "line", "ip")


class Frame(NamedTuple):
    """What is unknown, or was not asked for with `by`, is empty or 0."""

    symbol: str
    dso: str
    is_kernel: bool
    is_inlined: bool
    path: str  # of the source file
    line: int
    ip: int


class Stack(NamedTuple):
    """The events with one stack. What was not asked for with `by` is None."""

    event: str
    comm: Any
    pid: Any
    tid: Any
    cpu: Any
    frames: tuple[Any, ...]  # outermost first
    sampled: Any  # the frame of the sample's own address, which is never an inlined one
    samples: int
    period: int  # the sum of the periods, or of the field that `weight` names


class EventTotal(NamedTuple):
    samples: int
    period: int
    is_tracepoint: bool


class SleepCounts(NamedTuple):
    begun: int
    ended_by_switch: int
    ended_by_wakeup: int
    latest_start: int
    end_not_recorded: int


class Stacks:
    """What Trace.stacks() and kstrace.collect_stacks() return. Iterating gives each Stack."""

    def __init__(
        self, trace: _kstrace.Trace, by: Names, weight: str | None, bare_tracepoints: bool
    ) -> None:
        keys = set(_query.names(by))
        if unknown := sorted(keys.difference(KEYS)):
            raise UsageError(f"stacks can be told apart by {', '.join(KEYS)}; not {unknown[0]!r}")
        bits = sum(1 << KEYS.index(key) for key in keys)
        self._core = _kstrace.Stacks(trace, bits, weight, not bare_tracepoints)

    @staticmethod
    def period_is_time(event: str) -> bool:
        """Whether that event's periods are nanoseconds, as cpu-clock's are."""
        return _kstrace.Stacks.period_is_time(event)

    @property
    def events(self) -> dict[str, EventTotal]:
        """The events that have stacks, by name."""
        totals: dict[str, EventTotal] = {}
        for name, samples, period, is_tracepoint in self._core.events():
            old = totals.get(name, EventTotal(0, 0, is_tracepoint))
            totals[name] = EventTotal(old.samples + samples, old.period + period, is_tracepoint)
        return totals

    @property
    def frames(self) -> list[Frame]:
        """The distinct frames."""
        return list(dict.fromkeys(map(Frame._make, self._core.frames())))

    def merged(self, label: Callable[[Frame], Any]) -> Iterator[Stack]:
        """The stacks with label(frame) in place of each frame. Those that become equal are merged.

        They come sorted, one at a time. The labels must be hashable and comparable.
        """
        labels = [label(Frame._make(frame)) for frame in self._core.frames()]
        distinct = sorted(set(labels))
        rank_of = {each: rank for rank, each in enumerate(distinct)}
        ranks = array("I", (rank_of[each] for each in labels))
        # Equal labels are one object, which makes comparing stacks quick.
        rows = self._core.sorted(tuple(distinct[rank] for rank in ranks), ranks.tobytes())
        return map(Stack._make, rows)

    def finish_sleeps(self) -> SleepCounts:
        """For `off_cpu`, after the pass: adds the last sleeps of a trace that lacks switch-ins."""
        return SleepCounts._make(self._core.finish_sleeps())

    def __iter__(self) -> Iterator[Stack]:
        return self.merged(lambda frame: frame)


def collect_stacks(
    event: Names | None = None,
    *,
    by: Names = "comm",
    weight: str | None = None,
    bare_tracepoints: bool = False,
    off_cpu: bool = False,
) -> Stacks:
    """For trace_begin: like Trace.stacks(), but the result fills up during the script's own pass.

    So it also works on a pipe and live, and beside handlers. With `off_cpu`, the stacks are those
    of sleeps, weighted by the time until the thread ran again.
    """
    trace = _kstrace.current()
    if trace is None:
        raise UsageError("only a script that kstrace runs can collect stacks; use Trace.stacks()")
    stacks = Stacks(trace, by, weight, bare_tracepoints)
    if off_cpu:
        if event is not None or weight is not None:
            raise UsageError("`off_cpu` chooses the event and the weight itself")
        event = "span:thread"
        stacks._core.follow_sleeps(tuple(_query.time_windows(trace.time_windows())))
    stacks._core.join_script(None if event is None else ",".join(_query.names(event)))
    return stacks
