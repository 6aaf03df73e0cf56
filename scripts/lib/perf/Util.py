"""perf's Util module: time arithmetic, running statistics, syscall and error names."""

from __future__ import annotations

import errno
import os

TYPE_CHECKING = False  # importing typing would slow down the start of every script
if TYPE_CHECKING:
    from collections.abc import MutableMapping
    from typing import Any

# Scripts rely on getting errno and os from `from Util import *`.
__all__ = [
    "FUTEX_CLOCK_REALTIME",
    "FUTEX_CMD_MASK",
    "FUTEX_PRIVATE_FLAG",
    "FUTEX_WAIT",
    "FUTEX_WAKE",
    "NSECS_PER_SEC",
    "add_stats",
    "avg",
    "clear_term",
    "errno",
    "nsecs",
    "nsecs_nsecs",
    "nsecs_secs",
    "nsecs_str",
    "os",
    "strerror",
    "syscall_name",
]

NSECS_PER_SEC = 1_000_000_000

FUTEX_WAIT = 0
FUTEX_WAKE = 1
FUTEX_PRIVATE_FLAG = 128
FUTEX_CLOCK_REALTIME = 256
FUTEX_CMD_MASK = ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)

_syscall_names: dict[int, str] = {}


def avg(total: float, n: float) -> float:
    """The mean of n values that add up to total."""
    return total / n


def nsecs(secs: int, nsecs: int) -> int:
    """A handler's common_secs and common_nsecs as one number."""
    return secs * NSECS_PER_SEC + nsecs


def nsecs_secs(nsecs: int) -> int:
    """The whole seconds of a time."""
    return nsecs // NSECS_PER_SEC


def nsecs_nsecs(nsecs: int) -> int:
    """The part of a time below one second."""
    return nsecs % NSECS_PER_SEC


def nsecs_str(nsecs: int) -> str:
    """A time or a difference as seconds, with nine decimals."""
    seconds, fraction = divmod(abs(int(nsecs)), NSECS_PER_SEC)
    return f"{'-' if nsecs < 0 else ''}{seconds}.{fraction:09d}".rjust(15)


def add_stats(dict: MutableMapping[Any, Any], key: object, value: float) -> None:
    """Counts value into dict[key], which is (minimum, maximum, mean, count)."""
    if key not in dict:
        dict[key] = (value, value, value, 1)
        return
    low, high, mean, count = dict[key]
    dict[key] = (min(low, value), max(high, value), (mean * count + value) / (count + 1), count + 1)


def clear_term() -> None:
    """Clears the terminal."""
    print("\x1b[H\x1b[2J")


def syscall_name(id: int) -> str:
    """The name of a system call on the traced machine, or else its number."""
    name = _syscall_names.get(id)
    if name is None:
        name = _syscall_names[id] = _look_up_syscall(id) or str(id)
    return name


def _look_up_syscall(number: int) -> str | None:
    try:
        import _kstrace
    except ImportError:  # imported by a plain Python, where there is no traced machine
        return None
    name: str | None = _kstrace.syscall_name(number)
    return name


def strerror(nr: int) -> str:
    """The name of an error number of either sign, such as ENOENT."""
    return errno.errorcode.get(abs(nr), f"Unknown {nr} errno")
