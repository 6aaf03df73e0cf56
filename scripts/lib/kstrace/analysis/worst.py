"""--worst: the longest spans, and when they happened."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import kstrace
from kstrace.analysis.report import Analysis, Row, count_argument
from kstrace.analysis.text import Clock, Column, Number

PLACE = {"task": "common_comm", "pid": "common_pid", "cpu": "common_cpu"}


def add_worst_option(analysis: Analysis, help: str, default: int = 0) -> None:
    analysis.parser.add_argument(
        "--worst",
        type=count_argument,
        default=default,
        metavar="N",
        help=f"{help} (default: %(default)s)",
    )


class WorstSpans:
    """The `count` spans of the largest `value` among those that pass the filter.

    Give its `aggregations` to attach() or aggregate(); for a count of 0 there are none.
    `columns` has a span's column for each key of a case. A `delay` is the time before the span.
    """

    def __init__(
        self,
        count: int,
        span: str,
        columns: dict[str, str],
        value: str = "duration",
        *,
        filter: str = "complete == 1",
        clip: bool = False,
    ) -> None:
        self._columns, self._value = columns, value
        keep = [*columns.values(), "start", "duration"]
        more: Row = {"filter": filter, "clip": clip, "percentiles": False, "keep": keep}
        self.aggregations = (
            [kstrace.Aggregation(span, (), value, worst=count, **more)] if count else []
        )

    def _describe(self, span: dict[str, Any]) -> Row:
        start, end = span["start"], span["start"] + span["duration"]
        if self._value == "delay":
            start, end = start - span["delay"], start
        case = {key: span[column] for key, column in self._columns.items()}
        return {**case, "start_ns": start, "end_ns": end, "total_ns": span[self._value]}

    def cases(self) -> list[Row]:
        """The worst first."""
        groups = (group for each in self.aggregations for group in each)
        return [self._describe(span) for group in groups for span in group.worst]


def worst_spans(*arguments: Any, **more: Any) -> WorstSpans:
    """WorstSpans that the script's own pass fills."""
    spans = WorstSpans(*arguments, **more)
    kstrace.current().attach(*spans.aggregations)
    return spans


def _interval(case: Row, clock: Clock) -> str:
    """As --time takes it."""
    moments = case["start_ns"], case["end_ns"]
    return ",".join(
        clock.moment(ts).removesuffix(" s") if clock.is_time else str(ts) for ts in moments
    )


def print_worst(
    analysis: Analysis, title: str, cases: Sequence[Row], *, is_of_thread: bool = True
) -> None:
    """With a command that explains the first case: its thread's path, or else all events."""
    if not cases:
        return
    clock, first = analysis.clock, cases[0]
    columns = [Column(key, key) for key in first if not key.endswith("_ns")]
    columns += [Column("time", "total_ns"), Column("from,to", "interval")]
    rows = [{**case, "interval": Number(_interval(case, clock))} for case in cases]
    analysis.print_cases(title, columns, rows)
    time = f"--time {rows[0]['interval']}"
    if is_of_thread and first["pid"] > 0:
        print(f"To see what it waited for: kstrace critical-path --tid {first['pid']} {time}\n")
    else:
        print(f"To see what happened meanwhile: kstrace script {time}\n")
