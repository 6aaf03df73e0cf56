"""Wakeup latency: two event kinds matter, the rest of the trace is skipped."""

woken: dict[int, int] = {}
totals = {"n": 0, "sum": 0, "max": 0}


def sched__sched_waking(
    name: str,
    ctx: object,
    cpu: int,
    secs: int,
    nsecs: int,
    pid: int,
    comm: str,
    chain: object,
    wcomm: str,
    wpid: int,
    prio: int,
    target: int,
) -> None:
    woken[wpid] = secs * 1000000000 + nsecs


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
) -> None:
    woken.pop(prev_pid, None)
    start = woken.pop(next_pid, None)
    if start is not None:
        delay = secs * 1000000000 + nsecs - start
        totals["n"] += 1
        totals["sum"] += delay
        totals["max"] = max(totals["max"], delay)


def trace_end() -> None:
    print("wakeups {n} total {sum} ns worst {max} ns".format(**totals))
