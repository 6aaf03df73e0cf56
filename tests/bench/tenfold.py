"""Compares kstrace with itself, on a generated trace and on one that is ten times as large."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from inputs import Inputs, Recording, Unavailable
from measure import Comparison, Job, in_child

FACTOR = 10
TENTH_REPEATS = 3
SAME_RATE = round(1 / 1.15, 2)  # as a multiple of the rate on the tenth
TRACE = "TRACE"  # in a command, it stands for the trace's path
Writer = Callable[[Path, int], int]  # writes about so large a trace, and returns its events
Command = Sequence["str | Path"]


def chosen_works(variable: str, known: Sequence[str], default: Sequence[str]) -> Sequence[str]:
    chosen = os.environ.get(variable, "").replace(",", " ").split() or default
    if unknown := set(chosen) - set(known):
        raise Unavailable(f"{variable}: {min(unknown)!r} is none of {', '.join(known)}")
    return chosen


def job_on(trace: Recording, command: Command, goal: float | None = None, repeats: int = 1) -> Job:
    words = [trace.path if word == TRACE else word for word in command]
    return Job(f"{trace.events:,} events", words, trace.events, goal, repeats=repeats)


@dataclass
class Traces:
    least: Recording  # on which a command does little more than start
    tenth: Recording
    whole: Recording

    def compare(
        self, work: str, command: Command, goal: float = SAME_RATE, is_flat: bool = True
    ) -> Comparison:
        small = job_on(self.tenth, command, repeats=TENTH_REPEATS)
        large = job_on(self.whole, command, goal)
        return Comparison(work, [small], [large], job_on(self.least, command), is_flat)


def written(write: Writer, path: Path, size: int) -> Recording:
    events = in_child(write, path, size)
    with path.open("rb") as file:
        os.fsync(file)  # or the kernel would write it out during the runs
    return Recording(path, events)


@contextmanager
def generated(inputs: Inputs, write: Writer, size: int) -> Iterator[Traces]:
    with inputs.temporary_directory() as directory:
        least = written(write, directory / "least", 1)
        size = max(size, 2 * FACTOR * least.events)
        tenth = written(write, directory / "tenth", size // FACTOR)
        yield Traces(least, tenth, written(write, directory / "whole", size))
