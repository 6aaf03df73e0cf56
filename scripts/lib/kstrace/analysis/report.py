"""What every analysis has: its options, its clock, its lost events and its output."""

from __future__ import annotations

import argparse
import atexit
import contextlib
import functools
import gc
import itertools
import os
import stat
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NoReturn, Protocol, TypeVar

import kstrace
from kstrace.analysis import comparison
from kstrace.analysis.baseline import Baseline
from kstrace.analysis.json_text import is_sequence, json_pieces
from kstrace.analysis.text import Clock, Column, table
from kstrace.scripting import (
    Output,
    command_name,
    counted,
    guard_stdout,
    new_output,
    printable,
    require,
)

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
CPU_FILTERS = ("cpu",)
TASK_FILTERS = ("pid", "tid", "comm")
FILTERS = ("event", "instance", "time", "filter", "symbols", "dsos", *CPU_FILTERS, *TASK_FILTERS)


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


def _given(filters: Iterable[str]) -> str:
    """The filter options among `filters` that the user gave."""
    return " and ".join(kstrace.current().filter_flags(*filters))


class _HelpFormatter(argparse.RawDescriptionHelpFormatter):
    """argparse makes one for each option, and would import shutil for the width, which is slow."""

    def __init__(self, prog: str) -> None:
        try:
            columns = int(os.environ.get("COLUMNS") or os.get_terminal_size(1).columns)
        except (ValueError, OSError):
            columns = 0
        super().__init__(prog, width=(columns if columns > 0 else 80) - 2)


class Analysis:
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
        self.name = os.path.basename(sys.argv[0]).removesuffix(".py")
        self.keys = keys
        self.measure = measures[0]
        self._measures = {column.heading: column for column in measures}
        self._sort_keys: dict[str, str] = {}
        self._baseline = Baseline(self.say, self.fail)
        self._outputs: list[str] = []
        self._output_options: list[str] = []
        self._held: list[tuple[str, Output]] | None = None
        self.options = argparse.Namespace()
        is_command = command_name() == self.name
        if is_command:  # it leaves nothing open, so Python need not collect garbage as it exits
            atexit.register(gc.freeze)
        self.parser = argparse.ArgumentParser(
            prog=f"kstrace {self.name}"
            if is_command
            else f"kstrace script -s {self.name} [TRACE] --",
            usage="%(prog)s [options] [TRACE]" if is_command else None,
            description=description,
            formatter_class=_HelpFormatter,
            allow_abbrev=False,  # or a new option could break an old command line
        )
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
        guard_stdout()

    def add_output(self, *flags: str, suffix: str, help: str) -> None:
        """Adds an option that names a file to write, and with the first one --force."""

        def checked(path: str) -> str:
            if not path.lower().endswith(suffix):
                raise argparse.ArgumentTypeError(f"the name must end in {suffix}")
            self._outputs.append(path)
            return path

        if self.parser.get_default("force") is None:
            self.parser.add_argument("--force", action="store_true", help="replace earlier outputs")
        action = self.parser.add_argument(*flags, type=checked, metavar=f"FILE{suffix}", help=help)
        self._output_options.append(action.dest)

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
        if self.is_baseline:
            vars(self.options).update(dict.fromkeys(self._output_options))
            self._outputs.clear()
        for path in self._outputs:
            self._check_output(path)
        if self.options.json and self.options.top and not self._outputs:
            self.warn_of_unused("--top", "with --json, which has every row")
        return self.options

    def warn_of_unused(self, option: str, when: str) -> None:
        """Unless the user left the option at its default."""
        name = option.lstrip("-").replace("-", "_")
        if getattr(self.options, name) != self.parser.get_default(name) and not self.is_baseline:
            self.say(f"warning: {option} has no effect {when}")

    @property
    def has_baseline(self) -> bool:
        return self._baseline.is_given

    @property
    def is_baseline(self) -> bool:
        """Whether this is the second run of the script, on the baseline. Its stdout is dropped."""
        return self._baseline.is_this_run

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

    def _check_output(self, path: str) -> None:
        directory = os.path.dirname(path) or "."
        if not os.path.isdir(directory):
            sys.exit(f"{self.name}: cannot create {path}: there is no directory {directory}")
        if not os.path.lexists(path):
            return
        if not stat.S_ISREG(os.lstat(path).st_mode):
            sys.exit(f"{self.name}: {path} is not a regular file, so it is not replaced")
        if not self.options.force:
            sys.exit(f"{self.name}: {path} exists; use --force to replace it")

    @contextlib.contextmanager
    def failing_in_one_line(self) -> Iterator[None]:
        """A kstrace.Error is not a bug in the script, so it gets no traceback."""
        try:
            yield
        except kstrace.Error as error:
            self.fail(str(error))

    @contextlib.contextmanager
    def _reporting_problems(self, path: str) -> Iterator[None]:
        if self.status not in ("done", "damaged"):
            self.fail(f"{path} was not written, because the trace was not read to its end")
        self._check_output(path)
        try:
            with self.failing_in_one_line(), warnings.catch_warnings(record=True) as raised:
                yield
        except OSError as error:
            sys.exit(f"{self.name}: cannot write {path}: {error.strerror or error}")
        for warning in raised:
            self.say(f"warning: {printable(str(warning.message))}")

    @contextlib.contextmanager
    def writing(self, path: str) -> Iterator[None]:
        """Goes around code that writes an output itself. An incomplete run gets no output."""
        with self._reporting_problems(path):
            yield
        self.say(f"wrote {path}")

    @contextlib.contextmanager
    def holding_outputs(self) -> Iterator[None]:
        """The block's files appear only once its report is printed, so a failure leaves none."""
        held = self._held = []
        try:
            yield
            sys.stdout.flush()
        except BrokenPipeError:  # as with `| head`, which is no failure
            self._commit(held)
            raise
        else:
            self._commit(held)
        finally:
            self._held = None
            for _, output in held:
                output.close()

    def _commit(self, outputs: list[tuple[str, Output]]) -> None:
        for path, output in outputs:
            with self.writing(path):
                output.commit()

    def save(self, path: str, write: Callable[[str], object]) -> None:
        """`write` gets the name of a temporary file, which then becomes `path`."""
        if self._held is None:
            with self.holding_outputs():
                self.save(path, write)
            return
        with self._reporting_problems(path):
            output = new_output(path)
            self._held.append((path, output))
            write(output.temporary_path())

    def write(self, path: str, content: bytes) -> None:
        def write_content(temporary: str) -> None:
            with open(temporary, "wb") as file:
                file.write(content)

        self.save(path, write_content)

    def require(self, module: str, purpose: str) -> None:
        """Ends the run with one line if an optional package is missing."""
        try:
            require(module, purpose)
        except ImportError as error:
            self.fail(str(error))

    def require_fields(self, event: str, numbers: str, texts: str = "") -> None:
        """Ends the run with one line if the trace has the event, but not with these fields."""
        needed = dict.fromkeys(numbers.split(), "integer") | dict.fromkeys(texts.split(), "text")
        for fields in kstrace.current().formats_of(event):
            kinds = {field.name: field.kind for field in fields}
            lacking = [
                f"{name} as {'text' if kind == 'text' else 'a number'}" if name in kinds else name
                for name, kind in needed.items()
                if kinds.get(name) != kind
            ]
            if lacking:
                own = ", ".join(name for name in kinds if not name.startswith("common_"))
                self.say(
                    f"{event} lacks fields that this analysis needs: {', '.join(lacking)}. "
                    f"In this trace it has {own or 'none'}"
                )
                sys.exit(1)

    @functools.cached_property
    def info(self) -> Row:
        return kstrace.current().info

    @functools.cached_property
    def clock(self) -> Clock:
        return Clock(all(each["clock_is_time"] for each in self.info["inputs"]))

    def trace_header(self, info: Row) -> None:
        """As the script's own callback, it has the baseline read at the same time as the trace."""
        self.info = info
        self._baseline.start([each["path"] for each in info["inputs"]], self.clock.is_time)
        if len({each["host"] for each in info["inputs"]} - {None}) > 1:
            self.say(
                "warning: the inputs come from several machines; their pids and CPUs are mixed"
            )

    def trace_lost(self, *gap: int | None) -> None:
        """As the script's own callback, it keeps kstrace from repeating the losses on stderr."""

    @property
    def lost(self) -> dict[str, int]:
        """The sums of the gaps that the script's pass has met."""
        return dict(sys.modules["perf_trace_context"].perf_script_context.lost)

    @property
    def status(self) -> str:
        """How the reading ended: "done", or a key of ENDED_EARLY."""
        return str(sys.modules["perf_trace_context"].perf_script_context.status)

    def say(self, message: str) -> None:
        lines = "\n".join(map(printable, message.split("\n")))
        print(f"{self.name}: {lines}", file=sys.stderr)

    def fail(self, message: str) -> NoReturn:
        self.say(message)
        sys.exit({"damaged": 3, "interrupted": 130}.get(self.status, 1))

    def accepts_none(self, what: str, *events: str) -> bool:
        """Whether finding no `what` is a result, and not a sign that `events` were not recorded.

        A perf.data describes only what was recorded. Other formats may describe any event, so
        there it is a result only in a comparison, and with a warning.
        """
        if self.status != "done" or not all(map(kstrace.current().formats_of, events)):
            return False
        is_recorded = all(each["format"] == "perf.data" for each in self.info["inputs"])
        given = _given(FILTERS)
        if not (self.has_baseline or self.is_baseline or (is_recorded and not given)):
            return False
        among = f" among the events selected by {given}" if given else ""
        doubt = f", which counts as 0 and is right only if you recorded {' and '.join(events)}"
        self.say(
            f"found no {what}{among}" if is_recorded else f"warning: found no {what}{among}{doubt}"
        )
        return True

    def fail_for_lack_of(
        self, what: str, commands: Iterable[str], *, is_filtered: bool = True
    ) -> NoReturn:
        """Ends the run. Unless a filter may be the cause, it says how to record what is lacking."""
        if self.status == "failed":
            sys.exit(1)  # kstrace tells the cause
        if self.lost["gaps"]:
            self.say(self._describe_losses())
        if self.status != "done":
            self.fail(f"the part of the trace that was read has no {what}")
        if unusable := kstrace.current().unpairable_events:
            advice = ". Give their formats with --formats" * (self.info["format"] == "text")
            self.fail(f"cannot use {', '.join(unusable)} without the fields they lack{advice}")
        listed = "".join(f"\n    {command}" for command in commands)
        given = _given(FILTERS)
        if is_filtered and given and self.info["format"] != "live":
            self.fail(f"found no {what} among the events selected by {given}")
        self.fail(f"found no {what}. To record them:{listed}")

    def fail_for_lack_of_events(self, *events: str) -> NoReturn:
        options = " ".join(f"-e '{name}'" if "*" in name else f"-e {name}" for name in events)
        commands = [f"trace-cmd record {options} sleep 10", f"perf record -a {options} sleep 10"]
        if self.info["format"] == "live":
            commands = [f"kstrace script --live {options} -s {self.name}"]
        self.fail_for_lack_of(f"events to pair ({', '.join(events)})", commands)

    def warn_of_split_pairs(self, *, cpus: bool = False, tasks: bool = False) -> None:
        """For an analysis whose entry and exit may be on different CPUs, or in different tasks."""
        if given := _given(CPU_FILTERS * cpus + TASK_FILTERS * tasks):
            self.say(
                f"warning: {given} can hide one half of a pair of events; the other half is then "
                "ignored, or paired with the wrong event, which gives too long a time"
            )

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

    def _describe_losses(self) -> str:
        gaps, events, unknown = self.lost.values()
        amount = f"{'at least ' if unknown else ''}{counted(events, 'event')}"
        if unknown == gaps:
            amount = "an unknown number of events"
        return f"The recording lost {amount} in {counted(gaps, 'gap')}."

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
