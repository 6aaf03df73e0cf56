"""Sums a critical path into a tree of who waited for whom, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from kstrace.analysis.critical import Segment
from kstrace.analysis.text import Clock
from kstrace.scripting import counted, printable

SLEEPS = {"uninterruptible": "was blocked", "idle": "had no work", "stopped": "was stopped"}
NO_WAKEUP = "no wakeup was recorded"
LAST_SEEN = {"running": "got a CPU", "runnable": "was woken", "preempted": "lost its CPU"}


def activity(segment: Segment) -> str:
    """What the segment's thread did, in words that hold in another recording too."""
    if segment.state == "running":
        return "ran or waited for a CPU" if segment.is_guess else "ran"
    if segment.last_state:
        place = f" in {segment.blocked_in}" if segment.blocked_in else ""
        change = LAST_SEEN.get(segment.last_state, "went to sleep")
        return f"{change}{place}, and the trace does not show for how long"
    if segment.state == "unknown":
        return "is not in the trace"
    if segment.ran_instead is not None:
        return "waited for a CPU"
    if segment.device:
        return f"waited for disk {segment.device}"
    words = SLEEPS.get(segment.state, "slept")
    if segment.blocked_in:
        words += f" in {segment.blocked_in}"
    if segment.waker_pid == 0:  # only a trace without flags takes the idle task for a waker
        return f"{words} until an interrupt on an idle CPU"
    if segment.complete and any(pid == segment.waker_pid for _, pid in segment.waiters):
        return f"{words} while its wakeup was under way"  # its waker has since gone to sleep
    if segment.waker_context == "task":
        return f"{words} until a thread woke it; the trace does not show what that one did"
    if not segment.waker_context:
        return f"{words}; {NO_WAKEUP}"
    kind = "softirq" if segment.waker_context == "softirq" else "interrupt"
    return f"{words} until {f'{kind} {segment.interrupt}' if segment.interrupt else f'some {kind}'}"


class _Node:
    def __init__(self) -> None:
        self.total = 0
        self.children: dict[str, _Node] = {}
        self.ran_instead: Counter[tuple[str, int | None]] = Counter()
        self.cpus: set[int] = set()

    def add(self, words: str, time: int) -> _Node:
        child = self.children.get(words) or self.children.setdefault(words, _Node())
        child.total += time
        return child


def _grow(segments: Iterable[Segment]) -> _Node:
    root = _Node()
    for segment in segments:
        root.total += segment.total_ns
        node, chain = root, [*segment.waiters, (segment.task, segment.pid)]
        for (waiter, _), (task, pid) in zip(chain, chain[1:]):
            node = node.add(f"{waiter} waited for {task} ({pid})", segment.total_ns)
        node = node.add(f"{segment.task} {activity(segment)}", segment.total_ns)
        for run in segment.ran_instead or ():
            node.ran_instead[run["task"], run["pid"]] += run["total_ns"]
            node.cpus.add(run["cpu"])
    return root


def _meanwhile(node: _Node, clock: Clock) -> str:
    if not node.ran_instead:
        return ""
    (task, pid), time = node.ran_instead.most_common(1)[0]
    cpu = f"CPU {min(node.cpus)}" if len(node.cpus) == 1 else "its CPUs"
    if pid == 0:
        words = f"{cpu} {'was' if len(node.cpus) == 1 else 'were'} idle"
    else:
        words = f"{'something untraced' if pid is None else f'{task} ({pid})'} ran on {cpu}"
    if time < 0.95 * node.total:
        others = counted(len(node.ran_instead) - 1, "other")
        words += f" for {clock.duration(time)}, and {others} for the rest"
    return f" while {words}"


def tree_lines(segments: Iterable[Segment], clock: Clock, min_percent: float) -> Iterator[str]:
    """Each line's time is the sum of those indented below it. Small ones are put together."""
    root = _grow(segments)
    pending = [(-1, "", root)]  # a chain of threads can be longer than Python's stack
    while pending:
        depth, words, node = pending.pop()
        if node is not root:
            figures = f"{clock.aligned_duration(node.total):>9}  {node.total / root.total:6.1%}"
            yield f"{figures}  {'  ' * depth}{printable(words + _meanwhile(node, clock))}"
        ranked = sorted(node.children.items(), key=lambda child: -child[1].total)
        shown = [child for child in ranked if 100 * child[1].total >= min_percent * root.total]
        small = ranked[len(shown) :]
        if len(small) > 1 and (shown or node is root):
            rest = _Node()
            rest.total = sum(child.total for _, child in small)
            shown.append((f"({counted(len(small), 'smaller part')})", rest))
        elif len(small) == 1:
            shown += small
        pending += [(depth + 1, *child) for child in reversed(shown)]
