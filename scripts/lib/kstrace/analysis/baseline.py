"""The option --baseline, and the results that pass from the run on the baseline to the main one."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from kstrace.scripting import report_damage, trace_options

if TYPE_CHECKING:  # it is slow to import, and most runs have no baseline
    from kstrace.analysis.baseline_run import BaselineRun

# The options whose values seldom suit two recordings.
PARTICULAR = ("time", "pid", "tid", "kallsyms", "vmlinux")
FILTERS = ("event", "cpu", "comms", "instance", "filter", "symbols", "dsos")
REPLACEABLE = (*PARTICULAR, "symfs", "formats", *FILTERS)
EXIT_DAMAGED = 3

Option = tuple[str, str]


def _option_argument(text: str) -> Option:
    name, equals, value = text.partition("=")
    if not equals or name not in REPLACEABLE:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not OPTION=VALUE, with one of {', '.join(REPLACEABLE)}"
        )
    return name, value


def _doubtful_options(own: Sequence[Option]) -> list[str]:
    """Those that the baseline inherits, though they probably describe only the other trace."""
    names = (
        name
        for name, value in trace_options()
        if name in PARTICULAR and not (name == "time" and "%" in (value or ""))
    )
    return [name for name in dict.fromkeys(names) if name not in dict(own)]


class Baseline:
    def __init__(self, say: Callable[[str], None], fail: Callable[[str], NoReturn]) -> None:
        self._say, self._fail = say, fail
        self._path: str | None = None
        self._options: list[Option] = []
        self._fd: int | None = None  # where the run on the baseline sends its results
        self._run: BaselineRun | None = None
        self._results: dict[str, Any] | None = None
        self._used: set[str] = set()
        self._clock_is_time = True
        self.has_started = False

    @staticmethod
    def add_options(parser: argparse.ArgumentParser, measures: Sequence[str]) -> None:
        parser.add_argument("--baseline", metavar="TRACE", help="show the changes since this trace")
        parser.add_argument(
            "--baseline-with",
            type=_option_argument,
            action="append",
            default=[],
            metavar="OPTION=VALUE",
            help="read the baseline with another value of an option, as in tid=1234; "
            "an empty value drops the option",
        )
        parser.add_argument(
            "--compare",
            choices=measures,
            metavar="COLUMN",
            help=f"the figure to compare with the baseline: {', '.join(measures)}"
            if len(measures) > 1
            else argparse.SUPPRESS,
        )
        parser.add_argument("--as-baseline", type=int, help=argparse.SUPPRESS)

    def take_options(self, parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
        if options.baseline is None and (options.baseline_with or options.compare):
            parser.error("--baseline-with and --compare need --baseline")
        self._fd, self._options = options.as_baseline, options.baseline_with
        self._path = options.baseline if self._fd is None else None

    @property
    def is_given(self) -> bool:
        return self._path is not None

    @property
    def is_this_run(self) -> bool:
        return self._fd is not None

    def start(self, inputs: Sequence[str | None], clock_is_time: bool) -> None:
        self._clock_is_time, self.has_started = clock_is_time, True
        if self._path is None:
            self.exchange("clock is time", clock_is_time)
            return
        if self._path == "-" and "-" in inputs:
            self._fail("the trace and the baseline cannot both come from standard input")
        from kstrace.analysis.baseline_run import BaselineRun

        try:
            if self._path != "-":
                os.stat(self._path)
            self._run = BaselineRun(self._path, self._options)
        except OSError as error:
            self._fail(f"cannot read the baseline {self._path}: {error.strerror}")
        for name in _doubtful_options(self._options):
            self._say(
                f"warning: --{name} applies to the baseline too; "
                f"--baseline-with {name}=VALUE gives the baseline its own"
            )

    def _wait(self) -> dict[str, Any]:
        assert self._run
        status, messages = self._run.wait()
        for message in filter(None, re.split(r"\n(?! )", messages)):
            self._say(f"baseline: {message.split(': ', 1)[-1]}")
        if status not in (0, EXIT_DAMAGED):
            self._fail(f"cannot compare with the baseline {self._path}")
        results = self._run.results()
        if status == EXIT_DAMAGED:
            if len(results) < 2:
                self._fail(f"cannot compare with the baseline {self._path}")
            report_damage("the comparison covers only the intact events of the baseline")
        if results["clock is time"] != self._clock_is_time:
            self._fail("cannot compare the traces: the clock of only one of them is time")
        return results

    def exchange(self, name: str, value: Any) -> Any:
        """The run on the baseline sends its value. The main run gets it, once that has ended."""
        if self._fd is not None:
            from kstrace.analysis.baseline_run import send

            send(self._fd, name, value)
        if self._path is None:
            return None
        if self._results is None:
            self._results = self._wait()
        self._used.add(name)
        return self._results.get(name)

    def unused(self, prefix: str) -> list[tuple[str, Any]]:
        """The values whose names begin so, and that the main run has not asked for."""
        self.exchange(prefix, None)
        return [
            (name.removeprefix(prefix), value)
            for name, value in (self._results or {}).items()
            if name.startswith(prefix) and name not in self._used
        ]
