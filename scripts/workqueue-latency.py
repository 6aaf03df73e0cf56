"""How long work items wait in the kernel's workqueues, and how long they run, by function.

The wait lasts from workqueue_queue_work to workqueue_execute_start. The run includes sleep.

Record: workqueue:workqueue_queue_work, workqueue:workqueue_execute_start,
workqueue:workqueue_execute_end.

Needs: workqueue:workqueue_execute_start and workqueue:workqueue_execute_end.
"""

from __future__ import annotations

import kstrace
from kstrace.analysis import Analysis, Column, Longest, Row, Tally, Window, counted
from kstrace.analysis.spans import SpansInWindow, Statistics
from kstrace.analysis.worst import PLACE, WorstSpans, add_worst_option, print_worst, worst_spans

QUEUE = "workqueue:workqueue_queue_work"
CASE = {"function": "function", **PLACE}
HAS_DELAY = "delay >= 0"

analysis = Analysis(__doc__, keys=["function"])
analysis.add_sort()
add_worst_option(analysis, "slowest runs, and longest waits, to list")
options = analysis.parse_options()
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost


class WaitsInWindow:
    """A wait lies before its span, so an aggregation cannot clip it to --time."""

    def __init__(self) -> None:
        self.tally, self._longest = Tally("function"), Longest(options.worst, *CASE)
        self._window: Window | None = None

    def add(self, run: kstrace.Event) -> None:
        end, delay = run["start"], run["delay"]
        window = self._window = self._window or Window()
        if delay >= 0 and window.touches(end - delay, end):
            self.tally.add((run["function"],), end - delay, delay)
            self._longest.add(end - delay, delay, run["function"], run.comm, run.pid, run.cpu)

    def cases(self) -> list[Row]:
        cases = self._longest.rows()
        return [{**case, "end_ns": case["start_ns"] + case["total_ns"]} for case in cases]


trace = kstrace.current()
whole_runs = SpansInWindow("span:work", ["function"], filter="complete == 1")
cut = kstrace.Aggregation("span:work", filter="complete == 0")
slowest = worst_spans(options.worst, "span:work", CASE)
trace.attach(cut, *whole_runs.aggregations)
delays = kstrace.Aggregation("span:work", "function", "delay", filter=HAS_DELAY)
longest = WorstSpans(options.worst, "span:work", CASE, "delay", filter=HAS_DELAY)
before_selected_runs = WaitsInWindow()

if trace.is_filtered_by("time"):

    def span__work(event: kstrace.Event) -> None:
        before_selected_runs.add(event)

else:
    trace.attach(delays, *longest.aggregations)


def waits_in_window() -> WaitsInWindow:
    """--time selects the runs, but a wait inside the window may be that of a later run."""
    if analysis.status not in ("done", "damaged"):
        return before_selected_runs
    found = WaitsInWindow()
    try:
        for run in trace.unfiltered("time").events("span:work", filter=HAS_DELAY):
            found.add(run)
    except kstrace.UsageError:
        analysis.say("warning: this input is read once, so waits for runs after --time are omitted")
        return before_selected_runs
    return found


def describe(group: kstrace.Group) -> Row:
    return {"function": group.key[0]}


def find_waits() -> tuple[Statistics | Tally, list[Row]]:
    """All of them, and the longest."""
    if not trace.is_filtered_by("time"):
        return Statistics(delays, describe), longest.cases()
    found = waits_in_window()
    return found.tally, found.cases()


def trace_end() -> None:
    waits, worst_waits = find_waits()
    runs, key = Statistics(whole_runs, describe), analysis.sort_key
    if not waits and not runs:
        analysis.fail_for_lack_of_events(QUEUE, "workqueue:workqueue_execute_*")
    if not waits and not any(map(trace.is_filtered_by, ["time", "event", "filter"])):
        analysis.say(f"to see how long work waits, record {QUEUE} too")
    incomplete = sum(group.count for group in cut)
    worst = {"worst": slowest.cases(), "worst_delays": worst_waits}
    if options.json:
        report: Row = {**waits.summary(), "waits": waits.rows(key), "runs": runs.rows(key), **worst}
        report.update(histogram=waits.histogram(), incomplete=incomplete)
        analysis.print_json(report, cases=list(worst))
        return
    columns = [Column("function", "function"), *analysis.STATISTICS]
    analysis.print_table("Waiting in the queue", columns, waits.rows(key))
    analysis.print_table("Running", columns, runs.rows(key))
    analysis.print_histogram("All waits", waits.histogram())
    print_worst(analysis, "Longest waits", worst_waits, is_of_thread=False)
    print_worst(analysis, "Slowest runs", worst["worst"])
    if incomplete:
        print(f"Left out: {counted(incomplete, 'run')} without a beginning or an end.")
    analysis.print_caveats()
