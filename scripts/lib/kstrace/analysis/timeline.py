"""What threads, CPUs and interrupts did, read backwards in time and in bounded memory."""

from __future__ import annotations

from collections import defaultdict
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from kstrace import UsageError
from kstrace.analysis.sorting import ExternalSort
from kstrace.analysis.spans import CPU_WAITS

if TYPE_CHECKING:
    from kstrace import Event, Trace

MIGRATION, COMPLETION = "sched:sched_migrate_task", "block:block_rq_complete"
THREAD, CONTEXTS = "span:thread", {"span:irq": "hardirq", "span:softirq": "softirq"}
BIRTH = "sched_wakeup_new"  # the `wakeup_event` of a thread's first span
UNKNOWN_PRIO = -2


class ThreadSpan(NamedTuple):
    end: int
    start: int
    task: str
    pid: int
    cpu: int
    prio: int | None
    state: str
    complete: bool
    blocked_in: str
    waker_pid: int
    waker_cpu: int
    waker_context: str
    is_first: bool  # of a new thread, whose waker is its creator
    is_guess: bool
    has_end: bool
    interrupt: str | None = None
    device: str | None = None

    @property
    def is_lost_track_of(self) -> bool:
        """The thread left this state at a time that the trace does not show."""
        return self.is_guess and not self.has_end


class _Interrupt(NamedTuple):
    start: int
    context: str
    name: str


def _thread_fields(span: Event) -> tuple[Any, ...]:
    return (
        span.ts,
        span["start"],
        span.comm,
        span.pid,
        span.cpu,
        None if span["prio"] == UNKNOWN_PRIO else span["prio"],
        span["state"],
        bool(span["complete"]),
        span["blocked_in"],
        span["waker_pid"],
        span["waker_cpu"],
        span["waker_context"],
        span["wakeup_event"] == BIRTH,
        bool(span["is_guess"]),
        bool(span["has_end"]),
    )


class Timeline:
    """It stands at a moment, which only moves back, and knows the last span to begin before it."""

    def __init__(self, trace: Trace, start: int, end: int) -> None:
        self.threads: dict[int, ThreadSpan] = {}
        self.running: dict[int, ThreadSpan] = {}  # by CPU
        self.queued_on: dict[int, int] = {}  # by pid: the CPU that it waits for
        self._interrupts: defaultdict[int, list[_Interrupt]] = defaultdict(list)
        self._names: dict[int, str] = {}  # by pid: the last one of the thread that has it now
        self._records = iter(self._read(trace, start, end))
        self._next = next(self._records, None)

    @staticmethod
    def _read(trace: Trace, start: int, end: int) -> ExternalSort[tuple[Any, ...]]:
        """Each record has its rank, time and event, and then what is kept of that kind."""
        records: ExternalSort[tuple[Any, ...]] = ExternalSort(itemgetter(0))
        completions: dict[int, tuple[int, int]] = {}  # the latest time and device, by CPU
        names = [THREAD, *CONTEXTS, *({MIGRATION, COMPLETION} & trace.formats.keys())]
        instances: set[str] = set()
        for count, event in enumerate(trace.events(names, time=(start, end))):
            name = event.name
            head = -count, event.ts, name
            if name == THREAD:
                instances.add(event.instance)
                records.add((*head, _thread_fields(event), completions.get(event["waker_cpu"])))
            elif name == COMPLETION:
                completions[event.cpu] = event.ts, event["dev"]
            elif name == MIGRATION:
                records.add((*head, event["pid"], event["orig_cpu"]))
            elif event["complete"]:
                records.add((*head, event.cpu, event["start"], event["name"]))
        if len(instances) > 1:
            raise UsageError("several instances have scheduler events; choose one with --instance")
        return records

    @property
    def previous_change(self) -> int:
        """The latest time before the present moment at which anything happened; 0 for none."""
        return int(self._next[1]) if self._next else 0

    def rewind(self, moment: int) -> None:
        while self._next and self._next[1] >= moment:
            _, ts, name, *rest = self._next
            self._next = next(self._records, None)
            if name == THREAD:
                self._enter_thread(ThreadSpan(*rest[0]), rest[1])
            elif name == MIGRATION:
                self.queued_on[rest[0]] = rest[1]
            else:
                cpu, start, handler = rest
                outer = [each for each in self._interrupts[cpu] if each.start <= ts]
                self._interrupts[cpu] = [*outer, _Interrupt(start, CONTEXTS[name], handler)]

    def _enter_thread(self, span: ThreadSpan, completion: tuple[int, int] | None) -> None:
        if (name := self._names.setdefault(span.pid, span.task)) != span.task:
            span = span._replace(task=name)
        if span.is_first:
            del self._names[span.pid]
        if span.state == "running":
            self.running[span.cpu] = span
        elif span.state in CPU_WAITS:
            self.queued_on[span.pid] = span.cpu
        elif span.waker_context != "task" or span.waker_pid == 0:
            span = self._with_interrupt(span, completion)
        self.threads[span.pid] = span

    def _with_interrupt(self, sleep: ThreadSpan, completion: tuple[int, int] | None) -> ThreadSpan:
        """Names the innermost handler at the wakeup, and the disk whose request it completed."""
        for handler in reversed(self._interrupts[sleep.waker_cpu]):
            # Without flags, an interrupt's wakeup looks like one by the idle task.
            if handler.start <= sleep.end and sleep.waker_context in (handler.context, "task"):
                device = None
                if completion and completion[0] >= handler.start:
                    device = f"{completion[1] >> 20}:{completion[1] & 0xFFFFF}"
                return sleep._replace(
                    waker_context=handler.context, interrupt=handler.name, device=device
                )
        return sleep
