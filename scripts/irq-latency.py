"""Time in each interrupt's handler, and how long softirqs wait to run.

Reads the irq:* events and, where recorded, x86's irq_vectors:* for timers and IPIs.

Record: irq:irq_handler_*, irq:softirq_*, irq_vectors:local_timer_*.

Needs: irq:irq_handler_entry and irq:irq_handler_exit, or irq:softirq_entry and irq:softirq_exit,
or irq:softirq_raise and irq:softirq_entry, or irq_vectors:*_entry and irq_vectors:*_exit.
"""

from __future__ import annotations

import itertools

import kstrace
from kstrace.analysis import Analysis, Column, Row, counted
from kstrace.analysis.spans import Statistics, Unmatched, complete_spans, warn_of_kernel_filters
from kstrace.analysis.worst import PLACE, add_worst_option, print_worst, worst_spans

SOFTIRQ = {"number": "number", "name": "name", **PLACE}
IRQ = {"kind": "is_vector", **SOFTIRQ}
KINDS = ("irq", "vector")  # by is_vector

analysis = Analysis(__doc__, keys=["kind", "number", "name"])
analysis.add_sort()
add_worst_option(analysis, "slowest runs of handlers, and longest delays, to list")
options = analysis.parse_options()
analysis.require_fields("irq:softirq_raise", "vec")
analysis.require_fields("irq:softirq_entry", "vec")
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost


class Delays:
    """A softirq waits from the first time that it is raised until it begins to run."""

    def __init__(self) -> None:
        def spans(condition: str, by: list[str], value: str | None = None) -> kstrace.Aggregation:
            condition = f"has_start == 1 && {condition}"
            return kstrace.Aggregation("span:softirq", by, value, filter=condition, clip=True)

        self.known = spans("delay >= 0", ["number", "name"], "delay")
        self.longest = worst_spans(
            options.worst,
            "span:softirq",
            SOFTIRQ,
            "delay",
            filter="has_start == 1 && delay >= 0",
            clip=True,
        )
        self._unknown = spans("delay < 0", [])
        self._raised, self._entered = (
            kstrace.Aggregation(event, ["common_cpu", "vec"], optional=True)
            for event in ("irq:softirq_raise", "irq:softirq_entry")
        )
        kstrace.current().attach(self.known, self._unknown, self._raised, self._entered)

    @property
    def unmatched_entries(self) -> int:
        entered = {group.key: group.last for group in self._entered}
        return sum(group.last > entered.get(group.key, -1) for group in self._raised)

    @property
    def unmatched_exits(self) -> int:
        return sum(group.count for group in self._unknown) if any(self._raised) else 0


irqs = complete_spans("span:irq", ["number", "name", "is_vector"])
softirqs = complete_spans("span:softirq", ["number", "name"])
slowest_irqs = worst_spans(options.worst, "span:irq", IRQ, clip=True)
slowest_softirqs = worst_spans(options.worst, "span:softirq", SOFTIRQ, clip=True)
delays = Delays()
unmatched = [Unmatched("span:irq"), Unmatched("span:softirq")]


def describe(group: kstrace.Group) -> Row:
    number, name, *is_vector = group.key
    return {"kind": KINDS[is_vector[0]] if is_vector else "softirq", "number": number, "name": name}


def slowest_runs() -> list[Row]:
    cases: list[Row] = [{**case, "kind": KINDS[case["kind"]]} for case in slowest_irqs.cases()]
    cases += ({"kind": "softirq", **case} for case in slowest_softirqs.cases())
    return sorted(cases, key=lambda case: (-case["total_ns"], case["end_ns"]))[: options.worst]


def print_unknown_delays() -> None:
    raises, runs = delays.unmatched_entries, delays.unmatched_exits
    line = (raises or runs) and (
        f"No delay is known for {counted(runs, 'softirq')} without a raise, "
        f"and {counted(raises, 'raise')} without a run."
    )
    if line:
        print(line)
    if old := analysis.baseline_of("unknown delays", line):
        print(f"Baseline: {old}")


def trace_end() -> None:
    runs = Statistics(itertools.chain(irqs, softirqs), describe)
    handlers = runs.rows(analysis.sort_key)
    waits = Statistics(delays.known, describe).rows(analysis.sort_key)
    if not handlers and not waits:
        analysis.fail_for_lack_of_events("irq:irq_handler_*", "irq:softirq_*")
    warn_of_kernel_filters(analysis, tasks=True)
    worst = {"worst": slowest_runs(), "worst_delays": delays.longest.cases()}

    if options.json:
        report = {**runs.summary(), "handlers": handlers, "softirq_delays": waits, **worst}
        lone = {"entries": delays.unmatched_entries, "exits": delays.unmatched_exits}
        analysis.print_json(
            {**report, "unmatched_delays": lone}, *unmatched, delays, cases=[*worst]
        )
        return
    columns = [*(Column(key, key) for key in ("kind", "number", "name")), *analysis.STATISTICS]
    analysis.print_table("Time in handlers", columns, handlers)
    analysis.print_table("From raising a softirq to running it", columns[1:], waits)
    print_worst(analysis, "Slowest", worst["worst"], is_of_thread=False)
    print_worst(analysis, "Longest delays", worst["worst_delays"], is_of_thread=False)
    analysis.print_caveats(*unmatched)
    print_unknown_delays()
