"""How long the regions that an application marks take, and which were the slowest.

Write "B|PID|NAME" to /sys/kernel/tracing/trace_marker to begin a region, and "E" to end it.
Names that differ only in numbers, such as "request 7" and "request 8", share a row.

Record: ftrace:print, sched:sched_switch, sched:sched_waking, sched:sched_wakeup,
sched:sched_wakeup_new, sched:sched_migrate_task, irq:irq_handler_*, irq:softirq_e*,
irq_vectors:local_timer_*, block:block_rq_complete.

Needs: ftrace:print.
"""

from __future__ import annotations

import re
import shlex

from kstrace.analysis import Analysis, Column, Longest, Number, Tally, counted, printable
from kstrace.analysis.worst import add_worst_option

NUMBER = re.compile(r"(?<![^\W_])(0x[0-9a-fA-F]+|\d+)(?![^\W_])")

analysis = Analysis(__doc__, keys=["name"])
analysis.parser.add_argument("--exact", action="store_true", help="keep the numbers in names")
analysis.add_sort()
add_worst_option(analysis, "slowest regions to list", 5)
options = analysis.parse_options()
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost

by_name = Tally("name")
slowest = Longest(options.worst, "name", "task", "pid")
incomplete = 0


def span__marker(
    common_comm: str, common_pid: int, start: int, duration: int, complete: int, name: str
) -> None:
    global incomplete
    if not complete:
        incomplete += 1
        return
    by_name.add((name if options.exact else NUMBER.sub("#", name),), start, duration)
    slowest.add(start, duration, name, common_comm, common_pid)


def trace_end() -> None:
    if not by_name and incomplete:
        analysis.fail(
            f"found {counted(incomplete, 'marker')}, but none with both a beginning "
            '("B|PID|NAME") and an end ("E") from the same thread'
        )
    if not by_name:
        analysis.fail_for_lack_of(
            'markers with a beginning ("B|PID|NAME", written to trace_marker) and an end ("E")',
            ["kstrace script record markers -- COMMAND", "trace-cmd record -e sched COMMAND"],
        )
    names, worst = by_name.rows(analysis.sort_key), slowest.rows()
    if options.json:
        report = {**by_name.summary(), "markers": names, "worst": worst}
        analysis.print_json({**report, "incomplete": incomplete}, cases=["worst"])
        return
    analysis.print_table("By name", [Column("name", "name"), *analysis.STATISTICS], names)
    columns = [Column(key, key) for key in ("name", "task", "pid", "start")]
    rows = [{**row, "start": Number(analysis.clock.moment(row["start_ns"]))} for row in worst]
    analysis.print_cases("Slowest", [*columns, Column("time", "total_ns")], rows)
    if worst:
        name = printable(shlex.quote(worst[0]["name"]))
        print(f"To see what it waited for: kstrace critical-path --marker {name}")
    if incomplete:
        print(f"Left out: {counted(incomplete, 'marker')} without a beginning or an end.")
    analysis.print_caveats()
