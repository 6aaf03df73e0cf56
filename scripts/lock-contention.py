"""Who waits for contended kernel locks, and in which functions.

A wait lasts from lock:contention_begin to contention_end, which Linux has since 5.19.
The caller is the first function in the callchain that is not part of the lock's own code.

Record: lock:contention_begin, lock:contention_end, callchains.

Needs: lock:contention_begin and lock:contention_end.
"""

from __future__ import annotations

from functools import partial

import kstrace
from kstrace.analysis import Analysis, Column, Row, counted
from kstrace.analysis.spans import SpansInWindow, Statistics
from kstrace.analysis.worst import PLACE, add_worst_option, print_worst, worst_spans

UNKNOWN = "[unknown]"
CASE = {"caller": "caller", "type": "type", "address": "address", **PLACE}

analysis = Analysis(__doc__, keys=["caller", "type", "task", "address"])
analysis.parser.add_argument("--locks", action="store_true", help="add a row for each lock")
analysis.add_sort()
add_worst_option(analysis, "longest waits to list")
options = analysis.parse_options()
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost

tables = {"caller": ["caller", "type"], "task": ["task", "pid"]}
if options.locks:
    tables["lock"] = ["address", "type"]
waits = {
    name: SpansInWindow("span:lock", [CASE[key] for key in keys], filter="complete == 1")
    for name, keys in tables.items()
}
longest = worst_spans(options.worst, "span:lock", CASE)
cut = kstrace.Aggregation("span:lock", filter="complete == 0")
kstrace.current().attach(cut, *(each for table in waits.values() for each in table.aggregations))


def readable(row: Row) -> Row:
    if "caller" in row:
        row["caller"] = row["caller"] or UNKNOWN
    if "address" in row:
        row["address"] = hex(row["address"])
    return row


def describe(keys: list[str], group: kstrace.Group) -> Row:
    return readable(dict(zip(keys, group.key)))


def trace_end() -> None:
    found = {
        name: Statistics(waits[name], partial(describe, keys)) for name, keys in tables.items()
    }
    rows = {name: table.rows(analysis.sort_key) for name, table in found.items()}
    events = "lock:contention_begin", "lock:contention_end"
    if not rows["caller"] and not analysis.accepts_none("completed waits for locks", *events):
        analysis.fail_for_lack_of_events(*events)
    if rows["caller"] and all(row["caller"] == UNKNOWN for row in rows["caller"]):
        analysis.say(
            "callers need callchains (perf record -g, or trace-cmd record -T) and kernel symbols"
        )
    incomplete = sum(group.count for group in cut)
    worst = [readable(case) for case in longest.cases()]
    if options.json:
        whole = found["caller"]
        report: Row = {f"{name}s": rows.get(name, []) for name in ("caller", "task", "lock")}
        report.update(histogram=whole.histogram(), worst=worst, incomplete=incomplete)
        analysis.print_json({**whole.summary(), **report}, cases=["worst"])
        return
    for name, keys in tables.items():
        columns = [Column(key, key) for key in keys]
        analysis.print_table(f"By {name}", [*columns, *analysis.STATISTICS], rows[name])
    print_worst(analysis, "Longest waits", worst)
    if incomplete:
        print(f"Left out: {counted(incomplete, 'wait')} without a beginning or an end.")
    analysis.print_caveats()
