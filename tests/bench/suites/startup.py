"""Commands on small recordings, against the first release: starting must not have become slower.

STARTUP_REPEATS (default: 20) is the number of starts whose mean makes one run.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from inputs import RELEASE, Inputs
from measure import Comparison, Job

OPEN = "import kstrace, sys; kstrace.open(sys.argv[1])"
GOAL = 0.95  # the rest is noise


def _commands(inputs: Inputs, program: Path, suffix: str) -> dict[str, list[str | Path]]:
    sched, syscalls = inputs.small(f"sched{suffix}"), inputs.small(f"syscalls{suffix}")
    return {
        "info": [program, "info", sched],
        "print": [program, "script", sched],
        "count.py": [program, "script", "-s", inputs.script("count.py"), sched],
        "wakeup-latency": [program, "script", "-s", "wakeup-latency", sched],
        "syscall-latency": [program, "script", "-s", "syscall-latency", syscalls],
        "kstrace.open()": [sys.executable, "-c", OPEN, sched],
    }


def _environment(inputs: Inputs, program: Path) -> dict[str, str]:
    """The release's build has no bytecode, but an installed copy has, so both get a cache."""
    return {
        "PYTHONPATH": str(program.with_name("python")),
        "PYTHONPYCACHEPREFIX": str(inputs.build / "bench/bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    repeats = int(os.environ.get("STARTUP_REPEATS") or 20)
    programs = inputs.release, inputs.kstrace
    old_env, new_env = (_environment(inputs, program) for program in programs)
    for suffix in ".dat", ".perf.data":
        old, new = (_commands(inputs, program, suffix) for program in programs)
        for work, command in new.items():
            yield Comparison(
                f"start-up, {work}",
                [Job(f"commit {RELEASE}", old[work], 1, None, old_env, repeats)],
                [Job(Path(command[-1]).name, command, 1, GOAL, new_env, repeats)],
            )
