"""kstrace against itself: on ten times the processes or mappings in a perf.data.

The goal is at most 15 times the time, within 100 MB. GROWTH_DIVISOR makes all loads smaller.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from inputs import Inputs
from measure import Comparison
from support.growth import write_load
from tenfold import FACTOR, TRACE, generated

SIZES = {"forks": 50_000, "exited": 400_000, "falling": 250_000}
GOAL = round(FACTOR / 15, 2)  # samples per second, as a multiple of those on the small load


def _write(kind: str, path: Path, count: int) -> int:
    write_load(path, kind, count)
    return count


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    works = {
        "info": ["info"],
        "print": ["script"],
        "symbols": ["script", "-s", inputs.script("symbols.py")],
        "sqlite": ["script", "-s", "export-to-sqlite", "out.db"],
    }
    divisor = int(os.environ.get("GROWTH_DIVISOR") or 1)
    for kind, size in SIZES.items():
        with generated(inputs, partial(_write, kind), size // divisor) as traces:
            for work, arguments in works.items():
                command = [inputs.kstrace, *arguments, "-i", TRACE]
                yield traces.compare(f"{kind}, {work}", command, GOAL, is_flat=False)
