"""Flame graphs: folded stacks, or an HTML page with zoom and search.

Uses the first of these that the trace has; -e EVENT selects others:
  samples of a counter such as cycles, weighted by their period, as in `perf report`
  function_graph calls, weighted by self time
  stacks of tracepoints, weighted by their period, which is 1 for most

With --baseline, folded stacks have two weights, and the page shows what grew in red.

Needs: samples, or callchains, or ftrace:funcgraph_exit.
"""

from __future__ import annotations

import sys

import kstrace
from kstrace.analysis import Analysis, Column, Row, calls, flame_page, printable
from kstrace.analysis.report import Matcher
from kstrace.analysis.span_stacks import CallStacks, OffCpu
from kstrace.analysis.spans import warn_of_kernel_filters
from kstrace.analysis.stacks import CollectedProfile, Profile, folded_lines

SAMPLE_COMMANDS = ["perf record -a -g -F 999 sleep 10", calls.RECORD_COMMAND]
SLEEP_COMMANDS = [
    "trace-cmd record -T -e sched:sched_switch sleep 10",
    "perf record -a -g -e sched:sched_switch sleep 10",
]
LIVE_COMMAND = "kstrace script --live --stacks -e sched:sched_switch -s flame --arg=--off-cpu"
LONGEST_NAME = 79
GRAPH_EVENTS = {"ftrace:funcgraph_entry", "ftrace:funcgraph_exit", "ftrace:fgraph_retaddr_entry"}

analysis = Analysis(
    __doc__,
    top=10,
    keys=["event", "task", "frames", "function", "name"],
    measures=[Column("weight", "count")],
)
analysis.parser.add_argument(
    "--off-cpu", action="store_true", help="weight sched_switch stacks by the time asleep"
)
analysis.parser.add_argument(
    "--no-period",
    action="store_true",
    help="count each sample once, as perf's stackcollapse.py does",
)
analysis.add_output("-o", "--output", suffix=".html", help="write an HTML page, not folded stacks")
options = analysis.parse_options()
if not options.output and not options.json and options.top:
    analysis.warn_of_unused("--top", "on folded stacks; it is for the table that -o prints")
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost

if options.off_cpu:
    analysis.require_fields("sched:sched_switch", "prev_pid prev_state")
sleeps = OffCpu() if options.off_cpu else None
graph = None
if not sleeps:
    collected = kstrace.collect_stacks()
    trace = kstrace.current()
    # Looking for spans would slow the reading of perf's samples.
    if trace.info["format"] != "perf.data" or "ftrace:funcgraph_exit" in trace.formats:
        graph = CallStacks()


def collected_profile(source: str) -> Profile:
    events = [
        event
        for event, total in collected.events.items()
        if total.is_tracepoint == (source == "tracepoints") and event not in GRAPH_EVENTS
    ]
    return CollectedProfile(source, collected, events, not options.no_period)


def choose_profile() -> Profile:
    live = [LIVE_COMMAND] if analysis.info["format"] == "live" else []
    if sleeps:
        if not (profile := sleeps.finish()):
            analysis.fail_for_lack_of("completed sleeps with a stack", live or SLEEP_COMMANDS)
        return profile
    sources = (
        collected_profile("samples"),
        graph and graph.finish(),
        collected_profile("tracepoints"),
    )
    found = [profile for profile in sources if profile]
    if not found:
        analysis.fail_for_lack_of(
            "samples, stacks or function_graph calls", live or SAMPLE_COMMANDS
        )
    for other in found[1:]:
        found[0].notes.append(f"The stacks of {other.source} are left out; -e selects events.")
    if len(events := found[0].events()) > 1:
        found[0].notes.append(
            f"The trace has stacks of {len(events)} different events, whose weights are not "
            "comparable. Each is shown separately; -e selects one."
        )
    return found[0]


def find_baseline(profile: Profile) -> Profile | None:
    baseline = analysis.baseline_of("profile", profile.copy() if analysis.is_baseline else profile)
    if baseline and baseline.source != profile.source:
        analysis.fail(
            f"cannot compare stacks of {profile.source} with the baseline's of {baseline.source}; "
            "-e selects events"
        )
    if baseline and baseline.has_periods != profile.has_periods:
        analysis.fail("only one of the traces has periods; --no-period compares counts of events")
    if baseline and set(baseline.events()) != set(profile.events()):
        profile.notes.append("The traces have different events; only those of one name compare.")
    return baseline


def shortened(name: str) -> str:
    """A name in C++ can fill several lines, and would push the figures out of sight."""
    half = (LONGEST_NAME - 3) // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}...{name[-half:]}"


def print_table(profile: Profile, title: str, event: str, rows: list[Row]) -> None:
    rows = [{**row, "name": shortened(row["function"])} for row in rows]
    columns = [Column("function", "name"), Column(profile.measure, profile.weight_key)]
    measure = analysis.measure
    if profile.has_periods:
        total = profile.totals(event)["period"] or 1
        rows = [
            {**row, "overhead": f"{row['period'] / total:8.2%}", "period_ns": row["period"]}
            for row in rows
        ]
        columns += [Column("period", "period"), Column("overhead", "overhead")]
        if kstrace.Stacks.period_is_time(event):
            measure = Column("time", "period_ns")
    analysis.print_table(title, columns, rows, name=event or title, measure=measure)


def print_tables(profile: Profile) -> None:
    tables = profile.innermost_by_event()
    for event, rows in tables.items():
        of_event = f" of {printable(event)}" if len(tables) > 1 else ""
        print_table(profile, f"Innermost functions{of_event}", event, rows)
    analysis.print_remaining_tables()


@analysis.holding_outputs()
def trace_end() -> None:
    profile = choose_profile()
    pairs: list[Matcher] = [graph.unmatched] if graph and profile.source == "function_graph" else []
    if sleeps:
        pairs = [sleeps]
    warn_of_kernel_filters(analysis, cpus=bool(pairs), tasks=options.off_cpu)
    if profile.measure == "time":
        analysis.warn_of_unused(
            "--no-period", f"on {profile.source} stacks, which weigh their time"
        )
    analysis.measure = Column(profile.measure, profile.weight_key)
    if profile.has_periods:
        analysis.measure = Column("period", "period")
    baseline = find_baseline(profile)
    notes = [*profile.notes, *analysis.caveats(*pairs)]
    for note in profile.notes if analysis.is_baseline else notes:
        analysis.say(note)

    def write_page(path: str) -> None:
        about = analysis.info, analysis.clock, notes
        with open(path, "w", encoding="utf-8") as page:
            page.writelines(flame_page.pieces(profile, *about, baseline, options.baseline or ""))

    if options.output:
        analysis.save(options.output, write_page)
    if options.json:
        analysis.print_json(profile.describe(lazily=True), *pairs)
    elif options.output or analysis.is_baseline:
        print_tables(profile)
    else:
        sys.stdout.writelines(f"{line}\n" for line in folded_lines(profile, baseline))
