"""kstrace against itself: on ten times the events, and on 256 CPUs instead of 4.

The times are without start-up. SCALE_EVENTS (default: 40 million) is the size of the large traces;
the perf.data takes 96 bytes an event.

SCALE_WORKS (default: info,handlers,print,ctf) may also name the slow ones: sqlite, jsonl, and with
a Python that has pyarrow, parquet. The suite `streaming` has the other commands.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from inputs import Inputs
from measure import Comparison
from support.bulk import write_perf_data, write_trace
from tenfold import FACTOR, TENTH_REPEATS, TRACE, chosen_works, generated, job_on, written

MANY_CPUS = 256
GOAL_WITH_MANY_CPUS = 0.5  # as a multiple of the rate on the small trace with 4 CPUs


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    events = int(os.environ.get("SCALE_EVENTS") or 40_000_000)
    works = {
        "info": ["info"],
        "handlers": ["script", "-s", inputs.script("count.py")],
        "print": ["script"],
        "ctf": ["convert", "--to", "ctf", "-o", "out"],
        "sqlite": ["script", "-s", "export-to-sqlite", "out.db"],
        "jsonl": ["script", "-s", "export-to-jsonl"],
        "parquet": ["convert", "--to", "parquet", "-o", "out"],
    }
    chosen = chosen_works("SCALE_WORKS", list(works), ["info", "handlers", "print", "ctf"])
    for name, write in ("dat", write_trace), ("perf", write_perf_data):
        with generated(inputs, write, events) as traces:
            path = traces.tenth.path.with_name("wide")
            wide = written(partial(write, cpus=MANY_CPUS), path, events // FACTOR)
            for work in chosen:
                command = [inputs.kstrace, *works[work], "-i", TRACE]
                tenfold = traces.compare(f"{name}, {work}", command)
                yield tenfold
                job = job_on(wide, command, GOAL_WITH_MANY_CPUS, TENTH_REPEATS)
                yield replace(
                    tenfold, work=f"{tenfold.work}, {MANY_CPUS} CPUs", ours=[job], is_flat=False
                )
