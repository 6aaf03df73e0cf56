"""Who used the CPUs: time on a CPU for each task, from sched_switch."""

from __future__ import annotations

from collections import Counter

running_since: dict[int, int] = {}  # by CPU
time_on_cpu: Counter[int] = Counter()
runs: Counter[int] = Counter()
names: dict[int, str] = {}


def sched__sched_switch(common_cpu: int, common_ts: int, prev_pid: int, prev_comm: str) -> None:
    if common_cpu in running_since and prev_pid != 0:
        time_on_cpu[prev_pid] += common_ts - running_since[common_cpu]
        runs[prev_pid] += 1
        names[prev_pid] = prev_comm
    running_since[common_cpu] = common_ts


def trace_end() -> None:
    print(f"{'task':<18}{'pid':>8}{'runs':>8}{'on a CPU':>14}")
    for pid, total in time_on_cpu.most_common(10):
        print(f"{ascii(names[pid])[1:-1]:<18}{pid:>8}{runs[pid]:>8}{total / 1e6:>11.3f} ms")
