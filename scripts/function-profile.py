"""Calls, total time and self time of kernel functions, from function_graph.

Interrupts are kept apart: they have a table of their own, and count in neither the total nor the
self time of the functions that they interrupted.

Needs: ftrace:funcgraph_exit.
"""

from __future__ import annotations

import kstrace
from kstrace.analysis import Analysis, Column, Row, largest_first
from kstrace.analysis.calls import RECORD_COMMAND
from kstrace.analysis.spans import Unmatched, complete_spans, in_trace_order, warn_of_kernel_filters
from kstrace.analysis.worst import PLACE, add_worst_option, print_worst, worst_spans

MEASURES = {"self": "self_ns", "total": "total_ns", "calls": "count", "worst": "max_ns"}
CASE = {"function": "name", "context": "context", **PLACE}

analysis = Analysis(
    __doc__, keys=["function", "context"], measures=[Column(*each) for each in MEASURES.items()]
)
analysis.add_sort(MEASURES)
add_worst_option(analysis, "slowest calls to list")
options = analysis.parse_options()
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost

functions = complete_spans(
    "span:function",
    ["name", "context", "address"],  # static functions can share a name
    "total",
    sums=["self", "interrupted"],
    percentiles=False,
)
slowest = worst_spans(options.worst, "span:function", CASE, "total", clip=True)
unmatched = Unmatched("span:function")


def describe(group: kstrace.Group) -> Row:
    return {
        "function": group.key[0],
        "context": group.key[1],
        "count": group.count,
        "total_ns": group.total,
        "self_ns": group.sums["self"],
        "max_ns": group.max,
        "interrupted_ns": group.sums["interrupted"],
    }


def trace_end() -> None:
    rows = largest_first(map(describe, in_trace_order(functions)), analysis.sort_key)
    if not rows:
        analysis.fail_for_lack_of("calls from the function_graph tracer", [RECORD_COMMAND])
    warn_of_kernel_filters(analysis, cpus=True)
    worst = slowest.cases()

    if options.json:
        count = sum(row["count"] for row in rows)
        analysis.print_json(
            {"count": count, "functions": rows, "worst": worst}, unmatched, cases=["worst"]
        )
        return
    columns = [
        Column("function", "function"),
        Column("calls", "count"),
        Column("total", "total_ns"),
        Column("self", "self_ns"),
        Column("worst", "max_ns"),
        Column("interrupted", "interrupted_ns"),
    ]
    in_tasks = [row for row in rows if row["context"] == "task"]
    in_interrupts = [row for row in rows if row["context"] != "task"]
    analysis.print_table("In tasks", columns, in_tasks)
    analysis.print_table("In interrupts", [*columns, Column("context", "context")], in_interrupts)
    is_in_task = bool(worst) and worst[0]["context"] == "task"
    print_worst(analysis, "Slowest", worst, is_of_thread=is_in_task)
    analysis.print_caveats(unmatched)
