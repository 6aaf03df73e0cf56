"""Time that block devices take for requests, by device and operation.

A request counts from block_rq_issue, when the driver gets it, to its last block_rq_complete.

Record: block:block_rq_issue, block:block_rq_complete, block:block_rq_requeue.

Needs: block:block_rq_issue and block:block_rq_complete.
"""

from __future__ import annotations

import kstrace
from kstrace.analysis import Analysis, Column, Row
from kstrace.analysis.spans import Statistics, Unmatched, complete_spans, warn_of_kernel_filters
from kstrace.analysis.worst import PLACE, add_worst_option, print_worst, worst_spans

EVENTS = ("block:block_rq_issue", "block:block_rq_complete")
CASE = {"device": "device", "operation": "operation", "sector": "sector", "bytes": "bytes", **PLACE}

analysis = Analysis(__doc__, keys=["device", "operation"])
analysis.add_sort()
add_worst_option(analysis, "slowest requests to list")
options = analysis.parse_options()
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost

requests = complete_spans("span:block", ["device", "operation"], sums=["bytes_done", "errors"])
slowest = worst_spans(options.worst, "span:block", CASE, clip=True)
unmatched = Unmatched("span:block")


def describe(group: kstrace.Group) -> Row:
    device, operation = group.key
    return {
        "device": device,
        "operation": operation,
        "bytes": group.sums["bytes_done"],
        "errors": group.sums["errors"],
    }


def trace_end() -> None:
    devices = Statistics(requests, describe)
    if not devices and not analysis.accepts_none("completed requests", *EVENTS):
        analysis.fail_for_lack_of_events(*EVENTS, "block:block_rq_requeue")
    warn_of_kernel_filters(analysis, cpus=True, tasks=True)
    rows, worst = devices.rows(analysis.sort_key), slowest.cases()

    if options.json:
        report = {**devices.summary(), "devices": rows, "histogram": devices.histogram()}
        analysis.print_json({**report, "worst": worst}, unmatched, cases=["worst"])
        return
    first = [Column("device", "device"), Column("operation", "operation")]
    last = [Column("bytes", "bytes"), Column("errors", "errors")]
    analysis.print_table("By device", [*first, *analysis.STATISTICS, *last], rows)
    analysis.print_histogram("All requests", devices.histogram())
    print_worst(analysis, "Slowest", worst, is_of_thread=False)
    analysis.print_caveats(unmatched)
