"""What the analyses of latencies share. For them --time is the start and end of the trace."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter, itemgetter
from typing import Any

import kstrace
from kstrace.analysis.report import Analysis, Row, largest_first

# States of span:thread. Such a span does not begin with a switch on the CPU that it names.
CPU_WAITS = ("runnable", "preempted")
_FIRST, _LAST = attrgetter("first"), attrgetter("last")


def complete_spans(
    span: str, by: list[str], value: str | None = "duration", *, filter: str = "", **more: Any
) -> kstrace.Aggregation:
    """Aggregates the spans that have both their ends in the trace, in the script's own pass."""
    condition = f"complete == 1 && ({filter})" if filter else "complete == 1"
    aggregation = kstrace.Aggregation(span, by, value, filter=condition, clip=True, **more)
    kstrace.current().attach(aggregation)
    return aggregation


class SpansInWindow:
    """Groups of spans whose `total` is the time inside --time. Other figures are of whole spans.

    Give its `aggregations` to attach() or aggregate().
    """

    def __init__(
        self, span: str, by: list[str], *, filter: str | None = None, percentiles: bool = True
    ) -> None:
        def durations(**more: Any) -> kstrace.Aggregation:
            return kstrace.Aggregation(span, by, "duration", filter=filter, **more)

        self.aggregations = [durations(percentiles=percentiles)]
        if kstrace.current().is_filtered_by("time"):
            self.aggregations.append(durations(percentiles=False, clip="duration"))

    def __iter__(self) -> Iterator[kstrace.Group]:
        whole, *clipped = (iter(each) for each in self.aggregations)
        return _with_totals_of(clipped[0], whole) if clipped else whole


def _with_totals_of(
    clipped: Iterator[kstrace.Group], whole: Iterator[kstrace.Group]
) -> Iterator[kstrace.Group]:
    for inside in clipped:
        group = next(each for each in whole if each.key == inside.key)
        group.total = inside.total
        yield group


def by_thread(groups: Iterable[kstrace.Group]) -> Iterator[list[kstrace.Group]]:
    """For keys that begin with a pid. With a million threads, itertools.groupby is much slower."""
    own: list[kstrace.Group] = []
    pid = None
    for group in groups:
        if group.key[0] == pid:
            own.append(group)
            continue
        if own:
            yield own
        own, pid = [group], group.key[0]
    if own:
        yield own


def latest(groups: list[kstrace.Group]) -> kstrace.Group:
    """The one with the last event, whose key has a thread's last name."""
    return max(groups, key=_LAST) if len(groups) > 1 else groups[0]


def in_trace_order(groups: Iterable[kstrace.Group]) -> list[kstrace.Group]:
    return sorted(groups, key=_FIRST)


class Statistics:
    """A row for each group, and the figures of all. It holds one group's values at a time.

    `describe` gives the keys of a row that are not statistics.
    """

    def __init__(
        self, groups: Iterable[kstrace.Group], describe: Callable[[kstrace.Group], Row]
    ) -> None:
        self._whole = kstrace.Durations()
        rows = []
        for group in groups:
            self._whole.update(group.durations)
            figures = {**group.durations.summary(), "total_ns": group.total}
            rows.append((group.first, {**describe(group), **figures}))
        self._rows = [row for _, row in sorted(rows, key=itemgetter(0))]

    def __bool__(self) -> bool:
        return bool(self._rows)

    def rows(self, key: str = "total_ns") -> list[Row]:
        """The largest first, and equal ones in the order of the trace."""
        return largest_first(self._rows, key)

    def summary(self) -> Row:
        return {**self._whole.summary(), "total_ns": sum(row["total_ns"] for row in self._rows)}

    def histogram(self) -> list[Row]:
        return self._whole.histogram()


class Unmatched:
    """Counts the spans that lack an end or a start, for print_caveats() and print_json()."""

    def __init__(self, span: str, *, attaches: bool = True) -> None:
        ends = ["has_start", "has_end"]
        self.spans = kstrace.Aggregation(span, ends, filter="complete == 0", clip=True)
        if attaches:
            kstrace.current().attach(self.spans)

    @property
    def unmatched_entries(self) -> int:
        return sum(group.count for group in self.spans if group.key == (1, 0))

    @property
    def unmatched_exits(self) -> int:
        return sum(group.count for group in self.spans if group.key == (0, 1))


def warn_of_kernel_filters(analysis: Analysis, *, cpus: bool = False, tasks: bool = False) -> None:
    """A recording is filtered after pairing. Live, the kernel drops CPUs and tasks before that."""
    if analysis.info["format"] == "live":
        analysis.warn_of_split_pairs(cpus=cpus, tasks=tasks)
