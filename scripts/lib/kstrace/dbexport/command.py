"""An exporter as a command: its arguments, its messages, and cleaning up after an early end."""

from __future__ import annotations

import argparse
import atexit
import collections
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any, NoReturn

import kstrace
from kstrace.dbexport import schema
from kstrace.dbexport.database import Database, ExportError, Job, Worker
from kstrace.dbexport.export import Export
from kstrace.scripting import command_name, counted, guard_stdout, printable, show_progress

_WORDS = ("all", "calls", "callchains")
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# The database's thread needs Python between statements, and would wait 5 ms for it each time.
_SWITCH_SECONDS = 0.0002
_PROGRESS_SECONDS = 0.1


def install(script: dict[str, Any], target: str, choose: Callable[[str, bool], Database]) -> None:
    """Makes an exporter of the script whose globals are `script`.

    `choose` gets the argument that the help calls `target`, and whether --force was given.
    """
    guard_stdout()
    options = _parse_arguments(script, target)
    try:
        command = _Command(script, options, choose(options.target, options.force))
    except ExportError as error:
        _fail(str(error))
    script.update(
        perf_db_export_mode=True,
        perf_db_export_calls=options.calls and ("calls" in options.words or "optional"),
        perf_db_export_callchains=options.callchains,
        trace_header=command.begin,
        trace_end=command.end,
        stat__interval=command.note_readings,
    )


def _parse_arguments(script: dict[str, Any], target: str) -> argparse.Namespace:
    name = os.path.basename(sys.argv[0]).removesuffix(".py")
    parser = argparse.ArgumentParser(
        prog=name,
        usage=f"kstrace {name} [options] TRACE {target} [all] [calls] [callchains]"
        if command_name() == name
        else f"kstrace script -s {name} TRACE {target} [all] [calls] [callchains] [-- options]",
        description=script["__doc__"],
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("target", metavar=target, help="where to export")
    add(
        "words",
        nargs="*",
        default=[],
        metavar="all calls callchains",
        help="as in perf; the default",
    )
    add("-f", "--force", action="store_true", help="replace an earlier export")
    add("--no-calls", dest="calls", action="store_false", help="leave the table `calls` empty")
    add("--no-callchains", dest="callchains", action="store_false", help="leave out callchains")
    add("--labels", action="store_true", help="add a column FIELD_label to fields with labels")
    options = parser.parse_intermixed_args()
    if not options.target:
        parser.error(f"{target} is empty")
    for word in options.words:
        if word not in _WORDS:
            parser.error(f"{word!r} is not one of {', '.join(_WORDS)}")
        if word != "all" and not getattr(options, word):
            _say(f"warning: `{word}` has no effect with --no-{word}")
    return options


def _say(message: str) -> None:
    """A message may quote names from the trace, which must not control the terminal."""
    print("kstrace:", printable(" ".join(message.split())), file=sys.stderr)


def _fail(message: str) -> NoReturn:
    _say(message)
    sys.exit(1)


def _exit_on_signal(number: int, frame: object) -> NoReturn:
    sys.exit(128 + number)


def _ignore_signals() -> None:
    for number in _ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextlib.contextmanager
def _showing_progress(describe: Callable[[], str]) -> Iterator[None]:
    """One statement may take minutes, so the line also counts the seconds."""
    start, has_ended = monotonic(), threading.Event()

    def show() -> None:
        while not has_ended.wait(_PROGRESS_SECONDS):
            show_progress(f"{describe()} ({monotonic() - start:.0f} s)")

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


class _Command:
    def __init__(
        self, script: dict[str, Any], options: argparse.Namespace, database: Database
    ) -> None:
        self._script = script
        self._options = options
        self._database = database
        self._expected: tuple[type[Exception], ...] = (ExportError, *database.errors)
        self._has_readings = False
        self._worker = Worker()
        self._export = Export(database, self._submit, options.labels)

    def begin(self, header: dict[str, Any]) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _exit_on_signal)
        sys.setswitchinterval(_SWITCH_SECONDS)
        atexit.register(self._discard)
        with self._plain_errors(), _showing_progress(lambda: "opening the database"):
            self._database.reach()
            self._worker.run(self._database.open)
        self._export.flush()
        self._script.update(self._export.callbacks(header, self._script["perf_script_context"]))

    def note_readings(self, time: int) -> None:
        self._has_readings = True

    def end(self) -> None:
        status = self._script["perf_script_context"].status
        if status not in ("done", "damaged"):
            _say(f"{status}; nothing was exported")
            return
        self._add_metadata(is_damaged=status == "damaged")
        self._export.flush()
        with self._plain_errors():
            self._complete()
        atexit.unregister(self._discard)
        _say(f"exported {counted(self._export.samples, 'sample')} to {self._database.name}")
        if self._export.gaps:
            gaps = counted(self._export.gaps, "gap")
            _say(f"warning: the recording lost events; the table `losses` has {gaps}")
        if self._has_readings:
            _say("warning: readings of `perf stat record` are left out; use export-to-jsonl")

    def _add_metadata(self, is_damaged: bool) -> None:
        """At the end, because a pipe may give its host and kernel late."""
        own = {
            "schema_version": schema.VERSION,
            "kstrace_version": kstrace.__version__,
            "damaged": is_damaged,
            "calls": self._options.calls,
            "callchains": self._options.callchains,
        }
        for number, facts in enumerate([own, *kstrace.current().info["inputs"]]):
            self._export.add_metadata(number, {k: facts[k] for k in facts if k != "instances"})

    def _complete(self) -> None:
        database = self._database
        statements = collections.deque(schema.last_statements(database.hex_of))

        def describe() -> str:
            return f"indexing, {counted(len(statements) + database.steps_left(), 'step')} left"

        with _showing_progress(describe):
            self._worker.submit(database.release_rows())
            while statements:
                self._worker.run(database.execute, statements[0])
                statements.popleft()
            self._worker.run(database.complete)
            _ignore_signals()
            database.publish()

    def _submit(self, jobs: list[Job]) -> None:
        with self._plain_errors():
            self._worker.submit(jobs)

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except self._expected as error:
            reason = error.strerror if isinstance(error, OSError) else None
            _fail(f"cannot export to {self._database.name}: {reason or error}")

    def _discard(self) -> None:
        _ignore_signals()
        try:
            self._worker.stop(self._database.interrupt)
            self._database.discard()
        except self._expected as error:
            _say(f"cannot roll back the export to {self._database.name}: {error}")
