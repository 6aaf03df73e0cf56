"""Handlers that take the extra sample dict and read two values from it."""

from collections import Counter
from typing import Any

by_tid: Counter[int] = Counter()
last = [0]


def note(d: dict[str, Any]) -> None:
    sample = d["sample"]
    by_tid[sample["tid"]] += 1
    last[0] = sample["time"]


def raw_syscalls__sys_enter(
    name: str,
    ctx: object,
    cpu: int,
    secs: int,
    nsecs: int,
    pid: int,
    comm: str,
    chain: object,
    id: int,
    args: object,
    d: dict[str, Any],
) -> None:
    note(d)


def raw_syscalls__sys_exit(
    name: str,
    ctx: object,
    cpu: int,
    secs: int,
    nsecs: int,
    pid: int,
    comm: str,
    chain: object,
    id: int,
    ret: int,
    d: dict[str, Any],
) -> None:
    note(d)


def sched__sched_switch(
    name: str,
    ctx: object,
    cpu: int,
    secs: int,
    nsecs: int,
    pid: int,
    comm: str,
    chain: object,
    prev_comm: str,
    prev_pid: int,
    prev_prio: int,
    prev_state: int,
    next_comm: str,
    next_pid: int,
    next_prio: int,
    d: dict[str, Any],
) -> None:
    note(d)


def trace_end() -> None:
    print(f"events {sum(by_tid.values())} tasks {len(by_tid)} last {last[0]}")
