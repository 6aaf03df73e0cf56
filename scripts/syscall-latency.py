"""Time in system calls, by name and by task, with errors by errno.

Reads raw_syscalls:sys_enter and sys_exit or, in a trace without them, the syscalls:* events.

Needs: raw_syscalls:sys_enter and raw_syscalls:sys_exit,
or syscalls:sys_enter_* and syscalls:sys_exit_*.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

from kstrace.analysis import Analysis, Column, Durations, Row, largest_first
from kstrace.analysis.errors import MAX_ERRNO, error_name
from kstrace.analysis.sorting import RUN_ITEMS, ExternalSort
from kstrace.analysis.spans import (
    Unmatched,
    by_thread,
    complete_spans,
    in_trace_order,
    latest,
    warn_of_kernel_filters,
)

analysis = Analysis(__doc__, keys=["syscall", "task"])
options = analysis.parse_options()
trace_header = analysis.trace_header

times = complete_spans("span:syscall", ["common_pid", "name", "common_comm"])
failures = complete_spans(
    "span:syscall", ["common_pid", "name", "ret"], None, filter=f"ret < 0 && ret >= {-MAX_ERRNO}"
)
unmatched = Unmatched("span:syscall")


class Totals:
    """The times and the errors of some calls."""

    __slots__ = ("durations", "errors", "total")

    def __init__(self, durations: Durations, total: int = 0) -> None:
        self.durations = durations
        self.total = total
        self.errors: dict[int, int] = {}

    def update(self, other: Totals) -> None:
        self.durations.update(other.durations)
        self.total += other.total
        for number, count in other.errors.items():
            self.errors[number] = self.errors.get(number, 0) + count

    def summary(self) -> Row:
        machine = analysis.info["architecture"]
        errors = sorted(self.errors.items(), key=lambda error: -error[1])
        return {
            **self.durations.summary(),
            "errors": {error_name(number, machine): count for number, count in errors},
        }


def calls_by_task() -> Iterator[tuple[int, str, int, str, Totals]]:
    """The place in the trace of a task's first such call; the task, its pid and the call."""
    failures_by_task = by_thread(failures)
    failed = next(failures_by_task, None)
    for groups in by_thread(times):
        pid, _, task = latest(groups).key
        calls: dict[str, tuple[int, str, int, str, Totals]] = {}
        for group in in_trace_order(groups):
            call, totals = group.key[1], Totals(group.durations, group.total)
            if call in calls:  # under another of the task's names
                calls[call][-1].update(totals)
            else:
                calls[call] = group.first, task, pid, call, totals
        if failed and failed[0].key[0] == pid:
            for group in in_trace_order(failed):
                _, call, result = group.key
                # sigreturn's "result" is a register of the code that the signal interrupted.
                if not call.endswith("sigreturn"):
                    calls[call][-1].errors[-result] = group.count
            failed = next(failures_by_task, None)
        yield from calls.values()


def trace_lost(cpu: int, count: int | None, ts: int) -> None:
    analysis.trace_lost(count)


def trace_end() -> None:
    by_call: defaultdict[str, Totals] = defaultdict(lambda: Totals(Durations()))
    by_task: ExternalSort[Row] = ExternalSort(lambda row: -row["total_ns"], analysis.row_limit)
    calls = calls_by_task()
    while some := list(itertools.islice(calls, RUN_ITEMS // 10)):
        for _, task, pid, call, totals in some:
            if not by_task.skips(-totals.total):
                by_task.add({"task": task, "pid": pid, "syscall": call, **totals.summary()})
        for _, _, _, call, totals in sorted(some, key=itemgetter(0)):
            by_call[call].update(totals)
    if not by_call:
        analysis.fail_for_lack_of_events("raw_syscalls:sys_enter", "raw_syscalls:sys_exit")
    warn_of_kernel_filters(analysis, cpus=True)
    by_name = largest_first({"syscall": call, **each.summary()} for call, each in by_call.items())

    if options.json:
        whole = Totals(Durations())
        for totals in by_call.values():
            whole.update(totals)
        analysis.print_json({**whole.summary(), "syscalls": by_name, "tasks": by_task}, unmatched)
        return
    who = [Column("task", "task"), Column("pid", "pid")]
    columns = [Column("syscall", "syscall"), *analysis.STATISTICS, Column("errors", "errors")]
    analysis.print_table("By system call", columns, by_name)
    analysis.print_table("By task", who + columns, by_task)
    analysis.print_caveats(unmatched)
