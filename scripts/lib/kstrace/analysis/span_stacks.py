"""Stacks weighted by time, from spans: those of sleeps, and those of function_graph's calls."""

from __future__ import annotations

import kstrace
from kstrace.analysis.spans import Unmatched
from kstrace.analysis.stacks import Profile, Stack, label_of

FALLS_ASLEEP = "prev_pid != 0 && prev_state & 0xff && !(prev_state & 0x30)"
STREAMS = ("perf.data", "live")  # the formats that may be readable only once


class OffCpu:
    """A sleep ends at the switch-in. A per-task recording has none, and then the wakeup serves."""

    unmatched_exits = 0  # a switch-in without a sleep is that of a preempted task

    def __init__(self) -> None:
        self.unmatched_entries = 0
        self._stacks = kstrace.collect_stacks(off_cpu=True)
        # A sleep that begins with the trace's last event has no span.
        self._switches = kstrace.Aggregation(
            "sched:sched_switch",
            (),
            "common_ts",
            filter=FALLS_ASLEEP,
            percentiles=False,
            optional=True,
        )
        kstrace.current().attach(self._switches)

    def finish(self) -> Profile:
        begun, by_switch, by_wakeup, latest_start, without_end = self._stacks.finish_sleeps()
        begun += any(0 < latest_start < group.max for group in self._switches)
        self.unmatched_entries = begun - by_switch - by_wakeup
        profile = Profile("off-cpu", "time")
        for stack in self._stacks.merged(label_of):
            profile.add(stack.comm, stack.frames, stack.period)
        if by_wakeup:
            profile.notes.append(lack_of_switch_ins(by_wakeup, by_switch))
        elif without_end:
            profile.notes.append(
                f"{without_end} of {begun} sleeps are left out, because the trace lacks their "
                "switch-ins, as after lost events or in a per-task recording. "
                "To get all switch-ins, use perf record --switch-events or -a."
            )
        return profile


def lack_of_switch_ins(ended_by_wakeup: int, ended_by_switch: int) -> str:
    return (
        f"{ended_by_wakeup} of {ended_by_wakeup + ended_by_switch} sleeps have no switch-in, as in "
        "a per-task recording: they end at their wakeup, without the wait for a CPU. The unmatched "
        "entries are sleeps with no wakeup either, such as those ended by a timer. "
        "To get all switch-ins, use perf record --switch-events or -a."
    )


class CallStacks:
    """The self time of each chain of calls.

    Spans need the whole trace. So under --time they get a second pass, if calls end in the window.
    """

    def __init__(self) -> None:
        by = ["path", "caller_path", "name", "common_comm", "complete"]
        self._calls = kstrace.Aggregation("span:function", by, "self", percentiles=False, clip=True)
        self.unmatched = Unmatched("span:function", attaches=False)
        self._exits: kstrace.Aggregation | None = None
        trace = kstrace.current()
        may_be_stream = any(each["format"] in STREAMS for each in trace.info["inputs"])
        if (
            may_be_stream
            or any(map(trace.is_filtered_by, ["event", "filter"]))
            or not trace.is_filtered_by("time")
        ):
            trace.attach(self._calls, self.unmatched.spans)
        else:
            self._exits = kstrace.Aggregation("ftrace:funcgraph_exit", optional=True)
            trace.attach(self._exits)

    def finish(self) -> Profile:
        profile = Profile("function_graph", "time")
        if self._exits:
            if not any(self._exits):
                return profile
            kstrace.current().aggregate(self._calls, self.unmatched.spans)
        stacks: dict[int, Stack] = {}
        depth = kstrace.current().max_stack  # with -G it is 0, which keeps all calls
        for group in self._calls:  # a caller's path has the lower number, so it comes first
            path, caller_path, name, task, is_complete = group.key
            stacks[path] = (*stacks.get(caller_path, ()), ("kernel", name))[-depth:]
            if is_complete:
                profile.add(task, stacks[path], group.total)
        return profile
