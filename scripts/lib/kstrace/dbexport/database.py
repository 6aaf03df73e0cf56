"""What an export needs of a database, and the thread that works on it beside the script."""

from __future__ import annotations

import array
import functools
import itertools
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from kstrace.dbexport.schema import Column, Table, quote

Job = Callable[[], object]

FORCE_HINT = "use --force to replace it"
_WAITING_JOBS = 2
_STOP_SECONDS = 30


class ExportError(Exception):
    """An expected failure, whose message is all that the user needs."""


class Database(ABC):
    """A database that is being written. None of it is visible before publish()."""

    name: str  # for messages, so without a password
    types: ClassVar[dict[str, str]]  # of columns, where they differ from the schema's
    errors: tuple[type[Exception], ...]  # expected ones, which get no traceback

    @abstractmethod
    def reach(self) -> None:
        """Connects and checks. It changes nothing, so it may be interrupted anywhere."""

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def execute(self, statement: str) -> None: ...

    @abstractmethod
    def create_table(self, table: Table) -> None: ...

    @abstractmethod
    def prepare_rows(self, table: Table, values: list[Any]) -> list[Job]:
        """Takes over the values of some rows, one after another. Only jobs use the database."""

    def default_of(self, column: Column) -> int:
        """Until complete(), what a column of `samples` gets from rows that leave it out."""
        return 0

    def packing(self) -> str | None:
        """After open(): the encoding for a RowPacker, if rows may bypass prepare_rows()."""
        return None

    def prepare_packed(self, table: Table, rows: bytes, keys: range) -> list[Job]:
        """As prepare_rows(), for rows in that encoding. `keys` has theirs if consecutive."""
        raise NotImplementedError

    def release_rows(self) -> list[Job]:
        """The jobs for rows that prepare_rows() has held back."""
        return []

    @abstractmethod
    def hex_of(self, expression: str) -> str: ...

    @abstractmethod
    def complete(self) -> None:
        """Does the slow work that is left when all rows are in."""

    def steps_left(self) -> int:
        """Of complete(), for the progress line. Another thread asks."""
        return 1

    @abstractmethod
    def publish(self) -> None: ...

    @abstractmethod
    def interrupt(self) -> None:
        """Makes the statement fail that another thread is running."""

    @abstractmethod
    def discard(self) -> None:
        """Undoes all since the start of open(), which may have failed."""

    def define(self, table: Table, key_type: str = "bigint") -> str:
        """The statement that creates the table."""
        columns = [self._define_column(table, column) for column in table.columns]
        if table.has_key:
            columns[0] = f"{quote(table.columns[0].name)} {key_type}"
        return f"CREATE TABLE {quote(table.name)} ({', '.join(columns)})"

    def _define_column(self, table: Table, column: Column) -> str:
        kind = self.types.get(column.type, column.type)
        if table.defaults_to_zero:
            kind += f" DEFAULT {'false' if kind == 'boolean' else self.default_of(column)}"
        return f"{quote(column.name)} {kind}"


def as_signed(numbers: list[int]) -> list[int]:
    """Unsigned 64-bit numbers as the signed ones with the same bits."""
    return array.array("q", array.array("Q", numbers).tobytes()).tolist()


def arrays_as_text(arrays: list[list[int]], column: Column, brackets: str) -> list[str]:
    """Such as [1,2] for each array. All are formatted together, which is several times as fast."""
    numbers = list(itertools.chain.from_iterable(arrays))
    if column.is_unsigned_64:
        numbers = as_signed(numbers)
    formats = {
        length: brackets[0] + ",".join(["%d"] * length) + brackets[1]
        for length in set(map(len, arrays))
    }
    return (" ".join(map(formats.__getitem__, map(len, arrays))) % tuple(numbers)).split(" ")


class Worker:
    """Runs jobs in order on a thread. After a failure it skips the rest, and callers get that."""

    def __init__(self) -> None:
        self._jobs: queue.Queue[list[Job]] = queue.Queue(_WAITING_JOBS)
        self._running = threading.Lock()
        self._failure: Exception | None = None
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, jobs: list[Job]) -> None:
        """Waits while the thread is behind, which bounds the memory in use."""
        self._jobs.put(jobs)
        self._check()

    def run(self, function: Callable[..., object], *arguments: object) -> None:
        """Waits for the call, in a way that Ctrl-C can interrupt."""
        self.submit([functools.partial(function, *arguments)])
        self._jobs.join()
        self._check()

    def stop(self, interrupt: Callable[[], None]) -> None:
        """When this returns, no job is running or will run."""
        self._failure = ExportError("the export was stopped")
        deadline = time.monotonic() + _STOP_SECONDS
        while not self._running.acquire(timeout=0.05):
            if time.monotonic() > deadline:
                raise ExportError("the database does not respond")
            interrupt()
        self._running.release()

    def _check(self) -> None:
        if self._failure:
            raise self._failure

    def _work(self) -> None:
        while True:
            for job in self._jobs.get():
                with self._running:
                    try:
                        if not self._failure:
                            job()
                    except Exception as failure:
                        self._failure = failure
            self._jobs.task_done()
