"""The Perfetto export beside CTF's, and count.py on that export beside big.dat itself.

Each may take twice as long, so the goal is a ratio of 1/2, within 100 MB at any size.
"""

from collections.abc import Iterator

from inputs import Inputs, output_of
from measure import Comparison, Job

from .tracedat import GOAL, beside_ctf


def comparisons(inputs: Inputs) -> Iterator[Comparison]:
    yield from beside_ctf(inputs, "perfetto")
    dat = inputs.dat
    count = [inputs.kstrace, "script", "-s", inputs.script("count.py"), "-i"]
    with inputs.temporary_directory() as directory:
        exported = directory / "trace.pftrace"
        output_of(inputs.kstrace, "convert", "--to", "perfetto", "-o", exported, dat.path)
        yield Comparison(
            "count.py on Perfetto",
            [Job("kstrace on trace.dat", [*count, dat.path], dat.events)],
            [Job("its export", [*count, exported], dat.events, GOAL)],
        )
