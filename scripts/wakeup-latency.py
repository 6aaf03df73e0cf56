"""How long woken tasks wait for a CPU, who woke them, and what ran instead.

A wait lasts from sched_waking to the task's switch-in. It begins at sched_wakeup if sched_waking
is missing, or came while the task was still on its CPU.
With sched_migrate_task, a waiting task is followed from CPU to CPU.
Waits after a preemption are not counted; `kstrace threads --sort waiting` has those too.

Record: sched:sched_switch, sched:sched_waking, sched:sched_wakeup, sched:sched_migrate_task.

Needs: sched:sched_switch and sched:sched_waking, or sched:sched_switch and sched:sched_wakeup.
"""

from __future__ import annotations

import os
from typing import Any

import kstrace
from kstrace.analysis import Analysis, Column, Row, counted, printable
from kstrace.analysis.waits import SWITCH, Wait, explain_spans
from kstrace.analysis.woken import WAKEUP, WAKING, WokenTasks
from kstrace.analysis.worst import add_worst_option

analysis = Analysis(__doc__, top=10, keys=["task"])
analysis.parser.add_argument(
    "--task", action="append", metavar="NAME_OR_PID", help="show only this task; can be repeated"
)
analysis.add_sort({"worst": "max_ns", "total": "total_ns"})
add_worst_option(analysis, "worst cases to explain", 3)
analysis.add_output("--plot", suffix=".png", help="draw the latencies and the worst case")
analysis.add_output(
    "--session", suffix=".json", help="write a KernelShark session of the worst case"
)
options = analysis.parse_options()
trace_lost = analysis.trace_lost
for name in WAKING, WAKEUP:
    analysis.require_fields(name, "pid prio", "comm")
analysis.require_fields(SWITCH, "prev_pid prev_prio next_pid next_prio", "prev_comm next_comm")
analysis.require_fields("sched:sched_migrate_task", "pid orig_cpu")

trace = kstrace.current()
explained = max(options.worst, bool(options.plot or options.session))
row_limit = None if options.plot else analysis.row_limit
wakeups = WokenTasks(
    options.task or (), explained, trace=trace, limit=row_limit, key=analysis.sort_key
)
trace.attach(*wakeups.aggregations)


def trace_header(info: dict[str, Any]) -> None:
    analysis.trace_header(info)
    if info["format"] == "live":
        analysis.fail(
            f"cannot run live; record first: trace-cmd record -e {WAKING} -e {SWITCH} sleep 10"
        )
    if options.plot:
        analysis.require("numpy", "--plot")
        analysis.require("matplotlib", "--plot")
    if options.session:
        with analysis.failing_in_one_line():
            kstrace.Session(trace)  # refuses a pipe
        for copy in converted_copies():
            if os.path.lexists(copy) and not options.force:
                analysis.fail(f"{copy} exists; use --force to replace it")


def summarize_wakeups() -> str:
    """Returns the event that the waits are measured from."""
    for event in WAKING, WAKEUP:
        if wakeups.summarize(event, analysis.lost["gaps"] > 0):
            if wakeups.absent:
                analysis.say(
                    f"warning: no task {' or '.join(wakeups.absent)} was woken and then ran"
                )
            return event
        if wakeups.has_other_tasks:
            analysis.fail(f"no task {printable(' or '.join(options.task))} was woken and then ran")
    analysis.fail_for_lack_of_events(WAKING, SWITCH, "sched:sched_migrate_task")


def session_on(worst: Wait) -> kstrace.Session:
    margin = worst.latency // 4 + 1
    cpus = {worst.waker["cpu"], *(stay.cpu for stay in worst.stays)}
    return kstrace.Session(
        trace,
        range=(max(worst.start - margin, 0), worst.end + margin),
        marker_a=worst.wakeup_offset,
        marker_b=worst.switch_offset,
        top=worst.wakeup_offset,
        cpu_plots=sorted(cpus),
        task_plots=[worst.pid],
    )


def converted_copies() -> list[str]:
    """What a session saves beside itself, for the inputs that KernelShark cannot open."""
    return [
        options.session + (f".{number}" if number else "") + ".dat"
        for number, each in enumerate(analysis.info["inputs"])
        if each["format"] != "trace.dat" or not each["path"].endswith(".dat")
    ]


def save_session(session: kstrace.Session) -> None:
    if not converted_copies():
        analysis.save(options.session, session.save)
        return
    with analysis.writing(options.session):  # it names its copies, so it cannot be moved later
        session.save(options.session)


def print_case(case: Row) -> None:
    clock, waker = analysis.clock, case["waker"]
    who = f"{printable(waker['task'])} ({waker['pid']})"
    if waker["context"] != "task":
        who = f"a {waker['context']} in {who}"
    print(
        f"{printable(case['task'])} ({case['pid']}, prio {case['prio']}) waited "
        f"{clock.duration(case['latency_ns'])}, then ran on CPU {case['cpu']}.\n"
        f"Woken at {clock.moment(case['woken_ns'])} by {who} on CPU {waker['cpu']}."
    )
    if case["overlaps_loss"]:
        print("Events were lost meanwhile, so it may have run earlier.")
    columns = [Column(key, key) for key in ("task", "pid", "prio", "cpu")]
    columns.append(Column("time", "total_ns"))
    analysis.print_table("Ran instead", columns, case["ran_instead"], compares=False)


def print_report(report: Row) -> None:
    figures = ", ".join(
        f"{column.heading} {analysis.clock.duration(report[column.key])}"
        for column in analysis.STATISTICS[2:]
    )
    summary = f"{counted(report['count'], 'wakeup')} from {report['event']}: {figures}"
    old = analysis.baseline_of("summary", summary)
    print(f"Before: {old}\nAfter:  {summary}\n" if old else f"{summary}\n")
    columns = [Column("task", "task"), Column("pid", "pid"), *analysis.STATISTICS]
    analysis.print_table("By task", columns, report["tasks"])
    analysis.print_histogram("Latency", report["histogram"])
    for case in report["worst"]:
        print_case(case)
    print("Waits after a preemption are not counted. For all waits: kstrace threads --sort waiting")


@analysis.holding_outputs()
def trace_end() -> None:
    if analysis.status in ("interrupted", "failed"):
        return
    event = summarize_wakeups()
    summary = wakeups.durations.summary()
    if wakeups.unmatched_entries > summary["count"]:
        analysis.say("warning: most wakeups have no switch-in; were only some tasks recorded?")
    with analysis.failing_in_one_line():  # a pipe cannot be read again
        waits = explain_spans(trace, event, wakeups.worst)
    losses = trace.losses if analysis.lost["gaps"] and waits else []
    report: Row = {
        **summary,
        "event": event,
        "tasks": wakeups.tasks,
        "histogram": wakeups.durations.histogram(),
        "worst": [wait.describe(losses) for wait in waits[: options.worst]],
    }
    if options.plot:
        from kstrace.analysis.wakeup_plot import render
        from kstrace.analysis.wakeups import Wakeups

        points = Wakeups(trace, event, options.task)
        analysis.write(options.plot, render(points, report, waits[0], analysis.clock))
    if options.session:
        save_session(session_on(waits[0]))

    if options.json:
        analysis.print_json(report, wakeups, cases=["worst"])
    else:
        print_report(report)
        analysis.print_caveats(wakeups)
