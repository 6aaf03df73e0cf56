"""The events of the running kernel."""

from __future__ import annotations

import contextlib
import os
import signal
import weakref
from collections.abc import Sequence

import _kstrace
from _kstrace import DamageError, Event, UsageError

from . import _query
from ._query import Names, Numbers
from ._reader import warn
from ._tuples import Loss

_MAX_SECONDS = 1e9
_MAX_BUFFER_KB = 1 << 30

_sessions: weakref.WeakSet[Live] = weakref.WeakSet()


def live(
    event: Names,
    *,
    command: Sequence[str | os.PathLike[str]] = (),
    all_tasks: bool = False,
    cpus: Numbers | None = None,
    pids: Numbers | None = None,
    filter: str | None = None,
    duration: float | None = None,
    buffer_kb: int | None = None,
    stacks: bool = False,
    trace_self: bool = False,
) -> Live:
    """Traces the events that match the names or patterns, from now on. It needs root.

    With a command, it traces that and its children until it ends. `duration` is in seconds.
    """
    if isinstance(command, (str, bytes)):
        raise UsageError(f"a command is a list of words, such as [{command!r}]")
    if duration is not None and not 0 < duration <= _MAX_SECONDS:
        raise UsageError(f"a duration cannot be {duration!r} seconds")
    if buffer_kb is not None and not 1 <= buffer_kb <= _MAX_BUFFER_KB:
        raise UsageError(f"a buffer cannot have {buffer_kb!r} KiB")
    _catch_fatal_signals()
    core = _kstrace.open_live(
        ",".join(_query.names(event)) or None,
        _number_list(cpus),
        _number_list(pids),
        filter,
        tuple(map(os.fsencode, command)),
        max(1, round(duration * 1e9)) if duration else 0,
        buffer_kb or 0,
        all_tasks,
        trace_self,
        stacks,
    )
    return Live(core)


def _number_list(given: Numbers | None) -> str | None:
    return None if given is None else ",".join(map(str, _query.numbers(given)))


def _on_fatal_signal(number: int, _frame: object) -> None:
    for session in list(_sessions):
        _kstrace.abandon_live(session._core)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _catch_fatal_signals() -> None:
    """They still end the program, but not before the instances are removed."""
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:
            with contextlib.suppress(ValueError):  # only the main thread may
                signal.signal(number, _on_fatal_signal)


class Live:
    """What kstrace.live() returns: an iterator of Events, which may be kept."""

    def __init__(self, core: _kstrace.Trace) -> None:
        self._core = core
        self._reported: set[str] = set()
        self._knows_losses = False
        self._final_losses: list[Loss] = []
        self._is_closed = False
        self._reading = core.events((), ())
        _sessions.add(self)
        self._reading.start()
        self.folder = _kstrace.wait_for_live(core)
        """The tracing instance, which has the trace_marker file."""
        self._report(core.warnings())

    @property
    def losses(self) -> list[Loss]:
        """The gaps so far. If nobody asks for them, they are a warning at the end."""
        self._knows_losses = True
        return self._final_losses if self._is_closed else self._read_losses()

    def stop(self) -> None:
        """Stops tracing; the iterator ends after the events so far. Any thread may call it."""
        _kstrace.stop_live(self._core)

    def close(self) -> None:
        """Stops tracing, drops the events that wait, and removes the instance."""
        if self._is_closed:
            return
        self._is_closed = True
        lost = None if self._knows_losses else self._reading.describe_losses()
        with contextlib.suppress(UsageError):  # it has failed, or another thread is reading
            self._final_losses = self._read_losses()
        self._reading.close()
        self._report(self._core.warnings())
        if lost:
            warn(f"live tracing lost {lost}; try a larger buffer_kb or a filter")

    def __iter__(self) -> Live:
        return self

    def __next__(self) -> Event:
        if self._is_closed:
            raise StopIteration
        try:
            return next(self._reading)
        except StopIteration:
            self.close()
            if damage := self._core.damage():
                raise DamageError("; ".join(damage)) from None
            raise

    def __enter__(self) -> Live:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _read_losses(self) -> list[Loss]:
        return [Loss(*loss) for loss in self._reading.losses()]

    def _report(self, messages: list[str]) -> None:
        for message in messages:
            if message not in self._reported:
                self._reported.add(message)
                warn(message)
