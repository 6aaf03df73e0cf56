"""The report of an analysis: its tables, caveats and JSON, and the options that shape them."""

from __future__ import annotations

import argparse
import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, Protocol, TypeVar

from kstrace.analysis import comparison
from kstrace.analysis.baseline import Baseline
from kstrace.analysis.json_text import is_sequence, json_pieces
from kstrace.analysis.missing_events import MissingEvents
from kstrace.analysis.output_files import OutputFiles
from kstrace.analysis.text import Column, table
from kstrace.scripting import counted, printable

Row = dict[str, Any]
Value = TypeVar("Value")

BAR_WIDTH = 40
TOTAL_OR_WORST = {"total": "total_ns", "worst": "max_ns"}
ENDED_EARLY = {
    "damaged": "The trace is damaged: the results cover its intact events. "
    "Where a CPU's events are missing, times can be too long.",
    "interrupted": "Interrupted: the results cover only the start of the trace.",
    "failed": "The run failed: the results cover only the start of the trace.",
}


class Matcher(Protocol):
    """Such as kstrace.Pairs."""

    @property
    def unmatched_entries(self) -> int: ...
    @property
    def unmatched_exits(self) -> int: ...


class Rows(Protocol):
    """A list of rows, or something that makes them only when they are printed."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Row]: ...


def count_argument(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 0 or more")
    return int(text)


def largest_first(rows: Iterable[Row], key: str = "total_ns") -> list[Row]:
    return sorted(rows, key=itemgetter(key), reverse=True)


class Analysis(OutputFiles, MissingEvents):
    """A script makes one, adds its options to `parser`, and prints its results through it."""

    # What all reports say of a Durations.summary().
    STATISTICS = (
        Column("count", "count"),
        Column("total", "total_ns"),
        Column("mean", "mean_ns"),
        Column("p50", "p50_ns"),
        Column("p99", "p99_ns"),
        Column("worst", "max_ns"),
    )

    def __init__(
        self,
        description: str | None,
        top: int = 20,
        *,
        keys: Sequence[str] = (),
        measures: Sequence[Column] = (STATISTICS[1], STATISTICS[0], *STATISTICS[2:]),
    ) -> None:
        """With `keys`, it takes --baseline. Two rows match if they agree in those that they have.

        `measures` are the figures that --compare can choose. The first is the default.
        """
        super().__init__(description)
        self.keys = keys
        self.measure = measures[0]
        self._measures = {column.heading: column for column in measures}
        self._sort_keys: dict[str, str] = {}
        self.parser.add_argument("--json", action="store_true", help="print everything as JSON")
        self.parser.add_argument(
            "--top",
            type=count_argument,
            default=top,
            metavar="N",
            help="rows to show in each table (default: %(default)s); 0 shows all",
        )
        if keys:
            Baseline.add_options(self.parser, list(self._measures))

    def add_sort(self, keys: dict[str, str] = TOTAL_OR_WORST) -> None:
        """Adds --sort. `keys` has a row's key for each choice. The first is the default."""
        self._sort_keys = keys
        help = f"sort key (default: {next(iter(keys))})"
        self.parser.add_argument("--sort", choices=list(keys), help=help)

    @property
    def sort_key(self) -> str:
        return self._sort_keys[self.options.sort or next(iter(self._sort_keys))]

    @property
    def _sorted_by(self) -> Column | None:
        """What --sort chooses, if it is given."""
        is_given = self._sort_keys and self.options.sort
        return Column(self.options.sort, self.sort_key) if is_given else None

    @property
    def _order(self) -> Column | None:
        """That of a comparison, where --sort and --compare choose different figures."""
        compared = self._measures.get(self.options.compare)
        return self._sorted_by if compared and compared != self._sorted_by else None

    def parse_options(self) -> argparse.Namespace:
        """An output that cannot be written ends the run here, before the trace is read."""
        self.parser.parse_args(namespace=self.options)
        self.measure = self._sorted_by or self.measure
        if self.keys:
            self._baseline.take_options(self.parser, self.options)
            self.measure = self._measures.get(self.options.compare, self.measure)
        self._check_outputs()
        if self.options.json and self.options.top and not self._outputs:
            self.warn_of_unused("--top", "with --json, which has every row")
        return self.options

    @property
    def row_limit(self) -> int | None:
        """How many rows of a table are needed; None for all."""
        needs_all = self.options.json or self.has_baseline or self.is_baseline
        return None if needs_all else self.options.top or None

    def baseline_of(self, name: str, value: Value) -> Value | None:
        """The value that the run on the baseline gave here under this name, if there is one."""
        if self.has_baseline and self.status in ("interrupted", "failed"):
            self.fail("nothing was compared, because the trace was not read to its end")
        old: Value | None = self._started_baseline().exchange(name, value)
        return old

    def _started_baseline(self) -> Baseline:
        if not self._baseline.has_started:
            self.trace_header(self.info)
        return self._baseline

    def _check_keys(self, what: str, rows: Sequence[Row]) -> None:
        if problem := comparison.explain_unfit_keys(rows, self.keys):
            self.fail(f"cannot compare {what}: {problem}")

    def print_table(
        self,
        title: str,
        columns: Iterable[Column],
        rows: Rows,
        *,
        name: str | None = None,
        compares: bool = True,
        measure: Column | None = None,
    ) -> None:
        """Prints the first --top rows; nothing if there are none.

        With a baseline, it compares them with the table of the same `name`, or else `title`.
        """
        columns, measure = list(columns), measure or self.measure
        compares = compares and (self.has_baseline or self.is_baseline)
        if compares:
            rows = list(rows)
            self._check_keys(f"the table '{title}'", rows)
            old = self.baseline_of(f"table {name or title}", (title, columns, rows, measure))
            old_rows, order = old[2] if old else [], measure
            title += f": change in {measure.heading}"
            if self._order and any(self._order.key in row for row in [*rows[:1], *old_rows[:1]]):
                order = self._order
                title += f", sorted by the change in {order.heading}"
            rows = comparison.compare(rows, old_rows, self.keys, order.key)
        shown = list(itertools.islice(rows, min(self.options.top, len(rows)) or None))
        if len(shown) < len(rows):
            title += f" ({len(shown)} of {len(rows)}; --top 0 shows all)"
        if compares:
            columns, shown = comparison.table_of_changes(
                columns, shown, self.keys, measure.key, self.clock
            )
        if rows:
            print(f"{title}\n{table(columns, shown, self.clock)}\n")

    def print_cases(self, title: str, columns: Iterable[Column], rows: Sequence[Row]) -> None:
        """A table that neither --top nor a baseline changes."""
        if rows:
            print(f"{title}\n{table(columns, rows, self.clock)}\n")

    def print_remaining_tables(self) -> None:
        """Those that only the baseline has. print_caveats() includes this."""
        for name, (title, columns, _, measure) in self._started_baseline().unused("table "):
            self.print_table(
                f"Only in the baseline: {title}", columns, [], name=name, measure=measure
            )

    def print_histogram(self, title: str, buckets: Sequence[Row]) -> None:
        old = self.baseline_of(f"histogram {title}", buckets)
        columns = [Column("from", "from_ns"), Column("below", "below_ns")]
        if self.has_baseline:
            rows = comparison.compare(buckets, old or [], (), "count")
            columns, rows = comparison.table_of_changes(
                columns, rows, comparison.BUCKET_KEYS, "count", self.clock
            )
        else:
            most = max((bucket["count"] for bucket in buckets), default=0)
            rows = [{**row, "bar": "#" * -(-row["count"] * BAR_WIDTH // most)} for row in buckets]
            columns += [Column("count", "count"), Column("", "bar")]
        if rows:
            print(f"{title}\n{table(columns, rows, self.clock)}\n")

    def caveats(self, *matchers: Matcher) -> list[str]:
        """Sentences that say what the figures omit."""
        lines = []
        if matchers:
            entries, exits = self._unmatched(matchers).values()
            lines.append(
                f"Unmatched: {counted(entries, 'entry', 'entries')}, {counted(exits, 'exit')}."
            )
        if self.lost["gaps"]:
            lines.append(self._describe_losses())
        if not self.clock.is_time:
            clock = printable(str(self.info["clock"]))
            lines.append(f"The trace's clock, {clock}, is not time: durations are in its ticks.")
        if self.status in ENDED_EARLY:
            lines.append(ENDED_EARLY[self.status])
        return lines + [f"Baseline: {line}" for line in self.baseline_of("caveats", lines) or []]

    def print_caveats(self, *matchers: Matcher) -> None:
        self.print_remaining_tables()
        for line in self.caveats(*matchers):
            print(line)

    @staticmethod
    def _unmatched(matchers: Sequence[Matcher]) -> dict[str, int]:
        return {
            "entries": sum(matcher.unmatched_entries for matcher in matchers),
            "exits": sum(matcher.unmatched_exits for matcher in matchers),
        }

    def print_json(self, report: Row, *matchers: Matcher, cases: Sequence[str] = ()) -> None:
        """Adds the caveats. If the clock is not time, keys end in _ticks instead of _ns.

        The lists that `cases` names keep their order and length when there is a baseline.
        """
        report = {
            **report,
            "unmatched": self._unmatched(matchers),
            "lost": self.lost,
            "clock_is_time": self.clock.is_time,
            "status": self.status,
        }
        if self.has_baseline or self.is_baseline:
            report = {
                key: list(each) if is_sequence(each) else each for key, each in report.items()
            }
            for name, rows in report.items():
                if name not in cases and comparison.is_rows(rows):
                    self._check_keys(f"the list '{name}'", rows)
            if not (old := self.baseline_of("json", report)):
                return
            order = self._order or self.measure
            report = comparison.compare_reports(report, old, self.keys, order.key, cases)
        sys.stdout.writelines(json_pieces(report, self.clock.is_time))
