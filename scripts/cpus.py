"""Each CPU's load, idle states and frequency, in total and over time.

A CPU is busy while a thread runs on it. With -c or --tid, only those threads count.

Record: sched:sched_switch, sched:sched_waking, power:cpu_idle, power:cpu_frequency.

Needs: sched:sched_switch, or power:cpu_idle, or power:cpu_frequency.
"""

from __future__ import annotations

import sys
from collections import Counter
from operator import itemgetter
from typing import Any, NamedTuple

import kstrace
from kstrace.analysis import Analysis, Column, Number, Row, Tally, Window
from kstrace.analysis.series import Series
from kstrace.analysis.spans import CPU_WAITS, SpansInWindow
from kstrace.analysis.unknown_time import UnknownTime, find_holes, find_other_gaps

SHADES, UNKNOWN_SHADE, CHART_WIDTH = "_.:-=+*#", "?", 50
HIDING_FILTERS = ("time", "pid", "tid", "comm", "filter")
RECORD_ALL_CPUS = "Was only one command recorded? Record all CPUs, with -a"

analysis = Analysis(
    __doc__,
    top=0,
    keys=["cpu", "state", "khz"],
    measures=[Column("total", "total_ns")],
)
analysis.add_output("--plot", suffix=".png", help="draw load and frequency over time")
options = analysis.parse_options()


class Run(NamedTuple):
    start: int
    end: int
    task: str
    is_guess: int


trace = kstrace.current()
is_for_tasks = any(map(trace.is_filtered_by, ["pid", "tid", "comm"]))
hides_tasks = is_for_tasks or trace.is_filtered_by("filter")
window: Window
unknown = UnknownTime([])

series = Series()
idle_states, frequencies = Tally("cpu", "state"), Tally("cpu", "khz")  # only the incomplete spans
power_cpus: set[int] = set()
other_gaps: set[tuple[int, int]] = set()
gap_cpus: Counter[int] = Counter()  # the selected gaps
held_runs: dict[int, Run] = {}  # by CPU: an incomplete run, which the next gap may shorten
doubtful: Counter[str] = Counter()  # the time of incomplete runs, and of guesses among them

states = kstrace.Aggregation(
    "span:thread",
    ["common_cpu", "state", "has_start", "has_end", "is_guess", "waker_context"],
    "duration",
    percentiles=False,
    clip="duration",
)
trace.attach(states)
whole_idle_states = SpansInWindow("span:cpu_idle", ["common_cpu", "state"], filter="complete == 1")
whole_frequencies = SpansInWindow(
    "span:cpu_frequency", ["common_cpu", "khz"], filter="complete == 1"
)


def trace_header(info: dict[str, Any]) -> None:
    global window, unknown
    analysis.trace_header(info)
    window = Window()
    try:
        if len(info["inputs"]) > 1:
            unknown = UnknownTime(find_holes(trace))
        if len(info["instances"] or []) > 1 and info["format"] != "live":
            other_gaps.update(find_other_gaps(trace))
    except kstrace.UsageError as error:
        analysis.say(f"warning: time that is in no input counts as idle, because {error}")
    if options.plot:
        analysis.require("matplotlib", "--plot")


def outside_gap(cpu: int, start: int, end: int) -> tuple[int, int]:
    """A span that a gap cuts reaches into it. This is the rest, which may be empty."""
    if cpu not in unknown.gaps:
        return start, end
    since, until = unknown.gaps[cpu][-1]
    return (start, max(start, min(end, since))) if end <= until else (max(start, until), end)


def settle_run(cpu: int) -> None:
    if not (run := held_runs.pop(cpu, None)):
        return
    start, end = outside_gap(cpu, run.start, run.end)
    if start < end:
        unknown.add_switch(cpu, start)
    for since, until in window.pieces(start, end):
        series.add(("busy", cpu), since, until)
        guess = run.is_guess * (until - since)
        doubtful.update(incomplete=until - since, guess=guess, perf=guess * (run.task == "perf"))


def span__thread(
    common_cpu: int,
    common_ts: int,
    common_comm: str,
    start: int,
    complete: int,
    has_start: int,
    is_guess: int,
    state: str,
) -> None:
    if start >= unknown.first_doubt[common_cpu] and has_start and state not in CPU_WAITS:
        unknown.add_switch(common_cpu, start)
    if state != "running":
        if start < series.start or common_ts > series.end:
            for since, until in window.pieces(start, common_ts):
                series.cover(since, until)
    elif complete:
        for since, until in window.pieces(start, common_ts):
            series.add(("busy", common_cpu), since, until)
    else:
        settle_run(common_cpu)
        start, end = outside_gap(common_cpu, start, common_ts)
        held_runs[common_cpu] = Run(start, end, common_comm, is_guess)


if not is_for_tasks:  # a task filter would keep the frequencies that those tasks happened to set
    trace.attach(*whole_idle_states.aggregations, *whole_frequencies.aggregations)

    def span__cpu_idle(
        common_cpu: int, common_ts: int, start: int, complete: int, state: int
    ) -> None:
        power_cpus.add(common_cpu)
        start, end = outside_gap(common_cpu, start, common_ts)
        if not complete and (start < end or start == common_ts):
            idle_states.add((common_cpu, None if state < 0 else state), start, end - start)
        for since, until in window.pieces(start, end):
            series.add(("idle", common_cpu), since, until)

    def span__cpu_frequency(
        common_cpu: int, common_ts: int, start: int, complete: int, khz: int
    ) -> None:
        power_cpus.add(common_cpu)
        start, end = outside_gap(common_cpu, start, common_ts)
        if not complete:
            frequencies.add((common_cpu, khz), start, end - start)
        for since, until in window.pieces(start, end):
            series.add(("khz", common_cpu), since, until, khz)
            series.add(("has khz", common_cpu), since, until)


def trace_lost(cpu: int, count: int | None, ts: int) -> None:
    since = sys.modules["perf_trace_context"].perf_script_context.lost_since or 0
    gap_cpus[cpu] += 1
    if cpu >= 0 and (cpu, ts) not in other_gaps:
        unknown.add_gap(cpu, since, ts)
        settle_run(cpu)


def cover_trace() -> None:
    """The selected spans may cover only a part of it."""
    if analysis.status in ("interrupted", "failed"):
        return
    try:
        for since, until in window.pieces(*trace.time_span):
            series.cover(since, until)
    except kstrace.Error:
        if hides_tasks:
            analysis.say(
                "warning: this input is read once, so the load is that during the lives of the "
                "selected threads"
            )


def look_past_filters(cpus: set[int]) -> None:
    """They hide switches that end an unknown time, and --time also gaps that begin one."""
    whole, has_time = trace.unfiltered(*HIDING_FILTERS), trace.is_filtered_by("time")
    if analysis.status in ("interrupted", "failed") or not (hides_tasks or has_time):
        return
    try:
        if has_time and unknown.may_miss_gaps(cpus, len(trace.time_windows)):
            unknown.add_hidden_gaps(whole, other_gaps)
        unknown.add_hidden_switches(whole, cpus)
    except kstrace.UsageError:
        analysis.say(
            "warning: this input is read once, so what the filters hide cannot tell which time "
            "is unknown; save it to a file"
        )


def add_unknown_time(cpus: set[int], scheduled: set[int]) -> None:
    for since, until in window.pieces(series.start, series.end):
        series.add("selected", since, until)
    for cpu in cpus:
        for start, end in unknown.of(cpu, has_load=cpu in scheduled, has_switches=bool(scheduled)):
            for since, until in window.pieces(max(start, series.start), min(end, series.end)):
                if since < until:
                    series.add(("unknown", cpu), since, until)


def find_scheduled_cpus() -> set[int]:
    """Those with switches. A wait may also name a CPU that was not traced."""
    keys = (group.key for group in states)
    return {
        cpu
        for cpu, state, has_start, has_end, *_ in keys
        if state == "running" or (has_end if state == "runnable" else has_start)
    }


def lacks_wakeups() -> bool:
    """Whether sleeps have ended, all without one. A window may well have neither."""
    keys = [group.key for group in states]
    if any(state == "runnable" or waker for _, state, *_, waker in keys):
        return False
    return any(
        has_end and state not in ("running", *CPU_WAITS) for _, state, _, has_end, *_ in keys
    )


def sum_waits() -> Counter[int]:
    waits: Counter[int] = Counter()
    for group in states:
        cpu, state, _, _, is_guess, _ = group.key
        if state in CPU_WAITS and not is_guess:
            waits[cpu] += group.total
    return waits


def check_busy_times(cpus: set[int], length: int) -> None:
    if -1 in cpus:
        analysis.fail("the recording does not say on which CPU threads ran; add --sample-cpu or -a")
    times = [series.total(("busy", cpu)) for cpu in cpus]
    if any(time > length for time in times):
        if len(analysis.info["inputs"]) == 1 and len(analysis.info["instances"] or []) < 2:
            analysis.fail(f"switches are missing. {RECORD_ALL_CPUS}")
        analysis.fail("several instances or inputs show the same CPU; choose one, with --instance")
    if 100 * doubtful["guess"] <= sum(times):
        return
    guess = f"{analysis.clock.duration(doubtful['guess'])} of the busy time is a guess"
    if analysis.lost["gaps"]:
        analysis.say(f"warning: events were lost, so {guess}")
    elif 100 * (doubtful["guess"] - doubtful["perf"]) > sum(times):
        analysis.say(f"warning: switches are missing, so {guess}. {RECORD_ALL_CPUS}")
    else:
        analysis.say(
            f"warning: {guess}: perf's own switches are missing, "
            "as when it starts and stops recording on each CPU"
        )


def describe(cpu: int, is_scheduled: bool, waited: int, has_idle_states: bool) -> Row:
    """What no event tells is None."""
    known = [a - b for a, b in zip(series.values("selected"), series.values(("unknown", cpu)))]
    has_load, has_idle = is_scheduled and any(known), has_idle_states and any(known)
    busy, with_khz = series.total(("busy", cpu)), series.total(("has khz", cpu))
    steps = zip(series.values(("khz", cpu)), series.values(("has khz", cpu)))
    return {
        "cpu": cpu,
        "total_ns": busy if has_load else None,
        "load": busy / sum(known) if has_load else None,
        "unknown_ns": series.total(("unknown", cpu)),
        "waiting_ns": waited if has_load else None,
        "idle_state_ns": series.total(("idle", cpu)) if has_idle else None,
        "mean_khz": round(series.total(("khz", cpu)) / with_khz) if with_khz else None,
        "known_steps_ns": known,
        "busy_steps_ns": series.values(("busy", cpu)) if has_load else None,
        "idle_steps_ns": series.values(("idle", cpu)) if has_idle else None,
        "khz_steps": [round(s / time) if time else None for s, time in steps] if with_khz else None,
    }


def list_notes(has_unknown: bool) -> list[str]:
    notes = []
    if has_unknown:
        causes = ["were lost"] * bool(unknown.gaps) + ["are in no input"] * bool(unknown.holes)
        notes.append(
            f"A load leaves out the unknown time, for which the CPU's events {' or '.join(causes)}."
        )
    if gap_cpus[-1]:
        notes.append("Events were lost on an unknown CPU, which may have been busier than shown.")
    if analysis.lost["gaps"] and any(states):
        notes.append("The waits that lost events may have ended are left out.")
    if lacks_wakeups():
        notes.append(
            "Without wakeups, only preempted threads are seen to wait: record sched_waking."
        )
    return notes


def shade(busy: int, known: int) -> str:
    darkest = len(SHADES) - 1
    return SHADES[min(round(busy / known * darkest), darkest)] if known else UNKNOWN_SHADE


def chart(row: Row) -> str | None:
    known, busy = row["known_steps_ns"], row["busy_steps_ns"] or []
    if any(known) and not busy:
        return None
    count = min(len(known), CHART_WIDTH)
    bounds = [len(known) * column // count for column in range(count + 1)]
    return "".join(shade(sum(busy[a:b]), sum(known[a:b])) for a, b in zip(bounds, bounds[1:]))


def print_report(report: Row) -> None:
    clock, rows = analysis.clock, report["cpus"]
    print(f"{clock.duration(report['length_ns'])} from {clock.moment(series.start)}\n")
    for row in rows:
        row["percent"] = None if row["load"] is None else Number(f"{row['load']:.1%}")
        row["chart"] = chart(row)
    legend = "over time: _ is idle, # is busy"
    if any(UNKNOWN_SHADE in (row["chart"] or "") for row in rows):
        legend += f", {UNKNOWN_SHADE} is unknown"
    columns = [
        *(Column("cpu", "cpu"), Column("busy", "total_ns"), Column("load", "percent")),
        *[Column("unknown", "unknown_ns")] * any(row["unknown_ns"] for row in rows),
        *(Column("waited for", "waiting_ns"), Column("in idle states", "idle_state_ns")),
        *(Column("mean kHz", "mean_khz"), Column(legend, "chart")),
    ]
    known = [column for column in columns if any(row[column.key] is not None for row in rows)]
    analysis.print_table("By CPU", known, rows)
    first = [Column("cpu", "cpu"), Column("state", "state")]
    analysis.print_table("Idle states", [*first, *analysis.STATISTICS], report["idle_states"])
    first = [Column("cpu", "cpu"), Column("kHz", "khz")]
    analysis.print_table("Frequencies", [*first, *analysis.STATISTICS[:2]], report["frequencies"])
    if report["silent_cpus"]:
        listed = ", ".join(map(str, report["silent_cpus"]))
        print(f"CPUs without events, either idle or running one thread throughout: {listed}.")
    analysis.print_caveats()
    for note in report["notes"]:
        print(note)


@analysis.holding_outputs()
def trace_end() -> None:
    for cpu in list(held_runs):
        settle_run(cpu)
    scheduled = find_scheduled_cpus()
    if scheduled or power_cpus:
        cover_trace()
    if not (scheduled or power_cpus) or series.end <= series.start:
        analysis.fail_for_lack_of_events("sched:sched_switch", "power:*")
    all_cpus = 0 if hides_tasks or trace.is_filtered_by("cpu") else analysis.info["cpus"] or 0
    shown = {*scheduled, *power_cpus, *unknown.gaps}
    if scheduled:
        look_past_filters({*shown, *range(all_cpus)})
    add_unknown_time({*shown, *unknown.gaps}, scheduled)
    length, waits = series.total("selected"), sum_waits()
    check_busy_times(scheduled, length)
    seen = sorted(shown | {cpu for cpu in unknown.gaps if series.total(("unknown", cpu))})
    idle = [] if is_for_tasks else idle_states.rows(groups=whole_idle_states)
    khz = [] if is_for_tasks else frequencies.rows(groups=whole_frequencies)
    report: Row = {
        "start_ns": series.start,
        "length_ns": length,
        "edges_ns": series.edges(),
        "total_ns": sum(series.total(("busy", cpu)) for cpu in scheduled),
        "incomplete_ns": doubtful["incomplete"],
        "cpus": [describe(cpu, cpu in scheduled, waits[cpu], bool(idle)) for cpu in seen],
        "idle_states": sorted(idle, key=itemgetter("cpu")),
        "frequencies": sorted(khz, key=itemgetter("cpu", "khz")),
        "silent_cpus": [cpu for cpu in range(all_cpus) if cpu not in seen],
        "notes": list_notes(any(series.total(("unknown", cpu)) for cpu in seen)),
    }
    if options.plot:
        from kstrace.analysis.cpu_plot import render

        analysis.write(options.plot, render(report, analysis.clock))
    if options.json:
        analysis.print_json(report)
    else:
        print_report(report)
