"""Why a thread was slow: the chain of threads, CPUs and interrupts that it waited for.

Name a marked region with --marker, or a thread with --tid or -c, and an interval with --time.
While a thread sleeps, the path follows the thread that woke it. An interrupt ends the chain.

Record: sched:sched_switch, sched:sched_waking, sched:sched_wakeup, sched:sched_wakeup_new,
sched:sched_migrate_task, irq:irq_handler_*, irq:softirq_e*,
irq_vectors:local_timer_*, block:block_rq_complete.

Needs: sched:sched_switch and sched:sched_waking, or sched:sched_switch and sched:sched_wakeup.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn

import kstrace
from kstrace.analysis import Analysis, Column, Row, Window, largest_first, printable
from kstrace.analysis.critical import UNKNOWN_TASK, Segment, critical_path
from kstrace.analysis.path_tree import NO_WAKEUP, activity, tree_lines
from kstrace.analysis.timeline import BIRTH

MAX_LISTED = 5
# `kstrace markers` shows "request #" for all the numbered requests.
WILDCARDS = {"*": ".*", "?": ".", "#": r"(?:#|0x[0-9a-fA-F]+|\d+)"}
TASK_FILTERS = ("tid", "pid", "comm")
FILTERS = (*TASK_FILTERS, "cpu", "time", "event", "instance", "filter")
PARTIAL_FILTERS = ("comm", "cpu", "filter")  # they can select some of a thread's spans

analysis = Analysis(
    __doc__, keys=["task", "state", "activity"], measures=[Column("total", "total_ns")]
)
analysis.parser.add_argument(
    "--marker", metavar="NAME", help="explain the slowest region of this name; * is a wildcard"
)
analysis.parser.add_argument(
    "--baseline-marker", metavar="NAME", help="the baseline's region, if it has another name"
)
analysis.parser.add_argument(
    "--min-percent",
    type=float,
    default=1,
    metavar="N",
    help="put together the parts below this share (default: %(default)s)",
)
analysis.add_output("--plot", suffix=".png", help="draw the path, with a lane for each thread")
options = analysis.parse_options()
trace_lost = analysis.trace_lost
analysis.require_fields("sched:sched_switch", "prev_pid")
analysis.require_fields("sched:sched_migrate_task", "pid orig_cpu")
analysis.require_fields("block:block_rq_complete", "dev")
if options.baseline_marker and not (options.baseline and options.marker):
    analysis.parser.error("--baseline-marker needs --baseline and --marker")
if not 0 <= options.min_percent <= 100:
    analysis.parser.error("--min-percent must be from 0 to 100")
if options.json:
    analysis.warn_of_unused("--min-percent", "with --json, which has every segment")
elif not options.baseline and options.top:
    analysis.warn_of_unused("--top", "without --baseline; --min-percent shortens the tree")
wanted = (analysis.is_baseline and options.baseline_marker) or options.marker


class Subject(NamedTuple):
    task: str
    pid: int
    start: int
    end: int
    marker: str | None = None
    is_whole: bool = True


# The handlers obey the filters, and only find the subject. The path is read without the filters.
subjects: dict[int, Subject] = {}
reuses: list[int] = []  # when a new thread first took the pid of a subject
other_names: dict[str, None] = {}

if wanted is not None:
    pattern = re.compile("".join(WILDCARDS.get(c) or re.escape(c) for c in wanted), re.DOTALL)

    def span__marker(
        common_comm: str, common_pid: int, common_ts: int, start: int, complete: int, name: str
    ) -> None:
        if pattern.fullmatch(name):
            found = Subject(common_comm, common_pid, start, common_ts, name, bool(complete))
            subjects[0] = max(
                subjects.get(0, found),
                found,
                key=lambda each: (each.is_whole, each.end - each.start),
            )
        elif name and len(other_names) < MAX_LISTED:
            other_names[name] = None

else:

    def span__thread(
        common_comm: str,
        common_pid: int,
        common_ts: int,
        start: int,
        has_start: int,
        wakeup_event: str,
    ) -> None:
        if known := subjects.get(common_pid):
            if has_start and wakeup_event == BIRTH and not reuses:
                reuses.append(start)
            start = known.start
        if known or len(subjects) < MAX_LISTED:
            subjects[common_pid] = Subject(common_comm, common_pid, start, common_ts)


def trace_header(info: dict[str, Any]) -> None:
    trace = kstrace.current()
    if info["format"] == "live":
        analysis.fail("cannot run live; record first: kstrace script record critical-path")
    if wanted is None and not any(map(trace.is_filtered_by, TASK_FILTERS)):
        analysis.parser.error("say what to explain: --marker NAME, or --tid TID with --time A,B")
    if len(trace.time_windows) > 1:
        analysis.parser.error("--time must be one interval")
    if options.plot:
        analysis.require("matplotlib", "--plot")
    analysis.trace_header(info)


def require_thread_spans() -> None:
    if next(kstrace.current().unfiltered().events("span:thread"), None) is None:
        events = "-e sched -e irq -e block:block_rq_complete COMMAND"
        commands = ["kstrace script record critical-path -- COMMAND", f"trace-cmd record {events}"]
        lack = "scheduler events (sched_switch, sched_waking)"
        analysis.fail_for_lack_of(lack, commands, is_filtered=False)


def fail_for_lack_of_subject() -> NoReturn:
    if wanted is None:
        require_thread_spans()
        analysis.fail("no thread matches the filters")
    if other_names:
        analysis.fail(f"no marker is called '{wanted}'; some are: {', '.join(other_names)}")
    among = " that the filters select" * any(map(kstrace.current().is_filtered_by, FILTERS))
    analysis.fail(f"found no markers{among}; see `kstrace markers --help`, or leave out --marker")


def fail_for_reuse(pid: int, ts: int) -> NoReturn:
    moment = analysis.clock.moment(ts)
    analysis.fail(f"a new thread took the pid {pid} at {moment}; choose one with --time")


def with_whole_life(thread: Subject) -> Subject:
    """Also the time when it had another name, or was on another CPU."""
    start, end = thread.start, thread.end
    for span in (
        kstrace.current().unfiltered(*PARTIAL_FILTERS).events("span:thread", pids=thread.pid)
    ):
        if span["has_start"] and span["wakeup_event"] == BIRTH:
            if span["start"] > thread.start:
                if span["start"] < thread.end:
                    fail_for_reuse(thread.pid, span["start"])
                break
            start = span["start"]
        start, end = min(start, span["start"]), max(end, span.ts)
    return thread._replace(start=start, end=end)


def choose_subject() -> Subject:
    if not subjects:
        fail_for_lack_of_subject()
    subject, *others = subjects.values()
    if others:
        listed = ", ".join(f"{each.task} ({each.pid})" for each in subjects.values())
        analysis.fail(f"several threads match, such as {listed}; choose one with --tid")
    if reuses:
        fail_for_reuse(subject.pid, reuses[0])
    if wanted is None and any(map(kstrace.current().is_filtered_by, PARTIAL_FILTERS)):
        subject = with_whole_life(subject)
    pieces = Window().pieces(subject.start, subject.end)
    if not pieces or pieces[0][0] == pieces[0][1]:
        analysis.fail("the interval to explain is empty")
    return subject._replace(start=pieces[0][0], end=pieces[0][1])


def named_as_in(path: Iterable[Segment], subject: Subject) -> Subject:
    """The path has one name for each thread, however often that was renamed."""
    for segment in path:
        task, pid = segment.waiters[0] if segment.waiters else (segment.task, segment.pid)
        if pid == subject.pid and task != UNKNOWN_TASK:
            return subject._replace(task=task)
    return subject


def sum_causes(path: Iterable[Segment]) -> list[Row]:
    times: Counter[tuple[str, int, str]] = Counter()
    for segment in path:
        times[segment.task, segment.pid, activity(segment)] += segment.total_ns
    keys = "task", "pid", "activity", "total_ns"
    return largest_first(dict(zip(keys, (*cause, time))) for cause, time in times.items())


def as_row(segment: Segment) -> Row:
    row = segment._asdict()
    row["waiters"] = [{"task": task, "pid": pid} for task, pid in segment.waiters]
    if segment.ran_instead is None:
        del row["ran_instead"]
    return row


def title_of(subject: Subject) -> str:
    clock, name = analysis.clock, f"{subject.marker} in " if subject.marker else ""
    length = clock.duration(subject.end - subject.start)
    thread = f"{subject.task} ({subject.pid})"
    return printable(f"{name}{thread}: {length} from {clock.moment(subject.start)}")


def print_doubts(path: Iterable[Segment]) -> None:
    incomplete, has_guesses, lacks_wakeups = 0, False, False
    for segment in path:
        incomplete += 0 if segment.complete else segment.total_ns
        has_guesses |= segment.is_guess
        lacks_wakeups |= segment.waker_context is None and activity(segment).endswith(NO_WAKEUP)
    if incomplete:
        time = analysis.clock.duration(incomplete)
        print(f"For {time}, the trace lacks the beginning or end of a thread's state.")
    if has_guesses and not analysis.lost["gaps"]:
        print("Switches are missing. If only one command was recorded, record all CPUs, with -a.")
    if lacks_wakeups:
        print("To see all wakeups, record sched:sched_waking on all CPUs.")


def print_report(subject: Subject, path: Iterable[Segment]) -> None:
    old = analysis.baseline_of("title", title := title_of(subject))
    print(f"Before: {old}\nAfter:  {title}\n" if old else f"{title}\n")
    print(*tree_lines(path, analysis.clock, options.min_percent), sep="\n", end="\n\n")
    if analysis.has_baseline or analysis.is_baseline:
        columns = [Column(key, key) for key in ("task", "pid", "activity")]
        analysis.print_table("By cause", [*columns, Column("total", "total_ns")], sum_causes(path))
    if not subject.is_whole:
        print("The marker's beginning or end is not in the trace.")
    print_doubts(path)
    analysis.print_caveats()


@analysis.holding_outputs()
def trace_end() -> None:
    if analysis.status in ("interrupted", "failed"):
        return
    with analysis.failing_in_one_line():  # a pipe cannot be read again
        subject = choose_subject()
        path = critical_path(kstrace.current(), subject.pid, subject.start, subject.end)
        if all(segment.state == "unknown" for segment in path):
            require_thread_spans()
    subject = named_as_in(path, subject)
    if options.plot:
        from kstrace.analysis.path_plot import render

        analysis.write(options.plot, render(path, title_of(subject), analysis.clock))
    if not options.json:
        print_report(subject, path)
        return
    report: Row = {
        "task": subject.task,
        "pid": subject.pid,
        "marker": subject.marker,
        "start_ns": subject.start,
        "total_ns": subject.end - subject.start,
        "causes": sum_causes(path),
        "segments": map(as_row, path),
    }
    analysis.print_json(report, cases=["segments"])
