"""One run of an analysis: its command line, what it knows of the trace, and its messages."""

from __future__ import annotations

import argparse
import atexit
import contextlib
import functools
import gc
import os
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

import kstrace
from kstrace.analysis.baseline import Baseline
from kstrace.analysis.text import Clock
from kstrace.scripting import command_name, counted, guard_stdout, printable, require


class _HelpFormatter(argparse.RawDescriptionHelpFormatter):
    """argparse makes one for each option, and would import shutil for the width, which is slow."""

    def __init__(self, prog: str) -> None:
        try:
            columns = int(os.environ.get("COLUMNS") or os.get_terminal_size(1).columns)
        except (ValueError, OSError):
            columns = 0
        super().__init__(prog, width=(columns if columns > 0 else 80) - 2)


class Run:
    """The base of the parts of Analysis."""

    def __init__(self, description: str | None) -> None:
        self.name = os.path.basename(sys.argv[0]).removesuffix(".py")
        self._baseline = Baseline(self.say, self.fail)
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
        guard_stdout()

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

    @functools.cached_property
    def info(self) -> dict[str, Any]:
        return kstrace.current().info

    @functools.cached_property
    def clock(self) -> Clock:
        return Clock(all(each["clock_is_time"] for each in self.info["inputs"]))

    def trace_header(self, info: dict[str, Any]) -> None:
        """As the script's own callback, it has the baseline read at the same time as the trace."""
        self.info = info
        self._baseline.start([each["path"] for each in info["inputs"]], self.clock.is_time)
        if len({each["host"] for each in info["inputs"]} - {None}) > 1:
            self.say(
                "warning: the inputs come from several machines; their pids and CPUs are mixed"
            )

    def trace_lost(self, count: int | None, *more: int | None) -> None:
        """As the script's own callback, it keeps kstrace from repeating the losses on stderr.

        It need not count them. Scripts for 0.1.0 call it with a gap's count.
        """

    @property
    def lost(self) -> dict[str, int]:
        """The sums of the gaps that the script's pass has met."""
        return dict(sys.modules["perf_trace_context"].perf_script_context.lost)

    def _describe_losses(self) -> str:
        gaps, events, unknown = self.lost.values()
        amount = f"{'at least ' if unknown else ''}{counted(events, 'event')}"
        if unknown == gaps:
            amount = "an unknown number of events"
        return f"The recording lost {amount} in {counted(gaps, 'gap')}."

    @property
    def status(self) -> str:
        """How the reading ended: "done", "damaged", "interrupted" or "failed"."""
        return str(sys.modules["perf_trace_context"].perf_script_context.status)

    def say(self, message: str) -> None:
        lines = "\n".join(map(printable, message.split("\n")))
        print(f"{self.name}: {lines}", file=sys.stderr)

    def fail(self, message: str) -> NoReturn:
        self.say(message)
        sys.exit({"damaged": 3, "interrupted": 130}.get(self.status, 1))

    @contextlib.contextmanager
    def failing_in_one_line(self) -> Iterator[None]:
        """A kstrace.Error is not a bug in the script, so it gets no traceback."""
        try:
            yield
        except kstrace.Error as error:
            self.fail(str(error))

    def require(self, module: str, purpose: str) -> None:
        """Ends the run with one line if an optional package is missing."""
        try:
            require(module, purpose)
        except ImportError as error:
            self.fail(str(error))
