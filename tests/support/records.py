"""One shape for an event, so that the writer, the oracle and kstrace can be compared."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field, replace

HARDIRQ, SOFTIRQ, NMI = 0x08, 0x10, 0x40
STACKS = ("ftrace:kernel_stack", "ftrace:user_stack")


@dataclass
class Record:
    """Equality covers what every source knows: the members down to `ips`."""

    name: str  # "sched:sched_switch"
    ts: int
    cpu: int
    pid: int
    fields: dict  # by the manual's table of values, without the common fields
    instance: str = ""
    flags: int = 0
    ips: list = field(default_factory=list)  # the callchain's addresses, innermost first
    lost: int = field(default=0, compare=False)  # events lost just before; -1 if not counted
    comm: str | None = field(default=None, compare=False)
    callchain: list | None = field(default=None, compare=False)  # the frames' dicts
    sample: dict | None = field(default=None, compare=False)
    text: str | None = field(default=None, compare=False)


def decode_text(raw: bytes) -> str:
    return raw.split(b"\0")[0].decode(errors="backslashreplace")


def merge(streams) -> list[Record]:
    """Merges per-CPU lists by time. Ties go to the lower CPU, then to the earlier list."""
    return list(heapq.merge(*streams, key=lambda record: (record.ts, record.cpu)))


def fold_stacks(records) -> list[Record]:
    """The events that handlers get: a stack record becomes its event's `ips`.

    Its event is the last one of the same buffer, CPU, pid and interrupt level.
    """
    events = []
    waiting = {}  # (instance, cpu) -> interrupt level -> (event, the stacks that it has)
    for record in records:
        levels = waiting.setdefault((record.instance, record.cpu), {})
        if record.lost:
            levels.clear()
        level = record.flags & (HARDIRQ | SOFTIRQ | NMI)
        owner, taken = levels.get(level, (None, ()))
        if record.name not in STACKS:
            events.append(replace(record, ips=[]))
            levels[level] = (events[-1], set())
        elif owner and owner.pid == record.pid and record.name not in taken:
            taken.add(record.name)
            owner.ips += [ip for ip in record.fields["caller"] if ip]
        else:
            events.append(record)
    return events


def assert_same(got, expected):
    """Compares long lists, and shows only the first difference."""
    for index, (left, right) in enumerate(zip(got, expected)):
        if left != right:
            raise AssertionError(f"item {index} differs:\n     got {left}\nexpected {right}")
    if len(got) != len(expected):
        raise AssertionError(f"got {len(got)} items, expected {len(expected)}")
