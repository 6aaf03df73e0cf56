"""The files that an analysis writes: whole or not at all, and over others only with --force."""

from __future__ import annotations

import argparse
import contextlib
import os
import stat
import sys
import warnings
from collections.abc import Callable, Iterator

from kstrace.analysis.run import Run
from kstrace.scripting import Output, new_output, printable


class OutputFiles(Run):
    """A part of Analysis."""

    def __init__(self, description: str | None) -> None:
        super().__init__(description)
        self._outputs: list[str] = []
        self._output_options: list[str] = []
        self._held: list[tuple[str, Output]] | None = None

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

    def _check_outputs(self) -> None:
        """The run on the baseline writes none."""
        if self.is_baseline:
            vars(self.options).update(dict.fromkeys(self._output_options))
            self._outputs.clear()
        for path in self._outputs:
            self._check_output(path)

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
