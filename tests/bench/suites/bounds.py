"""Loads that strain memory, each beside a tenth of itself. Read the column `MB`.

BOUNDS_TASKS (default: a million) scales all of them. Parquet needs a build for a Python that has
pyarrow, such as that of `make check-conda`; without one, the other loads are still measured.
"""

import os
from collections.abc import Iterator

from inputs import Inputs
from measure import Comparison
from support.bulk import write_large_records, write_many_types, write_short_tasks
from tenfold import TRACE, generated

GOAL = round(1 / 1.5, 2)  # events per second, as a multiple of those on the tenth
FEW_DESCRIPTORS = ["sh", "-c", 'ulimit -n 1024 && exec "$@"', "sh"]


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    tasks = int(os.environ.get("BOUNDS_TASKS") or 1_000_000)
    analyses = {name: [name, "--json"] for name in ("syscall-latency", "wakeup-latency")}
    parquet = {"parquet": ["convert", "--to", "parquet", "-o", "out"]}
    for load, write, size, works in [
        ("tasks", write_short_tasks, tasks, analyses),
        ("60 KB records", write_large_records, tasks // 25, parquet),
        ("1,400 types", write_many_types, tasks * 4, parquet),
    ]:
        with generated(inputs, write, size) as traces:
            for work, arguments in works.items():
                command = [*FEW_DESCRIPTORS, inputs.kstrace, *arguments, TRACE]
                yield traces.compare(f"{load}, {work}", command, GOAL, is_flat=False)
