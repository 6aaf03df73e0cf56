"""Time in system calls, by name and by task, with errors by errno.

Reads raw_syscalls:sys_enter and sys_exit or, in a trace without them, the syscalls:* events.

Needs: raw_syscalls:sys_enter and raw_syscalls:sys_exit,
or syscalls:sys_enter_* and syscalls:sys_exit_*.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kstrace.analysis import Analysis, Column, Durations, Row, largest_first
from kstrace.analysis.errors import MAX_ERRNO, error_name
from kstrace.analysis.sorting import ExternalSort
from kstrace.analysis.spans import (
    Unmatched,
    by_thread,
    complete_spans,
    in_trace_order,
    latest,
    warn_of_kernel_filters,
)
from kstrace.analysis.worst import PLACE, add_worst_option, print_worst, worst_spans

CASE = {"syscall": "name", "result": "ret", **PLACE}
NEVER = 2**64  # later than any place in the trace

analysis = Analysis(__doc__, keys=["syscall", "task"])
analysis.add_sort()
add_worst_option(analysis, "slowest calls to list")
options = analysis.parse_options()
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost

times = complete_spans("span:syscall", ["common_pid", "name", "common_comm"])
failures = complete_spans(
    "span:syscall", ["common_pid", "name", "ret"], None, filter=f"ret < 0 && ret >= {-MAX_ERRNO}"
)
slowest = worst_spans(options.worst, "span:syscall", CASE, clip=True)
unmatched = Unmatched("span:syscall")


class Totals:
    """The times and the errors of some calls. `first` is their place in the trace."""

    __slots__ = ("durations", "errors", "first", "max_ns", "total_ns")

    def __init__(
        self, durations: Durations, total_ns: int = 0, max_ns: int = 0, first: int = NEVER
    ) -> None:
        self.durations, self.total_ns, self.max_ns, self.first = durations, total_ns, max_ns, first
        self.errors: dict[int, tuple[int, int]] = {}  # the count and the first place of each

    def update(self, other: Totals) -> None:
        self.durations.update(other.durations)
        self.total_ns += other.total_ns
        if other.max_ns > self.max_ns:
            self.max_ns = other.max_ns
        if other.first < self.first:
            self.first = other.first
        for number, (more, place) in other.errors.items():
            count, first = self.errors.get(number, (0, NEVER))
            self.errors[number] = count + more, min(first, place)

    def summary(self) -> Row:
        machine = analysis.info["architecture"]
        errors = sorted((-count, first, number) for number, (count, first) in self.errors.items())
        return {
            **self.durations.summary(),
            "errors": {error_name(number, machine): -count for count, _, number in errors},
        }


def calls_by_task() -> Iterator[tuple[str, int, dict[str, Totals]]]:
    """Each task, its pid, and its calls by name."""
    failures_by_task = by_thread(failures)
    failed = next(failures_by_task, None)
    for groups in by_thread(times):
        pid, _, task = latest(groups).key
        calls: dict[str, Totals] = {}
        for group in in_trace_order(groups):
            call, totals = (
                group.key[1],
                Totals(group.durations, group.total, group.max, group.first),
            )
            if call in calls:  # under another of the task's names
                calls[call].update(totals)
            else:
                calls[call] = totals
        if failed and failed[0].key[0] == pid:
            for group in failed:
                _, call, result = group.key
                # sigreturn's "result" is a register of the code that the signal interrupted.
                if not call.endswith("sigreturn"):
                    calls[call].errors[-result] = group.count, group.first
            failed = next(failures_by_task, None)
        yield task, pid, calls


def warn_of_unlike_names(calls: Iterable[str]) -> None:
    has_names = not all(call.startswith("syscall(") for call in calls)
    if analysis.baseline_of("has names", has_names) == (not has_names):
        analysis.say(
            f"warning: the system calls of the {'baseline' if has_names else 'trace'} have only "
            "numbers, so none of them matches one of the other recording"
        )


def trace_end() -> None:
    by_call: defaultdict[str, Totals] = defaultdict(lambda: Totals(Durations()))
    key = analysis.sort_key
    by_task: ExternalSort[Row] = ExternalSort(lambda row: -row[key], analysis.row_limit)
    for task, pid, calls in calls_by_task():
        for call, totals in calls.items():
            if not by_task.skips(-getattr(totals, key)):
                by_task.add({"task": task, "pid": pid, "syscall": call, **totals.summary()})
            by_call[call].update(totals)
    if not by_call:
        analysis.fail_for_lack_of_events("raw_syscalls:sys_enter", "raw_syscalls:sys_exit")
    warn_of_kernel_filters(analysis, cpus=True)
    warn_of_unlike_names(by_call)
    names = sorted(by_call, key=lambda call: by_call[call].first)
    by_name = largest_first(({"syscall": call, **by_call[call].summary()} for call in names), key)
    worst = slowest.cases()

    if options.json:
        whole = Totals(Durations())
        for totals in by_call.values():
            whole.update(totals)
        report = {**whole.summary(), "syscalls": by_name, "tasks": by_task, "worst": worst}
        analysis.print_json(report, unmatched, cases=["worst"])
        return
    who = [Column("task", "task"), Column("pid", "pid")]
    columns = [Column("syscall", "syscall"), *analysis.STATISTICS, Column("errors", "errors")]
    analysis.print_table("By system call", columns, by_name)
    analysis.print_table("By task", who + columns, by_task)
    print_worst(analysis, "Slowest", worst)
    analysis.print_caveats(unmatched)
