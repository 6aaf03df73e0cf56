"""Where each thread's time went: running, waiting for a CPU, sleeping or in I/O.

Also where it blocked, which needs callchains on sched_switch, and who woke it.
With --time, only the time inside the window counts. -c selects the threads that ever had the name.

Needs: sched:sched_switch.

Record: sched:sched_switch, sched:sched_waking, sched:sched_wakeup, sched:sched_wakeup_new,
callchains.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import kstrace
from kstrace.analysis import Analysis, Column, Row
from kstrace.analysis.sorting import ExternalSort
from kstrace.analysis.spans import (
    CPU_WAITS,
    SpansInWindow,
    by_thread,
    latest,
    warn_of_kernel_filters,
)
from kstrace.analysis.worst import PLACE, WorstSpans, add_worst_option, print_worst

STATES = ("running", "runnable", "preempted", "sleeping", "uninterruptible", "idle", "stopped")
ASLEEP = 'state != "running" && state != "runnable" && state != "preempted"'
WHOLE_WAIT = 'complete == 1 && (state == "runnable" || state == "preempted")'
MEASURES = {
    "running": "running_ns",
    "waiting": "waiting_ns",
    "sleeping": "asleep_ns",
    "io": "uninterruptible_ns",
}
SORT_KEYS = {**MEASURES, "worst": "max_wait_ns"}
STATES_IN = {
    "running": ("running",),
    "waiting": CPU_WAITS,
    "sleeping": ("sleeping", "idle", "stopped"),
    "io": ("uninterruptible",),
}
TASK = [Column("task", "task"), Column("pid", "pid")]
SLEEPS = [Column("count", "count"), Column("total", "total_ns"), Column("worst", "max_ns")]
UNSURE = [Column("running or waiting", "running_or_waiting_ns"), Column("unknown", "unknown_ns")]
LACKS_SWITCHES = (
    "lacks many switches, as a per-task recording does, so it cannot tell the states of these "
    "threads apart.",
    "Record with perf record -a --switch-events, or with trace-cmd.",
)
LACKS_WAKEUPS = (
    "has no wakeups of these threads, so a sleep includes the wait for a CPU after it.",
    "Record sched:sched_waking too.",
)

analysis = Analysis(
    __doc__,
    keys=["task", "state", "function", "waker", "context"],
    measures=[Column(*each) for each in SORT_KEYS.items()],
)
analysis.add_sort(SORT_KEYS)
add_worst_option(analysis, "longest waits for a CPU to list")
analysis.add_output("--plot", suffix=".png", help="draw the states of the first --top threads")
options = analysis.parse_options()
trace_lost = analysis.trace_lost


class Times:
    def __init__(self) -> None:
        case = {"state": "state", **PLACE}
        self.longest = WorstSpans(options.worst, "span:thread", case, filter=WHOLE_WAIT)
        self.aggregations = [*self.longest.aggregations]
        self.states = self._by("state", "has_end")
        self.places = self._by("state", "blocked_in", filter='blocked_in != ""')
        self.wakers = self._by(
            "waker_context", "waker_pid", "waker_comm", filter=f"waker_pid >= 0 && {ASLEEP}"
        )

    def _by(self, *columns: str, filter: str | None = None) -> SpansInWindow:
        by = ["common_pid", "common_comm", *columns, "complete", "is_guess"]
        spans = SpansInWindow("span:thread", by, filter=filter, percentiles=False)
        self.aggregations += spans.aggregations
        return spans


trace = kstrace.current()
selected = Times()
by_instance = kstrace.Aggregation("span:thread", "common_instance")
trace.attach(*selected.aggregations)


def trace_header(info: Row) -> None:
    analysis.trace_header(info)
    if len(info["instances"] or []) > 1:
        trace.attach(by_instance)
    if options.plot:
        analysis.require("matplotlib", "--plot")


def with_whole_lives(times: Times) -> Times:
    """-c has selected spans, but a thread's row is also of the time when it had another name."""
    if not trace.is_filtered_by("comm") or analysis.status not in ("done", "damaged"):
        return times
    lives, pids = Times(), {group.key[0] for group in times.states}
    try:
        trace.unfiltered("comm").aggregate(*lives.aggregations, pids=pids)
    except kstrace.UsageError:
        analysis.say("warning: this input is read once, so -c omits a thread's time by other names")
        return times
    return lives


class Guesses:
    """How much of the threads' states is a guess."""

    def __init__(self) -> None:
        self.counts, self.totals = [0, 0], [0, 0]  # of what is certain, and of guesses

    def watch(self, states: SpansInWindow) -> Iterator[kstrace.Group]:
        """Adds the groups up as they pass, which saves going through a million threads again."""
        counts, totals = self.counts, self.totals
        for group in states:
            is_guess = group.key[-1]
            counts[is_guess] += group.count
            totals[is_guess] += group.total
            yield group

    def are_many(self) -> bool:
        if gaps := analysis.lost["gaps"]:  # each of which makes guesses too
            return self.counts[1] > max(self.counts[0], 10 * gaps)
        return 10 * self.totals[1] > self.totals[0]


def lacks_wakeups(times: Times) -> bool:
    if any(times.wakers):
        return False
    has_sleeps = False
    for group in times.states:
        _, _, state, _, complete, is_guess = group.key
        if state == "runnable":
            return False
        has_sleeps |= state not in ("running", *CPU_WAITS) and bool(complete or is_guess)
    return has_sleeps


def as_note(lack: str, advice: str) -> str:
    if trace.is_filtered_by("event") and analysis.info["format"] != "live":
        return f"What -e selects {lack}"
    return f"The trace {lack} {advice}"


def is_certain(group: kstrace.Group, trusts_edges: bool) -> bool:
    key = group.key  # it ends in `complete` and `is_guess`
    return bool(key[-2] or (trusts_edges and not key[-1]))


def describe_thread(groups: list[kstrace.Group], trusts_edges: bool) -> Row:
    times = dict.fromkeys([*STATES, "running_or_waiting", "unknown"], 0)
    runs = worst_wait = incomplete = 0
    for group in groups:
        *_, state, has_end, complete, _ = group.key
        if is_certain(group, trusts_edges):
            times[state] += group.total
        else:
            is_awake = has_end and state in ("running", *CPU_WAITS)
            times["running_or_waiting" if is_awake else "unknown"] += group.total
        incomplete += 0 if complete else group.total
        runs += group.count * (state == "running")
        if complete and state in CPU_WAITS:
            worst_wait = max(worst_wait, group.max)
    pid, task = latest(groups).key[:2]
    return {
        "task": task,
        "pid": pid,
        "count": runs,
        "total_ns": sum(times.values()),
        **{f"{state}_ns": time for state, time in times.items()},
        "waiting_ns": times["runnable"] + times["preempted"],
        "asleep_ns": sum(times[state] for state in STATES_IN["sleeping"]),
        "max_wait_ns": worst_wait,
        "incomplete_ns": incomplete,
    }


def rank_sleeps(
    times: SpansInWindow, describe: Callable[..., Row], trusts_edges: bool
) -> ExternalSort[Row]:
    ranked: ExternalSort[Row] = ExternalSort(lambda row: -row["total_ns"], analysis.row_limit)
    for groups in by_thread(times):
        pid, task = latest(groups).key[:2]
        rows: dict[tuple[object, ...], Row] = {}
        for group in groups:
            if not is_certain(group, trusts_edges):
                continue
            about = describe(*group.key[2:-2])
            if row := rows.get(key := tuple(about.values())):
                row["count"] += group.count
                row["total_ns"] += group.total
                row["max_ns"] = max(row["max_ns"], group.max)
            else:
                rows[key] = row = {"task": task, "pid": pid, **about}
                row["count"], row["total_ns"], row["max_ns"] = group.count, group.total, group.max
        for row in rows.values():
            if not ranked.skips(-row["total_ns"]):
                ranked.add(row)
    return ranked


def describe_place(state: str, function: str) -> Row:
    return {"state": state, "function": function}


def describe_waker(context: str, pid: int, name: str) -> Row:
    """The thread that an interrupt happened to stop woke nobody."""
    if context != "task":
        return {"waker": f"<{context}>", "waker_pid": None, "context": context}
    return {"waker": name if pid else "<idle>", "waker_pid": pid, "context": context}


def rank_threads(times: Iterable[kstrace.Group], trusts_edges: bool) -> ExternalSort[Row]:
    """Of a million threads, it describes only those that may have enough time to be shown."""
    sort = options.sort or "running"
    keys = [analysis.sort_key, *["running_or_waiting_ns"] * (sort == "running")]
    ranked: ExternalSort[Row] = ExternalSort(
        lambda row: -sum(row[key] for key in keys), None if options.plot else analysis.row_limit
    )
    states, is_by_worst = STATES_IN.get(sort, CPU_WAITS), sort == "worst"
    for groups in by_thread(times):
        at_most = 0
        for group in groups:
            state = group.key[2]
            if state in states or (state in CPU_WAITS and not is_certain(group, trusts_edges)):
                at_most += group.max if is_by_worst else group.total
        if not ranked.skips(-at_most):
            ranked.add(describe_thread(groups, trusts_edges))
    return ranked


def print_report(report: Row, has_unknown: bool) -> None:
    columns = [*TASK, Column("runs", "count"), *(Column(*each) for each in MEASURES.items())]
    columns += UNSURE * has_unknown
    columns.append(Column("worst wait", "max_wait_ns"))
    analysis.print_table("By thread", columns, report["threads"])
    analysis.measure = Column("total", "total_ns")
    place = [Column("state", "state"), Column("function", "function")]
    analysis.print_table("Where threads blocked", [*TASK, *place, *SLEEPS], report["blocked"])
    waker = [Column("waker", "waker"), Column("its pid", "waker_pid")]
    analysis.print_table("Who ended their sleeps", [*TASK, *waker, *SLEEPS], report["wakers"])
    print_worst(analysis, "Longest waits for a CPU", report["worst"])
    analysis.print_caveats()
    for note in report["notes"]:
        print(note)


@analysis.holding_outputs()
def trace_end() -> None:
    if not any(selected.states):
        analysis.fail_for_lack_of_events("sched:sched_switch", "sched:sched_waking")
    if len(analysis.info["instances"] or []) > 1 and len(list(by_instance)) > 1:
        analysis.fail("several instances have scheduler events; choose one with --instance")
    warn_of_kernel_filters(analysis, cpus=True, tasks=True)
    times = with_whole_lives(selected)
    guesses = Guesses()
    threads = rank_threads(guesses.watch(times.states), trusts_edges=True)
    # A span that the trace's start cuts can end before any switch is found to be missing.
    trusts_edges = not guesses.are_many()
    if not trusts_edges:
        threads = rank_threads(times.states, trusts_edges)
    lacks = [LACKS_SWITCHES] * (not trusts_edges) + [LACKS_WAKEUPS] * lacks_wakeups(times)
    report: Row = {
        "threads": threads,
        "blocked": rank_sleeps(times.places, describe_place, trusts_edges),
        "wakers": rank_sleeps(times.wakers, describe_waker, trusts_edges),
        "worst": times.longest.cases(),
        "notes": [as_note(*lack) for lack in lacks],
    }
    if options.plot:
        from kstrace.analysis.thread_plot import render

        analysis.write(options.plot, render(report["threads"], options.top, analysis.clock))
    if options.json:
        analysis.print_json(report, cases=["worst"])
    else:
        print_report(report, has_unknown=guesses.counts[1] > 0)
