"""The time in which a trace does not show whether a CPU was busy."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Collection, Iterator

import kstrace
from kstrace.analysis.spans import CPU_WAITS
from kstrace.intervals import FOREVER, merged

Interval = tuple[int, int]

POWER_SPANS = ("span:cpu_idle", "span:cpu_frequency")


def find_holes(trace: kstrace.Trace) -> list[Interval]:
    """The parts of several inputs' time for which none has the CPUs' events."""
    instances = trace.span_times("span:thread") or [
        each for span in POWER_SPANS for each in trace.span_times(span)
    ]
    recorded = [(start, end) for _, start, end in instances]
    first, last = trace.time_span
    ends = [first, *(bound for times in merged(recorded) for bound in times), last]
    return [(since, until) for since, until in zip(ends[::2], ends[1::2]) if since < until]


def find_other_gaps(trace: kstrace.Trace) -> set[tuple[int, int]]:
    """The CPU and end of each gap in an instance from which no span of the CPUs is made."""
    used = {name for span in ("span:thread", *POWER_SPANS) for name, *_ in trace.span_times(span)}
    losses = trace.unfiltered("time").losses  # after the call that refuses a pipe
    own = {(loss.cpu, loss.ts) for loss in losses if loss.instance in used}
    return {(loss.cpu, loss.ts) for loss in losses} - own


class UnknownTime:
    """A CPU's gaps and the holes between inputs are unknown. So is a stretch before, between or
    after them in which the CPU has no switch, because only a switch tells what it was running.
    """

    def __init__(self, holes: list[Interval]) -> None:
        self.holes = holes
        self.gaps: dict[int, list[Interval]] = {}  # by CPU
        # By CPU: where each stretch begins.
        self._starts: defaultdict[int, list[int]] = defaultdict(
            lambda: [0, *(until for _, until in holes)]
        )
        self._switches: dict[tuple[int, int], int] = {}  # the time of one, by CPU and stretch
        # By CPU: a switch before this time tells nothing new, which spares most calls.
        self.first_doubt: defaultdict[int, int] = defaultdict(int)

    def add_gap(self, cpu: int, since: int, until: int) -> None:
        own = self.gaps.setdefault(cpu, [])
        own.append((max(since, own[-1][1] if own else 0), until))
        self._begin_stretch(cpu, since, until)

    def _begin_stretch(self, cpu: int, since: int, until: int) -> None:
        # A gap without a length follows the CPU's last event, which may be a switch.
        bisect.insort(self._starts[cpu], until + (since == until))
        self.first_doubt[cpu] = min(self.first_doubt[cpu], until)

    def add_switch(self, cpu: int, ts: int) -> None:
        starts = self._starts[cpu]
        following = bisect.bisect(starts, ts)
        self._switches[cpu, starts[following - 1]] = ts
        if self.first_doubt[cpu] >= starts[following - 1]:
            self.first_doubt[cpu] = starts[following] if following < len(starts) else FOREVER

    def _stretches_without_switch(self, cpu: int) -> Iterator[Interval]:
        """Each reaches to the end of the next gap or hole."""
        starts = sorted(set(self._starts[cpu]))
        gap_ends = {until for _, until in self.gaps.get(cpu, [])}
        for start, end in zip(starts, [*starts[1:], FOREVER]):
            if (cpu, start) not in self._switches:
                yield start - (start - 1 in gap_ends), end

    def may_miss_gaps(self, cpus: Collection[int], window_count: int) -> bool:
        """--time hides the gaps outside its windows, which matter until the next switch."""
        if self.gaps or self.holes or window_count > 1:
            return True
        return any((cpu, 0) not in self._switches for cpu in cpus)

    def add_hidden_gaps(self, whole: kstrace.Trace, ignored: set[tuple[int, int]]) -> None:
        known = ignored | {(cpu, until) for cpu, own in self.gaps.items() for _, until in own}
        for loss in whole.losses:
            if loss.cpu >= 0 and (loss.cpu, loss.ts) not in known:
                bisect.insort(self.gaps.setdefault(loss.cpu, []), (loss.since, loss.ts))
                self._begin_stretch(loss.cpu, loss.since, loss.ts)
        switches, self._switches = self._switches, {}
        for (cpu, _), ts in switches.items():
            self.add_switch(cpu, ts)

    def add_hidden_switches(self, whole: kstrace.Trace, cpus: Collection[int]) -> None:
        """Reads the stretches in which the filters have shown none."""
        doubts = {
            cpu: stretches
            for cpu in {*cpus, *self.gaps}
            if (self.holes or cpu in self.gaps)
            and (stretches := list(self._stretches_without_switch(cpu)))
        }
        if not doubts:
            return
        times = merged(stretch for stretches in doubts.values() for stretch in stretches)
        for span in whole.events("span:thread", cpus=list(doubts), time=[*times]):
            if span["has_start"] and span["state"] not in CPU_WAITS:
                self.add_switch(span.cpu, span["start"])
            elif span["has_end"] and span["state"] == "running":
                self.add_switch(span.cpu, span.ts)

    def of(self, cpu: int, *, has_load: bool, has_switches: bool) -> list[Interval]:
        """`has_switches` is about the trace. Without a load, idle states tell what they can."""
        gaps = self.gaps.get(cpu, [])
        unknown = [*gaps, *self.holes]
        if unknown and has_switches:
            since = 0 if has_load else gaps[0][1] if gaps else FOREVER
            unknown += (each for each in self._stretches_without_switch(cpu) if each[0] >= since)
        return merged(unknown)
