"""What more threads gain: each job with several values of KSTRACE_THREADS, against two threads.

BENCH_THREADS   the values (default: 3,4,8). More threads than cores only show what they cost
BENCH_DWARF, BENCH_SYMBOLS   as for the suite `dwarf`
BENCH_PERF_Z    a recording of `perf record -z` (default: that row is left out)
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from inputs import Inputs
from measure import Comparison, Job

LOAD = "import kstrace, sys; kstrace.open(sys.argv[1]).load(sys.argv[2:])"
QUERY = "SELECT next_comm, count(*) FROM sched__sched_switch GROUP BY 1"


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    counts = os.environ.get("BENCH_THREADS", "3,4,8").replace(",", " ").split()
    cores = len(os.sched_getaffinity(0))

    def compare(work: str, *command: str | Path) -> Comparison:
        def job(count: str) -> Job:
            env = {"KSTRACE_THREADS": count, "PYTHONPATH": str(inputs.build / "python")}
            # Both sides read the same file, so the number of events cancels out.
            return Job(f"{count} threads, {cores} cores", command, 1, env=env)

        return Comparison(work, [job("2")], [job(count) for count in counts])

    dat, load = inputs.dat.path, [sys.executable, "-c", LOAD]
    yield compare("decompression: info", inputs.kstrace, "info", dat)
    yield compare("decompression: sql", inputs.kstrace, "sql", QUERY, dat)
    if compressed := os.environ.get("BENCH_PERF_Z"):
        yield compare("decompression: perf -z", inputs.kstrace, "info", Path(compressed).resolve())
    profile = ["profile", "--top", "0", "-i", str(inputs.dwarf.path), *inputs.dwarf_symbols]
    yield compare("unwinding: profile", inputs.kstrace, *profile)
    yield compare("columns: sched_switch", *load, dat, "sched:sched_switch")
    yield compare("columns: every event", *load, dat, "*")
