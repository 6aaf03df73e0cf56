"""Times whole processes and takes their peak memory."""

from __future__ import annotations

import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
OUTRUN = 1.5  # a peer that is this much slower than another gets no more runs
LEAST_SECONDS = 1e-4  # on a tiny input, start-up can seem to take longer than the whole


@dataclass
class Job:
    """A command. It runs in a new empty directory, so it may write to relative paths."""

    label: str
    command: Sequence[str | Path]
    events: int
    goal: float | None = None  # the ratio to the peer that the project aims for
    env: dict[str, str] | None = None  # added to the environment
    repeats: int = 1  # a run is the mean of so many: a short one may fall into a quiet moment


@dataclass
class Comparison:
    """The fastest of the peers sets the ratio."""

    work: str
    peers: list[Job]
    ours: list[Job]
    start_up: Job | None = None  # its time and events are taken off those of the others
    is_flat: bool = False  # ours should need no more memory than the peer


@dataclass
class Timing:
    """A job's best time and highest peak, or why it has none."""

    job: Job
    seconds: float = math.inf
    peak_bytes: int = 0
    error: str = ""

    @property
    def rate(self) -> float:
        return 0 if self.error else self.job.events / self.seconds

    def without(self, start_up: Timing) -> Timing:
        job = replace(self.job, events=self.job.events - start_up.job.events)
        seconds = max(self.seconds - start_up.seconds, LEAST_SECONDS)
        return Timing(job, seconds, self.peak_bytes, self.error or start_up.error)


def measure(comparison: Comparison, runs: int, cpu_time: bool) -> tuple[list[Timing], list[Timing]]:
    """The timings of the peers, fastest first, and ours.

    The jobs take turns, so that a busy spell of the machine hits all of them.
    """
    peers, ours = [Timing(job) for job in comparison.peers], [Timing(j) for j in comparison.ours]
    start_ups = [Timing(comparison.start_up)] if comparison.start_up else []
    contenders = peers
    for _ in range(runs):
        for timing in start_ups + contenders + ours:
            total = sum(_run_once(timing, cpu_time) for _ in range(timing.job.repeats))
            timing.seconds = min(timing.seconds, total / timing.job.repeats)
        peers = sorted(peers, key=lambda timing: timing.rate, reverse=True)
        contenders = [timing for timing in peers if timing.rate * OUTRUN >= peers[0].rate]
    for start_up in start_ups:
        peers, ours = ([timing.without(start_up) for timing in side] for side in (peers, ours))
    return peers, ours


def in_child(function: Callable[..., T], *arguments: object) -> T:
    """For writing large inputs: a job's peak memory starts from that of its parent."""
    with ProcessPoolExecutor(1) as child:
        return child.submit(function, *arguments).result()


def _run_once(timing: Timing, cpu_time: bool) -> float:
    """Returns the seconds, and notes the peak or the error. A job that failed is not run again."""
    if timing.error:
        return math.inf
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        try:
            process = subprocess.Popen(
                timing.job.command,
                cwd=directory,
                env={**os.environ, **(timing.job.env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        except OSError as error:
            timing.error = f"cannot run: {error}"
            return math.inf
        _, status, usage = os.wait4(process.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime if cpu_time else time.perf_counter() - started
        timing.peak_bytes = max(timing.peak_bytes, usage.ru_maxrss * 1024)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            last_line = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            timing.error = f"failed with status {process.returncode}: {last_line}"
        return seconds
