"""A window of 1% in the middle of a trace, beside a full pass over the same file.

Both count all the file's events, so a ratio of 20 means that the window takes 5% of the time.
WINDOW_EVENTS (default: 40 million) is the size of the generated traces;
the perf.data takes 96 bytes an event.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from inputs import Inputs, output_of
from measure import Comparison, Job
from support.bulk import write_perf_data, write_trace
from tenfold import written


def _compare(inputs: Inputs, name: str, path: Path, share: float) -> Iterator[Comparison]:
    info = json.loads(output_of(inputs.kstrace, "info", "--json", path))
    first, length = info["first_ts"], info["last_ts"] - info["first_ts"]
    bounds = (first + length * permille // 1000 for permille in (495, 505))
    window = ["--time", ",".join(f"{ts // 10**9}.{ts % 10**9:09}" for ts in bounds)]
    works = {"handlers": ["script", "-s", inputs.script("count.py")], "print": ["script"]}
    for work, arguments in works.items():
        command = [inputs.kstrace, *arguments, "-i", path]
        yield Comparison(
            f"{name}, {work}",
            [Job(f"all {info['events'] / 1e6:.1f} M events", command, info["events"])],
            [Job("the middle 1%", [*command, *window], info["events"], round(1 / share, 1))],
        )


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    events = int(os.environ.get("WINDOW_EVENTS") or 40_000_000)
    for name, write, share in ("dat", write_trace, 0.05), ("perf", write_perf_data, 0.35):
        with inputs.temporary_directory() as directory:
            yield from _compare(inputs, name, written(write, directory / name, events).path, share)
    yield from _compare(inputs, "big", inputs.dat.path, 0.2)
