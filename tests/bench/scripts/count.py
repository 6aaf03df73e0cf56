"""The cheapest real script: one handler per event kind, positional fields."""

counts = [0] * 5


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
) -> None:
    counts[0] += 1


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
) -> None:
    counts[1] += 1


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
    counts[2] += 1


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
    counts[3] += 1


def sched__sched_wakeup(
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
    counts[4] += 1


def trace_end() -> None:
    print("enter {} exit {} switch {} waking {} wakeup {}".format(*counts))
